/** Functions of vectors, with exp and log to about two units in the last place. The emitters write inline code, with new locals. */
import type { Code, Local, NewLocal } from "./assembler.ts";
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

/** Σ coefficient(k) xᵏ for k below `terms`. Horner's rule takes the terms in pairs, which halves the longest wait. */
function series(lanes: Lanes, local: NewLocal, x: Code, terms: number, coefficient: (k: number) => number): Code {
  const square = local("v128");
  const c = (k: number): Code => lanes.const(coefficient(k));
  const from = (k: number): Code => {
    const pair = k + 1 < terms ? lanes.multiplyAdd(x, c(k + 1), c(k)) : c(k);
    return k + 2 < terms ? lanes.multiplyAdd(from(k + 2), square, pair) : pair;
  };
  // The first term comes last, so that only one rounding is as coarse as the result's.
  return [square.set(lanes.mul(x, x)), lanes.multiplyAdd(from(1), x, c(0))];
}

/** Leaves in every lane of `x` what `combine` makes of them all. */
export function acrossLanes(lanes: Lanes, x: Local, combine: (a: Code, b: Code) => Code): Code {
  const fold = (words: number[]): Code => x.set(combine(x, v128.shuffle(x, x, words)));
  return [fold([2, 3, 0, 1]), lanes.count === 4 ? fold([1, 0, 3, 2]) : []];
}

const factorial = (k: number): number => (k < 2 ? 1 : k * factorial(k - 1));

/** 2ⁿ, for a whole n that makes it normal. */
export function powerOfTwo(lanes: Lanes, n: Code): Code {
  const { fraction, bias } = FORMATS[lanes.precision];
  return lanes.bits.shl(lanes.add(n, lanes.const(2 ** fraction + bias)), i32.const(fraction));
}

/** ⌊log₂(x / unit)⌋, for a positive normal x and a power of two. */
export function exponentOf(lanes: Lanes, x: Code, unit = 1): Code {
  const { fraction, bias } = FORMATS[lanes.precision];
  // The biased exponent, read as the low bits of a float, becomes a float itself.
  const biased = v128.or(lanes.bits.shrUnsigned(x, i32.const(fraction)), lanes.const(2 ** fraction));
  return lanes.sub(biased, lanes.const(2 ** fraction + bias + Math.log2(unit)));
}

/** A positive normal x, scaled by a power of two into [1, 2). */
export function mantissaOf(lanes: Lanes, x: Code): Code {
  const { fraction, bias } = FORMATS[lanes.precision];
  const fractionBits = lanes.const(2 ** (1 - bias) * (1 - 2 ** -fraction));
  return v128.or(v128.and(x, fractionBits), lanes.const(1));
}

/** The power of two that scales a positive normal x into [unit, 2 × unit). */
export function inverseScale(lanes: Lanes, x: Code, unit: number): Code {
  const { bits } = lanes;
  return bits.sub(bits.add(lanes.const(unit), lanes.const(1)), v128.and(x, lanes.const(Infinity)));
}

/**
 * eˣ = mantissa × 2^exponent, where the mantissa is eʳ for |r| ≤ ½ ln 2, by its Taylor series. `x` must be cheap to
 * repeat. `exponent` and `rounded`, which has it in its low bits, may be read once `mantissa` has run.
 */
export function expParts(lanes: Lanes, local: NewLocal, x: Code): Record<"mantissa" | "exponent" | "rounded", Code> {
  const { fraction, ln2High, ln2Low, expTerms } = FORMATS[lanes.precision];
  const [rounded, n, r] = [local("v128"), local("v128"), local("v128")];
  const rounder = lanes.const(1.5 * 2 ** fraction);
  const mantissa = [
    n.set(lanes.sub(rounded.tee(lanes.multiplyAdd(x, lanes.const(Math.LOG2E), rounder)), rounder)),
    r.set(lanes.multiplyAdd(n, lanes.const(-ln2Low), lanes.multiplyAdd(n, lanes.const(-ln2High), x))),
    series(lanes, local, r, expTerms, (k) => 1 / factorial(k)),
  ];
  return { mantissa, exponent: n, rounded };
}

/** eˣ where it is a normal number. `x` must be cheap to repeat. */
export function expInRange(lanes: Lanes, local: NewLocal, x: Code): Code {
  const { mantissa, rounded } = expParts(lanes, local, x);
  return lanes.bits.add(mantissa, lanes.bits.shl(rounded, i32.const(FORMATS[lanes.precision].fraction)));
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
  const offset = bits.sub(one, lanes.const(Math.SQRT1_2));
  const special = v128.select(lanes.eq(x, lanes.const(0)), lanes.const(-Infinity), lanes.sqrt(x));
  return [
    denormal.set(lanes.lt(x.tee(value), lanes.const(2 ** (1 - bias)))),
    m.set(v128.select(denormal, mul(x, lanes.const(2 ** fraction)), x)),
    // After this the exponent steps up at √2, not at 2.
    m.set(bits.add(m, offset)),
    n.set(sub(exponentOf(lanes, m), v128.and(denormal, lanes.const(fraction)))),
    m.set(bits.sub(mantissaOf(lanes, m), offset)),
    s.set(lanes.div(sub(m, one), add(m, one))),
    m.set(mul(s, s)),
    m.set(
      multiplyAdd(
        s,
        series(lanes, local, m, logTerms, (k) => 2 / (2 * k + 1)),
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
