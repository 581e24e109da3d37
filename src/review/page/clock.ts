import { showTime, ticksOf } from "../../report/timeline/layout.ts";
import type { Details } from "../protocol.ts";

/** Pixels between two ticks. */
const LEAST_SPACING = 70;

/** Between a recording's rows and the seconds from its start. */
export class Clock {
  readonly isKnown: boolean;
  readonly #knots: NonNullable<Details["clock"]>;
  readonly #gaps: readonly number[];

  constructor({ clock, rows, gaps }: Details) {
    this.#gaps = gaps;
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

  /** Round times among rows [start, end), chosen for each stretch between gaps, and the time at which each gap ends. */
  ticks(start: number, end: number, width: number): { row: number; text: string }[] {
    const edges = [start, ...this.#gaps.filter((row) => row > start && row < end), end];
    const [ticks, pixels] = [[] as { row: number; text: string }[], width / (end - start)];
    const isFree = (row: number): boolean => (row - (ticks.at(-1)?.row ?? -Infinity)) * pixels >= LEAST_SPACING;
    for (const [i, from] of edges.slice(0, -1).entries()) {
      const to = i === edges.length - 2 ? end : edges[i + 1] - 1;
      if (i > 0 && isFree(from)) ticks.push({ row: from, text: this.show(from) });
      if ((to - from) * pixels < LEAST_SPACING) continue;
      for (const { at, text } of ticksOf(this.secondsAt(from), this.secondsAt(to), (to - from) * pixels, this.isKnown))
        if (isFree(this.rowAt(at))) ticks.push({ row: this.rowAt(at), text });
    }
    return ticks;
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
