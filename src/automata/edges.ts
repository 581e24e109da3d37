import type { Automaton } from "./automaton.ts";
import { type Diagram, Diagrams, FALSE, leaf, TRUE } from "./diagrams.ts";
import type { Budget } from "./limits.ts";
import { scratch } from "./scratch.ts";

/** On the symbols of `guard`, go to the state `to` with probability `weight`. */
export interface Edge {
  readonly to: number;
  readonly weight: number;
  readonly guard: Diagram;
}

/**
 * Turns each state's one diagram, which gives a distribution for each symbol, into edges: one Boolean diagram for
 * each *arc*, which is a target state with a weight.
 */
export class Edges {
  readonly guards: Diagrams;
  readonly #automaton: Automaton;
  readonly #kept: readonly boolean[] | undefined;
  readonly #arcOfWeight: Map<number, number>[] = [];
  readonly #arcTo: number[] = [];
  readonly #arcWeight: number[] = [];
  /** Lists of arcs with their guards: a length, then arc, guard, arc, guard and so on. */
  readonly #pool: number[] = [0];
  /** Where each node's and each distribution's list starts, or 0 if it has none yet. */
  readonly #listOfNode: Int32Array;
  readonly #listOfLeaf: Int32Array;
  /** For each arc, while a node is merged: its guard so far, and the level that last changed it. */
  readonly #guard: Diagram[] = [];
  readonly #changedAt: number[] = [];

  /** Edges to states that are not `kept` are left out. */
  constructor(automaton: Automaton, budget: Budget, kept?: readonly boolean[]) {
    this.guards = new Diagrams(automaton.diagrams.familyEnds, budget);
    this.#automaton = automaton;
    this.#kept = kept;
    this.#listOfNode = scratch(automaton.diagrams.count);
    this.#listOfLeaf = scratch(automaton.distributions.count);
  }

  from(state: number): Edge[] {
    const root = this.#automaton.transitions[state];
    const pending = [root];
    while (pending.length > 0) {
      const diagram = pending[pending.length - 1];
      if (this.#listOf(diagram) !== 0) pending.pop();
      else this.#merge(diagram, pending);
    }
    const pool = this.#pool;
    const list = this.#listOf(root);
    const edges: Edge[] = [];
    for (let k = list + 1; k <= list + pool[list]; k += 2) {
      edges.push({ to: this.#arcTo[pool[k]], weight: this.#arcWeight[pool[k]], guard: pool[k + 1] });
    }
    return edges;
  }

  #listOf(diagram: Diagram): number {
    if (diagram >= 0) return this.#listOfNode[diagram];
    const distribution = leaf(diagram);
    if (this.#listOfLeaf[distribution] === 0) {
      const { starts, states, weights } = this.#automaton.distributions;
      const list = this.#pool.push(0) - 1;
      for (let k = starts[distribution]; k < starts[distribution + 1]; k++) {
        if (this.#kept?.[states[k]] !== false) this.#pool.push(this.#arc(states[k], weights[k]), TRUE);
      }
      this.#listOfLeaf[distribution] = this.#close(list);
    }
    return this.#listOfLeaf[distribution];
  }

  #arc(to: number, weight: number): number {
    this.#arcOfWeight[to] ??= new Map();
    // Rounds off the last few bits (Veltkamp's splitting), in which equal sums differ by the order of their terms.
    const rounded = 65 * weight - (65 * weight - weight);
    let arc = this.#arcOfWeight[to].get(rounded);
    if (arc === undefined) {
      arc = this.#arcTo.push(to) - 1;
      this.#arcWeight.push(weight);
      this.#guard.push(FALSE);
      this.#changedAt.push(-1);
      this.#arcOfWeight[to].set(rounded, arc);
    }
    return arc;
  }

  #close(list: number): number {
    this.#pool[list] = this.#pool.length - list - 1;
    this.guards.budget.spend(this.#pool[list]);
    return list;
  }

  /** Lists the arcs of a whole chain of one variable's tests, or else adds the branches that it awaits to `pending`. */
  #merge(head: Diagram, pending: Diagram[]): void {
    const { diagrams } = this.#automaton;
    const chain: Diagram[] = [];
    const waiting = pending.length;
    const otherwise = this.#listOf(diagrams.otherwise(head));
    if (otherwise === 0) pending.push(diagrams.otherwise(head));
    for (let node = head; node !== diagrams.otherwise(head); node = diagrams.low(node)) {
      chain.push(node);
      if (this.#listOf(diagrams.high(node)) === 0) pending.push(diagrams.high(node));
    }
    if (pending.length > waiting) return;

    const pool = this.#pool;
    const guard = this.#guard;
    const changedAt = this.#changedAt;
    const list = pool.push(0) - 1;
    for (let k = otherwise + 1; k <= otherwise + pool[otherwise]; k += 2) {
      pool.push(pool[k], FALSE);
      guard[pool[k]] = pool[k + 1];
    }
    for (let i = chain.length - 1; i >= 0; i--) {
      const level = diagrams.level(chain[i]);
      const branch = this.#listOf(diagrams.high(chain[i]));
      this.guards.budget.spend((pool[branch] + pool[otherwise]) >> 1);
      for (let k = branch + 1; k <= branch + pool[branch]; k += 2) {
        const arc = pool[k];
        if (guard[arc] === FALSE) pool.push(arc, FALSE);
        guard[arc] = this.guards.node(level, guard[arc], pool[k + 1]);
        changedAt[arc] = level;
      }
      for (let k = otherwise + 1; k <= otherwise + pool[otherwise]; k += 2) {
        if (changedAt[pool[k]] !== level) guard[pool[k]] = this.guards.node(level, guard[pool[k]], FALSE);
      }
    }
    for (let k = list + 1; k < pool.length; k += 2) {
      pool[k + 1] = guard[pool[k]];
      guard[pool[k]] = FALSE;
      changedAt[pool[k]] = -1;
    }
    this.#listOfNode[head] = this.#close(list);
  }
}
