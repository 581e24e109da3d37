import { rowMajorStrides, sizeOf } from "../../arrays.ts";
import { Random } from "../../random.ts";
import type { AdamStep, BinaryOp, Broadcast, SgdStep, UnaryOp } from "../backend.ts";
import { copy, numbered, position } from "./layout.ts";
import { type Arguments, type GpuArray, inRuns, type Storage } from "./storage.ts";

/** Shaders cannot spell these, and their own functions give finite stand-ins, such as −88 for log 0. */
export const SPECIAL = { infinity: Infinity, nan: NaN };

const UNARY: Record<UnaryOp, string> = {
  neg: "return -x;",
  abs: "return Math.abs(x);",
  sqrt: "if (x >= 0) { return Math.sqrt(x); } return nan;",
  exp: "if (x < -104) { return 0; } if (x < 89) { return Math.exp(x); } return x * infinity;",
  log: `if (x === 0) { return -infinity; } if (x === infinity) { return x; }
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

const BINARY: Record<BinaryOp, string> = {
  add: "return a + b;",
  sub: "return a - b;",
  mul: "return a * b;",
  div: "return a / b;",
  max: "if (a >= b) { return a; } if (a < b) { return b; } return nan;",
  greater: "if (a > b) { return 1; } return 0;",
  equal: "if (a === b) { return 1; } return 0;",
  gate: "if (b > 0) { return a; } return 0;",
};

/** Runs `body` on arrays of one length, a page at a time. It sees each one's entry under the array's name. */
function map(storage: Storage, arrays: Record<string, GpuArray>, values: Arguments, body: string): GpuArray {
  const names = Object.keys(arrays);
  const loads = names.map((name) => `const ${name} = ${name}Array[i];`).join(" ");
  const pages = names.map((name) => storage.cut(arrays[name], storage.limits.page));
  const results = pages[0].map(({ length }, k) => {
    const operands = Object.fromEntries(names.map((name, n) => [`${name}Array`, pages[n][k]]));
    return storage.launch({ at: length }, { ...operands, ...values }, `${loads}\n${body}`);
  });
  return storage.join(results);
}

export function unary(storage: Storage, op: UnaryOp, x: GpuArray): GpuArray {
  return map(storage, { x }, SPECIAL, UNARY[op]);
}

/** Of two arrays of one length. */
export function combine(storage: Storage, op: BinaryOp, a: GpuArray, b: GpuArray): GpuArray {
  return map(storage, { a, b }, SPECIAL, BINARY[op]);
}

export function binary(storage: Storage, op: BinaryOp, a: GpuArray, b: GpuArray, broadcast: Broadcast): GpuArray {
  const { shape, aStrides, bStrides } = broadcast;
  if (sizeOf(shape) > storage.limits.page) {
    const packed = String(rowMajorStrides(shape));
    const expand = (x: GpuArray, strides: readonly number[]): GpuArray =>
      String(strides) === packed ? x : copy(storage, x, { shape, strides, offset: 0 });
    return combine(storage, op, expand(a, aStrides), expand(b, bStrides));
  }
  if (sizeOf(shape) === 0) return storage.join([]);
  const values = { left: a, right: b, ...numbered("left", aStrides), ...numbered("right", bStrides), ...SPECIAL };
  const loads = `const a = left[${position("left", shape.length)}];
    const b = right[${position("right", shape.length)}];`;
  return storage.launch(numbered("axis", shape), values, `${loads}\n${BINARY[op]}`);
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
  return x * scale;`;

export function dropout(storage: Storage, x: GpuArray, rate: number, seed: number): GpuArray {
  const random = new Random(seed);
  const values = { threshold: Math.round(rate * 2 ** 24), scale: 1 / (1 - rate) };
  const pages = inRuns(x.length, storage.limits.page, (first, count) => {
    const keys = FEISTEL_ROUNDS.map(() => random.below(4093));
    return map(storage, { x: storage.range(x, first, count) }, { ...values, ...numbered("key", keys) }, DROPOUT);
  });
  return storage.join(pages);
}

/** `keep` × x + `take` × gradient */
function blend(storage: Storage, x: GpuArray, keep: number, gradient: GpuArray, take: number): void {
  storage.assign(x, map(storage, { x, gradient }, { keep, take }, "return keep * x + take * gradient;"));
}

export function sgd(storage: Storage, weights: GpuArray, gradient: GpuArray, velocity: GpuArray, step: SgdStep): void {
  blend(storage, velocity, step.momentum, gradient, 1);
  blend(storage, weights, step.shrink, velocity, -step.rate);
}

export function adam(
  storage: Storage,
  weights: GpuArray,
  gradient: GpuArray,
  mean: GpuArray,
  square: GpuArray,
  { rate, beta1, beta2, epsilon, shrink }: AdamStep,
): void {
  blend(storage, mean, beta1, gradient, 1 - beta1);
  const squared = "return keep * square + take * gradient * gradient;";
  storage.assign(square, map(storage, { square, gradient }, { keep: beta2, take: 1 - beta2 }, squared));
  const stepped = "return shrink * weight - rate * mean / (Math.sqrt(square) + epsilon);";
  storage.assign(weights, map(storage, { weight: weights, mean, square }, { rate, epsilon, shrink }, stepped));
}
