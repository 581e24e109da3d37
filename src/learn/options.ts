import type { Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import type { Backend } from "../kernels/backend.ts";
import { checkChoice, checkInteger, checkKeys, checkNumber } from "../options.ts";
import { show } from "../text.ts";
import type { Examples } from "./data/examples.ts";
import { checkRate } from "./features/framing.ts";
import { checkNetwork, type FrameNetwork } from "./model/design.ts";
import { Model } from "./model.ts";
import { OBJECTIVES, type ObjectiveName } from "./objective.ts";
import type { Finding } from "./report.ts";
import { NETWORKS, type NetworkName } from "./train/networks.ts";
import type { Epoch } from "./train/schedule.ts";

export interface SignalOptions {
  /** The rows in a frame, or "auto" to choose from the recordings. Default: each row is a frame, or 25 ms of sound. */
  readonly window?: number | "auto";
  /** The rows from one frame's start to the next. Default: half the window, or 10 ms of sound. */
  readonly stride?: number;
  /** What to do about NaN. Default: "refuse". */
  readonly missing?: "refuse" | "interpolate";
  /** Rows a second. The model stores it, and claims and labels may then give times. */
  readonly rate?: number;
  /** The rows are samples of sound, and a frame is a log-mel spectrum. It needs `rate`. */
  readonly audio?: boolean;
}

export interface Progress extends Epoch {
  /** The number of epochs that the run will take. Unless you set it, it is unknown until the loss has converged. */
  readonly epochs?: number;
}

/** What `learn` is busy with. Only long runs are aligned. */
export type Stage = "aligning" | "training" | "checking";

export interface LearnOptions extends SignalOptions {
  readonly vocabulary: Vocabulary;
  /** A model to continue from. Its windows, scaling and network are kept, and the vocabulary may add names. */
  readonly from?: Model;
  /** The same seed gives the same model. Default: 0. */
  readonly seed?: number;
  /** Default: "mlp". Your own network maps [N, ...frame shape] to [N, the vocabulary's columns] logits. */
  readonly network?: NetworkName | FrameNetwork;
  /** Default: as the claims need. With "likelihood", recordings are never aligned. */
  readonly objective?: ObjectiveName;
  /** Passes over the examples. Default: until the loss converges. */
  readonly epochs?: number;
  /** Trajectories a step, or frames once they are aligned. Default: 8, or more when they are short or many; 128 frames. */
  readonly batchSize?: number;
  /** Adam's rate before it decays. Default: set from the size of a frame. */
  readonly learningRate?: number;
  /** With false, the network sees the frames as they are rather than rescaled. Default: true. */
  readonly normalize?: boolean;
  /** With false, recordings are never aligned, however long they stay in one state. Default: as they look. */
  readonly persistence?: boolean;
  /** Returns the model whatever the diagnosis finds. Its report still has the findings. Default: false. */
  readonly insist?: boolean;
  /** Examples that are never trained on. Their loss decides when to stop, and which weights to keep. */
  readonly validation?: Examples;
  /** Default: WebAssembly SIMD. */
  readonly backend?: Backend;
  /** The most threads to use. The model is the same for any number. */
  readonly threads?: number;
  /** Stops training, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Called before training, with each thing that the claims alone show to be wrong. */
  readonly onFinding?: (finding: Finding) => void;
  /** Called as each stage begins. */
  readonly onStage?: (stage: Stage) => void;
  /** Called after each epoch. */
  readonly onProgress?: (progress: Progress) => void;
  /** Given a checkpoint every `checkpointSeconds`, and when `signal` aborts. Training waits for it. */
  readonly onCheckpoint?: (checkpoint: Uint8Array) => unknown;
  /** Default: 60. */
  readonly checkpointSeconds?: number;
  /** A checkpoint from a call with the same examples and options, to continue to the model that it would have given. */
  readonly resume?: Uint8Array;
  /** Anything of yours that JSON can hold, kept as `model.metadata` and saved with it. */
  readonly metadata?: Record<string, unknown>;
}

/** With `from`, the vocabulary may be left out. */
export type GivenOptions = LearnOptions | (Partial<LearnOptions> & { readonly from: Model });

type Check = (name: string, value: never) => unknown;

function checkThat(wanted: string, accepts: (value: never) => unknown): Check {
  return (name, value) => {
    if (value === null || !accepts(value)) {
      throw new TempogradError("bad-option", `${name} must be ${wanted}, not ${show(value)}.`, { option: name });
    }
  };
}

function isJson(value: object): boolean {
  try {
    return JSON.stringify(value).startsWith("{");
  } catch {
    return false;
  }
}

const checkFlag: Check = (name, value) => checkThat("true or false", (x) => typeof x === "boolean")(name, value);
const checkCallback: Check = (name, value) => checkThat("a function", (f) => typeof f === "function")(name, value);

export function checkOptions(options: GivenOptions): LearnOptions {
  const checks: Record<keyof LearnOptions, Check | undefined> = {
    vocabulary: undefined,
    from: checkThat("a model from tempograd's learn or loadModel", (model: unknown) => model instanceof Model),
    validation: undefined,
    window: undefined,
    stride: undefined,
    missing: undefined,
    rate: (_, value) => checkRate(value),
    audio: checkFlag,
    seed: (name, value) => checkInteger(name, value, 0),
    network: (name, value) =>
      typeof value === "string" ? checkChoice(name, value, NETWORKS) : checkNetwork(name, value),
    objective: (name, value) => checkChoice(name, value, OBJECTIVES),
    epochs: checkInteger,
    batchSize: checkInteger,
    threads: checkInteger,
    learningRate: (name, value) => checkNumber(name, value, "a positive number", (rate) => rate > 0),
    checkpointSeconds: (name, value) => checkNumber(name, value, "0 or more", (seconds) => seconds >= 0),
    normalize: checkFlag,
    persistence: checkFlag,
    insist: checkFlag,
    backend: checkThat("a back end, such as createGpuBackend resolves to", (backend: Backend) => backend.open),
    signal: checkThat("an AbortSignal", (signal: AbortSignal) => signal.throwIfAborted),
    onFinding: checkCallback,
    onStage: checkCallback,
    onProgress: checkCallback,
    onCheckpoint: checkCallback,
    resume: checkThat("the bytes of a checkpoint", ArrayBuffer.isView),
    metadata: checkThat("an object that JSON can hold", isJson),
  };
  checkKeys("learn", options, Object.keys(checks));
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined) checks[name as keyof LearnOptions]?.(name, value as never);
  }
  return { ...options, vocabulary: (options.vocabulary ?? options.from?.vocabulary) as Vocabulary };
}
