/** Draws a timeline's shapes on a canvas. */
import { FONT_SIZE } from "../../report/svg.ts";
import type { SignalDrawing } from "../../report/timeline/data.ts";
import type { Shape } from "../../report/timeline/layout.ts";
import { paintOf, TILE } from "../../report/timeline/paint.ts";
import { create } from "./dom.ts";

export type Pictures = ReadonlyMap<string, HTMLImageElement>;

const fills = new Map<number, string | CanvasPattern>();

/** One of the style sheet's colours, as the theme now has it. */
export function themed(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function classFill(index: number): string | CanvasPattern {
  const { colour, hatching, stroke } = paintOf(index);
  if (!hatching) return colour;
  if (!fills.has(index)) {
    const tile = Object.assign(create("canvas"), { width: TILE, height: TILE });
    const context = tile.getContext("2d") as CanvasRenderingContext2D;
    Object.assign(context, { fillStyle: colour, strokeStyle: stroke, lineWidth: 1.5 }).fillRect(0, 0, TILE, TILE);
    context.stroke(new Path2D(hatching));
    fills.set(index, context.createPattern(tile, "repeat") as CanvasPattern);
  }
  return fills.get(index) as CanvasPattern;
}

export function swatchOf(index: number): HTMLCanvasElement {
  const swatch = Object.assign(create("canvas"), { width: 18, height: 18 });
  Object.assign(swatch.getContext("2d") as CanvasRenderingContext2D, { fillStyle: classFill(index) }).fillRect(
    0,
    0,
    18,
    18,
  );
  return swatch;
}

export async function decodePictures(signal: SignalDrawing): Promise<Pictures> {
  const holders = signal.kind === "lines" ? [] : signal.kind === "spectrogram" ? [signal] : signal.frames;
  const pictures = new Map(holders.map(({ picture }) => [picture, Object.assign(new Image(), { src: picture })]));
  await Promise.all(Array.from(pictures.values(), (image) => image.decode()));
  return pictures;
}

/** The context's origin is the corner of a plot that is `width` wide. */
export function drawShapes(
  context: CanvasRenderingContext2D,
  shapes: readonly Shape[],
  pictures: Pictures,
  width: number,
): void {
  const greys = Object.fromEntries(["paper", "faint", "muted", "ink"].map((name) => [name, themed(name)]));
  Object.assign(context, { font: `${FONT_SIZE}px system-ui, sans-serif`, textBaseline: "middle" });
  for (const shape of shapes) {
    if (shape.kind === "text") {
      Object.assign(context, { textAlign: shape.anchor, fillStyle: shape.isMuted ? greys.muted : greys.ink });
      context.fillText(shape.text, shape.x, shape.y);
    } else if (shape.kind === "box") {
      context.fillStyle = typeof shape.fill === "number" ? classFill(shape.fill) : greys[shape.fill];
      context.fillRect(shape.x, shape.y, shape.width, shape.height);
    } else {
      const image = pictures.get(shape.picture) as HTMLImageElement;
      const plot = new Path2D();
      plot.rect(0, shape.y, width, shape.height);
      context.save();
      context.clip(plot);
      // Smoothing would blur the boundary between two rows that are each several pixels wide.
      context.imageSmoothingEnabled = shape.width < 3 * image.width;
      context.drawImage(image, shape.x, shape.y, shape.width, shape.height);
      context.restore();
    }
  }
}
