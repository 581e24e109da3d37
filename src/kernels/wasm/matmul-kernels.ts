/**
 * The two inner kernels of C = start + A B. Both add the terms of each entry one by one in the order of k, so they give
 * the same bits, and the choice between them never shows in a finite result. Strides and widths are in bytes.
 */
import {
  type Code,
  call,
  doWhile,
  func,
  type Local,
  type NewLocal,
  select,
  type WasmFunction,
  when,
} from "./assembler.ts";
import { advance, forRange, HAS_RELAXED_SIMD, i32, i32x4, LANES, type Lanes, v128 } from "./instructions.ts";
import { type KernelFamily, kernelFamily, range } from "./machine.ts";

/**
 * A tile is this many rows of two vectors. Fused multiply-adds need eight sums in flight to hide their latency; separate
 * ones need six, and run faster with the registers that are left.
 */
export const TILE_ROWS: number = HAS_RELAXED_SIMD ? 4 : 3;
const UNROLL = 4;

const PARAMETERS = {
  a: "i32",
  aStride: "i32",
  b: "i32",
  bStride: "i32",
  c: "i32",
  cStride: "i32",
  start: "i32",
  startStride: "i32",
  rows: "i32",
  depth: "i32",
  /** Whole vectors. */
  width: "i32",
  /** The result is raised to this: 0 for a ReLU, and otherwise −∞. */
  floor: "f64",
  /** Where the sparse kernel keeps its lists. */
  scratch: "i32",
  /** How many products there are, and the distance between their Bs. Their other rows lie back to back. */
  items: "i32",
  bItem: "i32",
  /** For an indexed A: where its numbers are, and its list of column offsets. `a` is then its list of row offsets. */
  base: "i32",
  columns: "i32",
} as const;

const plus = (value: Code, amount: number): Code => i32.add(value, i32.const(amount));
const floorOf = (lanes: Lanes, floor: Code): Code =>
  lanes.splat(lanes.precision === "f64" ? floor : lanes.scalar.fromOtherPrecision(floor));

/**
 * Keeps a tile of C in registers. B is packed in strips of two vectors, `bStride` apart, and A is read in place: as
 * plain rows or, in variant 1, through lists of offsets.
 */
export const DENSE: KernelFamily = kernelFamily((lanes, isIndexed) => {
  const band = func(PARAMETERS, (p, local) => {
    const [column, left, strip, cursor, offset] = range(5).map(() => local("i32"));
    const x = local("v128");
    // A short band repeats its last row.
    const rowOf = (base: Code, stride: Code, r: number): Code =>
      i32.add(base, i32.mul(stride, select(i32.gt(p.rows, i32.const(r)), i32.const(r), plus(p.rows, -1))));
    const tile = (vectors: number): Code => {
      const b = range(vectors).map(() => local("v128"));
      const rows = range(TILE_ROWS).map(() => ({ a: local("i32"), sums: b.map(() => local("v128")) }));
      const eachSum = (base: Code, stride: Code, visit: (sum: Local, address: Code, offset: number) => Code): Code =>
        rows.map(({ sums }, r) => sums.map((sum, v) => visit(sum, i32.add(rowOf(base, stride, r), column), 16 * v)));
      // An exit after each step also stops the compiler from hoisting every load, which would spill the sums.
      const steps = (u: number): Code => [
        b.map((vector, v) => vector.set(v128.load(strip, 32 * u + 16 * v))),
        isIndexed ? offset.set(i32.load(cursor, 4 * u)) : [],
        rows.map(({ a, sums }) => [
          x.set(isIndexed ? lanes.loadSplat(i32.add(a, offset)) : lanes.loadSplat(a, u * lanes.bytes)),
          sums.map((sum, v) => sum.set(lanes.multiplyAdd(x, b[v], sum))),
        ]),
        u + 1 < UNROLL ? when(i32.gt(left, i32.const(u + 1)), steps(u + 1)) : [],
      ];
      const across = isIndexed
        ? cursor.set(plus(cursor, 4 * UNROLL))
        : rows.map(({ a }) => a.set(plus(a, UNROLL * lanes.bytes)));
      const firstOf = (row: Code): Code => (isIndexed ? i32.add(p.base, i32.load(row)) : row);
      const next = [across, strip.set(plus(strip, 32 * UNROLL))];
      return [
        eachSum(p.start, p.startStride, (sum, address, offset) => sum.set(v128.load(address, offset))),
        [
          rows.map(({ a }, r) => a.set(firstOf(rowOf(p.a, p.aStride, r)))),
          strip.set(p.b),
          left.set(p.depth),
          cursor.set(p.columns),
        ],
        doWhile([steps(0), next], i32.gt(left.tee(plus(left, -UNROLL)), i32.const(0))),
        x.set(floorOf(lanes, p.floor)),
        eachSum(p.c, p.cStride, (sum, address, offset) => v128.store(address, lanes.max(sum, x), offset)),
      ];
    };
    return [
      forRange(column, i32.const(0), plus(p.width, -16), i32.const(32), [tile(2), advance(p.b, p.bStride)]),
      when(i32.lt(column, p.width), tile(1)),
    ];
  });
  return overBands(band, TILE_ROWS);
});

/** A band is a function of its own, so that the optimising compiler takes over in the middle of a first, long product. */
function overBands(band: WasmFunction, height: number): WasmFunction {
  return func(PARAMETERS, (p, local) => {
    const [rows, done] = [local("i32"), local("i32")];
    const down = (address: Local, stride: Code): Code => advance(address, i32.mul(stride, done));
    const oneBand = [
      call(band, ...Object.values(p)),
      done.set(select(i32.lt(p.rows, i32.const(height)), p.rows, i32.const(height))),
      [down(p.a, p.aStride), down(p.c, p.cStride), down(p.start, p.startStride)],
    ];
    const oneItem = [p.rows.set(rows), doWhile(oneBand, p.rows.tee(i32.sub(p.rows, done))), advance(p.b, p.bItem)];
    return [rows.set(p.rows), doWhile(oneItem, p.items.tee(plus(p.items, -1)))];
  });
}

/** The most columns of A that the sparse kernel takes in one call. */
export const SPARSE_DEPTH = 128;
export const LIST = 256;
const LIST_BYTES = 4 * SPARSE_DEPTH + 16;
/** The sparse kernel's scratch begins with this table: for each mask of four lanes, the lanes that are set. */
export const LANE_LISTS: Int32Array = Int32Array.from(
  range(16).flatMap((mask) => [...range(4).filter((lane) => mask & (1 << lane)), 0, 0, 0, 0].slice(0, 4)),
);
export const SPARSE_SCRATCH_BYTES: number = LIST + 3 * LIST_BYTES;

/** Lists the indices of the nonzeros among `count` numbers, without branching, from `LIST` in `scratch` up to `end`. */
export function listNonzeros(
  lanes: Lanes,
  local: NewLocal,
  numbers: Code,
  count: Code,
  scratch: Code,
  end: Local,
): Code {
  const [k, mask, indices] = [local("i32"), local("i32"), local("v128")];
  const { add } = LANES.f32.bits;
  const nonzeros = lanes.bits.mask(
    lanes.ne(v128.load(i32.add(numbers, i32.mul(k, i32.const(lanes.bytes)))), lanes.const(0)),
  );
  const append = (found: Code): Code => [
    v128.store(end, add(v128.load(i32.add(scratch, i32.shl(mask.tee(found), i32.const(4)))), indices)),
    advance(end, i32.shl(i32.popcnt(mask), i32.const(2))),
    indices.set(add(indices, i32x4.const(lanes.count))),
  ];
  return [
    [end.set(plus(scratch, LIST)), indices.set(i32x4.const(0))],
    forRange(k, i32.const(0), plus(count, 1 - lanes.count), i32.const(lanes.count), append(nonzeros)),
    append(i32.and(nonzeros, plus(i32.shl(i32.const(1), i32.sub(count, k)), -1))),
  ];
}

/** Lists the nonzeros of a row of A, then sums the rows of B that they pick, in registers. */
export const SPARSE: KernelFamily = kernelFamily((lanes) => {
  const row = func(PARAMETERS, (p, local) => {
    const [k, next, end, column, b] = range(5).map(() => local("i32"));
    const x = local("v128");
    // The list holds each nonzero's index, and then its row's offset in B. Its value lies in a list after that.
    const list = plus(p.scratch, LIST);
    const value = lanes.bytes === 4 ? plus(next, LIST_BYTES) : plus(i32.sub(i32.add(next, next), list), LIST_BYTES);
    const entry = (index: Code): Code => i32.add(p.a, i32.mul(index, i32.const(lanes.bytes)));
    const panels = (vectors: number): Code => {
      const sums = range(vectors).map(() => local("v128"));
      const terms = sums.map((sum, v) => sum.set(lanes.multiplyAdd(x, v128.load(b, 16 * v), sum)));
      return forRange(column, column, plus(p.width, 16 - 16 * vectors), i32.const(16 * vectors), [
        sums.map((sum, v) => sum.set(v128.load(i32.add(p.start, column), 16 * v))),
        forRange(next, list, end, i32.const(4), [
          x.set(lanes.loadSplat(value)),
          b.set(i32.add(i32.add(p.b, column), i32.load(next))),
          // This branch is always taken. It keeps the later loads from being hoisted, which would spill the sums.
          vectors > 4 ? when(b, terms.splice(0, 4)) : [],
          terms,
        ]),
        x.set(floorOf(lanes, p.floor)),
        sums.map((sum, v) => v128.store(i32.add(p.c, column), lanes.max(sum, x), 16 * v)),
      ]);
    };
    return [
      listNonzeros(lanes, local, p.a, p.depth, p.scratch, end),
      forRange(next, list, end, i32.const(4), [
        lanes.scalar.store(value, lanes.scalar.load(entry(k.tee(i32.load(next))))),
        i32.store(next, i32.mul(k, p.bStride)),
      ]),
      [8, 4, 2, 1].map(panels),
    ];
  });
  return overBands(row, 1);
});
