/** Buffers that are used again, since making one costs more than a launch and its contents must first be cleared. */
import { hold, type Usage } from "../runner.ts";

export interface Buffer {
  readonly id: number;
  readonly bytes: number;
  readonly gpu: GPUBuffer;
  /** The last batch of commands that uses it. */
  batch: number;
}

/** Small arrays share one size, so that steps on batches of different lengths find the same buffers. */
const LEAST_BYTES = 2 ** 14;
/** Sizes double up to here, and then grow by sixteenths. */
const LARGE_BYTES = 2 ** 20;
/** Spare buffers are destroyed beyond this many bytes, or after this many batches without use. */
const MOST_SPARE_BYTES = 2 ** 28;
const MOST_IDLE_BATCHES = 32;

/** The least size of buffer that holds `bytes`. */
function sizeFor(bytes: number): number {
  if (bytes <= LEAST_BYTES) return LEAST_BYTES;
  const below = 2 ** (31 - Math.clz32(bytes - 1));
  const step = below < LARGE_BYTES ? below : below / 16;
  return step * Math.ceil(bytes / step);
}

export class Pool {
  readonly #device: GPUDevice;
  readonly #flags: number;
  readonly #usage: Usage;
  readonly #spares = new Map<number, Buffer[]>();
  #made = 0;

  constructor(device: GPUDevice, flags: number, usage: Usage) {
    this.#device = device;
    this.#flags = flags;
    this.#usage = usage;
  }

  /** With `submitted`, only a buffer that no later batch uses: the host's writes overtake those batches. */
  take(bytes: number, submitted?: number): Buffer {
    const least = sizeFor(bytes);
    for (let size = least; size < 2 * least; size = sizeFor(size + 1)) {
      const spares = this.#spares.get(size);
      if (!spares?.length) continue;
      if (submitted === undefined) return spares.pop() as Buffer;
      // Buffers are given back at the end, so the first is the likeliest to be idle.
      if (spares[0].batch <= submitted) return spares.shift() as Buffer;
    }
    hold(this.#usage, least);
    const gpu = this.#device.createBuffer({ size: least, usage: this.#flags });
    return { id: this.#made++, bytes: least, gpu, batch: 0 };
  }

  give(buffer: Buffer): void {
    const spares = this.#spares.get(buffer.bytes);
    if (spares) spares.push(buffer);
    else this.#spares.set(buffer.bytes, [buffer]);
  }

  /**
   * Destroys the spares that are not worth keeping, or `all` of them, but none that a batch after `submitted` uses. The
   * rest are sorted, so that equal work takes the same buffers and finds its bind groups made.
   */
  trim(submitted: number, all: boolean): void {
    let room = all ? 0 : MOST_SPARE_BYTES;
    const keep = ({ bytes, batch, gpu }: Buffer): boolean => {
      if (batch > submitted || (bytes <= room && batch > submitted - MOST_IDLE_BATCHES)) {
        room -= bytes;
        return true;
      }
      gpu.destroy();
      hold(this.#usage, -bytes);
      return false;
    };
    for (const [size, spares] of this.#spares) {
      const kept = spares.filter(keep).sort((a, b) => b.id - a.id);
      if (kept.length > 0) this.#spares.set(size, kept);
      else this.#spares.delete(size);
    }
  }
}
