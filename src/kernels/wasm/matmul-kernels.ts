/**
 * The two inner kernels of C = start + A B. Both add the terms of each entry one by one in the order of k, so they give
 * the same bits, and the choice between them never shows in a finite result. Strides and widths are in bytes.
 */
import { type Code, call, doWhile, func, type Local, select, type WasmFunction, when, whileLoop } from "./assembler.ts";
import { advance, forRange, HAS_FUSED_MULTIPLY_ADD, i32, i32x4, LANES, type Lanes, v128 } from "./instructions.ts";
import { type KernelFamily, kernelFamily, range } from "./machine.ts";

/**
 * A tile is this many rows of two vectors. Fused multiply-adds need eight sums in flight to hide their latency; separate
 * ones need six, and run faster with the registers that are left.
 */
export const TILE_ROWS: number = HAS_FUSED_MULTIPLY_ADD ? 4 : 3;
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
} as const;

const plus = (value: Code, amount: number): Code => i32.add(value, i32.const(amount));
const floorOf = (lanes: Lanes, floor: Code): Code =>
  lanes.splat(lanes.precision === "f64" ? floor : lanes.scalar.fromOtherPrecision(floor));

/** Keeps a tile of C in registers. B is packed in strips of two vectors, `bStride` apart, and A is read in place. */
export const DENSE: KernelFamily = kernelFamily((lanes) => {
  const band = func(PARAMETERS, (p, local) => {
    const [column, left, strip] = range(3).map(() => local("i32"));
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
        rows.map(({ a, sums }) => [
          x.set(lanes.loadSplat(a, u * lanes.bytes)),
          sums.map((sum, v) => sum.set(lanes.multiplyAdd(x, b[v], sum))),
        ]),
        u + 1 < UNROLL ? when(i32.gt(left, i32.const(u + 1)), steps(u + 1)) : [],
      ];
      const next = [rows.map(({ a }) => a.set(plus(a, UNROLL * lanes.bytes))), strip.set(plus(strip, 32 * UNROLL))];
      return [
        eachSum(p.start, p.startStride, (sum, address, offset) => sum.set(v128.load(address, offset))),
        [rows.map(({ a }, r) => a.set(rowOf(p.a, p.aStride, r))), strip.set(p.b), left.set(p.depth)],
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

/** For each mask of four lanes, the lanes that are set. It begins the sparse kernel's scratch. */
export function laneLists(): number[] {
  return range(16).flatMap((mask) => [...range(4).filter((lane) => mask & (1 << lane)), 0, 0, 0, 0].slice(0, 4));
}

/** Lists the nonzeros of a row of A without branching, then adds the rows of B that they pick, four at a time. */
export const SPARSE: KernelFamily = kernelFamily((lanes) => {
  const row = func(PARAMETERS, (p, local) => {
    const [k, mask, next, end, column] = range(5).map(() => local("i32"));
    const indices = local("v128");
    const list = plus(p.scratch, 256);
    const nonzeros = lanes.bits.mask(
      lanes.ne(v128.load(i32.add(p.a, i32.mul(k, i32.const(lanes.bytes)))), lanes.const(0)),
    );
    const append = (found: Code): Code => [
      v128.store(
        end,
        LANES.f32.bits.add(v128.load(i32.add(p.scratch, i32.shl(mask.tee(found), i32.const(4)))), indices),
      ),
      advance(end, i32.shl(i32.popcnt(mask), i32.const(2))),
      indices.set(LANES.f32.bits.add(indices, i32x4.const(lanes.count))),
    ];
    const overColumns = (body: (at: (row: Code) => Code, offset: number) => Code): Code => {
      const loop = (vectors: number): Code =>
        forRange(column, column, plus(p.width, 16 - 16 * vectors), i32.const(16 * vectors), [
          range(vectors).map((v) => body((row) => i32.add(row, column), 16 * v)),
        ]);
      return [column.set(i32.const(0)), loop(8), loop(1), p.start.set(p.c)];
    };
    const addRows = (count: number): Code => {
      const terms = range(count).map(() => ({ x: local("v128"), b: local("i32") }));
      return whileLoop(i32.le(plus(next, 4 * count), end), [
        terms.map(({ x, b }, i) => [
          x.set(lanes.loadSplat(i32.add(p.a, i32.mul(k.tee(i32.load(next, 4 * i)), i32.const(lanes.bytes))))),
          b.set(i32.add(p.b, i32.mul(k, p.bStride))),
        ]),
        overColumns((at, offset) => {
          const first = v128.load(at(p.start), offset);
          const sum = terms.reduce((sum, { x, b }) => lanes.multiplyAdd(x, v128.load(at(b), offset), sum), first);
          return v128.store(at(p.c), sum, offset);
        }),
        next.set(plus(next, 4 * count)),
      ]);
    };
    const floor = floorOf(lanes, p.floor);
    return [
      end.set(next.tee(list)),
      forRange(k, i32.const(0), plus(p.depth, 1 - lanes.count), i32.const(lanes.count), append(nonzeros)),
      append(i32.and(nonzeros, plus(i32.shl(i32.const(1), i32.sub(p.depth, k)), -1))),
      [4, 2, 1].map(addRows),
      when(
        i32.or(i32.ne(p.start, p.c), LANES.f64.scalar.eq(p.floor, LANES.f64.scalar.const(0))),
        overColumns((at, offset) => v128.store(at(p.c), lanes.max(v128.load(at(p.start), offset), floor), offset)),
      ),
    ];
  });
  return overBands(row, 1);
});
