/** The flags that say how files are read. */
import type { ReadOptions } from "../io/options.ts";
import { DATE_ORDERS, TIME_UNITS, type TimeUnit } from "../io/stamps.ts";
import { show } from "../text.ts";
import { type Arguments, type Flags, usageError } from "./command.ts";

/** For every command that reads recordings. */
export const FILE_FLAGS: Flags = {
  trajectory: ["COLUMN", 'the column that tells trajectories apart (default "trajectory")'],
  pivot: ["COLUMN", "the column that tells interleaved sensors apart, to put them side by side"],
  ignore: ["A,B,…", "columns to pass over"],
  time: ["COLUMN", 'the column of times (default: one such as "time"), or none'],
  "time-unit": ["UNIT", `of times that state none: ${Object.keys(TIME_UNITS).join(", ")} (default s)`],
  "date-order": ["ORDER", "dmy or mdy, for dates such as 03/05/2026"],
  header: ["", "the first row names the columns"],
  "no-header": ["", "the first row is data"],
  skip: ["N", "lines to pass over at the top of a table"],
  delimiter: ["CHAR", "what parts the fields, such as ';', tab or space"],
  decimal: ["MARK", "the decimal mark: point or comma"],
  encoding: ["NAME", "such as shift_jis (default: UTF-8, UTF-16 or Windows-1252)"],
  array: ["NAME", "the array to read from a .npz file"],
  transpose: ["", "arrays are [features, steps]"],
};

export const MANIFEST_FLAGS: Flags = {
  data: ["FILE", "the recording for manifest rows that name no file"],
  labels: ["COLUMN", "the column of labels, in the manifest or in CSV recordings"],
  "label-map": ["0=A,1=B,…", "names for the labels in files; an empty name means unknown"],
  background: ["NAME", "the name for rows that no interval covers, and for a transcript's pauses"],
  tier: ["A,B,…", "the tiers, or BORIS subjects, to read"],
  ...FILE_FLAGS,
};

const CHARACTERS: Record<string, string> = {
  tab: "\t",
  "\\t": "\t",
  space: " ",
  comma: ",",
  semicolon: ";",
  point: ".",
};

function characterFlag(args: Arguments, name: string): string | undefined {
  const text = args.text(name);
  return text !== undefined && Object.hasOwn(CHARACTERS, text) ? CHARACTERS[text] : text;
}

function sizeFlag(args: Arguments): [number, number] | undefined {
  const text = args.text("resize");
  const match = /^([1-9]\d*)(?:[x×,]([1-9]\d*))?$/i.exec(text ?? "");
  if (match) return [Number(match[1]), Number(match[2] ?? match[1])];
  if (text !== undefined) throw usageError(`--resize takes a width and a height, such as 32x24, not ${show(text)}.`);
  return undefined;
}

function mapFlag(args: Arguments): Record<string, string> | undefined {
  const pairs = args.list("label-map")?.map((pair) => {
    const match = /^(.+)[=:]([^=:]*)$/s.exec(pair);
    if (match) return [match[1], match[2]];
    throw usageError(`--label-map takes pairs such as 0=rest,1=walk, not ${show(pair)}.`);
  });
  return pairs && Object.fromEntries(pairs);
}

/** Only the options that were given, so that they can be spread over others. */
export function readOptionsOf(args: Arguments): ReadOptions {
  if (args.has("header") && args.has("no-header")) throw usageError("Give either --header or --no-header.");
  const options: ReadOptions = {
    ...Object.fromEntries(
      ["trajectory", "pivot", "encoding", "array", "data", "labels", "background"].map((name) => [
        name,
        args.text(name),
      ]),
    ),
    ...Object.fromEntries(["features", "ignore", "tier"].map((name) => [name, args.list(name)])),
    ...Object.fromEntries(["transpose", "gray"].map((name) => [name, args.has(name) || undefined])),
    time: args.text("time") === "none" ? null : args.text("time"),
    timeUnit: args.choice("time-unit", Object.keys(TIME_UNITS) as TimeUnit[]),
    dateOrder: args.choice("date-order", DATE_ORDERS),
    header: args.has("no-header") ? false : args.has("header") || undefined,
    skip: args.integer("skip", 0),
    delimiter: characterFlag(args, "delimiter"),
    decimal: characterFlag(args, "decimal") as ReadOptions["decimal"],
    labelMap: mapFlag(args),
    resize: sizeFlag(args),
    missing: args.choice("missing", ["refuse", "interpolate"]),
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}
