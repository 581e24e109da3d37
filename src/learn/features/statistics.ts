/**
 * Describes windows of signals. Changing a channel's unit or zero only scales or shifts its statistics, which the
 * model's scaling undoes. Saved models depend on this exact list, which onnx/features.ts follows.
 */
import { type Dense, sizeOf } from "../../arrays.ts";

/** Above this many channels the pairs are too many, and only neighbours are correlated. */
const MOST_PAIRED = 12;
/** Above this many, rows are pictures or embeddings, and only their level, spread and trend are kept. */
export const MOST_DETAILED = 128;
/** A window this short is also given row by row, since its pattern may matter more than its statistics. */
export const LONGEST_SPELLED = 16;
/** No channel has more statistics than this. */
const MOST_EACH = 64;

/** A channel is correlated with those from this one up to itself. */
export function firstPartner(channel: number, channels: number): number {
  return channels <= MOST_PAIRED ? 0 : Math.max(0, channel - 2);
}

/** [count, statistics] for windows of `rows`. */
export function windowStatistics(rows: Dense, window: number, stride: number, count: number): Dense {
  const channels = sizeOf(rows.shape.slice(1));
  const standard = Array.from({ length: channels }, () => new Float64Array(window));
  const isDetailed = channels <= MOST_DETAILED;
  const describe = (start: number, out: Float64Array, first: number): number => {
    let at = first;
    for (let channel = 0; channel < channels; channel++) {
      const z = standard[channel];
      for (let i = 0; i < window && count > 0; i++) z[i] = rows.data[(start + i) * channels + channel];
      at = describeChannel(z, isDetailed, out, at);
      if (!isDetailed) continue;
      for (let other = firstPartner(channel, channels); other < channel; other++) {
        out[at++] = correlation(z, standard[other], 0);
      }
    }
    return at;
  };
  const size = describe(0, new Float64Array(channels * MOST_EACH), 0);
  const data = new Float64Array(count * size);
  for (let t = 0; t < count; t++) describe(t * stride, data, t * size);
  return { data, shape: [count, size] };
}

/** Writes one channel's statistics to `out`, from `first`, and gives where they end. It standardises `z` in place. */
function describeChannel(z: Float64Array, detailed: boolean, out: Float64Array, first: number): number {
  const n = z.length;
  let at = first;
  let least = z[0];
  let most = z[0];
  let total = 0;
  let trend = 0;
  for (let i = 0; i < n; i++) {
    if (detailed && n <= LONGEST_SPELLED) out[at++] = z[i];
    if (z[i] < least) least = z[i];
    if (z[i] > most) most = z[i];
    // Measured from the first reading, so that a constant window has no deviation at all.
    total += z[i] - z[0];
    trend += (z[i] - z[0]) * (2 * i + 1 - n);
  }
  const mean = z[0] + total / n;
  for (let i = 0; i < n; i++) z[i] -= mean;
  const deviation = Math.sqrt(correlation(z, z, 0));
  out[at++] = mean;
  out[at++] = compressed(deviation);
  out[at++] = trend / n / n;
  if (!detailed) return at;

  for (let i = 0; i < n; i++) z[i] = deviation === 0 ? 0 : z[i] / deviation;
  let skew = 0;
  let peak = 0;
  let rough = 0;
  let jerk = 0;
  for (let i = 0; i < n; i++) {
    const change = i === 0 ? 0 : z[i] - z[i - 1];
    skew += z[i] * z[i] * z[i];
    peak += Math.abs(z[i]);
    rough += change * change;
    jerk += change * change * change;
  }
  const roughness = Math.sqrt(rough / n);
  out[at++] = least;
  out[at++] = most;
  out[at++] = skew / n;
  out[at++] = peak / n;
  out[at++] = compressed(deviation * roughness);
  out[at++] = rough === 0 ? 0 : jerk / (rough * roughness);
  // An octave apart, these tell rhythms from each other.
  for (let lag = 1; lag <= n / 2; lag *= 2) out[at++] = correlation(z, z, lag);
  return at;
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
