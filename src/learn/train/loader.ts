import { type Dense, sizeOf } from "../../arrays.ts";
import { gather, type Tensor } from "../../autodiff/index.ts";
import type { Random } from "../../random.ts";
import { sumOf } from "../../statistics.ts";
import type { Recording } from "../data/examples.ts";
import type { Extent } from "../data/spans.ts";
import { prepare } from "../features/preprocessor.ts";
import { type Design, logitsOf } from "../model/design.ts";

/** Frames [start, end) of a recording. */
export interface Excerpt extends Extent {
  readonly recording: Recording;
}

/** From weights to the logits of some excerpts' frames, back to back, with dropout if `random` is given. */
export type Forward = (weights: unknown, random?: Random) => Tensor;

/** Scaled frames are kept up to this many numbers (128 MiB), and beyond it are scaled again each time. */
const KEPT_NUMBERS = 2 ** 25;

/** Serves excerpts of recordings to a network. */
export class Loader {
  readonly #design: Design;
  readonly #kept = new Map<Recording, Float32Array>();
  #room = KEPT_NUMBERS;
  #buffer = new Float32Array(0);

  constructor(design: Design) {
    this.#design = design;
  }

  /** What it gives is valid until the next call. */
  async load(excerpts: readonly Excerpt[]): Promise<Forward> {
    const design = this.#design;
    const { context } = design.network;
    const { stretches, rows } = context === undefined ? { stretches: excerpts } : withContext(excerpts, context);
    const needed = [...new Set(stretches.map(({ recording }) => recording))].filter((one) => !this.#kept.has(one));
    const loaded = new Map(await Promise.all(needed.map(async (one) => [one, await one.load()] as const)));
    const size = sizeOf(design.preprocessor.frameShape);
    for (const [recording, frames] of loaded) {
      if (recording.lazy || recording.length * size > this.#room) continue;
      this.#room -= recording.length * size;
      this.#kept.set(recording, prepare(design.preprocessor, frames).data);
    }
    const lengths = stretches.map(({ start, end }) => end - start);
    const count = sumOf(lengths);
    if (this.#buffer.length < count * size) this.#buffer = new Float32Array(count * size);
    let filled = 0;
    for (const { recording, start, end } of stretches) {
      const kept = this.#kept.get(recording);
      if (kept) this.#buffer.set(kept.subarray(start * size, end * size), filled);
      else
        prepare(design.preprocessor, loaded.get(recording) as Dense, start, end - start, this.#buffer.subarray(filled));
      filled += (end - start) * size;
    }
    const frames = { data: this.#buffer.subarray(0, filled), shape: [count, ...design.preprocessor.frameShape] };
    return (weights, random) => {
      const logits = logitsOf(design, weights, { frames, lengths }, random);
      return rows ? gather(logits, rows) : logits;
    };
  }
}

/** Widens each excerpt by `context` frames and joins those that overlap. `rows` finds the excerpts' own frames in them. */
function withContext(
  excerpts: readonly Excerpt[],
  context: number,
): { stretches: readonly Excerpt[]; rows?: number[] } {
  const stretches: { recording: Recording; start: number; end: number }[] = [];
  const firstRows = new Map<Excerpt, number>();
  let filled = 0;
  for (const excerpt of excerpts.toSorted((a, b) => a.recording.index - b.recording.index || a.start - b.start)) {
    const { recording } = excerpt;
    const [start, end] = [Math.max(0, excerpt.start - context), Math.min(recording.length, excerpt.end + context)];
    let last = stretches.at(-1);
    if (last?.recording === recording && start < last.end) last.end = Math.max(last.end, end);
    else {
      filled += last ? last.end - last.start : 0;
      last = { recording, start, end };
      stretches.push(last);
    }
    firstRows.set(excerpt, filled + excerpt.start - last.start);
  }
  const rowsOf = (excerpt: Excerpt): number[] =>
    Array.from({ length: excerpt.end - excerpt.start }, (_, t) => (firstRows.get(excerpt) as number) + t);
  return { stretches, rows: excerpts.flatMap(rowsOf) };
}
