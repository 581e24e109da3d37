/** The jobs whose counts and host times are measured. Each gives a function that does it once, on a GPU or one core. */
import { type Claim, score, type Vocabulary } from "tempograd";
import * as ad from "tempograd/autodiff";
import type { GpuBackend } from "tempograd/gpu";
import { network } from "../trainer.ts";

export interface Prepared {
  run(): unknown;
  dispose?(): void;
}

export interface Job {
  readonly name: string;
  /** Trajectories × steps. */
  readonly steps: number;
  readonly inputBytes: number;
  prepare(gpu?: GpuBackend): Prepared;
}

interface Batch {
  readonly vocabulary: Vocabulary;
  readonly width: number;
  readonly claims: readonly Claim[];
  /** Lengths from a quarter of the steps up. */
  readonly ragged?: boolean;
}

const ERRANDS: Batch = {
  vocabulary: { exclusive: [..."abcdef"] },
  width: 6,
  claims: [{ satisfies: "F_0.01 a & F_0.01 b & F_0.01 c & F_0.01 d & G_0.01 !e" }],
};
const RESPONSES: Batch = {
  vocabulary: { independent: [..."abcd"] },
  width: 4,
  claims: [{ satisfies: "G(a -> F_0.01 b) & G(b -> F_0.01 c) & G(c -> F_0.01 d)" }],
};
const TWO_GOALS: Batch = {
  vocabulary: { joint: ["a", "b"] },
  width: 4,
  claims: [{ completes: "F_0.01(a & F_0.01 b)" }],
};
const MIXED: Batch = {
  ...ERRANDS,
  claims: [...ERRANDS.claims, { satisfies: "phases(a, b, c)" }, { violates: "F(d & X e)" }, { completes: "F_0.01 f" }],
  ragged: true,
};

/** Numbers from 0 to 1. A short cycle is much quicker to make, and no count or time depends on more. */
function numbers(...shape: number[]): { data: Float32Array; shape: number[] } {
  const data = new Float32Array(shape.reduce((a, b) => a * b));
  const random = new ad.Random(1);
  const cycle = Float32Array.from({ length: 10_007 }, () => random.uniform());
  for (let at = 0; at < data.length; at += cycle.length) data.set(cycle.subarray(0, data.length - at), at);
  return { data, shape };
}

const optionsOf = (gpu?: GpuBackend): ad.ResidentOptions<ad.Backend> => ({ backend: gpu, threads: 1 });

/** With `held`, the logits stay on the device, where their gradient updates them. */
function chainJob(name: string, batch: Batch, count: number, steps: number, held = false): Job {
  const { vocabulary, width, claims, ragged } = batch;
  const random = new ad.Random(count);
  const lengths = Array.from({ length: count }, () => (ragged ? random.between(steps / 4, steps) : steps));
  const request = {
    vocabulary,
    claims: claims.length > 1 ? lengths.map(() => random.pick(claims)) : claims[0],
    lengths: ragged ? lengths : undefined,
  };
  return {
    name: `${name}, ${count} × ${steps}${held ? ", on the device" : ""}`,
    steps: lengths.reduce((a, b) => a + b),
    inputBytes: 4 * count * steps * width,
    prepare(gpu) {
      const logits = numbers(count, steps, width);
      if (!gpu) return { run: () => score({ ...request, logits, gradient: true, threads: 1 }) };
      if (!held) return { run: () => gpu.score({ ...request, logits, gradient: true }) };
      const optimiser = ad.sgd(logits, optionsOf(gpu));
      const loss = (logits: ad.Tensor): ad.Tensor => ad.sum(ad.chain({ ...request, logits }));
      return { run: () => optimiser.step(loss), dispose: () => optimiser.dispose() };
    },
  };
}

function matrixChainJob(size: number, count: number, steps: number, shared = false): Job {
  const shape = shared ? [count, steps, size] : [count, steps, size, size];
  return {
    name: `${shared ? "shared matrix" : "matrix chain"}, n = ${size}, ${count} × ${steps}`,
    steps: count * steps,
    inputBytes: shape.reduce((a, b) => a * b, 4),
    prepare(gpu) {
      const operands = [numbers(size), numbers(...shape), numbers(size, size)];
      const loss = ([v, x, matrix]: ad.Tensor[]): ad.Tensor =>
        ad.sum(shared ? ad.logMatrixChain(v, matrix, v, { emissions: x }) : ad.logMatrixChain(v, x, v));
      return { run: () => ad.valueAndGrad(loss, { backend: gpu })(operands) };
    },
  };
}

/** Each step gathers other trajectories, of 5 to 15 frames, from a data set that is held on the device. */
function trainingJob(name: string, layers: number[][], frame: number[], count: number): Job {
  const HELD_FRAMES = 4096;
  const claims = [..."abcd"].map((p, k) => ({ completes: `F_0.01(${p} & F_0.01 ${"bcda"[k]})` }));
  const vocabulary = { joint: [..."abcd"] };
  return {
    name: `${name}, a step on ${count} trajectories`,
    steps: 10 * count,
    inputBytes: frame.reduce((a, b) => a * b, 40 * count),
    prepare(gpu) {
      const random = new ad.Random(count);
      const weights = layers.flatMap((shape) => [ad.randomNormal(shape, random, 0.05), ad.zeros(shape.slice(-1))]);
      const optimiser = ad.adam(weights, optionsOf(gpu));
      const frames = optimiser.hold(numbers(HELD_FRAMES, ...frame));
      const run = (): unknown => {
        const lengths = Array.from({ length: count }, () => random.between(5, 15));
        const rows = new Int32Array(lengths.reduce((a, b) => a + b)).map(() => random.below(HELD_FRAMES));
        const request = { vocabulary, claims: lengths.map(() => random.pick(claims)), lengths };
        return optimiser.step((parameters) =>
          ad.neg(ad.mean(ad.chain({ ...request, logits: network(parameters, ad.gather(frames, rows)) }))),
        );
      };
      return { run, dispose: () => optimiser.dispose() };
    },
  };
}

export const JOBS = {
  wide: chainJob("33 states", ERRANDS, 65_536, 100),
  held: chainJob("33 states", ERRANDS, 65_536, 100, true),
  middling: chainJob("33 states", ERRANDS, 1024, 100),
  independent: chainJob("4 independent names", RESPONSES, 65_536, 100),
  mixed: chainJob("4 formulas, ragged", MIXED, 65_536, 100),
  long: chainJob("33 states", ERRANDS, 256, 10_000),
  narrow: chainJob("33 states", ERRANDS, 8, 5000),
  lone: chainJob("5 states", TWO_GOALS, 1, 100_000),
  matrices: matrixChainJob(16, 1024, 100),
  shared: matrixChainJob(128, 32, 1000, true),
  mlp: trainingJob(
    "784-128-16",
    [
      [784, 128],
      [128, 16],
    ],
    [784],
    8,
  ),
  conv: trainingJob(
    "conv",
    [
      [5, 5, 1, 8],
      [5, 5, 8, 16],
      [256, 16],
    ],
    [28, 28, 1],
    64,
  ),
};
