/** Puts a live log's rows in the order of time, and finds its gaps. The first rows settle the rate, as all of a file's would. */
import { show } from "../text.ts";
import type { Times } from "./clock.ts";
import { badFile, placeOf } from "./files.ts";
import type { Row } from "./layout.ts";
import type { RowReader } from "./log.ts";
import { countDirections, isEven, isGap, type Pace, RUN, spread, timelineOf } from "./timeline.ts";

/** Consecutive rows of one stretch between gaps. */
export interface Batch {
  readonly values: Float64Array;
  /** Each row's time, as the input writes it. */
  readonly times?: readonly string[];
  readonly pace?: Pace;
  /** Once the stretch has shown uneven steps: each row's time, and that of the row before them. */
  readonly uneven?: { readonly seconds: Float64Array; readonly before?: number };
  readonly endsStretch?: boolean;
}

interface Stamped {
  readonly values: Float64Array;
  readonly text: string;
  readonly seconds: number;
  readonly line: number;
}

/** The rate is judged from so many different times, or from a few that span some seconds with no gap, or from so many rows. */
const ENOUGH = { ticks: 320, fewTicks: 8, seconds: 2, rows: 2 ** 14 };
const UNFIT = "That cannot be put right as the rows come. Save them to a file, and give that.";

/** The latest rows of a stretch. */
class Tail {
  /** The first `given` rows are kept only for their times. */
  rows: Stamped[] = [];
  given = 0;
  /** The times of the last rows that were given, with a coarse clock's spread out. */
  recent: number[] = [];
  isUneven = false;
  /** Of all its rows, in the order in which they came. */
  count = 0;
  first = 0;
  last = 0;
}

export class LiveClock {
  readonly #log: RowReader;
  readonly #wait: number;
  readonly #give: (batch: Batch) => void;
  #stamps?: Times;
  #previous?: { readonly row: Row; readonly seconds: number };
  /** The rows that wait for the pace, until that is settled, and how many they must be for another look at them. */
  #opening?: Stamped[] = [];
  #awaited = RUN;
  #pace?: Pace;
  #tail = new Tail();

  /** Each row waits for `wait` more, in case one of them belongs before it. */
  constructor(log: RowReader, wait: number, give: (batch: Batch) => void) {
    [this.#log, this.#wait, this.#give] = [log, wait, give];
  }

  /** The rows before one that is refused still count. */
  push(rows: readonly Row[]): void {
    // A time is read beside the one before it, which shows midnight and the order of day and month.
    const all = this.#previous ? [this.#previous.row, ...rows] : rows;
    let read: ReturnType<RowReader["read"]>;
    try {
      read = this.#log.read(all);
    } catch (error) {
      if (rows.length === 1) throw error;
      this.push(rows.slice(0, rows.length >> 1));
      this.push(rows.slice(rows.length >> 1));
      return;
    }
    const { values, times, stamps } = read;
    if (!times || !stamps) {
      this.#give({ values, times: times && rows.map((_, i) => times.at(i)) });
      return;
    }
    const [seconds, { width }] = [stamps.secondsAt(Uint32Array.from(all.keys())), this.#log];
    const [skipped, shift] = [all.length - rows.length, (this.#previous?.seconds ?? seconds[0]) - seconds[0]];
    const stamped = rows.map(({ line }, k): Stamped => {
      const i = k + skipped;
      return {
        values: values.subarray(i * width, (i + 1) * width),
        text: times.at(i),
        seconds: seconds[i] + shift,
        line,
      };
    });
    [this.#stamps, this.#previous] = [
      stamps,
      { row: rows[rows.length - 1], seconds: stamped[rows.length - 1].seconds },
    ];
    if (!this.#opening) this.#add(stamped);
    else {
      for (const row of stamped) this.#opening.push(row);
      if (this.#opening.length >= this.#awaited) this.#settle(this.#opening, false);
    }
  }

  end(): void {
    if (this.#opening?.length) this.#settle(this.#opening, true);
    this.#release(true);
  }

  #settle(rows: readonly Stamped[], isLast: boolean): void {
    const seconds = Float64Array.from(rows, (row) => row.seconds);
    const { rises, falls } = countDirections(seconds);
    const ticks = rises + falls;
    const isPlenty = isLast || ticks >= ENOUGH.ticks || rows.length >= ENOUGH.rows;
    this.#awaited = Math.ceil(1.1 * rows.length);
    if (!isPlenty && ticks < ENOUGH.fewTicks) return;
    // Rows that are refused here must not be read at the end.
    const opening = this.#opening;
    this.#opening = undefined;
    if (this.#stamps?.isNewestFirst(seconds))
      throw badFile(placeOf(this.#log.table.path), `Its newest row comes first. ${UNFIT}`);
    const timeline = timelineOf(seconds, Uint32Array.from(rows.keys()));
    const isClear = timeline?.breaks.length === 0 && seconds[rows.length - 1] - seconds[0] >= ENOUGH.seconds;
    if (isPlenty || isClear) {
      this.#stamps?.checkRate(timeline?.rate);
      this.#pace = timeline;
      this.#add(rows);
    } else this.#opening = opening;
  }

  #add(rows: readonly Stamped[]): void {
    for (const row of rows) {
      const { first, last, count } = this.#tail;
      if (this.#pace && count > 0 && isGap(row.seconds, first, last, count, this.#pace.longest)) this.#release(true);
      const tail = this.#tail;
      let at = tail.rows.length;
      while (at > 0 && tail.rows[at - 1].seconds > row.seconds) at--;
      if (at < tail.given) {
        const cause = `Its time, ${show(row.text)}, is before that of rows which have been labelled. ${UNFIT}`;
        throw badFile(placeOf(this.#log.table.path, row.line), cause);
      }
      tail.rows.splice(at, 0, row);
      if (tail.count++ === 0) tail.first = row.seconds;
      tail.last = row.seconds;
    }
    this.#release(false);
  }

  #release(endsStretch: boolean): void {
    const [pace, tail] = [this.#pace, this.#tail];
    const { rows, given, recent } = tail;
    const tickOf = (row: number): number =>
      pace?.tick ? rows.findLastIndex(({ seconds }) => seconds < rows[row]?.seconds) + 1 : row;
    // The rows that share a time cannot be spread out until the next time is known.
    const until = endsStretch
      ? rows.length
      : Math.min(rows.length - this.#wait, pace?.tick ? tickOf(rows.length - 1) : Infinity);
    if (until <= given && !endsStretch) return;
    const all = Float64Array.from(rows, (row) => row.seconds);
    if (pace?.tick) spread(all, pace.tick);
    const [seconds, ready, { width }] = [all.subarray(given, until), rows.slice(given, until), this.#log];
    if (pace && !pace.isBursty)
      tail.isUneven ||= pace.spacing !== "even" || !isEven(Float64Array.from([...recent, ...seconds]), 1 / pace.rate);
    const values = new Float64Array(ready.length * width);
    for (const [i, row] of ready.entries()) values.set(row.values, i * width);
    const uneven = tail.isUneven ? { seconds, before: recent.at(-1) } : undefined;
    const kept = Math.max(0, tickOf(until - 1) - 1);
    [tail.rows, tail.given, tail.recent] = [
      rows.slice(kept),
      until - kept,
      [...recent, ...seconds.slice(-RUN)].slice(-RUN),
    ];
    if (endsStretch) this.#tail = new Tail();
    this.#give({ values, times: ready.map(({ text }) => text), pace, uneven, endsStretch });
  }
}
