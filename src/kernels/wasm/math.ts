/** exp and log on vectors, to about two units in the last place. The emitters write inline code, with new locals. */
import type { Code, NewLocal } from "./assembler.ts";
import { i32, type Lanes, v128 } from "./instructions.ts";

/** `ln2High` has so few bits that its product with any exponent is exact; `ln2Low` is the rest of ln 2. */
const FORMATS = {
  f32: { fraction: 23, bias: 127, ln2High: 355 / 512, ln2Low: -2.1219444005469057e-4, expTerms: 7, logTerms: 5 },
  f64: {
    fraction: 52,
    bias: 1023,
    ln2High: 1453635 / 2 ** 21,
    ln2Low: -1.904654299957768e-9,
    expTerms: 13,
    logTerms: 10,
  },
};

/** Σ coefficient(k) xᵏ for k below `terms`, by Horner's rule. */
function series(lanes: Lanes, x: Code, terms: number, coefficient: (k: number) => number): Code {
  let sum = lanes.const(coefficient(terms - 1));
  for (let k = terms - 2; k >= 0; k--) sum = lanes.multiplyAdd(sum, x, lanes.const(coefficient(k)));
  return sum;
}

const factorial = (k: number): number => (k < 2 ? 1 : k * factorial(k - 1));

/**
 * eˣ = 2ⁿ eʳ with |r| ≤ ½ ln 2, and eʳ by its Taylor series. `x` must be cheap to repeat, and eˣ a normal number:
 * `exp` is the form that takes any x.
 */
export function expInRange(lanes: Lanes, local: NewLocal, x: Code): Code {
  const { fraction, ln2High, ln2Low, expTerms } = FORMATS[lanes.precision];
  const [shifted, n, r] = [local("v128"), local("v128"), local("v128")];
  // Adding this rounds to a whole number, and leaves it in the low bits.
  const rounder = lanes.const(1.5 * 2 ** fraction);
  return [
    n.set(lanes.sub(shifted.tee(lanes.multiplyAdd(x, lanes.const(Math.LOG2E), rounder)), rounder)),
    r.set(lanes.multiplyAdd(n, lanes.const(-ln2Low), lanes.multiplyAdd(n, lanes.const(-ln2High), x))),
    lanes.bits.add(
      series(lanes, r, expTerms, (k) => 1 / factorial(k)),
      lanes.bits.shl(shifted, i32.const(fraction)),
    ),
  ];
}

/** eˣ for every x, NaN and infinities included. A result that would be denormal, and so slow to use, is 0. */
export function exp(lanes: Lanes, local: NewLocal, value: Code): Code {
  const { bias } = FORMATS[lanes.precision];
  const x = local("v128");
  const margin = 1e-5;
  const finite = lanes.le(x, lanes.const((bias + 1) * Math.LN2 - margin));
  return [
    x.set(value),
    v128.andNot(
      v128.select(finite, expInRange(lanes, local, x), lanes.add(x, lanes.const(Infinity))),
      lanes.lt(x, lanes.const((1 - bias) * Math.LN2 + margin)),
    ),
  ];
}

/** ln x for every x: with x = 2ⁿ m and √½ ≤ m < √2, it is n ln 2 + 2 artanh((m − 1) / (m + 1)), by its series. */
export function log(lanes: Lanes, local: NewLocal, value: Code): Code {
  const { fraction, bias, ln2High, ln2Low, logTerms } = FORMATS[lanes.precision];
  const { add, sub, mul, multiplyAdd, bits } = lanes;
  const [x, denormal, m, n, s] = Array.from({ length: 5 }, () => local("v128"));
  const one = lanes.const(1);
  const whole = lanes.const(2 ** fraction);
  const special = v128.select(lanes.eq(x, lanes.const(0)), lanes.const(-Infinity), lanes.sqrt(x));
  return [
    denormal.set(lanes.lt(x.tee(value), lanes.const(2 ** (1 - bias)))),
    m.set(v128.select(denormal, mul(x, whole), x)),
    n.set(bits.shrUnsigned(bits.add(m, bits.sub(one, lanes.const(Math.SQRT1_2))), i32.const(fraction))),
    m.set(bits.add(bits.sub(m, bits.shl(n, i32.const(fraction))), one)),
    // The biased exponent, read as the low bits of a float, becomes a float itself.
    n.set(sub(v128.or(n, whole), lanes.const(2 ** fraction + bias))),
    n.set(sub(n, v128.and(denormal, lanes.const(fraction)))),
    s.set(lanes.div(sub(m, one), add(m, one))),
    m.set(mul(s, s)),
    m.set(
      multiplyAdd(
        s,
        series(lanes, m, logTerms, (k) => 2 / (2 * k + 1)),
        mul(n, lanes.const(ln2Low)),
      ),
    ),
    v128.select(
      v128.and(lanes.gt(x, lanes.const(0)), lanes.lt(x, lanes.const(Infinity))),
      multiplyAdd(n, lanes.const(ln2High), m),
      special,
    ),
  ];
}
