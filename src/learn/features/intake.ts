/**
 * From rows to frames, as the rows come. Each stage gives what it would give for the whole recording, as soon as no
 * later row can change that. Their fields are not #private, since `forked` copies them.
 */
import { checkFinite, type Dense, sizeOf } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { Resampler } from "../../resample.ts";
import { checkPresent } from "./framing.ts";
import { interpolate } from "./missing.ts";
import type { Preprocessor } from "./preprocessor.ts";
import { forked, Queue } from "./queue.ts";

type Numbers = Dense["data"];

const NOTHING = new Float64Array(0);
/** The most numbers (32 MiB) that may wait for a silent channel. */
const MOST_WAITING = 2 ** 22;

function matrixOf(queue: Queue<Float64Array>): Dense {
  return { data: queue.rows(), shape: [queue.end - queue.start, queue.width] };
}

/** Holds rows back until each of their missing values has a later reading to be interpolated towards. */
class GapFilling {
  private readonly queue: Queue<Float64Array>;
  /** For each channel, the number of rows up to its latest reading. */
  private reached: readonly number[];
  private given = 0;

  constructor(width: number) {
    this.queue = new Queue(Float64Array, width);
    this.reached = Array(width).fill(0);
  }

  get hasEveryChannel(): boolean {
    return !this.reached.includes(0);
  }

  push(rows: Numbers, isLast: boolean): Numbers {
    const { queue, given } = this;
    const { width, start } = queue;
    const reached = [...this.reached];
    for (let i = 0; i < rows.length; i++) {
      if (!Number.isNaN(rows[i])) reached[i % width] = queue.end + Math.floor(i / width) + 1;
    }
    const end = queue.end + rows.length / width;
    const until = isLast ? end : reached.reduce((least, row) => Math.min(least, row));
    if ((end - until) * width > MOST_WAITING) {
      const message = `Channel ${reached.indexOf(until)} has been missing for ${end - until} rows, which cannot all wait for it.`;
      throw new TempogradError("limit", `${message} End this stream, and begin another when the channel is back.`);
    }
    queue.append(rows);
    [this.reached, this.given] = [reached, until];
    if (until === given) return NOTHING;
    const held = matrixOf(queue);
    let earliest = until - 1;
    for (let channel = 0; channel < width; channel++) {
      let row = until - 1;
      while (row > start && Number.isNaN(held.data[(row - start) * width + channel])) row--;
      earliest = Math.min(earliest, row);
    }
    queue.dropBefore(earliest);
    return interpolate(held, "the stream").data.subarray((given - start) * width, (until - start) * width);
  }

  copy(): GapFilling {
    return forked(this);
  }
}

export class Resampling {
  readonly resampler: Resampler;
  private readonly queue: Queue<Float64Array>;
  private given = 0;

  constructor(width: number, from: number, to: number) {
    [this.queue, this.resampler] = [new Queue(Float64Array, width), new Resampler(from, to)];
  }

  /** The rows that it waits for. */
  get delay(): number {
    const { reach, from, to } = this.resampler;
    return reach + Math.ceil(from / to) + 1;
  }

  push(rows: Numbers, isLast: boolean): Numbers {
    const { queue, resampler, given } = this;
    const { from, to, reach } = resampler;
    queue.append(rows);
    const until = isLast ? resampler.count(queue.end) : Math.floor(((queue.end - reach) * to) / from);
    if (until <= given) return NOTHING;
    const { data } = resampler.part(matrixOf(queue), queue.start, given, until);
    queue.dropBefore(Math.floor((until * from) / to) - reach);
    this.given = until;
    return data;
  }

  copy(): Resampling {
    return forked(this);
  }
}

export class Intake {
  /** The number of rows so far. */
  rows = 0;
  private readonly preprocessor: Preprocessor;
  private readonly filling?: GapFilling;
  private readonly resampling?: Resampling;
  private readonly queue: Queue<Float64Array>;
  private framed = 0;

  /** `rate` is given if the rows must be resampled from it. */
  constructor(preprocessor: Preprocessor, rate?: number) {
    const { framing, rowShape } = preprocessor;
    const width = sizeOf(rowShape);
    [this.preprocessor, this.queue] = [preprocessor, new Queue(Float64Array, width)];
    if (framing.missing === "interpolate") this.filling = new GapFilling(width);
    if (rate !== undefined) this.resampling = new Resampling(width, rate, framing.rate as number);
  }

  /** The rows that resampling waits for. */
  get delay(): number {
    return this.resampling?.delay ?? 0;
  }

  /** The number of rows so far, at the model's rate. */
  get ownRows(): number {
    return this.resampling?.resampler.count(this.rows) ?? this.rows;
  }

  /** Whether the rows so far would make a recording that the model can read. */
  get isEnough(): boolean {
    return this.ownRows >= this.preprocessor.framing.window && (this.filling?.hasEveryChannel ?? true);
  }

  /** The frames that these rows complete. Rows that are refused change nothing. */
  push(rows: Dense, isLast: boolean): Numbers {
    const { queue, framed, filling, resampling } = this;
    const { framing, rowShape } = this.preprocessor;
    if (filling) checkFinite({ ...rows, data: rows.data.map((x) => (Number.isNaN(x) ? 0 : x)) }, "rows");
    else checkPresent(rows, "rows");
    const filled = filling?.push(rows.data, isLast) ?? rows.data;
    this.rows += rows.shape[0];
    queue.append(resampling?.push(filled, isLast) ?? filled);
    this.framed = framing.count(queue.end);
    // A last call with no frame at all goes on, to be refused as too short.
    if (this.framed === framed && !(isLast && framed === 0)) return NOTHING;
    const first = framed * framing.stride;
    const { data } = framing.frames({ data: queue.rows(first), shape: [queue.end - first, ...rowShape] }, "The stream");
    queue.dropBefore(this.framed * framing.stride);
    return data;
  }

  copy(): Intake {
    return forked(this);
  }
}
