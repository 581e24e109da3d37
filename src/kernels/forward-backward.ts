/** The total weight of the paths through a trellis, and the posterior of each step. */
import type { Trellis } from "./trellis.ts";

/** The forward sweep drops states this far below the best, and keeps about this many (128 MiB) over all steps. */
const BEAM = 1e-80;
const KEPT_STATES = 2 ** 24;
const NARROWEST_BAND = 64;
/** The backward sweep drops states whose posterior is below this. */
const NEGLIGIBLE = 1e-12;

/**
 * The log of the total weight of the paths to a final state, given `likelihoods` [steps, width]. `posteriors`, of the
 * same shape, gets the probability of each column at each step. Paths outside the beam are left out, so this is a
 * lower bound, and −∞ if none is left.
 */
export function forwardBackward(
  trellis: Trellis,
  likelihoods: Float32Array,
  width: number,
  posteriors?: Float32Array,
): number {
  const { stateCount: n, final } = trellis.graph;
  const steps = likelihoods.length / width;
  const widest = Math.min(n, Math.max(NARROWEST_BAND, Math.floor(KEPT_STATES / steps), trellis.highestTo[1]));
  const kept = scratch(posteriors ? (steps + 1) * widest : widest);
  const [lows, highs] = [new Int32Array(steps + 1), new Int32Array(steps + 1)];
  const row = new Float64Array(width);
  const band = { low: 0, high: 1 };
  let [values, others] = [new Float64Array(n), new Float64Array(n)];
  let logTotal = 0;
  kept[0] = 1;
  highs[0] = 1;
  for (let t = 0, at = 0; t < steps; t++) {
    for (let k = 0; k < width; k++) row[k] = likelihoods[t * width + k];
    const total = advance(trellis, kept, at - band.low, band, row, values, steps - t);
    if (!(total > 0)) return -Infinity;
    if (posteriors) at += widest;
    keepBand(values, band, total, widest, kept, at);
    lows[t + 1] = band.low;
    highs[t + 1] = band.high;
    logTotal += Math.log(total);
  }
  if (!posteriors) return logTotal;

  const shares = new Float64Array(width);
  for (let state = band.low; state < band.high; state++) values[state] = final[state];
  for (let t = steps - 1; t >= 0; t--) {
    const { low, high } = band;
    band.low = Math.max(lows[t], trellis.lowestFrom[low]);
    band.high = Math.min(highs[t], trellis.highestFrom[high]);
    for (let k = 0; k < width; k++) row[k] = likelihoods[t * width + k];
    const scale = 1 / retreat(trellis, kept, t * widest - lows[t], band, row, values, others, shares);
    for (let k = 0; k < width; k++) {
      posteriors[t * width + k] = shares[k] * scale;
      shares[k] = 0;
    }
    for (let state = low; state < high; state++) values[state] = 0;
    const spare = values;
    values = others;
    others = spare;
  }
  return logTotal;
}

/** One step forward from the band, whose state s is `kept[at + s]`, into `next`. It moves the band, and gives its sum. */
function advance(
  trellis: Trellis,
  kept: Float64Array,
  at: number,
  band: Band,
  row: Float64Array,
  next: Float64Array,
  left: number,
): number {
  const first = trellis.first;
  const to = trellis.to;
  const column = trellis.column;
  const weights = trellis.weights;
  const toFinal = trellis.toFinal;
  for (let state = band.low, high = band.high; state < high; state++) {
    const here = kept[at + state];
    if (here === 0) continue;
    for (let k = first[state], end = first[state + 1]; k < end; k++) next[to[k]] += here * weights[k] * row[column[k]];
  }
  band.low = trellis.lowestTo[band.low];
  band.high = trellis.highestTo[band.high];
  let total = 0;
  for (let state = band.low, high = band.high; state < high; state++) {
    if (toFinal[state] >= left) next[state] = 0;
    else total += next[state];
  }
  return total;
}

/** One step backward from `after` into `before`. It adds to each column's share, narrows the band, and gives the shares' sum. */
function retreat(
  trellis: Trellis,
  kept: Float64Array,
  at: number,
  band: Band,
  row: Float64Array,
  after: Float64Array,
  before: Float64Array,
  shares: Float64Array,
): number {
  const first = trellis.first;
  const to = trellis.to;
  const column = trellis.column;
  const weights = trellis.weights;
  const { low, high } = band;
  let total = 0;
  for (let state = low; state < high; state++) {
    const here = kept[at + state];
    if (here === 0) continue;
    let onward = 0;
    for (let k = first[state], end = first[state + 1]; k < end; k++) {
      const weight = weights[k] * row[column[k]] * after[to[k]];
      onward += weight;
      shares[column[k]] += here * weight;
    }
    before[state] = onward;
    total += here * onward;
  }
  band.low = high;
  for (let state = low; state < high; state++) {
    const onward = before[state] / total;
    const matters = kept[at + state] * onward > NEGLIGIBLE;
    before[state] = matters ? onward : 0;
    if (!matters) continue;
    band.low = Math.min(band.low, state);
    band.high = state + 1;
  }
  return total;
}

/** The states [low, high). */
interface Band {
  low: number;
  high: number;
}

/** Narrows the band to the beam, moves its `values` over their `total` to `kept`, and leaves zeros behind. */
function keepBand(
  values: Float64Array,
  band: Band,
  total: number,
  widest: number,
  kept: Float64Array,
  at: number,
): void {
  let { low, high } = band;
  const least = BEAM * total;
  while (values[low] <= least) values[low++] = 0;
  while (values[high - 1] <= least) values[--high] = 0;
  while (high - low > widest) values[values[low] < values[high - 1] ? low++ : --high] = 0;
  const scale = 1 / total;
  for (let state = low; state < high; state++) {
    kept[at + state - low] = values[state] > least ? values[state] * scale : 0;
    values[state] = 0;
  }
  band.low = low;
  band.high = high;
}

let spareRoom: WeakRef<Float64Array> | undefined;

/** Room that successive sweeps share, and that the garbage collector may take back between them. */
function scratch(length: number): Float64Array {
  let room = spareRoom?.deref();
  if (!room || room.length < length) {
    room = new Float64Array(length);
    spareRoom = new WeakRef(room);
  }
  return room;
}
