/** The ways to label a recording that meet a claim, as a graph whose nodes each give one symbol. */
import type { ChainProgram } from "../../kernels/program.ts";
import { range } from "../../statistics.ts";

/** Node 0 is the start, with the symbol −1. The others are numbered in the order that they can be reached. */
export interface SymbolGraph {
  readonly symbols: readonly number[];
  readonly final: readonly boolean[];
  readonly moves: readonly Move[];
}

/** One step. It either begins a run or continues one. */
export interface Move {
  readonly from: number;
  readonly to: number;
  readonly weight: number;
  readonly begins: boolean;
}

const MOST_MOVES = 2 ** 20;

/** A node before it is numbered: any key of the builder's, and a symbol. */
export interface Target extends Pick<Move, "weight" | "begins"> {
  readonly key: number;
  readonly symbol: number;
}

/** Walks from the key −1. It gives nothing if the graph is too large. */
export function explore(
  symbolCount: number,
  next: (key: number, symbol: number) => Target[],
  isFinal: (key: number) => boolean,
): SymbolGraph | undefined {
  const [keys, symbols] = [[-1], [-1]];
  const known = new Map<number, number>();
  const moves: Move[] = [];
  for (let from = 0; from < keys.length; from++) {
    for (const { key, symbol, weight, begins } of next(keys[from], symbols[from])) {
      const id = key * symbolCount + symbol;
      if (!known.has(id)) {
        known.set(id, keys.push(key) - 1);
        symbols.push(symbol);
      }
      moves.push({ from, to: known.get(id) as number, weight, begins });
    }
    if (moves.length > MOST_MOVES) return undefined;
  }
  return { symbols, final: keys.map((key) => key >= 0 && isFinal(key)), moves };
}

/** The graph that allows every labelling. */
export function freeGraph(count: number): SymbolGraph {
  const next = (_: number, last: number): Target[] =>
    range(count).map((symbol) => ({ key: 0, symbol, weight: 1, begins: symbol !== last }));
  return explore(count, next, () => true) as SymbolGraph;
}

/** Whether it is one row of runs of any length, with no choice of which comes next. */
export function isOrder({ moves, final }: SymbolGraph): boolean {
  return (
    moves.every(({ from, to, begins }) => to === from + Number(begins)) && final.indexOf(true) === final.length - 1
  );
}

/** Whether it leaves the number of runs open, as `F a` does and `phases(a, b?)` does not. */
export function isLoose({ symbols, moves }: SymbolGraph): boolean {
  // Kahn's algorithm reaches every node unless some lie on a cycle.
  const waiting = symbols.map(() => 0);
  const targets = symbols.map((): number[] => []);
  for (const { from, to } of moves) {
    if (from === to) continue;
    waiting[to]++;
    targets[from].push(to);
  }
  const ready = [0];
  for (const node of ready) for (const to of targets[node]) if (--waiting[to] === 0) ready.push(to);
  return ready.length < symbols.length;
}

/** Whether a run may last any time: true of orders and of `F a`, and false of step bounds and of `completes`. */
export function ignoresDuration({ graph: { stateCount, edgeFrom, edgeTo } }: ChainProgram): boolean {
  return new Set([0, ...edgeTo.filter((state, edge) => state === edgeFrom[edge])]).size === stateCount;
}

/** The fewest runs with which a recording can meet the claim. */
export function fewestRuns({ symbols, moves, final }: SymbolGraph): number {
  // Moves are listed in the order that their nodes were reached, so one pass finds a short path, and nearly always the best.
  const runs = symbols.map((_, node) => (node ? Infinity : 0));
  for (const { from, to, begins } of moves) runs[to] = Math.min(runs[to], runs[from] + Number(begins));
  return runs.reduce((least, count, node) => (final[node] ? Math.min(least, count) : least), Infinity);
}

/** A loose claim names some runs, and leaves others before, between and after them. */
export function expectedRuns(graph?: SymbolGraph): number {
  const fewest = graph ? fewestRuns(graph) : Infinity;
  if (fewest === Infinity) return 1;
  return isLoose(graph as SymbolGraph) ? 2 * fewest + 1 : fewest;
}
