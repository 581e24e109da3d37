import { printTest } from "./describe.ts";
import type { Particle, Test } from "./policy.ts";
import type { Found } from "./search.ts";

/** The first `count` different policies, in plain disjunctive normal form and weighted by their posterior. */
export function mixtureOf(found: readonly Found[], count: number): Particle[] {
  const particles = new Map<string, Particle>();
  for (const { clauses, cost, posterior } of found) {
    if (particles.size === count) break;
    const plain = new Map<string, Test[]>();
    for (const tests of clauses.flatMap(({ literals }) => posterior.set.expand(literals))) {
      plain.set(JSON.stringify(tests.map(printTest).sort()), tests);
    }
    const key = [...plain.keys()].sort().join();
    if (plain.size && !particles.has(key))
      particles.set(key, { weight: Math.exp(found[0].cost - cost), clauses: [...plain.values()] });
  }
  const total = [...particles.values()].reduce((sum, { weight }) => sum + weight, 0);
  return [...particles.values()].map(({ weight, clauses }) => ({ weight: weight / total, clauses }));
}
