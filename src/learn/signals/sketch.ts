/** Frames reduced to a few numbers each, in which distance says how alike two are. */
import { sizeOf } from "../../arrays.ts";
import { Random } from "../../random.ts";
import type { Course } from "../course.ts";
import type { Recording } from "../examples.ts";
import { prepare } from "../preprocessor.ts";
import { someOf } from "../samples.ts";
import { fitScaling, scale } from "../scaling.ts";
import { windowStatistics } from "./statistics.ts";

/** A recording's frames, [length, width]. */
export interface Sketch {
  readonly data: Float32Array;
  readonly length: number;
  readonly width: number;
}

const WIDEST = 128;
const SAMPLE_RECORDINGS = 48;
const SAMPLE_FRAMES = 512;

export interface Sketcher {
  /** A few of the recordings, to which the scale was fitted. */
  readonly sample: readonly Sketch[];
  sketch(recording: Recording): Promise<Sketch>;
}

export async function createSketcher(course: Course, recordings: readonly Recording[]): Promise<Sketcher> {
  const unscaled: Sketch[] = [];
  for (const recording of someOf(recordings, SAMPLE_RECORDINGS)) unscaled.push(await sketchOf(course, recording));
  const random = new Random(0);
  const frames = Array.from({ length: SAMPLE_FRAMES }, () => {
    const sketch = random.pick(unscaled);
    return frameOf(sketch, random.below(sketch.length));
  });
  const scaling = fitScaling(frames, frames[0].length);
  const scaled = (sketch: Sketch): Sketch => ({ ...sketch, data: scale(sketch.data, scaling) });
  return { sample: unscaled.map(scaled), sketch: async (recording) => scaled(await sketchOf(course, recording)) };
}

async function sketchOf({ design: { preprocessor }, pause }: Course, recording: Recording): Promise<Sketch> {
  await pause();
  const { length } = recording;
  const { window, settings } = preprocessor.framing;
  let { data } = prepare(preprocessor, await recording.load());
  if (window > 1 && !settings.statistics) {
    // Two windows of one rhythm differ row by row, and agree in their statistics.
    const rows = { data, shape: [length * window, sizeOf(preprocessor.rowShape)] };
    data = Float32Array.from(windowStatistics(rows, window, window, length).data);
  }
  data = fold(data, length);
  return { data, length, width: data.length / length };
}

/** Adds up the features of wide frames with random signs, which keeps their distances (a count sketch). */
function fold(data: Float32Array, length: number): Float32Array {
  const size = data.length / length;
  if (size <= WIDEST) return data;
  const random = new Random(0);
  const signs = Float32Array.from({ length: size }, () => 2 * random.below(2) - 1);
  const folded = new Float32Array(length * WIDEST);
  for (let t = 0; t < length; t++) {
    for (let i = 0; i < size; i++) folded[t * WIDEST + (i % WIDEST)] += signs[i] * data[t * size + i];
  }
  return folded;
}

export function frameOf({ data, width }: Sketch, t: number): Float32Array {
  return data.subarray(t * width, (t + 1) * width);
}

export function squaredDistance(a: Float32Array, b: Float32Array): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += (a[i] - b[i]) * (a[i] - b[i]);
  return total;
}
