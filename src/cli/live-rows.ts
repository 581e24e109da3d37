/** Rows from input that has no end in sight: lines of delimited text, or raw samples. */
import type * as Papa from "papaparse";
import { fold, MISSING, NumberReader } from "../io/cells.ts";
import { findClocks, isBookkeeping } from "../io/columns.ts";
import { badFile, placeOf, requireLazily, tooLarge } from "../io/files.ts";
import { isValue } from "../io/layout.ts";
import type { ReadOptions } from "../io/options.ts";
import { show, suggest } from "../text.ts";

/** Takes the next bytes, or nothing at the end, and adds the numbers of the rows that they complete to `numbers`. */
export type RowReader = (bytes: Uint8Array | undefined, numbers: number[]) => void;

export const SAMPLE_TYPES = ["s16", "f32"] as const;
const INPUT = "standard input";
const LONGEST_LINE = 2 ** 23;

/** Little-endian samples, with the channels interleaved. Integers are scaled to ±1, as a WAV file's are. */
export function sampleReader(type: (typeof SAMPLE_TYPES)[number], width: number): RowReader {
  const size = type === "s16" ? 2 : 4;
  let rest = Buffer.alloc(0);
  return (bytes, numbers) => {
    const all = Buffer.concat([rest, bytes ?? Buffer.alloc(0)]);
    const end = all.length - (all.length % (size * width));
    for (let at = 0; at < end; at += size)
      numbers.push(type === "s16" ? all.readInt16LE(at) / 2 ** 15 : all.readFloatLE(at));
    rest = all.subarray(end);
  };
}

/** The columns to read, given the first line. */
function columnsOf(cells: readonly string[], hasHeader: boolean, width: number, options: ReadOptions): number[] {
  const { features, ignore = [], time } = options;
  const [place, names] = [placeOf(INPUT), cells.map(fold)];
  if (hasHeader && features?.some((name) => !/^\d+$/.test(name) || names.includes(name))) {
    return features.map((name) => {
      if (names.includes(fold(name))) return names.indexOf(fold(name));
      throw badFile(place, `There is no column ${show(name)}. ${suggest(name, cells)}`);
    });
  }
  const left = new Set([...ignore, time ?? ""].map(fold));
  const clocks = hasHeader && cells.length > width ? findClocks(cells) : [];
  const isSpare = (i: number): boolean =>
    left.has(`${i + 1}`) ||
    (hasHeader && (left.has(names[i]) || clocks.includes(i) || (cells.length > width && isBookkeeping(cells[i]))));
  const columns = [...cells.keys()].filter(
    (i) => !isSpare(i) && (i < cells.length - 1 || cells[i].trim() !== "" || i < width),
  );
  if (columns.length === width) return columns;
  const advice = "Begin with a header, or leave columns out, by name or number, with `ignore`.";
  throw badFile(place, `It has ${columns.length} columns to read, and the model takes ${width}.`, advice);
}

/** The first line settles the delimiter and the columns. */
export function lineReader(width: number, options: ReadOptions): RowReader {
  const papa = requireLazily<typeof Papa>("papaparse");
  let decoder: TextDecoder | undefined;
  let [rest, line] = ["", 0];
  let table: { delimiter: string; count: number; columns: number[]; numbers: NumberReader } | undefined;
  const split = (text: string, delimiter: string): string[] =>
    delimiter === " "
      ? text.trim().split(/\s+/)
      : text.includes('"')
        ? papa.parse<string[]>(text, { delimiter }).data[0]
        : text.split(delimiter);

  function read(text: string, numbers: number[]): void {
    if (++line <= (options.skip ?? 0) || /^\s*(#|$)/.test(text)) return;
    if (!table) {
      const marks = options.decimal === "," ? ["\t", ";", "|"] : ["\t", ";", ",", "|"];
      const delimiter = options.delimiter ?? marks.find((mark) => text.includes(mark)) ?? " ";
      const cells = split(text, delimiter);
      const hasHeader = options.header ?? !cells.every((cell) => isValue(cell) || MISSING.test(cell));
      const columns = columnsOf(cells, hasHeader, width, options);
      table = {
        delimiter,
        count: cells.length,
        columns,
        numbers: new NumberReader({ path: INPUT, delimiter }, options.decimal),
      };
      if (hasHeader) return;
    }
    const { delimiter, count, columns, numbers: reader } = table;
    const cells = split(text, delimiter);
    if (cells.length !== count)
      throw badFile(placeOf(INPUT, line), `The first line has ${count} fields, and this one has ${cells.length}.`);
    const row = columns.map((column) => {
      const value = reader.read(cells[column], line);
      if (value !== undefined && (!Number.isNaN(value) || options.missing === "interpolate")) return value;
      throw badFile(placeOf(INPUT, line), `Field ${column + 1} is ${show(cells[column])}, which is not a number.`);
    });
    for (const value of row) numbers.push(value);
  }

  return (bytes, numbers) => {
    decoder ??= new TextDecoder(options.encoding ?? (bytes?.[0] === 0xff ? "utf-16le" : "utf-8"));
    // A carriage return at the very end may be half of a line's end.
    const lines = (rest + decoder.decode(bytes, { stream: !!bytes })).split(/\r\n|\n|\r(?!$)/);
    rest = bytes ? (lines.pop() as string) : "";
    if (rest.length > LONGEST_LINE) throw tooLarge(INPUT, "has a longer line", "8 MB");
    for (const text of lines) read(text.replace(/\r$/, ""), numbers);
    if (!bytes) table?.numbers.finish();
  };
}
