import { type Dense, type Floats, sizeOf } from "../../arrays.ts";
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { forward, type TrainedLayer } from "../../kernels/wasm/forward.ts";
import type { Hosting } from "../../kernels/wasm/host.ts";
import { type Gaps, splitAtGaps } from "../features/gaps.ts";
import { type Matrix, stacked } from "../features/matrix.ts";
import { type Preprocessor, prepare } from "../features/preprocessor.ts";
import type { Architecture } from "./architecture.ts";
import { trainedLayers } from "./layers.ts";

export type NamedTensors = Record<string, Floats>;

/** What a model's file says of its classifier, apart from the weights. */
export interface Description {
  readonly vocabulary: ResolvedVocabulary;
  readonly preprocessor: Preprocessor;
  /** Absent when the network is the user's own. */
  readonly architecture?: Architecture;
}

/** A user's own network, with its weights in place. */
export interface OwnNetwork {
  /** How many frames on each side of a frame its logits depend on. */
  readonly context?: number;
  /** From consecutive scaled frames. */
  logits(frames: Matrix): Float32Array;
}

/** Frames go through the network about this many numbers at a time, which bounds memory and stays in cache. */
const CHUNK_NUMBERS = 2 ** 17;
const MOST_CHUNK_FRAMES = 1024;

/** For scaled frames. It is shared, so that an idle model holds only its weights, and taken away while in use. */
let spareRoom: Float32Array | undefined;

function takeRoom(length: number): Float32Array {
  const room = spareRoom && spareRoom.length >= length ? spareRoom : new Float32Array(length);
  spareRoom = undefined;
  return room;
}

/** A network with its weights. It runs on the CPU wherever it was trained, so that results come synchronously. */
export class Classifier {
  readonly design: Description;
  readonly weights: NamedTensors;
  /** Absent when the network is the user's own. */
  readonly layers?: readonly TrainedLayer[];
  readonly context: number;
  readonly #network: OwnNetwork;

  /** A built-in network runs `on` a shared machine, by default one without threads. Any other needs `own`. */
  constructor(design: Description, weights: NamedTensors, on?: Hosting, own?: OwnNetwork) {
    const { architecture, preprocessor, vocabulary } = design;
    const layers =
      architecture && trainedLayers(architecture, weights, preprocessor.frameShape, vocabulary.layout.width);
    [this.design, this.weights, this.layers, this.context] = [design, weights, layers, own?.context ?? 0];
    this.#network = layers ? { logits: ({ data }) => forward(layers, data, { on }) } : (own as OwnNetwork);
  }

  /** From frames before scaling, [frames, the vocabulary's columns]. */
  logits(frames: Dense & Gaps): Float32Array {
    const { preprocessor, vocabulary } = this.design;
    const { width } = vocabulary.layout;
    if (frames.gaps)
      return stacked(
        splitAtGaps(frames).map((part) => this.logits(part)),
        width,
      ).data;
    const [count] = frames.shape;
    const size = sizeOf(preprocessor.frameShape);
    const context = Math.min(count, this.context);
    const chunk = Math.max(4 * context, this.chunk);
    const room = takeRoom(Math.min(count, chunk + 2 * context) * size);
    const logits = new Float32Array(count * width);
    for (let start = 0; start < count; start += chunk) {
      const end = Math.min(count, start + chunk);
      const [low, high] = [Math.max(0, start - context), Math.min(count, end + context)];
      const part = this.#network.logits(prepare(preprocessor, frames, low, high - low, room));
      logits.set(part.subarray((start - low) * width, (end - low) * width), start * width);
    }
    if (room.length <= 4 * CHUNK_NUMBERS) spareRoom = room;
    return logits;
  }

  /** The frames that go through the network at a time. */
  get chunk(): number {
    return Math.min(MOST_CHUNK_FRAMES, Math.ceil(CHUNK_NUMBERS / sizeOf(this.design.preprocessor.frameShape)));
  }

  /** As `logits`, for recordings that together fill about a chunk. One pass over them all is several times faster. */
  logitsOfEach(recordings: readonly Dense[]): Float32Array[] {
    if (recordings.length === 1 || this.context > 0) return recordings.map((frames) => this.logits(frames));
    const { preprocessor, vocabulary } = this.design;
    const size = sizeOf(preprocessor.frameShape);
    const starts = [0];
    for (const [i, { shape }] of recordings.entries()) starts.push(starts[i] + shape[0]);
    const count = starts[recordings.length];
    const room = takeRoom(count * size);
    for (const [i, frames] of recordings.entries())
      prepare(preprocessor, frames, 0, frames.shape[0], room.subarray(starts[i] * size));
    const logits = this.#network.logits({
      data: room.subarray(0, count * size),
      shape: [count, ...preprocessor.frameShape],
    });
    if (room.length <= 4 * CHUNK_NUMBERS) spareRoom = room;
    const { width } = vocabulary.layout;
    return recordings.map((_, i) => logits.subarray(starts[i] * width, starts[i + 1] * width));
  }
}
