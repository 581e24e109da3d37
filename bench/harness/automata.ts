import { type Claim, compile, type Group } from "tempograd";
import { floats, type Precision } from "../../src/arrays.ts";
import type { DenseAutomaton } from "./jobs.ts";

/** The names that hold in each symbol, in the order in which the peers number them. */
export function symbolsOf(group: Group): string[][] {
  if ("exclusive" in group) return group.exclusive.map((name) => [name]);
  const names = "joint" in group ? group.joint : group.independent;
  return Array.from({ length: 2 ** names.length }, (_, s) => names.filter((_, i) => (s >> (names.length - 1 - i)) & 1));
}

/** A claim as the arrays that a peer multiplies. Dead states are dropped, which helps its speed and its rescaling. */
export function denseAutomaton(claim: Claim, group: Group, precision: Precision, leastStates = 0): DenseAutomaton {
  const [[kind, formula]] = Object.entries(claim);
  const pfsa = compile(formula, group);
  const matrices = symbolsOf(group).map((symbol) => pfsa.matrix(symbol));
  const all = Array.from({ length: pfsa.stateCount }, (_, state) => state);
  const isFinal = (state: number): boolean =>
    kind === "completes" ? !!pfsa.certain[state] : !!pfsa.accepting[state] === (kind === "satisfies");
  const entry = (symbol: number, from: number, to: number): number =>
    kind === "completes" && pfsa.certain[from] ? 0 : matrices[symbol].get(from, to);

  const live = new Set(all.filter(isFinal));
  for (const to of live) for (const from of all) if (matrices.some((_, s) => entry(s, from, to) > 0)) live.add(from);
  const states = [...new Set([pfsa.start, ...live])];
  const n = Math.max(states.length, leastStates);
  const [delta, final] = [floats(precision, matrices.length * n * n), floats(precision, n)];
  for (const [i, from] of states.entries()) {
    final[i] = +isFinal(from);
    for (const [j, to] of states.entries()) {
      for (let s = 0; s < matrices.length; s++) delta[(s * n + i) * n + j] = entry(s, from, to);
    }
  }
  return { delta: { data: delta, shape: [matrices.length, n, n] }, final: { data: final, shape: [n] } };
}
