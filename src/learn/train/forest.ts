/** Grows a random forest (Breiman, 2001), which finds the thresholds on single features that a small network blurs. */
import type { Random } from "../../random.ts";
import { argmax } from "../../statistics.ts";
import type { Matrix } from "../features/matrix.ts";
import { type Forest, forestOf } from "../model/forest.ts";

const BINS = 128;
const MOST_TRIED = 20;
const LEAST_SPLIT = 6;

/** Each feature as the index of its quantile, so that a split is found by counting. */
export class Quantised {
  readonly width: number;
  /** [count, width], and [width, BINS]: the largest value of each bin. */
  readonly bins: Uint8Array;
  readonly edges: Float32Array;

  constructor({ data, shape: [count, width] }: Matrix) {
    this.width = width;
    this.bins = new Uint8Array(width * count);
    this.edges = new Float32Array(width * BINS).fill(Infinity);
    const sample = new Float32Array(Math.min(count, 32 * BINS));
    for (let f = 0; f < width; f++) {
      for (let i = 0; i < sample.length; i++) sample[i] = data[Math.floor((i * count) / sample.length) * width + f];
      sample.sort();
      const edges = this.edges.subarray(f * BINS, (f + 1) * BINS);
      for (let i = 1, used = 0; i < sample.length; i++) {
        const isDue = used < BINS - 1 && i * (BINS - 1) >= used * sample.length;
        if (isDue && sample[i] > sample[i - 1]) edges[used++] = (sample[i] + sample[i - 1]) / 2;
      }
      for (let t = 0; t < count; t++) {
        const x = data[t * width + f];
        let bin = 0;
        for (let half = BINS >> 1; half > 0; half >>= 1) bin += half * +(x > edges[bin + half - 1]);
        this.bins[t * width + f] = bin;
      }
    }
  }
}

/** The steps that one tree learns from, and their symbols. */
export interface Draw {
  readonly steps: Int32Array;
  readonly symbols: Int32Array;
}

/** Finds the best threshold on one feature for the drawn steps of a node, by Gini's criterion. */
class Splitter {
  /** The drawn steps' bins, [width, steps], and their indices in the order of the nodes. */
  readonly bins: Uint8Array;
  readonly order: Int32Array;
  /** The node's count of each symbol. */
  readonly totals: Int32Array;
  /** The last bin on the left of the best split that `purityOf` found. */
  bin = 0;
  readonly #symbols: Int32Array;
  readonly #lefts: Int32Array;
  /** A linked list of the steps in each bin, and a bit for each bin that has any. */
  readonly #heads = new Int32Array(BINS).fill(-1);
  readonly #links: Int32Array;
  readonly #occupied = new Int32Array(BINS / 32);

  constructor({ bins, width }: Quantised, { steps, symbols }: Draw, symbolCount: number) {
    const count = steps.length;
    this.bins = new Uint8Array(width * count);
    for (let i = 0; i < count; i++)
      for (let f = 0; f < width; f++) this.bins[f * count + i] = bins[steps[i] * width + f];
    [this.order, this.#links, this.#symbols] = [steps.map((_, i) => i), new Int32Array(count), symbols];
    [this.totals, this.#lefts] = [new Int32Array(symbolCount), new Int32Array(symbolCount)];
  }

  /** Counts the symbols of `order[start..end]`, and gives the sum of the counts' squares. */
  count(start: number, end: number): number {
    const { totals, order } = this;
    let squares = 0;
    totals.fill(0);
    for (let i = start; i < end; i++) squares += 2 * totals[this.#symbols[order[i]]]++ + 1;
    return squares;
  }

  /** The most that a split gives for the sum over both sides of Σ count² / size. */
  purityOf(feature: number, start: number, end: number, squares: number): number {
    const { bins, order, totals } = this;
    const heads = this.#heads;
    const links = this.#links;
    const lefts = this.#lefts;
    const symbols = this.#symbols;
    const occupied = this.#occupied;
    const at = feature * order.length;
    for (let i = start; i < end; i++) {
      const step = order[i];
      const bin = bins[at + step];
      links[step] = heads[bin];
      heads[bin] = step;
      occupied[bin >> 5] |= 1 << bin;
    }
    for (let k = 0; k < lefts.length; k++) lefts[k] = 0;
    let best = 0;
    for (
      let word = 0, previous = 0, left = 0, leftSquares = 0, rightSquares = squares;
      word < occupied.length;
      word++
    ) {
      for (let bits = occupied[word]; bits !== 0; bits &= bits - 1) {
        const bin = 32 * word + 31 - Math.clz32(bits & -bits);
        const purity = left === 0 ? 0 : leftSquares / left + rightSquares / (end - start - left);
        if (purity > best) {
          best = purity;
          this.bin = (previous + bin - 1) >> 1;
        }
        for (let step = heads[bin]; step >= 0; step = links[step], left++) {
          const k = symbols[step];
          leftSquares += 2 * lefts[k] + 1;
          rightSquares -= 2 * (totals[k] - lefts[k]++) - 1;
        }
        heads[bin] = -1;
        previous = bin;
      }
      occupied[word] = 0;
    }
    return best;
  }

  /** Moves the steps up to `bin` to the front, and gives where the others begin. */
  partition(feature: number, bin: number, start: number, end: number): number {
    const { bins, order } = this;
    let middle = start;
    for (let i = start; i < end; i++) {
      const step = order[i];
      if (bins[feature * order.length + step] > bin) continue;
      order[i] = order[middle];
      order[middle++] = step;
    }
    return middle;
  }
}

export interface ForestShape {
  readonly trees: number;
  /** The features that a node tries, drawn with replacement. Default: as many as there are, up to `MOST_TRIED`. */
  readonly tried?: number;
}

export function growForest(
  quantised: Quantised,
  symbolCount: number,
  { trees, tried = Math.min(quantised.width, MOST_TRIED) }: ForestShape,
  draw: () => Draw,
  random: Random,
): Forest {
  const { edges, width } = quantised;
  const [roots, feature, threshold, right]: number[][] = [[], [], [], []];
  for (let tree = 0; tree < trees; tree++) {
    const splitter = new Splitter(quantised, draw(), symbolCount);
    roots.push(feature.length);
    const pending = [{ start: 0, end: splitter.order.length, parent: -1 }];
    for (let node = pending.pop(); node; node = pending.pop()) {
      const { start, end, parent } = node;
      if (parent >= 0) right[parent] = feature.length;
      const squares = splitter.count(start, end);
      const size = end - start;
      const best = { purity: squares / size + 1e-6, feature: -1, bin: 0 };
      for (let attempt = 0; attempt < tried && size >= LEAST_SPLIT && squares < size * size; attempt++) {
        const f = random.below(width);
        const purity = splitter.purityOf(f, start, end, squares);
        if (purity > best.purity) Object.assign(best, { purity, feature: f, bin: splitter.bin });
      }
      feature.push(best.feature);
      threshold.push(best.feature < 0 ? 0 : edges[best.feature * BINS + best.bin]);
      right.push(argmax(splitter.totals));
      if (best.feature < 0) continue;
      const middle = splitter.partition(best.feature, best.bin, start, end);
      pending.push({ start: middle, end, parent: feature.length - 1 }, { start, end: middle, parent: -1 });
    }
  }
  return forestOf({ roots, feature, threshold, right });
}
