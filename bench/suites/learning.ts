/** From the start of a process to a fixed accuracy on all ten digits, from 4,000 claims alone, and on real recordings. */
import { basename, dirname, resolve } from "node:path";
import { mnist } from "../../experiments/images.ts";
import { type Recording, readSet } from "../../experiments/tasks/corpus.ts";
import { tenDigits } from "../../experiments/tasks/digits.ts";
import { linear, Random, randomNormal, tanh } from "../../src/autodiff/index.ts";
import type { LabelledRows, LearningJob, RecordingsJob } from "../harness/jobs.ts";
import type { Shaped } from "../harness/protocol.ts";
import type { Cell, Suite } from "../harness/race.ts";
import { CONV, type Problem, pixels, trainingJob } from "./training.ts";

const PROBLEM: Problem = { trial: tenDigits, vocabulary: { exclusive: tenDigits.named.map(String) }, states: 4 };
const [BATCH, BATCHES] = [32, 125];
const FEATURES = 1024;

/** A stand-in for a pretrained network's embeddings: one fixed random layer, which leaves no zeros. */
function embedder(): (frames: Shaped) => Shaped {
  const weights = randomNormal([784, FEATURES], new Random(1), 0.1);
  return (frames) => ({ data: tanh(linear(frames, weights)).data as Float32Array, shape: [frames.shape[0], FEATURES] });
}

export function learningJob(layers: number[][], target: number, epochs: number): LearningJob {
  const data = mnist();
  const setting = { layers, problem: PROBLEM };
  const prepare = layers[0][0] === FEATURES ? embedder() : (frames: Shaped): Shaped => frames;
  const { frames, classes } = data.test.every(tenDigits.occurring);
  const job = trainingJob(BATCH, BATCHES, setting, data);
  return {
    ...job,
    kind: "learning",
    batches: job.batches.map((batch) => ({ ...batch, frames: prepare(batch.frames) })),
    network: layers[0].length === 4 ? "conv" : "mlp",
    test: {
      frames: prepare(pixels([frames.data], setting)),
      symbols: { data: Int32Array.from(classes), shape: [classes.length] },
    },
    target,
    epochs,
    mostPasses: 20,
  };
}

/** Each row's layers for the peers, its target, and the fewest epochs that reach it, as the peers stop at their first pass that does. */
export const ROWS: Record<string, [layers: number[][], target: number, epochs: number]> = {
  mlp: [
    [
      [784, 128],
      [128, 10],
    ],
    0.94,
    5,
  ],
  conv: [CONV.with(-1, [256, 10]), 0.97, 1],
  "1,024 dense features": [
    [
      [FEATURES, 128],
      [128, 10],
    ],
    0.92,
    1,
  ],
};

/** The target is nine tenths of the best accuracy that outside learners reach on the set. */
function recordingsCell(folder: string): Cell {
  const { name, names, train, test, options, reference } = readSet(dirname(resolve(folder)), basename(resolve(folder)));
  const plain = ({ frames, labels }: Recording): LabelledRows => ({
    rows: { data: Float32Array.from(frames.data), shape: [labels.length, frames.data.length / labels.length] },
    symbols: { data: Int32Array.from(labels, (label) => names.indexOf(label as string)), shape: [labels.length] },
  });
  const target = Math.round(0.9 * reference) / 100;
  const job: RecordingsJob = {
    kind: "recordings",
    names,
    train: train.map(plain),
    test: test.map(plain),
    options: { window: 1, stride: 1, ...options } as RecordingsJob["options"],
    target,
    mostPasses: 100,
  };
  return { name: `${name}, to ${Math.round(100 * target)}%`, job, tolerance: 1e-9, expected: [target] };
}

export const learning: Suite = {
  title: "From process start to a fixed accuracy",
  fromStart: true,
  *groups(quick, set) {
    for (const [name, [layers, target, epochs]] of quick ? [] : Object.entries(ROWS)) {
      const cell: Cell = {
        name: `${name}, to ${100 * target}%`,
        job: learningJob(layers, target, epochs),
        tolerance: 1e-9,
        expected: [target],
      };
      yield [cell];
    }
    if (set) yield [recordingsCell(set)];
  },
};
