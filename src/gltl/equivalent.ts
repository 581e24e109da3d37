import { Alphabet } from "../automata/alphabet.ts";
import { copyInto, type Renaming } from "../automata/copy.ts";
import { type Diagram, Diagrams } from "../automata/diagrams.ts";
import { Distributions } from "../automata/distributions.ts";
import { moveAlike } from "../automata/minimise.ts";
import type { Pfsa } from "../automata/pfsa.ts";

export type { Renaming };

/**
 * Whether two automata are bisimilar, and so give each claim the same probability on every trace of `b`'s vocabulary,
 * once `a`'s names are renamed. That vocabulary must hold them all.
 */
export function equivalent(a: Pfsa, b: Pfsa, renaming: Renaming = new Map()): boolean {
  const alphabet = new Alphabet(b.vocabulary, [...b.names, ...a.names.map((name) => renaming.get(name)?.name ?? name)]);
  const budget = a.source.budget();
  const diagrams = new Diagrams(alphabet.familyEnds, budget);
  const distributions = new Distributions();
  const transitions: Diagram[] = [];
  const union = { start: -1, accepting: [...a.accepting, ...b.accepting], transitions, diagrams, distributions };
  copyInto(union, alphabet, a, renaming);
  copyInto(union, alphabet, b);
  return moveAlike(union, a.start, a.stateCount + b.start, budget);
}
