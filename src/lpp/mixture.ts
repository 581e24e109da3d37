import type { Particle } from "./policy.ts";
import type { Found } from "./search.ts";

/**
 * Weights follow the posterior to the power 1 / TEMPERATURE. Steps of one demonstration are far from independent,
 * so the plain posterior is too sure of itself, and leaves the runners-up no say.
 */
const TEMPERATURE = 8;
/** As a share of the best one's. Policies below it are long and overfitted, and only slow the vote. */
const LEAST_WEIGHT = 1e-4;

/** The first `count` different policies, in plain disjunctive normal form and weighted by their posterior. */
export function mixtureOf(found: readonly Found[], count: number): Particle[] {
  const particles = new Map<string, Particle>();
  for (const { clauses, cost, posterior } of found) {
    const weight = Math.exp((found[0].cost - cost) / TEMPERATURE);
    if (particles.size === count || (particles.size && weight < LEAST_WEIGHT)) break;
    const images = clauses.flatMap((clause) => posterior.set.expand(clause));
    const distinct = new Map(images.map((terms) => [terms.toSorted().join(), terms]));
    const key = [...distinct.keys()].sort().join(";");
    if (!distinct.size || particles.has(key)) continue;
    const { programs } = posterior.set.enumeration;
    particles.set(key, {
      weight,
      clauses: [...distinct.values()].map((terms) =>
        terms.map((term) => ({ program: programs[term >> 1], negated: !!(term & 1) })),
      ),
    });
  }
  const total = [...particles.values()].reduce((sum, { weight }) => sum + weight, 0);
  return [...particles.values()].map(({ weight, clauses }) => ({ weight: weight / total, clauses }));
}
