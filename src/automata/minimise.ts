import { type Automaton, Predecessors } from "./automaton.ts";
import { type Diagram, Diagrams, LEAF_LEVEL, leaf } from "./diagrams.ts";
import { Distributions } from "./distributions.ts";
import { Fold } from "./folds.ts";
import type { Budget } from "./limits.ts";
import { type Minimised, minimiseByHashing } from "./moore.ts";
import { scratch } from "./scratch.ts";
import { Triples } from "./triples.ts";

/** Weights whose ratio is within 10⁻¹² of 1 count as equal. */
const BUCKETS_PER_NAT = 2e12;

/** Sorts integers in place. A typed array's sort is far faster on long lists, and far slower on short ones. */
function sort(values: number[]): void {
  if (values.length > 24) {
    const sorted = scratch(values.length);
    sorted.set(values);
    sorted.sort();
    for (let i = 0; i < sorted.length; i++) values[i] = sorted[i];
    return;
  }
  for (let i = 1; i < values.length; i++) {
    const value = values[i];
    let j = i;
    for (; j > 0 && values[j - 1] > value; j--) values[j] = values[j - 1];
    values[j] = value;
  }
}

/**
 * Probabilistic bisimulation, by refining a partition of the states until those of a block have one signature: their
 * transition diagram, with blocks in place of states. The largest part of a split block keeps its number, and only
 * signatures that mention a renumbered state are redone (Hopcroft's idea), so a long chain does not take quadratic time.
 */
class Bisimulation {
  readonly blockOf: number[];
  readonly #automaton: Automaton;
  readonly #predecessors: Predecessors;
  /** Each block's states, among which may be some that have left it. */
  readonly #members: number[][] = [[], [], []];
  readonly #sizes: number[];
  readonly #signatures: Int32Array;
  readonly #diagrams: Diagrams;
  /** Distributions over blocks, as linked lists of (block, weight class, rest). */
  readonly #lists: Triples;
  readonly #classOfWeight = new Map<number, number>();
  readonly #classOfBucket = new Map<number, number>();
  /** Each block's mass, while `lump` runs. */
  readonly #mass: number[];

  constructor(automaton: Automaton, budget: Budget) {
    const { accepting, start } = automaton;
    this.#automaton = automaton;
    this.#predecessors = new Predecessors(automaton);
    this.#signatures = scratch(this.#predecessors.vertexCount).fill(LEAF_LEVEL);
    this.#diagrams = new Diagrams(automaton.diagrams.familyEnds, budget);
    this.#lists = new Triples(budget);
    this.#mass = Array(accepting.length + 3).fill(0);
    this.blockOf = accepting.map((accepts, state) => (state === start ? 2 : Number(accepts)));
    for (let state = 0; state < accepting.length; state++) this.#members[this.blockOf[state]].push(state);
    this.#sizes = this.#members.map(({ length }) => length);

    for (let moved = [...accepting.keys()]; moved.length > 0; ) {
      const stale = this.#predecessors.leadingTo(moved, "one");
      budget.spend(stale.length);
      sort(stale);
      moved = [];
      for (const [block, parts] of this.#sign(stale)) this.#split(block, [...parts.values()], moved);
    }
  }

  signatureOf(diagram: Diagram): Diagram {
    return this.#signatures[this.#predecessors.vertexOf(diagram)];
  }

  /** Calls `visit` with each block that a distribution reaches, in order, and the mass that it gives that block. */
  lump(distribution: number, visit: (block: number, mass: number) => void): void {
    const { starts, states, weights } = this.#automaton.distributions;
    const mass = this.#mass;
    const blocks: number[] = [];
    for (let k = starts[distribution]; k < starts[distribution + 1]; k++) {
      const block = this.blockOf[states[k]];
      if (mass[block] === 0) blocks.push(block);
      mass[block] += weights[k];
    }
    this.#lists.budget.spend(starts[distribution + 1] - starts[distribution]);
    sort(blocks);
    for (const block of blocks) {
      visit(block, blocks.length === 1 ? 1 : mass[block]);
      mass[block] = 0;
    }
  }

  /** Redoes signatures. Returns the states whose signature changed, by block and then by new signature. */
  #sign(vertices: readonly number[]): Map<number, Map<Diagram, number[]>> {
    const { diagrams, transitions } = this.#automaton;
    const { firstNode, firstState } = this.#predecessors;
    const changed = new Map<number, Map<Diagram, number[]>>();
    let list = -1;
    const prepend = (block: number, mass: number): void => {
      list = this.#lists.intern(block, this.#classOf(mass), list);
    };
    for (const vertex of vertices) {
      if (vertex < firstNode) {
        list = -1;
        this.lump(vertex, prepend);
        this.#signatures[vertex] = leaf(list);
      } else if (vertex < firstState) {
        const node = vertex - firstNode;
        const low = this.signatureOf(diagrams.low(node));
        const high = this.signatureOf(diagrams.high(node));
        this.#signatures[vertex] = this.#diagrams.node(diagrams.level(node), low, high);
      } else {
        const state = vertex - firstState;
        const block = this.blockOf[state];
        const signature = this.signatureOf(transitions[state]);
        if (signature === this.#signatures[vertex] || this.#sizes[block] === 1) continue;
        this.#signatures[vertex] = signature;
        const parts = changed.get(block) ?? new Map<Diagram, number[]>();
        changed.set(block, parts);
        if (!parts.get(signature)?.push(state)) parts.set(signature, [state]);
      }
    }
    return changed;
  }

  #split(block: number, parts: number[][], moved: number[]): void {
    const unchanged = parts.reduce((left, part) => left - part.length, this.#sizes[block]);
    const largest = parts.reduce((best, part) => (part.length > best.length ? part : best));
    const leaving = largest.length > unchanged ? parts.filter((part) => part !== largest) : parts;
    for (const part of leaving) this.#move(part, block, moved);
    if (leaving === parts || unchanged === 0) return;
    const staying = new Set(largest);
    const rest = this.#members[block].filter((state) => this.blockOf[state] === block && !staying.has(state));
    this.#move(rest, block, moved);
    this.#members[block] = largest;
  }

  #move(states: number[], from: number, moved: number[]): void {
    for (const state of states) {
      this.blockOf[state] = this.#members.length;
      moved.push(state);
    }
    this.#members.push(states);
    this.#sizes.push(states.length);
    this.#sizes[from] -= states.length;
  }

  /** Plain rounding would part two sums that differ in their last bit across a boundary, so neighbours are tried too. */
  #classOf(weight: number): number {
    if (weight === 1) return 0;
    let known = this.#classOfWeight.get(weight);
    if (known === undefined) {
      const buckets = this.#classOfBucket;
      const bucket = Math.round(Math.log(weight) * BUCKETS_PER_NAT);
      known = buckets.get(bucket) ?? buckets.get(bucket - 1) ?? buckets.get(bucket + 1);
      if (known === undefined) {
        known = buckets.size + 1;
        buckets.set(bucket, known);
      }
      this.#classOfWeight.set(weight, known);
    }
    return known;
  }
}

/** Whether two states reach bisimilar states with the same probabilities on every symbol. */
export function moveAlike(automaton: Automaton, first: number, second: number, budget: Budget): boolean {
  const bisimulation = new Bisimulation(automaton, budget);
  const { transitions } = automaton;
  return bisimulation.signatureOf(transitions[first]) === bisimulation.signatureOf(transitions[second]);
}

/**
 * The smallest bisimilar automaton. The start is state 0, and no transition may lead to it: a trajectory has at least one step, so whether
 * the start accepts does not matter, and it merges with any state that moves as it does.
 */
export function minimise(automaton: Automaton, budget: Budget): Minimised {
  const quick = automaton.distributions.areCertain ? minimiseByHashing(automaton, budget) : undefined;
  if (quick) return quick;
  const { start, transitions, accepting } = automaton;
  const bisimulation = new Bisimulation(automaton, budget);
  const { blockOf } = bisimulation;
  const opening = bisimulation.signatureOf(transitions[start]);
  const firstOfBlock = scratch(transitions.length + 3);
  let first = start;
  for (let state = transitions.length - 1; state >= 0; state--) {
    firstOfBlock[blockOf[state]] = state;
    const alike = state !== start && bisimulation.signatureOf(transitions[state]) === opening;
    if (alike && (first === start || accepting[first] || !accepting[state])) first = state;
  }

  const origins = [first];
  const stateOfBlock = scratch(firstOfBlock.length).fill(-1);
  stateOfBlock[blockOf[first]] = 0;
  const diagrams = new Diagrams(automaton.diagrams.familyEnds, budget);
  const distributions = new Distributions();
  const leaves = new Map<Diagram, Diagram>();
  const addEntry = (block: number, mass: number): void => {
    if (stateOfBlock[block] < 0) stateOfBlock[block] = origins.push(firstOfBlock[block]) - 1;
    distributions.push(stateOfBlock[block], mass);
  };
  const lumped = (original: Diagram): Diagram => {
    const signature = bisimulation.signatureOf(original);
    let known = leaves.get(signature);
    if (known === undefined) {
      bisimulation.lump(leaf(original), addEntry);
      budget.check("edges", distributions.states.length);
      known = leaf(distributions.close());
      leaves.set(signature, known);
    }
    return known;
  };
  const quotient = new Fold(automaton.diagrams, LEAF_LEVEL, lumped, (level, low, high) =>
    diagrams.node(level, low, high),
  );
  const roots: Diagram[] = [];
  for (const origin of origins) roots.push(quotient.of(transitions[origin]));
  const flags = origins.map((origin) => accepting[origin]);
  return { automaton: { start: 0, accepting: flags, transitions: roots, diagrams, distributions }, origins };
}
