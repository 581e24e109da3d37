/** `segment MODEL -`, which prints each interval of standard input as soon as it is final. */
import { setImmediate, setTimeout } from "node:timers/promises";
import { sizeOf } from "../arrays.ts";
import { labelOf } from "../io/annotations/entry.ts";
import { describeResampling, needsResampling } from "../io/excerpt.ts";
import { badFile, placeOf } from "../io/files.ts";
import { GAPS_NOTE } from "../io/recordings.ts";
import { formatCsv } from "../io/table.ts";
import { GAP } from "../io/timeline.ts";
import { type Arguments, type Flags, type Result, usageError } from "./command.ts";
import { assumedRateNote, type ModelFiles, SHORT_NOTE } from "./data.ts";
import { INPUT, logInput, type Receiver, SAMPLE_TYPES, sampleInput } from "./live-input.ts";
import { type LiveInterval, LiveStretch } from "./live-stretch.ts";
import { spanColumns } from "./spans.ts";
import { rounded, safeLines, type Terminal } from "./terminal.ts";

export const FOLLOW_FLAGS: Flags = {
  "max-delay": ["ROWS", "with -: give each interval at most this long after its end"],
  raw: ["TYPE", `with -: the input is little-endian samples, ${SAMPLE_TYPES.join(" or ")}`],
};

/** These need the whole recording. */
const UNFIT = ["satisfies", "violates", "completes", "format", "out", "pivot", "array", "transpose"];
/** What comes this soon after the first byte is read as one piece, so that a piped file shows its rate as it would by name. */
const OPENING = { milliseconds: 300, bytes: 2 ** 22 };

/** The input's blocks, with the first ones joined. */
async function* blocksOf(input: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const blocks = input[Symbol.asyncIterator]();
  const read = async (): Promise<Uint8Array | undefined> => (await blocks.next()).value;
  let next = read();
  try {
    await next;
    const late = setTimeout(OPENING.milliseconds, undefined, { ref: false }).then(() => setImmediate(undefined));
    const opening: Uint8Array[] = [];
    for (let length = 0; length < OPENING.bytes; next = read()) {
      const block = await Promise.race([late, next]);
      if (!block) break;
      opening.push(block);
      length += block.length;
    }
    yield Buffer.concat(opening);
    for (let block = await next; block; block = await read()) yield block;
  } finally {
    // A read that is still open fails when the input is closed.
    next.catch(() => {});
  }
}

/** Segments the blocks of a log or of raw samples, and gives the intervals that each makes final. */
export async function* liveIntervals(
  blocks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  args: Arguments,
  { model, reader, target }: ModelFiles,
  tell: (text: string) => void,
  switchCost?: number,
): AsyncGenerator<(LiveInterval & { recording: string })[]> {
  const [raw, rate, maxDelay] = [args.choice("raw", SAMPLE_TYPES), args.positive("rate"), args.integer("max-delay")];
  const wait = Math.min(GAP, Math.floor((maxDelay ?? Infinity) / 4));
  const following = { model, target, switchCost, maxDelay, wait };
  const told = new Set<string>();
  const note = (text: string): void => {
    if (!told.has(text)) tell(`${INPUT}: ${text}`);
    told.add(text);
  };
  const found: (LiveInterval & { recording: string })[] = [];
  let current: { id?: string; stretch?: LiveStretch; end: number } = { end: 0 };
  let hasWindow = false;

  const receive: Receiver = (given, id) => {
    if (id !== current.id) current = { id, end: 0 };
    // As for a file, a stated rate stands in for the times, which still give the order and the gaps.
    const batch = rate ? { values: given.values, endsStretch: given.endsStretch } : given;
    if (!current.stretch) {
      if (batch.values.length === 0) return;
      const clock = given.pace && rate ? { ...given.pace, spacing: "even" as const } : given.pace;
      const input = { name: INPUT, rate: rate ?? clock?.rate, clock, audio: model.audio };
      if (current.end > 0) note(GAPS_NOTE);
      if (needsResampling(input, target)) note(describeResampling(input, target));
      else if (model.rate && !input.rate) note(assumedRateNote(model.rate));
      current.stretch = new LiveStretch(following, input, current.end);
    }
    const { stretch } = current;
    // A stretch that fails gets no more rows.
    current.stretch = undefined;
    for (const interval of stretch.push(batch))
      found.push({ recording: id === undefined ? "stdin" : `stdin#${id}`, ...interval });
    [current.end, current.stretch] = [stretch.end, batch.endsStretch ? undefined : stretch];
    if (batch.endsStretch && !stretch.isLong) note(SHORT_NOTE);
    hasWindow ||= stretch.isLong;
  };

  const width = sizeOf(model.featureShape);
  const input = raw ? sampleInput(raw, width, receive) : logInput(width, reader.options, wait, note, receive);
  let isFirst = true;
  try {
    for await (const block of blocks) {
      if (isFirst && /^RIFF....WAVE/s.test(Buffer.from(block.subarray(0, 12)).toString("latin1")))
        throw badFile(
          placeOf(INPUT),
          "It is a WAV file. Give that by name, or pipe bare samples with --raw and --rate.",
        );
      isFirst = false;
      input.push(block);
      yield found.splice(0);
    }
    input.push();
  } finally {
    // The rows before a bad line still count.
    input.flush();
    yield found;
  }
  if (!hasWindow)
    throw badFile(placeOf(INPUT), `It has no stretch as long as the model's window of ${model.window} rows.`);
}

/** Gives nothing unless standard input was asked for. */
export async function follow(
  args: Arguments,
  terminal: Terminal,
  files: ModelFiles,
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
  if (files.reader.options.pivot)
    throw usageError("This model puts interleaved sensors side by side, which needs a whole file.");

  // Ctrl-C ends the recording, so that its last intervals are not lost. npx passes it on, so it may come twice.
  const stop = (): unknown => process.stdin.destroy();
  process.on("SIGINT", stop);
  let columns: ReturnType<typeof spanColumns> | undefined;
  try {
    for await (const intervals of liveIntervals(
      blocksOf(process.stdin),
      args,
      files,
      (text) => terminal.note(text),
      switchCost,
    )) {
      const lines = intervals.map((interval) => {
        const row = { ...interval, confidence: rounded(interval.confidence) };
        if (args.has("json")) return `${JSON.stringify(row)}\n`;
        const isFirst = !columns;
        columns ??= spanColumns(row.startTime !== undefined);
        const cells = [row.recording, ...columns.cells(row), labelOf(row.names), row.confidence];
        return formatCsv(isFirst ? [["recording", ...columns.header, "label", "confidence"], cells] : [cells]);
      });
      await terminal.printPieces(lines.map(safeLines));
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_STREAM_PREMATURE_CLOSE") throw error;
  } finally {
    process.off("SIGINT", stop);
    stop();
  }
  return { text: () => [], json: () => undefined };
}
