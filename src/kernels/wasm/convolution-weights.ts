/**
 * The gradient of a convolution's weights. After a ReLU and pooling most of the result's gradient g is 0, so both ways
 * of computing it skip g's zeros. They add the same terms in the same order.
 */
import type { Convolution } from "../backend.ts";
import { COPY } from "./accumulate.ts";
import { type Code, func, select } from "./assembler.ts";
import { Patches } from "./convolution.ts";
import { advance, forRange, i32, v128 } from "./instructions.ts";
import { kernelFamily, type Machine, range } from "./machine.ts";
import { densityOf, multiply, plan, sparseScratch } from "./matmul.ts";
import { LIST, listNonzeros, SPARSE_DEPTH } from "./matmul-kernels.ts";
import { type Rows, transpose } from "./movement.ts";
import { reduce } from "./reductions.ts";
import { filled, sweep } from "./sweep.ts";

/** The gradient is summed in at most this many groups of images, whatever the number of threads. */
const GROUPS = 8;
/** The kernel is unrolled over a window, which may have at most this many vectors. */
const MOST_WINDOW_VECTORS = 127;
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

/**
 * Each nonzero of g adds its window, read in place, to its filter's sums. The variant holds the filters, the window's
 * rows, and the vectors in each, in base 128.
 */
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

/** The address of `length` totals, to which `add` has added each group of images: those from `first` up to `end`. */
function sumByGroups(
  { machine, shape: { batch }, positions, most }: Patches,
  length: number,
  cycles: number,
  add: (sums: number, first: number, end: number, scratch: number) => void,
): number {
  const groups = Math.min(GROUPS, batch, Math.ceil(positions / most));
  const firstImage = (group: number): number => Math.floor((group * batch) / groups);
  const [total, sums] = [machine.allocate(length), filled(machine, groups * length, 0)];
  machine.split(groups, cycles, (from, to) => {
    // Made once for the task, since its table is written now and the kernels may run later, over freed scratch.
    const scratch = sparseScratch(machine, { isSparse: true });
    for (let group = from; group < to; group++)
      add(machine.at(sums, group * length), firstImage(group), firstImage(group + 1), scratch);
  });
  reduce(machine, "sum", total, sums, { outer: 1, size: groups, inner: length });
  return total;
}

export function convolveWeightGradient(machine: Machine, dw: number, x: number, g: number, shape: Convolution): void {
  const layout = new Patches(machine, shape);
  const { taps: n, stride, positions, rowStride, imageStride } = layout;
  const { batch, rows, columns, channels, filters: m } = shape;
  const { count: lanes, bytes } = machine.lanes;
  const images = layout.pad(x);
  const run = columns.window * channels;
  const size = rows.window * machine.padded(run);
  const product = plan(machine, m, positions, n, g, positions * m);
  const inPlaceCycles = positions * m * (0.5 + densityOf(machine, g, positions * m) * (4 + (1.2 * size) / lanes));

  if (size / lanes <= MOST_WINDOW_VECTORS && inPlaceCycles < product.cycles + layout.copyCycles + positions * m) {
    const variant = (m * 128 + rows.window) * 128 + Math.ceil(run / lanes);
    const [perImage, offsets] = [(positions / batch) * m, layout.windowOffsets(1)];
    const total = sumByGroups(layout, m * size, inPlaceCycles, (sums, first, end, scratch) => {
      const args = [sums, machine.at(images, first * imageStride), machine.at(g, first * perImage), end - first];
      args.push(perImage, offsets, rowStride * bytes, imageStride * bytes, scratch);
      machine.run(SUM_WINDOWS, variant, args);
    });
    sweep(machine, COPY, [rows.window, run, m], [dw, [run * m, m, 1]], [total, [size / rows.window, 1, size]]);
    return;
  }
  // The transpose of gᵀ × patches.
  const total = sumByGroups(layout, m * stride, product.cycles + positions * n, (sums, from, to, scratch) => {
    const sparse = product.isSparse ? scratch : 0;
    const c: Rows = [sums, stride];
    layout.blocks(images, from, to, ({ first, count: k, shape, windows, patches }) => {
      sweep(machine, COPY, shape, patches, windows);
      const a = { address: machine.at(g, first * m), stride: m, transposed: true };
      multiply(machine, { m, k, n, a, b: { address: patches[0], stride }, c, start: c, sparse });
    });
  });
  transpose(machine, [dw, m], [total, stride], m, n);
}
