import type { Random } from "../random.ts";
import type { FeatureSet } from "./features.ts";
import { type Candidate, type Clause, DECISIVE, INDIFFERENT, Posterior, TOLERANCE } from "./posterior.ts";
import { prune, simplify } from "./simplify.ts";
import { countBits } from "./table.ts";
import { growTree } from "./tree.ts";

export interface Found extends Candidate {
  readonly posterior: Posterior;
}

const FEWEST_FEATURES = 100;
/** So few unexplained clicks may be slips, which are better left so. */
const FEW_CLICKS = 2;
/** A policy that costs at most this much more than the best is worth a sweep of all the features. */
const PROMISING = 10;
/** A climb ends after this many moves without a gain. */
const PATIENCE = 12;
/** Moves that each explorer makes in a round, if they are few; a lone one makes twice as many. */
const MOVES = 8;
export const ROUNDS = 12;
/** The search ends after this many rounds without a gain. */
const IDLE_ROUNDS = 2;
/** An explorer drops out when its best is behind the leader's by this share, divided by the round's number. */
const MARGIN = 0.6;

function keyOf({ clauses }: Candidate): string {
  return clauses
    .map(({ key }) => key)
    .sort()
    .join(";");
}

/** Climbs one posterior from one tree after another, and remembers every policy that it meets. */
class Explorer {
  readonly met = new Map<string, Found>();
  best: Found;
  readonly #posterior: Posterior;
  readonly #random: Random;
  #current?: Found;
  #adopted?: Found;
  #idle = 0;

  constructor(posterior: Posterior, random: Random) {
    this.#posterior = posterior;
    this.#random = random;
    this.best = this.#note(posterior.score([]));
  }

  /** Tears out a few clauses and regrows them. `leader` is the least cost that any explorer has reached. */
  move(leader: number): void {
    const current = this.#current;
    const count = this.#posterior.set.costs.length;
    // Moves see prefixes of the enumeration, of every scale: short ones are quick, and long ones find what those miss.
    const limit = Math.min(count, Math.ceil(count * (FEWEST_FEATURES / count) ** (1.1 * this.#random.uniform() - 0.1)));
    const kept = this.#random.shuffle([...(current?.clauses ?? [])]).slice(this.#random.between(1, 3));
    const next = this.#polish(this.#regrow(kept, limit), leader);
    const gain = (current?.cost ?? Infinity) - next.cost;
    if (gain > -TOLERANCE) this.#current = next;
    this.#idle = gain > TOLERANCE ? 0 : this.#idle + 1;
    if (next.cost < this.best.cost - TOLERANCE) this.best = next;
    if (this.#idle === PATIENCE) this.#restart(limit);
  }

  /** Rewrites another explorer's policy for this posterior, and goes on from there if that is a gain. */
  adopt(policy: Found): void {
    const posterior = this.#posterior;
    if (policy.posterior === posterior || policy === this.#adopted) return;
    this.#adopted = policy;
    const [from, to] = [policy.posterior.set, posterior.set];
    const conjunctions = policy.clauses.flatMap((clause) =>
      from === to
        ? [clause.literals]
        : from.expand(clause).map((terms) => [...to.exemptions, ...terms.map((term) => to.literalOf(term))]),
    );
    const clauses = conjunctions.map((literals) => posterior.clause(literals.filter((literal) => literal >= 0)));
    const own = this.#polish(prune(posterior, posterior.score([...new Set(clauses)])), policy.cost);
    if (own.cost < this.best.cost - TOLERANCE) [this.best, this.#current, this.#idle] = [own, own, 0];
  }

  #polish(policy: Candidate, leader: number): Found {
    const promising = policy.cost < leader + PROMISING && !this.met.has(keyOf(policy));
    const noted = this.#note(policy);
    return promising ? this.#note(simplify(this.#posterior, policy.clauses, this.#posterior.set.costs.length)) : noted;
  }

  /** Adds a tree's clauses for the clicks that `kept` leaves unexplained. */
  #regrow(kept: readonly Clause[], limit: number): Candidate {
    const posterior = this.#posterior;
    const clicks = posterior.cover(kept).clicks.map((word, block) => posterior.set.table.clicks[block] & ~word);
    if (kept.length && countBits(clicks) <= FEW_CLICKS && this.#random.below(2))
      return simplify(posterior, kept, limit);
    const grown = growTree(posterior.set, clicks, limit, this.#random).map((path) => posterior.clause(path));
    return simplify(posterior, [...kept, ...grown], limit, kept);
  }

  /** Climbs often get different parts right, and pruning their union keeps the better of each. */
  #restart(limit: number): void {
    const union = this.#note(
      simplify(this.#posterior, [...this.best.clauses, ...(this.#current?.clauses ?? [])], limit),
    );
    this.#current = union.cost < this.best.cost - TOLERANCE ? union : undefined;
    this.best = this.#current ?? this.best;
  }

  #note(candidate: Candidate): Found {
    const found = { ...candidate, posterior: this.#posterior };
    this.met.set(keyOf(candidate), found);
    return found;
  }
}

/**
 * Races an explorer for each feature set and theory of the demonstrator. After each round they all try the leader's
 * policy, and only those close behind run in the next. Gives every policy that they meet, most probable first.
 */
export async function search(
  sets: readonly FeatureSet[],
  random: Random,
  pause: (rounds: number) => Promise<void>,
): Promise<Found[]> {
  const explorers = [DECISIVE, INDIFFERENT].flatMap((demonstrator) =>
    sets.map((set) => new Explorer(new Posterior(set, demonstrator), random)),
  );
  const leader = (): Found => explorers.map(({ best }) => best).reduce((a, b) => (b.cost < a.cost - TOLERANCE ? b : a));
  let running = explorers.slice(0, sets.length);
  for (let round = 1, idle = 0; round <= ROUNDS && idle < IDLE_ROUNDS; round++) {
    const before = leader().cost;
    for (let move = 0; move < MOVES * Math.max(1, 2 / running.length); move++) {
      for (const explorer of running) {
        await pause(round - 1);
        explorer.move(leader().cost);
      }
    }
    for (const explorer of explorers) {
      await pause(round - 1);
      explorer.adopt(leader());
    }
    idle = leader().cost < before - TOLERANCE ? 0 : idle + 1;
    running = explorers
      .filter(({ best }) => best.cost <= leader().cost * (1 + MARGIN / round))
      .sort((a, b) => a.best.cost - b.best.cost)
      .slice(0, sets.length);
  }
  await pause(ROUNDS);
  return explorers.flatMap(({ met }) => [...met.values()]).sort((a, b) => a.cost - b.cost);
}
