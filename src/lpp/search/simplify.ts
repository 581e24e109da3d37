import type { Clause } from "./clauses.ts";
import { Completion, Duty } from "./completion.ts";
import { type Candidate, type Posterior, TOLERANCE } from "./posterior.ts";

function without<T>(items: readonly T[], ...unwanted: readonly T[]): T[] {
  return items.filter((item) => !unwanted.includes(item));
}

/** Drops literals and clauses, dearest first, while the posterior gains. */
export function prune(posterior: Posterior, start: Candidate): Candidate {
  let best = start;
  const attempt = (clauses: readonly Clause[]): boolean => {
    const candidate = posterior.score(clauses, best.cost + TOLERANCE);
    const better = candidate.cost < best.cost + TOLERANCE;
    if (better) best = candidate;
    return better;
  };
  for (let before: Candidate | undefined; before !== best; ) {
    before = best;
    for (let clause of [...best.clauses].sort((a, b) => b.cost - a.cost)) {
      const others = without(best.clauses, clause);
      if (attempt(others)) continue;
      // Exemptions go first, while the tests that the other images need are still there.
      const exemptions = clause.literals.filter((literal) => posterior.set.exemptions.includes(literal));
      for (const literal of [...exemptions, ...without(clause.literals, ...exemptions).reverse()]) {
        const shorter = posterior.sample.clause(without(clause.literals, literal));
        if (attempt([...others, shorter])) clause = shorter;
      }
    }
  }
  return best;
}

/** The policy after the first exchange of one or two of the clause's literals for one other that gains, if any does. */
function exchange(posterior: Posterior, policy: Candidate, clause: Clause, limit: number): Candidate | undefined {
  const others = without(policy.clauses, clause);
  const duty = new Duty(posterior, policy, clause);
  // Trees regrow the same clause for the same clicks again and again.
  const task = `${clause.key} for ${duty.owed.map((word, block) => clause.explained[block] & word)} in ${duty.open}`;
  if ((posterior.deadEnds.get(task) ?? 0) >= limit) return undefined;
  const dearestFirst = clause.literals.toReversed();
  const singles = dearestFirst.map((literal) => [literal]);
  for (const removed of singles.length > 1 ? [...singles, dearestFirst.slice(0, 2)] : singles) {
    const stem = posterior.sample.clause(without(clause.literals, ...removed));
    const literal = new Completion(posterior, stem, duty).best(removed, limit);
    if (literal === undefined) continue;
    const candidate = posterior.score([...others, posterior.sample.clause([...stem.literals, literal])]);
    if (candidate.cost < policy.cost - TOLERANCE) return candidate;
  }
  posterior.deadEnds.set(task, limit);
  return undefined;
}

/** Climbs the posterior by pruning and exchanging literals, for ones among the first `limit` features. Clauses in `settled` are pruned only. */
export function simplify(
  posterior: Posterior,
  clauses: readonly Clause[],
  limit: number,
  settled: readonly Clause[] = [],
): Candidate {
  const tried = new Set(settled.map(({ key }) => key));
  let best = prune(posterior, posterior.score([...new Set(clauses)]));
  for (;;) {
    const clause = best.clauses.find(({ key }) => !tried.has(key));
    if (!clause) return best;
    tried.add(clause.key);
    const better = exchange(posterior, best, clause, limit);
    if (better) best = prune(posterior, better);
  }
}
