/** The bodies of the kernels that work number by number. */
import type { BinaryOp, UnaryOp } from "../backend.ts";
import { larger } from "./accumulate.ts";
import { type Code, func, type NewLocal } from "./assembler.ts";
import { forRange, i32, i32x4, LANES, type Lanes, v128 } from "./instructions.ts";
import { type KernelFamily, kernelFamily, type Machine, range } from "./machine.ts";
import { exp, log } from "./math.ts";
import { sweeper } from "./sweep.ts";

/** `x` is cheap to repeat. */
function unary(formula: (lanes: Lanes, x: Code, local: NewLocal) => Code): KernelFamily {
  return sweeper(2, (lanes, [y, x], local) => {
    const value = local("v128");
    return [value.set(x.value), y.set(formula(lanes, value, local))];
  });
}

function binary(formula: (lanes: Lanes, a: Code, b: Code) => Code): KernelFamily {
  return sweeper(3, (lanes, [y, a, b], local) => {
    const [left, right] = [local("v128"), local("v128")];
    return [left.set(a.value), right.set(b.value), y.set(formula(lanes, left, right))];
  });
}

/** Near 0, where 1 − e⁻²ˣ would cancel, tanh is Lambert's continued fraction x / (1 + x² / (3 + x² / (5 + …))). */
function tanh(lanes: Lanes, x: Code, local: NewLocal): Code {
  const { add, sub, mul, div, abs, multiplyAdd, const: constant } = lanes;
  const [e, square] = [local("v128"), local("v128")];
  const polynomial = (coefficients: number[]): Code =>
    coefficients.map(constant).reduce((sum, coefficient) => multiplyAdd(sum, square, coefficient));
  const isSmall = lanes.lt(square, constant(1 / 64));
  const top = v128.select(isSmall, mul(abs(x), polynomial([1, 105, 945])), sub(constant(1), e));
  const bottom = v128.select(isSmall, polynomial([15, 420, 945]), add(constant(1), e));
  return [
    e.set(exp(lanes, local, mul(abs(x), constant(-2)))),
    square.set(mul(x, x)),
    v128.or(div(top, bottom), v128.and(x, constant(-0))),
  ];
}

/** max(x, 0) + log(1 + e), with e = exp(−|x|). The last term puts back what rounding 1 + e lost. */
function softplus(lanes: Lanes, x: Code, local: NewLocal): Code {
  const { add, sub, const: constant } = lanes;
  const [e, sum] = [local("v128"), local("v128")];
  return [
    sum.set(add(e.tee(exp(lanes, local, lanes.neg(lanes.abs(x)))), constant(1))),
    add(lanes.max(x, constant(0)), add(log(lanes, local, sum), lanes.div(sub(e, sub(sum, constant(1))), sum))),
  ];
}

export const UNARY: Record<UnaryOp, KernelFamily> = {
  neg: unary((lanes, x) => lanes.neg(x)),
  abs: unary((lanes, x) => lanes.abs(x)),
  sqrt: unary((lanes, x) => lanes.sqrt(x)),
  exp: unary((lanes, x, local) => exp(lanes, local, x)),
  log: unary((lanes, x, local) => log(lanes, local, x)),
  relu: unary((lanes, x) => lanes.max(x, lanes.const(0))),
  tanh: unary(tanh),
  sigmoid: unary((lanes, x, local) =>
    lanes.div(lanes.const(1), lanes.add(lanes.const(1), exp(lanes, local, lanes.neg(x)))),
  ),
  softplus: unary(softplus),
};

export const BINARY: Record<BinaryOp, KernelFamily> = {
  add: binary((lanes, a, b) => lanes.add(a, b)),
  sub: binary((lanes, a, b) => lanes.sub(a, b)),
  mul: binary((lanes, a, b) => lanes.mul(a, b)),
  div: binary((lanes, a, b) => lanes.div(a, b)),
  max: binary(larger),
  greater: binary((lanes, a, b) => v128.and(lanes.gt(a, b), lanes.const(1))),
  equal: binary((lanes, a, b) => v128.and(lanes.eq(a, b), lanes.const(1))),
  gate: binary((lanes, a, b) => v128.and(lanes.gt(b, lanes.const(0)), a)),
};

/** A Weyl sequence of the index, mixed by two multiply-xorshift rounds. An f64 lane holds its index twice. */
const DROPOUT = kernelFamily((lanes) =>
  func(
    { y: "i32", x: "i32", from: "i32", to: "i32", seed: "i32", threshold: "i32", scale: lanes.precision },
    ({ y, x, from, to, seed, threshold, scale }, local) => {
      const { add, shrUnsigned } = LANES.f32.bits;
      const [at, weyl, hash] = [local("i32"), local("v128"), local("v128")];
      const golden = 0x9e3779b9;
      const offsets = v128.const(Int32Array.from(range(4), (word) => Math.floor((word * lanes.count) / 4) * golden));
      const mix = (shift: number, factor: number): Code =>
        hash.set(i32x4.mul(v128.xor(hash, shrUnsigned(hash, i32.const(shift))), i32x4.const(factor)));
      const scaled = lanes.mul(v128.load(i32.add(x, at)), lanes.splat(scale));
      return [
        weyl.set(
          add(i32x4.splat(i32.add(seed, i32.mul(i32.div(from, i32.const(lanes.bytes)), i32.const(golden)))), offsets),
        ),
        forRange(at, from, to, i32.const(16), [
          [hash.set(weyl), mix(16, 0x85ebca6b), mix(13, 0xc2b2ae35)],
          v128.store(i32.add(y, at), v128.andNot(scaled, i32x4.gt(i32x4.splat(threshold), hash))),
          weyl.set(add(weyl, i32x4.const(lanes.count * golden))),
        ]),
      ];
    },
  ),
);

export function dropout(machine: Machine, y: number, x: number, length: number, rate: number, seed: number): void {
  const vectors = Math.ceil(length / machine.lanes.count);
  const threshold = Math.floor((rate - 0.5) * 2 ** 32);
  machine.split(vectors, 4 * vectors, (from, to) =>
    machine.run(DROPOUT, 0, [y, x, 16 * from, 16 * to, seed, threshold, 1 / (1 - rate)]),
  );
}
