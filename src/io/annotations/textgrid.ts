/** Praat's TextGrid, in its long and short text forms. */
import { printable } from "../../text.ts";
import { badFile, placeOf, readText } from "../files.ts";
import { type Entry, elapsed, labelOf, type TimedLabel } from "./entry.ts";

/** Both forms hold the same strings and numbers. The long one adds names, indices in brackets, and comments after "!". */
const TOKEN = /"([^"]*(?:""[^"]*)*)"|\[\d*\]|!.*|(?<![^\s=])(-?\.?\d\S*)|\n/g;

export function readTextGrid(path: string, encoding?: string): Entry[] {
  const tokens = readText(path, encoding).matchAll(TOKEN);
  let line = 1;
  function next<T extends "text" | "number">(kind: T): T extends "text" ? string : number {
    for (let token = tokens.next(); !token.done; token = tokens.next()) {
      const [whole, text, number] = token.value;
      line += whole.split("\n").length - 1;
      if (text === undefined && number === undefined) continue;
      const value = kind === "text" ? text?.replaceAll('""', '"') : Number(number?.replace(",", "."));
      if (value === undefined || (kind === "number" && !Number.isFinite(value))) break;
      return value as T extends "text" ? string : number;
    }
    throw badFile(
      placeOf(path, line),
      `A TextGrid has ${kind === "text" ? "quoted text" : "a number"} here. Save it again from Praat, as a text file.`,
    );
  }
  if (!next("text").startsWith("ooTextFile") || next("text") !== "TextGrid") {
    throw badFile(placeOf(path), "It is not a TextGrid. Save it from Praat as a text file.");
  }
  const count = (): number => [next("number"), next("number"), next("number")][2];
  const entries: Entry[] = [];
  for (let tiers = count(); tiers > 0; tiers--) {
    const [isPoints, tier] = [next("text") === "TextTier", next("text")];
    for (let marks = count(); marks > 0; marks--) {
      const start = next("number");
      const [extent, label] = [elapsed(start, isPoints ? start : next("number")), next("text").trim()];
      entries.push({ place: placeOf(path, line), extent, label, tier });
    }
  }
  if (![...tokens].some(([, text]) => text !== undefined)) return entries;
  throw badFile(placeOf(path, line), "More follows than its sizes promise. Save it again from Praat.");
}

/** Praat wants intervals that cover the whole time, so blank ones fill the gaps. */
export function formatTextGrid(labels: readonly TimedLabel[]): string {
  const intervals = labels
    .flatMap(({ startTime, endTime, names }, i): [number, number, string][] => {
      const before = labels[i - 1]?.endTime ?? 0;
      return [
        [before, startTime, ""],
        [startTime, endTime, labelOf(names)],
      ];
    })
    .filter(([start, end]) => start < end);
  const range = (indent: string, start = 0, end = labels.at(-1)?.endTime ?? 0): string =>
    `${indent}xmin = ${start}\n${indent}xmax = ${end}`;
  return [
    'File type = "ooTextFile"\nObject class = "TextGrid"\n',
    range(""),
    "tiers? <exists>\nsize = 1\nitem []:\n    item [1]:",
    '        class = "IntervalTier"\n        name = "label"',
    range(" ".repeat(8)),
    `        intervals: size = ${intervals.length}`,
    ...intervals.flatMap(([start, end, text], i) => [
      `        intervals [${i + 1}]:`,
      range(" ".repeat(12), start, end),
      `            text = "${printable(text).replaceAll('"', '""')}"`,
    ]),
    "",
  ].join("\n");
}
