/** The graphs of claims. They are apart from the others, since they need the compiler. */
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import type { Claim, LoweredClaim } from "../../gltl/claim.ts";
import { type RunGraph, runGraphOf } from "../../gltl/runs.ts";
import { Guards } from "../../kernels/guards.ts";
import type { ChainProgram } from "../../kernels/program.ts";
import { range } from "../../statistics.ts";
import { explore, type SymbolGraph, type Target } from "./graphs.ts";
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
