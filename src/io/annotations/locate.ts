/** From the times in annotations to a recording's rows, and back. */
import { show } from "../../text.ts";
import type { Named } from "../excerpt.ts";
import { badFile, placeOf } from "../files.ts";
import { hasDate, stampReader, TIME_UNITS } from "../stamps.ts";
import { firstFrom, isBreak } from "../timeline.ts";
import type { Entry, Stamp } from "./entry.ts";

/** Rows [start, end). They are equal for a moment, which is at `start`, and for an interval too short to hold a row. */
export interface Located {
  readonly start: number;
  readonly end: number;
  readonly isMoment: boolean;
}

/** A way to read times, as seconds on the recording's own axis. */
type Reading = (stamp: Stamp) => number;

/** A video and its sensors seldom stop together, so an annotation may overrun by this share, or by a second. */
const OVERRUN = 0.02;

/** The seconds from a recording's start to a row. An interval's end is one step after its last row, and never past a gap. */
export function elapsedAt({ clock, frames }: Named, rate: number, row: number, isEnd: boolean): number {
  if (!clock) return row / rate;
  const { seconds, breaks } = clock;
  const isLast = isEnd && (row === frames.shape[0] || isBreak(breaks, row));
  return (isLast ? seconds[row - 1] + 1 / rate : seconds[row]) - seconds[0];
}

/** Times on the recording's own clock, in its own unit, as times of its first day, and from its start. */
function readingsOf({ clock }: Named, isElapsed: boolean): Reading[] {
  const [first, order] = [clock?.seconds[0] ?? 0, clock?.dateOrder ?? "dmy"];
  const [readElapsed, readClock] = [stampReader(order, true), stampReader(order)];
  const fromStart: Reading = ({ value, text }) => (hasDate(text) ? Number.NaN : first + (value ?? readElapsed(text)));
  if (!clock || isElapsed) return [fromStart];
  const midnight = first - (first % TIME_UNITS.d);
  return [
    ({ value, text }) => value ?? readClock(text) + (hasDate(text) ? 0 : midnight),
    ({ value = Number.NaN, hasUnit }) => value * (hasUnit ? 1 : clock.unit),
    fromStart,
  ];
}

function timesOf({ extent }: Entry, read: Reading): (number | undefined)[] {
  const [start, end] = (extent?.times ?? []).map((stamp) => stamp && read(stamp));
  return [start, end ?? (start === undefined || extent?.duration === undefined ? undefined : start + extent.duration)];
}

/** Whether an entry's times are just those of its rows, as `segment` writes them. */
function repeatsRows({ times }: Named, { extent }: Entry): boolean {
  const isAt = ({ text, value }: Stamp, row: number): boolean =>
    row >= 0 &&
    row < (times?.length ?? 0) &&
    (times?.at(row) === text || Number(times?.at(row).replace(",", ".")) === value);
  return (extent?.times ?? []).every((stamp, i) => {
    const row = extent?.rows?.[i];
    return !stamp || (row !== undefined && (isAt(stamp, row) || isAt(stamp, row - i)));
  });
}

/** The first way to read all of the entries' times that puts them within the recording. */
function chooseReading(series: Named, rate: number, entries: readonly Entry[]): Reading {
  const { clock, name, frames } = series;
  if (clock?.breaks.some((row) => clock.seconds[row] < clock.seconds[row - 1])) {
    throw badFile(
      entries[0].place,
      `The clock of ${placeOf(name)} starts again, so a time does not say which row is meant. Give rows.`,
    );
  }
  const [first, length] = [clock?.seconds[0] ?? 0, elapsedAt(series, rate, frames.shape[0], true)];
  const slack = Math.max(OVERRUN * length, 2 / rate, Math.min(1, length / 4));
  const isOutside = (time?: number): boolean =>
    time !== undefined && !(time >= first - slack && time <= first + length + slack);
  const readings = readingsOf(
    series,
    entries.every(({ extent }) => extent?.isElapsed),
  );
  const strays = readings.map((read) => entries.filter((entry) => timesOf(entry, read).some(isOutside)));
  const best = strays.reduce((fewest, next) => (next.length < fewest.length ? next : fewest));
  if (best.length === 0) return readings[strays.indexOf(best)];
  const written = best[0].extent?.times?.flatMap((stamp) => (stamp ? show(stamp.text) : [])).join(" to ");
  const cause = `${written} is outside ${placeOf(name)}, which lasts ${Number(length.toPrecision(6))} s.`;
  throw badFile(best[0].place, `${cause} Correct it, or put the unit in the column's name, as in "start (ms)".`);
}

/** Refuses whole numbers that as rows would be a sliver of the recording, and as seconds would fit it. */
function checkBareRows({ name, frames, audio }: Named, rate: number, entries: readonly Entry[]): void {
  const ends = entries.map(({ extent }) => (extent?.isBare ? (extent.rows?.[1] ?? 0) : 0));
  const [last, seconds] = [ends.reduce((a, b) => Math.max(a, b), 0), frames.shape[0] / rate];
  if (last === 0 || rate < 5 || 4 * last > frames.shape[0] || last > seconds + 1 || (!audio && 4 * last < seconds))
    return;
  const advice = "Name the two start_row and end_row, or start_time and end_time.";
  throw badFile(
    entries[ends.indexOf(last)].place,
    `Its start and end could be rows or seconds of ${placeOf(name)}. ${advice}`,
  );
}

/** The rows of each entry. `assumed` is the rate of a recording that has none of its own. */
export function locate(series: Named, entries: readonly Entry[], assumed?: number): Located[] {
  const { clock, name } = series;
  const [length, rate] = [series.frames.shape[0], series.rate ?? assumed];
  if (rate) checkBareRows(series, rate, entries);
  const timed = entries.filter(
    (entry) => entry.extent?.times && !(entry.extent.rows && (!rate || repeatsRows(series, entry))),
  );
  if (timed.length > 0 && !rate) {
    throw badFile(
      timed[0].place,
      `It gives times, and ${placeOf(name)} has none.`,
      "Give its rows a second with `rate`.",
    );
  }
  const [read, isTimed] = [timed.length > 0 ? chooseReading(series, rate as number, timed) : undefined, new Set(timed)];
  const rowAt = (time: number, hertz: number): number =>
    clock ? firstFrom(clock.seconds, time - 0.5 / hertz) : Math.max(0, Math.min(length, Math.round(time * hertz)));

  return entries.map((entry) => {
    const { place, extent } = entry;
    const times = read && isTimed.has(entry) ? timesOf(entry, read) : [];
    const byTime = times.map((time) => (time === undefined ? undefined : rowAt(time, rate as number)));
    const byRow = extent?.rows ?? [];
    if (byRow.some((row, i) => Math.abs((row as number) - (byTime[i] as number)) > 1)) {
      throw badFile(
        place,
        `Its rows and its times are different parts of ${placeOf(name)}. Delete the columns that you did not correct.`,
      );
    }
    const [start = 0, end = length] = [0, 1].map((i) => byRow[i] ?? byTime[i]);
    const isMoment = extent?.rows ? start === end : times[0] !== undefined && times[0] === times[1];
    if (start > end || (times[0] as number) > (times[1] as number)) throw badFile(place, "It ends before it starts.");
    if (extent?.rows && Math.max(start + 1, end) > length) {
      throw badFile(place, `${placeOf(name)} has ${length} steps, so it has no steps from ${start} up to ${end}.`);
    }
    return isMoment && start === length ? { start: length - 1, end: length - 1, isMoment } : { start, end, isMoment };
  });
}
