/** Times one case, read from standard input, in a process of its own so that the first call and the memory are its own. */
import { readFileSync } from "node:fs";
import { compile, score, TempogradError } from "tempograd";
import { resolveVocabulary } from "../../src/automata/vocabulary.ts";
import { peakBytes } from "../harness/protocol.ts";
import { secondsPerCall } from "../timing.ts";
import type { Case } from "./cases.ts";

export interface Measured {
  /** Undefined if the formula was refused. */
  states?: number;
  /** A fresh process's first compile, and that with its first `score`, which lowers the automaton. */
  firstCompile: number;
  firstScore: number;
  peakBytes: number;
  /** Seconds for each formula, warm. */
  warm: number[];
}

function measure({ formulas, vocabulary }: Case): Measured {
  const start = performance.now();
  const elapsed = (): number => (performance.now() - start) / 1000;
  try {
    const pfsa = compile(formulas[0], vocabulary);
    const firstCompile = elapsed();
    const groups = pfsa.names.length > 0 ? pfsa.vocabulary.groups : { independent: ["a"] };
    const logits = [Array(resolveVocabulary(groups).layout.width).fill(0)];
    score({ vocabulary: groups, claims: { satisfies: pfsa }, logits });
    const first = { states: pfsa.stateCount, firstCompile, firstScore: elapsed(), peakBytes: peakBytes() };
    // Giving limits bypasses the caches.
    const afresh = (formula: string): unknown => compile(formula, vocabulary, { limits: {} });
    secondsPerCall(() => formulas.forEach(afresh));
    return { ...first, warm: formulas.map((formula) => secondsPerCall(() => afresh(formula), 0.15 / formulas.length)) };
  } catch (error) {
    if (!(error instanceof TempogradError && error.code === "limit")) throw error;
    return { firstCompile: elapsed(), firstScore: elapsed(), peakBytes: peakBytes(), warm: [] };
  }
}

console.log(JSON.stringify(measure(JSON.parse(readFileSync(0, "utf8")))));
