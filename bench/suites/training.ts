/** Whole training steps of the thesis's Trial 4 on MNIST. */
import type { Group } from "tempograd";
import { mnist, type Splits } from "../../experiments/images.ts";
import { type Trial, trial4 } from "../../experiments/tasks/digits.ts";
import { sizeOf } from "../../src/arrays.ts";
import { Random } from "../../src/random.ts";
import { denseAutomaton } from "../harness/automata.ts";
import type { TrainingBatch, TrainingJob } from "../harness/jobs.ts";
import type { Shaped } from "../harness/protocol.ts";
import type { Cell, Suite } from "../harness/race.ts";

/** `states` is the most that any of the trial's claims has. */
export interface Problem {
  trial: Trial;
  vocabulary: Group;
  states: number;
}

const TRIAL_4: Problem = { trial: trial4, vocabulary: { joint: ["0", "1", "2", "3"] }, states: 2 };
export const MLP = [
  [784, 128],
  [128, 16],
];
export const CONV = [
  [5, 5, 1, 8],
  [5, 5, 8, 16],
  [256, 16],
];
/** Subtracting the mean pixel leaves no zeros to skip. */
const MEAN_PIXEL = 0.13;

export interface Setting {
  layers: number[][];
  dense?: boolean;
  /** Default: Trial 4. */
  problem?: Problem;
}

function joined(parts: ArrayLike<number>[], shape: number[]): Shaped {
  const data = new Float32Array(sizeOf(shape));
  parts.reduce((at: number, part) => {
    data.set(part, at);
    return at + part.length;
  }, 0);
  return { data, shape };
}

export function pixels(parts: Uint8Array[], { layers, dense }: Setting): Shaped {
  const count = parts.reduce((total, part) => total + part.length, 0) / 784;
  const { data, shape } = joined(parts, layers[0].length === 4 ? [count, 28, 28, 1] : [count, 784]);
  return { data: data.map((pixel) => pixel / 255 - (dense ? MEAN_PIXEL : 0)), shape };
}

function batchOf(first: number, size: number, setting: Setting, { train }: Splits, random: Random): TrainingBatch {
  const { trial, vocabulary, states } = setting.problem ?? TRIAL_4;
  const drawn = Array.from({ length: size }, (_, i) => trial.sample(first + i, random));
  drawn.sort((a, b) => a.digits.length - b.digits.length);
  const lengths = drawn.map(({ digits }) => digits.length);
  const rows = new Int32Array(Math.max(...lengths) * size).fill(-1);
  let row = 0;
  for (const [b, length] of lengths.entries()) for (let t = 0; t < length; t++) rows[t * size + b] = row++;
  const automata = drawn.map(({ claim }) => denseAutomaton(claim, vocabulary, "f32", states));
  return {
    frames: pixels(
      drawn.map(({ digits }) => train.draw(digits, random).data),
      setting,
    ),
    claims: drawn.map(({ claim }) => claim),
    lengths,
    rows: { data: rows, shape: [rows.length / size, size] },
    delta: joined(
      automata.map(({ delta }) => delta.data),
      [size, ...automata[0].delta.shape],
    ),
    final: joined(
      automata.map(({ final }) => final.data),
      [size, states],
    ),
  };
}

export function trainingJob(size: number, steps: number, setting: Setting, data: Splits): TrainingJob {
  const random = new Random(size);
  const weights = setting.layers.flatMap((shape) => {
    const outputs = shape[shape.length - 1];
    const deviation = Math.sqrt(outputs / sizeOf(shape));
    return [
      { data: new Float32Array(sizeOf(shape)).map(() => deviation * random.normal()), shape },
      { data: new Float32Array(outputs), shape: [outputs] },
    ];
  });
  const batches = Array.from({ length: steps }, (_, step) => batchOf(step * size, size, setting, data, random));
  const { vocabulary } = setting.problem ?? TRIAL_4;
  return { kind: "training", vocabulary, weights, batches, beta: 0.9, learningRate: 2e-3 };
}

export function trainingCell(name: string, setting: Setting, size: number, data: Splits): Cell {
  // Enough steps to go through all eight formulas, and to show that the updates agree too.
  const repeats = Math.max(2, 8 / size);
  return {
    name: `${name}, ${size}`,
    job: trainingJob(size, repeats, setting, data),
    // Wide enough for products in bfloat16 or in 8 bits.
    tolerance: 2e-2,
    repeats,
    // The peers compile before the clock starts. V8 takes this long over a new path, on the core that a thread would use.
    warmUpSeconds: 1.2,
    firstWarmUpSeconds: 2.5,
  };
}

export const training: Suite = {
  title: "A training step: network, trajectories",
  *groups(quick) {
    const data = mnist();
    const cell = (name: string, setting: Setting, size: number): Cell => trainingCell(name, setting, size, data);
    const mlp = (quick ? [8] : [1, 8, 64]).map((size) => cell("784-128-16", { layers: MLP }, size));
    const dense = (quick ? [] : [1, 8, 64]).map((size) => cell("dense inputs", { layers: MLP, dense: true }, size));
    yield [...mlp, ...dense, ...(quick ? [] : [1, 8]).map((size) => cell("conv", { layers: CONV }, size))];
  },
};
