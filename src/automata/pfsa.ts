import type { ArrayOutput } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { toNdarray } from "../ndarrays.ts";
import type { Alphabet } from "./alphabet.ts";
import { type Automaton, verdictsOf } from "./automaton.ts";
import type { Budget } from "./limits.ts";
import { Runner } from "./runner.ts";
import { type Group, type ResolvedVocabulary, valuesOfSymbol } from "./vocabulary.ts";

/** The most entries in a dense array of transition matrices: 512 MB. */
const MOST_DENSE_ENTRIES = 2 ** 26;
const MOST_DENSE_SYMBOLS = 2 ** 16;
export const PFSA_FORMAT = "tempograd-pfsa";
export const PFSA_VERSION = 1;

/** On the symbols where `guard` holds, go from one state to another with probability `weight`. */
export interface PfsaEdge {
  readonly from: number;
  readonly to: number;
  /** A formula without temporal operators. */
  readonly guard: string;
  readonly weight: number;
}

export interface PfsaJson {
  readonly format: typeof PFSA_FORMAT;
  readonly version: number;
  /** For the reader alone: the edges decide what the automaton does. */
  readonly formula?: string;
  /** Absent if none was given. */
  readonly vocabulary?: readonly Group[];
  readonly states: readonly string[];
  readonly start: number;
  readonly accepting: readonly number[];
  readonly edges: readonly PfsaEdge[];
}

/** What a PFSA was made from: a formula, or a definition by hand. */
export interface Source {
  /** Whether the user gave the vocabulary. If not, a symbol may hold names that it lacks. */
  readonly declared: boolean;
  text(): string | undefined;
  labels(pfsa: Pfsa): readonly string[];
  edges(pfsa: Pfsa): readonly PfsaEdge[];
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
  #runner: Runner | undefined;
  #labels: readonly string[] | undefined;
  #edges: readonly PfsaEdge[] | undefined;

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
    this.#labels ??= Object.freeze(this.source.labels(this));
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

  /** Its edges, by source and then by target. Several can join the same two states, with different weights. */
  get edges(): readonly PfsaEdge[] {
    this.#edges ??= Object.freeze(this.source.edges(this));
    return this.#edges;
  }

  /** Δ^σ as [n, n], from row to column, for the symbol in which only `names` hold. */
  matrix(names: readonly string[]): ArrayOutput {
    return toNdarray(this.#matrices([names], 1), [this.stateCount, this.stateCount]);
  }

  /** Every symbol of the vocabulary, and their Δ^σ as [symbols, n, n]. */
  dense(): { symbols: string[][]; matrices: ArrayOutput } {
    const { vocabulary, stateCount } = this;
    const data = this.#matrices(vocabulary.symbols(), vocabulary.symbolCount);
    const symbols = [...vocabulary.symbols()];
    return { symbols, matrices: toNdarray(data, [symbols.length, stateCount, stateCount]) };
  }

  /** What `JSON.stringify` writes, and `loadPfsa` reads. */
  toJSON(): PfsaJson {
    return {
      format: PFSA_FORMAT,
      version: PFSA_VERSION,
      formula: this.formula,
      vocabulary: this.source.declared ? this.vocabulary.groups : undefined,
      states: this.labels,
      start: this.start,
      accepting: [...this.accepting.keys()].filter((state) => this.accepting[state]),
      edges: this.edges,
    };
  }

  #matrices(symbols: Iterable<readonly string[]>, count: number): Float64Array {
    const n = this.stateCount;
    if (count > MOST_DENSE_SYMBOLS || count * n * n > MOST_DENSE_ENTRIES) {
      const limits = `the limits are ${MOST_DENSE_SYMBOLS} symbols and ${MOST_DENSE_ENTRIES} entries`;
      throw new TempogradError("limit", `A dense array of [${count}, ${n}, ${n}] is too large: ${limits}. Use edges.`);
    }
    const data = new Float64Array(count * n * n);
    let row = 0;
    for (const symbol of symbols) {
      const values = this.valuesOf(symbol);
      for (let from = 0; from < n; from++, row += n) {
        this.step(from, values, (to, weight) => {
          data[row + to] = weight;
        });
      }
    }
    return data;
  }

  /** @internal */
  get runner(): Runner {
    this.#runner ??= new Runner(this.automaton, this.alphabet);
    return this.#runner;
  }

  /** @internal Each variable's value in the symbol in which only `names` hold. */
  valuesOf(names: readonly string[]): Int32Array {
    return valuesOfSymbol(this.vocabulary, this.source.declared, names);
  }

  /** @internal Visits the states that can follow `from` on one symbol, with their probabilities. */
  step(from: number, values: ArrayLike<number>, visit: (to: number, weight: number) => void): void {
    const { runner } = this;
    runner.visitLeaf(runner.descend(runner.transitionOf(from), values), visit);
  }
}
