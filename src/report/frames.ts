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
function pictureLayout(shape: readonly number[]): Layout | undefined {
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

function drawPicture(row: Dense["data"], { extents: [height, width, channels], strides }: Layout): Markup {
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
  return new Markup(`<img alt="" src="data:image/png;base64,${encodePng(pixels, shape).toString("base64")}">`);
}

/** Each channel on the scale of its whole recording, so that a still window looks still. */
function drawSignal({ data, shape }: Dense, start: number, end: number): Markup {
  const width = sizeOf(shape.slice(1));
  const skip = Math.ceil((end - start) / THUMBNAIL);
  const height = (2 / 3) * THUMBNAIL;
  const lines = Array.from({ length: Math.min(width, MOST_LINES) }, (_, channel) => {
    const sampled = Math.min(shape[0], 1000);
    const whole = Array.from(
      { length: sampled },
      (_, i) => data[Math.floor((i * shape[0]) / sampled) * width + channel],
    );
    const [low, spread] = rangeOf(whole);
    const points: string[] = [];
    for (let row = start; row < end; row += skip) {
      const y = height * (1 - (data[row * width + channel] - low) / spread);
      if (Number.isFinite(y))
        points.push(`${Math.round((THUMBNAIL * (row - start)) / (end - start - 1))},${y.toFixed(1)}`);
    }
    return element("polyline", { points: points.join(" "), fill: "none", stroke: colour(channel) });
  });
  return picture(THUMBNAIL, height, lines);
}

/** The rows [start, end) as a picture or as a window of signals. Other frames have nothing to show. */
export function drawFrame(frames: Dense, start: number, end: number): Markup | undefined {
  const rowShape = frames.shape.slice(1);
  const layout = pictureLayout(rowShape);
  if (!layout) return end - start > 1 ? drawSignal(frames, start, end) : undefined;
  const [size, middle] = [sizeOf(rowShape), (start + end) >> 1];
  return drawPicture(frames.data.subarray(middle * size, (middle + 1) * size), layout);
}
