/** Finds and reads a log's column of times. */
import { show } from "../text.ts";
import { type Cells, isNumeric, type NumberReader } from "./cells.ts";
import { findClocks, isPlainClock, wordsOf } from "./columns.ts";
import { badFile, placeOf } from "./files.ts";
import type { Clock, Note } from "./series.ts";
import {
  DATE_ORDERS,
  type DateOrder,
  hasDate,
  isStamp,
  stampReader,
  TIME_UNITS,
  type TimeUnit,
  unitOf,
  unitOfEpoch,
} from "./stamps.ts";
import { columnFinder, type Table } from "./table.ts";
import { countDirections, timelineOf } from "./timeline.ts";

export interface ClockOptions {
  /** The column of times, or null to take the rows as they come. Default: one with a name such as `time`. */
  readonly time?: string | null;
  /** The unit of times that are bare numbers, where neither the header nor their size says. Default: "s". */
  readonly timeUnit?: TimeUnit;
  /** How to read a date such as 03/05/2026, where the file leaves that open. */
  readonly dateOrder?: DateOrder;
  /** @internal Where the rate matters, times of an unknown form are refused, and this says what to do. */
  readonly rateAdvice?: string;
}

const DAY = TIME_UNITS.d;
/** A spreadsheet counts the days of this century from `first` to `last`. Taken for seconds, a row a minute is 1,440 Hz. */
const SERIAL = { first: 36_526, last: 73_051, leastRate: 1400 };
const IGNORE = "To take the rows as they come, set `time: null`.";

/** The column of times, after that of dates where the two are apart. Empty if there is none. */
export function findTimeColumns(table: Table, { time }: ClockOptions, features: readonly number[]): number[] {
  const { columns, sample } = table;
  const cellsOf = (column: number): string[] => sample.map(({ cells }) => (cells[column] ?? "").trim());
  const isSteady = (column: number): boolean => {
    const { rises, falls } = countDirections(Float64Array.from(cellsOf(column), (cell) => +cell.replace(",", ".")));
    return Math.min(rises, falls) <= (rises + falls) / 8 && (rises + falls > 0 || sample.length === 1);
  };
  const first = (column: number): string => (sample[0]?.cells[column] ?? "").trim();
  const stamped = [...columns.keys()].filter((column) => isStamp(first(column)));
  const isTime = (column: number): boolean =>
    isPlainClock(columns[column]) || stamped.includes(column) || (!features.includes(column) && isSteady(column));
  const isUnreadTime = (column: number): boolean =>
    /\d/.test(first(column)) && !isNumeric(first(column)) && new Set(cellsOf(column)).size > 1;
  if (time === null) return [];
  const named = findClocks(columns);
  const found =
    time === undefined ? (named.find(isTime) ?? stamped[0] ?? named.find(isUnreadTime)) : columnFinder(table)(time);
  if (found === undefined) return [];
  const day = stamped.find((column) => !first(column).includes(":"));
  const hour = stamped.find((column) => !hasDate(first(column)));
  const isPair = day !== undefined && hour !== undefined && (found === day || found === hour);
  return isPair && (Math.abs(day - hour) === 1 || wordsOf(columns[day]) === "date") ? [day, hour] : [found];
}

function secondsOf(times: Cells, read: (cell: string) => number | undefined): Float64Array {
  const seconds = new Float64Array(times.length);
  for (let row = 0; row < seconds.length; row++) seconds[row] = read(times.at(row)) ?? Number.NaN;
  return seconds;
}

function travelOf(seconds: Float64Array): number {
  return seconds.reduce((sum, time, i) => sum + (i && Math.abs(time - seconds[i - 1])), 0);
}

/** Of day-first and month-first, the order that fits every date or, if both do, that keeps the rows closer in time. */
function readStamps(path: string, times: Cells, given?: DateOrder): { seconds: Float64Array; dateOrder: DateOrder } {
  const isOpen = !given && /^\d\d?[-/. ]\d/.test(times.at(0));
  const [first, second] = (isOpen ? DATE_ORDERS : [given ?? "dmy"]).map((dateOrder) => {
    const seconds = secondsOf(times, stampReader(dateOrder));
    return { seconds, dateOrder, travel: travelOf(seconds), fault: seconds.findIndex(Number.isNaN) >>> 0 };
  });
  if (!second) return first;
  if (first.fault !== second.fault) return first.fault > second.fault ? first : second;
  if (Math.abs(first.travel - second.travel) > DAY / 2 && !times.at(0).includes(":")) {
    const advice = 'Say which, with `dateOrder: "dmy"` or `dateOrder: "mdy"`.';
    throw badFile(
      placeOf(path),
      `Its dates, such as ${show(times.at(0))}, could have the day or the month first.`,
      advice,
    );
  }
  return second.travel < first.travel - DAY / 2 ? second : first;
}

/** Times of day start again at midnight. */
function unwrapDays(seconds: Float64Array): void {
  for (let i = 1; i < seconds.length; i++) seconds[i] -= DAY * Math.round((seconds[i] - seconds[i - 1]) / DAY);
}

/** A table's column of times, as numbers. */
export interface Times extends Pick<Clock, "unit" | "dateOrder"> {
  /** Those of one trajectory's rows. They can be asked for once. */
  secondsAt(rows: Uint32Array): Float64Array;
  /** Refuses times that are in no order. */
  isNewestFirst(seconds: Float64Array): boolean;
  /** Where times state no unit: refuses a rate so high that they may be a spreadsheet's days, and notes a low one. */
  checkRate(rate?: number): void;
}

/** Gives nothing if the times have an unknown form, unless that form `isKnown` from other rows. */
export function readTimes(
  table: Table,
  columns: readonly number[],
  times: Cells,
  { numbers, options, note, isKnown }: { numbers: NumberReader; options: ClockOptions; note: Note; isKnown?: boolean },
): Times | undefined {
  const { path } = table;
  const column = columns[columns.length - 1];
  const [name, first] = [table.columns[column], times.at(0)];
  const stated = unitOf(table.units[column] ?? "") ?? unitOf(name);
  const isNumber = isNumeric(first) && (stated !== undefined || !isStamp(first));
  const { seconds: all, dateOrder } =
    !isNumber && (isStamp(first) || isStamp(times.at(times.length - 1)))
      ? readStamps(path, times, options.dateOrder)
      : { seconds: secondsOf(times, (cell) => numbers.read(cell, 0)), dateOrder: DATE_ORDERS[0] };
  const fault = all.findIndex(Number.isNaN);
  if (!isKnown && all.every(Number.isNaN)) {
    const written = [first, times.at(times.length - 1)].find((cell) => /\d/.test(cell));
    const cause = `Column ${show(name)} has times of an unknown form, such as ${show(written ?? first)}`;
    if (written && options.rateAdvice)
      throw badFile(placeOf(path), `${cause}, so the rate of its rows is unknown.`, options.rateAdvice);
    note(`${cause}. The rows are taken as they come.`);
    return undefined;
  }
  let row = 0;
  if (fault >= 0) {
    table.forEach((_, line) => {
      if (row++ < fault) return;
      throw badFile(placeOf(path, line), `Column ${show(name)} is ${show(times.at(fault))}, which is no time.`, IGNORE);
    });
  }
  const unit = isNumber ? (stated ?? TIME_UNITS[options.timeUnit as TimeUnit] ?? unitOfEpoch(all[0]) ?? 1) : 1;

  const isAssumed = isNumber && !stated && !options.timeUnit && !unitOfEpoch(all[0]);
  const mayBeDays = isAssumed && all[0] > SERIAL.first && all[0] < SERIAL.last;

  return {
    unit,
    dateOrder,
    secondsAt(rows) {
      const seconds = rows.length === all.length ? all : new Float64Array(rows.length);
      for (let i = 0; i < rows.length; i++) seconds[i] = all[rows[i]] * unit;
      if (!isNumber && !hasDate(first)) unwrapDays(seconds);
      return seconds;
    },
    checkRate(rate = 1) {
      if (isAssumed && rate < 0.9) note(`Column ${show(name)} states no unit of time, and is taken to count seconds.`);
      if (!mayBeDays || rate < SERIAL.leastRate) return;
      const cause = `Its times, such as ${show(first)}, could be seconds or a spreadsheet's days.`;
      throw badFile(placeOf(path), cause, 'Say which, with `timeUnit: "s"` or `timeUnit: "d"`.');
    },
    isNewestFirst(seconds) {
      const { rises, falls } = countDirections(seconds);
      if (Math.min(rises, falls) <= 1 + Math.max(rises, falls) / 3) return falls > rises;
      const cause = `The times in column ${show(name)} rise ${rises} times and fall ${falls} times. Sort the rows by time.`;
      const advice = `If it holds several recordings, name their column with \`trajectory\`. ${IGNORE}`;
      throw badFile(placeOf(path), cause, advice);
    },
  };
}

/** A trajectory's clock. Its `rows` of the table are put in the order of time. */
export function clockOf(times: Times, rows: Uint32Array, note: Note): Clock | undefined {
  const seconds = times.secondsAt(rows);
  if (times.isNewestFirst(seconds)) {
    seconds.reverse();
    rows.reverse();
    note("Its newest row comes first, so the rows are read, and counted, from the last.");
  }
  const timeline = timelineOf(seconds, rows);
  times.checkRate(timeline?.rate);
  return timeline && { ...timeline, unit: times.unit, dateOrder: times.dateOrder };
}
