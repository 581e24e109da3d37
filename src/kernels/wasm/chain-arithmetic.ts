/**
 * Two ways to carry probabilities through the chain's circuit. Both keep clear of denormals, which WebAssembly cannot
 * flush and some processors take a hundred cycles over.
 *
 * - Plain numbers are floats, each raised to a floor. The sweeps bound what the floors added, and give up if it counts.
 * - Wide numbers are a mantissa and an exponent, both floats, so nothing underflows. Zero has the exponent −∞.
 */
import type { Precision } from "../../arrays.ts";
import type { Code } from "./assembler.ts";
import { isOne, markOne, type Stage, type Value, type Word } from "./chain-stage.ts";
import { i32, i32x4, v128 } from "./instructions.ts";
import { expInRange, exponentOf, expParts, mantissaOf, powerOfTwo } from "./math.ts";

/** The product of two floors is still normal. Plain state vectors sum to about `unit`, whose square has room to spare. */
export const RANGES: Record<Precision, { floor: number; unit: number }> = {
  f32: { floor: 2 ** -60, unit: 2 ** 50 },
  f64: { floor: 2 ** -500, unit: 2 ** 490 },
};

/** Visits each pair of factors. There is at least one. */
type Products = (visit: (a: Value, b: Value, first: boolean) => void) => void;

export interface Arithmetic {
  readonly one: Value;
  /** `exp` takes nothing above this. */
  readonly largestLogit: number;
  /** Takes a float from 0 to about 1. */
  from(x: Code): Value;
  exp(x: Code): Value;
  /** What to subtract from a softmax's logits, given the largest. */
  shift(largest: Code): Code;
  /** The result is good until the next sum. `single` tells that there is just one product; `floored` is 1, or 0 for no floor. */
  sum(products: Products, single?: boolean, floored?: Word): Value;
  times(a: Value, b: Value): Value;
  divideBy(divisor: Value): (a: Value) => Value;
  /** As a float, cut off at about `most`. */
  toFloat(a: Value, most: number): Code;
}

/** eˣ as a float, raised to `least`. */
export function flooredExp(stage: Stage, x: Code, least: number): Code {
  const { lanes } = stage;
  const raised = stage.hold(lanes.max(lanes.const(Math.log(least)), x));
  return expInRange(lanes, stage.local, raised);
}

export function plainArithmetic(stage: Stage): Arithmetic {
  const { lanes } = stage;
  const { mul, max } = lanes;
  const { floor } = RANGES[lanes.precision];
  const raised = (x: Code): Value => [max(lanes.const(floor), x)];
  return {
    one: markOne([lanes.const(1)]),
    largestLogit: -Math.log(floor),
    // These two lie far enough below the floor to end on it when their cell is normalised, where the check looks.
    from: (x) => [max(lanes.const(floor ** 2), x)],
    exp: (x) => [flooredExp(stage, x, floor ** 1.5)],
    shift: (largest) => largest,
    sum(products, _, floored = 1) {
      // A fused multiply-add would make each term wait longer for the one before.
      const total = stage.sum((visit) =>
        products((a, b, first) => visit(isOne(a) ? b : isOne(b) ? a : mul(a, b), first)),
      );
      if (typeof floored === "number") return floored ? raised(total) : [total];
      return [max(v128.and(lanes.const(floor), i32x4.splat(i32.sub(i32.const(0), floored))), total)];
    },
    times: (a, b) => raised(mul(a, b)),
    divideBy(divisor) {
      const held = stage.hold(divisor);
      const least = stage.hold(mul(held, lanes.const(floor)));
      return (a) => [lanes.div(max(least, a), held)];
    },
    toFloat: ([a]) => a,
  };
}

export function wideArithmetic(stage: Stage): Arithmetic {
  const { lanes } = stage;
  const { add, sub, mul, min, max } = lanes;
  const { floor } = RANGES[lanes.precision];
  // Sums of very many such exponents are still finite.
  const largestLogit = lanes.precision === "f32" ? 1e30 : 1e290;
  /** `max` also turns the NaN of −∞ − (−∞) into the floor. */
  const scale = (exponent: Code): Code => powerOfTwo(lanes, max(lanes.const(Math.log2(floor)), exponent));
  const normalised = (x: Code, exponent: Code): Value => [mantissaOf(lanes, x), add(exponent, exponentOf(lanes, x))];
  const times = (a: Value, b: Value): Value => (isOne(b) ? a : [mul(a[0], b[0]), add(a[1], b[1])]);
  const [total, top] = [stage.local("v128"), stage.local("v128")];
  const alignAndAdd = (products: Products): void => {
    products((a, b, first) => stage.emit(top.set(first ? times(a, b)[1] : max(top, times(a, b)[1]))));
    products((a, b, first) => {
      const [mantissa, exponent] = times(a, b);
      const share = scale(sub(exponent, top));
      stage.emit(total.set(first ? mul(mantissa, share) : lanes.multiplyAdd(mantissa, share, total)));
    });
  };
  return {
    one: markOne([lanes.const(1), lanes.const(0)]),
    largestLogit,
    from(x) {
      // Scaling up first makes a denormal normal.
      const scaled = stage.hold(mul(x, lanes.const(1 / floor)));
      const zero = lanes.le(scaled, lanes.const(0));
      return normalised(scaled, v128.select(zero, lanes.const(-Infinity), lanes.const(Math.log2(floor))));
    },
    exp(x) {
      const { mantissa, exponent } = expParts(lanes, stage.local, stage.hold(max(lanes.const(-largestLogit), x)));
      // Where x is so large that its exponent is rounded, the mantissa means nothing, but must stay in range.
      return [stage.hold(min(lanes.const(2), mantissa)), exponent];
    },
    // Subtracting rounds, which costs far-apart logits their last digits, so it is kept for huge ones.
    shift: (largest) => v128.and(largest, lanes.gt(lanes.abs(largest), lanes.const(2048))),
    sum(products, single) {
      if (single) products((a, b) => stage.emit(total.set(times(a, b)[0]), top.set(times(a, b)[1])));
      else alignAndAdd(products);
      return normalised(total, top);
    },
    times,
    divideBy(divisor) {
      const [mantissa, exponent] = divisor.map((part) => stage.hold(part));
      return (a) => [lanes.div(a[0], mantissa), sub(a[1], exponent)];
    },
    toFloat: ([mantissa, exponent], most) => mul(mantissa, scale(min(exponent, lanes.const(Math.log2(most))))),
  };
}
