import type { Particle } from "../policy/parts.ts";
import type { Found } from "./explorer.ts";

/**
 * Weights follow the posterior to the power 1 / TEMPERATURE. Steps are far from independent, and the prior is steep,
 * so the plain posterior is too sure of the shortest policy, and leaves the runners-up no say.
 */
const TEMPERATURE = 8;
/** As a share of the best one's. Policies below it are long and overfitted, and only slow the vote. */
const LEAST_WEIGHT = 1e-4;

/** The first `count` different policies, with every image of each clause written out, weighted by their posterior. */
export function mixtureOf(found: readonly Found[], count: number): Particle[] {
  const particles = new Map<string, Particle>();
  for (const { set, tiers, cost } of found) {
    const weight = Math.exp((found[0].cost - cost) / TEMPERATURE);
    if (particles.size === count || (particles.size && weight < LEAST_WEIGHT)) break;
    const seen = new Set<string>();
    const rules = tiers
      .flatMap((tier, rank) => tier.flatMap((clause) => set.expand(clause).map((terms) => ({ terms, rank }))))
      .map((rule) => ({ ...rule, key: rule.terms.toSorted().join() }))
      .filter(({ key }) => seen.size < seen.add(key).size);
    const key = rules
      .map(({ key, rank }) => `${rank}:${key}`)
      .sort()
      .join(";");
    if (!rules.length || particles.has(key)) continue;
    const { programs } = set.enumeration;
    particles.set(key, {
      weight,
      clauses: rules.map(({ terms }) => terms.map((term) => ({ program: programs[term >> 1], negated: !!(term & 1) }))),
      ranks: rules.map(({ rank }) => rank),
    });
  }
  const total = [...particles.values()].reduce((sum, { weight }) => sum + weight, 0);
  return [...particles.values()].map((particle) => ({ ...particle, weight: particle.weight / total }));
}
