import type { Alphabet } from "./alphabet.ts";
import { type Diagram, type Diagrams, LEAF_LEVEL, leaf } from "./diagrams.ts";
import type { Distributions } from "./distributions.ts";
import { Fold } from "./folds.ts";
import type { Pfsa } from "./pfsa.ts";

/** What to read in place of each name. Names that it lacks stand for themselves. */
export type Renaming = ReadonlyMap<string, { readonly name: string; readonly negated?: boolean }>;

/** Adds a PFSA's transitions after those of `target`, rewritten to test the levels of another alphabet. */
export function copyInto(
  target: { transitions: Diagram[]; diagrams: Diagrams; distributions: Distributions },
  alphabet: Alphabet,
  { automaton, alphabet: own }: Pfsa,
  renaming?: Renaming,
): void {
  const { transitions, diagrams, distributions } = target;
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
      const { name, negated } = { ...own.tested[level], ...renaming?.get(own.tested[level].name) };
      return diagrams.ite(alphabet.diagramOf(name, diagrams), negated ? low : high, negated ? high : low);
    },
  );
  for (const root of automaton.transitions) transitions.push(copy.of(root));
}
