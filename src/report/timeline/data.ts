/** What a timeline shows. It is plain JSON, which the report draws as SVG and the review page on a canvas. */

/** Rows [start, end), and the names that hold in them. Null says that the user could not tell. */
export interface Bar {
  readonly start: number;
  readonly end: number;
  readonly names: readonly string[] | null;
  readonly confidence?: number;
}

/** Bars in order, which do not overlap. */
export interface Track {
  readonly kind: "predicted" | "claim" | "labels" | "answers";
  readonly bars: readonly Bar[];
}

/** A point of a lane runs from 0, at the lane's `low`, to this at its `high`. */
export const LANE_LEVELS = 500;

export interface Lane {
  readonly name: string;
  readonly low: number;
  readonly high: number;
  /** The least and the greatest point around each of the drawing's `rows`. Null is a missing value. */
  readonly edges: readonly (readonly (number | null)[])[];
}

/** Pictures are PNG files in data URLs. */
export type SignalDrawing =
  | { readonly kind: "lines"; readonly rows: readonly number[]; readonly lanes: readonly Lane[] }
  | {
      readonly kind: "spectrogram";
      readonly start: number;
      readonly end: number;
      readonly picture: string;
      /** What the lowest and the highest band are called. */
      readonly bands: readonly [string, string];
    }
  | {
      readonly kind: "thumbnails";
      /** Width over height. */
      readonly aspect: number;
      readonly frames: readonly { readonly row: number; readonly picture: string }[];
    };

export interface Timeline {
  readonly signal: SignalDrawing;
  readonly tracks: readonly Track[];
}

/** The index of the first bar that ends after this row. */
export function firstAfter(bars: readonly Bar[], row: number): number {
  let [low, high] = [0, bars.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (bars[middle].end > row) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function barAt(bars: readonly Bar[], row: number): Bar | undefined {
  const bar = bars[firstAfter(bars, row)];
  return bar?.start <= row ? bar : undefined;
}

/**
 * The bars that meet rows [start, end), few enough to draw at `step` rows a pixel. Where several are narrower than a pixel,
 * the one at its middle stands for them all, so that each class keeps about its share of the picture.
 */
export function barsIn(bars: readonly Bar[], start: number, end: number, step: number): Bar[] {
  const kept: Bar[] = [];
  for (let i = firstAfter(bars, start); i < bars.length && bars[i].start < end; i++) {
    const [first, limit] = [i, (Math.floor(bars[i].start / step) + 1) * step];
    while (bars[i + 1]?.end <= limit) i++;
    const span = { start: bars[first].start, end: bars[i].end };
    kept.push({ ...bars[firstAfter(bars, (span.start + span.end - 1) / 2)], ...span });
  }
  return kept;
}

/** Tracks for the alignments of some claims. Claims about different parts of a recording share a track. */
export function claimTracks(alignments: readonly (readonly Bar[])[], most = 3): Track[] {
  const tracks: Bar[][] = [];
  for (const bars of alignments.filter(({ length }) => length > 0).sort((a, b) => a[0].start - b[0].start)) {
    const free = tracks.find((track) => track[track.length - 1].end <= bars[0].start);
    if (free) for (const bar of bars) free.push(bar);
    else if (tracks.length < most) tracks.push([...bars]);
  }
  return tracks.map((bars) => ({ kind: "claim", bars }));
}
