/** A recording under review: all about it that does not depend on the model. */
import type { Annotated } from "../io/dataset.ts";
import type { Named } from "../io/excerpt.ts";
import { claimText } from "../report/example.ts";
import { Signal } from "../report/timeline/signal.ts";
import { resample } from "../resample.ts";
import type { Details } from "./protocol.ts";

/** Every browser plays sound at these rates. */
const PLAYABLE = { least: 8000, most: 96_000 };

/** Points between which a straight line gives each row's time to within a row. A clock that starts again gives none. */
function knotsOf({ clock, frames }: Named, rate: number): [number, number][] | undefined {
  const [length] = frames.shape;
  if (!clock) return [0, length].map((row) => [row, row / rate]);
  const { seconds } = clock;
  if (clock.breaks.some((row) => seconds[row] < seconds[row - 1])) return undefined;
  const knots: [number, number][] = [[0, 0]];
  // The slopes from the last knot that pass near enough to every row since.
  let [least, most] = [-Infinity, Infinity];
  for (let row = 1; row < length; row++) {
    const [from, since] = knots[knots.length - 1];
    const [slope, slack] = [(seconds[row] - seconds[0] - since) / (row - from), 1 / rate / (row - from)];
    if (slope >= least && slope <= most)
      [least, most] = [Math.max(least, slope - slack), Math.min(most, slope + slack)];
    else {
      knots.push([--row, seconds[row] - seconds[0]]);
      [least, most] = [-Infinity, Infinity];
    }
  }
  const last = seconds[length - 1] - seconds[0];
  return [...knots, [length - 1, last], [length, last + 1 / rate]];
}

export class Recording {
  readonly known: Annotated;
  readonly rows: number;
  readonly signal: Signal;
  readonly #rate?: number;
  readonly #soundRate?: number;

  constructor(known: Annotated, audio: boolean) {
    const { series } = known.excerpt;
    const rate = series.rate ?? known.excerpt.rate;
    [this.known, this.#rate, this.rows] = [known, rate, series.frames.shape[0]];
    this.#soundRate = audio ? rate : undefined;
    this.signal = new Signal(series.frames, { rate, audio, features: series.features });
  }

  get details(): Details {
    const { excerpt, statements, video } = this.known;
    return {
      rows: this.rows,
      clock: this.#rate === undefined ? undefined : knotsOf(excerpt.series, this.#rate),
      gaps: [...(excerpt.series.clock?.breaks ?? [])],
      claims: statements.map(({ claim, start, end }) => ({ text: claimText(claim), start, end })),
      soundRate: this.#soundRate && this.#playedRate,
      hasVideo: video !== undefined,
    };
  }

  /** Rows [start, end) in one channel, at the details' `soundRate`. */
  sound(start: number, end: number): Float32Array {
    const [data, rate] = [this.signal.samples(start, end), this.#soundRate ?? this.#playedRate];
    if (rate === this.#playedRate) return data;
    return Float32Array.from(resample({ data, shape: [data.length] }, rate, this.#playedRate).data);
  }

  get #playedRate(): number {
    return Math.min(PLAYABLE.most, Math.max(PLAYABLE.least, this.#soundRate ?? 0));
  }
}
