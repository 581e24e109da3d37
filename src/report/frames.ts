import { type Dense, sizeOf } from "../arrays.ts";
import { encodePng } from "../io/images.ts";
import { element, Markup } from "./markup.ts";
import { colour, picture } from "./svg.ts";

/** Smaller arrays are more likely features than pictures. */
const SMALLEST_PICTURE = 8;
const THUMBNAIL = 96;
const MOST_LINES = 10;

interface Layout {
  readonly extents: readonly [height: number, width: number, channels: number];
  readonly strides: readonly number[];
}

/** A row is a picture if it is [height, width], with one or three channels after or before. */
export function pictureLayout(shape: readonly number[]): Layout | undefined {
  const [a, b, c = 1] = shape;
  const layouts: Layout[] = [
    { extents: [a, b, c], strides: [b * c, c, 1] },
    { extents: [b, c, a], strides: [c, 1, b * c] },
  ];
  return layouts.find(
    ({ extents: [height, width, channels] }) =>
      shape.length <= 3 && Math.min(height, width) >= SMALLEST_PICTURE && (channels === 1 || channels === 3),
  );
}

function rangeOf(values: Iterable<number>): [low: number, spread: number] {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) if (!Number.isNaN(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return [low, high - low || 1];
}

export function pictureUrl(pixels: Uint8Array, shape: readonly number[]): string {
  return `data:image/png;base64,${encodePng(pixels, shape).toString("base64")}`;
}

export function thumbnailOf(row: Dense["data"], { extents: [height, width, channels], strides }: Layout): string {
  const skip = Math.ceil(Math.max(height, width) / THUMBNAIL);
  const shape = [Math.ceil(height / skip), Math.ceil(width / skip), channels];
  // Masks come as bytes of 0 and 1, so bytes are stretched like any other numbers.
  const [low, spread] = rangeOf(row);
  const [black, white] = row instanceof Uint8Array && low + spread > 16 ? [0, 255] : [low, low + spread];
  const pixels = new Uint8Array(sizeOf(shape)).map((_, i) => {
    const pixel = Math.floor(i / channels);
    const at = skip * (Math.floor(pixel / shape[1]) * strides[0] + (pixel % shape[1]) * strides[1]);
    return Math.round((255 * (row[at + (i % channels) * strides[2]] - black)) / (white - black));
  });
  return pictureUrl(pixels, shape);
}

function channelOf({ data, shape }: Dense, channel: number): number[] {
  const width = sizeOf(shape.slice(1));
  return Array.from({ length: shape[0] }, (_, row) => data[row * width + channel]);
}

/** A channel has one scale in all the windows, so that they can be compared and a still one looks still. */
function drawSignals(windows: readonly Dense[]): Markup[] {
  const height = (2 / 3) * THUMBNAIL;
  const ranges = Array.from({ length: Math.min(sizeOf(windows[0].shape.slice(1)), MOST_LINES) }, (_, channel) =>
    rangeOf(windows.flatMap((window) => channelOf(window, channel))),
  );
  return windows.map((window) => {
    const [rows] = window.shape;
    const skip = Math.ceil(rows / THUMBNAIL);
    const lines = ranges.map(([low, spread], channel) => {
      const points = channelOf(window, channel).flatMap((value, row) => {
        const [x, y] = [(THUMBNAIL * row) / Math.max(1, rows - 1), height * (1 - (value - low) / spread)];
        return row % skip === 0 && Number.isFinite(y) ? [`${Math.round(x)},${y.toFixed(1)}`] : [];
      });
      return element("polyline", { points: points.join(" "), fill: "none", stroke: colour(channel) });
    });
    return picture(THUMBNAIL, height, lines);
  });
}

/** A copy of the rows [start, end), which outlives a recording that is loaded lazily. */
export function cutFrame({ data, shape }: Dense, start: number, end: number): Dense {
  const size = sizeOf(shape.slice(1));
  return { data: data.slice(start * size, end * size), shape: [end - start, ...shape.slice(1)] };
}

/** Frames of one shape, as pictures or as windows of signals. Other frames have nothing to show. */
export function drawFrames(frames: readonly Dense[]): Markup[] {
  const rowShape = frames[0]?.shape.slice(1) ?? [];
  const layout = pictureLayout(rowShape);
  if (!layout) return frames.some(({ shape }) => shape[0] > 1) ? drawSignals(frames) : [];
  return frames.map((frame) => {
    const middle = frame.shape[0] >> 1;
    return new Markup(`<img alt="" src="${thumbnailOf(cutFrame(frame, middle, middle + 1).data, layout)}">`);
  });
}
