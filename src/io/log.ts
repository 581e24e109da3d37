/** Tables with a row for each step. */
import type { Dense } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import { toStored } from "./binary.ts";
import { type Cells, fold, MISSING, NUMBER, NumberReader, TextColumn } from "./cells.ts";
import { type ClockOptions, clockOf, findTimeColumns, readTimes, type Times } from "./clock.ts";
import {
  FEWEST_STEPS,
  findSuspect,
  findTrajectory,
  isAnswer,
  isBookkeeping,
  isBookkept,
  isInterleaving,
  profileOf,
} from "./columns.ts";
import { badFile, placeOf, tooLarge } from "./files.ts";
import { isValue, type Row, reachOf } from "./layout.ts";
import { pivot } from "./pivot.ts";
import type { Note, Series } from "./series.ts";
import { isStamp } from "./stamps.ts";
import { columnFinder, openTable, type Table, type TableOptions } from "./table.ts";

export interface LogOptions extends TableOptions, ClockOptions {
  /** The columns to read, in this order. Default: those of numbers, other than times, ids and labels. */
  readonly features?: readonly string[];
  /** More columns to leave out of that default, where a file has them. */
  readonly ignore?: readonly string[];
  /** The propositions. A column of 0s and 1s that is named after one holds its labels, and is left out too. */
  readonly names?: readonly string[];
  /** The column that says which trajectory a row belongs to. Default: `trajectory` or `recording`, if there is one. */
  readonly trajectory?: string;
  /** The column that says which sensor a row is from, where several take turns. Their rows are put side by side. */
  readonly pivot?: string;
  /** A column to give as `labels`, where a file has it. */
  readonly labels?: string;
  /** With "interpolate", a blank cell is read as NaN, for `learn` to fill. Default: "refuse". */
  readonly missing?: "refuse" | "interpolate";
}

/** The indices of the columns that are not features, or -1. */
interface Roles {
  readonly id: number;
  readonly sensor: number;
  readonly label: number;
  readonly time: readonly number[];
}

/** What was seen in a column that may be a feature. */
interface Tally {
  readonly index: number;
  hasNumbers: boolean;
  /** Whether it could be a proposition's labels. */
  isFlag: boolean;
  fault?: { readonly cell: string; readonly line: number; readonly isMissing: boolean };
}

/** The rows of one trajectory and sensor, as runs [start, end) of the table's rows. */
interface Group {
  readonly id?: string;
  readonly sensor?: string;
  readonly runs: [number, number][];
}

/** A table's rows, with a value for each tally. */
interface Body {
  readonly values: Float64Array;
  readonly count: number;
  readonly groups: readonly Group[];
  readonly times: Cells;
  readonly labels: Cells;
}

/** A cell that was meant as a number, such as "1,234.5", "12 kg" or "x:0.5", but not a date. */
const NUMBER_LIKE = /^\s*[-+−([]?\d+([.,]\d|[\d\s]*[^\d_]{0,8}$)|[\s:=>[$€][-+−]?\d+[.,]\d+\W*$/;
/** Read only in a column that was asked for, since one of these is as likely to be a label as a measurement. */
const TRUTHS = new Map(["false", "true", "no", "yes", "off", "on"].map((word, i) => [word, i % 2]));
const MOST_NUMBERS = 2 ** 28;

function rolesOf(table: Table, options: LogOptions, features: readonly number[]): Roles {
  const { columns } = table;
  const indexOf = (name?: string): number => (name === undefined ? -1 : columns.map(fold).indexOf(fold(name)));
  return {
    id: options.trajectory === undefined ? findTrajectory(columns) : indexOf(options.trajectory),
    sensor: options.pivot === undefined ? -1 : columnFinder(table)(options.pivot),
    label: indexOf(options.labels),
    time: findTimeColumns(table, options, features),
  };
}

/** The columns that are free to be features, or to show that rows are interleaved. */
function unclaimed({ columns }: Table, { id, sensor, label, time }: Roles, { ignore = [] }: LogOptions): number[] {
  const [taken, ignored] = [new Set([id, sensor, label, ...time]), new Set(ignore.map(fold))];
  return [...columns.keys()].filter((i) => !taken.has(i) && !ignored.has(fold(columns[i])) && !isAnswer(columns[i]));
}

function checkOneSource({ path, columns, sample }: Table, roles: Roles, free: readonly number[]): void {
  const rows = sample.filter(({ cells }) => cells[roles.id] === sample[0].cells[roles.id]);
  const cellsOf = (column: number): string[] => rows.map(({ cells }) => cells[column] ?? "");
  const times = roles.time.length > 0 ? cellsOf(roles.time[roles.time.length - 1]) : undefined;
  const column = free.find((i) => isInterleaving(columns[i], cellsOf(i), times));
  if (column === undefined) return;
  const cause = `Its rows take turns between the sources in column ${show(columns[column])}.`;
  const advice =
    "Name that column as `pivot` to put them side by side, as `trajectory` to keep them apart, or in `ignore`.";
  throw badFile(placeOf(path), cause, advice);
}

function gather(
  table: Table,
  roles: Roles,
  tallies: readonly Tally[],
  numbers: NumberReader,
  options: LogOptions,
): Body {
  const [width, keepGaps] = [tallies.length, options.missing === "interpolate"];
  const [times, labels] = [new TextColumn(), new TextColumn()];
  const {
    id: idAt,
    sensor: sensorAt,
    time: [time, hour],
  } = roles;
  const groups = new Map<string, Group>();
  // Room that is never written takes no memory, and growing would briefly take twice as much.
  let values = new Float64Array(Math.min(MOST_NUMBERS, 2 * table.expectedRows * width));
  let [count, run]: [number, number[]] = [0, []];
  let previous: string[] = [];

  function startRun(cells: readonly string[], line: number): [number, number] {
    const [id, sensor] = [idAt, sensorAt].map((column) => {
      const name = column < 0 ? undefined : cells[column].trim().normalize();
      if (name !== "") return name;
      throw badFile(placeOf(table.path, line), `Column ${show(table.columns[column])} is blank. Fill it in.`);
    });
    const group = groups.get(`${id}\n${sensor}`) ?? { id, sensor, runs: [] };
    groups.set(`${id}\n${sensor}`, group);
    return group.runs[group.runs.push([count, count]) - 1];
  }

  table.forEach((cells, line) => {
    const isNew =
      (idAt >= 0 && cells[idAt] !== previous[idAt]) || (sensorAt >= 0 && cells[sensorAt] !== previous[sensorAt]);
    if (count === 0 || isNew) run = startRun(cells, line);
    previous = cells;
    const at = count * width;
    run[1] = ++count;
    if (at + width > values.length) {
      if (at + width > MOST_NUMBERS) throw tooLarge(table.path, "has more numbers", `${MOST_NUMBERS}`);
      const grown = new Float64Array(Math.min(MOST_NUMBERS, 2 * (at + width)));
      grown.set(values);
      values = grown;
    }
    for (let i = 0; i < width; i++) {
      const tally = tallies[i];
      const cell = cells[tally.index];
      const value = numbers.read(cell, line) ?? (options.features && TRUTHS.get(fold(cell)));
      const isMissing = Number.isNaN(value);
      if (value === undefined || (isMissing && !keepGaps)) tally.fault ??= { cell, line, isMissing };
      tally.hasNumbers ||= value === undefined ? NUMBER_LIKE.test(cell) && !isStamp(cell) : !isMissing;
      tally.isFlag &&= value === 0 || value === 1 || isMissing;
      values[at + i] = value ?? Number.NaN;
    }
    if (time !== undefined) {
      const cell = hour === undefined ? cells[time].trim() : `${cells[time].trim()} ${cells[hour].trim()}`;
      // Times bear on what the decimal mark is, and only here is their line known.
      if (count <= table.sample.length) numbers.read(cell, line);
      times.push(cell);
    }
    if (roles.label >= 0) labels.push(cells[roles.label].trim());
  });
  return { values, count, groups: [...groups.values()], times, labels };
}

function checkTally({ path, columns }: Table, { index, fault }: Tally): void {
  if (!fault) return;
  const [place, column] = [placeOf(path, fault.line), `Column ${show(columns[index])}`];
  if (fault.isMissing)
    throw badFile(place, `${column} has no value.`, 'Fill it in, or train with `missing: "interpolate"`.');
  const cause = `${column} is ${show(fault.cell)}, which is not a plain number.`;
  throw badFile(place, cause, "Correct it, remove the row, or leave the column out with `ignore`.");
}

/** Moves row `order[i]` to row i, in place. */
function permute(values: Float64Array, width: number, order: Uint32Array): void {
  const isPlaced = new Uint8Array(order.length);
  const held = new Float64Array(width);
  for (let start = 0; start < order.length; start++) {
    if (isPlaced[start] || order[start] === start) continue;
    for (let c = 0; c < width; c++) held[c] = values[start * width + c];
    for (let row = start; !isPlaced[row]; row = order[row]) {
      isPlaced[row] = 1;
      if (order[row] === start) values.set(held, row * width);
      else values.copyWithin(row * width, order[row] * width, (order[row] + 1) * width);
    }
  }
}

/** Keeps only the columns `kept` of rows that are `width` wide, in place. */
function narrow({ values, count }: Body, width: number, kept: readonly number[]): Float64Array {
  if (kept.length < width) {
    for (let row = 0, at = 0; row < count; row++)
      for (const column of kept) values[at++] = values[row * width + column];
  }
  const length = count * kept.length;
  return values.length > MOST_NUMBERS / 32 ? values.subarray(0, length) : values.slice(0, length);
}

/** The positions of the tallies that are measurements. */
function chooseFeatures({ path, columns }: Table, tallies: readonly Tally[], parts: readonly Dense[]): number[] {
  const measured = tallies.flatMap(({ index, hasNumbers, isFlag, fault }, i) => {
    const [name, profile] = [columns[index], profileOf(parts, i)];
    const isCode = fault && !fault.isMissing && isBookkeeping(name) && profile.isWhole;
    return hasNumbers && !isFlag && !isCode && !isBookkept(name, profile) ? [{ i, name, profile, fault }] : [];
  });
  if (measured.length === 0) {
    const cause = `It has no column of measurements among ${columns.slice(0, 8).map(show).join(", ")}.`;
    throw badFile(
      placeOf(path),
      cause,
      "List them with `features`, or if the fields are split wrongly give `delimiter`.",
    );
  }
  const steps = parts.reduce((sum, { shape }) => sum + shape[0] - 1, 0);
  const isJudged = steps >= FEWEST_STEPS && !measured.some(({ fault }) => fault);
  // A tracker's confidence may be 1 throughout.
  const judged = measured.filter(({ name }) => !name.endsWith(" likelihood"));
  const suspect = isJudged ? findSuspect(judged.map(({ profile }) => profile)) : undefined;
  if (!suspect) return measured.map(({ i }) => i);
  throw new TempogradError(
    "bad-option",
    `${placeOf(path)}: Column ${show(judged[suspect.column].name)} ${suspect.reason}.`,
    {
      advice: "Leave it out with `ignore`, name it as `time` or `labels`, or list the columns to read with `features`.",
    },
  );
}

/** The features of a pivoted log are named for their sensors, and are picked after the pivot. */
function wantedOf({ pivot, features }: LogOptions): readonly string[] | undefined {
  return pivot === undefined ? features : undefined;
}

/** Reads a table with a row for each step, of one trajectory or of many. */
export function readLog(path: string, options: LogOptions = {}, note: Note = () => {}): Series[] {
  return readTable(openTable(path, options, { expected: wantedOf(options) }), options, note);
}

/** Reads a table's rows a few at a time, as they come. */
export interface RowReader {
  readonly table: Table;
  /** The number of features, and the column of trajectories, or −1. */
  readonly width: number;
  readonly id: number;
  /** `times` is absent unless there are times, and `stamps` unless their form is known. */
  read(rows: readonly Row[]): { values: Float64Array; times?: Cells; stamps?: Times };
}

/** Without `features`, it reads the free columns if they are `width` in all, and otherwise those that a file would give. */
export function rowReader(table: Table, width: number, options: LogOptions, note: Note): RowReader {
  const find = columnFinder(table);
  const reach = reachOf(table.hasHeader ? table.columns : table.sample[0].cells);
  const free = unclaimed(table, rolesOf(table, options, []), options).filter((i) => i < reach || i < width);
  const chosen = (): number[] =>
    (readTable(table, options, () => {})[0].features ?? []).map((name) =>
      table.columns.includes(name) ? find(name) : Number(name) - 1,
    );
  const listed = options.features?.map(find) ?? (free.length === width ? free : chosen());
  const roles = rolesOf(table, options, listed);
  checkOneSource(
    table,
    roles,
    unclaimed(table, roles, options).filter((i) => !listed.includes(i)),
  );
  const numbers = new NumberReader(table, options.decimal);
  const isKnown =
    roles.time.length > 0 && table.sample.some(({ cells }) => roles.time.every((i) => isValue(cells[i] ?? "")));
  function read(rows: readonly Row[]): ReturnType<RowReader["read"]> {
    const forEach: Table["forEach"] = (visit) => {
      for (const { cells, line } of rows) visit(cells, line);
    };
    const part = { ...table, expectedRows: rows.length, forEach };
    const tallies = listed.map((index): Tally => ({ index, hasNumbers: false, isFlag: false }));
    const { values, times } = gather(part, roles, tallies, numbers, options);
    for (const tally of tallies) checkTally(table, tally);
    const stamps =
      times.length > 0 ? readTimes(part, roles.time, times, { numbers, options, note, isKnown }) : undefined;
    numbers.finish();
    return { values: values.subarray(0, rows.length * listed.length), times: times.length ? times : undefined, stamps };
  }
  return { table, width: listed.length, id: roles.id, read };
}

function readTable(table: Table, options: LogOptions, note: Note): Series[] {
  const { path, columns, sample } = table;
  const find = columnFinder(table);
  const listed = wantedOf(options)?.map(find);
  const roles = rolesOf(table, options, listed ?? []);
  const [free, isListed] = [unclaimed(table, roles, options), new Set(listed)];
  if (roles.sensor < 0)
    checkOneSource(
      table,
      roles,
      free.filter((i) => !isListed.has(i)),
    );
  if (table.preamble) note(`The title or preamble, up to line ${table.preamble}, is passed over.`);

  const isWords = (cell = ""): boolean => !MISSING.test(cell) && !/\d/.test(cell);
  const mayHoldNumbers = (i: number): boolean => sample.length < 100 || !sample.every(({ cells }) => isWords(cells[i]));
  const names = new Set(options.names?.filter((name) => !NUMBER.test(name)).map(fold));
  const tallies = (listed ?? free.filter(mayHoldNumbers).map((i) => (columns[i] === "" ? i : find(columns[i])))).map(
    (index): Tally => ({ index, hasNumbers: false, isFlag: names.has(fold(columns[index])) }),
  );
  const numbers = new NumberReader(table, options.decimal);
  const body = gather(table, roles, tallies, numbers, options);
  numbers.finish();
  const stamps =
    roles.time.length > 0 ? readTimes(table, roles.time, body.times, { numbers, options, note }) : undefined;
  numbers.finish();

  const order = new Uint32Array(body.count);
  let filled = 0;
  const groups = body.groups.map(({ id, sensor, runs }) => {
    const start = filled;
    for (const [first, end] of runs) for (let row = first; row < end; row++) order[filled++] = row;
    const rows = order.subarray(start, filled);
    return { id, sensor, start, rows, clock: stamps && clockOf(stamps, rows, note) };
  });
  permute(body.values, tallies.length, order);
  const partsOf = (values: Float64Array, width: number): Dense[] =>
    groups.map(({ start, rows: { length } }) => ({
      data: values.subarray(start * width, (start + length) * width),
      shape: [length, width],
    }));

  const kept = listed ? [...listed.keys()] : chooseFeatures(table, tallies, partsOf(body.values, tallies.length));
  for (const i of kept) checkTally(table, tallies[i]);
  const features = kept.map((i) => columns[tallies[i].index] || `${tallies[i].index + 1}`);
  const chosen = new Set(features);
  const leftOut = columns.filter((column) => column && !chosen.has(column));
  const series = partsOf(narrow(body, tallies.length, kept), kept.length).map((part, i) => {
    const { id, sensor, rows, clock } = groups[i];
    const [times, labels] = [body.times, body.labels].map((cells) =>
      cells.length > 0 ? { length: rows.length, at: (row: number) => cells.at(rows[row]) } : undefined,
    );
    return { id, sensor, frames: toStored(part), rate: clock?.rate, clock, times, labels, features, leftOut };
  });
  return roles.sensor < 0 ? series : pivot(path, series, options.features);
}
