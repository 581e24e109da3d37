import type { FeatureSet } from "../features/features.ts";
import { areaOf, countBits, LANES, popcount } from "../features/table.ts";
import { DIAGONAL, LEFT_RIGHT, UP_DOWN } from "../language/symmetry.ts";
import { type Clause, Reach, type Sample } from "./clauses.ts";
import { arrange, type Tiers } from "./order.ts";

/** A policy. The first of its tiers in which a clause accepts any cell decides. */
export interface Candidate {
  readonly clauses: readonly Clause[];
  readonly tiers: Tiers;
  /** −log posterior, up to a constant. */
  readonly cost: number;
}

/** The rivals that a policy accepts. */
export interface Coverage {
  /** A mask for each word of the table. */
  readonly rivals: Int32Array;
  /** How many in each step, at index 32 × block + lane. */
  readonly counts: Int32Array;
}

/** A theory of how the demonstrator chooses among the cells that a policy accepts. */
export interface Demonstrator {
  /** −log prior of the theory. */
  readonly cost: number;
  /** Paid for each step in which the policy accepts several cells, beside the −log(1/n) of the click among n. */
  readonly undecidedCost: number;
}

/**
 * Has a reason for each click. Without this theory the likelihood of a few steps loses to the prior, and "click
 * anywhere" beats the true rule.
 */
export const DECISIVE: Demonstrator = { cost: 0, undecidedCost: 10 };
/** Picks any of several good clicks. Without this theory, rules would be invented to explain each whim. */
export const INDIFFERENT: Demonstrator = { cost: 30, undecidedCost: 0 };
/** −log probability of a slip. It is above the cost of a typical clause, and below that of singling out a stray click. */
export const SLIP_COST = 25;
/**
 * −log prior of each reflection that a policy lacks. A mirror's is above the cost of the test that symmetry often
 * needs. Fewer games treat rows and columns alike.
 */
const ASYMMETRY_COSTS = [
  [LEFT_RIGHT, 8],
  [UP_DOWN, 8],
  [DIAGONAL, 4],
];
/** Smaller differences of cost are rounding error. */
export const TOLERANCE = 1e-6;
/** −log prior of each tier past the first. */
const TIER_COST = 2;

/** Scores policies on a sample of the demonstrations. */
export class Posterior {
  readonly sample: Sample;
  readonly set: FeatureSet;
  readonly demonstrator: Demonstrator;
  /** Whether one clause may outrank another. */
  readonly ordered: boolean;
  /** Exchanges of literals that gained nothing, and how many features each tried. */
  readonly deadEnds = new Map<string, number>();
  readonly #baseCost: number;
  readonly #coverage: Coverage;

  constructor(sample: Sample, demonstrator: Demonstrator, ordered: boolean) {
    const { blocks, cells } = sample.set.table;
    this.sample = sample;
    this.set = sample.set;
    this.demonstrator = demonstrator;
    this.ordered = ordered;
    this.#baseCost = ASYMMETRY_COSTS.reduce(
      (total, [reflection, cost]) => (this.set.group.includes(reflection) ? total : total + cost),
      demonstrator.cost,
    );
    this.#coverage = { rivals: new Int32Array(cells.length), counts: new Int32Array(blocks.length * LANES) };
  }

  /** −log likelihood of a click among `accepted` cells. */
  choiceCost(accepted: number): number {
    return accepted > 1 ? this.demonstrator.undecidedCost + Math.log(accepted) : 0;
  }

  /** The result is overwritten by the next call of `cover` or `score`. */
  cover(tiers: Tiers): Coverage {
    const { rivals, counts } = this.#coverage;
    rivals.fill(0);
    counts.fill(0);
    const reach = new Reach(this.sample.steps);
    for (const tier of tiers) {
      const { open } = reach;
      for (const clause of tier) {
        for (const { words, blocks, masks } of clause.rivals) {
          for (let i = 0; i < words.length; i++) {
            const accepted = masks[i] & open[blocks[i]];
            for (let fresh = accepted & ~rivals[words[i]]; fresh; fresh &= fresh - 1) {
              counts[blocks[i] * LANES + 31 - Math.clz32(fresh & -fresh)]++;
            }
            rivals[words[i]] |= accepted;
          }
        }
      }
      reach.add(tier);
    }
    return this.#coverage;
  }

  /** In how many steps the policy accepts a rival before the click in reading order, and so would choose otherwise. */
  countMisses(tiers: Tiers): number {
    const { blocks, earlier, rivals } = this.set.table;
    const missed = new Int32Array(blocks.length);
    const accepted = this.cover(tiers).rivals;
    for (let word = 0; word < accepted.length; word++) missed[rivals.blocks[word]] |= accepted[word] & earlier[word];
    return countBits(missed);
  }

  /** The clauses in their best order, with their cost; or with any cost from `bound` up, if that is quickly seen. */
  score(clauses: readonly Clause[], bound = Infinity): Candidate {
    const { steps } = this.sample;
    const tiers = this.ordered ? arrange(clauses, steps, SLIP_COST / this.choiceCost(2)) : [clauses];
    const { explained, contested, open } = new Reach(steps, tiers);
    let cost = clauses.reduce(
      (total, clause) => total + clause.cost,
      this.#baseCost + TIER_COST * Math.max(0, tiers.length - 1),
    );
    let leastDoubt = 0;
    for (let block = 0; block < steps.length; block++) {
      cost += SLIP_COST * popcount(steps[block] & ~explained[block]);
      leastDoubt += this.choiceCost(2) * popcount(explained[block] & contested[block]);
    }
    if (cost + leastDoubt >= bound) return { clauses, tiers, cost: cost + leastDoubt };
    const counts = contested.some(Boolean) ? this.cover(tiers).counts : undefined;
    for (let block = 0; block < steps.length; block++) {
      for (let rest = contested[block] | open[block]; rest; rest &= rest - 1) {
        const lane = 31 - Math.clz32(rest & -rest);
        const accepted = ((explained[block] >>> lane) & 1) + (counts?.[block * LANES + lane] ?? 0);
        // A policy that accepts nothing clicks anywhere.
        cost += this.choiceCost(accepted || areaOf(this.set.table.blocks[block].steps[lane]));
      }
    }
    return { clauses, tiers, cost };
  }
}
