import { type ArrayOutput, toNdarray } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import type { Alphabet } from "./alphabet.ts";
import { type Automaton, verdictsOf } from "./automaton.ts";
import { leaf } from "./diagrams.ts";
import type { Budget } from "./limits.ts";
import { holds, type ResolvedVocabulary } from "./vocabulary.ts";

/** The most entries in a dense array of transition matrices: 512 MB. */
export const MOST_DENSE_ENTRIES = 2 ** 26;

/** What a PFSA was made from: a formula, or a definition by hand. */
export interface Source {
  /** Whether the user gave the vocabulary. If not, a symbol may hold names that it lacks. */
  readonly declared: boolean;
  text(): string | undefined;
  labels(): readonly string[];
  /** A fresh budget, under the limits that it was made with. */
  budget(): Budget;
  /** The same, made again for another vocabulary. */
  over(vocabulary: ResolvedVocabulary): Pfsa;
}

/** A probabilistic finite-state automaton. It is shared between callers, and never changes. */
export class Pfsa {
  readonly stateCount: number;
  readonly start: number;
  /** For each state, whether a trajectory that ends there is accepted. */
  readonly accepting: readonly boolean[];
  /** @internal */
  readonly automaton: Automaton;
  /** @internal */
  readonly alphabet: Alphabet;
  /** @internal */
  readonly source: Source;
  #labels: readonly string[] | undefined;

  constructor(automaton: Automaton, alphabet: Alphabet, source: Source) {
    this.stateCount = automaton.accepting.length;
    this.start = automaton.start;
    this.accepting = automaton.accepting;
    this.automaton = automaton;
    this.alphabet = alphabet;
    this.source = source;
  }

  /** For each state, whether success is certain there: it accepts, whatever follows. */
  get certain(): readonly boolean[] {
    return verdictsOf(this.automaton).certain;
  }

  /** For each state, whether failure is certain there. */
  get failed(): readonly boolean[] {
    return verdictsOf(this.automaton).failed;
  }

  /** For each state, the formula that remains to hold from the next step, or the name given to it by hand. */
  get labels(): readonly string[] {
    this.#labels ??= Object.freeze(this.source.labels());
    return this.#labels;
  }

  /** The formula that it was compiled from, if any. */
  get formula(): string | undefined {
    return this.source.text();
  }

  get vocabulary(): ResolvedVocabulary {
    return this.alphabet.vocabulary;
  }

  /** The propositions that it mentions, in order of first mention. */
  get names(): string[] {
    return this.alphabet.mentioned.map(({ name }) => name);
  }

  /** Δ^σ as [n, n], from row to column, for the symbol in which only `names` hold. */
  matrix(names: readonly string[]): ArrayOutput {
    const n = this.stateCount;
    if (n * n > MOST_DENSE_ENTRIES) {
      throw new TempogradError("limit", `A dense matrix over ${n} states is too large. Use the automaton's edges.`);
    }
    const values = this.valuesOf(names);
    const data = new Float64Array(n * n);
    for (let from = 0; from < n; from++) {
      this.step(from, values, (to, weight) => {
        data[from * n + to] = weight;
      });
    }
    return toNdarray(data, [n, n]);
  }

  /** @internal Each variable's value in the symbol in which only `names` hold. */
  valuesOf(names: readonly string[]): Int32Array {
    const listed: unknown[] = Array.isArray(names) || names instanceof Set ? [...names] : [undefined];
    if (!listed.every((name) => typeof name === "string")) {
      const message = `A symbol is an array of the names that hold, as strings, such as ["a"] or []; not ${show(names)}.`;
      throw new TempogradError("bad-value", message);
    }
    const { vocabulary } = this;
    return vocabulary.valuesOf(this.source.declared ? listed : listed.filter((name) => vocabulary.find(name)));
  }

  /** @internal Visits the states that can follow `from` on one symbol, with their probabilities. */
  step(from: number, values: ArrayLike<number>, visit: (to: number, weight: number) => void): void {
    const { diagrams, distributions, transitions } = this.automaton;
    let at = transitions[from];
    while (at >= 0) {
      const proposition = this.alphabet.tested[diagrams.level(at)];
      at = holds(proposition, values[proposition.variable]) ? diagrams.high(at) : diagrams.low(at);
    }
    const { starts, states, weights } = distributions;
    for (let k = starts[leaf(at)]; k < starts[leaf(at) + 1]; k++) visit(states[k], weights[k]);
  }
}
