/** Frames reduced to *steps* of a few numbers each, so that all of a data set can be at hand, whatever its frames are. */
import { type Dense, sizeOf } from "../../arrays.ts";
import { Random } from "../../random.ts";
import { sumOf } from "../../statistics.ts";
import { principalComponents } from "./components.ts";
import type { Framing } from "./framing.ts";
import { type Gaps, splitAtGaps } from "./gaps.ts";
import { type Matrix, product, stacked } from "./matrix.ts";
import { fitScaling, type Scaling, scale } from "./scaling.ts";
import { windowStatistics } from "./statistics.ts";

/** Frames are summarised, scaled, folded, projected and pooled, in that order. Models store it. */
export interface Embedding {
  readonly scaling: Scaling;
  /** Wider frames are folded to this width: their features are added up with random signs, which keeps distances. */
  readonly folded: number;
  /** [folded, width]. Without it, a step has a frame's own features. */
  readonly projection?: Matrix;
  /** The number of frames that a step is the mean of. */
  readonly pool: number;
}

/** Frames wider than this are projected on as many principal components. */
const WIDEST = 64;
const WIDEST_FOLDED = 1024;
/** Enough to compare frames by their distance. */
const SKETCH_WIDTH = 128;
const SKETCH_FRAMES = 512;
const CHUNK_NUMBERS = 2 ** 18;

/** Two windows of one rhythm differ row by row, and agree in their statistics. */
export function isSummarised({ window, settings }: Framing): boolean {
  return window > 1 && !settings.statistics && !settings.audio;
}

function summarise(framing: Framing, frames: Dense["data"], count: number): Dense["data"] {
  if (!isSummarised(framing)) return frames;
  const { window } = framing;
  const rows = { data: frames, shape: [count * window, frames.length / count / window] };
  return windowStatistics(rows, window, window, count).data;
}

export function foldingSigns(size: number): Float32Array {
  const [random, signs] = [new Random(0), new Float32Array(size)];
  for (let i = 0; i < size; i++) signs[i] = 2 * random.below(2) - 1;
  return signs;
}

function fold(data: Float32Array, size: number, width: number): Matrix {
  const count = data.length / size;
  if (size === width) return { data, shape: [count, width] };
  const signs = foldingSigns(size);
  const folded = new Float32Array(count * width);
  for (let t = 0; t < count; t++) {
    for (let i = 0; i < size; i++) folded[t * width + (i % width)] += signs[i] * data[t * size + i];
  }
  return { data: folded, shape: [count, width] };
}

/** A quick embedding without a projection, in which only distances have meaning. */
export function fitSketch(framing: Framing, sample: readonly Dense["data"][]): Embedding {
  const spacing = Math.ceil(sample.length / SKETCH_FRAMES);
  const summaries = sample.filter((_, i) => i % spacing === 0).map((frame) => summarise(framing, frame, 1));
  const size = summaries[0].length;
  return { scaling: fitScaling(summaries, size), folded: Math.min(size, SKETCH_WIDTH), pool: 1 };
}

export function fitEmbedding(framing: Framing, sample: readonly Dense["data"][], pool: number): Embedding {
  const summaries = sample.map((frame) => summarise(framing, frame, 1));
  const size = summaries[0].length;
  const [scaling, folded] = [fitScaling(summaries, size), Math.min(size, WIDEST_FOLDED)];
  if (size <= WIDEST) return { scaling, folded, pool };
  const scaled = stacked(
    summaries.map((frame) => scale(frame, scaling)),
    size,
  );
  const frames = fold(scaled.data, size, folded);
  const { data, shape } = principalComponents(frames, WIDEST);
  const squares = product(frames, { data, shape }).data.map((x) => x * x);
  const gain = Math.sqrt(squares.length / sumOf(squares)) || 1;
  return { scaling, folded, pool, projection: { data: data.map((x) => (x && gain * x) || 0), shape } };
}

export function widthOf({ folded, projection }: Embedding): number {
  return projection?.shape[1] ?? folded;
}

/** [steps, width] from frames before scaling. */
export function embed(embedding: Embedding, framing: Framing, frames: Dense & Gaps): Matrix {
  const { scaling, folded, projection, pool } = embedding;
  if (frames.gaps) {
    const parts = splitAtGaps(frames, pool).map((part) => embed(embedding, framing, part).data);
    return { ...stacked(parts, widthOf(embedding)), gaps: frames.gaps.map((frame) => Math.ceil(frame / pool)) };
  }
  const [count, size, width] = [frames.shape[0], sizeOf(frames.shape.slice(1)), widthOf(embedding)];
  const data = new Float32Array(Math.ceil(count / pool) * width);
  const chunk = pool * Math.ceil(CHUNK_NUMBERS / size / pool);
  for (let start = 0; start < count; start += chunk) {
    const length = Math.min(chunk, count - start);
    const summaries = summarise(framing, frames.data.subarray(start * size, (start + length) * size), length);
    const reduced = fold(scale(summaries, scaling), scaling.offset.length, folded);
    data.set(
      pooled((projection ? product(reduced, projection, true) : reduced).data, width, pool),
      (start / pool) * width,
    );
  }
  return { data, shape: [data.length / width, width] };
}

/** The means of each `pool` rows of `width`, and of those that are left at the end. */
export function pooled(rows: Float32Array, width: number, pool: number): Float32Array {
  if (pool === 1) return rows;
  const count = rows.length / width;
  const means = new Float32Array(Math.ceil(count / pool) * width);
  const sums = new Float64Array(width);
  for (let start = 0, at = 0; start < count; start += pool) {
    const end = Math.min(count, start + pool);
    sums.fill(0);
    for (let t = start; t < end; t++) for (let i = 0; i < width; i++) sums[i] += rows[t * width + i];
    for (let i = 0; i < width; i++) means[at++] = sums[i] / (end - start);
  }
  return means;
}
