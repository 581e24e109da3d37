/**
 * Kernels are text in gpu.js's subset of JavaScript, since minifiers and transpilers break function kernels. A kernel's
 * body sees its arguments by name, its flat index as `i`, and for each axis `a` of its output the coordinate `a` and the
 * extent `aCount`. Sizes are arguments, so a body is compiled once.
 *
 * A body returns one number, or else computes a *block* of them and gives each to `store(index, value)`. A block spans
 * the whole of an axis named `part`, and the sides given in `block`; the coordinates and `i` are those of its first
 * entry. Where a thread can write only one number, each entry's thread runs the body and keeps its own.
 *
 * To mean the same in every mode, bodies avoid `%`, bit operators, `continue`, and `++` on a counter that is a float.
 * Shader compilers reorder sums and products, so an index must be exact in any order. They may also assume that nothing
 * is infinite, so an infinity is only ever a result.
 */

/**
 * The last two need `limits.inPlace`, and give the body its own output so far as the array `done`.
 * - `parallel`: every block is independent.
 * - `serial`: each thread goes through the first axis in order.
 * - `scan`: over three axes and `part`. All of one position on the first axis is done before the next, for each position
 *   on the third. The scalar `span` says how many of those a workgroup takes.
 */
export type Schedule = "parallel" | "serial" | "scan";

export interface Signature {
  readonly axes: readonly string[];
  readonly arrays: readonly string[];
  readonly scalars: readonly string[];
  readonly block: Readonly<Record<string, number>>;
  readonly schedule: Schedule;
}

export interface Kernel {
  readonly source: string;
  /** Its arguments are these arrays, then `done` unless it is parallel, and then these scalars. */
  readonly arrays: readonly string[];
  readonly scalars: readonly string[];
  readonly schedule: Schedule;
  /** Whether it calls `store`, and so returns nothing of use. */
  readonly stores: boolean;
}

/** The threads of a workgroup on WebGPU. Every adapter allows this many. */
export const WORKGROUP = 128;
export const LARGEST_FLOAT = 3.4028234663852886e38;

/** A shader's division may be 2.5 units off in the last place, which can move the quotient of large indices by two. */
const QUOTIENT = `function quotient(a, b) {
  const guess = Math.floor(a / b);
  const rest = a - guess * b;
  return guess + (rest >= b ? 1 : 0) + (rest >= 2 * b ? 1 : 0) - (rest < 0 ? 1 : 0) - (rest + b < 0 ? 1 : 0);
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

/** As `narrow`, but cut off at ±`most`, which is at least 1, before it can overflow. */
const NARROW_WITHIN = `function narrowWithin(mantissa, exponent, most) {
  let value = mantissa;
  for (let k = 0; k < 4; k++) {
    if (exponent > k) {
      if (Math.abs(value) > most * ${2 ** -64}) { return Math.sign(value) * most; }
      value *= ${2 ** 64};
    }
    if (exponent + k < 0) { value *= ${2 ** -64}; }
  }
  return Math.abs(value) > most ? Math.sign(value) * most : value;
}`;

/** Only declares its types to gpu.js. No shader calls it as it is. */
const STORE = "function store(index, value) { return 0; }";

/** Functions that any body may call. */
export const HELPERS = [QUOTIENT, NARROW, NARROW_WITHIN, STORE].map((source) => ({
  source,
  settings: { argumentTypes: Array(source === NARROW_WITHIN ? 3 : 2).fill("Number"), returnType: "Number" },
}));

/** Kernels are found by their body, and a string that is built afresh costs more to look up than a launch does. */
export function remembered<Key, Value>(build: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => known.get(key) ?? (known.set(key, build(key)).get(key) as Value);
}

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

const THREAD = "const own = firstUnit + this.thread.x; if (own >= endUnit) { return 0; }\n";

/** Coordinates for a thread that computes a block. */
function blockCoordinates({ axes, block, schedule }: Signature): string {
  const spread = axes.filter((axis) => axis !== "part");
  if (schedule === "scan") return spread.map((axis, k) => `const ${axis} = this.thread.${"zyx"[k]};`).join("\n");
  const looped = schedule === "serial" ? `const ${spread.shift()} = this.thread.z;\n` : "";
  const blocked = Object.entries(block);
  const places = spread.map((axis) => (axis in block ? `${axis}Block` : axis));
  const extents = places.map((place) => `${place}Count`);
  return `${THREAD}${looped}
    ${blocked.map(([axis, side]) => `const ${axis}BlockCount = quotient(${axis}Count + ${side - 1}, ${side});`).join("")}
    ${coordinates("own", places, extents.slice(1))}
    ${blocked.map(([axis, side]) => `const ${axis} = ${axis}Block * ${side};`).join("")}`;
}

/** Coordinates of the block around a thread's one entry. */
function entryCoordinates({ axes, block }: Signature): string {
  const places = axes.map((axis) => (axis in block || axis === "part" ? `${axis}Entry` : axis));
  const extents = axes.map((axis) => `${axis}Count`);
  const rounded = Object.entries(block).map(([a, side]) => `const ${a} = quotient(${a}Entry, ${side}) * ${side};`);
  return `${THREAD}${coordinates("own", places, extents.slice(1))}${rounded.join("")}`;
}

/** Its scalars are a range of units, the extent of each axis, where each array starts in its page, and the body's own. */
export function buildKernel(signature: Signature, body: string, writesBlocks: boolean): Kernel {
  const { axes, arrays, schedule } = signature;
  const scalars = [
    ...["firstUnit", "endUnit"],
    ...axes.map((axis) => `${axis}Count`),
    ...arrays.map((array) => `${array}Offset`),
    ...signature.scalars,
  ];
  const stores = body.includes("store(");
  const index = axes.reduce((at, axis) => `(${at}) * ${axis}Count${axis === "part" ? "" : ` + ${axis}`}`, "0");
  const shifted = arrays.reduce(
    (text, name) => text.replaceAll(new RegExp(`\\b${name}\\[`, "g"), `$&${name}Offset + `),
    body,
  );
  const source = `function (${[...arrays, ...(schedule === "parallel" ? [] : ["done"]), ...scalars].join(", ")}) {
    ${writesBlocks ? blockCoordinates(signature) : entryCoordinates(signature)}
    const i = ${stores ? index : "own"};
    ${writesBlocks ? shifted : shifted.replaceAll(/store\(([^,]+), ([^;]+)\);/g, "if (own === $1) { return $2; }")}
  }`;
  return { source, arrays, scalars, schedule, stores };
}
