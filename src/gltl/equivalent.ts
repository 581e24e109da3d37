import { Alphabet } from "../automata/alphabet.ts";
import { type Diagram, Diagrams, Fold, LEAF_LEVEL, leaf } from "../automata/diagrams.ts";
import { Distributions } from "../automata/distributions.ts";
import { moveAlike } from "../automata/minimise.ts";
import type { Pfsa } from "../automata/pfsa.ts";

/** What to read in place of each name. Names that it lacks stand for themselves. */
export type Renaming = ReadonlyMap<string, { readonly name: string; readonly negated?: boolean }>;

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
  const starts = [a, b].map(({ automaton, alphabet: own }, side) => {
    const firstState = transitions.length;
    const firstDistribution = distributions.count;
    const { starts, states, weights } = automaton.distributions;
    for (let d = 0; d + 1 < starts.length; d++) {
      for (let k = starts[d]; k < starts[d + 1]; k++) distributions.push(firstState + states[k], weights[k]);
      distributions.close();
    }
    const copy = new Fold(
      automaton.diagrams,
      LEAF_LEVEL,
      (end) => leaf(firstDistribution + leaf(end)),
      (level, low, high) => {
        const { name, negated } = { ...own.tested[level], ...(side === 0 ? renaming.get(own.tested[level].name) : {}) };
        return diagrams.ite(alphabet.diagramOf(name, diagrams), negated ? low : high, negated ? high : low);
      },
    );
    for (const root of automaton.transitions) transitions.push(copy.of(root));
    return firstState + automaton.start;
  });
  const union = { start: -1, accepting: [...a.accepting, ...b.accepting], transitions, diagrams, distributions };
  return moveAlike(union, starts[0], starts[1], budget);
}
