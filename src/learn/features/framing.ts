import { checkFinite, type Dense, sizeOf } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { checkChoice, checkInteger, checkNumber } from "../../options.ts";
import { interpolate } from "./missing.ts";
import { windowSpectra } from "./spectra.ts";
import { windowStatistics } from "./statistics.ts";

export interface FramingSettings {
  readonly window?: number;
  readonly stride?: number;
  readonly missing?: "refuse" | "interpolate";
  /** Rows a second. */
  readonly rate?: number;
  /** A frame is its window's log-mel spectrum, or its statistics. With neither, it is the window's rows. */
  readonly audio?: boolean;
  readonly statistics?: boolean;
}

/** How the rows that users record become the frames that are classified. A model stores its `settings`. */
export interface Framing extends Required<Pick<FramingSettings, "window" | "stride" | "missing">> {
  /** Rows a second, and frames a second. */
  readonly rate?: number;
  readonly frameRate?: number;
  readonly settings: FramingSettings;
  /** How many frames apart two windows must be to share no row. */
  readonly overlap: number;
  /** [rows, ...row shape] to [frames, ...frame shape], all finite. Refuses rows that it cannot use. */
  frames(rows: Dense, name: string): Dense;
  /** The number of frames in so many rows. */
  count(rows: number): number;
  /** The row at a frame's centre. */
  rowOf(frame: number): number;
  /** The first row that is nearer to this frame's centre than to an earlier one's, in a recording of so many rows. */
  firstRowOf(frame: number, rows: number): number;
}

/** 2 GiB of float64, for the windows of one recording. */
const MOST_NUMBERS = 2 ** 28;

export function checkRate(rate: unknown): number {
  return checkNumber("rate", rate, "a positive number of rows a second", (x) => x > 0);
}

export function createFraming(settings: FramingSettings): Framing {
  const window = checkInteger("window", settings.window ?? 1);
  const stride = checkInteger("stride", settings.stride ?? Math.ceil(window / 2));
  const missing = checkChoice("missing", settings.missing ?? "refuse", ["refuse", "interpolate"]);
  const rate = settings.rate === undefined ? undefined : checkRate(settings.rate);
  const count = (rows: number): number => Math.max(0, Math.floor((rows - window) / stride) + 1);
  return {
    settings,
    window,
    stride,
    missing,
    rate,
    frameRate: rate && rate / stride,
    overlap: Math.ceil(window / stride),
    count,
    rowOf: (frame: number): number => frame * stride + (window >> 1),
    firstRowOf: (frame: number, rows: number): number =>
      frame >= count(rows) ? rows : frame && frame * stride + Math.ceil((window - stride) / 2),
    frames(given: Dense, name: string): Dense {
      const rows = missing === "interpolate" ? interpolate(given, name) : given;
      checkPresent(rows, name);
      if (window === 1 && stride === 1) return rows;
      const [length] = rows.shape;
      if (length > 0 && length < window) {
        const advice = "Give a longer recording, or learn with a shorter window.";
        throw new TempogradError("bad-shape", `${name} has ${length} rows, and one window needs ${window}. ${advice}`);
      }
      if (settings.audio) return windowSpectra(rows, window, stride, count(length), rate as number);
      return (settings.statistics ? windowStatistics : windowRows)(rows, window, stride, count(length));
    },
  };
}

export function checkPresent(rows: Dense, name: string): void {
  try {
    checkFinite(rows, name);
  } catch (error) {
    const isGap = Number.isNaN(rows.data.find((x) => !Number.isFinite(x)));
    const advice = 'To fill it from the rows around it, train with `missing: "interpolate"`.';
    throw isGap ? new TempogradError("bad-value", (error as Error).message, { advice }) : error;
  }
}

function windowRows({ data, shape }: Dense, window: number, stride: number, count: number): Dense {
  const rowShape = shape.slice(1);
  const width = sizeOf(rowShape);
  if (count * window * width > MOST_NUMBERS) {
    const message = `${count} windows of ${window * width} numbers are more than the ${MOST_NUMBERS} of one recording.`;
    throw new TempogradError("limit", `${message} Use a longer stride, or split the recording.`);
  }
  const frames = new (data instanceof Float32Array ? Float32Array : Float64Array)(count * window * width);
  for (let t = 0; t < count; t++) {
    frames.set(data.subarray(t * stride * width, (t * stride + window) * width), t * window * width);
  }
  return { data: frames, shape: window === 1 ? [count, ...rowShape] : [count, window, ...rowShape] };
}
