/** Matrix products that give up some accuracy for speed, in f32: in small integers, and over a sample of the rows. */
import type { Product } from "../backend.ts";
import { BINARY, UNARY } from "./elementwise.ts";
import { moveIndexed } from "./indexing.ts";
import { GROUP, MULTIPLY, PACK_B, panelBytes, STRIP, TILE_COLUMNS } from "./int8-kernels.ts";
import type { Machine } from "./machine.ts";
import { matmul, type Operands, planProduct } from "./matmul.ts";
import { copyRows, transpose } from "./movement.ts";
import { reduce } from "./reductions.ts";
import { filled, sweep, sweepFlat } from "./sweep.ts";

/** A line has a scale for each block of at most this many numbers, so a strip of A fits the first-level cache. */
const MOST_DEPTH = 512;
/** Below these sizes, rounding the operands takes about as long as it saves. */
const LEAST = { m: 16, k: 16, n: 32 };
/** A sum over fewer rows is not sampled. */
const LEAST_SAMPLED = 128;

const roundUp = (count: number, unit: number): number => Math.ceil(count / unit) * unit;

function multiplyIntegers(machine: Machine, { y, a, b, bias, relu }: Operands, product: Product, cycles: number): void {
  const { m, k, n, transposeA, transposeB } = product;
  const columns = transposeB ? machine.allocate(k * n) : b;
  if (transposeB) transpose(machine, [columns, n], [b, k], n, k);
  const depth = roundUp(k / Math.ceil(k / MOST_DEPTH), STRIP);
  const [blocks, strips, width] = [Math.ceil(k / depth), Math.ceil(n / STRIP), roundUp(n, TILE_COLUMNS)];
  // A strip is four panels, so it has as many numbers as a panel has bytes.
  const stripLength = panelBytes(depth);
  const packed = machine.allocate(blocks * strips * stripLength);
  const packedAt = (block: number, strip: number): number =>
    machine.at(packed, block * strips * stripLength + strip * panelBytes(depthOf(block)));
  const depthOf = (block: number): number => Math.min(depth, k - block * depth);

  machine.split(blocks * strips, k * n * 0.6, (from, to) => {
    for (let next = from; next < to; ) {
      const [block, strip] = [Math.floor(next / strips), next % strips];
      const count = Math.min(strips - strip, to - next);
      const source = machine.at(columns, block * depth * n + strip * STRIP);
      const deep = depthOf(block);
      machine.run(PACK_B, 0, [source, 4 * n, count * STRIP, deep, packedAt(block, strip), panelBytes(deep)]);
      next += count;
    }
  });

  const c = width > n ? machine.allocate(m * width) : y;
  const first = bias || filled(machine, width, 0);
  machine.split(Math.ceil(m / STRIP), cycles, (from, to) => {
    const panels = machine.allocate(stripLength);
    const [row, rows] = [from * STRIP, Math.min(to * STRIP, m) - from * STRIP];
    const target = machine.at(c, row * width);
    for (let block = 0; block < blocks; block++) {
      const source = machine.at(a, transposeA ? block * depth * m + row : row * k + block * depth);
      const deep = depthOf(block);
      const args = [source, 4 * (transposeA ? m : k), rows, deep, panels, panelBytes(deep), packedAt(block, 0)];
      args.push(target, 4 * width, block ? target : first, block ? 4 * width : 0, 4 * width);
      args.push(relu && block === blocks - 1 ? 0 : -Infinity);
      machine.run(MULTIPLY, +transposeA, args);
    }
    if (c !== y) copyRows(machine, [machine.at(y, row * n), n], [target, width], rows, n);
  });
}

/** In integers where that is faster than exactly, which it is not for small or mostly zero operands. */
export function int8Matmul(machine: Machine, operands: Operands, product: Product): void {
  const { batch, m, k, n } = product;
  const cycles = (m * k * n) / (6.5 * GROUP) + 0.6 * k * (m + n) + 0.5 * m * n;
  const isLarge = m >= LEAST.m && k >= LEAST.k && n >= LEAST.n;
  if (!isLarge || planProduct(machine, operands, product).cycles < cycles) {
    matmul(machine, operands, product);
    return;
  }
  for (let item = 0; item < batch; item++) {
    const [y, a, b] = [operands.y + 4 * item * m * n, operands.a + 4 * item * m * k, operands.b + 4 * item * k * n];
    machine.withScratch(() => multiplyIntegers(machine, { ...operands, y, a, b }, product, cycles));
  }
}

/**
 * Keeps every row that is at least as large as the mean, and each of the rest with a chance in proportion to its size.
 * A kept row is weighted by the inverse of its chance. The rows are drawn systematically, from a starting point in the
 * last bits of their total, so the sample needs no seed.
 */
function sampleRows(sizes: ArrayLike<number>): { rows: Int32Array; weights: number[] } | undefined {
  let total = 0;
  for (let i = 0; i < sizes.length; i++) total += sizes[i];
  if (!(total > 0 && total < Infinity)) return undefined;
  const mean = total / sizes.length;
  const rows: number[] = [];
  const weights: number[] = [];
  let due = (total * 2 ** (16 - Math.floor(Math.log2(total)))) % 1;
  for (let i = 0; i < sizes.length; i++) {
    const chance = Math.min(1, sizes[i] / mean);
    due += chance;
    if (due < 1) continue;
    due -= 1;
    rows.push(i);
    weights.push(1 / chance);
  }
  // Copying the rows out would cost more than leaving out so few saves.
  return rows.length < 0.8 * sizes.length ? { rows: Int32Array.from(rows), weights } : undefined;
}

/** As `int8Matmul`, but a weight's gradient AᵀB is estimated from a sample of the rows, chosen by their size in B. */
export function sampledMatmul(machine: Machine, operands: Operands, product: Product): void {
  const { batch, m, k, n, transposeA, transposeB } = product;
  if (!transposeA || transposeB || batch > 1 || k < LEAST_SAMPLED || Math.min(m, n) < LEAST.n) {
    int8Matmul(machine, operands, product);
    return;
  }
  const [b, sizes] = [machine.allocate(k * n), machine.allocate(k)];
  sweepFlat(machine, UNARY.abs, k * n, [b, operands.b]);
  reduce(machine, "sum", sizes, b, { outer: k, size: n, inner: 1 });
  const sample = sampleRows(machine.heap.floats("f32", sizes, k));
  if (!sample) {
    int8Matmul(machine, operands, product);
    return;
  }
  const { rows, weights } = sample;
  const a = machine.allocate(rows.length * m);
  moveIndexed(machine, "gather", a, operands.a, rows, { outer: 1, size: k, inner: m });
  moveIndexed(machine, "gather", b, operands.b, rows, { outer: 1, size: k, inner: n });
  sweep(machine, BINARY.mul, [rows.length, n], [b, [n, 1]], [b, [n, 1]], [machine.upload(weights), [1, 0]]);
  int8Matmul(machine, { ...operands, a, b }, { ...product, k: rows.length });
}
