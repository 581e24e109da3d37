import type { Literal } from "./features.ts";
import { type Candidate, type Clause, choiceCost, type Posterior, SLIP_COST } from "./posterior.ts";
import { countBits, LANES, popcount, withMasks } from "./table.ts";

/** Smaller gains are rounding error. */
export const TOLERANCE = 1e-6;

/** The cost of `steps` undecided steps, if `rivals` were spread evenly over them. */
function doubtCost(steps: number, rivals: number): number {
  return steps && steps * choiceCost(1 + Math.max(1, rivals / steps));
}

/**
 * The literal that best completes `stem` beside the `others`, by an estimate of the posterior, if it does better
 * than `incumbent`. Most literals fall at their first lost click or their first few rivals.
 */
function bestLiteral(
  posterior: Posterior,
  others: readonly Clause[],
  stem: Clause,
  incumbent: readonly Literal[],
): Literal | undefined {
  const { costs, features, clicks: truth } = posterior.set;
  const covered = posterior.cover(others);
  const size = stem.clicks.length;
  const owed = stem.clicks.map((word, block) => word & ~covered.clicks[block]);
  const explained = stem.clicks.map((word, block) => word | covered.clicks[block]);
  const fresh = stem.rivals.masks.slice();
  for (let i = 0; i < fresh.length; i++)
    fresh[i] &= explained[stem.rivals.blocks[i]] & ~covered.rivals[stem.rivals.words[i]];
  const { words, blocks, masks } = withMasks(stem.rivals, fresh);
  const undecided = new Int32Array(size);
  let oldRivals = 0;
  covered.counts.forEach((count, step) => {
    const [block, bit] = [Math.floor(step / LANES), 1 << (step % LANES)];
    if (!count || !(explained[block] & bit)) return;
    undecided[block] |= bit;
    oldRivals += count;
  });
  const oldSteps = countBits(undecided);

  /** Gives up, with a result of at least `bound`, as soon as that is certain. */
  const estimate = (literal: Literal, bound: number): number => {
    const feature = literal >> 1;
    const flip = -(literal & 1);
    let cost = costs[feature];
    for (let block = 0; block < size && cost < bound; block++) {
      cost += SLIP_COST * popcount(owed[block] & ~(truth[feature * size + block] ^ flip));
    }
    if (cost >= bound) return cost;
    const { cells, clicks } = features[feature];
    const bits = cells ?? clicks;
    const at = cells ? words : blocks;
    let steps = oldSteps;
    let rivals = oldRivals;
    for (let i = 0, block = -1, seen = 0; i < masks.length; i++) {
      const wrong = masks[i] & (bits[at[i]] ^ flip);
      if (!wrong) continue;
      if (block !== blocks[i]) {
        block = blocks[i];
        seen = undecided[block];
      }
      rivals += popcount(wrong);
      if (!(wrong & ~seen)) continue;
      steps += popcount(wrong & ~seen);
      seen |= wrong;
      if (cost + steps * LEAST_DOUBT >= bound) return bound;
    }
    return cost + doubtCost(steps, rivals);
  };

  const floor = doubtCost(oldSteps, oldRivals);
  let best: Literal | undefined;
  let least =
    (incumbent.length > 1
      ? incumbent.reduce((total, literal) => total + costs[literal >> 1], floor)
      : estimate(incumbent[0], Infinity)) - TOLERANCE;
  for (let literal = 0; literal < 2 * costs.length && costs[literal >> 1] + floor < least; literal++) {
    const cost = estimate(literal, least);
    if (cost < least) [best, least] = [literal, cost - TOLERANCE];
  }
  return best;
}
const LEAST_DOUBT = choiceCost(2);

function without<T>(items: readonly T[], ...unwanted: readonly T[]): T[] {
  return items.filter((item) => !unwanted.includes(item));
}

/** Drops literals and clauses, dearest first, while the posterior gains. */
export function prune(posterior: Posterior, start: Candidate): Candidate {
  let best = start;
  const attempt = (clauses: readonly Clause[]): boolean => {
    const candidate = posterior.score(clauses);
    const better = candidate.cost < best.cost + TOLERANCE;
    if (better) best = candidate;
    return better;
  };
  for (let before: Candidate | undefined; before !== best; ) {
    before = best;
    for (let clause of [...best.clauses].sort((a, b) => b.cost - a.cost)) {
      const others = without(best.clauses, clause);
      if (attempt(others)) continue;
      for (const literal of clause.literals.toReversed()) {
        const shorter = posterior.clause(without(clause.literals, literal));
        if (attempt([...others, shorter])) clause = shorter;
      }
    }
  }
  return best;
}

/** The policy after the first exchange of one or two of the clause's literals for one other that gains, if any does. */
function exchange(posterior: Posterior, policy: Candidate, clause: Clause): Candidate | undefined {
  const others = without(policy.clauses, clause);
  const dearestFirst = clause.literals.toReversed();
  const singles = dearestFirst.map((literal) => [literal]);
  const pairs = dearestFirst.flatMap((a, i) => dearestFirst.slice(i + 1).map((b) => [a, b]));
  for (const removed of [...singles, ...pairs]) {
    const stem = posterior.clause(without(clause.literals, ...removed));
    const literal = bestLiteral(posterior, others, stem, removed);
    if (literal === undefined) continue;
    const candidate = posterior.score([...others, posterior.clause([...stem.literals, literal])]);
    if (candidate.cost < policy.cost - TOLERANCE) return candidate;
  }
  return undefined;
}

/** Climbs the posterior by pruning and exchanging literals. Clauses in `settled` are pruned only. */
export function simplify(posterior: Posterior, clauses: readonly Clause[], settled: readonly Clause[] = []): Candidate {
  const tried = new Set(settled.map(({ key }) => key));
  let best = prune(posterior, posterior.score([...new Set(clauses)]));
  for (;;) {
    const clause = best.clauses.find(({ key }) => !tried.has(key));
    if (!clause) return best;
    tried.add(clause.key);
    const better = exchange(posterior, best, clause);
    if (better) best = prune(posterior, better);
  }
}
