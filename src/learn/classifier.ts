import { type Dense, sizeOf } from "../arrays.ts";
import { type Resident, resident, type Tensor, unflattenTree } from "../autodiff/index.ts";
import { Random } from "../random.ts";
import { type Design, logitsOf } from "./design.ts";
import { prepare } from "./preprocessor.ts";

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

  constructor(design: Design, weights: NamedTensors) {
    this.design = design;
    this.weights = weights;
    const like = design.network.init(design.preprocessor.frameShape, new Random(0));
    this.#resident = resident(unflattenTree(like, weights), { precision: "f32" });
  }

  /** From frames before scaling, [frames, the vocabulary's columns]. */
  logits(frames: Dense): Float32Array {
    const { preprocessor, vocabulary } = this.design;
    const [count] = frames.shape;
    const size = sizeOf(preprocessor.frameShape);
    const chunk = Math.min(count, MOST_CHUNK_FRAMES, Math.ceil(CHUNK_NUMBERS / size));
    if (this.#room.length < chunk * size) this.#room = new Float32Array(chunk * size);
    const logits = new Float32Array(count * vocabulary.layout.width);
    for (let start = 0; start < count; start += chunk) {
      const prepared = prepare(preprocessor, frames, start, Math.min(chunk, count - start), this.#room);
      const { data } = this.#resident.run((weights) => logitsOf(this.design, weights, prepared)) as Tensor;
      logits.set(data, start * vocabulary.layout.width);
    }
    return logits;
  }
}
