/** The graphs of claims. They are apart from the others, since they need the compiler. */
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import type { Claim, LoweredClaim } from "../../gltl/claim.ts";
import { type RunGraph, runGraphOf } from "../../gltl/runs.ts";
import { Guards } from "../../kernels/guards.ts";
import type { ChainProgram } from "../../kernels/program.ts";
import { range } from "../../statistics.ts";
import { explore, type Move, type SymbolGraph, type Target } from "./graphs.ts";
import type { Values } from "./symbols.ts";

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

/** The paths of a pattern that the whole claim allows, with the pattern's runs and the claim's weights. */
function productOf(pattern: SymbolGraph, whole: SymbolGraph, symbolCount: number): SymbolGraph | undefined {
  const [ours, theirs] = [pattern, whole].map(({ symbols, moves }) => {
    const from = symbols.map((): Move[] => []);
    for (const move of moves) from[move.from].push(move);
    return from;
  });
  const size = whole.symbols.length;
  const next = (key: number): Target[] =>
    ours[Math.floor(Math.max(0, key) / size)].flatMap(({ to, begins }) => {
      const symbol = pattern.symbols[to];
      const alike = theirs[Math.max(0, key) % size].filter((move) => whole.symbols[move.to] === symbol);
      return alike.map((move) => ({ key: to * size + move.to, symbol, weight: move.weight, begins }));
    });
  return explore(symbolCount, next, (key) => pattern.final[Math.floor(key / size)] && whole.final[key % size]);
}

/** The graph of a claim that is a `phases` pattern, perhaps with other conjuncts, and otherwise nothing. */
export function patternGraphOf(
  lowered: LoweredClaim,
  vocabulary: ResolvedVocabulary,
  symbols: readonly Values[],
  frameRate?: number,
): SymbolGraph | undefined {
  const runs = runGraphOf({ [lowered.kind]: lowered.pfsa } as Claim, vocabulary, frameRate);
  const pattern = runs && graphOfPattern(runs, symbols);
  if (!pattern || runs.isWhole) return pattern;
  const whole = graphOfProgram(lowered.program, symbols);
  return whole && productOf(pattern, whole, symbols.length);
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
