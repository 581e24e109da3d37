import { type Diagram, type Diagrams, leaf } from "./diagrams.ts";
import type { Distributions } from "./distributions.ts";
import { scratch } from "./scratch.ts";

/** A PFSA without its names: it tests levels, which an `Alphabet` ties to propositions. */
export interface Automaton {
  readonly start: number;
  readonly accepting: readonly boolean[];
  /** For each state, a diagram whose leaves carry the distribution of the next state. */
  readonly transitions: readonly Diagram[];
  readonly diagrams: Diagrams;
  readonly distributions: Distributions;
}

/** Roughly the bytes that an automaton and its lowered programs hold, for a cache's bound. */
export function footprint({ transitions, diagrams, distributions }: Automaton): number {
  return 2048 + 64 * (transitions.length + diagrams.count + distributions.states.length);
}

/**
 * An automaton's arrows, reversed. Its vertices are the distributions, then the diagram nodes, then the states, so
 * that within one step each vertex comes after those it leads to.
 */
export class Predecessors {
  readonly firstNode: number;
  readonly firstState: number;
  readonly vertexCount: number;
  /** Linked lists: a vertex's first arrow, and each arrow's source and the arrow after it. Arrow 0 ends a list. */
  readonly #first: Int32Array;
  readonly #source: Int32Array;
  readonly #next: Int32Array;
  readonly #visited: Int32Array;
  #arrows = 1;
  #search = 0;

  constructor({ transitions, diagrams, distributions }: Automaton) {
    this.firstNode = distributions.count;
    this.firstState = this.firstNode + diagrams.count;
    this.vertexCount = this.firstState + transitions.length;
    const arrows = 1 + 2 * diagrams.count + transitions.length + distributions.states.length;
    this.#first = scratch(this.vertexCount);
    this.#visited = scratch(this.vertexCount);
    this.#source = scratch(arrows);
    this.#next = scratch(arrows);
    for (let state = 0; state < transitions.length; state++) {
      this.#link(this.firstState + state, this.vertexOf(transitions[state]));
    }
    for (let node = diagrams.count - 1; node >= 0; node--) {
      if (!this.#isUsed(this.firstNode + node)) continue;
      this.#link(this.firstNode + node, this.vertexOf(diagrams.low(node)));
      this.#link(this.firstNode + node, this.vertexOf(diagrams.high(node)));
    }
    const { starts, states } = distributions;
    for (let d = 0; d < this.firstNode; d++) {
      if (this.#isUsed(d)) for (let k = starts[d]; k < starts[d + 1]; k++) this.#link(d, this.firstState + states[k]);
    }
  }

  vertexOf(diagram: Diagram): number {
    return diagram < 0 ? leaf(diagram) : this.firstNode + diagram;
  }

  #isUsed(vertex: number): boolean {
    return this.#first[vertex] !== 0;
  }

  /** The vertices that lead to any of `states`: within one step, or in any number of steps. */
  leadingTo(states: readonly number[], steps: "one" | "any"): number[] {
    const search = ++this.#search;
    const found: number[] = [];
    const pending = states.map((state) => this.firstState + state);
    while (pending.length > 0) {
      for (let arrow = this.#first[pending.pop() as number]; arrow !== 0; arrow = this.#next[arrow]) {
        const source = this.#source[arrow];
        if (this.#visited[source] === search) continue;
        this.#visited[source] = search;
        found.push(source);
        if (source < this.firstState || steps === "any") pending.push(source);
      }
    }
    return found;
  }

  /** For each state, whether it is marked or can reach one that is. */
  canReach(marked: readonly boolean[]): boolean[] {
    const reaches = [...marked];
    const targets = [...marked.keys()].filter((state) => marked[state]);
    for (const vertex of this.leadingTo(targets, "any")) {
      if (vertex >= this.firstState) reaches[vertex - this.firstState] = true;
    }
    return reaches;
  }

  #link(source: number, target: number): void {
    this.#source[this.#arrows] = source;
    this.#next[this.#arrows] = this.#first[target];
    this.#first[target] = this.#arrows++;
  }
}

/** What is already decided in each state. */
export interface Verdicts {
  /** It accepts, and so does every state that it can reach. */
  readonly certain: readonly boolean[];
  /** It does not accept, and nor does any state that it can reach. */
  readonly failed: readonly boolean[];
  /** It is certain, or can reach a state that is. */
  readonly completable: readonly boolean[];
}

const verdicts = new WeakMap<Automaton, Verdicts>();

export function verdictsOf(automaton: Automaton): Verdicts {
  let known = verdicts.get(automaton);
  if (!known) {
    const predecessors = new Predecessors(automaton);
    const avoiding = (marked: readonly boolean[]): readonly boolean[] =>
      Object.freeze(complement(predecessors.canReach(marked)));
    const certain = avoiding(complement(automaton.accepting));
    known = { certain, failed: avoiding(automaton.accepting), completable: predecessors.canReach(certain) };
    verdicts.set(automaton, known);
  }
  return known;
}

export function complement(flags: readonly boolean[]): boolean[] {
  return flags.map((flag) => !flag);
}
