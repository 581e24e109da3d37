import { element, type Markup } from "./markup.ts";
import { colour, FAINT, label, picture, shorten, textWidth } from "./svg.ts";

export interface Series {
  name: string;
  y: ArrayLike<number>;
  /** Default: 0, 1, 2, … */
  x?: ArrayLike<number>;
  colour?: string;
  /** Default: "line". */
  style?: "line" | "dashed" | "dots";
}

export interface ChartAxis {
  label: string;
  /** Default: that of the data. */
  range?: [number, number];
  log?: boolean;
}

export interface Chart {
  title?: string;
  x: ChartAxis;
  y: ChartAxis;
  series: readonly Series[];
  /** Of the plotting area, in pixels. Default: 520 × 240. */
  width?: number;
  height?: number;
  /** Default: true. */
  legend?: boolean;
}

interface Scale {
  /** From a value to a share of the axis. */
  at(value: number): number;
  ticks: number[];
}

type Point = [x: number, y: number];

const MARGIN = { left: 64, top: 32, bottom: 44, right: 20 };
const LEGEND_ROW = 17;

function scaleOf({ range, log }: ChartAxis, values: readonly number[]): Scale {
  const warp = log ? Math.log10 : (value: number): number => value;
  const usable = (range ?? values).map(warp).filter(Number.isFinite);
  let low = usable.reduce((a, b) => Math.min(a, b), usable[0] ?? 0);
  let high = usable.reduce((a, b) => Math.max(a, b), low);
  if (high - low <= 1e-9 * Math.abs(high)) [low, high] = [low - 0.5, high + 0.5];

  const decades = Array.from({ length: log ? Math.ceil(high - low) + 1 : 0 }, (_, i) => 10 ** (Math.floor(low) + i));
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = power * ([1, 2, 5].find((multiple) => multiple * power * 7 >= high - low) ?? 10);
  const ticks = log
    ? decades.flatMap((decade) => (high - low > 3 ? [decade] : [decade, 2 * decade, 5 * decade]))
    : Array.from({ length: 9 }, (_, i) => (Math.floor(low / step) + i) * step);
  const at = (value: number): number => (warp(value) - low) / (high - low);
  return { at, ticks: ticks.filter((tick) => at(tick) > -1e-9 && at(tick) < 1 + 1e-9) };
}

/** Keeps the highest and lowest point of each pixel column, so that a long line stays small and loses no spike. */
function thinned(points: readonly Point[]): Point[] {
  const kept: Point[] = [];
  for (let start = 0, end = 0; start < points.length; start = end) {
    let [top, bottom] = [start, start];
    for (; end < points.length && Math.floor(points[end][0]) === Math.floor(points[start][0]); end++) {
      if (points[end][1] < points[top][1]) top = end;
      if (points[end][1] > points[bottom][1]) bottom = end;
    }
    for (const i of new Set([Math.min(top, bottom), Math.max(top, bottom)])) kept.push(points[i]);
  }
  return kept;
}

function stroke(points: readonly Point[], { style }: Series, paint: string): Markup {
  if (style === "dots" || points.length === 1) {
    return element(
      "g",
      { fill: paint },
      points.map(([cx, cy]) => element("circle", { cx, cy, r: 3 })),
    );
  }
  return element("polyline", {
    points: thinned(points)
      .map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`)
      .join(" "),
    fill: "none",
    stroke: paint,
    "stroke-width": 1.8,
    "stroke-linejoin": "round",
    "stroke-dasharray": style === "dashed" ? "5 4" : undefined,
  });
}

/** Lines or dots over two axes, as SVG. Points that are not finite are left out. */
export function drawChart({ title, x, y, series, width = 520, height = 240, legend = true }: Chart): Markup {
  const data = series.map((one) => Array.from(one.y, (value, i): Point => [one.x?.[i] ?? i, value]));
  const [across, up] = [x, y].map((axis, k) =>
    scaleOf(
      axis,
      data.flat().map((point) => point[k]),
    ),
  );
  const left = (value: number): number => MARGIN.left + across.at(value) * width;
  const top = (value: number): number => MARGIN.top + (1 - up.at(value)) * height;
  const [right, bottom] = [MARGIN.left + width, MARGIN.top + height];
  const tickText = (tick: number): string => String(+tick.toPrecision(10));
  const names = legend ? series.map(({ name }) => shorten(name, 40)) : [];

  const lines = series.map((one, i) => {
    const paint = one.colour ?? colour(i);
    const points = data[i].map(([a, b]): Point => [left(a), top(b)]).filter((point) => point.every(Number.isFinite));
    const row = MARGIN.top + (i + 0.5) * LEGEND_ROW;
    const key = legend && [
      stroke(
        [
          [right + 14, row],
          [right + 30, row],
        ],
        one,
        paint,
      ),
      label(right + 38, row, names[i], { "text-anchor": "start" }),
    ];
    return [stroke(points, one, paint), key];
  });
  return picture(
    right + MARGIN.right + names.reduce((widest, name) => Math.max(widest, 24 + textWidth(name)), 0),
    Math.max(bottom + MARGIN.bottom, MARGIN.top + (names.length + 1) * LEGEND_ROW),
    title && label(MARGIN.left, 14, title, { "text-anchor": "start", "font-weight": 600 }),
    across.ticks.map((tick) => [
      element("line", { x1: left(tick), x2: left(tick), y1: MARGIN.top, y2: bottom, stroke: FAINT }),
      label(left(tick), bottom + 12, tickText(tick)),
    ]),
    up.ticks.map((tick) => [
      element("line", { x1: MARGIN.left, x2: right, y1: top(tick), y2: top(tick), stroke: FAINT }),
      label(MARGIN.left - 6, top(tick), tickText(tick), { "text-anchor": "end" }),
    ]),
    label(MARGIN.left + width / 2, bottom + 31, x.label),
    label(0, 0, y.label, { transform: `translate(12 ${MARGIN.top + height / 2}) rotate(-90)` }),
    lines,
  );
}
