/** Matrix products: the choice between the dense and sparse kernels, and the blocks that keep them in cache. */
import type { Product } from "../backend.ts";
import { COPY, filled } from "./elementwise.ts";
import type { Machine } from "./machine.ts";
import { DENSE, laneLists, SPARSE, TILE_ROWS } from "./matmul-kernels.ts";
import { copyRows, type Rows, transpose } from "./movement.ts";
import { sweep } from "./sweep.ts";

export interface Matrix {
  readonly address: number;
  /** Between the rows as they are stored. */
  readonly stride: number;
  readonly transposed?: boolean;
}

/** C [m, n] = start + A [m, k] B [k, n], then a ReLU if asked. */
export interface Multiplication {
  readonly m: number;
  readonly k: number;
  readonly n: number;
  readonly a: Matrix;
  readonly b: Matrix;
  readonly c: Rows;
  /** A bias, with a stride of 0, or C itself. Default: zeros. */
  readonly start?: Rows;
  readonly relu?: boolean;
  /** Where the sparse kernel keeps its lists, if it is the one to use: see `sparseScratch`. */
  readonly sparse?: number;
}

/** A block of B is this many rows and bytes of each, to stay in the second-level cache. */
const DENSE_BLOCK = { depth: 256, bytes: 768 };
const SPARSE_BLOCK = { depth: 1024, bytes: 1024 };
/** How many rows of a transposed A are straightened at a time. */
const BAND = 48;
const SAMPLES = 64;

/** The share of an array that is not 0, estimated from entries spread by the golden ratio. */
export function densityOf(machine: Machine, address: number, length: number): number {
  const data = machine.heap.floats(machine.lanes.precision, address, length);
  let found = 0;
  for (let i = 0; i < SAMPLES; i++) found += +(data[Math.floor(((i * 0.618033988749895) % 1) * length)] !== 0);
  return found / SAMPLES;
}

/** Roughly the cycles that the better kernel takes, and which it is. The constants were fitted on one AMD core. */
export function plan(machine: Machine, m: number, k: number, n: number, density: number): [number, boolean] {
  const vectors = Math.ceil(n / machine.lanes.count);
  const dense = k * (0.65 * Math.ceil(m / TILE_ROWS) * TILE_ROWS + 2) * Math.max(vectors, 1.6);
  const sparse = m * (30 + vectors + k * (0.7 + density * (2 + Math.max(5, 0.8 * vectors))));
  return [Math.min(dense, sparse), sparse < dense];
}

let lists: number[] | undefined;

/** Scratch for one thread's sparse products. */
export function sparseScratch(machine: Machine): number {
  lists ??= laneLists();
  const address = machine.allocate(lists.length + SPARSE_BLOCK.depth + 4);
  machine.heap.ints(address, lists.length).set(lists);
  return address;
}

/** A block of a matrix as plain rows: in place, or else straightened into `scratch`. */
function block(
  machine: Machine,
  x: Matrix,
  row: number,
  column: number,
  rows: number,
  columns: number,
  scratch: Rows,
): Rows {
  if (!x.transposed) return [machine.at(x.address, row * x.stride + column), x.stride];
  transpose(machine, scratch, [machine.at(x.address, column * x.stride + row), x.stride], columns, rows);
  return scratch;
}

/** On one thread. `k` is at least 1. */
export function multiply(machine: Machine, job: Multiplication): void {
  const { m, k, n, a, b, sparse } = job;
  const { bytes, count } = machine.lanes;
  const limits = sparse ? SPARSE_BLOCK : DENSE_BLOCK;
  const depth = Math.ceil(k / Math.ceil(k / limits.depth));
  const padded = machine.padded(n);
  const width = Math.min(padded, limits.bytes / bytes);
  const band = a.transposed ? Math.min(m, BAND) : m;
  machine.withScratch(() => {
    // The kernels write whole vectors, so rows that end within one are made elsewhere.
    const c: Rows = job.c[1] < padded ? [machine.allocate(m * padded), padded] : job.c;
    const first = job.start ?? [filled(machine, padded, 0), 0];
    const aScratch: Rows = [a.transposed ? machine.allocate(band * machine.padded(depth)) : 0, machine.padded(depth)];
    const bScratch: Rows = [b.transposed ? machine.allocate(depth * width) : 0, width];
    const strips = sparse ? 0 : machine.allocate(depth * (width + count));
    for (let j = 0; j < n; j += width) {
      const columns = Math.min(width, n - j);
      for (let p = 0; p < k; p += depth) {
        const deep = Math.min(depth, k - p);
        let [bAt, bStride] = block(machine, b, p, j, deep, columns, bScratch);
        if (!sparse) {
          const strip = 2 * count;
          const shape = [Math.ceil(columns / strip), deep, strip];
          sweep(machine, COPY, shape, [strips, [deep * strip, strip, 1]], [bAt, [strip, bStride, 1]]);
          [bAt, bStride] = [strips, deep * strip];
        }
        const start = p === 0 ? first : c;
        const floor = job.relu && p + deep === k ? 0 : -Infinity;
        for (let i = 0; i < m; i += band) {
          const rows = Math.min(band, m - i);
          const [aAt, aStride] = block(machine, a, i, p, rows, deep, aScratch);
          const [cAt, startAt] = [machine.at(c[0], i * c[1] + j), machine.at(start[0], i * start[1] + j)];
          const matrices = [aAt, aStride * bytes, bAt, bStride * bytes, cAt, c[1] * bytes, startAt, start[1] * bytes];
          matrices.push(rows, deep, machine.padded(columns) * bytes, floor, sparse ?? 0);
          machine.run(sparse ? SPARSE : DENSE, 0, matrices);
        }
      }
    }
    if (c !== job.c) copyRows(machine, job.c, c, m, n);
  });
}

/** `bias` is an address, or 0 for none. */
export function matmul(
  machine: Machine,
  c: number,
  a: number,
  b: number,
  product: Product,
  bias: number,
  relu: boolean,
): void {
  const { batch, m, k, n, transposeA, transposeB } = product;
  if (k === 0) {
    // The empty sum is 0 × 0.
    const zeros = filled(machine, batch * Math.max(m, n), 0);
    matmul(machine, c, zeros, zeros, { ...product, k: 1 }, bias, relu);
    return;
  }
  if (batch * m * n === 0) return;
  const [cycles, isSparse] = plan(machine, m, k, n, densityOf(machine, a, batch * m * k));
  // A weight's gradient is AᵀB. Where the zeros are in B, as after a ReLU, the transpose of BᵀA skips them.
  if (transposeA && !transposeB && !bias && !relu && batch === 1) {
    const [swapped, skips] = plan(machine, n, k, m, densityOf(machine, b, k * n));
    if (skips && swapped + k * n + m * n < cycles + k * m) {
      const turned = machine.allocate(n * m);
      share(machine, turned, b, a, { ...product, m: n, n: m }, 0, false, swapped, true);
      transpose(machine, [c, n], [turned, m], n, m);
      return;
    }
  }
  share(machine, c, a, b, product, bias, relu, cycles, isSparse);
}

/** Shares the rows of all the batch's products among threads. */
function share(
  machine: Machine,
  c: number,
  a: number,
  b: number,
  { batch, m, k, n, transposeA, transposeB }: Product,
  bias: number,
  relu: boolean,
  cycles: number,
  isSparse: boolean,
): void {
  machine.split(batch * m, batch * cycles, (from, to) => {
    const start: Rows = [bias || filled(machine, machine.padded(n), 0), 0];
    const sparse = isSparse ? sparseScratch(machine) : undefined;
    for (let row = from; row < to; ) {
      const [item, i] = [Math.floor(row / m), row % m];
      const rows = Math.min(m - i, to - row);
      multiply(machine, {
        m: rows,
        k,
        n,
        a: {
          address: machine.at(a, item * m * k + (transposeA ? i : i * k)),
          stride: transposeA ? m : k,
          transposed: transposeA,
        },
        b: { address: machine.at(b, item * k * n), stride: transposeB ? k : n, transposed: transposeB },
        c: [machine.at(c, row * n), n],
        start,
        relu,
        sparse,
      });
      row += rows;
    }
  });
}
