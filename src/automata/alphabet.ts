import { type Diagram, type Diagrams, FALSE, TRUE } from "./diagrams.ts";
import type { Proposition, ResolvedVocabulary } from "./vocabulary.ts";

/** A variable that an automaton reads, through the levels from `first` up to `end`. */
export interface Input {
  readonly variable: number;
  readonly first: number;
  readonly end: number;
  /** Whether several of its tests can hold together. */
  readonly joint: boolean;
}

/**
 * Gives a level of the decision diagrams to each proposition that an automaton mentions. Levels follow the order of
 * first mention, so formulas that are equal up to renaming have equal diagrams.
 */
export class Alphabet {
  readonly vocabulary: ResolvedVocabulary;
  readonly mentioned: readonly Proposition[];
  readonly inputs: Input[] = [];
  /** The proposition that each level tests. */
  readonly tested: Proposition[] = [];
  readonly familyEnds: number[] = [];
  /** Equal for alphabets that differ only in their names. */
  readonly shape: string;
  /** A proposition's level or, for the one class that is left when all the others fail, its variable's input. */
  readonly #places = new Map<Proposition, number | Input>();

  constructor(vocabulary: ResolvedVocabulary, names: readonly string[]) {
    this.vocabulary = vocabulary;
    this.mentioned = [...new Set(names.map((name) => vocabulary.get(name)))];
    const byVariable = new Map<number, Proposition[]>();
    for (const proposition of this.mentioned) {
      const siblings = byVariable.get(proposition.variable);
      if (siblings) siblings.push(proposition);
      else byVariable.set(proposition.variable, [proposition]);
    }
    let shape = "";
    for (const [variable, propositions] of byVariable) {
      const { kind } = propositions[0];
      const complete = kind === "exclusive" && propositions.length === vocabulary.layout.variables[variable].size;
      const remaining = complete ? propositions.pop() : undefined;
      const first = this.tested.length;
      const joint = kind === "joint" && propositions.length > 1;
      const input = { variable, first, end: first + propositions.length, joint };
      for (const proposition of propositions) {
        this.#places.set(proposition, this.tested.length);
        this.tested.push(proposition);
        this.familyEnds.push(joint ? this.tested.length : input.end);
      }
      if (remaining) this.#places.set(remaining, input);
      this.inputs.push(input);
      shape += `${input.end}${joint ? "j" : ","}`;
    }
    for (const proposition of this.mentioned) {
      const place = this.#places.get(proposition) as number | Input;
      shape += typeof place === "number" ? ` ${place}` : ` ${place.first}-${place.end}`;
    }
    this.shape = shape;
  }

  /** Where a mentioned name holds. `offset` is added to each level. */
  diagramOf(name: string, diagrams: Diagrams, offset = 0): Diagram {
    const place = this.#places.get(this.vocabulary.get(name)) as number | Input;
    if (typeof place === "number") return diagrams.test(place + offset);
    let none = TRUE;
    for (let level = place.end - 1; level >= place.first; level--) none = diagrams.node(level + offset, none, FALSE);
    return none;
  }
}
