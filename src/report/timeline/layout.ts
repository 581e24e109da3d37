/** Places a timeline's boxes, words and pictures, for any surface to draw. */
import { shorten, textWidth } from "../svg.ts";
import { type Bar, LANE_LEVELS, type SignalDrawing, type Timeline, type Track } from "./data.ts";

export interface Rectangle {
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
}

/** A fill is the index of a class, or one of the surface's own greys. */
export type Fill = number | "paper" | "faint" | "muted";

export type Shape =
  | (Rectangle & { readonly kind: "box"; readonly fill: Fill })
  | (Rectangle & { readonly kind: "picture"; readonly picture: string })
  | {
      readonly kind: "text";
      readonly x: number;
      readonly y: number;
      readonly text: string;
      readonly anchor: "start" | "end";
      readonly isMuted?: boolean;
    };

/** The rows [start, end) that fill the plot, and its size in pixels. Titles stand to its left, at negative x. */
export interface Viewport {
  readonly start: number;
  readonly end: number;
  readonly width: number;
  readonly signalHeight: number;
}

/** The room that the titles need. */
export const GUTTER = 104;
const [BAR, CONFIDENCE, GAP] = [26, 16, 8];
/** A labelled moment is drawn this wide, or it could not be seen. */
const MOMENT = 3;
const TITLES = { predicted: "model", claim: "claim, aligned", labels: "given labels", answers: "your labels" };

export function tracksHeight(tracks: readonly Track[]): number {
  return tracks.reduce((sum, { kind }) => sum + GAP + BAR + (kind === "predicted" ? CONFIDENCE + 2 : 0), GAP);
}

/** The height of a point of one of `count` lanes. */
export function laneY(point: number, lane: number, count: number, signalHeight: number): number {
  return (signalHeight / count) * (lane + 0.94 - (0.88 * point) / LANE_LEVELS);
}

export function nameOf({ names }: Pick<Bar, "names">): string {
  return names ? names.join(" & ") || "none" : "cannot tell";
}

function xOf(row: number, { start, end, width }: Viewport): number {
  return ((row - start) / (end - start)) * width;
}

function title(text: string, y: number, isMuted = false): Shape {
  return { kind: "text", x: -8, y, text: shorten(text, 14), anchor: "end", isMuted };
}

function signalShapes(signal: SignalDrawing, view: Viewport): Shape[] {
  const { width, signalHeight } = view;
  if (signal.kind === "spectrogram") {
    const [left, right] = [xOf(signal.start, view), xOf(signal.end, view)];
    return [
      { kind: "picture", x: left, y: 0, width: right - left, height: signalHeight, picture: signal.picture },
      title(signal.bands[1], 8, true),
      title(signal.bands[0], signalHeight - 8, true),
    ];
  }
  if (signal.kind === "thumbnails") {
    const { frames, aspect } = signal;
    const spacing = frames.length > 1 ? xOf(frames[1].row, view) - xOf(frames[0].row, view) : width;
    const height = Math.min(signalHeight - 10, (0.96 * spacing) / aspect);
    return frames.flatMap(({ row, picture }): Shape[] => {
      const [x, y] = [xOf(row + 0.5, view), signalHeight - 8];
      const own: Shape = {
        kind: "picture",
        x: x - (height * aspect) / 2,
        y: y - height,
        width: height * aspect,
        height,
        picture,
      };
      return x < 0 || x > width ? [own] : [own, { kind: "box", x: x - 0.5, y, width: 1, height: 8, fill: "muted" }];
    });
  }
  const height = signalHeight / signal.lanes.length;
  return signal.lanes.flatMap(({ name, low, high }, lane): Shape[] => {
    const [top, bottom] = [lane * height, (lane + 1) * height];
    const range = [title(`${+high.toPrecision(3)}`, top + 9, true), title(`${+low.toPrecision(3)}`, bottom - 9, true)];
    return [
      { kind: "box", x: 0, y: bottom, width, height: 1, fill: "faint" },
      title(name, top + height / 2),
      ...(height >= 50 ? range : []),
    ];
  });
}

function barShapes(bar: Bar, y: number, least: number, view: Viewport, classes: ReadonlyMap<string, number>): Shape[] {
  const [from, to] = [Math.max(0, xOf(bar.start, view)), Math.min(view.width, xOf(bar.end, view))];
  if (to <= from) return [];
  // A sliver of paper parts neighbours of one class.
  const width = Math.max(least, to - from - (to - from > 6 ? 1 : 0));
  const x = Math.min(from, (from + to - width) / 2);
  const fills: Fill[] = bar.names?.length ? bar.names.map((name) => classes.get(name) ?? "muted") : ["muted"];
  const height = BAR / fills.length;
  const shapes = fills.map((fill, i): Shape => ({ kind: "box", x, y: y + i * height, width, height, fill }));
  const texts = [nameOf(bar), shorten(nameOf(bar), 7), shorten(nameOf(bar), 4)];
  if (bar.confidence !== undefined) {
    const level = CONFIDENCE * bar.confidence;
    shapes.push({ kind: "box", x, y: y + BAR + 2 + CONFIDENCE - level, width, height: level, fill: "muted" });
    texts.unshift(`${texts[0]} ${Math.round(100 * bar.confidence)}%`);
  }
  const text = texts.find((one) => textWidth(one) + 13 <= width);
  if (text === undefined) return shapes;
  return [
    ...shapes,
    { kind: "box", x: x + 3, y: y + 5, width: textWidth(text) + 7, height: BAR - 10, fill: "paper" },
    { kind: "text", x: x + 6, y: y + BAR / 2, text, anchor: "start" },
  ];
}

/** All but the lines of a signal. Pictures may reach past the plot's sides, where they are to be clipped. */
export function layOut({ signal, tracks }: Timeline, names: readonly string[], view: Viewport): Shape[] {
  const classes = new Map(names.map((name, index) => [name, index]));
  const below = tracks.flatMap(({ kind, bars }, i): Shape[] => {
    const y = view.signalHeight + tracksHeight(tracks.slice(0, i));
    const height = kind === "predicted" ? BAR + 2 + CONFIDENCE : BAR;
    const least = kind === "labels" || kind === "answers" ? MOMENT : 0;
    return [
      title(TITLES[kind], y + BAR / 2),
      ...(kind === "predicted" ? [title("confidence", y + height - CONFIDENCE / 2, true)] : []),
      { kind: "box", x: 0, y, width: view.width, height, fill: "faint" },
      ...bars.flatMap((bar) => barShapes(bar, y, bar.end - bar.start === 1 ? least : 0, view, classes)),
    ];
  });
  return [...signalShapes(signal, view), ...below];
}

/** Seconds as "12.5 s", "1:05" or "2:03:20", with the decimals that a `step` between them needs. */
export function showTime(seconds: number, step: number): string {
  const decimals = Math.min(6, Math.max(0, Math.ceil(-Math.log10(step) - 1e-9)));
  const time = Number(seconds.toFixed(decimals));
  if (time < 60) return `${time.toFixed(decimals)} s`;
  const rest = (time % 60).toFixed(decimals).padStart(decimals > 0 ? decimals + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(time / 3600), Math.floor(time / 60) % 60];
  return hours > 0 ? `${hours}:${`${minutes}`.padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400];
const TICK_SPACING = 90;

/** Round seconds, or else rows, from `low` to `high` on an axis of this width. */
export function ticksOf(low: number, high: number, width: number, isTime: boolean): { at: number; text: string }[] {
  const least = Math.max(isTime ? 1e-6 : 1, ((high - low) * TICK_SPACING) / width);
  const power = 10 ** Math.floor(Math.log10(least));
  const steps = [...(isTime && least > 10 ? CLOCK_STEPS : []), ...[1, 2, 5, 10].map((factor) => factor * power)];
  const step = steps.find((one) => one >= least) as number;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => {
    const at = (first + i) * step;
    return { at, text: isTime ? showTime(at, step) : `${at}` };
  });
}
