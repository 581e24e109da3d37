import type { Random } from "../random.ts";
import type { Candidate, Clause, Posterior } from "./posterior.ts";
import { simplify, TOLERANCE } from "./simplify.ts";
import { growTree } from "./tree.ts";

export const RESTARTS = 6;
/** A climb ends after this many moves in a row that gain nothing. */
const PATIENCE = 20;
const MOST_MOVES = 300;
const FEWEST_FEATURES = 100;
const MOST_LEAVES = 24;

/** Adds a tree's clauses for the clicks that `kept` leaves unexplained, and simplifies. */
function complete(posterior: Posterior, kept: readonly Clause[], random: Random): Candidate {
  const { set } = posterior;
  const { all } = set.table;
  const covered = posterior.cover(kept);
  const clicks = all.clicks.map((word, block) => word & ~covered.clicks[block]);
  // Trees see prefixes of the enumeration, of every scale: short ones give simple rules, long ones what those miss.
  const count = set.features.length;
  const limit = Math.min(count, count * (FEWEST_FEATURES / count) ** (random.uniform() * 1.5 - 0.5));
  const paths = growTree(set, { clicks, rivals: all.rivals }, limit, random, MOST_LEAVES);
  return simplify(posterior, [...kept, ...paths.map((path) => posterior.clause(path))], kept);
}

/** A neighbour of `policy`: a few clauses are torn out, and most often regrown. */
function perturb(posterior: Posterior, policy: Candidate, random: Random): Candidate {
  const kept = random.shuffle([...policy.clauses]).slice(random.between(1, 3));
  return random.below(8) ? complete(posterior, kept, random) : simplify(posterior, kept);
}

/** The `count` most probable distinct policies that the search meets, best first. */
export async function search(
  posterior: Posterior,
  count: number,
  random: Random,
  pulse: (restarts: number) => Promise<void>,
): Promise<Candidate[]> {
  const met = new Map<string, Candidate>();
  const note = (candidate: Candidate): Candidate => {
    met.set(
      candidate.clauses
        .map(({ key }) => key)
        .sort()
        .join(";"),
      candidate,
    );
    return candidate;
  };
  const climb = async (start: Candidate, restart: number): Promise<Candidate> => {
    let policy = note(start);
    for (let move = 0, idle = 0; idle < PATIENCE && move < MOST_MOVES; move++, idle++) {
      await pulse(restart);
      const next = note(perturb(posterior, policy, random));
      if (next.cost < policy.cost - TOLERANCE) idle = 0;
      if (next.cost < policy.cost + TOLERANCE) policy = next;
    }
    return policy;
  };
  let best = await climb(complete(posterior, [], random), 0);
  for (let restart = 1; restart < RESTARTS; restart++) {
    const other = await climb(complete(posterior, [], random), restart);
    // Climbs often get different parts right, and pruning their union keeps the better of each.
    const union = note(simplify(posterior, [...best.clauses, ...other.clauses]));
    [best] = [best, other, union].sort((a, b) => a.cost - b.cost);
  }
  await climb(best, RESTARTS);
  return [...met.values()].sort((a, b) => a.cost - b.cost).slice(0, count);
}
