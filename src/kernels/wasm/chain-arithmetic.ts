/**
 * Two ways to carry probabilities through the chain's circuit. Neither ever makes a denormal, which WebAssembly cannot
 * flush and some processors take a hundred cycles over.
 *
 * - Plain numbers are floats, each raised to a floor. The sweeps bound what the floors added, and give up if it counts.
 * - Wide numbers are a mantissa and an exponent, both floats, so nothing underflows. Zero has the exponent −∞.
 */
import type { Precision } from "../../arrays.ts";
import type { Code } from "./assembler.ts";
import { isOne, markOne, type Stage, type Value } from "./chain-stage.ts";
import { type Lanes, v128 } from "./instructions.ts";
import { expInRange, exponentOf, expParts, mantissaOf, powerOfTwo } from "./math.ts";

/** The product of two floors is still normal. Plain state vectors sum to about `unit`, whose square has room to spare. */
export const RANGES: Record<Precision, { floor: number; unit: number; largestLogit: number }> = {
  f32: { floor: 2 ** -60, unit: 2 ** 50, largestLogit: 1e30 },
  f64: { floor: 2 ** -500, unit: 2 ** 490, largestLogit: 1e290 },
};

/** Visits each pair of factors. There is at least one. */
export type Products = (visit: (a: Value, b: Value, first: boolean) => void) => void;

export interface Arithmetic {
  readonly one: Value;
  /** Takes a probability. */
  from(x: Code): Value;
  exp(x: Code): Value;
  /** What to subtract from a softmax's logits, given the largest. */
  shift(largest: Code): Code;
  /** The result is good until the next sum. */
  sum(products: Products): Value;
  times(a: Value, b: Value): Value;
  divideBy(divisor: Value): (a: Value) => Value;
  /** As a float, cut off at about `most`. */
  toFloat(a: Value, most: number): Code;
}

export function plainArithmetic(stage: Stage, lanes: Lanes): Arithmetic {
  const { add, mul, min, max } = lanes;
  const { floor } = RANGES[lanes.precision];
  const raised = (x: Code): Value => [max(lanes.const(floor), x)];
  const total = stage.local("v128");
  return {
    one: markOne([lanes.const(1)]),
    from: raised,
    exp(x) {
      const clamped = stage.hold(min(lanes.const(-Math.log(floor)), max(lanes.const(Math.log(floor)), x)));
      return [expInRange(lanes, stage.local, clamped)];
    },
    shift: (largest) => largest,
    sum(products) {
      products((a, b, first) => {
        if (isOne(b)) stage.emit(total.set(first ? a : add(a, total)));
        else stage.emit(total.set(first ? mul(a, b) : lanes.multiplyAdd(a, b, total)));
      });
      return raised(total);
    },
    times: (a, b) => raised(mul(a, b)),
    divideBy([divisor]) {
      const held = stage.hold(divisor);
      const [least, inverse] = [mul(held, lanes.const(floor)), lanes.div(lanes.const(1), held)].map(stage.hold);
      return (a) => [mul(max(least, a), inverse)];
    },
    toFloat: ([a]) => a,
  };
}

export function wideArithmetic(stage: Stage, lanes: Lanes): Arithmetic {
  const { add, sub, mul, min, max } = lanes;
  const { floor, largestLogit } = RANGES[lanes.precision];
  /** `max` also turns the NaN of −∞ − (−∞) into the floor. */
  const scale = (exponent: Code): Code => powerOfTwo(lanes, max(lanes.const(Math.log2(floor)), exponent));
  const normalised = (x: Code, exponent: Code): Value => [mantissaOf(lanes, x), add(exponent, exponentOf(lanes, x))];
  const times = (a: Value, b: Value): Value => (isOne(b) ? a : [mul(a[0], b[0]), add(a[1], b[1])]);
  const [total, top] = [stage.local("v128"), stage.local("v128")];
  return {
    one: markOne([lanes.const(1), lanes.const(0)]),
    from(x) {
      // Scaling up first makes a denormal normal.
      const scaled = stage.hold(mul(x, lanes.const(1 / floor)));
      const zero = lanes.eq(scaled, lanes.const(0));
      return normalised(scaled, v128.select(zero, lanes.const(-Infinity), lanes.const(Math.log2(floor))));
    },
    exp(x) {
      const clamped = stage.hold(min(lanes.const(largestLogit), max(lanes.const(-largestLogit), x)));
      const { mantissa, exponent } = expParts(lanes, stage.local, clamped);
      // Where x is so large that its exponent is rounded, the mantissa means nothing, but must stay in range.
      return [stage.hold(min(lanes.const(2), mantissa)), exponent];
    },
    // Subtracting rounds, which costs far-apart logits their last digits, so it is kept for huge ones.
    shift: (largest) => v128.and(largest, lanes.gt(lanes.abs(largest), lanes.const(2048))),
    sum(products) {
      products((a, b, first) => stage.emit(top.set(first ? times(a, b)[1] : max(top, times(a, b)[1]))));
      products((a, b, first) => {
        const [mantissa, exponent] = times(a, b);
        const share = scale(sub(exponent, top));
        stage.emit(total.set(first ? mul(mantissa, share) : lanes.multiplyAdd(mantissa, share, total)));
      });
      return normalised(total, top);
    },
    times,
    divideBy([mantissa, exponent]) {
      const inverse = [lanes.div(lanes.const(1), mantissa), lanes.neg(exponent)].map(stage.hold);
      return (a) => times(a, inverse);
    },
    toFloat: ([mantissa, exponent], most) => mul(mantissa, scale(min(exponent, lanes.const(Math.log2(most))))),
  };
}
