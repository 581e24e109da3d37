/** One recording's timeline, which pans and zooms at once on what it has, and then fetches what the new view needs. */
import uPlot from "uplot";
import { FONT_SIZE } from "../../report/svg.ts";
import type { Timeline, Track } from "../../report/timeline/data.ts";
import { GUTTER, laneY, layOut, tracksHeight } from "../../report/timeline/layout.ts";
import type { Details } from "../protocol.ts";
import { get } from "./api.ts";
import { decodePictures, drawShapes, type Pictures, themed } from "./canvas.ts";
import { Clock } from "./clock.ts";

/** Rows [start, end). */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** What is drawn over the timeline. */
export interface Marks {
  readonly cursor: number;
  readonly selection?: Span;
  /** The row that is asked about. */
  readonly question?: number;
}

export interface Listener {
  marks(): Marks;
  /** The user clicked a row, or dragged over some. */
  pick(row: number, selection?: Span): void;
  hover(row?: number): void;
  drawn(): void;
  fail(error: unknown): void;
}

interface Loaded extends Span {
  readonly timeline: Timeline;
  readonly pictures: Pictures;
  /** The rows in the view that it was fetched for. */
  readonly shown: number;
}

const [AXIS, TOP, RIGHT] = [28, 10, 32];
const FEWEST_ROWS = 8;
/** A drag of fewer pixels is a click. */
const LEAST_DRAG = 4;

export class Plot {
  readonly recording: number;
  readonly details: Details;
  readonly clock: Clock;
  readonly #holder: HTMLElement;
  readonly #names: readonly string[];
  readonly #listener: Listener;
  readonly #isBlind: boolean;
  #view: Span;
  #loaded?: Loaded;
  #chart?: uPlot;
  #loading?: Promise<void>;
  #isOutdated = false;

  constructor(
    holder: HTMLElement,
    {
      recording,
      details,
      names,
      isBlind,
      view,
    }: { recording: number; details: Details; names: readonly string[]; isBlind: boolean; view?: Span },
    listener: Listener,
  ) {
    [this.recording, this.details, this.clock] = [recording, details, new Clock(details)];
    [this.#holder, this.#names, this.#isBlind, this.#listener] = [holder, names, isBlind, listener];
    this.#view = this.#fitted(view ?? { start: 0, end: details.rows });
  }

  get view(): Span {
    return this.#view;
  }

  get tracks(): readonly Track[] {
    return this.#loaded?.timeline.tracks ?? [];
  }

  /** Fetches the timeline afresh. One request is out at a time, and the next is for the view as it is by then. */
  load(): Promise<void> {
    this.#isOutdated = true;
    this.#loading ??= (async () => {
      try {
        while (this.#isOutdated) await this.#fetch();
      } finally {
        this.#loading = undefined;
      }
    })();
    return this.#loading;
  }

  /** It must have been loaded. The holder keeps a height of its own, or the page would scroll between two plots. */
  mount(): void {
    const { signal } = (this.#loaded as Loaded).timeline;
    const lines = (signal.kind === "lines" ? signal.lanes.flatMap(({ edges }) => edges) : [[], []]).map(
      (): uPlot.Series => ({ stroke: () => themed("ink"), width: 1, points: { show: false }, pxAlign: 0 }),
    );
    const ticks = (): ReturnType<Clock["ticks"]> => this.clock.ticks(this.#view.start, this.#view.end, this.#width);
    const faint = { stroke: () => themed("faint"), width: 1 };
    const axis: uPlot.Axis = {
      ...{
        size: AXIS,
        gap: 0,
        grid: faint,
        ticks: { ...faint, size: 4 },
        font: `${FONT_SIZE}px system-ui, sans-serif`,
      },
      stroke: () => themed("muted"),
      splits: () => ticks().map(({ row }) => row),
      values: () => ticks().map(({ text }) => text),
    };
    const options: uPlot.Options = {
      ...this.#size,
      padding: [TOP, RIGHT, 0, GUTTER],
      legend: { show: false },
      // The vertical scale is in pixels, so that the lanes and the tracks share one plot.
      scales: {
        x: { time: false, range: () => [this.#view.start, this.#view.end] },
        y: { dir: -1, range: () => [0, this.#height] },
      },
      axes: [axis, { show: false }],
      series: [{}, ...lines],
      bands: lines.flatMap((_, i): uPlot.Band[] =>
        i % 2 ? [] : [{ series: [i + 1, i + 2], fill: () => themed("ink") }],
      ),
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false, dist: LEAST_DRAG },
        bind: { dblclick: () => null },
      },
      hooks: {
        draw: [(chart) => this.#draw(chart)],
        setCursor: [({ cursor: { left = -1 } }) => this.#listener.hover(left < 0 ? undefined : this.#rowAt(left))],
        setSelect: [(chart) => this.#select(chart)],
      },
    };
    this.#holder.style.height = `${options.height}px`;
    this.#chart = new uPlot(options, this.#data(), this.#holder);
    const { over } = this.#chart;
    over.addEventListener(
      "mousedown",
      ({ button, offsetX }) => button === 0 && this.#listener.pick(this.#rowAt(offsetX)),
    );
    over.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  destroy(): void {
    this.#chart?.destroy();
    this.#chart = undefined;
  }

  show(view: Span): void {
    this.#view = this.#fitted(view);
    const [{ start, end }, loaded] = [this.#view, this.#loaded as Loaded];
    const spare = (end - start) / 4;
    const isCovered =
      loaded.start <= Math.max(0, start - spare) && loaded.end >= Math.min(this.details.rows, end + spare);
    const zoom = loaded.shown / (end - start);
    if (!isCovered || zoom > 1.3 || zoom < 0.7) this.load().catch(this.#listener.fail);
    this.redraw();
  }

  /** By a share of the view. */
  pan(share: number): void {
    const { start, end } = this.#view;
    this.show({ start: start + share * (end - start), end: end + share * (end - start) });
  }

  zoom(factor: number, around: number): void {
    const { start, end } = this.#view;
    const limited = Math.max(factor, FEWEST_ROWS / (end - start));
    const row = Math.min(end, Math.max(start, around));
    this.show({ start: row + (start - row) * limited, end: row + (end - row) * limited });
  }

  /** Pans, if need be, until a row is in view. */
  reveal(row: number): void {
    const { start, end } = this.#view;
    if (row < start || row + 1 > end) this.pan((row - start) / (end - start) - (row < start ? 0.8 : 0.2));
    else this.redraw();
  }

  redraw(): void {
    this.#chart?.setScale("x", { min: this.#view.start, max: this.#view.end });
  }

  /** After a change of data, size or theme. */
  rebuild(): void {
    this.#chart?.batch((chart: uPlot) => {
      this.#holder.style.height = `${this.#size.height}px`;
      chart.setSize(this.#size);
      chart.setData(this.#data());
    });
  }

  get #width(): number {
    return Math.max(100, this.#holder.clientWidth - GUTTER - RIGHT);
  }

  get #signalHeight(): number {
    const signal = this.#loaded?.timeline.signal;
    const wanted =
      signal?.kind === "lines" ? 130 + 40 * signal.lanes.length : signal?.kind === "thumbnails" ? 130 : 240;
    return Math.round(Math.min(wanted, Math.max(180, innerHeight - 520)));
  }

  get #height(): number {
    return this.#signalHeight + tracksHeight(this.tracks);
  }

  get #size(): { width: number; height: number } {
    return { width: GUTTER + this.#width + RIGHT, height: TOP + this.#height + AXIS };
  }

  #fitted({ start, end }: Span): Span {
    const { rows } = this.details;
    const length = Math.min(rows, Math.max(FEWEST_ROWS, end - start));
    const first = Math.max(0, Math.min(rows - length, (start + end - length) / 2));
    return { start: first, end: first + length };
  }

  #rowAt(x: number): number {
    const { start, end } = this.#view;
    return Math.max(0, Math.min(this.details.rows - 1, Math.floor(start + (x / this.#width) * (end - start))));
  }

  /** A view's width is fetched on each side too, so that a pan has something to show. */
  async #fetch(): Promise<void> {
    this.#isOutdated = false;
    const shown = this.#view.end - this.#view.start;
    const start = Math.max(0, Math.floor(this.#view.start - shown));
    const end = Math.min(this.details.rows, Math.ceil(this.#view.end + shown));
    const columns = Math.min(2 ** 14, Math.ceil((1.4 * this.#width * (end - start)) / shown));
    const timeline = await get("timeline", { recording: this.recording, start, end, columns, blind: +this.#isBlind });
    this.#loaded = { start, end, shown, timeline, pictures: await decodePictures(timeline.signal) };
    this.rebuild();
  }

  #data(): uPlot.AlignedData {
    const { signal } = (this.#loaded as Loaded).timeline;
    if (signal.kind !== "lines") return [[0], [null], [null]];
    const [{ lanes, rows }, height] = [signal, this.#signalHeight];
    const heights = lanes.flatMap(({ edges }, lane) =>
      edges.map((edge) => edge.map((point) => (point === null ? null : laneY(point, lane, lanes.length, height)))),
    );
    return [rows as number[], ...heights];
  }

  #draw({ ctx: context }: uPlot): void {
    const [{ timeline, pictures }, { start, end }] = [this.#loaded as Loaded, this.#view];
    const [width, height, { cursor, selection, question }] = [this.#width, this.#height, this.#listener.marks()];
    const xOf = (row: number): number => ((row - start) / (end - start)) * width;
    const fill = (colour: string, from: number, to: number): void => {
      const [left, right] = [Math.max(0, from), Math.min(width, to)];
      if (left < right) Object.assign(context, { fillStyle: colour }).fillRect(left, 0, right - left, height);
    };
    context.save();
    context.setTransform(uPlot.pxRatio, 0, 0, uPlot.pxRatio, GUTTER * uPlot.pxRatio, TOP * uPlot.pxRatio);
    drawShapes(
      context,
      layOut(timeline, this.#names, { start, end, width, signalHeight: this.#signalHeight }),
      pictures,
      width,
    );
    const [accent, muted, paper] = ["accent", "muted", "paper"].map(themed);
    for (const row of this.details.gaps) fill(muted, xOf(row) - 1.5, xOf(row) + 1.5);
    if (selection) fill(`${accent}40`, xOf(selection.start), Math.max(xOf(selection.end), xOf(selection.start) + 1));
    const mark = (row: number, colour: string): void => {
      const x = xOf(row + 0.5);
      if (x < 0 || x > width) return;
      fill(paper, x - 1.75, x + 1.75);
      fill(colour, x - 1, x + 1);
      context.fill(new Path2D(`M${x - 7} ${-TOP}h14l-7 ${TOP + 1}z`));
    };
    mark(cursor, accent);
    if (question !== undefined) mark(question, themed("alarm"));
    context.restore();
    this.#listener.drawn();
  }

  #select(chart: uPlot): void {
    const { left, width } = chart.select;
    if (width < LEAST_DRAG) return;
    const selection = { start: this.#rowAt(left), end: this.#rowAt(left + width) + 1 };
    chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    this.#listener.pick(selection.start, selection);
  }

  #wheel(event: WheelEvent): void {
    event.preventDefault();
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode === 0 ? 1 : 30));
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) this.pan((across || down) / this.#width);
    else this.zoom(Math.exp(down / 400), this.#rowAt(event.offsetX));
  }
}
