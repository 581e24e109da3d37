/** `segment MODEL -`, which prints each interval of standard input as soon as it is final. */
import { sizeOf } from "../arrays.ts";
import { labelOf } from "../io/annotations/entry.ts";
import { formatCsv } from "../io/table.ts";
import type { Interval } from "../learn/public.ts";
import { type Arguments, type Flags, type Result, usageError } from "./command.ts";
import type { ModelFiles } from "./data.ts";
import { lineReader, SAMPLE_TYPES, sampleReader } from "./live-rows.ts";
import { spanColumns } from "./spans.ts";
import { rounded, safeLines, type Terminal } from "./terminal.ts";

export const FOLLOW_FLAGS: Flags = {
  "max-delay": ["ROWS", "with -: give each interval at most this long after its end"],
  raw: ["TYPE", `with -: the input is little-endian samples, ${SAMPLE_TYPES.join(" or ")}`],
};

/** These need the whole recording. */
const UNFIT = ["satisfies", "violates", "completes", "format", "out", "trajectory", "pivot", "array", "transpose"];

/** Gives nothing unless standard input was asked for. */
export async function follow(
  args: Arguments,
  terminal: Terminal,
  { model, reader }: ModelFiles,
  switchCost?: number,
): Promise<Result | undefined> {
  if (!args.operands.includes("-")) {
    const idle = Object.keys(FOLLOW_FLAGS).find((flag) => args.has(flag));
    if (idle) throw usageError(`--${idle} is for standard input. Give - in place of the files.`);
    return undefined;
  }
  const unfit =
    args.operands.length > 2 ? "another file" : UNFIT.filter((flag) => args.has(flag)).map((flag) => `--${flag}`)[0];
  if (unfit) throw usageError(`Standard input is segmented as it comes, so it cannot be used with ${unfit}.`);
  const [raw, rate, width] = [args.choice("raw", SAMPLE_TYPES), args.positive("rate"), sizeOf(model.featureShape)];
  const read = raw ? sampleReader(raw, width) : lineReader(width, reader.options);
  const live = model.stream({ rate, switchCost, maxDelay: args.integer("max-delay") });
  if (model.rate && !rate)
    terminal.note(`The rows are taken to come at ${model.rate} Hz. For another rate, give --rate.`);

  const { header, cells } = spanColumns((rate ?? model.rate) !== undefined);
  const lineOf = (interval: Interval): string => {
    const [startTime, endTime] = [interval.startTime, interval.endTime].map((time) => time && rounded(time, 12));
    const row = { recording: "-", ...interval, startTime, endTime, confidence: rounded(interval.confidence) };
    return args.has("json")
      ? JSON.stringify(row)
      : formatCsv([["-", ...cells(row), labelOf(row.names), row.confidence]]);
  };
  const print = (intervals: Interval[]): Promise<void> => terminal.printPieces(intervals.map(lineOf).map(safeLines));
  const take = async (bytes?: Uint8Array): Promise<void> => {
    const data: number[] = [];
    try {
      read(bytes, data);
    } finally {
      // The rows before a bad line still count.
      await print(live.push({ data, shape: [data.length / width, ...model.featureShape] }));
    }
  };
  if (!args.has("json")) terminal.print(formatCsv([["recording", ...header, "label", "confidence"]]));
  // Ctrl-C ends the recording, so that its last intervals are not lost.
  const stop = (): unknown => process.stdin.destroy();
  process.once("SIGINT", stop);
  try {
    for await (const bytes of process.stdin) await take(bytes);
    await take();
    await print(live.end());
  } catch (error) {
    await print(live.current());
    if ((error as NodeJS.ErrnoException).code !== "ERR_STREAM_PREMATURE_CLOSE") throw error;
  } finally {
    process.off("SIGINT", stop);
  }
  return { text: () => [], json: () => undefined };
}
