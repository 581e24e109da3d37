import { type Dense, showShape, sizeOf } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import type { Framing } from "./framing.ts";
import type { Matrix } from "./matrix.ts";
import { type Scaling, scale } from "./scaling.ts";

export const LARGEST_FRAME = 2 ** 20;

/** Everything that happens to a user's rows before the network sees them. */
export interface Preprocessor {
  readonly rowShape: readonly number[];
  readonly framing: Framing;
  readonly frameShape: readonly number[];
  /** Absent when the user asked for the frames as they are. */
  readonly scaling?: Scaling;
}

/** Checks that `rows` is [T, ...rowShape]. Rows that are flat on one side alone fit too, as their order is not in doubt. */
export function conform(rows: Dense, rowShape: readonly number[], name: string): Dense {
  const [count, ...found] = rows.shape;
  const isFlat = found.length <= 1 || rowShape.length <= 1;
  const fits = isFlat ? sizeOf(found) === sizeOf(rowShape) : `${found}` === `${rowShape}`;
  if (count === 0 || (fits && count !== undefined)) return { data: rows.data, shape: [count, ...rowShape] };
  const advice =
    rows.data.length === sizeOf(rowShape) ? "Wrap a single frame in an array." : "Give all the same shape.";
  throw new TempogradError(
    "bad-shape",
    `${name} has shape ${showShape(rows.shape)}, where [${["steps", ...rowShape].join(", ")}] is needed. ${advice}`,
  );
}

/** Scales `count` of the frames, from `start`, into the start of `room` if that is given. */
export function prepare(
  preprocessor: Preprocessor,
  frames: Dense,
  start = 0,
  count = frames.shape[0],
  room?: Float32Array,
): Matrix {
  const { frameShape, scaling } = preprocessor;
  const size = sizeOf(frameShape);
  const data = frames.data.subarray(start * size, (start + count) * size);
  return { data: scale(data, scaling, room?.subarray(0, data.length)), shape: [count, ...frameShape] };
}
