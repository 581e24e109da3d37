/** Slow, plain answers from an automaton's dense matrices, to hold the fast code to. */
import type { ClaimKind } from "../automata/lower.ts";
import type { Pfsa } from "../automata/pfsa.ts";

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export class DenseAutomaton {
  readonly symbols: string[][];
  /** [symbol][from][to] */
  readonly delta: number[][][];
  readonly #pfsa: Pfsa;
  readonly #states: number[];

  constructor(pfsa: Pfsa) {
    const { symbols, matrices } = pfsa.dense();
    const states = [...pfsa.accepting.keys()];
    this.symbols = symbols;
    this.delta = symbols.map((_, s) => states.map((from) => states.map((to) => matrices.get(s, from, to))));
    this.#pfsa = pfsa;
    this.#states = states;
  }

  /** For each state, whether all that it can reach have the given acceptance. */
  settled(accepts: boolean): boolean[] {
    const flags = this.#pfsa.accepting.map((flag) => flag === accepts);
    const escapes = (from: number): boolean =>
      flags[from] && this.delta.some((matrix) => matrix[from].some((weight, to) => weight > 0 && !flags[to]));
    for (let state = this.#states.findIndex(escapes); state >= 0; state = this.#states.findIndex(escapes))
      flags[state] = false;
    return flags;
  }

  /** e₀ᵀ (∏ₜ Σ_σ f(t, σ) Δ^σ) w, where `chances[t][s]` is f. */
  probability(kind: ClaimKind, chances: readonly (readonly number[])[]): number {
    const { start, accepting } = this.#pfsa;
    const certain = this.settled(true);
    let masses = this.#states.map((state) => Number(state === start));
    chances.forEach((chance, t) => {
      const live = masses.map((mass, state) => (kind === "completes" && t > 0 && certain[state] ? 0 : mass));
      masses = this.#states.map((to) =>
        sum(this.delta.map((matrix, s) => chance[s] * sum(live.map((mass, from) => mass * matrix[from][to])))),
      );
    });
    const final = kind === "completes" ? certain : accepting.map((accepts) => accepts === (kind === "satisfies"));
    return sum(masses.filter((_, state) => final[state]));
  }

  /** The probability of each symbol, given a row of logits. */
  chancesOf(row: readonly number[]): number[] {
    const { vocabulary } = this.#pfsa;
    const odds = this.symbols.map((symbol) => {
      const values = vocabulary.valuesOf(symbol);
      const picked = vocabulary.layout.variables.map(({ kind, column }, i) =>
        kind === "sigmoid" ? values[i] * row[column] : row[column + values[i]],
      );
      return Math.exp(sum(picked));
    });
    const total = sum(odds);
    return odds.map((odd) => odd / total);
  }

  /** The number of classes of bisimilar states, by splitting until nothing changes. */
  classCount(): number {
    const { start, accepting } = this.#pfsa;
    const massOn = (row: readonly number[], blocks: readonly number[]): number[] =>
      row.reduce((masses, weight, to) => masses.with(blocks[to], masses[blocks[to]] + weight), [...row, 0].fill(0));
    const near = (x: number, y: number): boolean => Math.abs(x - y) <= 1e-13 * x;
    let blocks = accepting.map(Number);
    for (;;) {
      const moves = this.#states.map((state) => this.delta.flatMap((matrix) => massOn(matrix[state], blocks)));
      const alike = (s: number, t: number): boolean => moves[s].every((mass, i) => near(mass, moves[t][i]));
      const split = this.#states.map((s) => this.#states.findIndex((t) => blocks[s] === blocks[t] && alike(s, t)));
      const count = new Set(split).size;
      if (count === new Set(blocks).size) {
        // A start that nothing returns to can accept or not, whichever lets it merge.
        const free = this.delta.every((matrix) => matrix.every((row) => row[start] === 0));
        return (
          count - Number(free && this.#states.some((state) => split[state] !== split[start] && alike(state, start)))
        );
      }
      blocks = split;
    }
  }
}
