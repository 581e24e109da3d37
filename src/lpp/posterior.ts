import { Cache } from "../cache.ts";
import type { FeatureSet, Literal, Pairs } from "./features.ts";
import type { Verdict } from "./fit.ts";
import { SYMMETRIES } from "./symmetry.ts";
import { areaOf, LANES, popcount } from "./table.ts";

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

/** A policy in disjunctive normal form. */
export interface Candidate {
  readonly clauses: readonly Clause[];
  /** −log posterior, up to a constant. */
  readonly cost: number;
}

/** What some clauses accept between them. */
export interface Coverage {
  readonly clicks: Int32Array;
  /** A mask for each word of the table. */
  readonly rivals: Int32Array;
  /** How many rivals in each step, at index 32 × block + lane. */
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
/** −log prior of each reflection that a policy lacks. It is most of a test's cost, which symmetry often needs. */
const ASYMMETRY_COST = 4;
/** Smaller differences of cost are rounding error. */
export const TOLERANCE = 1e-6;
const CACHED_WORDS = 1 << 21;

/** Scores policies on the demonstrations. */
export class Posterior {
  readonly set: FeatureSet;
  readonly demonstrator: Demonstrator;
  /** Exchanges of literals that gained nothing, and how many features each tried. */
  readonly deadEnds = new Map<string, number>();
  readonly #clauses = new Cache<string, Clause>(CACHED_WORDS, ({ rivals }) =>
    rivals.reduce((size, { masks }) => size + 100 + masks.length, 0),
  );
  readonly #coverage: Coverage;

  constructor(set: FeatureSet, demonstrator: Demonstrator) {
    const { blocks, cells } = set.table;
    this.set = set;
    this.demonstrator = demonstrator;
    this.#coverage = {
      clicks: new Int32Array(blocks.length),
      rivals: new Int32Array(cells.length),
      counts: new Int32Array(blocks.length * LANES),
    };
  }

  /** −log likelihood of a click among `accepted` cells. */
  choiceCost(accepted: number): number {
    return accepted > 1 ? this.demonstrator.undecidedCost + Math.log(accepted) : 0;
  }

  clause(literals: readonly Literal[]): Clause {
    const sorted = [...new Set(literals)].sort((a, b) => a - b);
    const key = sorted.join();
    return this.#clauses.get(key, () => {
      const last = sorted.at(-1);
      const pairs = last === undefined ? this.set.all : this.set.filter(this.clause(sorted.slice(0, -1)), last);
      const explained = this.set.fold(pairs.clicks);
      const contested = new Int32Array(explained.length);
      for (const { blocks, masks } of pairs.rivals)
        for (let i = 0; i < masks.length; i++) contested[blocks[i]] |= masks[i];
      const cost = sorted.reduce((total, literal) => total + this.set.costs[literal >> 1], 0);
      return { clicks: pairs.clicks, rivals: pairs.rivals, literals: sorted, key, cost, explained, contested };
    });
  }

  /** The result is overwritten by the next call of any method but `clause`. */
  cover(clauses: readonly Clause[]): Coverage {
    const { clicks, rivals, counts } = this.#coverage;
    for (const words of [clicks, rivals, counts]) words.fill(0);
    for (const clause of clauses) {
      for (let block = 0; block < clicks.length; block++) clicks[block] |= clause.explained[block];
      for (const { words, blocks, masks } of clause.rivals) {
        for (let i = 0; i < words.length; i++) {
          for (let fresh = masks[i] & ~rivals[words[i]]; fresh; fresh &= fresh - 1) {
            counts[blocks[i] * LANES + 31 - Math.clz32(fresh & -fresh)]++;
          }
          rivals[words[i]] |= masks[i];
        }
      }
    }
    return this.#coverage;
  }

  /** A bound below `score`, from whole words alone. */
  leastCost(clauses: readonly Clause[]): number {
    let cost = this.#priorCost(clauses);
    this.set.table.clicks.forEach((steps, block) => {
      let explained = 0;
      let contested = 0;
      for (const clause of clauses) {
        explained |= clause.explained[block];
        contested |= clause.contested[block];
      }
      cost += SLIP_COST * popcount(steps & ~explained) + this.choiceCost(2) * popcount(explained & contested);
    });
    return cost;
  }

  #priorCost(clauses: readonly Clause[]): number {
    return clauses.reduce(
      (total, clause) => total + clause.cost,
      this.demonstrator.cost + ASYMMETRY_COST * Math.log2(SYMMETRIES.length / this.set.group.length),
    );
  }

  score(clauses: readonly Clause[]): Candidate {
    const { clicks, counts } = this.cover(clauses);
    let cost = this.#priorCost(clauses);
    this.set.table.blocks.forEach(({ steps }, block) => {
      for (let lane = 0; lane < steps.length; lane++) {
        const explained = (clicks[block] >>> lane) & 1;
        // A policy that accepts nothing clicks anywhere.
        cost +=
          this.choiceCost(explained + counts[block * LANES + lane] || areaOf(steps[lane])) +
          (explained ? 0 : SLIP_COST);
      }
    });
    return { clauses, cost };
  }

  /** For each step, whether the clauses accept its click, and how many other cells they accept. */
  verdicts(clauses: readonly Clause[]): Verdict[] {
    const { clicks, counts } = this.cover(clauses);
    return this.set.table.blocks.flatMap(({ steps }, block) =>
      steps.map((example, lane) => ({
        example,
        explained: !!((clicks[block] >>> lane) & 1),
        rivals: counts[block * LANES + lane],
      })),
    );
  }
}
