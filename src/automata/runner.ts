import type { Alphabet } from "./alphabet.ts";
import type { Automaton } from "./automaton.ts";
import { type Diagram, leaf } from "./diagrams.ts";
import { holds } from "./vocabulary.ts";

/** An automaton that may build a state's transition only when it is asked for. */
export interface LazyAutomaton extends Automaton {
  transitionOf?(state: number): Diagram;
}

/** Follows an automaton from given states, and so builds no more of a lazy one than it needs. */
export class Runner {
  readonly automaton: LazyAutomaton;
  readonly alphabet: Alphabet;
  /** What `stepsTo` has found, for states that reject and for states that accept. */
  readonly #steps = [new Map<number, number>(), new Map<number, number>()];

  constructor(automaton: LazyAutomaton, alphabet: Alphabet) {
    this.automaton = automaton;
    this.alphabet = alphabet;
  }

  transitionOf(state: number): Diagram {
    return this.automaton.transitions[state] ?? this.automaton.transitionOf?.(state);
  }

  /** Follows a diagram's tests for as long as `values` has their variable's value, which is negative if unknown. */
  descend(diagram: Diagram, values: ArrayLike<number>): Diagram {
    const { diagrams } = this.automaton;
    while (diagram >= 0) {
      const proposition = this.alphabet.tested[diagrams.level(diagram)];
      const value = values[proposition.variable];
      if (value < 0) break;
      diagram = holds(proposition, value) ? diagrams.high(diagram) : diagrams.low(diagram);
    }
    return diagram;
  }

  /** Visits the states that a leaf leads to, with their probabilities. */
  visitLeaf(end: Diagram, visit: (to: number, weight: number) => void): void {
    const { starts, states, weights } = this.automaton.distributions;
    for (let k = starts[leaf(end)]; k < starts[leaf(end) + 1]; k++) visit(states[k], weights[k]);
  }

  /** Whether a state accepts, whatever follows. */
  isCertain(state: number): boolean {
    return this.stepsTo(state, false) === Infinity;
  }

  /**
   * The length of some path to a state with the given acceptance, or `Infinity` if there is none. It searches depth
   * first, since the states within a few steps can be far too many to list.
   */
  stepsTo(from: number, accepts: boolean): number {
    const known = this.#steps[Number(accepts)];
    const stepsOf = (state: number): number | undefined =>
      this.automaton.accepting[state] === accepts ? 0 : known.get(state);
    const already = stepsOf(from);
    if (already !== undefined) return already;
    const parents = new Map([[from, -1]]);
    const pending = [from];
    for (let state = pending.pop(); state !== undefined; state = pending.pop()) {
      const successors = this.#successorsOf(state);
      let steps = successors.reduce((least, next) => Math.min(least, stepsOf(next) ?? Infinity), Infinity);
      if (steps < Infinity) {
        for (let at = state; at >= 0; at = parents.get(at) as number) known.set(at, ++steps);
        return steps;
      }
      for (const next of successors) {
        if (parents.has(next) || known.has(next)) continue;
        parents.set(next, state);
        pending.push(next);
      }
    }
    for (const state of parents.keys()) known.set(state, Infinity);
    return Infinity;
  }

  /** Those reached where the fewest tests hold come last. */
  #successorsOf(state: number): number[] {
    const { diagrams } = this.automaton;
    const successors: number[] = [];
    const seen = new Set<Diagram>();
    const pending = [this.transitionOf(state)];
    for (let diagram = pending.pop(); diagram !== undefined; diagram = pending.pop()) {
      if (seen.has(diagram)) continue;
      seen.add(diagram);
      if (diagram < 0) this.visitLeaf(diagram, (to) => successors.push(to));
      else pending.push(diagrams.high(diagram), diagrams.low(diagram));
    }
    return successors.reverse();
  }
}
