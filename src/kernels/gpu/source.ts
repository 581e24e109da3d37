/**
 * Kernels are text in gpu.js's subset of JavaScript, since minifiers and transpilers break function kernels. A kernel's
 * body gives one number. It sees its arguments by name, its flat index as `i`, and for each axis `a` of its output the
 * coordinate `a` and the extent `aCount`. Sizes are arguments, so a body is compiled once.
 *
 * To mean the same in every mode, bodies avoid `%`, bit operators, `continue`, and `++` on a counter that is a float.
 * Shader compilers reorder sums and products, so an index must be exact in any order.
 */

/** A shader's division may be 2.5 units off in the last place, which can move the quotient of large indices by two. */
const QUOTIENT = `function quotient(a, b) {
  let guess = Math.floor(a / b);
  for (let k = 0; k < 2; k++) {
    const rest = a - guess * b;
    if (rest < 0) { guess -= 1; } else if (rest >= b) { guess += 1; }
  }
  return guess;
}`;

/** mantissa × 2^(64 exponent), by exact steps. Four are enough to leave the range of f32 from any mantissa. */
const NARROW = `function narrow(mantissa, exponent) {
  let value = mantissa;
  for (let k = 0; k < 4; k++) {
    if (exponent > k) { value *= ${2 ** 64}; }
    if (exponent + k < 0) { value *= ${2 ** -64}; }
  }
  return value;
}`;

/** Functions that any body may call. */
export const HELPERS = [QUOTIENT, NARROW].map((source) => ({
  source,
  settings: { argumentTypes: ["Number", "Number"], returnType: "Number" },
}));

/** Statements that split the flat index `index` into row-major coordinates, given the names of the inner extents. */
export function coordinates(index: string, axes: readonly string[], extents: readonly string[]): string {
  let rest = index;
  let statements = "";
  for (let axis = axes.length - 1; axis > 0; axis--) {
    const [name, extent] = [axes[axis], extents[axis - 1]];
    statements += `const ${name}Above = quotient(${rest}, ${extent});
      const ${name} = ${rest} - ${name}Above * ${extent};\n`;
    rest = `${name}Above`;
  }
  return `${statements}const ${axes[0]} = ${rest};\n`;
}

/** Its arguments are the number of threads, the extent of each axis, and then `names`. */
export function kernelSource(axes: readonly string[], names: readonly string[], body: string): string {
  const extents = axes.map((axis) => `${axis}Count`);
  return `function (${["threads", ...extents, ...names].join(", ")}) {
    const i = this.thread.x;
    if (i >= threads) { return 0; }
    ${coordinates("i", axes, extents.slice(1))}
    ${body}
  }`;
}
