/** WebAssembly's numeric instructions as expression builders. Addresses and offsets are in bytes. */
import type { Precision } from "../../arrays.ts";
import { assemble, type Code, func, type Local, signed, unsigned, whileLoop } from "./assembler.ts";

type Unary = (a: Code) => Code;
type Binary = (a: Code, b: Code) => Code;
type Load = (address: Code, offset?: number) => Code;
type Store = (address: Code, value: Code, offset?: number) => Code;

const simd = (opcode: number): Code => [0xfd, unsigned(opcode)];
const unary =
  (op: Code): Unary =>
  (a) => [a, op];
const binary =
  (op: Code): Binary =>
  (a, b) => [a, b, op];
const load =
  (op: Code): Load =>
  (address, offset = 0) => [address, op, 0, unsigned(offset)];
const store =
  (op: Code): Store =>
  (address, value, offset = 0) => [address, value, op, 0, unsigned(offset)];
const bytesOf = (data: ArrayBufferView): Code => [...new Uint8Array(data.buffer)];

/** One instruction makes these, so they need no local. */
const ZEROS: Code = [simd(12), new Array(16).fill(0)];

/** The bytes of one float. Making a buffer for each would be most of the cost of emitting a kernel. */
const scratch = new DataView(new ArrayBuffer(8));
function floatBytes(precision: Precision, value: number): Code {
  if (precision === "f32") scratch.setFloat32(0, value, true);
  else scratch.setFloat64(0, value, true);
  const bytes: number[] = [];
  for (let i = 0; i < (precision === "f32" ? 4 : 8); i++) bytes.push(scratch.getUint8(i));
  return bytes;
}

/** Comparisons are signed. */
export const i32 = {
  const: (value: number): Code => [0x41, signed(value | 0)],
  load: load(0x28),
  store: store(0x36),
  eqz: unary(0x45),
  eq: binary(0x46),
  ne: binary(0x47),
  lt: binary(0x48),
  gt: binary(0x4a),
  le: binary(0x4c),
  ge: binary(0x4e),
  popcnt: unary(0x69),
  add: binary(0x6a),
  sub: binary(0x6b),
  mul: binary(0x6c),
  div: binary(0x6d),
  divUnsigned: binary(0x6e),
  and: binary(0x71),
  shl: binary(0x74),
};

export const memory = {
  copy: (to: Code, from: Code, bytes: Code): Code => [to, from, bytes, 0xfc, 10, 0, 0],
};

export function advance(counter: Local, step: Code): Code {
  return counter.set(i32.add(counter, step));
}

/** for (counter = from; counter < to; counter += step) body */
export function forRange(counter: Local, from: Code, to: Code, step: Code, body: Code): Code {
  return [counter.set(from), whileLoop(i32.lt(counter, to), [body, advance(counter, step)])];
}

export const v128 = {
  load: load(simd(0)),
  store: store(simd(11)),
  const: (data: Int32Array): Code => (data.some(Boolean) ? { key: data.join(), bytes: () => bytesOf(data) } : ZEROS),
  /** Picks four 32-bit words: 0–3 from `a`, 4–7 from `b`. */
  shuffle: (a: Code, b: Code, words: readonly number[]): Code => [
    [a, b, simd(13)],
    words.map((word) => [4 * word, 4 * word + 1, 4 * word + 2, 4 * word + 3]),
  ],
  and: binary(simd(78)),
  /** a & ~b */
  andNot: binary(simd(79)),
  or: binary(simd(80)),
  xor: binary(simd(81)),
  select: (mask: Code, then: Code, otherwise: Code): Code => [then, otherwise, mask, simd(82)],
  anyTrue: unary(simd(83)),
  /** Two f64 lanes to the low two of four f32 lanes, and back. */
  demote: unary(simd(94)),
  promote: unary(simd(95)),
};

export const i32x4 = {
  const: (value: number): Code => v128.const(new Int32Array(4).fill(value)),
  splat: unary(simd(17)),
  gt: binary(simd(59)),
  mul: binary(simd(181)),
  max: binary(simd(184)),
  toFloats: unary(simd(250)),
  /** Two vectors of integers as one of integers half as wide. */
  toShorts: binary(simd(133)),
  shortsToBytes: binary(simd(101)),
  /** In each lane, the sum of the products of its two 16-bit integers. */
  dotShorts: binary(simd(186)),
  /** The same for four bytes, plus `sum`. It needs relaxed SIMD, and the bytes of `b` must be from 0 to 127. */
  dotBytes: (a: Code, b: Code, sum: Code): Code => [a, b, sum, simd(0x113)],
};

const relaxedMultiplyAdd =
  (opcode: number) =>
  (a: Code, b: Code, c: Code): Code => [a, b, c, simd(opcode)];

/** Whether the runtime has relaxed SIMD, whose multiply-add is one fused instruction on current processors. */
export const HAS_RELAXED_SIMD: boolean = !!globalThis.WebAssembly?.validate(
  assemble({ probe: func({ x: "v128" }, ({ x }) => x.set(relaxedMultiplyAdd(0x105)(x, x, x))) }, false),
);

/** Scalar floating point. */
function scalarsOf(precision: Precision) {
  const pick = (single: number, double: number): number => (precision === "f32" ? single : double);
  return {
    type: precision,
    load: load(pick(0x2a, 0x2b)),
    store: store(pick(0x38, 0x39)),
    fromI32: unary(pick(0xb2, 0xb7)),
    fromOtherPrecision: unary(pick(0xb6, 0xbb)),
  };
}

/** 128-bit floating point, so that one emitter serves both precisions. Comparisons give masks. */
function lanesOf(precision: Precision) {
  const pick = (single: number, double: number): number => (precision === "f32" ? single : double);
  const count = pick(4, 2);
  const compare = pick(65, 71);
  const arithmetic = pick(224, 236);
  const integer = pick(160, 192);
  const add = binary(simd(arithmetic + 4));
  const mul = binary(simd(arithmetic + 6));
  return {
    precision,
    count,
    /** The size of one number. */
    bytes: 16 / count,
    scalar: scalarsOf(precision),
    const: (value: number): Code =>
      Object.is(value, 0)
        ? ZEROS
        : { key: `${precision} ${value}`, bytes: () => new Array(count).fill(floatBytes(precision, value)) },
    splat: unary(simd(pick(19, 20))),
    loadSplat: load(simd(pick(9, 10))),
    /** Loads one number into lane 0, and clears the rest. */
    loadFirst: load(simd(pick(92, 93))),
    loadLane: (address: Code, into: Code, lane: number, offset = 0): Code => [
      store(simd(pick(86, 87)))(address, into, offset),
      lane,
    ],
    storeLane: (address: Code, value: Code, lane: number, offset = 0): Code => [
      store(simd(pick(90, 91)))(address, value, offset),
      lane,
    ],
    extract: (value: Code, lane: number): Code => [value, simd(pick(31, 33)), lane],
    eq: binary(simd(compare)),
    ne: binary(simd(compare + 1)),
    lt: binary(simd(compare + 2)),
    gt: binary(simd(compare + 3)),
    le: binary(simd(compare + 4)),
    ge: binary(simd(compare + 5)),
    abs: unary(simd(arithmetic)),
    neg: unary(simd(arithmetic + 1)),
    sqrt: unary(simd(arithmetic + 3)),
    nearest: unary(simd(pick(106, 148))),
    add,
    sub: binary(simd(arithmetic + 5)),
    mul,
    div: binary(simd(arithmetic + 7)),
    /** One instruction each, unlike IEEE's: they give `a` when either operand is NaN. */
    min: binary(simd(arithmetic + 10)),
    max: binary(simd(arithmetic + 11)),
    /** a × b + c */
    multiplyAdd: HAS_RELAXED_SIMD
      ? relaxedMultiplyAdd(pick(0x105, 0x107))
      : (a: Code, b: Code, c: Code): Code => add(mul(a, b), c),
    /** The lanes as integers of the same width. Shift counts are i32. */
    bits: {
      /** The lanes' top bits, as an i32. */
      mask: unary(simd(integer + 4)),
      shl: binary(simd(integer + 11)),
      shrUnsigned: binary(simd(integer + 13)),
      add: binary(simd(integer + 14)),
      sub: binary(simd(integer + 17)),
    },
  };
}

export type Lanes = ReturnType<typeof lanesOf>;
export const LANES: Record<Precision, Lanes> = { f32: lanesOf("f32"), f64: lanesOf("f64") };
