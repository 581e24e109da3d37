import { Graph, layout } from "@dagrejs/dagre";
import { element, type Markup } from "./markup.ts";
import { INK, label, picture, shorten, textWidth } from "./svg.ts";

export interface Diagram {
  states: readonly { text: string; accepting: boolean; fill: string }[];
  start: number;
  /** At most one for each ordered pair of states. A faint arrow is an unlikely one. */
  arrows: readonly { from: number; to: number; lines: readonly string[]; faint: boolean }[];
}

interface Point {
  x: number;
  y: number;
}

interface Box extends Point {
  width: number;
  height: number;
}

const LINE = 15;
const LOOP_HEIGHT = 24;
const STATE_HEIGHT = 32;
const LONGEST_TEXT = 44;
const GREY = "#7d8694";

const xy = ({ x, y }: Point): string => `${x.toFixed(1)} ${y.toFixed(1)}`;

/** Rounds the corners of a polyline. */
function smooth(points: readonly Point[]): string {
  const corners = points.slice(1, -1).map((corner, i) => {
    const next = points[i + 2];
    return `Q${xy(corner)} ${xy(i + 3 === points.length ? next : { x: (corner.x + next.x) / 2, y: (corner.y + next.y) / 2 })}`;
  });
  return `M${xy(points[0])}${corners.join("") || `L${xy(points[1])}`}`;
}

/** A line along `path`, with a head at the last of `points`. Heads are drawn, as markers' ids would clash in a page. */
function arrow(path: string, points: readonly Point[], paint: string): Markup[] {
  const [from, tip] = points.slice(-2);
  const degrees = (Math.atan2(tip.y - from.y, tip.x - from.x) * 180) / Math.PI;
  return [
    element("path", { d: path, fill: "none", stroke: paint }),
    element("path", {
      d: "M0 0L-8 -3.5V3.5Z",
      fill: paint,
      transform: `translate(${xy(tip)}) rotate(${degrees.toFixed(1)})`,
    }),
  ];
}

/** Each line stands on white, so that an arrow that crosses it passes behind. */
function caption({ x, y }: Point, lines: readonly string[], fill: string): Markup[] {
  return lines.flatMap((line, i) => {
    const [middle, width, height] = [y + (i - (lines.length - 1) / 2) * LINE, 0.9 * textWidth(line), LINE - 2];
    const ground = element("rect", { x: x - width / 2, y: middle - height / 2, width, height, fill: "white" });
    return [ground, label(x, middle, line, { fill })];
  });
}

/** Where the segment from a state's middle towards `point` leaves its outline. */
function border(box: Box, point: Point): Point {
  const [dx, dy] = [point.x - box.x, point.y - box.y];
  const share = 1 / Math.max(Math.abs(dx) / (box.width / 2), Math.abs(dy) / (box.height / 2));
  return { x: box.x + share * dx, y: box.y + share * dy };
}

/** A state diagram, laid out from left to right, as SVG. */
export function drawDiagram({ states, start, arrows: given }: Diagram): Markup {
  const arrows = given.map((one) => ({ ...one, lines: one.lines.map((line) => shorten(line, LONGEST_TEXT)) }));
  const widthOf = (lines: readonly string[]): number => Math.max(0, ...lines.map(textWidth));
  const widths = states.map(({ text }) => textWidth(shorten(text, LONGEST_TEXT)) + 26);
  const graph = new Graph().setGraph({
    rankdir: "LR",
    nodesep: 14,
    edgesep: 14,
    ranksep: 44,
    marginx: 36,
    marginy: 10,
  });
  for (const state of states.keys()) {
    // A loop is drawn above its state, in room that the layout takes for part of the state.
    const loop = arrows.find(({ from, to }) => from === state && to === state)?.lines ?? [];
    const room = loop.length && LOOP_HEIGHT + loop.length * LINE;
    graph.setNode(`${state}`, { width: Math.max(widths[state], widthOf(loop)), height: STATE_HEIGHT + 2 * room });
  }
  for (const { from, to, lines, faint } of arrows.filter((one) => one.from !== one.to)) {
    graph.setEdge(`${from}`, `${to}`, {
      width: widthOf(lines),
      height: lines.length * LINE,
      labelpos: "l",
      labeloffset: 3,
      weight: faint ? 1 : 4,
    });
  }
  layout(graph);
  const boxes = widths.map((width, state): Box => ({ ...graph.node(`${state}`), width, height: STATE_HEIGHT }));

  const drawnArrows = arrows.map(({ from, to, lines, faint }) => {
    const paint = faint ? GREY : INK;
    if (from === to) {
      const [x, y] = [boxes[from].x, boxes[from].y - STATE_HEIGHT / 2];
      const points = [
        { x: x - 8, y },
        { x: x - 22, y: y - 28 },
        { x: x + 22, y: y - 28 },
        { x: x + 8, y },
      ];
      const middle = { x, y: y - LOOP_HEIGHT - (lines.length * LINE) / 2 };
      return [
        arrow(`M${xy(points[0])}C${points.slice(1).map(xy).join(" ")}`, points, paint),
        caption(middle, lines, paint),
      ];
    }
    const edge = graph.edge(`${from}`, `${to}`);
    const bends: Point[] = edge.points.slice(1, -1);
    const points = [border(boxes[from], bends[0]), ...bends, border(boxes[to], bends[bends.length - 1])];
    return [arrow(smooth(points), points, paint), caption(edge, lines, paint)];
  });
  const drawnStates = states.map(({ text, accepting, fill }, state) => {
    const { x, y, width, height } = boxes[state];
    const outline = (inset: number): Markup =>
      element("rect", {
        x: x - width / 2 + inset,
        y: y - height / 2 + inset,
        width: width - 2 * inset,
        height: height - 2 * inset,
        rx: 9 - inset,
        fill,
        stroke: INK,
      });
    return element(
      "g",
      {},
      element("title", {}, text),
      outline(0),
      accepting && outline(3),
      label(x, y, shorten(text, LONGEST_TEXT)),
    );
  });
  const entry = [-26, 0].map((dx) => ({ x: boxes[start].x - boxes[start].width / 2 + dx, y: boxes[start].y }));
  const { width, height } = graph.graph();
  return picture(
    width,
    height,
    arrow(smooth(entry), entry, INK),
    drawnArrows.map(([line]) => line),
    drawnArrows.map(([, text]) => text),
    drawnStates,
  );
}
