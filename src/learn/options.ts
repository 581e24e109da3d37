import type { Network } from "../autodiff/layers.ts";
import type { Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import type { Backend } from "../kernels/backend.ts";
import { checkChoice, checkInteger, checkKeys, checkNumber } from "../options.ts";
import { show } from "../text.ts";
import { NETWORKS, type NetworkName } from "./architecture.ts";
import type { Examples } from "./examples.ts";
import { OBJECTIVES, type ObjectiveName } from "./objective.ts";
import type { Epoch } from "./schedule.ts";
import type { SignalOptions } from "./signals/framing.ts";

export interface Progress extends Epoch {
  /** The number of epochs that the run will take. Unless you set it, it is unknown until the loss has converged. */
  readonly epochs?: number;
}

export interface LearnOptions extends SignalOptions {
  readonly vocabulary: Vocabulary;
  /** The same seed gives the same model. Default: 0. */
  readonly seed?: number;
  /** Default: "mlp". Your own network maps [N, ...frame shape] to [N, the vocabulary's columns] logits. */
  readonly network?: NetworkName | Network;
  /** Default: "calibrated". */
  readonly objective?: ObjectiveName;
  /** Passes over the examples. Default: until the loss converges. */
  readonly epochs?: number;
  /** Trajectories a step. Default: 8, or more when they are short or many. */
  readonly batchSize?: number;
  /** Adam's rate before it decays. Default: set from the size of a frame. */
  readonly learningRate?: number;
  /** With false, the network sees the frames as they are rather than rescaled. Default: true. */
  readonly normalize?: boolean;
  /** With false, long recordings are never taken to stay in one state for many frames. Default: as they look. */
  readonly persistence?: boolean;
  /** Trains even on `completes` claims about recordings that seem to linger in their final state. Default: false. */
  readonly insist?: boolean;
  /** Examples that are never trained on. Their loss decides when to stop, and which weights to keep. */
  readonly validation?: Examples;
  /** Default: WebAssembly SIMD. */
  readonly backend?: Backend;
  /** The most threads to use. The model is the same for any number. */
  readonly threads?: number;
  /** Stops training, and rejects with the signal's reason. */
  readonly signal?: AbortSignal;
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

type Check = (name: string, value: never) => unknown;

function checkThat(wanted: string, accepts: (value: never) => unknown): Check {
  return (name, value) => {
    if (value === null || !accepts(value)) {
      throw new TempogradError("bad-option", `${name} must be ${wanted}, not ${show(value)}.`);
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

export function checkNetwork(name: string, network: Network): void {
  const isNetwork = ({ init, apply }: Network): boolean => typeof init === "function" && typeof apply === "function";
  checkThat("a network, with init and apply", isNetwork)(name, network as never);
}

export function checkOptions(options: LearnOptions): void {
  const checks: Record<keyof LearnOptions, Check | undefined> = {
    vocabulary: undefined,
    validation: undefined,
    window: undefined,
    stride: undefined,
    missing: undefined,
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
    onProgress: checkCallback,
    onCheckpoint: checkCallback,
    resume: checkThat("the bytes of a checkpoint", ArrayBuffer.isView),
    metadata: checkThat("an object that JSON can hold", isJson),
  };
  checkKeys("learn", options, Object.keys(checks));
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined) checks[name as keyof LearnOptions]?.(name, value as never);
  }
}
