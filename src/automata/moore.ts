/**
 * Moore's minimisation of a deterministic automaton, with a hash in place of each state's signature, so that a round is
 * one pass along arrays. Equal diagrams always hash alike. Unequal ones seldom do, and building the result shows it.
 */
import type { Automaton } from "./automaton.ts";
import { type Diagram, Diagrams, leaf } from "./diagrams.ts";
import { Distributions } from "./distributions.ts";
import type { Budget } from "./limits.ts";
import { scratch, uncleared } from "./scratch.ts";

export interface Minimised {
  /** Its states are numbered in the order in which they are reached, from 0. */
  readonly automaton: Automaton;
  /** For each state, the first of the original states that it stands for. */
  readonly origins: readonly number[];
}

/** A chain of n states takes n rounds. After the first few, Hopcroft's method takes over if the end seems far off. */
const FIRST_ROUNDS = 64;
const MOST_ROUNDS = 400;
/** A round costs this share of a step of work for each node and state. */
const ROUND_COST = 1 / 16;

function scramble(value: number): number {
  const mixed = Math.imul(value ^ (value >>> 16), 0x7feb352d);
  return Math.imul(mixed ^ (mixed >>> 15), 0x846ca68b);
}

/** A partition of states into blocks, which signatures refine. */
class Partition {
  readonly blockOf: Int32Array;
  blockCount: number;
  /** For each block, the round in which a member was last seen, and that first member's signature. */
  readonly #seen: Int32Array;
  /** Open addressing, for the parts that split off in one round: a block, a signature and the new block. */
  #parts = scratch(3 * 4);
  #round = 0;

  /** `blockOf` has the first partition, into blocks below `blockCount`. */
  constructor(blockOf: Int32Array, blockCount: number) {
    this.blockOf = blockOf;
    this.blockCount = blockCount;
    this.#seen = scratch(2 * blockOf.length);
  }

  /** Splits each block by its members' signatures, and returns the number of new blocks. */
  refine(signatures: Int32Array): number {
    const { blockOf, blockCount: before } = this;
    const seen = this.#seen;
    const round = ++this.#round;
    const slots = 2 << (32 - Math.clz32(Math.max(1, blockOf.length - before)));
    if (this.#parts.length < 3 * slots) this.#parts = scratch(3 * slots);
    const parts = this.#parts;
    let count = before;
    for (let state = 0; state < blockOf.length; state++) {
      const block = blockOf[state];
      const signature = signatures[state];
      if (seen[2 * block] !== round) {
        seen[2 * block] = round;
        seen[2 * block + 1] = signature;
      } else if (seen[2 * block + 1] !== signature) {
        let slot = ((signature + Math.imul(block, 0x9e3779b1)) >>> 7) & (slots - 1);
        // An entry from an earlier round names an older block, and so counts as empty.
        while (parts[3 * slot + 2] >= before && (parts[3 * slot] !== block || parts[3 * slot + 1] !== signature)) {
          slot = (slot + 1) & (slots - 1);
        }
        if (parts[3 * slot + 2] < before) {
          parts[3 * slot] = block;
          parts[3 * slot + 1] = signature;
          parts[3 * slot + 2] = count++;
        }
        blockOf[state] = parts[3 * slot + 2];
      }
    }
    this.blockCount = count;
    return count - before;
  }
}

/** Gives each node the hash of the reduced diagram that it becomes. `values[zero + diagram]` has the leaves' already. */
function hashNodes({ data, count }: Diagrams, values: Int32Array, zero: number): void {
  for (let node = 0; node < count; node++) {
    const low = values[zero + data[4 * node + 1]];
    const high = values[zero + data[4 * node + 2]];
    const mixed = scramble(
      (Math.imul(low, 0x9e3779b1) + (high ^ (high >>> 13)) + Math.imul(data[4 * node], 0x85ebca6b)) | 0,
    );
    values[zero + node] = high === values[zero + data[4 * node + 3]] ? low : mixed;
  }
}

/** Numbers the blocks in the order of their first states, with the start's block and `first`'s as 0. Adds 1 to each. */
function numberBlocks({ blockOf, blockCount }: Partition, first: number): [origins: number[], numberOf: Int32Array] {
  const origins = [first];
  const numberOf = scratch(blockCount);
  numberOf[blockOf[0]] = numberOf[blockOf[first]] = 1;
  for (let state = 1; state < blockOf.length; state++) numberOf[blockOf[state]] ||= origins.push(state);
  return [origins, numberOf];
}

/** The automaton of the blocks, or undefined if a collision of hashes left unlike states together. */
function quotient(
  automaton: Automaton,
  partition: Partition,
  first: number,
  values: Int32Array,
  budget: Budget,
): Minimised | undefined {
  const { transitions, accepting, diagrams: old } = automaton;
  const { blockOf } = partition;
  const { data, count } = old;
  const targets = automaton.distributions.states;
  const zero = values.length - count;
  const [origins, numberOf] = numberBlocks(partition, first);
  for (let d = 0; d < targets.length; d++) values[zero + leaf(d)] = leaf(numberOf[blockOf[targets[d]]] - 1);

  const diagrams = new Diagrams(old.familyEnds, budget, Math.ceil((count * origins.length) / blockOf.length));
  for (let node = 0; node < count; node++) {
    values[zero + node] = diagrams.node(
      data[4 * node],
      values[zero + data[4 * node + 1]],
      values[zero + data[4 * node + 2]],
    );
  }
  const roots: Diagram[] = [];
  const flags: boolean[] = [];
  const distributions = new Distributions();
  for (const origin of origins) {
    distributions.only(roots.length);
    roots.push(values[zero + transitions[origin]]);
    flags.push(accepting[origin]);
  }
  for (let state = 0; state < blockOf.length; state++) {
    if (values[zero + transitions[state]] !== roots[numberOf[blockOf[state]] - 1]) return undefined;
  }
  return { automaton: { start: 0, accepting: flags, transitions: roots, diagrams, distributions }, origins };
}

/** Where no two states are alike but the start and `first`, only the states' numbers change. This reuses the parts. */
function renumbered({ transitions, accepting, diagrams, distributions }: Automaton, first: number): Minimised {
  const origins = [first];
  for (let state = 1; state < transitions.length; state++) if (state !== first) origins.push(state);
  const { states } = distributions;
  for (let d = 0; d < states.length && first > 0; d++)
    states[d] = states[d] === first ? 0 : states[d] - Number(states[d] > first);
  const roots = origins.map((origin) => transitions[origin]);
  return {
    automaton: {
      start: 0,
      accepting: origins.map((origin) => accepting[origin]),
      transitions: roots,
      diagrams,
      distributions,
    },
    origins,
  };
}

/** The state with which the start merges, preferably one that does not accept; or the start itself. */
function likeStart(signatures: Int32Array, accepting: readonly boolean[]): number {
  let first = 0;
  for (let state = signatures.length - 1; state > 0; state--) {
    if (signatures[state] === signatures[0] && (first === 0 || accepting[first] || !accepting[state])) first = state;
  }
  return first;
}

/** As `minimise`, but undefined where this method does not serve. The diagrams need not be reduced. */
export function minimiseByHashing(automaton: Automaton, budget: Budget): Minimised | undefined {
  const { transitions, accepting, diagrams } = automaton;
  const targets = automaton.distributions.states;
  const count = transitions.length;
  const blockOf = scratch(count);
  let blockCount = 1;
  const blockOfKind = [0, 0];
  for (let state = 1; state < count; state++) {
    const kind = accepting[state] ? 1 : 0;
    blockOfKind[kind] ||= blockCount++;
    blockOf[state] = blockOfKind[kind];
  }
  const partition = new Partition(blockOf, blockCount);
  const zero = -leaf(targets.length);
  const values = uncleared(zero + diagrams.count);
  const signatures = uncleared(count);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    budget.spend(Math.ceil(ROUND_COST * (diagrams.count + 2 * count)));
    for (let d = 0; d < targets.length; d++) values[zero + leaf(d)] = scramble(blockOf[targets[d]] + 1);
    hashNodes(diagrams, values, zero);
    for (let state = 0; state < count; state++) signatures[state] = values[zero + transitions[state]];
    const gained = partition.refine(signatures);
    const isStable = gained === 0;
    if (!isStable && partition.blockCount < count) {
      if (round >= FIRST_ROUNDS && round + (count - partition.blockCount) / gained > MOST_ROUNDS) break;
      continue;
    }
    const first = likeStart(signatures, accepting);
    if (partition.blockCount === count && transitions[first] === transitions[0]) return renumbered(automaton, first);
    if (isStable) return quotient(automaton, partition, first, values, budget);
  }
  return undefined;
}
