import { showTime, ticksOf } from "../../report/timeline/layout.ts";
import type { Details } from "../protocol.ts";

/** Between a recording's rows and the seconds from its start. */
export class Clock {
  readonly isKnown: boolean;
  readonly #knots: NonNullable<Details["clock"]>;

  constructor({ clock, rows }: Details) {
    this.isKnown = clock !== undefined;
    this.#knots = clock ?? [
      [0, 0],
      [rows, rows],
    ];
  }

  secondsAt(row: number): number {
    return this.#convert(row, 0);
  }

  rowAt(seconds: number): number {
    return this.#convert(seconds, 1);
  }

  show(row: number): string {
    if (!this.isKnown) return `row ${row}`;
    const step = this.secondsAt(row + 1) - this.secondsAt(row);
    return showTime(this.secondsAt(row), Math.min(1, Math.max(0.001, step)));
  }

  /** Round times among rows [start, end). Those that fall in a gap would pile up, and are left out. */
  ticks(start: number, end: number, width: number): { row: number; text: string }[] {
    let last = -Infinity;
    return ticksOf(this.secondsAt(start), this.secondsAt(end), width, this.isKnown).flatMap(({ at, text }) => {
      const row = this.rowAt(at);
      if (((row - last) / (end - start)) * width < 60) return [];
      last = row;
      return { row, text };
    });
  }

  #convert(value: number, side: 0 | 1): number {
    let [low, high] = [0, this.#knots.length - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.#knots[middle][side] > value) high = middle;
      else low = middle;
    }
    const [from, to] = [this.#knots[low], this.#knots[high]];
    return from[1 - side] + (to[1 - side] - from[1 - side]) * ((value - from[side]) / (to[side] - from[side]) || 0);
  }
}
