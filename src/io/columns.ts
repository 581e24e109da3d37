/** What a log's columns hold, judged by their names and their values. */
import type { Dense } from "../arrays.ts";
import { CLAIM_KINDS } from "../gltl/claim.ts";
import { fold } from "./cells.ts";

/** Columns are known by their names, without units and in lower case with "_" between words. Best first. */
const CLOCKS = [
  /^(time|time_?stamps?|date_?time)$/,
  /^(time|timestamp|unix|elapsed)_|_(timestamp|stamp|elapsed)$/,
  /^(t|ts|t_[mun]?s|seconds?|secs?|ms|millis|milliseconds|micros|nanos|epoch?|elapsed|date)$|_time$/,
  /^(zeit|zeitstempel|temps|tiempo|tijd|tid|czas|время|時間|時刻|时间|시간)$/,
];
const TRAJECTORY = /^(trajectory|recording)(_id)?$/;
/** Answers, which must not become features whatever their values. */
const ANSWERS = new RegExp(
  `(^|_)(labels?|class|annotation)$|^label_|^(truth|ground_truth|gt|claim|formula|${CLAIM_KINDS.join("|")})$`,
);
const IDS = new RegExp(
  [
    "(^|_)(id|uuid|idx|seq)$|^(packet_counter|sub_frame)$|^unnamed(_|$)|^$",
    "^(index|row|record|frame|step|sample|tick|seq|sequence|counter)(_(index|number|no|num))?$",
    "^(subject|user|participant|person|session|trial|run|clip|episode|device|file|name|fold|split)(_(number|no|num))?$",
    "^(activity|target|category)(_code)?$",
  ].join("|"),
);

export function wordsOf(column: string): string {
  const words = column
    .normalize("NFKC")
    .replace(/[([].*/s, "")
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");
  return (fold(words).match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join("_");
}

/** The indices of the columns that are named like times, best first. A capital T is a temperature. */
export function findClocks(columns: readonly string[]): number[] {
  const words = columns.map((column) => (/^T($|\s*[([](?!m?s\b))/.test(column) ? "" : wordsOf(column)));
  return CLOCKS.flatMap((clock) => words.flatMap((name, i) => (clock.test(name) ? [i] : [])));
}

export function findClock(columns: readonly string[]): number {
  return findClocks(columns)[0] ?? -1;
}

/** Whether a column is called just "time", or the like. */
export function isPlainClock(column: string): boolean {
  return CLOCKS[0].test(wordsOf(column));
}

/** The index of the column that says which trajectory each row belongs to, or -1. */
export function findTrajectory(columns: readonly string[]): number {
  return columns.findIndex((column) => TRAJECTORY.test(wordsOf(column)));
}

export function isAnswer(column: string): boolean {
  return ANSWERS.test(wordsOf(column));
}

/** Whether a column's name suggests times, ids or labels. */
export function isBookkeeping(column: string): boolean {
  return findClock([column]) === 0 || findTrajectory([column]) === 0 || isAnswer(column) || IDS.test(wordsOf(column));
}

/** How a column's values move from row to row. The first three are shares of the steps. */
export interface Profile {
  readonly rises: number;
  readonly falls: number;
  readonly changes: number;
  readonly isWhole: boolean;
  readonly range: number;
  readonly isZero: boolean;
}

/** After this many steps, a column that is plainly a signal needs no more reading. */
const ENOUGH_STEPS = 4096;
/** Whole numbers within this range may be the codes of classes. */
const MOST_CODES = 32;
/** With fewer steps, a measurement could look like a clock or a code by chance. */
export const FEWEST_STEPS = 20;
/** A wider table is an embedding, where a few units may well stand still. */
const MOST_CHANNELS = 64;

export function profileOf(parts: readonly Dense[], column: number): Profile {
  let [steps, rises, falls, isWhole, low, high] = [0, 0, 0, true, Infinity, -Infinity];
  const isSignal = (): boolean => steps >= ENOUGH_STEPS && 8 * falls > steps && (!isWhole || 4 * falls > steps);
  for (const { data, shape } of parts) {
    const width = shape[1];
    for (let i = column; i < data.length && !isSignal(); i += width) {
      if (data[i] % 1) isWhole = false;
      if (data[i] < low) low = data[i];
      if (data[i] > high) high = data[i];
      if (i < width) continue;
      steps++;
      if (data[i] > data[i - width]) rises++;
      else if (data[i] < data[i - width]) falls++;
    }
  }
  const [up, down] = [rises / (steps || 1), falls / (steps || 1)];
  return { rises: up, falls: down, changes: up + down, isWhole, range: high - low, isZero: low === 0 && high === 0 };
}

/** Whether a column's values bear out a name that suggests times, ids or labels. */
export function isBookkept(column: string, { rises, falls, changes, isWhole, range }: Profile): boolean {
  // A counter may wrap around.
  const isSteady = Math.min(rises, falls) <= changes / 8;
  if (findClock([column]) === 0) return isSteady;
  if (!isBookkeeping(column)) return false;
  if (wordsOf(column) === "" || /^unnamed|^index$/.test(wordsOf(column))) return isWhole || isSteady;
  return isWhole && (isSteady || changes < 0.5 || range <= MOST_CODES || /(^|_)id$/.test(wordsOf(column)));
}

/** The first column whose values look like times, ids or labels whatever its name, and why. */
export function findSuspect(profiles: readonly Profile[]): { column: number; reason: string } | undefined {
  if (profiles.length === 1) return undefined;
  const hasSignal = profiles.length <= MOST_CHANNELS && profiles.some(({ changes }) => changes > 0.5);
  for (const [column, { rises, falls, changes, isWhole, isZero }] of profiles.entries()) {
    if (falls === 0 && rises > 0.5) return { column, reason: "only ever rises, like a time or a counter" };
    if (hasSignal && isWhole && !isZero && changes < 0.1) {
      return { column, reason: "holds whole numbers that seldom change, like an id or a label" };
    }
  }
  return undefined;
}

const SOURCES = /(^|_)(sensor|type|device|source|channel|stream|tag|node|marker|joint|subject|animal|id)(_name)?$/;
const MOST_SOURCES = 32;

/** Whether a column says which of several sources each row is from, where those take turns. */
export function isInterleaving(column: string, cells: readonly string[], times?: readonly string[]): boolean {
  const count = new Set(cells).size;
  const changes = cells.filter((cell, i) => i > 0 && cell !== cells[i - 1]).length;
  if (isAnswer(column) || count < 2 || count > Math.min(MOST_SOURCES, cells.length / 2) || changes <= count)
    return false;
  const isText = cells.every((cell) => /^\s*\p{L}/u.test(cell));
  const isNamed = SOURCES.test(wordsOf(column));
  if (isNamed && (isText || times) && changes >= cells.length / 8) return true;
  const isCycle = cells.every((cell, i) => i < count || cell === cells[i - count]);
  return isCycle && (times?.every((time, i) => i % count === 0 || time === times[i - 1]) ?? false);
}
