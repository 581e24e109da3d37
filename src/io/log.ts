import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import { type StoredArray, toStored } from "./binary.ts";
import { NumberReader } from "./cells.ts";
import { findClock, findSuspect, findTrajectory, isBookkeeping } from "./columns.ts";
import { badFile, placeOf } from "./files.ts";
import { columnFinder, fold, NUMBER, openTable, type Table } from "./table.ts";

export interface LogOptions {
  /** The columns to read, in this order. Default: those of numbers, other than times, ids and labels. */
  readonly features?: readonly string[];
  /** More columns to leave out of that default, where a file has them. */
  readonly ignore?: readonly string[];
  /** The propositions. A column of 0s and 1s that is named after one holds its labels, and is left out too. */
  readonly names?: readonly string[];
  /** The column that says which trajectory a row belongs to. Default: `trajectory` or `recording`, if there is one. */
  readonly trajectory?: string;
  /** The column of times. Default: one with a name such as `time` or `timestamp`. */
  readonly time?: string;
  /** A column to give as `labels`, where a file has it. */
  readonly labels?: string;
  /** With "interpolate", a blank cell is read as NaN, for `learn` to fill. Default: "refuse". */
  readonly missing?: "refuse" | "interpolate";
}

/** Consecutive steps, as they came from a file. */
export interface Trajectory {
  /** Its value in the trajectory column. */
  readonly id?: string;
  readonly frames: StoredArray;
  /** For each row, as the file writes them. */
  readonly times?: readonly string[];
  readonly labels?: readonly string[];
}

export interface Log {
  readonly trajectories: readonly Trajectory[];
  /** The columns that were read, and the others. */
  readonly features: readonly string[];
  readonly leftOut: readonly string[];
}

interface Roles {
  readonly id: number;
  readonly clock: number;
  readonly label: number;
}

interface Rows {
  values: Float64Array;
  count: number;
  readonly times: string[];
  readonly labels: string[];
}

/** What was seen in a column that may be a feature. */
interface Tally {
  readonly index: number;
  hasNumbers: boolean;
  /** Whether it could be a proposition's labels. */
  isFlag: boolean;
  fault?: { readonly cell: string; readonly line: number; readonly isMissing: boolean };
}

/** A cell that was meant as a number, such as "1,234.5" or "12 kg", but not a date. */
const NUMBER_LIKE = /^\s*[-+−(]?\d(?!\d*[-/:]\d)/;

function candidates(table: Table, { features, ignore = [] }: LogOptions, taken: readonly number[]): number[] {
  const find = columnFinder(table);
  if (features) return features.map(find);
  const ignored = new Set(ignore.map(fold));
  const isCandidate = (column: string, i: number): boolean =>
    !isBookkeeping(column) && !ignored.has(fold(column)) && !taken.includes(i);
  return table.columns.filter(isCandidate).map(find);
}

function checkTally({ path, columns }: Table, { index, fault }: Tally): void {
  if (!fault) return;
  const cause = fault.isMissing
    ? "has no value. Fill it in, or set `missing` to interpolate."
    : `is ${show(fault.cell)}, which is not a plain number. Correct it, remove the row, or leave the column out.`;
  throw badFile(placeOf(path, fault.line), `Column ${show(columns[index])} ${cause}`);
}

/** Claims are about order, so a log that is newest first or sorted by something else would teach wrong labels. */
function checkOrder(path: string, times: readonly string[]): void {
  const isDate = /^\d{4}[-/]\d\d[-/]\d\d/.test(times[0]);
  const keys = isDate ? times : times.map((time) => Number(time.replace(",", ".")));
  let [rises, falls, example] = [0, 0, 0];
  for (let i = 1; i < keys.length; i++) {
    if (keys[i] > keys[i - 1]) rises++;
    else if (keys[i] < keys[i - 1] && falls++ === 0) example = i;
  }
  // Clocks jitter and wrap around, so a few steps back are no fault.
  if (falls <= rises / 3) return;
  const cause = `Its times run backwards, as from ${show(times[example - 1])} to ${show(times[example])}`;
  throw badFile(placeOf(path), `${cause}. Sort the rows by time, oldest first.`);
}

/** The columns `kept` of rows that are `width` wide. */
function pack({ values, count }: Rows, width: number, kept: readonly number[]): StoredArray {
  const data = new Float64Array(count * kept.length);
  for (let row = 0, at = 0; row < count; row++) for (const column of kept) data[at++] = values[row * width + column];
  return toStored({ data, shape: [count, kept.length] });
}

/** The indices of the columns that are not features, or -1. */
function rolesOf(table: Table, { trajectory, time, labels }: LogOptions): Roles {
  const { columns } = table;
  const indexOf = (name?: string): number => (name === undefined ? -1 : columns.map(fold).indexOf(fold(name)));
  return {
    id: trajectory === undefined ? findTrajectory(columns) : indexOf(trajectory),
    clock: time === undefined ? findClock(columns) : columnFinder(table)(time),
    label: indexOf(labels),
  };
}

/** Each trajectory's rows, with a value for each tally. */
function gather(table: Table, roles: Roles, tallies: Tally[], keepGaps: boolean): Map<string | undefined, Rows> {
  const width = tallies.length;
  const numbers = new NumberReader(table);
  const groups = new Map<string | undefined, Rows>();
  table.forEach((cells, line) => {
    const id = roles.id < 0 ? undefined : cells[roles.id].trim().normalize();
    if (id === "") {
      throw badFile(placeOf(table.path, line), `Column ${show(table.columns[roles.id])} is blank. Fill it in.`);
    }
    const rows = groups.get(id) ?? { values: new Float64Array(width), count: 0, times: [], labels: [] };
    if (rows.count === 0) groups.set(id, rows);
    const at = rows.count++ * width;
    if (at === rows.values.length) {
      const grown = new Float64Array(2 * at);
      grown.set(rows.values);
      rows.values = grown;
    }
    for (let i = 0; i < width; i++) {
      const tally = tallies[i];
      const cell = cells[tally.index];
      const value = numbers.read(cell, line);
      const isMissing = Number.isNaN(value);
      if (value === undefined || (isMissing && !keepGaps)) tally.fault ??= { cell, line, isMissing };
      tally.hasNumbers ||= value === undefined ? NUMBER_LIKE.test(cell) : !isMissing;
      tally.isFlag &&= value === 0 || value === 1 || isMissing;
      rows.values[at + i] = value ?? Number.NaN;
    }
    if (roles.clock >= 0) rows.times.push(cells[roles.clock].trim());
    if (roles.label >= 0) rows.labels.push(cells[roles.label].trim());
  });
  numbers.finish();
  return groups;
}

/** Reads a CSV file with a row for each step, of one trajectory or of many. */
export function readLog(path: string, options: LogOptions = {}): Log {
  const table = openTable(path, { expected: options.features });
  const { columns } = table;
  const roles = rolesOf(table, options);
  const names = new Set(options.names?.filter((name) => !NUMBER.test(name)).map(fold));
  const tallies = candidates(table, options, Object.values(roles)).map(
    (index): Tally => ({ index, hasNumbers: false, isFlag: names.has(fold(columns[index])) }),
  );
  const groups = gather(table, roles, tallies, options.missing === "interpolate");

  const kept = tallies.flatMap(({ hasNumbers, isFlag }, i) => (options.features || (hasNumbers && !isFlag) ? [i] : []));
  if (kept.length === 0) {
    throw badFile(placeOf(path), `It has no column of measurements among ${columns.slice(0, 8).map(show).join(", ")}.`);
  }
  for (const i of kept) checkTally(table, tallies[i]);
  const trajectories = Array.from(groups, ([id, rows]): Trajectory => {
    checkOrder(path, rows.times);
    const [times, labels] = [rows.times, rows.labels].map((cells) => (cells.length > 0 ? cells : undefined));
    return { id, frames: pack(rows, tallies.length, kept), times, labels };
  });
  const features = kept.map((i) => columns[tallies[i].index]);
  const suspect = options.features ? undefined : findSuspect(trajectories.map(({ frames }) => frames));
  if (suspect) {
    const cause = `Column ${show(features[suspect.column])} ${suspect.reason}`;
    throw new TempogradError(
      "bad-option",
      `${placeOf(path)}: ${cause}. Leave it out with \`ignore\`, or list the columns to read with \`features\`.`,
    );
  }
  const chosen = new Set(features);
  return { trajectories, features, leftOut: columns.filter((column) => column && !chosen.has(column)) };
}
