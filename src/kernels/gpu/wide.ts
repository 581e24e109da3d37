/**
 * Wide numbers: mantissa × 2^(64 exponent), as two neighbouring floats. A mantissa is 0, or within 2^±32 in size.
 * They keep the precision of f32 down to e^−700,000,000, and need only exact multiplications, never a shader's
 * approximate exp2 or log2. The idea is Fukushima's "X-numbers".
 *
 * A kernel that gives wide numbers ends in the axis `part`, of extent 2. The functions here write source; a wide
 * variable `x` is the pair of variables `x` and `xExponent`.
 */

/** log 2⁶⁴, and a part of it that is short enough to multiply exactly. */
const LOG_BASE = 64 * Math.LN2;
const LOG_BASE_HIGH = 44.375;

/** About how many plain multiply-adds cost as much as a wide one. */
export const WIDE_WORK = 4;

export function widen(value: number): [mantissa: number, exponent: number] {
  const exponent = Math.round(Math.log2(value) / 64);
  // In two steps, since the factor for a denormal would overflow.
  return [value * 2 ** (-32 * exponent) * 2 ** (-32 * exponent), exponent];
}

export function declareWide(name: string, mantissa: string, exponent = "0"): string {
  return `let ${name} = ${mantissa}; let ${name}Exponent = ${exponent};\n`;
}

/** Declares `name` as wide number `index` of `array`. */
export function loadWide(name: string, array: string, index: string): string {
  return `const ${name}At = 2 * (${index}); ${declareWide(name, `${array}[${name}At]`, `${array}[${name}At + 1]`)}`;
}

/** Brings a mantissa from within 2^±96 back into range. */
export function rescale(name: string): string {
  return `if (Math.abs(${name}) > ${2 ** 32}) { ${name} *= ${2 ** -64}; ${name}Exponent += 1; }
    else if (Math.abs(${name}) < ${2 ** -32}) { ${name} *= ${2 ** 64}; ${name}Exponent -= 1; }\n`;
}

/** Adds the product of at most three wide variables to `sum`. Multiplying by 0 rather than skipping keeps a NaN. */
export function addProduct(...factors: string[]): string {
  return `${declareWide("term", factors.join(" * "), factors.map((name) => `${name}Exponent`).join(" + "))}
    if (term !== 0) {
      ${rescale("term")}
      const gap = termExponent - sumExponent;
      if (sum === 0) { sum = term; sumExponent = termExponent; }
      else if (gap === 0) { sum += term; }
      else if (gap > 0) { sum = term + sum * (gap < 2 ? ${2 ** -64} : 0); sumExponent = termExponent; }
      else { sum += term * (gap > -2 ? ${2 ** -64} : 0); }
    }\n`;
}

/** Gives a wide number that is in range. */
export function returnPair(mantissa: string, exponent = "0"): string {
  return `store(i, ${mantissa}); store(i + 1, ${exponent}); return 0;\n`;
}

/** Gives wide number `index` of `array`. */
export function returnCopy(array: string, index: string): string {
  return returnPair(`${array}[2 * (${index})]`, `${array}[2 * (${index}) + 1]`);
}

/** Gives a wide variable whose mantissa may be any float. */
export function returnWide(name: string): string {
  return `${rescale(name)}${rescale(name)}${returnPair(name, `${name}Exponent`)}`;
}

/**
 * Sets a wide variable to the exponential of its mantissa. Past 10⁸ neighbouring floats are several nats apart, and the
 * exponent alone serves. `min` is there to keep a compiler from merging the two steps of the range reduction.
 */
export function exponentiate(name: string): string {
  return `${name}Exponent = Math.floor(${name} * ${1 / LOG_BASE} + 0.5);
    if (Math.abs(${name}) > 1e8) { ${name} = 1; }
    else {
      ${name} = Math.min(1e8, ${name} - ${name}Exponent * ${LOG_BASE_HIGH});
      ${name} = Math.exp(${name} + ${name}Exponent * ${LOG_BASE_HIGH - LOG_BASE});
    }\n`;
}

/** Gives log |x|, from the arguments in `SPECIAL`. */
export function returnLog(name: string): string {
  return `if (${name} === 0) { return -infinity; }
    if (Math.abs(${name}) > 0) { return Math.log(Math.abs(${name})) + ${name}Exponent * ${LOG_BASE}; }
    return nan;\n`;
}
