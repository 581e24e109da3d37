import { ClickCounter } from "./clicks.ts";
import type { FeatureSet, Literal } from "./features.ts";
import { type Clause, type Posterior, SLIP_COST, TOLERANCE } from "./posterior.ts";
import { countBits, LANES, narrow, popcount, type Rivals } from "./table.ts";

/** Words of rivals that one sweep of the literals may read. Only sweeps for a vague clause come near it. */
const EFFORT = 100000;

function promote({ words, blocks, masks }: Rivals, from: number): void {
  swap(words, from, from >> 2);
  swap(blocks, from, from >> 2);
  swap(masks, from, from >> 2);
}

function swap(items: Int32Array, i: number, j: number): void {
  const item = items[i];
  items[i] = items[j];
  items[j] = item;
}

/**
 * Finds the literal that best completes a clause beside a policy's other clauses, by an estimate of the posterior.
 * Most literals fall at their first lost click, or at a rival that felled those before them and so is read early.
 */
export class Completion {
  readonly #posterior: Posterior;
  readonly #set: FeatureSet;
  readonly #leastDoubt: number;
  /** The clicks and rivals that only this clause can accept. */
  readonly #owed: ClickCounter;
  readonly #rivals: Rivals[];
  /** The steps that the other clauses leave undecided, their number, and the number of rivals in them. */
  readonly #undecided: Int32Array;
  readonly #oldSteps: number;
  readonly #oldRivals: number = 0;
  readonly #seen: Int32Array;
  #firstImage = 0;
  #effort = 0;

  constructor(posterior: Posterior, stem: Clause, otherClauses: readonly Clause[]) {
    const { set } = posterior;
    const others = posterior.cover(otherClauses);
    const explained = stem.explained.map((word, block) => word | others.clicks[block]);
    const open = new Int32Array(others.rivals.length);
    for (let word = 0; word < open.length; word++)
      open[word] = ~others.rivals[word] & explained[set.table.rivals.blocks[word]];
    this.#posterior = posterior;
    this.#set = set;
    this.#leastDoubt = posterior.choiceCost(2);
    this.#owed = new ClickCounter(
      set,
      set.spread(others.clicks).map((word, i) => stem.clicks[i] & ~word),
    );
    this.#rivals = stem.rivals.map((rivals) => narrow(rivals, open, rivals.words, 0));
    this.#undecided = new Int32Array(explained.length);
    this.#seen = new Int32Array(explained.length);
    for (let step = 0; step < others.counts.length; step++) {
      const block = Math.floor(step / LANES);
      const bit = explained[block] & (1 << (step % LANES));
      if (!bit || !others.counts[step]) continue;
      this.#undecided[block] |= bit;
      this.#oldRivals += others.counts[step];
    }
    this.#oldSteps = countBits(this.#undecided);
  }

  /** The best literal among the first `limit` features, if it seems to beat those that it would replace. */
  best(incumbents: readonly Literal[], limit: number): Literal | undefined {
    const { costs } = this.#set;
    const floor = this.#doubtCost(this.#oldSteps, this.#oldRivals);
    let least =
      incumbents.length > 1
        ? incumbents.reduce((total, literal) => total + costs[literal >> 1], floor)
        : this.#estimate(incumbents[0], Infinity);
    let best: Literal | undefined;
    for (let literal = 0; literal < 2 * limit && this.#effort < EFFORT; literal++) {
      if (costs[literal >> 1] + floor >= least - TOLERANCE) break;
      const cost = this.#estimate(literal, least);
      if (cost < least - TOLERANCE) [best, least] = [literal, cost];
    }
    return best;
  }

  /** The cost of `steps` undecided steps, if `rivals` were spread evenly over them. */
  #doubtCost(steps: number, rivals: number): number {
    return steps && steps * this.#posterior.choiceCost(1 + Math.max(1, rivals / steps));
  }

  /** Gives up, with a result of at least `bound`, as soon as that is certain. */
  #estimate(literal: Literal, bound: number): number {
    const set = this.#set;
    const { bits, costs } = set;
    const cost = costs[literal >> 1] + SLIP_COST * this.#owed.lost(literal, (bound - costs[literal >> 1]) / SLIP_COST);
    if (cost >= bound) return cost;
    const seen = this.#seen;
    for (let block = 0; block < seen.length; block++) seen[block] = this.#undecided[block];
    let steps = this.#oldSteps;
    let rivals = this.#oldRivals;
    for (let turn = 0; turn < this.#rivals.length; turn++) {
      const image = turn ^ this.#firstImage;
      const code = set.codeOf(literal, image);
      const start = set.startOf(literal, code);
      const at = set.indexOf(literal, this.#rivals[image]);
      const { blocks, masks } = this.#rivals[image];
      for (let i = 0; i < masks.length; i++) {
        const wrong = masks[i] & (bits[start + at[i]] ^ -(code & 1));
        if (!wrong) continue;
        rivals += popcount(wrong);
        steps += popcount(wrong & ~seen[blocks[i]]);
        seen[blocks[i]] |= wrong;
        if (cost + steps * this.#leastDoubt < bound) continue;
        promote(this.#rivals[image], i);
        this.#firstImage = image;
        this.#effort += i;
        return bound;
      }
      this.#effort += masks.length;
    }
    return cost + this.#doubtCost(steps, rivals);
  }
}
