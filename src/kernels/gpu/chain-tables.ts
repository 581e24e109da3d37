/**
 * Chain programs as tables. Guards, both sweeps and the adjoints are all sums of products, so one kernel runs them as
 * *stages*, and a new formula costs an upload, never a shader. A stage gives each slot of each program a list of terms.
 *
 * A row's weights are 1, the step's unit of weight, and then its columns. Registers keep the program's numbering, then
 * comes a slot for each input: its total weight among the registers, and Σ probability × adjoint among the adjoints.
 */
import type { ChainBatch, ChainGraph, ChainProgram } from "../program.ts";
import { widen } from "./wide.ts";

/** A term is four numbers: its two slots and its wide weight. Stages that only look slots up use three as they like. */
type Add = (slot: number, left: number, right?: number, mantissa?: number, exponent?: number) => void;

export interface Stage {
  readonly slots: number;
  /** Where the list of (program, slot) starts, with the end of the last; then the terms. */
  readonly table: Float32Array;
  /** The most terms in a list. */
  readonly longest: number;
}

export interface Stages<S> {
  /** From a row's weights: the cells' weights, each input's total, and a look-up of the total for each cell. */
  readonly cells: S;
  readonly totals: S;
  readonly divisors: S;
  /** registers × registers, a level at a time */
  readonly nodes: readonly S[];
  readonly matrices: S;
  /** α × registers, and β × registers */
  readonly forward: S;
  readonly backward: S;
  /** α · w, and w itself */
  readonly accepted: S;
  readonly end: S;
  /** α × β: the derivative of P by each guard */
  readonly guardAdjoints: S;
  /**
   * adjoints × registers, back through the nodes to the cells. Slot 0 becomes P as this step's α and β give it, so that
   * dividing by it cancels the rounding that they have gathered on the way.
   */
  readonly adjoints: readonly S[];
  /** Looks up, for each column that is read: its cell, the slot whose adjoint is subtracted from it, and its total. */
  readonly columns: S;
}

const UNUSED: Stage = { slots: 0, table: new Float32Array(0), longest: 0 };

export type Input = Pick<ChainBatch, "layout" | "input">;

/** A program with the positions that its stages need. */
interface Placed extends ChainProgram {
  /** The first register of each input's cells, and then of the nodes. */
  readonly cellStart: number[];
  /** The slot of the first input's total. */
  readonly totalStart: number;
  /** For each register, the longest path of nodes that ends in it. */
  readonly levels: Int32Array;
}

function registerCount({ cellCounts, nodeStart }: ChainGraph): number {
  return cellCounts.reduce((count, cells) => count + cells, nodeStart.length);
}

/** A sigmoid's false has unit weight beside e^logit, but needs a slot for 1 − p. */
export function weightSlots({ layout, input }: Input): number {
  const complements = input === "probs" && layout.variables.some(({ kind }) => kind === "sigmoid");
  return 2 + layout.width * (complements ? 2 : 1);
}

export function slotsOf({ graph }: ChainProgram, input: Input): number {
  return Math.max(graph.stateCount, registerCount(graph) + graph.cellCounts.length, weightSlots(input));
}

/** No stage has more terms for this program, the idle one aside. */
export function termsOf(program: ChainProgram, input: Input): number {
  return Math.max(program.graph.edgeTo.length, 2 * program.graph.termLeft.length) + 2 * slotsOf(program, input);
}

function place(program: ChainProgram): Placed {
  const { cellCounts, nodeStart, termLeft, termRight } = program.graph;
  const cellStart = [1];
  for (const cells of cellCounts) cellStart.push(cellStart[cellStart.length - 1] + cells);
  const levels = new Int32Array(registerCount(program.graph));
  for (let node = 0, register = cellStart[cellCounts.length]; node + 1 < nodeStart.length; node++, register++) {
    for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++) {
      levels[register] = Math.max(levels[register], 1 + levels[termLeft[k]], 1 + levels[termRight[k]]);
    }
  }
  return { ...program, cellStart, totalStart: levels.length, levels };
}

/** What a lane runs once its trajectory has ended: it reads nothing, and every state stays. */
function idle(stateCount: number): ChainProgram {
  const states = Int32Array.from({ length: stateCount }, (_, state) => state);
  const none = new Int32Array(0);
  const guards = { cellCounts: none, nodeStart: new Int32Array(1), termLeft: none, termRight: none };
  const edges = { edgeFrom: states, edgeTo: states, edgeGuard: new Int32Array(stateCount) };
  const edgeWeight = new Float64Array(stateCount).fill(1);
  return { graph: { key: "", stateCount, ...guards, ...edges, edgeWeight, final: new Uint8Array(0) }, bindings: [] };
}

/** Program 0 is the idle one, and the others follow in the order given. */
export class ChainTables {
  readonly states: number;
  readonly #registers: number;
  readonly #depth: number;
  readonly #programs: Placed[];
  readonly #input: Input;

  constructor(programs: readonly ChainProgram[], input: Input) {
    this.states = programs.reduce((most, { graph }) => Math.max(most, graph.stateCount), 1);
    this.#programs = [idle(this.states), ...programs].map(place);
    this.#registers = this.#programs.reduce((most, p) => Math.max(most, p.totalStart + p.bindings.length), 1);
    this.#depth = this.#programs.reduce((most, { levels }) => levels.reduce((a, b) => Math.max(a, b), most), 0);
    this.#input = input;
  }

  /** Only those that the plan needs: the whole matrices or single steps, and with `reversible` the gradient's. */
  stages(tree: boolean, reversible: boolean): Stages<Stage> {
    const { states } = this;
    const registers = this.#registers;
    const when = (needed: boolean, build: () => Stage): Stage => (needed ? build() : UNUSED);
    return {
      cells: this.#stage(registers, (program, add) => this.#addCells(program, add)),
      totals: this.#stage(registers, (program, add) => eachCell(program, (cell, total) => add(total, cell))),
      divisors: this.#stage(registers, (program, add) => eachCell(program, add)),
      nodes: Array.from({ length: this.#depth }, (_, below) =>
        this.#stage(registers, (program, add) => eachTerm(program, below + 1, add)),
      ),
      matrices: when(tree, () => this.#edges(states ** 2, (from, to, guard) => [from * states + to, guard, 0])),
      forward: when(!tree, () => this.#edges(states, (from, to, guard) => [to, from, guard])),
      backward: when(!tree && reversible, () => this.#edges(states, (from, to, guard) => [from, to, guard])),
      accepted: this.#stage(1, (program, add) => eachFinal(program, (state) => add(0, state))),
      end: when(reversible, () => this.#stage(states, (program, add) => eachFinal(program, (state) => add(state, 0)))),
      guardAdjoints: when(reversible, () => this.#edges(registers, (from, to, guard) => [guard, from, to])),
      adjoints: Array.from({ length: reversible ? this.#depth + 1 : 0 }, (_, above) => this.#adjoints(above)),
      columns: when(reversible, () => this.#columns()),
    };
  }

  /** `arrange` puts each edge's two states and guard into the order: slot, left factor, right factor. */
  #edges(slots: number, arrange: (from: number, to: number, guard: number) => [number, number, number]): Stage {
    return this.#stage(slots, ({ graph }, add) => {
      graph.edgeWeight.forEach((weight, e) => {
        add(...arrange(graph.edgeFrom[e], graph.edgeTo[e], graph.edgeGuard[e]), ...widen(weight));
      });
    });
  }

  #adjoints(levelsAbove: number): Stage {
    return this.#stage(this.#registers, (program, add) => {
      if (levelsAbove === 0)
        for (let register = 1; register < program.totalStart; register++) add(0, register, register);
      if (levelsAbove === this.#depth) eachCell(program, (cell, total) => add(total, cell, cell));
      eachTerm(program, this.#depth - levelsAbove, (node, left, right) => {
        if (left > 0) add(left, node, right);
        if (right > 0) add(right, node, left);
      });
    });
  }

  #columns(): Stage {
    const { layout, input } = this.#input;
    return this.#stage(layout.width, ({ bindings, cellStart, totalStart }, add) => {
      bindings.forEach(({ variable, cellOf }, k) => {
        const { column, kind } = layout.variables[variable];
        const total = totalStart + k;
        const cell = (value: number): number => cellStart[k] + cellOf[value];
        if (kind === "sigmoid") add(column, cell(1), input === "probs" ? cell(0) : total, total);
        else for (const value of cellOf.keys()) add(column + value, cell(value), total, total);
      });
    });
  }

  #addCells({ bindings, cellStart }: Placed, add: Add): void {
    const { layout, input } = this.#input;
    add(0, 0);
    bindings.forEach(({ variable, cellOf }, k) => {
      const { column, kind } = layout.variables[variable];
      const falsehood = input === "probs" ? 2 + layout.width + column : 1;
      cellOf.forEach((cell, value) => {
        add(cellStart[k] + cell, kind === "softmax" ? 2 + column + value : [falsehood, 2 + column][value]);
      });
    });
  }

  /** A counting sort of the terms by program and slot, which calls `emit` twice. */
  #stage(slots: number, emit: (program: Placed, add: Add) => void): Stage {
    const lists = this.#programs.length * slots;
    const next = new Int32Array(lists + 1);
    this.#programs.forEach((program, p) => {
      emit(program, (slot) => next[p * slots + slot + 1]++);
    });
    const longest = next.reduce((a, b) => Math.max(a, b));
    next[0] = lists + 1;
    for (let list = 0; list < lists; list++) next[list + 1] = next[list] + 4 * next[list + 1];
    const table = new Float32Array(next[lists]);
    table.set(next);
    this.#programs.forEach((program, p) => {
      emit(program, (slot, left, right = 0, mantissa = 1, exponent = 0) => {
        const at = next[p * slots + slot];
        next[p * slots + slot] += 4;
        table[at] = left;
        table[at + 1] = right;
        table[at + 2] = mantissa;
        table[at + 3] = exponent;
      });
    });
    return { slots, table, longest };
  }
}

function eachCell({ cellStart, totalStart }: Placed, visit: (cell: number, total: number) => void): void {
  for (let k = 0; k + 1 < cellStart.length; k++) {
    for (let cell = cellStart[k]; cell < cellStart[k + 1]; cell++) visit(cell, totalStart + k);
  }
}

function eachTerm(program: Placed, level: number, visit: (node: number, left: number, right: number) => void): void {
  const { nodeStart, termLeft, termRight } = program.graph;
  const firstNode = program.cellStart[program.bindings.length];
  for (let node = 0; node + 1 < nodeStart.length; node++) {
    if (program.levels[firstNode + node] !== level) continue;
    for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++) visit(firstNode + node, termLeft[k], termRight[k]);
  }
}

function eachFinal({ graph }: Placed, visit: (state: number) => void): void {
  for (const [state, final] of graph.final.entries()) if (final) visit(state);
}
