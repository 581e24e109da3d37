/**
 * A convolution's weight gradient where most of the result's gradient is 0, as it is after a ReLU and pooling. Each
 * nonzero adds its window, read in place, to its filter's sums. The terms come in the same order as in a product.
 */
import { type Code, func, select } from "./assembler.ts";
import { advance, forRange, i32, v128 } from "./instructions.ts";
import { kernelFamily, type Machine, range } from "./machine.ts";
import { sparseScratch } from "./matmul.ts";
import { LIST, listNonzeros, SPARSE_DEPTH } from "./matmul-kernels.ts";

/** The kernel is unrolled over a window, which may have at most this many vectors. */
export const MOST_WINDOW_VECTORS = 127;
/** The numbers that are listed at a time, which the sparse product's scratch has room for. */
const CHUNK = 3 * SPARSE_DEPTH;

const PARAMETERS = {
  sums: "i32",
  image: "i32",
  g: "i32",
  images: "i32",
  /** The numbers of `g` for each image. */
  count: "i32",
  offsets: "i32",
  rowStride: "i32",
  imageStride: "i32",
  scratch: "i32",
} as const;

/** The variant holds the filters, the window's rows, and the vectors in each, in base 128. */
const SUM_WINDOWS = kernelFamily((lanes, variant) => {
  const [filters, rows, vectors] = [Math.floor(variant / 128 ** 2), (variant >> 7) & 127, variant & 127];
  return func(PARAMETERS, (p, local) => {
    const [image, done, left, next, end, index, position, row, sums] = range(9).map(() => local("i32"));
    const weight = local("v128");
    const item = (base: Code, i: Code, bytes: number): Code => i32.add(base, i32.mul(i, i32.const(bytes)));
    const addWindow = [
      weight.set(lanes.loadSplat(item(p.g, index, lanes.bytes))),
      position.set(i32.divUnsigned(index, i32.const(filters))),
      row.set(i32.add(p.image, i32.load(item(p.offsets, position, 4)))),
      index.set(i32.sub(index, i32.mul(position, i32.const(filters)))),
      sums.set(item(p.sums, index, 16 * rows * vectors)),
      range(rows).map((r) => [
        range(vectors).map((v) => {
          const offset = 16 * (r * vectors + v);
          return v128.store(sums, lanes.multiplyAdd(weight, v128.load(row, 16 * v), v128.load(sums, offset)), offset);
        }),
        advance(row, p.rowStride),
      ]),
    ];
    return forRange(image, i32.const(0), p.images, i32.const(1), [
      forRange(done, i32.const(0), p.count, i32.const(CHUNK), [
        left.set(i32.sub(p.count, done)),
        left.set(select(i32.lt(left, i32.const(CHUNK)), left, i32.const(CHUNK))),
        listNonzeros(lanes, local, item(p.g, done, lanes.bytes), left, p.scratch, end),
        forRange(next, i32.add(p.scratch, i32.const(LIST)), end, i32.const(4), [
          index.set(i32.add(done, i32.load(next))),
          addWindow,
        ]),
      ]),
      [p.g.set(item(p.g, p.count, lanes.bytes)), advance(p.image, p.imageStride)],
    ]);
  });
});

/** An image has `area` windows, whose byte offsets are listed at `offsets`. Each is `rows` runs of `run` numbers. */
export type Geometry = Readonly<
  Record<"offsets" | "area" | "filters" | "rows" | "run" | "rowStride" | "imageStride", number>
>;

/** Adds to `sums`, which is [filters, rows, run] with each run padded, the windows of `count` images weighted by `g`. */
export function sumWindows(
  machine: Machine,
  sums: number,
  images: number,
  g: number,
  count: number,
  geometry: Geometry,
): void {
  const { offsets, area, filters, rows, run, rowStride, imageStride } = geometry;
  const { bytes } = machine.lanes;
  const variant = (filters * 128 + rows) * 128 + Math.ceil(run / machine.lanes.count);
  const scratch = sparseScratch(machine, { isSparse: true });
  machine.run(SUM_WINDOWS, variant, [
    sums,
    images,
    g,
    count,
    area * filters,
    offsets,
    rowStride * bytes,
    imageStride * bytes,
    scratch,
  ]);
}
