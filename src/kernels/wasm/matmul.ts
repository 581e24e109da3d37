/** Matrix products: the choice between the dense and sparse kernels, and the blocks that keep them in cache. */
import type { Product } from "../backend.ts";
import { COPY } from "./accumulate.ts";
import type { Machine } from "./machine.ts";
import { DENSE, LANE_LISTS, SPARSE, SPARSE_DEPTH, SPARSE_SCRATCH_BYTES, TILE_ROWS } from "./matmul-kernels.ts";
import { copy, copyRows, type Rows, transpose } from "./movement.ts";
import { filled, sweep } from "./sweep.ts";

export interface Matrix {
  readonly address: number;
  /** Between the rows as they are stored. */
  readonly stride: number;
  readonly transposed?: boolean;
  /** For the A of a dense product: lists of the byte offsets of its rows and of its columns, in place of `stride`. */
  readonly offsets?: { readonly rows: number; readonly columns: number };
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
  /** How many products lie back to back. More than 1 needs plain rows, the dense kernel, and B within one block. */
  readonly items?: number;
  /** Where the sparse kernel keeps its lists, if it is the one to use: see `sparseScratch`. */
  readonly sparse?: number;
}

/** A block of B is this many rows, and bytes of each, to stay in the second-level cache. */
const DENSE_BLOCK = { depth: 256, bytes: 768 };
const SPARSE_BLOCK = { depth: SPARSE_DEPTH, bytes: 1024 };
/** About how many numbers of a transposed A, or of a batch of small matrices, are rearranged at a time. */
const BAND = 12288;
/** A product of fewer multiplications takes less time than choosing and preparing its kernel. */
const SMALL = 8192;
const SAMPLES = 64;
/** Sampling would cost more than it could save in a product of fewer cycles. */
const SAMPLED_FROM = 20_000;

/** The share of an array that is not 0, estimated from entries spread by the golden ratio. */
export function densityOf(machine: Machine, address: number, length: number): number {
  const data = machine.heap.floats(machine.lanes.precision, address, length);
  let found = 0;
  const step = Math.floor(0.618034 * length) | 1;
  for (let i = 0, at = 0; i < SAMPLES; i++, at = (at + step) % length) if (data[at] !== 0) found++;
  return found / SAMPLES;
}

/** Which kernel is the faster, and roughly how long it takes. */
interface Plan {
  readonly isSparse: boolean;
  readonly cycles: number;
  /** Whether to compute the result's transpose. */
  readonly swapped?: boolean;
}

/**
 * A's zeros are sampled from the `length` numbers at `a`, if there are any. The constants were fitted on one AMD core: a poor choice costs
 * time, and never changes a finite result.
 */
export function plan(machine: Machine, m: number, k: number, n: number, a = 0, length = 0): Plan {
  const vectors = Math.ceil(n / machine.lanes.count);
  const dense = k * (0.65 * Math.ceil(m / TILE_ROWS) * TILE_ROWS + 2) * Math.max(vectors, 1.6);
  const density = length > 0 && dense > SAMPLED_FROM ? densityOf(machine, a, length) : 1;
  const perNonzero = 1.5 + Math.max(4, vectors);
  const sparse = m * (Math.ceil(k / SPARSE_DEPTH) * (50 + 5 * vectors) + k * (0.8 + density * perNonzero));
  return { isSparse: sparse < dense, cycles: Math.min(dense, sparse) };
}

/** Scratch for one thread's sparse products, or 0 if the plan is dense. */
export function sparseScratch(machine: Machine, { isSparse }: Pick<Plan, "isSparse">): number {
  if (!isSparse) return 0;
  const address = machine.allocate(SPARSE_SCRATCH_BYTES / machine.lanes.bytes);
  machine.heap.ints(address, LANE_LISTS.length).set(LANE_LISTS);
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
  const { m, k, n, a, b, sparse, items = 1 } = job;
  const { bytes, count } = machine.lanes;
  const limits = sparse ? SPARSE_BLOCK : DENSE_BLOCK;
  const depth = Math.ceil(k / Math.ceil(k / limits.depth));
  const padded = machine.padded(n);
  const width = Math.min(padded, limits.bytes / bytes);
  const band = a.transposed ? Math.min(m, 12 * Math.ceil(BAND / 12 / depth)) : m;
  machine.withScratch(() => {
    // The kernels write whole vectors, so rows that end within one are made elsewhere.
    const c: Rows = job.c[1] < padded ? [machine.allocate(items * m * padded), padded] : job.c;
    const first = job.start ?? [filled(machine, padded, 0), 0];
    const aScratch: Rows = [a.transposed ? machine.allocate(band * machine.padded(depth)) : 0, machine.padded(depth)];
    // Stale bytes in the spare lanes could be denormals, which are slow.
    const bLength = b.transposed ? depth * width : 0;
    const bScratch: Rows = [padded > n ? filled(machine, bLength, 0) : machine.allocate(bLength), width];
    const packed = depth * (width + count);
    const strips = sparse ? 0 : machine.allocate(items * packed);
    for (let j = 0; j < n; j += width) {
      const columns = Math.min(width, n - j);
      for (let p = 0; p < k; p += depth) {
        const deep = Math.min(depth, k - p);
        let right = block(machine, b, p, j, deep, columns, bScratch);
        if (!sparse) {
          const strip = 2 * count;
          const shape = [items, Math.ceil(columns / strip), deep, strip];
          sweep(
            machine,
            COPY,
            shape,
            [strips, [packed, deep * strip, strip, 1]],
            [right[0], [k * n, strip, right[1], 1]],
          );
          right = [strips, deep * strip];
        }
        const start = p === 0 ? first : c;
        const floor = job.relu && p + deep === k ? 0 : -Infinity;
        for (let i = 0; i < m; i += band) {
          const rows = Math.min(band, m - i);
          const left = block(machine, a, i, p, rows, deep, aScratch);
          const cAt = machine.at(c[0], i * c[1] + j);
          const startAt = machine.at(start[0], i * start[1] + j);
          const args = [left[0], left[1] * bytes, right[0], right[1] * bytes, cAt, c[1] * bytes];
          args.push(startAt, start[1] * bytes, rows, deep, machine.padded(columns) * bytes);
          args.push(floor, sparse ?? 0, items, packed * bytes, a.address, (a.offsets?.columns ?? 0) + 4 * p);
          if (a.offsets) args.splice(0, 2, a.offsets.rows + 4 * i, 4);
          machine.run(sparse ? SPARSE : DENSE, a.offsets ? 1 : 0, args);
        }
      }
    }
    if (c !== job.c) copyRows(machine, job.c, c, items * m, n);
  });
}

/** Addresses of a product's result and operands. A bias of 0 is none. */
export interface Operands {
  readonly y: number;
  readonly a: number;
  readonly b: number;
  readonly bias: number;
  readonly relu: boolean;
}

/** The plan for each product of a batch. A weight's gradient is AᵀB: where the zeros are in B, BᵀA skips them. */
export function planProduct(machine: Machine, { a, b, bias, relu }: Operands, product: Product): Plan {
  const { batch, m, k, n, transposeA, transposeB } = product;
  const direct = plan(machine, m, k, n, a, batch * m * k);
  if (!transposeA || transposeB || bias || relu || batch > 1) return direct;
  const { isSparse, cycles } = plan(machine, n, k, m, b, k * n);
  return isSparse && cycles + k * n + m * n < direct.cycles + k * m ? { isSparse, cycles, swapped: true } : direct;
}

export function matmul(machine: Machine, operands: Operands, product: Product): void {
  const { y, a, b, bias, relu } = operands;
  const { batch, m, k, n } = product;
  if (k === 0) {
    // The empty sum is 0 × 0.
    const zeros = filled(machine, batch * Math.max(m, n), 0);
    matmul(machine, { ...operands, a: zeros, b: zeros }, { ...product, k: 1 });
    return;
  }
  if (m * k * n <= SMALL && k <= DENSE_BLOCK.depth && machine.at(0, n) <= DENSE_BLOCK.bytes) {
    multiplySmall(machine, operands, product);
    return;
  }
  const chosen = planProduct(machine, operands, product);
  if (chosen.swapped) {
    const turned = machine.allocate(n * m);
    multiplyByRows(machine, { y: turned, a: b, b: a, bias, relu }, { ...product, m: n, n: m }, chosen);
    transpose(machine, [y, n], [turned, m], n, m);
  } else multiplyByRows(machine, operands, product, chosen);
}

/** Shares the rows of all the batch's products among threads. */
function multiplyByRows(machine: Machine, { y, a, b, bias, relu }: Operands, product: Product, chosen: Plan): void {
  const { batch, m, k, n, transposeA, transposeB } = product;
  machine.split(batch * m, batch * chosen.cycles, (from, to) => {
    const start: Rows = [bias || filled(machine, machine.padded(n), 0), 0];
    const sparse = sparseScratch(machine, chosen);
    for (let row = from; row < to; ) {
      const item = Math.floor(row / m);
      const i = row % m;
      const rows = Math.min(m - i, to - row);
      const left = {
        address: machine.at(a, item * m * k + (transposeA ? i : i * k)),
        stride: transposeA ? m : k,
        transposed: transposeA,
      };
      const right = { address: machine.at(b, item * k * n), stride: transposeB ? k : n, transposed: transposeB };
      multiply(machine, { m: rows, k, n, a: left, b: right, c: [machine.at(y, row * n), n], start, relu, sparse });
      row += rows;
    }
  });
}

/** Many products to a call, since each takes less time than a call does. */
function multiplySmall(machine: Machine, { y, a, b, bias, relu }: Operands, product: Product): void {
  const { batch, m, k, n, transposeA, transposeB } = product;
  const most = Math.ceil(BAND / (m * k + k * n));
  machine.split(batch, batch * (30 + (m * k * n) / 4), (from, to) => {
    for (let item = from; item < to; item += most) {
      const items = Math.min(most, to - item);
      const plain = (x: number, rows: number, stride: number, transposed: boolean): Matrix => {
        const offset = item * rows * stride;
        if (!transposed) return { address: machine.at(x, offset), stride };
        const address = machine.allocate(items * rows * stride);
        copy(machine, address, x, { shape: [items, rows, stride], strides: [rows * stride, 1, rows], offset });
        return { address, stride };
      };
      machine.withScratch(() => {
        const [left, right] = [plain(a, m, k, transposeA), plain(b, k, n, transposeB)];
        const start: Rows | undefined = bias ? [bias, 0] : undefined;
        multiply(machine, { m, k, n, a: left, b: right, c: [machine.at(y, item * m * n), n], start, relu, items });
      });
    }
  });
}
