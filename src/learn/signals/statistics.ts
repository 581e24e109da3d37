/**
 * Describes windows of signals. Changing a channel's unit or zero only scales or shifts its statistics, which the
 * model's scaling undoes. Saved models depend on this exact list.
 */
import { type Dense, sizeOf } from "../../arrays.ts";

/** Above this many channels the pairs are too many, and only neighbours are correlated. */
const MOST_PAIRED = 12;
/** Above this many, rows are pictures or embeddings, and only their level, spread and trend are kept. */
const MOST_DETAILED = 128;
/** A window this short is also given row by row, since its pattern may matter more than its statistics. */
const LONGEST_SPELLED = 16;

/** [count, statistics] for windows of `rows`. */
export function windowStatistics(rows: Dense, window: number, stride: number, count: number): Dense {
  const channels = sizeOf(rows.shape.slice(1));
  const standard = Array.from({ length: channels }, () => new Float64Array(window));
  const found: number[] = [];
  const describe = (start: number): number[] => {
    found.length = 0;
    for (const [channel, z] of standard.entries()) {
      for (let i = 0; i < window; i++) z[i] = rows.data[(start + i) * channels + channel] ?? 0;
      describeChannel(z, channels <= MOST_DETAILED, found);
      if (channels > MOST_DETAILED) continue;
      const first = channels <= MOST_PAIRED ? 0 : Math.max(0, channel - 2);
      for (let other = first; other < channel; other++) found.push(correlation(z, standard[other], 0));
    }
    return found;
  };
  const size = describe(0).length;
  const data = new Float64Array(count * size);
  for (let t = 0; t < count; t++) data.set(describe(t * stride), t * size);
  return { data, shape: [count, size] };
}

/** Appends one channel's statistics to `found`, and standardises `z` in place. */
function describeChannel(z: Float64Array, detailed: boolean, found: number[]): void {
  const n = z.length;
  if (detailed && n <= LONGEST_SPELLED) found.push(...z);
  let [least, most, total, trend] = [z[0], z[0], 0, 0];
  for (let i = 0; i < n; i++) {
    least = Math.min(least, z[i]);
    most = Math.max(most, z[i]);
    // Measured from the first reading, so that a constant window has no deviation at all.
    total += z[i] - z[0];
    trend += (z[i] - z[0]) * (2 * i + 1 - n);
  }
  const mean = z[0] + total / n;
  for (let i = 0; i < n; i++) z[i] -= mean;
  const deviation = Math.sqrt(correlation(z, z, 0));
  found.push(mean, compressed(deviation), trend / n / n);
  if (!detailed) return;

  for (let i = 0; i < n; i++) z[i] = deviation && z[i] / deviation;
  let [skew, peak, rough, jerk] = [0, 0, 0, 0];
  for (let i = 0; i < n; i++) {
    const change = i && z[i] - z[i - 1];
    skew += (z[i] * z[i] * z[i]) / n;
    peak += Math.abs(z[i]) / n;
    rough += (change * change) / n;
    jerk += (change * change * change) / n;
  }
  found.push(least, most, skew, peak, compressed(deviation * Math.sqrt(rough)), rough && jerk / rough ** 1.5);
  // An octave apart, these tell rhythms from each other.
  for (let lag = 1; lag <= n / 2; lag *= 2) found.push(correlation(z, z, lag));
}

/** Much like a logarithm, but defined at 0 without a floor, which would depend on the unit. */
function compressed(deviation: number): number {
  return Math.sqrt(Math.sqrt(deviation));
}

function correlation(a: Float64Array, b: Float64Array, lag: number): number {
  let total = 0;
  for (let i = lag; i < a.length; i++) total += a[i] * b[i - lag];
  return total / (a.length - lag);
}
