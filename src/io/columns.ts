import type { Dense } from "../arrays.ts";
import { CLAIM_KINDS } from "../gltl/claim.ts";
import { fold } from "./table.ts";

/** Columns are known by their names, without units and in lower case with "_" between words. Best first. */
const CLOCKS = [
  /^(time|time_?stamp|date_?time)$/,
  /^(time|timestamp|unix|elapsed)_|_(timestamp|elapsed)$/,
  /^(t|ts|t_m?s|seconds?|secs?|ms|millis|milliseconds|micros|nanos|epoch|elapsed|date)$|_time$/,
];
const TRAJECTORY = /^(trajectory|recording)(_id)?$/;
const NOT_MEASURED = new RegExp(
  [
    "(^|_)(id|uuid|idx|label|labels|class|annotation)$",
    "^(label|unnamed)(_|$)",
    "^(index|row|frame|step|sample|tick|seq|sequence|counter)(_(index|number|no|num))?$",
    "^(subject|user|participant|person|session|trial|run|clip|episode|device|file|name|fold|split)(_(number|no|num))?$",
    "^(activity|target|category|truth|ground_truth|gt|claim|formula)(_code)?$",
    `^(${CLAIM_KINDS.join("|")}|)$`,
  ].join("|"),
);

function wordsOf(column: string): string {
  const words = column.replace(/[([].*/, "").replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");
  return (fold(words).match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join("_");
}

/** The index of the column of times, or -1. A capital T is a temperature. */
export function findClock(columns: readonly string[]): number {
  const found = CLOCKS.map((clock) => columns.findIndex((column) => column !== "T" && clock.test(wordsOf(column))));
  return found.find((index) => index >= 0) ?? -1;
}

/** The index of the column that says which trajectory each row belongs to, or -1. */
export function findTrajectory(columns: readonly string[]): number {
  return columns.findIndex((column) => TRAJECTORY.test(wordsOf(column)));
}

/** Whether a column's name says that it holds times, ids or labels. */
export function isBookkeeping(column: string): boolean {
  return findClock([column]) === 0 || findTrajectory([column]) === 0 || NOT_MEASURED.test(wordsOf(column));
}

/** With fewer rows, a measurement could look like a clock or a code by chance. */
const FEWEST_ROWS = 20;
/** A wider table is an embedding, where a few units may well stand still. */
const MOST_CHANNELS = 64;

/** The first column whose values look like times, ids or labels whatever its name, and why. */
export function findSuspect(parts: readonly Dense[]): { column: number; reason: string } | undefined {
  const [, width] = parts[0].shape;
  const steps = parts.reduce((sum, { shape }) => sum + shape[0] - 1, 0);
  if (steps < FEWEST_ROWS || width === 1) return undefined;
  const profiles = Array.from({ length: width }, (_, column) => {
    const profile = { rises: 0, changes: 0, whole: true, zero: true };
    for (const { data } of parts) {
      for (let i = column + width; i < data.length; i += width) {
        if (data[i] > data[i - width]) profile.rises++;
        if (data[i] !== data[i - width]) profile.changes++;
        profile.whole &&= Number.isInteger(data[i]);
        profile.zero &&= data[i] === 0;
      }
    }
    return profile;
  });
  const hasSignal = width <= MOST_CHANNELS && profiles.some(({ changes }) => changes > steps / 2);
  for (const [column, { rises, changes, whole, zero }] of profiles.entries()) {
    if (rises === changes && rises > steps / 2) return { column, reason: "only ever rises, like a time or a counter" };
    if (hasSignal && whole && !zero && changes < steps / 10) {
      return { column, reason: "holds whole numbers that seldom change, like an id or a label" };
    }
  }
  return undefined;
}
