import { ClickCounter } from "../features/clicks.ts";
import type { FeatureSet, Literal } from "../features/features.ts";
import { countBits, LANES, narrow, popcount, type Rivals } from "../features/table.ts";
import { type Clause, isPure, Reach } from "./clauses.ts";
import { type Candidate, type Posterior, SLIP_COST, TOLERANCE } from "./posterior.ts";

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

/** What the rest of a policy leaves for one of its clauses to do. Sets of steps have a word for each block. */
export class Duty {
  /** The steps that no higher clause decides. */
  readonly open: Int32Array;
  /** Those of them whose clicks it must accept. */
  readonly owed: Int32Array;
  /** Those whose clicks its peers accept, and those whose clicks only lower clauses do. */
  readonly shared: Int32Array;
  readonly below: Int32Array;
  readonly peers: readonly Clause[];

  constructor({ sample, ordered }: Posterior, { tiers }: Candidate, clause: Clause) {
    const rank = tiers.findIndex((tier) => tier.includes(clause));
    const higher = new Reach(sample.steps, tiers.slice(0, rank));
    const others = tiers[rank].filter((other) => other !== clause);
    // A peer that is never wrong could as well outrank the clause.
    const pure = others.filter((other) => ordered && isPure(other, higher.open));
    const { open } = higher.add(pure);
    this.peers = others.filter((other) => !pure.includes(other));
    const shared = new Reach(open, [this.peers]).explained;
    const rest = new Reach(open, [this.peers, ...tiers.slice(rank + 1)]);
    this.open = open;
    this.shared = shared;
    this.below = rest.explained.map((word, block) => word & ~shared[block]);
    this.owed = open.map(
      (word, block) =>
        word & ~shared[block] & ~(this.below[block] & ~(rest.contested[block] & clause.explained[block])),
    );
  }
}

/**
 * Finds the literal that best completes a clause beside a policy's other clauses, by an estimate of the posterior.
 * Most literals fall at their first lost click, or at a rival that felled those before them and so is read early.
 */
export class Completion {
  readonly #posterior: Posterior;
  readonly #set: FeatureSet;
  readonly #leastDoubt: number;
  readonly #onKey: boolean;
  /** The clicks and rivals that only this clause can accept. */
  readonly #owed: ClickCounter;
  readonly #rivals: Rivals[];
  /** The steps that it would take from a lower clause, and get wrong, by accepting a rival. */
  readonly #forbidden: Int32Array;
  /** The steps that its peers leave undecided, their number, and the number of rivals in them. */
  readonly #undecided: Int32Array;
  readonly #oldSteps: number;
  readonly #oldRivals: number = 0;
  readonly #seen: Int32Array;
  #firstImage = 0;
  #effort = 0;

  constructor(posterior: Posterior, stem: Clause, { open, owed, shared, below, peers }: Duty) {
    const { set } = posterior;
    const explained = stem.explained.map((word, block) => (word & open[block]) | shared[block]);
    const atStake = explained.map((word, block) => word | below[block]);
    this.#posterior = posterior;
    this.#set = set;
    this.#onKey = posterior.sample.isOnKey(stem.literals);
    this.#leastDoubt = posterior.choiceCost(2);
    this.#owed = new ClickCounter(
      set,
      set.spread(owed).map((word, i) => stem.clicks[i] & word),
    );
    this.#rivals = stem.rivals.map((rivals) => narrow(rivals, atStake, rivals.blocks, 0));
    this.#forbidden = below.map((word, block) => word & ~explained[block]);
    this.#undecided = new Reach(explained, [peers]).contested;
    this.#oldSteps = countBits(this.#undecided);
    this.#seen = new Int32Array(explained.length);
    if (!this.#oldSteps) return;
    const { rivals: taken, counts } = posterior.cover([peers]);
    this.#rivals = this.#rivals.map((rivals) => narrow(rivals, taken, rivals.words, -1));
    for (let step = 0; step < counts.length; step++) {
      if ((explained[Math.floor(step / LANES)] >>> (step % LANES)) & 1) this.#oldRivals += counts[step];
    }
  }

  /** The best literal among the first `limit` features, if it seems to beat those that it would replace. */
  best(incumbents: readonly Literal[], limit: number): Literal | undefined {
    const { costs } = this.#posterior.sample;
    const { sorted } = this.#set;
    const floor = this.#doubtCost(this.#oldSteps, this.#oldRivals);
    let least =
      incumbents.length > 1
        ? incumbents.reduce((total, literal) => total + this.#posterior.sample.costOf(literal, this.#onKey), floor)
        : this.#estimate(incumbents[0], Infinity);
    let best: Literal | undefined;
    for (let literal = 0; literal < 2 * limit && this.#effort < EFFORT; literal++) {
      if (costs[literal >> 1] + floor >= least - TOLERANCE) {
        if (literal < 2 * sorted) continue;
        break;
      }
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
    const { bits } = set;
    let cost = this.#posterior.sample.costOf(literal, this.#onKey);
    if (cost < bound) cost += SLIP_COST * this.#owed.lost(literal, (bound - cost) / SLIP_COST);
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
        const forbidden = this.#forbidden[blocks[i]];
        cost += SLIP_COST * popcount(wrong & forbidden & ~seen[blocks[i]]);
        rivals += popcount(wrong & ~forbidden);
        steps += popcount(wrong & ~forbidden & ~seen[blocks[i]]);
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
