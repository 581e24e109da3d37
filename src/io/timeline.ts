/** From a log's times to its order, gaps and rate. */

export interface Pace {
  /** Rows a second. */
  readonly rate: number;
  /** "uneven" has a rate, with jitter or lost rows. "irregular" has none, as in a log of events: `rate` is its mean. */
  readonly spacing: "even" | "uneven" | "irregular";
  /** In seconds: the longest step that is no gap, and the step of a clock that is coarser than the rate. */
  readonly longest: number;
  readonly tick?: number;
  /** Whether rows arrive in bursts, so that their times do not show how evenly they were taken. */
  readonly isBursty: boolean;
}

export interface Timeline extends Pace {
  /** Each row's time. It never falls between two breaks. */
  readonly seconds: Float64Array;
  /** The rows that follow a gap, or a reset of the clock. */
  readonly breaks: readonly number[];
}

/** A step of more than this many usual steps is a gap. A shorter one is a few lost rows. */
export const GAP = 10;
/** Rounding alone can lengthen a step by this share of the mean. */
const ROUNDING = 0.75;
/** In an even log, no run of this many steps is off by more than one and a half. */
export const RUN = 32;
/** Radios send evenly spaced rows in bursts, which are stamped as they arrive. */
const [LARGEST_BURST, LONGEST_BURST_SECONDS] = [32, 2];
const MOST_SAMPLED = 8192;
const GOLDEN = (Math.sqrt(5) - 1) / 2;

/** The steps forward, in rising order. A long log is sampled in a way that no period of its own can match. */
function stepsOf(seconds: Float64Array): Float64Array {
  const count = seconds.length - 1;
  const steps = new Float64Array(Math.min(count, MOST_SAMPLED)).map((_, k) => {
    const i = count > MOST_SAMPLED ? Math.floor(((k * GOLDEN) % 1) * count) : k;
    return seconds[i + 1] - seconds[i];
  });
  return steps.filter((step) => step > 0).sort();
}

function quantile(sorted: Float64Array, share: number): number {
  return sorted[Math.floor(share * (sorted.length - 1))];
}

/** The steps near the median, if most are. */
function usualSteps(steps: Float64Array): Float64Array | undefined {
  const median = quantile(steps, 0.5);
  const usual = steps.filter((step) => Math.abs(step / median - 1) <= 0.5);
  return 2 * usual.length >= steps.length ? usual : undefined;
}

/** Whether `time` is past a gap or a reset of the clock, after `count` rows whose times ran from `first` to `last`. */
export function isGap(time: number, first: number, last: number, count: number, longest: number): boolean {
  return Math.abs(time - last) > longest || (time < last && count > 1 && time <= first);
}

function findBreaks(seconds: Float64Array, longest: number): number[] {
  const breaks: number[] = [];
  for (let i = 1, start = 0; i < seconds.length; i++) {
    if (!isGap(seconds[i], seconds[start], seconds[i - 1], i - start, longest)) continue;
    breaks.push(i);
    start = i;
  }
  return breaks;
}

/** Spaces out the rows that share a time because the clock is coarser than the rate. */
export function spread(times: Float64Array, tick: number): void {
  const starts: number[] = [];
  for (let i = 0; i < times.length; i++) if (times[i] !== times[i - 1]) starts.push(i);
  const [second, last] = [starts[1] ?? times.length, starts[starts.length - 1]];
  // The first and last ticks may be only partly recorded.
  const usual =
    last > second ? (times[last] - times[second]) / (last - second) : tick / Math.max(second, times.length - last);
  for (const [k, start] of starts.entries()) {
    const end = starts[k + 1] ?? times.length;
    const isInner = k > 0 && end < times.length;
    const step = isInner ? (times[end] - times[start]) / (end - start) : usual;
    const first = k === 0 && end < times.length ? Math.max(times[0], times[end] - end * step) : times[start];
    const fitted = k === 0 && end < times.length ? (times[end] - first) / end : step;
    for (let i = start; i < end; i++) times[i] = first + (i - start) * fitted;
  }
}

export function isEven(times: Float64Array, mean: number): boolean {
  for (let i = 1; i < times.length; i++) {
    if (Math.abs(times[i] - times[i - 1] - mean) > ROUNDING * mean) return false;
    if (i >= RUN && Math.abs(times[i] - times[i - RUN] - RUN * mean) > 1.5 * mean) return false;
  }
  return true;
}

/** The times from the end of the first pause to that of the last. Any others span less time than their rows took. */
function wholeBursts(times: Float64Array, pause: number): Float64Array {
  const followsPause = (time: number, i: number): boolean => time - times[i - 1] > pause;
  const [first, last] = [times.findIndex(followsPause), times.findLastIndex(followsPause)];
  return first < last ? times.subarray(first, last + 1) : times;
}

export function isBreak(breaks: readonly number[], row: number): boolean {
  return breaks[firstFrom(breaks, row)] === row;
}

/** The stretches [start, end) between breaks. */
export function stretchesOf(breaks: readonly number[], start: number, end: number): [number, number][] {
  const inner = breaks.slice(firstFrom(breaks, start + 1), firstFrom(breaks, end));
  return [start, ...inner].map((first, i) => [first, inner[i] ?? end]);
}

export function countDirections(seconds: Float64Array): { rises: number; falls: number } {
  let [rises, falls] = [0, 0];
  for (let i = 1; i < seconds.length; i++) {
    if (seconds[i] > seconds[i - 1]) rises++;
    else if (seconds[i] < seconds[i - 1]) falls++;
  }
  return { rises, falls };
}

/**
 * The timeline of times that mostly rise, or nothing if they never do. Rows that arrived a little late are sorted, in both
 * `seconds` and `rows`.
 */
export function timelineOf(seconds: Float64Array, rows: Uint32Array): Timeline | undefined {
  const ticks = stepsOf(seconds);
  if (ticks.length === 0) return undefined;
  const [median, long] = [quantile(ticks, 0.5), quantile(ticks, 0.99)];
  const pauses = ticks.filter((step) => step > GAP * median).length;
  const isBursty = pauses > Math.max(8, ticks.length / LARGEST_BURST) && long < LONGEST_BURST_SECONDS;
  const longest = GAP * (usualSteps(ticks) && !isBursty ? median : long);
  const breaks = findBreaks(seconds, longest);
  const stretches = stretchesOf(breaks, 0, seconds.length).map(([start, end]) => {
    const [times, indices] = [seconds.subarray(start, end), rows.subarray(start, end)];
    if (countDirections(times).falls > 0) {
      const order = indices.map((_, i) => i).sort((a, b) => times[a] - times[b] || a - b);
      indices.set(order.map((i) => indices[i]));
      times.sort();
    }
    return times;
  });
  const count = seconds.length - stretches.length;
  const isCoarse = stretches.reduce((sum, times) => sum + countDirections(times).rises, 0) < 0.9 * count;
  if (isCoarse) for (const times of stretches) spread(times, median);
  const spans = isBursty ? stretches.map((times) => wholeBursts(times, GAP * median)) : stretches;
  const duration = spans.reduce((sum, times) => sum + times[times.length - 1] - times[0], 0);
  const mean = duration / spans.reduce((sum, times) => sum + times.length - 1, 0);
  if (!(mean > 0)) return undefined;
  const rateOf = (step: number): number => Number((1 / step).toPrecision(5));
  const found = { seconds, breaks, longest, tick: isCoarse ? median : undefined, isBursty };
  if (isBursty || stretches.every((times) => isEven(times, mean)))
    return { ...found, rate: rateOf(mean), spacing: "even" };
  const usual = usualSteps(stepsOf(seconds));
  if (!usual) return { ...found, rate: rateOf(mean), spacing: "irregular" };
  return { ...found, rate: rateOf(usual.reduce((a, b) => a + b) / usual.length), spacing: "uneven" };
}

/** The first index in [start, end) at which rising `values` are at least `least`, or `end`. */
export function firstFrom(values: ArrayLike<number>, least: number, start = 0, end: number = values.length): number {
  let [low, high] = [start, end];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Rows of `width` numbers at the times `seconds`, joined by straight lines and read at `count` other rising times. */
export function interpolate(
  data: ArrayLike<number>,
  width: number,
  seconds: Float64Array,
  count: number,
  timeOf: (row: number) => number,
): Float64Array {
  const out = new Float64Array(count * width);
  for (let j = 0, i = 0; j < count; j++) {
    const time = timeOf(j);
    while (i + 1 < seconds.length && seconds[i + 1] <= time) i++;
    const share = (time - seconds[i]) / (seconds[i + 1] - seconds[i]);
    for (let c = 0; c < width; c++) {
      const value = data[i * width + c];
      out[j * width + c] = share > 0 ? value + share * (data[(i + 1) * width + c] - value) : value;
    }
  }
  return out;
}
