/**
 * The kernels of a product in small integers, for f32. Each *line* (a row of A or a column of B) is divided by a scale
 * of its own and rounded, A's to ±127 and B's to ±63. Sums of integers are exact, so their order does not matter.
 *
 * Lines are packed in *panels* of four, with a 32-bit word for each line in every vector. A panel's first two vectors
 * are the scales and the sums' first values, and each of the rest holds `GROUP` numbers of each line.
 */
import { type Code, call, doWhile, func, type Local, type NewLocal, select, when } from "./assembler.ts";
import { advance, forRange, HAS_RELAXED_SIMD, i32, i32x4, LANES, v128 } from "./instructions.ts";
import { type KernelFamily, kernelFamily, range } from "./machine.ts";
import { transposed } from "./movement.ts";

/** Relaxed SIMD multiplies bytes. Without it the same integers are held in 16 bits, at half the speed. */
export const GROUP: number = HAS_RELAXED_SIMD ? 4 : 2;
/** The lines that are packed at a time: a cache line of f32. */
export const STRIP = 16;
/** The columns of a tile of C, which has the four rows of one panel. */
export const TILE_COLUMNS = 8;
const HEADER = 32;
/** Lines are padded with zeros to whole vectors of integers. */
export const panelBytes = (depth: number): number => HEADER + 64 * Math.ceil(depth / (4 * GROUP));

const { f32 } = LANES;
const LEVELS = { a: 127, b: 63 };
/** The product of bytes is defined only where one factor is from 0 to 127, so B's integers have this added. */
const B_OFFSET = HAS_RELAXED_SIMD ? 64 : 0;
/** Adding this rounds a small number, and leaves the integer in the low bits. */
const ROUNDER = 1.5 * 2 ** 23;
const ROUNDER_BITS = 0x4b400000;

const plus = (value: Code, amount: number): Code => i32.add(value, i32.const(amount));
const least = (a: Code, b: Code): Code => select(i32.lt(a, b), a, b);
const dot = (a: Code, b: Code, sum: Code): Code =>
  HAS_RELAXED_SIMD ? i32x4.dotBytes(a, b, sum) : f32.bits.add(i32x4.dotShorts(a, b), sum);
/** As integers, NaN is the largest magnitude. So it reaches the scale, and from there the result. */
const magnitude = (most: Code, x: Code): Code => i32x4.max(most, v128.and(x, i32x4.const(0x7fffffff)));

/** Packs one strip of `lines` lines, or fewer, of `depth` numbers. `stride` is between the source's rows. */
const PACKING = { source: "i32", stride: "i32", lines: "i32", depth: "i32", panels: "i32", panelBytes: "i32" } as const;
type Packing = Record<keyof typeof PACKING, Local>;

/** Stores a panel's scales, and turns `largest` into their inverses. */
function setScales(panel: Code, largest: Local, levels: number): Code {
  return [
    v128.store(panel, f32.div(largest, f32.const(levels))),
    largest.set(f32.div(f32.const(levels), f32.max(largest, f32.const(2 ** -120)))),
  ];
}

/** Each sum starts at −B_OFFSET × the total of A's line, which takes the offset out again. */
function setFirstSums(local: NewLocal, panel: Code, bytes: Code): Code {
  if (!B_OFFSET) return [];
  const [at, total] = [local("i32"), local("v128")];
  const offsets = i32x4.const(B_OFFSET * 0x01010101);
  const four = range(4).map((i) => dot(v128.load(at, 16 * i), offsets, i32x4.const(0)));
  return [
    total.set(i32x4.const(0)),
    forRange(
      at,
      plus(panel, HEADER),
      i32.add(panel, bytes),
      i32.const(64),
      total.set(f32.bits.sub(total, four.reduce(f32.bits.add))),
    ),
    v128.store(panel, total, 16),
  ];
}

/** For lines that are the source's rows, which only A's are. */
function packRows(p: Packing, local: NewLocal): Code {
  const [line, at, target] = range(3).map(() => local("i32"));
  const rows = range(4).map(() => ({ address: local("i32"), factor: local("v128"), words: local("v128") }));
  const [largest, masks] = [local("v128"), range(GROUP).map(() => local("v128"))];
  const step = 16 * GROUP;
  const whole = i32.and(i32.shl(p.depth, i32.const(2)), i32.const(-step));
  /** Runs `body` on each run of `GROUP` vectors of the rows, where the last is cut off at the rows' end. */
  const overRuns = (body: (load: (row: Code, v: number) => Code) => Code): Code => {
    const load = (row: Code, v: number): Code => v128.load(i32.add(row, at), 16 * v);
    const masked = (row: Code, v: number): Code => v128.and(load(row, v), masks[v]);
    return [
      forRange(at, i32.const(0), whole, i32.const(step), body(load)),
      when(i32.and(p.depth, i32.const(step / 4 - 1)), body(masked)),
    ];
  };
  const rounded = (x: Code, factor: Code): Code =>
    f32.bits.sub(f32.add(f32.mul(x, factor), f32.const(ROUNDER)), i32x4.const(ROUNDER_BITS));
  const narrowed = ([a, b, c, d]: Code[]): Code =>
    GROUP === 2 ? i32x4.toShorts(a, b) : i32x4.shortsToBytes(i32x4.toShorts(a, b), i32x4.toShorts(c, d));
  const left = i32x4.splat(i32.and(p.depth, i32.const(step / 4 - 1)));
  return [
    masks.map((mask, v) => mask.set(i32x4.gt(left, v128.const(Int32Array.from(range(4), (i) => 4 * v + i))))),
    forRange(line, i32.const(0), p.lines, i32.const(4), [
      rows.map(({ address, factor }, r) => [
        address.set(i32.add(p.source, i32.mul(least(plus(line, r), plus(p.lines, -1)), p.stride))),
        factor.set(f32.const(0)),
      ]),
      overRuns((load) =>
        rows.map(({ address, factor }) => range(GROUP).map((v) => factor.set(magnitude(factor, load(address, v))))),
      ),
      transposed(
        f32,
        local,
        rows.map(({ factor }) => factor),
        (four) => largest.set(four.reduce(i32x4.max)),
      ),
      setScales(p.panels, largest, LEVELS.a),
      rows.map(({ factor }, r) => factor.set(v128.shuffle(largest, largest, [r, r, r, r]))),
      target.set(plus(p.panels, HEADER)),
      overRuns((load) => [
        rows.map(({ address, factor, words }) =>
          words.set(narrowed(range(GROUP).map((v) => rounded(load(address, v), factor)))),
        ),
        transposed(
          f32,
          local,
          rows.map(({ words }) => words),
          (four) => four.map((x, i) => v128.store(target, x, 16 * i)),
        ),
        advance(target, i32.const(64)),
      ]),
      setFirstSums(local, p.panels, p.panelBytes),
      advance(p.panels, p.panelBytes),
    ]),
  ];
}

/** For lines that are the source's columns. It reads a whole strip, and the lines past the last are never used. */
function packColumns(p: Packing, local: NewLocal, side: "a" | "b"): Code {
  const [row, done, target] = range(3).map(() => local("i32"));
  const [factors, words] = [0, 1].map(() => range(4).map(() => local("v128")));
  const bits = 32 / GROUP;
  // The integers are made positive, so that adding them at their places carries nothing from one to the next.
  const offset = side === "b" && B_OFFSET ? B_OFFSET : 2 ** (bits - 1);
  const places = range(GROUP).map((g) => 2 ** (bits * g));
  const excess = places.reduce((sum, place) => sum + Math.imul(ROUNDER_BITS, place), 0);
  const signs = offset === B_OFFSET ? 0 : places.reduce((sum, place) => sum + offset * place, 0);
  const panel = (v: number): Code => i32.mul(p.panelBytes, i32.const(v));
  const group = (isLast: boolean): Code => [
    range(GROUP).map((g) => {
      const addRow = (value: (v: number) => Code): Code =>
        words.map((word, v) => {
          const rounded = f32.add(value(v), f32.const(ROUNDER + offset));
          return word.set(g === 0 ? rounded : f32.bits.add(word, f32.bits.shl(rounded, i32.const(bits * g))));
        });
      const read = [addRow((v) => f32.mul(v128.load(row, 16 * v), factors[v])), advance(row, p.stride)];
      return isLast
        ? when(
            i32.lt(plus(done, g), p.depth),
            read,
            addRow(() => f32.const(0)),
          )
        : read;
    }),
    words.map((word, v) => {
      const packed = f32.bits.sub(word, i32x4.const(excess));
      return v128.store(i32.add(target, panel(v)), signs ? v128.xor(packed, i32x4.const(signs)) : packed);
    }),
    advance(target, i32.const(16)),
  ];
  const padded = i32.and(plus(p.depth, 4 * GROUP - 1), i32.const(-4 * GROUP));
  return [
    row.set(p.source),
    forRange(done, i32.const(0), p.depth, i32.const(1), [
      factors.map((most, v) => most.set(magnitude(most, v128.load(row, 16 * v)))),
      advance(row, p.stride),
    ]),
    factors.map((largest, v) => setScales(i32.add(p.panels, panel(v)), largest, LEVELS[side])),
    [row.set(p.source), target.set(plus(p.panels, HEADER))],
    forRange(done, i32.const(0), plus(p.depth, 1 - GROUP), i32.const(GROUP), group(false)),
    forRange(done, done, padded, i32.const(GROUP), group(true)),
    side === "a" ? range(4).map((v) => setFirstSums(local, i32.add(p.panels, panel(v)), p.panelBytes)) : [],
  ];
}

/** Packs the columns of B, strip by strip. */
export const PACK_B: KernelFamily = kernelFamily(() => {
  const strip = func(PACKING, (p, local) => packColumns(p, local, "b"));
  return func(PACKING, (p) =>
    doWhile(
      [
        call(strip, ...Object.values(p)),
        [advance(p.source, i32.const(4 * STRIP)), advance(p.panels, i32.mul(p.panelBytes, i32.const(4)))],
      ],
      i32.gt(p.lines.tee(plus(p.lines, -STRIP)), i32.const(0)),
    ),
  );
});

/** A is packed into `panels`, which has room for one strip. `width` is C's, in bytes, and holds whole tiles. */
const MULTIPLYING = {
  ...PACKING,
  b: "i32",
  c: "i32",
  cStride: "i32",
  start: "i32",
  startStride: "i32",
  width: "i32",
  /** The result is raised to this: 0 for a ReLU, and otherwise −∞. */
  floor: "f32",
} as const;

/** One packed strip of A times all of B. */
function multiplyStrip(p: Record<keyof typeof MULTIPLYING, Local>, local: NewLocal): Code {
  const [column, line, panel, a, end] = range(5).map(() => local("i32"));
  const x = local("v128");
  const halves = range(TILE_COLUMNS / 4).map(() => ({ address: local("i32"), words: local("v128") }));
  const sums = range(4).map(() => halves.map(() => local("v128")));
  const rowOf = (base: Code, stride: Code, r: number): Code =>
    i32.add(i32.add(base, column), i32.mul(plus(line, r), stride));
  const bPanel = (v: number): Code => (v ? i32.add(p.b, p.panelBytes) : p.b);
  const tile = [
    sums.map((row, r) => row.map((sum) => sum.set(B_OFFSET ? f32.loadSplat(panel, 16 + 4 * r) : f32.const(0)))),
    [a.set(panel), end.set(i32.add(panel, i32.shl(i32.div(plus(p.depth, GROUP - 1), i32.const(GROUP)), i32.const(4))))],
    halves.map(({ address }, v) => address.set(bPanel(v))),
    doWhile(
      [
        halves.map(({ address, words }) => [words.set(v128.load(address, HEADER)), advance(address, i32.const(16))]),
        sums.map((row, r) => [
          x.set(f32.loadSplat(a, HEADER + 4 * r)),
          row.map((sum, v) => sum.set(dot(x, halves[v].words, sum))),
        ]),
      ],
      i32.ne(a.tee(plus(a, 16)), end),
    ),
    halves.map(({ words }, v) => words.set(v128.load(bPanel(v)))),
    sums.map((row, r) =>
      when(i32.lt(plus(line, r), p.lines), [
        [
          x.set(f32.loadSplat(panel, 4 * r)),
          a.set(rowOf(p.start, p.startStride, r)),
          end.set(rowOf(p.c, p.cStride, r)),
        ],
        row.map((sum, v) => {
          const value = f32.add(f32.mul(f32.mul(i32x4.toFloats(sum), x), halves[v].words), v128.load(a, 16 * v));
          return v128.store(end, f32.max(value, f32.splat(p.floor)), 16 * v);
        }),
      ]),
    ),
  ];
  return forRange(column, i32.const(0), p.width, i32.const(4 * TILE_COLUMNS), [
    panel.set(p.panels),
    forRange(line, i32.const(0), p.lines, i32.const(4), [tile, advance(panel, p.panelBytes)]),
    advance(p.b, i32.add(p.panelBytes, p.panelBytes)),
  ]);
}

/** C = start + A B for a packed B, where the variant is 1 if A is stored transposed. */
export const MULTIPLY: KernelFamily = kernelFamily((_, isTransposed) => {
  const pack = func(PACKING, (p, local) => (isTransposed ? packColumns(p, local, "a") : packRows(p, local)));
  const multiply = func(MULTIPLYING, multiplyStrip);
  return func(MULTIPLYING, (p, local) => {
    const left = local("i32");
    const down = (address: Local, stride: Code): Code => advance(address, i32.mul(stride, i32.const(STRIP)));
    const oneStrip = [
      p.lines.set(least(left, i32.const(STRIP))),
      call(pack, ...Object.values(p).slice(0, Object.keys(PACKING).length)),
      call(multiply, ...Object.values(p)),
      [down(p.source, isTransposed ? i32.const(4) : p.stride), down(p.c, p.cStride), down(p.start, p.startStride)],
    ];
    return [left.set(p.lines), doWhile(oneStrip, i32.gt(left.tee(plus(left, -STRIP)), i32.const(0)))];
  });
});
