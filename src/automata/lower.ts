import { Cache } from "../cache.ts";
import type { Binding, ChainGraph, ChainProgram } from "../kernels/program.ts";
import type { Alphabet, Input } from "./alphabet.ts";
import { type Automaton, complement, verdictsOf } from "./automaton.ts";
import { type Diagram, Diagrams, FALSE, LEAF_LEVEL, TRUE } from "./diagrams.ts";
import { Edges } from "./edges.ts";
import { Fold } from "./folds.ts";
import type { Budget } from "./limits.ts";
import type { Pfsa } from "./pfsa.ts";
import { type Cells, Registers } from "./registers.ts";
import { scratch } from "./scratch.ts";
import { holds } from "./vocabulary.ts";

export const CLAIM_KINDS = ["satisfies", "violates", "completes"] as const;
export type ClaimKind = (typeof CLAIM_KINDS)[number];
/** A claim, or "all" to keep every state, dead or not, with the accepting ones final. */
export type Goal = ClaimKind | "all";

export interface Lowered {
  readonly program: ChainProgram;
  /** The PFSA state behind each of the program's states. */
  readonly states: Int32Array;
}

/** What lowering gives for every PFSA with the same automaton, whatever its names. */
export interface Template {
  readonly graph: ChainGraph;
  readonly states: Int32Array;
  /** For each of the graph's inputs, an index into the alphabet's. */
  readonly inputs: readonly { readonly index: number; readonly cells: Cells }[];
}

/** The most arguments in one call. */
const KEY_CHUNK = 4096;

const templates = new WeakMap<Automaton, Partial<Record<Goal, Template>>>();
const graphs = new Cache<string, ChainGraph>(1 << 25, ({ key }) => 2048 + 2 * key.length);

/** A joint input takes a level for each combination of its tests but the empty one; any other keeps its own. */
function levelCount({ first, end, joint }: Input): number {
  return joint ? 2 ** (end - first) - 1 : end - first;
}

/** Rewrites guards so that each input is one family. In a joint input, level i is the combination with the bits i + 1. */
export function asFamilies(guards: Diagrams, used: Diagram[], inputs: readonly Input[]): [Diagrams, Diagram[]] {
  if (!inputs.some(({ joint }) => joint)) return [guards, used];
  const familyEnds: number[] = [];
  const families = new Diagrams(familyEnds, guards.budget);
  const tests: Diagram[] = [];
  for (const input of inputs) {
    const first = familyEnds.length;
    const count = levelCount(input);
    for (let i = 0; i < count; i++) familyEnds.push(first + count);
    for (let test = 0; test < input.end - input.first; test++) {
      let diagram = input.joint ? FALSE : families.test(first + test);
      for (let bits = input.joint ? count : 0; bits > 0; bits--) {
        if (bits & (1 << test)) diagram = families.node(first + bits - 1, diagram, TRUE);
      }
      tests.push(diagram);
    }
  }
  const rewritten = new Fold(guards, LEAF_LEVEL, Number, (level, low, high) => families.ite(tests[level], high, low));
  return [families, used.map((guard) => rewritten.of(guard))];
}

/** The states in which a trajectory that meets the goal ends, and those that can reach one. */
export function finalAndLive(automaton: Automaton, goal: Goal): [readonly boolean[], readonly boolean[] | undefined] {
  if (goal === "all") return [automaton.accepting, undefined];
  const { certain, failed, completable } = verdictsOf(automaton);
  if (goal === "satisfies") return [automaton.accepting, complement(failed)];
  return goal === "violates" ? [complement(automaton.accepting), complement(certain)] : [certain, completable];
}

/** The indices of `keys`, which are below `count`, in a stable order by key. */
function orderBy(keys: readonly number[], count: number): Int32Array {
  const next = scratch(count + 1);
  for (const key of keys) next[key + 1]++;
  for (let key = 1; key < count; key++) next[key] += next[key - 1];
  const order = new Int32Array(keys.length);
  for (let i = 0; i < keys.length; i++) order[next[keys[i]]++] = i;
  return order;
}

/** The one graph with these arrays. Its key is their lengths and then their bytes, a character each. */
function intern(arrays: Omit<ChainGraph, "key" | "stateCount">): ChainGraph {
  const parts = Object.values(arrays);
  let key = `${parts.map(({ length }) => length)};`;
  for (const { byteLength, buffer } of parts) {
    for (let at = 0; at < byteLength; at += KEY_CHUNK) {
      key += Reflect.apply(String.fromCharCode, null, new Uint8Array(buffer, at, Math.min(KEY_CHUNK, byteLength - at)));
    }
  }
  return graphs.get(key, () => ({ key, stateCount: arrays.final.length, ...arrays }));
}

function buildTemplate(automaton: Automaton, inputs: readonly Input[], goal: Goal, budget: Budget): Template {
  const { start } = automaton;
  const [final, live] = finalAndLive(automaton, goal);
  const states = live?.[start] === false ? [] : [start];
  if (goal === "all") for (const state of final.keys()) if (state !== start) states.push(state);
  const indexOf = scratch(final.length).fill(-1);
  for (const [index, state] of states.entries()) indexOf[state] = index;
  // Nothing is certain before the first step, so a certain start is a state of its own.
  const fresh = goal === "completes" && final[start];
  if (fresh) indexOf[start] = -1;

  const edges = new Edges(automaton, budget, live);
  const sources: number[] = [];
  const targets: number[] = [];
  const weights: number[] = [];
  const used: Diagram[] = [];
  for (let from = 0; from < states.length; from++) {
    if (goal === "completes" && from > 0 && final[states[from]]) continue;
    for (const { to, weight, guard } of edges.from(states[from])) {
      if (indexOf[to] < 0) indexOf[to] = states.push(to) - 1;
      sources.push(from);
      targets.push(indexOf[to]);
      weights.push(weight);
      used.push(guard);
    }
    budget.check("edges", used.length);
  }

  const [families, guards] = asFamilies(edges.guards, used, inputs);
  const registers = new Registers(families, guards);
  const order = orderBy(targets, states.length);
  const graph = intern({
    cellCounts: new Int32Array(registers.inputs.map(({ count }) => count)),
    nodeStart: new Int32Array(registers.nodeStart),
    termLeft: new Int32Array(registers.termLeft),
    termRight: new Int32Array(registers.termRight),
    edgeFrom: order.map((edge) => sources[edge]),
    edgeTo: order.map((edge) => targets[edge]),
    edgeGuard: order.map((edge) => registers.of(guards[edge])),
    edgeWeight: new Float64Array(order).map((edge) => weights[edge]),
    final: new Uint8Array(states.map((state, index) => Number(final[state] && !(fresh && index === 0)))),
  });

  return { graph, states: new Int32Array(states), inputs: inputsRead(registers, inputs) };
}

export function inputsRead(registers: Registers, inputs: readonly Input[]): Template["inputs"] {
  const inputAt = new Map<number, number>();
  inputs.reduce((first, input, index) => {
    inputAt.set(first, index);
    return first + levelCount(input);
  }, 0);
  return registers.inputs.map((cells) => ({ index: inputAt.get(cells.first) as number, cells }));
}

export function bind({ vocabulary, tested }: Alphabet, { variable, first, end }: Input, cells: Cells): Binding {
  const cellOf = new Int32Array(vocabulary.layout.variables[variable].size).fill(cells.count - 1);
  if (tested[first].kind !== "joint") {
    for (let level = first; level < end; level++) cellOf[tested[level].value] = cells.cellOfLevel[level - first];
    return { variable, cellOf };
  }
  for (let value = 0; value < cellOf.length; value++) {
    let bits = 0;
    for (let level = first; level < end; level++) bits |= Number(holds(tested[level], value)) << (level - first);
    if (bits > 0) cellOf[value] = cells.cellOfLevel[bits - 1];
  }
  return { variable, cellOf };
}

/** The program that computes the probability of a claim. Its graph is shared by every PFSA that is equal up to renaming. */
export function lower(pfsa: Pfsa, goal: Goal): Lowered {
  const { automaton, alphabet } = pfsa;
  const known = templates.get(automaton) ?? {};
  templates.set(automaton, known);
  known[goal] ??= buildTemplate(automaton, alphabet.inputs, goal, pfsa.source.budget());
  const { graph, states, inputs } = known[goal];
  const bindings = inputs.map(({ index, cells }) => bind(alphabet, alphabet.inputs[index], cells));
  return { program: { graph, bindings }, states };
}
