import { Cache } from "../../cache.ts";
import type { FeatureSet, Literal, Pairs } from "../features/features.ts";

/** A conjunction, with the pairs that it accepts. */
export interface Clause extends Pairs {
  /** In increasing order. */
  readonly literals: readonly Literal[];
  readonly key: string;
  /** −log prior. */
  readonly cost: number;
  /** The steps whose clicks it accepts, and those in which it accepts a rival: a word for each block. */
  readonly explained: Int32Array;
  readonly contested: Int32Array;
}

/** Added for a negated test. Of two tests that the demonstrations do not tell apart, it admits the more unseen cases. */
const NEGATION_COST = 1;
/** Added for a test of the cells around an arrow key, which could only tell one level's layout from another's. */
const KEY_PLACE_COST = 10;
const CACHED_WORDS = 1 << 19;

/** Whether a clause accepts no rival in these steps. */
export function isPure({ contested }: Clause, steps: Int32Array): boolean {
  for (let block = 0; block < steps.length; block++) if (contested[block] & steps[block]) return false;
  return true;
}

/** What tiers of clauses, taken in order, make of some steps. Each set of steps has a word for each block. */
export class Reach {
  /** The steps where no clause has yet accepted a cell. */
  readonly open: Int32Array;
  /** Those where the deciding tier accepts the click, and those where it accepts a rival. */
  readonly explained: Int32Array;
  readonly contested: Int32Array;

  constructor(steps: Int32Array, tiers: readonly (readonly Clause[])[] = []) {
    this.open = steps.slice();
    this.explained = new Int32Array(steps.length);
    this.contested = new Int32Array(steps.length);
    for (const tier of tiers) this.add(tier);
  }

  add(tier: readonly Clause[]): this {
    const { open, explained, contested } = this;
    for (let block = 0; block < open.length; block++) {
      for (const clause of tier) {
        explained[block] |= clause.explained[block] & open[block];
        contested[block] |= clause.contested[block] & open[block];
      }
      open[block] &= ~(explained[block] | contested[block]);
    }
    return this;
  }
}

/** The steps that one search learns from, and the clauses that it has tried on them. */
export class Sample {
  readonly set: FeatureSet;
  /** A word for each block. */
  readonly steps: Int32Array;
  /** −log prior of each feature. It is infinite for one that was composed with the help of other steps. */
  readonly costs: Float64Array;
  readonly #clauses = new Cache<string, Clause>(CACHED_WORDS, ({ rivals }) =>
    rivals.reduce((size, { masks }) => size + 100 + masks.length, 0),
  );

  /** `composed` has the ranks of the composed programs that it may use. */
  constructor(set: FeatureSet, steps: Int32Array, composed: readonly number[] = []) {
    this.set = set;
    this.steps = steps;
    this.costs = set.costs.slice();
    for (let feature = set.exemptions.length; feature < set.sorted; feature++) {
      if (!composed.includes(set.ranks[feature])) this.costs[feature] = Infinity;
    }
  }

  /** Whether these literals confine the click to an arrow key. */
  isOnKey(literals: readonly Literal[]): boolean {
    return literals.some((literal) => this.set.keys.includes(literal));
  }

  /** −log prior of a literal, in a clause whose other literals confine the click to an arrow key or do not. */
  costOf(literal: Literal, onKey: boolean): number {
    const feature = literal >> 1;
    return this.costs[feature] + (literal & 1) * NEGATION_COST + (onKey ? this.set.local[feature] * KEY_PLACE_COST : 0);
  }

  clause(literals: readonly Literal[]): Clause {
    const sorted = [...new Set(literals)].sort((a, b) => a - b);
    const key = sorted.join();
    return this.#clauses.get(key, () => {
      const { set } = this;
      const last = sorted.at(-1);
      const pairs = last === undefined ? set.pairsIn(this.steps) : set.filter(this.clause(sorted.slice(0, -1)), last);
      const explained = set.fold(pairs.clicks);
      const contested = new Int32Array(explained.length);
      for (const { blocks, masks } of pairs.rivals)
        for (let i = 0; i < masks.length; i++) contested[blocks[i]] |= masks[i];
      // Exemptions come first, and one price covers them all.
      const paid = sorted.filter((literal, i) => !i || !set.exemptions.includes(literal));
      const onKey = this.isOnKey(paid);
      const cost = paid.reduce((total, own) => total + this.costOf(own, onKey && !set.keys.includes(own)), 0);
      return { clicks: pairs.clicks, rivals: pairs.rivals, literals: sorted, key, cost, explained, contested };
    });
  }
}
