/** Annotations without a header: Audacity's labels, ELAN's tab-delimited export, and transcripts. */
import { show } from "../../text.ts";
import { fold, NUMBER } from "../cells.ts";
import { badFile, placeOf, readOpening, readText } from "../files.ts";
import { isStamp, stampReader } from "../stamps.ts";
import { textOf } from "../table.ts";
import { checkNoTimecode, type Entry, elapsed } from "./entry.ts";
import { CLAIM_ROLES, type Role } from "./roles.ts";
import type { Listed } from "./rows.ts";

/** Audacity gives a label's frequencies on a line that starts with a backslash, and ELAN its media on lines at the top. */
const NO_LABEL = /^([\s,;]*$|\\|# |"?#file:|```|sep=.$)/;

function isTime(cell: string): boolean {
  return NUMBER.test(cell) || isStamp(cell);
}

/** A spreadsheet may have saved the list with another delimiter, and other tools write Audacity's fields with spaces. */
function cellsOf(line: string): string[] {
  const spaced = /^ *(\d+[.,]\d+) +(\d+[.,]\d+) *(.*)$/.exec(line)?.slice(1);
  const cells = line.includes("\t") ? line.split("\t") : (spaced ?? line.split(line.includes(";") ? ";" : ","));
  return cells.map((cell) => cell.trim().replace(/^"(.*)"$/, (_, inner) => inner.replaceAll('""', '"')));
}

/** The lines that should be labels, with their numbers. Lines of one field at the top are a title. */
function linesOf(text: string): [string, number][] {
  const lines = text.split("\n").flatMap((line, i): [string, number][] => (NO_LABEL.test(line) ? [] : [[line, i + 1]]));
  const first = lines.findIndex(([line]) => cellsOf(line).filter(Boolean).length > 1);
  return first < 0 ? [] : lines.slice(first);
}

function readLine(line: string): Omit<Listed, "place"> | undefined {
  const all = cellsOf(line);
  // An export of several ELAN files ends each line with its own.
  const media = all.findIndex((cell, i) => i > 2 && /\.eaf$/i.test(cell));
  const cells = media < 0 ? all : all.slice(0, media);
  const seconds = (cell: string, unit = 1): number =>
    isStamp(cell) ? stampReader("dmy", true)(cell) : unit * Number(cell.replace(",", "."));
  if (cells.length >= 2 && !cells.slice(3).some(Boolean) && cells.slice(0, 2).every(isTime)) {
    return { extent: elapsed(seconds(cells[0]), seconds(cells[1])), label: textOf(cells[2] ?? "") };
  }
  // ELAN gives the tier, the participant, and then the start, the end and the duration, each in up to four forms.
  const first = cells.findIndex(isTime);
  const formOf = (cell: string): string => (isTime(cell) ? cell.replace(/^.*e.*/i, ".").replace(/\d+/g, "") : "none");
  const second = cells.findIndex((cell, i) => first >= 0 && i > first && formOf(cell) === formOf(cells[first]));
  const words = cells.findIndex((cell, i) => i > second && !isTime(cell));
  if (first > 2 || (first === 1 && !line.includes("\t")) || second < 0 || second === cells.length - 1) return undefined;
  if (first === 0 && (words < 0 || !line.includes("\t"))) return undefined;
  const unit = formOf(cells[first]) === "" && first > 0 ? 1e-3 : 1;
  const label = textOf(cells.at(words) as string);
  return {
    extent: elapsed(seconds(cells[first], unit), seconds(cells[second], unit)),
    label,
    tier: first > 0 ? cells[0] : undefined,
    media: all[media],
  };
}

/** A header has no times in it, and a slip in the first line must not make it one. */
export function isLabelList(path: string, encoding?: string): boolean {
  const opening = readOpening(path, encoding);
  const [first = "", second = first] = linesOf(opening).map(([line]) => line);
  const cells = cellsOf(first);
  // A transcript may be "1, 2, 3", and a log's header "id,0,1,2,satisfies".
  if (!/[\t;]|\d[.:]\d|,\d+,\p{L}/u.test(first) || cells.some((cell) => CLAIM_ROLES.includes(fold(cell) as Role)))
    return false;
  return cells.some(isTime) && (readLine(first) ?? readLine(second)) !== undefined;
}

export function readLabelList(path: string, encoding?: string): Listed[] {
  return linesOf(readText(path, encoding)).map(([line, number]) => {
    const [entry, place] = [readLine(line), placeOf(path, number)];
    checkNoTimecode(cellsOf(line).find(isTime) ?? "", place);
    if (entry?.extent?.times?.every((time) => Number.isFinite(time?.value))) return { ...entry, place };
    throw badFile(place, `${show(line)} is not a start, an end and a label, with tabs between them.`);
  });
}

/** The words of a transcript, without the punctuation around them. */
export function readTranscript(path: string, encoding?: string): Entry[] {
  const text = readText(path, encoding).normalize();
  const words = text.match(/[\p{L}\p{N}](?:[^\s,;]*[\p{L}\p{M}\p{N}])?/gu);
  if (!words) throw badFile(placeOf(path), "It has no words. Write what is said, in order.");
  const isTimed = /^\d+ +\d+ +\S+.*\n\d{3,} +\d+ +\S/.test(text);
  if (isTimed)
    throw badFile(
      placeOf(path),
      "It has times of no stated unit. Put the line start_row,end_row,label above them, and commas between.",
    );
  const timed = text.split("\n").findIndex((line) => /\d[.:]\d+\s*(\t|-->)|\t\d+[.:]\d/.test(line));
  if (timed >= 0)
    throw badFile(
      placeOf(path, timed + 1),
      "It has times in a layout that is not known. Give it a header with start_time, end_time and label.",
    );
  return [{ place: placeOf(path), words }];
}
