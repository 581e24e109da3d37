/**
 * A convolution is a matrix product whose rows are its windows ("patches"), so it skips zeros in the images and in the
 * gradient as any product does. Patches are read in place where a kernel can, and otherwise copied out a cacheful at a time.
 */
import { sizeOf } from "../../arrays.ts";
import type { Convolution, Sweep, Windows } from "../backend.ts";
import { ADD_INTO, COPY } from "./accumulate.ts";
import type { Machine } from "./machine.ts";
import { multiply, type Operands, plan, sparseScratch } from "./matmul.ts";
import { type Rows, transpose } from "./movement.ts";
import { filled, type Strided, sweep } from "./sweep.ts";

/** About how many numbers of patches exist at once on a thread. */
const PATCH_BLOCK = 32768;
/** A product over windows in place takes whole images, and about this many windows or more. */
const LEAST_WINDOWS = 2048;

/** A convolution's sizes, over images that have their zeros around them. */
export class Patches {
  readonly machine: Machine;
  readonly shape: Convolution;
  /** Of the padded images: between images, and between rows. */
  readonly imageStride: number;
  readonly rowStride: number;
  readonly isPadded: boolean;
  /** The numbers in a patch, and between patches. */
  readonly taps: number;
  readonly stride: number;
  readonly positions: number;
  /** The most positions in a block. */
  readonly most: number;
  /** About what copying out all the patches takes. */
  readonly copyCycles: number;

  constructor(machine: Machine, shape: Convolution) {
    const { batch, rows, columns, channels } = shape;
    const extent = ({ input, output, window, stride, padding }: Sweep): number =>
      Math.max(input + padding, (output - 1) * stride + window);
    this.machine = machine;
    this.shape = shape;
    this.rowStride = extent(columns) * channels;
    this.imageStride = extent(rows) * this.rowStride;
    this.isPadded = this.imageStride > rows.input * columns.input * channels;
    this.taps = rows.window * columns.window * channels;
    this.stride = machine.padded(this.taps);
    this.positions = batch * rows.output * columns.output;
    this.most = Math.min(this.positions, Math.max(48, Math.floor(PATCH_BLOCK / this.stride)));
    this.copyCycles = this.positions * (3 * rows.window + this.stride / machine.lanes.count);
  }

  /** Copies between images and the middle of padded ones. */
  move(images: number, padded: number, direction: "pad" | "crop"): number {
    const { batch, rows, columns, channels } = this.shape;
    const width = columns.input * channels;
    const corner = this.machine.at(padded, rows.padding * this.rowStride + columns.padding * channels);
    const plain: Strided = [images, [rows.input * width, width, 1]];
    const middle: Strided = [corner, [this.imageStride, this.rowStride, 1]];
    if (direction === "pad") sweep(this.machine, COPY, [batch, rows.input, width], middle, plain);
    else sweep(this.machine, COPY, [batch, rows.input, width], plain, middle);
    return padded;
  }

  pad(images: number): number {
    if (!this.isPadded) return images;
    return this.move(images, filled(this.machine, this.shape.batch * this.imageStride, 0), "pad");
  }

  /** The address of a list of the byte offsets of `shape`'s entries, given its strides in the padded images. */
  #offsets(shape: readonly number[], strides: readonly number[]): number {
    const { heap, lanes } = this.machine;
    const address = this.machine.allocate((4 * sizeOf(shape)) / lanes.bytes);
    const list = heap.ints(address, sizeOf(shape));
    list[0] = 0;
    for (let axis = shape.length - 1, done = 1; axis >= 0; done *= shape[axis--]) {
      for (let i = done; i < done * shape[axis]; i++) list[i] = list[i - done] + strides[axis] * lanes.bytes;
    }
    return address;
  }

  /** Where each window of `images` images begins. */
  windowOffsets(images: number): number {
    const { rows, columns, channels } = this.shape;
    const strides = [this.imageStride, rows.stride * this.rowStride, columns.stride * channels];
    return this.#offsets([images, rows.output, columns.output], strides);
  }

  /** Where each number of a patch lies in its window. */
  tapOffsets(): number {
    const { rows, columns, channels } = this.shape;
    return this.#offsets([rows.window, columns.window * channels], [this.rowStride, 1]);
  }

  /** Visits blocks of consecutive positions: whole images if they fit, or else whole rows, or else parts of a row. */
  blocks(images: number, from: number, to: number, visit: (block: Block) => void): void {
    const { machine, stride, most, imageStride, rowStride } = this;
    const { rows, columns, channels } = this.shape;
    const run = columns.window * channels;
    const patches = filled(machine, most * stride, 0);
    const steps = [imageStride, rows.stride * rowStride, rowStride, columns.stride * channels, 1];
    const area = rows.output * columns.output;
    for (let first = from * area; first < to * area; ) {
      const image = Math.floor(first / area);
      const y = Math.floor((first % area) / columns.output);
      const x = first % columns.output;
      const wide = Math.min(most, columns.output - x);
      const tall = wide < columns.output ? 1 : Math.min(Math.floor(most / wide), rows.output - y);
      const many = wide * tall < area ? 1 : Math.min(Math.floor(most / area), to - image);
      const count = many * tall * wide;
      visit({
        first,
        count,
        shape: [many, tall, rows.window, wide, run],
        windows: [machine.at(images, image * steps[0] + y * steps[1] + x * steps[3]), steps],
        patches: [patches, [tall * wide * stride, wide * stride, run, stride, 1]],
      });
      first += count;
    }
  }
}

/** `count` positions from `first`. `shape` walks their windows in the images, and their patches, in step. */
interface Block {
  readonly first: number;
  readonly count: number;
  readonly shape: readonly number[];
  readonly windows: Strided;
  readonly patches: Strided;
}

export const inputLength = ({ batch, rows, columns, channels }: Windows): number =>
  batch * rows.input * columns.input * channels;

export function convolve(machine: Machine, { y, a: x, b: weights, bias, relu }: Operands, shape: Convolution): void {
  const layout = new Patches(machine, shape);
  const { taps: k, stride, positions } = layout;
  const n = shape.filters;
  const chosen = plan(machine, positions, k, n, x, inputLength(shape));
  const images = layout.pad(x);
  const start: Rows | undefined = bias ? [bias, 0] : undefined;
  const b = { address: weights, stride: n };
  const area = positions / shape.batch;
  // Skipping zeros needs the patches copied out, which must be repaid too.
  if (plan(machine, positions, k, n).cycles < chosen.cycles + layout.copyCycles) {
    const most = Math.min(shape.batch, Math.ceil(LEAST_WINDOWS / area));
    const offsets = { rows: layout.windowOffsets(most), columns: layout.tapOffsets() };
    machine.split(shape.batch, chosen.cycles, (from, to) => {
      for (let image = from; image < to; image += most) {
        const a = { address: machine.at(images, image * layout.imageStride), stride: 0, offsets };
        const m = Math.min(most, to - image) * area;
        multiply(machine, { m, k, n, a, b, c: [machine.at(y, image * area * n), n], start, relu });
      }
    });
    return;
  }
  machine.split(shape.batch, chosen.cycles, (from, to) => {
    const sparse = sparseScratch(machine, chosen);
    layout.blocks(images, from, to, ({ first, count: m, shape, windows, patches }) => {
      sweep(machine, COPY, shape, patches, windows);
      const a = { address: patches[0], stride };
      multiply(machine, { m, k, n, a, b, c: [machine.at(y, first * n), n], start, relu, sparse });
    });
  });
}

/** `dx` holds zeros. */
export function convolveInputGradient(
  machine: Machine,
  dx: number,
  g: number,
  weights: number,
  shape: Convolution,
): void {
  const layout = new Patches(machine, shape);
  const { taps: n, stride, positions } = layout;
  const k = shape.filters;
  const chosen = plan(machine, positions, k, n, g, positions * k);
  const images = layout.isPadded ? filled(machine, shape.batch * layout.imageStride, 0) : dx;
  const b = { address: filled(machine, k * stride, 0), stride };
  transpose(machine, [b.address, stride], [weights, k], n, k);
  machine.split(shape.batch, chosen.cycles, (from, to) => {
    const sparse = sparseScratch(machine, chosen);
    layout.blocks(images, from, to, ({ first, count: m, shape, windows, patches }) => {
      const a = { address: machine.at(g, first * k), stride: k };
      multiply(machine, { m, k, n, a, b, c: [patches[0], stride], sparse });
      sweep(machine, ADD_INTO, shape, windows, patches);
    });
  });
  if (layout.isPadded) layout.move(dx, images, "crop");
}
