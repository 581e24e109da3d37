/** A whole recording's timeline, as SVG. */
import { element, type Markup } from "../markup.ts";
import { FAINT, INK, label, picture, shorten, textWidth } from "../svg.ts";
import { barsIn, type SignalDrawing, type Track } from "./data.ts";
import { type Fill, GUTTER, laneY, layOut, type Shape, ticksOf, tracksHeight, type Viewport } from "./layout.ts";
import { paintOf, TILE } from "./paint.ts";
import type { Signal } from "./signal.ts";

const WIDTH = 860;
const [AXIS, LEGEND_ROW] = [26, 20];
const GREYS = { paper: "white", faint: "#eef0f3", muted: "#6b7280" };

function fillOf(fill: Fill): string {
  if (typeof fill === "string") return GREYS[fill];
  return paintOf(fill).hatching ? `url(#class-${fill})` : paintOf(fill).colour;
}

function patternOf(index: number): Markup | false {
  const { colour, hatching, stroke } = paintOf(index);
  const tile = { width: TILE, height: TILE };
  const parts = [
    element("rect", { ...tile, fill: colour }),
    element("path", { d: hatching, stroke, "stroke-width": 1.5 }),
  ];
  return (
    hatching !== "" && element("pattern", { id: `class-${index}`, ...tile, patternUnits: "userSpaceOnUse" }, parts)
  );
}

function drawShape(shape: Shape): Markup {
  if (shape.kind === "text") {
    return label(shape.x, shape.y, shape.text, {
      "text-anchor": shape.anchor,
      fill: shape.isMuted ? GREYS.muted : INK,
    });
  }
  const { x, y, width, height } = shape;
  if (shape.kind === "box") return element("rect", { x, y, width, height, fill: fillOf(shape.fill) });
  return element("image", { x, y, width, height, href: shape.picture, preserveAspectRatio: "none" });
}

function drawLines(signal: SignalDrawing, { end, signalHeight }: Viewport): Markup[] {
  if (signal.kind !== "lines") return [];
  return signal.lanes.map(({ edges: [least, most] }, lane) => {
    const place = (point: number | null, i: number): string => {
      const y = laneY(point as number, lane, signal.lanes.length, signalHeight);
      return `${((WIDTH * signal.rows[i]) / end).toFixed(1)} ${y.toFixed(1)}`;
    };
    const stretches: number[][] = [];
    for (const [i, point] of least.entries()) {
      if (point !== null && (least[i - 1] ?? null) === null) stretches.push([]);
      if (point !== null) stretches[stretches.length - 1].push(i);
    }
    const outlines = stretches.map((columns) => {
      const points = [...columns.map((i) => place(most[i], i)), ...columns.toReversed().map((i) => place(least[i], i))];
      return `M${points.join(" ")}z`;
    });
    return element("path", { d: outlines.join(""), fill: INK, stroke: INK, "stroke-linejoin": "round" });
  });
}

/** The classes that the tracks show, in rows from height `top`. */
function legendOf(names: readonly string[], tracks: readonly Track[], top: number): Shape[] {
  const shown = new Set(tracks.flatMap(({ bars }) => bars.flatMap((bar) => bar.names ?? [])));
  let [x, y] = [0, top];
  return names.flatMap((name, fill): Shape[] => {
    if (!shown.has(name)) return [];
    const text = shorten(name, 40);
    const width = textWidth(text) + 36;
    if (x + width > WIDTH) [x, y] = [0, y + LEGEND_ROW];
    x += width;
    return [
      { kind: "box", x: x - width, y, width: 16, height: 16, fill },
      { kind: "text", x: x - width + 21, y: y + 8, text, anchor: "start" },
    ];
  });
}

export function drawTimeline(
  source: Signal,
  all: readonly Track[],
  { rows, rate, names }: { rows: number; rate?: number; names: readonly string[] },
): Markup {
  const signal = source.draw(0, rows, 1.5 * WIDTH);
  const tracks = all.map(({ kind, bars }) => ({ kind, bars: barsIn(bars, 0, rows, rows / WIDTH) }));
  const signalHeight = {
    lines: signal.kind === "lines" ? 70 + 30 * signal.lanes.length : 0,
    spectrogram: 150,
    thumbnails: 100,
  }[signal.kind];
  const view = { start: 0, end: rows, width: WIDTH, signalHeight };
  const bottom = signalHeight + tracksHeight(tracks);
  const shapes = [...layOut({ signal, tracks }, names, view), ...legendOf(names, tracks, bottom + AXIS)];
  const length = rows / (rate ?? 1);
  const ticks = ticksOf(0, length, WIDTH, rate !== undefined).map(({ at, text }) => {
    const x = (WIDTH * at) / length;
    return [element("line", { x1: x, x2: x, y1: 0, y2: bottom, stroke: FAINT }), label(x, bottom + 8, text)];
  });
  const plot = element(
    "g",
    { transform: `translate(${GUTTER} 4)` },
    ticks,
    // A nested picture clips what reaches past its sides.
    element("svg", { width: WIDTH, height: bottom }, shapes.filter(({ kind }) => kind === "picture").map(drawShape)),
    shapes.filter(({ kind }) => kind !== "picture").map(drawShape),
    drawLines(signal, view),
  );
  const height = Math.max(bottom + AXIS, shapes[shapes.length - 1].y + LEGEND_ROW);
  return picture(
    GUTTER + WIDTH + 26,
    height,
    element(
      "defs",
      {},
      names.map((_, index) => patternOf(index)),
    ),
    plot,
  );
}
