import type { Automaton } from "./automaton.ts";
import { type Diagram, Diagrams, LEAF_LEVEL, leaf } from "./diagrams.ts";
import { Distributions } from "./distributions.ts";
import type { Budget } from "./limits.ts";
import { grown, NOTHING, scratch, uncleared } from "./scratch.ts";
import { hash } from "./triples.ts";

export type Connective = "and" | "or" | "xor";

export interface Product {
  /** Its start is state 0, to which no transition leads. Its diagrams share no more nodes than the operands' do. */
  readonly automaton: Automaton;
  /** The operands' states behind each of its own, in turn. */
  readonly pairs: readonly number[];
}

/** No diagram or state. */
const ABSENT = LEAF_LEVEL;
/** The work charged for each pair of nodes, and for each state. */
const PAIR_COST = 3;
const STATE_COST = 4;
/** A plain table is worth this many cells for each slot that it saves, up to 128 MB. */
const CELLS_PER_SLOT = 32;
const MOST_CELLS = 2 ** 25;
const FRAME = 6;

/** A map from pairs of integers in known ranges. It uses open addressing until a plain table would be little larger. */
class PairMap {
  readonly #width: number;
  readonly #cells: number;
  readonly #offset: number;
  /** Each value is stored exclusive-or ABSENT, so that a fresh entry reads as ABSENT. */
  #table: Int32Array = NOTHING;
  /** The number of slots less one, or 0 for a plain table. */
  #mask = 0;
  #count = 0;

  constructor(leastA: number, endA: number, leastB: number, endB: number) {
    this.#width = endB - leastB;
    this.#cells = (endA - leastA) * this.#width;
    this.#offset = -leastA * this.#width - leastB;
    this.#resize(2 << (32 - Math.clz32(Math.max(256, endA - leastA + this.#width))));
  }

  get(a: number, b: number): number {
    return this.#table[this.#mask === 0 ? a * this.#width + b + this.#offset : this.#find(a, b)] ^ ABSENT;
  }

  set(a: number, b: number, value: number): void {
    const table = this.#table;
    if (this.#mask === 0) {
      table[a * this.#width + b + this.#offset] = value ^ ABSENT;
      return;
    }
    const at = this.#find(a, b);
    table[at] = value ^ ABSENT;
    table[at + 1] = a;
    table[at + 2] = b;
    if (2 * ++this.#count > this.#mask) this.#resize((this.#mask + 1) * (this.#mask < 2 ** 20 ? 4 : 2));
  }

  #find(a: number, b: number): number {
    const table = this.#table;
    const mask = this.#mask;
    // Neighbouring nodes are visited together, so each 4 × 4 tile of pairs gets neighbouring slots.
    let slot = (hash(a >> 2, b >> 2, 0) + 4 * (a & 3) + (b & 3)) & mask;
    while (table[3 * slot] !== 0 && (table[3 * slot + 1] !== a || table[3 * slot + 2] !== b)) slot = (slot + 1) & mask;
    return 3 * slot;
  }

  #resize(slots: number): void {
    const old = this.#table;
    const isPlain = this.#cells <= Math.min(MOST_CELLS, CELLS_PER_SLOT * slots);
    this.#mask = isPlain ? 0 : slots - 1;
    this.#table = scratch(isPlain ? this.#cells : 3 * slots);
    this.#count = 0;
    for (let at = 0; at < old.length; at += 3) if (old[at] !== 0) this.set(old[at + 1], old[at + 2], old[at] ^ ABSENT);
  }
}

/** A state that always stays, with the given acceptance, and its diagram. */
function sinkOf(
  { transitions, accepting, distributions }: Automaton,
  accepts: boolean,
): [state: number, diagram: Diagram] {
  const { starts, states } = distributions;
  for (let state = 0; state < transitions.length; state++) {
    if (transitions[state] >= 0 || accepting[state] !== accepts) continue;
    const d = leaf(transitions[state]);
    if (starts[d + 1] === starts[d] + 1 && states[starts[d]] === state) return [state, transitions[state]];
  }
  return [ABSENT, ABSENT];
}

/** Runs two automata side by side, with independent chances, from their starts to the pairs of states that they reach. */
class ProductBuilder {
  readonly diagrams: Diagrams;
  readonly distributions = new Distributions();
  readonly pairs: number[];
  readonly #a: Automaton;
  readonly #b: Automaton;
  readonly #results: PairMap;
  readonly #numbers: PairMap | undefined;
  /** In each operand, the state that settles the result by itself, and the leaf that leads there. */
  readonly #sinkA: number;
  readonly #sinkB: number;
  readonly #settlingA: Diagram;
  readonly #settlingB: Diagram;
  #frames: Int32Array = uncleared(16 * FRAME);
  #settled = ABSENT;
  #settledLeaf = ABSENT;

  constructor(a: Automaton, b: Automaton, connective: Connective, budget: Budget) {
    this.#a = a;
    this.#b = b;
    this.diagrams = new Diagrams(a.diagrams.familyEnds, budget);
    this.diagrams.data = uncleared(8 * (a.diagrams.count + b.diagrams.count) + 16);
    this.pairs = [a.start, b.start];
    this.#results = new PairMap(
      leaf(a.distributions.count),
      a.diagrams.count,
      leaf(b.distributions.count),
      b.diagrams.count,
    );
    // Where each leaf is one state, a pair of leaves is met once, and needs no second table.
    const areCertain = a.distributions.areCertain && b.distributions.areCertain;
    this.#numbers = areCertain ? undefined : new PairMap(0, a.accepting.length, 0, b.accepting.length);
    [this.#sinkA, this.#settlingA] = connective === "xor" ? [ABSENT, ABSENT] : sinkOf(a, connective === "or");
    [this.#sinkB, this.#settlingB] = connective === "xor" ? [ABSENT, ABSENT] : sinkOf(b, connective === "or");
  }

  /** The diagram of the pairs that `f` and `g` lead to. Like `Diagrams.ite`, it keeps its own stack. */
  pair(f: Diagram, g: Diagram): Diagram {
    const { diagrams } = this;
    const { data: a, familyEnds } = this.#a.diagrams;
    const b = this.#b.diagrams.data;
    const settlingA = this.#settlingA;
    const settlingB = this.#settlingB;
    const results = this.#results;
    let stack = this.#frames;
    let top = 0;
    for (;;) {
      const isSettled = f === settlingA || g === settlingB;
      let result = isSettled ? this.#settledLeaf : results.get(f, g);
      if (result === ABSENT) {
        if (isSettled || (f < 0 && g < 0)) result = this.#pairLeaves(f, g);
        else {
          const levelF = f < 0 ? LEAF_LEVEL : a[4 * f];
          const levelG = g < 0 ? LEAF_LEVEL : b[4 * g];
          const level = Math.min(levelF, levelG);
          const end = familyEnds[level];
          if (top === stack.length) stack = this.#frames = grown(stack, 0);
          stack[top] = f;
          stack[top + 1] = g;
          stack[top + 2] = level;
          stack[top + 3] = ABSENT;
          stack[top + 4] = levelF >= end ? f : a[4 * f + (levelF === level ? 2 : 3)];
          stack[top + 5] = levelG >= end ? g : b[4 * g + (levelG === level ? 2 : 3)];
          top += FRAME;
          if (levelF === level) f = a[4 * f + 1];
          if (levelG === level) g = b[4 * g + 1];
          continue;
        }
      }
      while (top > 0 && stack[top - FRAME + 3] !== ABSENT) {
        top -= FRAME;
        result = diagrams.append(stack[top + 2], stack[top + 3], result);
        results.set(stack[top], stack[top + 1], result);
        diagrams.budget.spend(PAIR_COST);
      }
      if (top === 0) return result;
      stack[top - FRAME + 3] = result;
      f = stack[top - FRAME + 4];
      g = stack[top - FRAME + 5];
    }
  }

  #pairLeaves(f: Diagram, g: Diagram): Diagram {
    const { distributions } = this;
    const a = this.#a.distributions;
    const b = this.#b.distributions;
    if (f === this.#settlingA || g === this.#settlingB) {
      const settled = f === this.#settlingA ? this.#stateOf(this.#sinkA, 0) : this.#stateOf(0, this.#sinkB);
      this.#settledLeaf = leaf(distributions.only(settled));
      return this.#settledLeaf;
    }
    const [i, j] = [leaf(f), leaf(g)];
    let result: Diagram;
    if (!this.#numbers) result = leaf(distributions.only(this.#stateOf(a.states[i], b.states[j])));
    else {
      this.diagrams.budget.spend(2 * (a.starts[i + 1] - a.starts[i]) * (b.starts[j + 1] - b.starts[j]));
      for (let k = a.starts[i]; k < a.starts[i + 1]; k++) {
        for (let l = b.starts[j]; l < b.starts[j + 1]; l++) {
          distributions.push(this.#stateOf(a.states[k], b.states[l]), a.weights[k] * b.weights[l]);
        }
      }
      result = leaf(distributions.close());
    }
    this.#results.set(f, g, result);
    return result;
  }

  #stateOf(first: number, second: number): number {
    const isSettled = first === this.#sinkA || second === this.#sinkB;
    const known = isSettled ? this.#settled : (this.#numbers?.get(first, second) ?? ABSENT);
    if (known !== ABSENT) return known;
    const state = this.pairs.push(first, second) / 2 - 1;
    this.diagrams.budget.spend(STATE_COST);
    if (isSettled) this.#settled = state;
    else this.#numbers?.set(first, second, state);
    return state;
  }
}

/** The automaton that accepts as the connective of two others does. Both must test the same levels. */
export function product(a: Automaton, b: Automaton, connective: Connective, budget: Budget): Product {
  const builder = new ProductBuilder(a, b, connective, budget);
  const { pairs, diagrams, distributions } = builder;
  const transitions: Diagram[] = [];
  const accepting: boolean[] = [];
  for (let at = 0; at < pairs.length; at += 2) {
    const first = a.accepting[pairs[at]];
    const second = b.accepting[pairs[at + 1]];
    accepting.push(
      at > 0 && (connective === "and" ? first && second : connective === "or" ? first || second : first !== second),
    );
    transitions.push(builder.pair(a.transitions[pairs[at]], b.transitions[pairs[at + 1]]));
    budget.check("states", transitions.length);
  }
  return { automaton: { start: 0, accepting, transitions, diagrams, distributions }, pairs };
}
