import { type Dense, sizeOf } from "../../arrays.ts";
import { type Resident, resident, type Tensor, unflattenTree } from "../../autodiff/index.ts";
import { Random } from "../../random.ts";
import { prepare } from "../features/preprocessor.ts";
import { type Design, logitsOf } from "./design.ts";

export type NamedTensors = Record<string, Tensor>;

/** Frames go through the network about this many numbers at a time, which bounds memory and stays in cache. */
const CHUNK_NUMBERS = 2 ** 16;
const MOST_CHUNK_FRAMES = 1024;

/** A design with its weights. It runs on the CPU wherever it was trained, so that results come synchronously. */
export class Classifier {
  readonly design: Design;
  readonly weights: NamedTensors;
  readonly #resident: Resident<unknown>;
  #room = new Float32Array(0);

  constructor(design: Design, weights: NamedTensors, threads?: number) {
    this.design = design;
    this.weights = weights;
    const like = design.network.init(design.preprocessor.frameShape, new Random(0));
    this.#resident = resident(unflattenTree(like, weights), { precision: "f32", threads });
  }

  /** From frames before scaling, [frames, the vocabulary's columns]. */
  logits(frames: Dense): Float32Array {
    const { preprocessor, vocabulary, network } = this.design;
    const { width } = vocabulary.layout;
    const [count] = frames.shape;
    const size = sizeOf(preprocessor.frameShape);
    const context = Math.min(count, network.context ?? 0);
    const chunk = Math.max(4 * context, Math.min(MOST_CHUNK_FRAMES, Math.ceil(CHUNK_NUMBERS / size)));
    const logits = new Float32Array(count * width);
    for (let start = 0; start < count; start += chunk) {
      const end = Math.min(count, start + chunk);
      const [low, high] = [Math.max(0, start - context), Math.min(count, end + context)];
      if (this.#room.length < (high - low) * size) this.#room = new Float32Array((high - low) * size);
      const input = { frames: prepare(preprocessor, frames, low, high - low, this.#room), lengths: [high - low] };
      const { data } = this.#resident.run((weights) => logitsOf(this.design, weights, input)) as Tensor;
      logits.set(data.subarray((start - low) * width, (end - low) * width), start * width);
    }
    return logits;
  }
}
