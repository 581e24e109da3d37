/** The ways to label a recording that meet a claim, as a graph whose nodes each give one symbol. */
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import type { Claim, LoweredClaim } from "../../gltl/claim.ts";
import { type RunGraph, runGraphOf } from "../../gltl/runs.ts";
import { Guards } from "../../kernels/guards.ts";
import type { ChainProgram } from "../../kernels/program.ts";
import { range } from "../../statistics.ts";
import type { Values } from "./symbols.ts";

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
interface Target extends Pick<Move, "weight" | "begins"> {
  readonly key: number;
  readonly symbol: number;
}

/** Walks from the key −1. It gives nothing if the graph is too large. */
function explore(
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

/** For each symbol, the program's edges that it opens. */
export function edgesBySymbol(program: ChainProgram, symbols: readonly Values[]): number[][] {
  const guards = new Guards(program, Math.max);
  return symbols.map((values) =>
    guards.openEdges(program.bindings.map(({ variable, cellOf }) => cellOf[values[variable]])),
  );
}

function graphOfProgram(program: ChainProgram, symbols: readonly Values[]): SymbolGraph | undefined {
  const { stateCount, edgeFrom, edgeTo, edgeWeight, final } = program.graph;
  const open = Array.from({ length: stateCount }, (): Omit<Target, "begins">[] => []);
  for (const [symbol, edges] of edgesBySymbol(program, symbols).entries()) {
    for (const edge of edges) open[edgeFrom[edge]].push({ key: edgeTo[edge], symbol, weight: edgeWeight[edge] });
  }
  return explore(
    symbols.length,
    (state, last) => open[Math.max(0, state)].map((target) => ({ ...target, begins: target.symbol !== last })),
    (state) => final[state] === 1,
  );
}

/** Unlike the claim's automaton, this keeps two runs of one symbol apart. A key is a run and its length so far. */
function graphOfPattern({ runs, first, follow, last }: RunGraph, symbols: readonly Values[]): SymbolGraph | undefined {
  const allowed = new Map(
    [...new Set(runs.map(({ holds }) => holds))].map((holds) => [
      holds,
      range(symbols.length).filter((k) => holds(symbols[k])),
    ]),
  );
  const ends = new Set(last);
  const enter = (run: number, length: number, before: number): Target[] =>
    (allowed.get(runs[run].holds) as number[]).map((symbol) => {
      return { key: (length - 1) * runs.length + run, symbol, weight: 1, begins: symbol !== before };
    });
  const partsOf = (key: number): number[] => [key % runs.length, Math.floor(key / runs.length) + 1];
  return explore(
    symbols.length,
    (key, symbol) => {
      if (key < 0) return first.flatMap((run) => enter(run, 1, -1));
      const [run, length] = partsOf(key);
      const { least, most } = runs[run];
      const longer =
        length < most ? enter(run, most === Infinity ? Math.min(least, length + 1) : length + 1, symbol) : [];
      return length < least ? longer : [...longer, ...follow[run].flatMap((next) => enter(next, 1, -1))];
    },
    (key) => ends.has(partsOf(key)[0]) && partsOf(key)[1] >= runs[partsOf(key)[0]].least,
  );
}

/** The graph of a claim that is one `phases` pattern, and otherwise nothing. */
export function patternGraphOf(
  { kind, pfsa }: LoweredClaim,
  vocabulary: ResolvedVocabulary,
  symbols: readonly Values[],
  frameRate?: number,
): SymbolGraph | undefined {
  const pattern = runGraphOf({ [kind]: pfsa } as Claim, vocabulary, frameRate);
  return pattern && graphOfPattern(pattern, symbols);
}

/** The graph of any claim, unless it is too large. */
export function graphOf(
  lowered: LoweredClaim,
  vocabulary: ResolvedVocabulary,
  symbols: readonly Values[],
  frameRate?: number,
): SymbolGraph | undefined {
  return patternGraphOf(lowered, vocabulary, symbols, frameRate) ?? graphOfProgram(lowered.program, symbols);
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
