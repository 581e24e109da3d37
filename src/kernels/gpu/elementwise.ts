import { sizeOf } from "../../arrays.ts";
import { Random } from "../../random.ts";
import type { AdamStep, BinaryOp, Broadcast, SgdStep, UnaryOp } from "../backend.ts";
import { numbered, position } from "./layout.ts";
import { inRuns } from "./runner.ts";
import { LARGEST_FLOAT, remembered } from "./source.ts";
import type { GpuArray, Storage } from "./storage.ts";

/** Shaders cannot spell these, and their own functions give finite stand-ins, such as −88 for log 0. */
export const SPECIAL = { infinity: Infinity, nan: NaN };

const UNARY: Record<UnaryOp, string> = {
  neg: "return -x;",
  abs: "return Math.abs(x);",
  sqrt: "if (x >= 0) { return Math.sqrt(x); } return nan;",
  exp: "if (x < -104) { return 0; } if (x < 89) { return Math.exp(x); } if (x > 0) { return infinity; } return nan;",
  log: `if (x === 0) { return -infinity; } if (x > ${LARGEST_FLOAT}) { return x; }
    if (x > 0) { return Math.log(x); } return nan;`,
  relu: "if (x < 0) { return 0; } return x;",
  // Shaders compute tanh from exponentials, which overflow far from 0 and cancel near it.
  tanh: `if (Math.abs(x) > 10) { return Math.sign(x); }
    if (Math.abs(x) > 0.1) { return Math.tanh(x); }
    return x * (1 - x * x * (${1 / 3} - x * x * ${2 / 15}));`,
  // log(1 + u) loses a small u, so there it is 2 artanh(u / (2 + u)) by its series.
  softplus: `const small = Math.exp(-Math.min(Math.abs(x), 104));
    const s = small / (2 + small);
    const q = s * s;
    const rest = 2 * s * (1 + q * (${1 / 3} + q * (0.2 + q * (${1 / 7} + q * (${1 / 9} + q / 11)))));
    if (x < 0) { return rest; } return x + rest;`,
  sigmoid: `const small = Math.exp(-Math.min(Math.abs(x), 104));
    if (x < 0) { return small / (1 + small); } if (x >= 0) { return 1 / (1 + small); } return nan;`,
};

const BINARY: Record<BinaryOp | "gap", string> = {
  add: "return a + b;",
  sub: "return a - b;",
  mul: "return a * b;",
  div: "return a / b;",
  max: "if (a >= b) { return a; } if (a < b) { return b; } return nan;",
  greater: "if (a > b) { return 1; } return 0;",
  equal: "if (a === b) { return 1; } return 0;",
  gate: "if (b > 0) { return a; } return 0;",
  // a − b for a ≤ b, which is finite if they are.
  gap: `if (a >= ${-LARGEST_FLOAT} && 0.5 * a - 0.5 * b < ${-LARGEST_FLOAT / 2}) { return ${-LARGEST_FLOAT}; }
    return a - b;`,
};

/** An array is cut at its own pieces if it has no more than this many for each page of numbers. */
const MOST_PIECES = 64;

/**
 * `compute` for runs of at most `most` rows, of `width` numbers each. Runs end where the pieces of `arrays` do, since a
 * run across two must be copied first.
 */
function inAlignedRuns<T>(
  { limits }: Storage,
  arrays: readonly GpuArray[],
  { rows, width, most }: { rows: number; width: number; most: number },
  compute: (first: number, count: number) => T,
): T[] {
  const ends = new Set([rows]);
  for (const { length, pieces } of arrays) {
    if (length !== rows * width || pieces.length > (MOST_PIECES * length) / limits.page) continue;
    let end = 0;
    for (const piece of pieces) {
      end += piece.length;
      ends.add(Math.floor(end / width)).add(Math.ceil(end / width));
    }
  }
  const sorted = [0, ...ends].sort((a, b) => a - b);
  return sorted.slice(1).flatMap((end, k) => inRuns(end - sorted[k], most, (at, n) => compute(sorted[k] + at, n)));
}

/** Gives `compute` the arrays, which have one length, at most `most` numbers at a time. */
function inParts(
  storage: Storage,
  arrays: readonly GpuArray[],
  most: number,
  compute: (parts: readonly GpuArray[]) => GpuArray,
): GpuArray[] {
  if (arrays[0].length <= most) return [compute(arrays)];
  return inAlignedRuns(storage, arrays, { rows: arrays[0].length, width: 1, most }, (first, count) =>
    storage.scope(() => compute(arrays.map((array) => storage.range(array, first, count)))),
  );
}

const unaryBody = remembered((op: UnaryOp) => `const x = xs[i]; ${UNARY[op]}`);

export function unary(storage: Storage, op: UnaryOp, x: GpuArray): GpuArray {
  return storage.join(
    inParts(storage, [x], storage.limits.page, ([xs]) =>
      storage.launch({ at: xs.length }, { xs, infinity: Infinity, nan: NaN }, unaryBody(op)),
    ),
  );
}

/** Of two arrays of one length. */
export function combine(storage: Storage, op: BinaryOp, a: GpuArray, b: GpuArray): GpuArray {
  return binary(storage, op, a, b, { shape: [a.length], aStrides: [1], bStrides: [1] });
}

const binaryBody = remembered((op: keyof typeof BINARY) =>
  remembered(
    (rank: number) => `const a = left[${position("left", rank)}]; const b = right[${position("right", rank)}];
    ${BINARY[op]}`,
  ),
);

export function binary(
  storage: Storage,
  op: keyof typeof BINARY,
  a: GpuArray,
  b: GpuArray,
  { shape, aStrides, bStrides }: Broadcast,
): GpuArray {
  const { page } = storage.limits;
  if (sizeOf(shape) <= page) {
    const values = numbered("right", bStrides, numbered("left", aStrides, { left: a, right: b, nan: NaN }));
    return storage.launch(numbered("axis", shape), values, binaryBody(op)(shape.length));
  }
  const width = sizeOf(shape.slice(1));
  const runs = { rows: shape[0], width, most: Math.max(1, Math.floor(page / width)) };
  const parts = inAlignedRuns(storage, [a, b], runs, (first, count) =>
    storage.scope(() => {
      const rowsOf = (x: GpuArray, stride: number): GpuArray =>
        stride === 0 ? x : storage.range(x, first * stride, count * stride);
      const part =
        width > page
          ? { shape: shape.slice(1), aStrides: aStrides.slice(1), bStrides: bStrides.slice(1) }
          : { shape: shape.with(0, count), aStrides, bStrides };
      return binary(storage, op, rowsOf(a, aStrides[0]), rowsOf(b, bStrides[0]), part);
    }),
  );
  return storage.join(parts);
}

/**
 * Shaders have no usable integers, so each index is shuffled by a Feistel network over its two 12-bit halves. The round
 * function squares modulo a prime, which f32 does exactly.
 */
const FEISTEL_ROUNDS = [0, 1, 2, 3, 4, 5];
const DROPOUT = `let high = quotient(i, 4096); let low = i - high * 4096; let mixed = 0;
  ${FEISTEL_ROUNDS.map(
    (round) => `mixed = low + key${round}; mixed -= 4093 * quotient(mixed, 4093);
    mixed *= mixed; mixed += high - 4093 * quotient(mixed, 4093);
    high = low; low = mixed - 4096 * quotient(mixed, 4096);`,
  ).join("\n")}
  if (high * 4096 + low < threshold) { return 0; }
  return xs[i] * scale;`;

export function dropout(storage: Storage, x: GpuArray, rate: number, seed: number): GpuArray {
  const random = new Random(seed);
  const values = { threshold: Math.round(rate * 2 ** 24), scale: 1 / (1 - rate) };
  const pages = inRuns(x.length, storage.limits.page, (first, count) => {
    const keys = FEISTEL_ROUNDS.map(() => random.below(4093));
    return storage.launch(
      { at: count },
      numbered("key", keys, { xs: storage.range(x, first, count), ...values }),
      DROPOUT,
    );
  });
  return storage.join(pages);
}

/** Runs a kernel that gives the new values of all of `state` in one launch, one array after another. */
function update(
  storage: Storage,
  state: readonly GpuArray[],
  gradient: GpuArray,
  launch: (extents: Record<string, number>, arrays: readonly GpuArray[]) => GpuArray,
): void {
  const part = state.length;
  const results = inParts(storage, [gradient, ...state], Math.floor(storage.limits.page / part), (arrays) =>
    launch({ part, at: arrays[0].length }, arrays),
  );
  state.forEach((array, k) => {
    const ranges = results.map((all) => storage.range(all, (k * all.length) / part, all.length / part));
    storage.assign(array, ranges.length === 1 ? ranges[0] : storage.join(ranges));
  });
}

const SGD = `const velocity = momentum * velocities[at] + gradients[at];
  store(at, shrink * weights[at] - rate * velocity);
  store(atCount + at, velocity);
  return 0;`;

export function sgd(storage: Storage, weights: GpuArray, gradient: GpuArray, velocity: GpuArray, step: SgdStep): void {
  const { rate, momentum, shrink } = step;
  update(storage, [weights, velocity], gradient, (extents, [gradients, weights, velocities]) =>
    storage.launch(extents, { gradients, weights, velocities, rate, momentum, shrink }, SGD),
  );
}

const ADAM = `const gradient = gradients[at];
  const mean = beta1 * means[at] + rest1 * gradient;
  const square = beta2 * squares[at] + rest2 * gradient * gradient;
  store(at, shrink * weights[at] - rate * mean / (Math.sqrt(square) + epsilon));
  store(atCount + at, mean);
  store(2 * atCount + at, square);
  return 0;`;

export function adam(
  storage: Storage,
  weights: GpuArray,
  gradient: GpuArray,
  mean: GpuArray,
  square: GpuArray,
  { rate, beta1, beta2, epsilon, shrink }: AdamStep,
): void {
  // 1 − β loses digits in f32.
  const [rest1, rest2] = [1 - beta1, 1 - beta2];
  update(storage, [weights, mean, square], gradient, (extents, [gradients, weights, means, squares]) =>
    storage.launch(
      extents,
      { gradients, weights, means, squares, rate, beta1, beta2, rest1, rest2, epsilon, shrink },
      ADAM,
    ),
  );
}
