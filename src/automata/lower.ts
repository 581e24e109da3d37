import { Cache } from "../cache.ts";
import type { Binding, ChainGraph, ChainProgram } from "../kernels/program.ts";
import type { Alphabet, Input } from "./alphabet.ts";
import { type Automaton, complement, verdictsOf } from "./automaton.ts";
import { type Diagram, Diagrams, FALSE, Fold, LEAF_LEVEL, TRUE } from "./diagrams.ts";
import { Edges } from "./edges.ts";
import type { Budget } from "./limits.ts";
import type { Pfsa } from "./pfsa.ts";
import { type Cells, Registers } from "./registers.ts";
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
interface Template {
  readonly graph: ChainGraph;
  readonly states: Int32Array;
  /** For each of the graph's inputs, an index into the alphabet's. */
  readonly inputs: readonly { readonly index: number; readonly cells: Cells }[];
}

const templates = new WeakMap<Automaton, Partial<Record<Goal, Template>>>();
const graphs = new Cache<string, ChainGraph>(1 << 25, ({ key }) => 1024 + 3 * key.length);

/** A joint input takes a level for each combination of its tests but the empty one; any other keeps its own. */
function levelCount({ first, end, joint }: Input): number {
  return joint ? 2 ** (end - first) - 1 : end - first;
}

/** Rewrites guards so that each input is one family. In a joint input, level i is the combination with the bits i + 1. */
function asFamilies(guards: Diagrams, used: Diagram[], inputs: readonly Input[]): [Diagrams, Diagram[]] {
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
function finalAndLive(automaton: Automaton, goal: Goal): [readonly boolean[], readonly boolean[] | undefined] {
  if (goal === "all") return [automaton.accepting, undefined];
  const { certain, failed, completable } = verdictsOf(automaton);
  if (goal === "satisfies") return [automaton.accepting, complement(failed)];
  return goal === "violates" ? [complement(automaton.accepting), complement(certain)] : [certain, completable];
}

function buildTemplate(automaton: Automaton, inputs: readonly Input[], goal: Goal, budget: Budget): Template {
  const { start } = automaton;
  const [final, live] = finalAndLive(automaton, goal);
  const states = live?.[start] === false ? [] : [start];
  if (goal === "all") for (const state of final.keys()) if (state !== start) states.push(state);
  const indexOf = new Int32Array(final.length).fill(-1);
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
  const order = [...targets.keys()].sort((a, b) => targets[a] - targets[b]);
  const fields = {
    cellCounts: registers.inputs.map(({ count }) => count),
    nodeStart: registers.nodeStart,
    termLeft: registers.termLeft,
    termRight: registers.termRight,
    edgeFrom: order.map((edge) => sources[edge]),
    edgeTo: order.map((edge) => targets[edge]),
    edgeGuard: order.map((edge) => registers.of(guards[edge])),
    edgeWeight: order.map((edge) => weights[edge]),
    final: states.map((state, index) => Number(final[state] && !(fresh && index === 0))),
  };
  const key = JSON.stringify(Object.values(fields));
  const graph = graphs.get(key, () => ({
    key,
    cellCounts: new Int32Array(fields.cellCounts),
    nodeStart: new Int32Array(fields.nodeStart),
    termLeft: new Int32Array(fields.termLeft),
    termRight: new Int32Array(fields.termRight),
    stateCount: states.length,
    edgeFrom: new Int32Array(fields.edgeFrom),
    edgeTo: new Int32Array(fields.edgeTo),
    edgeGuard: new Int32Array(fields.edgeGuard),
    edgeWeight: new Float64Array(fields.edgeWeight),
    final: new Uint8Array(fields.final),
  }));

  const inputAt = new Map<number, number>();
  inputs.reduce((first, input, index) => {
    inputAt.set(first, index);
    return first + levelCount(input);
  }, 0);
  const read = registers.inputs.map((cells) => ({ index: inputAt.get(cells.first) as number, cells }));
  return { graph, states: new Int32Array(states), inputs: read };
}

function bind({ vocabulary, tested }: Alphabet, { variable, first, end }: Input, cells: Cells): Binding {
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
