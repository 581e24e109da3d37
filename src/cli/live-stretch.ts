/** Segments live rows that have no gap, and gives the intervals in the input's own rows and times, as for a file. */
import { sizeOf } from "../arrays.ts";
import { conversionOf, needsResampling, type Paced, type Target } from "../io/excerpt.ts";
import { type Conversion, Grid, gridRateOf } from "../io/grid.ts";
import type { Batch } from "../io/live-clock.ts";
import { Resampling } from "../learn/features/intake.ts";
import { Queue } from "../learn/features/queue.ts";
import type { Interval, Model } from "../learn/public.ts";
import { usageError } from "./command.ts";
import { type Placed, timeOf } from "./spans.ts";
import { type Cell, rounded } from "./terminal.ts";

export interface Following {
  readonly model: Model;
  readonly target: Target;
  readonly switchCost?: number;
  /** In the input's rows, of which `wait` are spent before they get here. */
  readonly maxDelay?: number;
  readonly wait: number;
}

export type LiveInterval = Placed & Pick<Interval, "names" | "confidence">;

export class LiveStretch {
  readonly #model: Model;
  readonly #stream: ReturnType<Model["stream"]>;
  readonly #conversion: Conversion;
  /** Whether uneven steps are evened out. */
  readonly #followsTimes: boolean;
  readonly #resampling?: Resampling;
  /** The input's row at which it begins, and the rate by which rows without times are timed. */
  readonly #offset: number;
  readonly #rate?: number;
  readonly #values: Queue<Float64Array>;
  /** The times of the rows that may yet begin an interval: as written, and as seconds once the steps are uneven. */
  #times = { first: 0, texts: [] as string[] };
  #seconds?: Queue<Float64Array>;
  #origin = 0;
  /** The numbers of evenly spaced rows that have been made, and of frames whose labels are final. */
  #made = 0;
  #decided = 0;
  #next?: { readonly row: number; readonly time?: Cell };

  constructor({ model, target, switchCost, maxDelay, wait }: Following, input: Paced, offset: number) {
    const { rate = 1, resampling } = target;
    const isResampled = needsResampling(input, target);
    const conversion = isResampled ? conversionOf(input, target) : { from: rate, to: rate, isNearest: false };
    const { from, to } = conversion;
    const width = sizeOf(model.featureShape);
    this.#followsTimes = isResampled || (!!target.rate && input.clock?.spacing === "even");
    this.#conversion = { ...conversion, isNearest: this.#followsTimes && resampling === "nearest" };
    [this.#model, this.#offset, this.#rate] = [model, offset, input.rate ?? target.rate];
    this.#values = new Queue(Float64Array, width);
    if (gridRateOf(conversion) !== to) this.#resampling = new Resampling(width, from, to);
    this.#stream = model.stream({ switchCost });
    if (maxDelay !== undefined) {
      const spent =
        (input.clock ? wait : 0) + (this.#resampling?.delay ?? 0) + (this.#followsTimes ? Math.ceil(from / to) + 1 : 0);
      const own = Math.floor(((maxDelay - spent) * to) / from);
      const least = spent + Math.ceil((this.#stream.leastDelay * from) / to);
      if (own < this.#stream.leastDelay)
        throw usageError(`For this model and these rows, --max-delay must be at least ${least}.`);
      this.#stream = model.stream({ switchCost, maxDelay: own });
    }
    this.#stream.onFrame(() => this.#decided++);
  }

  /** The input's row after its last. */
  get end(): number {
    return this.#offset + this.#values.end;
  }

  /** Whether it holds a window. */
  get isLong(): boolean {
    return this.#stream.rows >= this.#model.window;
  }

  /** The intervals that have become final. */
  push({ values, times = [], uneven, endsStretch = false }: Batch): LiveInterval[] {
    if (uneven && this.#followsTimes) this.#keepSeconds(uneven);
    this.#values.append(values);
    for (const text of times) this.#times.texts.push(text);
    const { start, end, width } = this.#values;
    if (end === 0) return [];
    this.#next ??= { row: 0, time: this.#timeAt(0) };

    const grid = this.#gridFrom(start);
    const until = Math.max(this.#made, endsStretch ? grid.count : grid.settled);
    const even = grid.rows({ data: this.#values.rows(), shape: [end - start, width] }, this.#made, until).data;
    const data = this.#resampling?.push(even, endsStretch) ?? even;
    this.#made = until;
    this.#values.dropBefore(grid.rowAfter(until / grid.rate - 1 / this.#conversion.from) - 1);
    let intervals = this.#stream.push({ data, shape: [data.length / width, ...this.#model.featureShape] });
    if (endsStretch && this.isLong) intervals = intervals.concat(this.#stream.end());
    return this.#place(intervals, endsStretch);
  }

  /** Until now the steps were even, so the earlier rows keep the times that they were taken to have. */
  #keepSeconds({ seconds, before }: NonNullable<Batch["uneven"]>): void {
    if (!this.#seconds) {
      const [{ end }, { from }, { first }] = [this.#values, this.#conversion, this.#times];
      this.#origin = before === undefined ? seconds[0] : before - (end - 1) / from;
      this.#seconds = new Queue(Float64Array, 1, first);
      this.#seconds.append(new Float64Array(end - first).map((_, i) => this.#origin + (first + i) / from));
    }
    this.#seconds.append(seconds);
  }

  #gridFrom(first: number): Grid {
    const held = { first, end: this.#values.end, seconds: this.#seconds?.rows(first), origin: this.#origin };
    return new Grid(this.#conversion, held);
  }

  /** The end of a stretch has the time of its last row. */
  #timeAt(row: number): Cell | undefined {
    const { first, texts } = this.#times;
    if (texts.length > 0) return timeOf(texts[Math.min(row - first, texts.length - 1)]);
    return this.#rate && rounded((this.#offset + row) / this.#rate, 12);
  }

  #place(intervals: readonly Interval[], isLast: boolean): LiveInterval[] {
    const { first, texts } = this.#times;
    const grid = this.#gridFrom(first);
    const inputRow = (row: number): number => grid.rowAfter(row / this.#conversion.to);
    const placed = intervals.flatMap(({ end, names, confidence }) => {
      const row = isLast && end === this.#stream.rows ? this.#values.end : inputRow(end);
      const before = this.#next as { row: number; time?: Cell };
      this.#next = { row, time: this.#timeAt(row) };
      const span = { start: this.#offset + before.row, end: this.#offset + row };
      return row > before.row ? { ...span, startTime: before.time, endTime: this.#next.time, names, confidence } : [];
    });
    const needed = Math.min(inputRow(this.#decided * this.#model.stride) - 1, this.#values.start - 1);
    if (2 * (needed - first) > texts.length) {
      this.#times = { first: needed, texts: texts.slice(needed - first) };
      this.#seconds?.dropBefore(needed);
    }
    return placed;
  }
}
