import type { Random } from "../../random.ts";
import type { FeatureSet, Literal } from "../features/features.ts";
import { countBits } from "../features/table.ts";
import { type Clause, Reach } from "./clauses.ts";
import { type Candidate, type Demonstrator, type Posterior, TOLERANCE } from "./posterior.ts";
import { prune, simplify } from "./simplify.ts";
import { bestSplit, growTree } from "./tree.ts";

/** A policy that the search has met. It holds no rivals, which take far more room. */
export interface Found {
  readonly set: FeatureSet;
  readonly demonstrator: Demonstrator;
  readonly tiers: readonly (readonly Pick<Clause, "literals" | "clicks">[])[];
  /** −log posterior, up to a constant. */
  readonly cost: number;
}

const FEWEST_FEATURES = 100;
/** So few unexplained clicks may be slips, which are better left so. */
const FEW_CLICKS = 2;
/** A policy that costs at most this much more than the best is worth a sweep of all the features. */
const PROMISING = 10;
/** A climb ends after this many moves without a gain. */
const PATIENCE = 12;

function keyOf({ clauses }: Candidate): string {
  return clauses
    .map(({ key }) => key)
    .sort()
    .join(";");
}

/** A policy's clauses in the literals of another feature set. Tests that the set lacks are left out. */
function translate({ set: from, tiers }: Found, to: FeatureSet): (readonly Literal[])[] {
  const convert = (literal: Literal): Literal =>
    from.ranks[literal >> 1] < 0 ? literal : to.literalOf(2 * from.ranks[literal >> 1] + (literal & 1));
  return tiers
    .flat()
    .flatMap((clause) =>
      from.group === to.group
        ? [clause.literals.map(convert)]
        : from.expand(clause).map((terms) => [...to.exemptions, ...terms.map((term) => to.literalOf(term))]),
    )
    .map((literals) => literals.filter((literal) => literal >= 0));
}

/** Climbs one posterior from one tree after another, and remembers every policy that it meets. */
export class Explorer {
  readonly posterior: Posterior;
  readonly met = new Map<string, Found>();
  readonly #random: Random;
  readonly #adopted = new Set<Found>();
  #best: Candidate;
  #current?: Candidate;
  #counted?: { policy: Candidate; misses: number };
  #idle = 0;

  constructor(posterior: Posterior, random: Random) {
    this.posterior = posterior;
    this.#random = random;
    this.#best = this.#note(posterior.score([]));
  }

  get best(): Found {
    return this.met.get(keyOf(this.#best)) as Found;
  }

  get cost(): number {
    return this.#best.cost;
  }

  /** In how many steps its best policy would choose a rival. */
  get misses(): number {
    if (this.#counted?.policy !== this.#best) {
      this.#counted = { policy: this.#best, misses: this.posterior.countMisses(this.#best.tiers) };
    }
    return this.#counted.misses;
  }

  /** Tears out a few clauses and regrows them. `leader` is the least cost that any explorer has reached. */
  move(leader: number): void {
    const current = this.#current;
    const { costs, sorted } = this.posterior.set;
    const count = costs.length;
    // Moves see prefixes of the enumeration, of every scale: short ones are quick, and long ones find what those miss.
    const scale = ((sorted + FEWEST_FEATURES) / count) ** (1.1 * this.#random.uniform() - 0.1);
    const limit = Math.min(count, Math.ceil(count * scale) || 0);
    const kept = this.#random.shuffle([...(current?.clauses ?? [])]).slice(this.#random.between(1, 3));
    const next = this.#polish((current && this.#specialise(current, limit)) ?? this.#regrow(kept, limit), leader);
    const gain = (current?.cost ?? Infinity) - next.cost;
    if (gain > -TOLERANCE) this.#current = next;
    this.#idle = gain > TOLERANCE ? 0 : this.#idle + 1;
    if (next.cost < this.cost - TOLERANCE) this.#best = next;
    if (this.#idle === PATIENCE) this.#restart(limit);
  }

  /** Rewrites another explorer's policy for this posterior, and goes on from there if that is a gain. */
  adopt(policy: Found, leader: number): void {
    if (policy === this.best || this.#adopted.has(policy)) return;
    this.#adopted.add(policy);
    const { posterior } = this;
    const clauses = translate(policy, posterior.set).map((literals) => posterior.sample.clause(literals));
    const own = this.#polish(prune(posterior, posterior.score([...new Set(clauses)])), leader);
    if (own.cost < this.cost - TOLERANCE) [this.#best, this.#current, this.#idle] = [own, own, 0];
  }

  #polish(policy: Candidate, leader: number): Candidate {
    const promising = policy.cost < leader + PROMISING && !this.met.has(keyOf(policy));
    this.#note(policy);
    return promising ? this.#note(simplify(this.posterior, policy.clauses, this.posterior.set.costs.length)) : policy;
  }

  /** If a clause accepts several cells, tries a copy of it with one more test, which can outrank it. */
  #specialise(policy: Candidate, limit: number): Candidate | undefined {
    const { posterior } = this;
    const { sample, set, ordered } = posterior;
    if (!ordered || !policy.clauses.length) return undefined;
    const clause = this.#random.pick(policy.clauses);
    const higher = policy.tiers.slice(
      0,
      policy.tiers.findIndex((tier) => tier.includes(clause)),
    );
    const { open } = new Reach(sample.steps, higher);
    const vague = open.map((word, block) => word & clause.explained[block] & clause.contested[block]);
    if (countBits(vague) <= FEW_CLICKS) return undefined;
    const node = clause.literals.reduce((pairs, literal) => set.filter(pairs, literal), set.pairsIn(vague));
    const literal = bestSplit(posterior, node, limit, this.#random);
    if (literal === undefined) return undefined;
    // Even if it is not worth its prior, it may break the tie in the mixture's vote.
    const candidate = this.#note(posterior.score([...policy.clauses, sample.clause([...clause.literals, literal])]));
    return candidate.cost < policy.cost - TOLERANCE ? prune(posterior, candidate) : undefined;
  }

  /** Adds a tree's clauses for the clicks that `kept` leaves unexplained or, if a higher rule could help, undecided. */
  #regrow(kept: readonly Clause[], limit: number): Candidate {
    const [posterior, random] = [this.posterior, this.#random];
    const { sample, ordered } = posterior;
    const { tiers } = posterior.score(kept, 0);
    const { explained, contested } = new Reach(sample.steps, tiers);
    const sharpen = -(ordered && random.below(2));
    const clicks = sample.steps.map((word, block) => word & (~explained[block] | (contested[block] & sharpen)));
    if (kept.length && countBits(clicks) <= FEW_CLICKS && random.below(2)) return simplify(posterior, kept, limit);
    // The new clauses need not be right where some of the old ones will outrank them.
    const above = !ordered ? 0 : random.below(2) ? tiers.length : random.between(0, tiers.length);
    const open = new Reach(sample.steps, tiers.slice(0, above)).open.map((word, block) => word | clicks[block]);
    const grown = growTree(posterior, clicks, open, limit, random).map((path) => sample.clause(path));
    return simplify(posterior, [...kept, ...grown], limit, kept);
  }

  /** Climbs often get different parts right, and pruning their union keeps the better of each. */
  #restart(limit: number): void {
    const clauses = [...this.#best.clauses, ...(this.#current?.clauses ?? [])];
    const union = this.#note(simplify(this.posterior, clauses, limit));
    this.#current = union.cost < this.cost - TOLERANCE ? union : undefined;
    this.#best = this.#current ?? this.#best;
  }

  #note(candidate: Candidate): Candidate {
    const [key, { set, demonstrator }] = [keyOf(candidate), this.posterior];
    if (candidate.cost < (this.met.get(key)?.cost ?? Infinity)) {
      const tiers = candidate.tiers.map((tier) => tier.map(({ literals, clicks }) => ({ literals, clicks })));
      this.met.set(key, { set, demonstrator, tiers, cost: candidate.cost });
    }
    return candidate;
  }
}
