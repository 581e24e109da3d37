import { checkFinite, type Dense, sizeOf } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { checkChoice, checkInteger } from "../../options.ts";
import { interpolate } from "./missing.ts";
import { windowStatistics } from "./statistics.ts";

export interface SignalOptions {
  /** The rows in a frame. Default: each row is a frame. */
  readonly window?: number;
  /** The rows from one frame's start to the next. Default: half the window. */
  readonly stride?: number;
  /** What to do about NaN. Default: "refuse". */
  readonly missing?: "refuse" | "interpolate";
}

export interface FramingSettings extends SignalOptions {
  /** A frame is its window's statistics rather than its rows. */
  readonly statistics?: boolean;
}

/** How the rows that users record become the frames that are classified. A model stores its `settings`. */
export interface Framing extends Required<SignalOptions> {
  readonly settings: FramingSettings;
  /** How many frames apart two windows must be to share no row. */
  readonly overlap: number;
  /** [rows, ...row shape] to [frames, ...frame shape], all finite. Refuses rows that it cannot use. */
  frames(rows: Dense, name: string): Dense;
  /** The number of frames in so many rows. */
  count(rows: number): number;
  /** The row whose label a frame takes. */
  rowOf(frame: number): number;
}

/** 2 GiB of float64, for the windows of one recording. */
const MOST_NUMBERS = 2 ** 28;

/** The framing that the options ask for. Convolutions and users' own networks read a window's rows themselves. */
export function chooseFraming(options: SignalOptions & { readonly network?: unknown }): Framing {
  const { window, stride, missing, network = "mlp" } = options;
  const statistics = window !== undefined && window > 1 && (network === "mlp" || network === "linear");
  return createFraming({ window, stride, missing, statistics: statistics || undefined });
}

export function createFraming(settings: FramingSettings): Framing {
  const window = checkInteger("window", settings.window ?? 1);
  const stride = checkInteger("stride", settings.stride ?? Math.ceil(window / 2));
  const missing = checkChoice("missing", settings.missing ?? "refuse", ["refuse", "interpolate"]);
  const count = (rows: number): number => Math.max(0, Math.floor((rows - window) / stride) + 1);
  return {
    settings,
    window,
    stride,
    missing,
    overlap: Math.ceil(window / stride),
    count,
    rowOf: (frame: number): number => frame * stride + (window >> 1),
    frames(given: Dense, name: string): Dense {
      const rows = missing === "interpolate" ? interpolate(given, name) : given;
      checkPresent(rows, name);
      if (window === 1 && stride === 1) return rows;
      const [length] = rows.shape;
      if (length > 0 && length < window) {
        const advice = "Give a longer recording, or learn with a shorter window.";
        throw new TempogradError("bad-shape", `${name} has ${length} rows, and one window needs ${window}. ${advice}`);
      }
      return (settings.statistics ? windowStatistics : windowRows)(rows, window, stride, count(length));
    },
  };
}

function checkPresent(rows: Dense, name: string): void {
  try {
    checkFinite(rows, name);
  } catch (error) {
    const isGap = Number.isNaN(rows.data.find((x) => !Number.isFinite(x)));
    if (isGap)
      (error as Error).message += ' To fill gaps from the rows around them, learn with missing: "interpolate".';
    throw error;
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
