/**
 * A hidden semi-Markov model of runs: how long each symbol lasts, and which follows which. A run passes through a few
 * stages in a row, each of geometric length, which gives it a negative binomial length.
 */
import { type Graph, Trellis } from "../../kernels/trellis.ts";
import { sumOf } from "../../statistics.ts";
import { isOrder, type SymbolGraph } from "./graphs.ts";

/** Each field has an entry for each symbol. Models store it as JSON. */
export interface RunModel {
  /** The mean length in steps. */
  readonly lengths: readonly number[];
  readonly stages: readonly number[];
  /** The probability of beginning a recording, and of following a run of each symbol: [from][to]. */
  readonly initial: readonly number[];
  readonly transitions: readonly (readonly number[])[];
}

/** Steps [start, end) of one symbol. */
export interface Run {
  readonly start: number;
  readonly end: number;
  readonly symbol: number;
}

/** A trellis whose columns are symbols. */
export class RunTrellis extends Trellis {
  /** For each edge, whether it begins a run even if the symbol stays the same. */
  readonly begins: readonly boolean[];

  constructor(edges: EdgeList, final: Uint8Array) {
    super({
      stateCount: final.length,
      edgeFrom: Int32Array.from(edges.from),
      edgeTo: Int32Array.from(edges.to),
      edgeGuard: Int32Array.from(edges.symbols),
      edgeWeight: Float64Array.from(edges.weights),
      final,
    });
    this.begins = edges.begins;
  }
}

export class EdgeList {
  readonly from: number[] = [];
  readonly to: number[] = [];
  readonly symbols: number[] = [];
  readonly weights: number[] = [];
  readonly begins: boolean[] = [];

  add(from: number, to: number, symbol: number, weight: number, begins = false): void {
    this.from.push(from);
    this.to.push(to);
    this.symbols.push(symbol);
    this.weights.push(weight);
    this.begins.push(begins);
  }
}

export const MOST_STAGES = 4;
/** This share of the runs goes straight to the last stage, so that any length stays possible. */
const SHORTCUT = 0.001;
/** The least mean length of a stage, which leaves it some chance to last longer. */
const SHORTEST_STAGE = 1.25;

/** A graph under a model, with each node split into stages. An order's lengths are stretched to fill `steps`. */
export function trellisOf(graph: SymbolGraph, model: RunModel, steps?: number): RunTrellis {
  const { symbols, moves } = graph;
  const stretch = steps && isOrder(graph) ? steps / sumOf(symbols.slice(1).map((k) => model.lengths[k])) : 1;
  const stages = model.lengths.map((length, k) =>
    Math.max(1, Math.min(model.stages[k], Math.floor((stretch * length) / SHORTEST_STAGE))),
  );
  const leaving = model.lengths.map((length, k) => Math.min(1 / SHORTEST_STAGE, stages[k] / (stretch * length)));
  const first = [0];
  for (const [node, symbol] of symbols.entries()) first.push(first[node] + (node ? stages[symbol] : 1));

  const edges = new EdgeList();
  for (const { from, to, weight, begins } of moves) {
    const [before, symbol, last] = [symbols[from], symbols[to], stages[symbols[to]] - 1];
    if (begins) {
      // A claim may ask for two runs of one symbol in a row, which the model never counts.
      const chance =
        weight * (from ? leaving[before] * (model.transitions[before][symbol] || 1) : model.initial[symbol]);
      edges.add(first[from + 1] - 1, first[to], symbol, chance, true);
      if (last > 0) edges.add(first[from + 1] - 1, first[to] + last, symbol, chance * SHORTCUT, true);
      continue;
    }
    for (let stage = 0; stage <= last; stage++) {
      edges.add(first[from] + stage, first[to] + stage, symbol, weight * (1 - leaving[symbol]));
      if (stage < last) edges.add(first[from] + stage, first[to] + stage + 1, symbol, weight * leaving[symbol]);
    }
  }
  // A recording may stop in the middle of a run.
  const final = new Uint8Array(first[symbols.length]);
  for (const [node, isFinal] of graph.final.entries()) final.fill(Number(isFinal), first[node], first[node + 1]);
  return new RunTrellis(edges, final);
}

/** Everything is divided by a large cost of switching, whose weight would otherwise underflow. */
export function scaleFor(switchCost: number): number {
  return 1 / Math.max(1, switchCost);
}

/**
 * Within a run, a node is a state with that run's symbol. The run's last step pays the cost and leads to the bare
 * state, from which any symbol may begin. So the edges grow with the number of symbols, and not with its square.
 * `opened` has the edges of `graph` that each symbol opens.
 */
export function switchingTrellis(
  graph: Omit<Graph, "edgeGuard">,
  opened: readonly number[][],
  switchCost: number,
): RunTrellis {
  const { stateCount, edgeFrom, edgeTo, edgeWeight, final } = graph;
  const scale = scaleFor(switchCost);
  const switching = Math.exp(-scale * switchCost);
  const edges = new EdgeList();
  let nodes = stateCount;
  for (const [symbol, open] of opened.entries()) {
    const nodeOf = new Map([...new Set(open.map((edge) => edgeTo[edge]))].map((state) => [state, nodes++]));
    for (const edge of open) {
      const weight = edgeWeight[edge] ** scale;
      for (const from of [nodeOf.get(edgeFrom[edge]), edgeFrom[edge]]) {
        if (from === undefined) continue;
        edges.add(from, nodeOf.get(edgeTo[edge]) as number, symbol, weight);
        edges.add(from, edgeTo[edge], symbol, weight * switching);
      }
    }
  }
  const ends = new Uint8Array(nodes);
  ends.set(final);
  return new RunTrellis(edges, ends);
}

/** The stretches of equal symbols, without those of −1. `begins` may cut a stretch at a step. */
export function runsIn(symbols: ArrayLike<number>, begins?: (step: number) => boolean): Run[] {
  const runs: Run[] = [];
  for (let start = 0, end = 1; end <= symbols.length; end++) {
    if (end < symbols.length && symbols[end] === symbols[start] && !begins?.(end)) continue;
    if (symbols[start] >= 0) runs.push({ start, end, symbol: symbols[start] });
    start = end;
  }
  return runs;
}
