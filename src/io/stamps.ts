/** Times as files write them: numbers in some unit, times of day, and dates. */
import { utc } from "@date-fns/utc";
import { parse } from "date-fns/parse";
import { fold } from "./cells.ts";

/** In seconds. */
export const TIME_UNITS = { ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1, min: 60, h: 3600, d: 86_400 };
export type TimeUnit = keyof typeof TIME_UNITS;
export const DATE_ORDERS = ["dmy", "mdy"] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

const UNIT_WORDS: Record<TimeUnit, RegExp> = {
  ns: /^(ns|nsec|nanos?|nanoseconds?)$/,
  us: /^([uμ]s|[uμ]sec|micros?|microseconds?)$/,
  ms: /^(ms|msecs?|millis|millisec|milliseconds?)$/,
  s: /^(s|ss|secs?|seconds?)$/,
  min: /^(mins?|minutes?)$/,
  h: /^(h|hrs?|hours?)$/,
  d: /^days?$/,
};

/** What comes before the time; hours, minutes and seconds; AM or PM; and a zone. */
const STAMP =
  /^(?:(.{6,40}?)(?:T|,? +|_))?(\d{1,3}):(\d\d?(?:[.,]\d+)?)(?::(\d\d?(?:[.,:]\d+)?))? ?([ap]m)? ?(?:Z|UTC|GMT)?([-+]\d\d(?::?\d\d)?)?$/i;
const DATE = /^\d{1,4}([-/.])(\d\d?|[a-z]{3})\1\d{1,4}$|^(\d\d? [a-z]{3,9}|[a-z]{3,9} \d\d?),? \d{4}$/i;
/** Other ways to write a date and a time: 20260305T101500, with or without the T; 2026-03-05T10.15.00; and as `date` prints. */
const RESPELLINGS: [RegExp, string][] = [
  [/^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)[T_ -]?([0-2]\d)([0-5]\d)([0-5]\d)(?=$|[.Z+-])/, "$1-$2-$3 $4:$5:$6"],
  [/^(\d{4}-\d\d-\d\d)[T_ ](\d\d)[.-](\d\d)[.-](\d\d)/, "$1 $2:$3:$4"],
  [/^[a-z]{3} ([a-z]{3} +\d\d?) (\d\d:\d\d:[\d.]+) (?:[a-z]{3,5} )?(\d{4})$/i, "$1 $3 $2"],
];
const FORMATS = { dmy: ["d M yy", "d M y"], mdy: ["M d yy", "M d y"] };
const WORDED_FORMATS = ["d MMMM yy", "d MMMM y", "MMMM d y", "EEEE d MMMM y", "EEEE MMMM d y"];

/** The unit that a column's name states, as "Time (ms)" and "elapsedMillis" do. */
export function unitOf(name: string): number | undefined {
  const words: string[] = fold(name.replace(/(\p{Ll})(\p{Lu}\p{Ll})/gu, "$1 $2")).match(/\p{L}+/gu) ?? [];
  // ELAN calls seconds "ss.msec".
  const last = words.includes("ss") ? "s" : (words.at(-1) ?? "");
  const unit = (Object.keys(UNIT_WORDS) as TimeUnit[]).find((key) => UNIT_WORDS[key].test(last));
  return unit && TIME_UNITS[unit];
}

/** The unit of a count from 1970, which its size gives away for any date from 2001 to 2096. */
export function unitOfEpoch(value: number): number | undefined {
  return [1, 1e-3, 1e-6, 1e-9].find((unit) => value * unit >= 1e9 && value * unit < 4e9);
}

function matchStamp(cell: string): RegExpExecArray | null {
  const plain = STAMP.exec(cell);
  const other = plain || cell.length < 14 ? undefined : RESPELLINGS.find(([pattern]) => pattern.test(cell));
  return other ? STAMP.exec(cell.replace(...other)) : plain;
}

export function isStamp(cell: string): boolean {
  return matchStamp(cell.trim()) !== null || DATE.test(cell.trim());
}

export function hasDate(cell: string): boolean {
  return matchStamp(cell)?.[1] !== undefined || DATE.test(cell);
}

/** A day's start in seconds since 1970, or NaN. With no zone it is UTC, so that the reader's own zone changes nothing. */
function parseDay(date: string, order: DateOrder, zone = "Z"): number {
  // pandas writes a length of time as "0 days 00:00:01".
  const [, days] = /^(\d+) days?$/.exec(date) ?? [];
  if (days) return Number(days) * TIME_UNITS.d;
  const words = date.split(/[-/.,\s]+/).join(" ");
  const numeric = /[a-z]/i.test(words) ? WORDED_FORMATS : [...FORMATS[order], "yyyyMMdd"];
  for (const format of /^\d{4} /.test(words) ? ["y M d", "y MMMM d"] : numeric) {
    const parsed = +parse(`${words} ${zone.replace(":", "")}`, `${format} X`, 1e12, { in: utc });
    if (!Number.isNaN(parsed)) return parsed / 1000;
  }
  return Number.NaN;
}

/**
 * Gives a function from a date or a time to seconds, or to NaN. "2:30" is a time of day, or with `isElapsed` minutes and
 * seconds. The library is slow and stops at milliseconds, so it parses each day once and the time of day is added.
 */
export function stampReader(order: DateOrder, isElapsed = false): (cell: string) => number {
  let known: { date?: string; zone?: string; start: number } = { start: 0 };
  const decimal = (text = "0"): number => (Number.isNaN(+text) ? Number(text.replace(/[,:]/, ".")) : +text);
  return (cell) => {
    const match = matchStamp(cell);
    if (!match) return DATE.test(cell) ? parseDay(cell, order) : Number.NaN;
    const [, date, hours, minutes, seconds, half, zone] = match;
    if (date !== known.date || zone !== known.zone)
      known = { date, zone, start: date ? parseDay(date, order, zone) : 0 };
    const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
    const lacksHours = !date && !half && seconds === undefined && (isElapsed || /\D/.test(minutes));
    return known.start + (60 * hour + decimal(minutes)) * (lacksHours ? 1 : 60) + decimal(seconds);
  };
}
