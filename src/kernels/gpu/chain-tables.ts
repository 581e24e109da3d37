/**
 * Chain programs as tables, so that a new formula costs an upload and never a shader. Each kernel has a *stage*, which
 * gives every number that it computes for a step a list of terms.
 *
 * A step's registers lie in *slots*: 1, the total weight of each input, and then the program's cells and nodes. Among
 * the adjoints, slot 0 holds P instead, and an input's slot holds Σ probability × adjoint over its cells. A slot's
 * *level* is 0 for the first two kinds and 1 for a cell, and a node's is above those of its factors.
 */
import type { ChainBatch, ChainGraph, ChainProgram } from "../program.ts";
import { widen } from "./wide.ts";

export type Input = Pick<ChainBatch, "layout" | "input">;

/** How a value's weight comes from its column: by the input's rule, as 1 − p, or as 1 whatever is there. */
export const [OWN, COMPLEMENT, UNIT] = [0, 1, 2];

export interface Stage {
  /** The number of lists; where each starts, and the last ends; and then the lists. */
  readonly table: Float32Array;
  /** About how many terms there are, in all and in the longest list. */
  readonly terms: number;
  readonly mostTerms: number;
}

/** A list of edges has four numbers for each: two that find its factors, and its wide weight. */
export type StageName =
  /** By slot: its level, its total's slot or 0, and pairs: a column and a rule or, from level 2, two slots. */
  | "registers"
  /** By state: the edges into it or out of it, as the other state and the guard. */
  | "forward"
  | "backward"
  /** By pair of states: the edges between them, as nothing and the guard. */
  | "matrices"
  /** By state: one number if it is final. */
  | "finals"
  /** By slot: its level, the length of its edges, the edges that it guards, and pairs of an adjoint and a register. */
  | "adjoints"
  /** By column that is read: its cell, the slot whose adjoint is subtracted from that cell's, and its total. */
  | "columns";

/** Expanding nodes may multiply the terms by this much, since it saves writing and reading their registers. */
const MOST_EXPANSION = 2;
/** It never makes a table too large for a page. */
const MOST_EXPANDED_EDGES = 2 ** 18;

/** With one input every node is a sum of cells, so an edge can be replaced by one for each of its guard's cells. */
function withoutNodes(graph: ChainGraph): ChainGraph {
  const { cellCounts, nodeStart, termLeft, termRight, edgeGuard } = graph;
  if (cellCounts.length !== 1 || nodeStart.length < 2) return graph;
  const most = Math.min(MOST_EXPANDED_EDGES, MOST_EXPANSION * (edgeGuard.length + termLeft.length));
  const cellsOf = Array.from({ length: 1 + cellCounts[0] }, (_, register) => [register]);
  let listed = 0;
  for (let node = 0; node + 1 < nodeStart.length; node++) {
    // One of a term's factors is register 0.
    const parts = Array.from(termLeft.subarray(nodeStart[node], nodeStart[node + 1]), (left, k) => {
      return cellsOf[left + termRight[nodeStart[node] + k]];
    });
    cellsOf.push(parts.flat());
    listed += cellsOf[cellsOf.length - 1].length;
    if (listed > most) return graph;
  }
  if (edgeGuard.reduce((count, guard) => count + cellsOf[guard].length, 0) > most) return graph;
  const origins = Array.from(edgeGuard).flatMap((guard, e) => cellsOf[guard].map(() => e));
  const none = new Int32Array(0);
  return {
    ...graph,
    ...{ nodeStart: new Int32Array(1), termLeft: none, termRight: none },
    edgeFrom: Int32Array.from(origins, (e) => graph.edgeFrom[e]),
    edgeTo: Int32Array.from(origins, (e) => graph.edgeTo[e]),
    edgeGuard: Int32Array.from(Array.from(edgeGuard).flatMap((guard) => cellsOf[guard])),
    edgeWeight: Float64Array.from(origins, (e) => graph.edgeWeight[e]),
  };
}

/** `termWidth` is the fewest numbers that a term takes. */
function packed(lists: readonly (readonly number[])[], termWidth: number): Stage {
  const head = lists.length + 2;
  const table = new Float32Array(lists.reduce((length, list) => length + list.length, head));
  let [at, longest] = [head, 0];
  table[0] = lists.length;
  lists.forEach((list, k) => {
    table[1 + k] = at;
    table.set(list, at);
    at += list.length;
    longest = Math.max(longest, list.length);
  });
  table[head - 1] = at;
  return { table, terms: Math.ceil((at - head) / termWidth), mostTerms: Math.ceil(longest / termWidth) };
}

const emptyLists = (count: number): number[][] => Array.from({ length: count }, () => []);

export class ProgramTables {
  readonly states: number;
  readonly slots: number;
  /** The highest level. */
  readonly depth: number;
  /** No stage but `matrices` has more numbers. */
  readonly size: number;
  readonly #graph: ChainGraph;
  readonly #bindings: ChainProgram["bindings"];
  readonly #input: Input;
  /** The slot of each input's first cell, and then of the first node. */
  readonly #cellStart: number[];
  readonly #levels: Int32Array;
  readonly #stages: Partial<Record<StageName, Stage>> = {};

  private constructor({ graph, bindings }: ChainProgram, { layout, input }: Input) {
    this.#graph = withoutNodes(graph);
    this.#bindings = bindings;
    this.#input = { layout, input };
    const { stateCount, cellCounts, nodeStart, termLeft, edgeTo } = this.#graph;
    this.#cellStart = [1 + bindings.length];
    for (const [k, cells] of cellCounts.entries()) this.#cellStart.push(this.#cellStart[k] + cells);
    this.states = stateCount;
    this.slots = this.#cellStart[bindings.length] + nodeStart.length - 1;
    const levels = new Int32Array(this.slots).fill(1, this.#cellStart[0]);
    this.#eachTerm((node, left, right) => {
      levels[node] = Math.max(levels[node], 2, 1 + levels[left], 1 + levels[right]);
    });
    this.#levels = levels;
    this.depth = levels.reduce((a, b) => Math.max(a, b));
    this.size = 4 * (edgeTo.length + termLeft.length) + 8 * layout.width + 5 * this.slots + 2 * stateCount + 4;
  }

  static readonly #known = { logits: new WeakMap<ChainProgram, ProgramTables>(), probs: new WeakMap() };

  static of(program: ChainProgram, input: Input): ProgramTables {
    const known = ProgramTables.#known[input.input];
    let tables: ProgramTables | undefined = known.get(program);
    if (!tables || tables.#input.layout !== input.layout) {
      tables = new ProgramTables(program, input);
      known.set(program, tables);
    }
    return tables;
  }

  stage(name: StageName): Stage {
    this.#stages[name] ??= this.#build(name);
    return this.#stages[name];
  }

  #build(name: StageName): Stage {
    const { states } = this;
    switch (name) {
      case "registers":
        return packed(this.#registers(), 2);
      case "forward":
        return packed(
          this.#edges(states, (from, to, guard) => [to, from, guard]),
          4,
        );
      case "backward":
        return packed(
          this.#edges(states, (from, to, guard) => [from, to, guard]),
          4,
        );
      case "matrices":
        return packed(
          this.#edges(states ** 2, (from, to, guard) => [from * states + to, 0, guard]),
          4,
        );
      case "finals":
        return packed(
          Array.from(this.#graph.final, (final) => (final ? [1] : [])),
          1,
        );
      case "adjoints":
        return packed(this.#adjoints(), 3);
      case "columns":
        return packed(this.#columns(), 3);
    }
  }

  #slotOf(register: number): number {
    return register === 0 ? 0 : register + this.#bindings.length;
  }

  #eachTerm(visit: (node: number, left: number, right: number) => void): void {
    const { nodeStart, termLeft, termRight } = this.#graph;
    const firstNode = this.#cellStart[this.#bindings.length];
    for (let node = 0; node + 1 < nodeStart.length; node++) {
      for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++) {
        visit(firstNode + node, this.#slotOf(termLeft[k]), this.#slotOf(termRight[k]));
      }
    }
  }

  /** `arrange` puts each edge's two states and its guard's slot in order: its list, and its first two numbers. */
  #edges(count: number, arrange: (from: number, to: number, guard: number) => number[]): number[][] {
    const { edgeFrom, edgeTo, edgeGuard, edgeWeight } = this.#graph;
    const lists = emptyLists(count);
    edgeWeight.forEach((weight, e) => {
      const [list, first, second] = arrange(edgeFrom[e], edgeTo[e], this.#slotOf(edgeGuard[e]));
      lists[list].push(first, second, ...widen(weight));
    });
    return lists;
  }

  #registers(): number[][] {
    const { layout, input } = this.#input;
    const lists = Array.from(this.#levels, (level) => [level, 0]);
    this.#bindings.forEach(({ variable, cellOf }, k) => {
      const { column, kind } = layout.variables[variable];
      cellOf.forEach((cell, value) => {
        const isFalse = kind === "sigmoid" && value === 0;
        const term = isFalse
          ? [column, input === "probs" ? COMPLEMENT : UNIT]
          : [column + (kind === "softmax" ? value : 0), OWN];
        const own = lists[this.#cellStart[k] + cell];
        own[1] = 1 + k;
        own.push(...term);
        lists[1 + k].push(...term);
      });
    });
    this.#eachTerm((node, left, right) => lists[node].push(left, right));
    return lists;
  }

  #adjoints(): number[][] {
    const guarded = this.#edges(this.slots, (from, to, guard) => [guard, from, to]);
    guarded[0] = [];
    const lists = guarded.map((edges, slot) => [this.#levels[slot], edges.length].concat(edges));
    this.#eachTerm((node, left, right) => {
      if (left > 0) lists[left].push(node, right);
      if (right > 0) lists[right].push(node, left);
    });
    for (const k of this.#bindings.keys()) {
      for (let cell = this.#cellStart[k]; cell < this.#cellStart[k + 1]; cell++) lists[1 + k].push(cell, cell);
    }
    return lists;
  }

  #columns(): number[][] {
    const { layout, input } = this.#input;
    const lists = emptyLists(layout.width);
    this.#bindings.forEach(({ variable, cellOf }, k) => {
      const { column, kind } = layout.variables[variable];
      const total = 1 + k;
      const cell = (value: number): number => this.#cellStart[k] + cellOf[value];
      if (kind === "sigmoid") lists[column] = [cell(1), input === "probs" ? cell(0) : total, total];
      else for (const value of cellOf.keys()) lists[column + value] = [cell(value), total, total];
    });
    return lists;
  }
}
