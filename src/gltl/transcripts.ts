/**
 * A *transcript* is a long `satisfies: phases(…)` of exclusive names, some of them optional, as in CTC. Nearly every
 * trajectory brings its own, and compiling one takes far longer than scoring it, so its program is written down directly.
 */
import { DEFAULT_LIMITS } from "../automata/limits.ts";
import { Pfsa } from "../automata/pfsa.ts";
import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { Cache } from "../cache.ts";
import type { ChainProgram, Transcript } from "../kernels/program.ts";
import { type Claim, readClaim } from "./claim.ts";
import { FormulaSource } from "./compile.ts";
import { checkRate } from "./durations.ts";
import { Formula } from "./formula.ts";
import { formulaOf } from "./read.ts";

/**
 * A shorter list is likely to come again, and its compiled automaton then runs several trajectories at once. An
 * optional run, which is slower to compile, counts as several.
 */
const SIZE = { least: 32, ofOptional: 3 };

/** What a claim gave under the vocabulary that it last met. */
interface Known {
  vocabulary?: ResolvedVocabulary;
  program?: ChainProgram;
}

/** Roughly what a character of a transcript's text holds, in its program. */
const BYTES_PER_CHARACTER = 24;
const byText = new Cache<string, Known & { readonly bytes: number }>(2 ** 24, ({ bytes }) => bytes);
const byFormula = new WeakMap<Formula, Known>();

function transcriptOf({ op, operands }: Formula, vocabulary: ResolvedVocabulary): Transcript | undefined {
  if (op !== "phases") return undefined;
  const [values, optional]: [number[], boolean[]] = [[], []];
  let [variable, size] = [-1, 0];
  for (const item of operands) {
    const isOptional = item.op === "repeat" && item.bounds?.[0] === 0 && item.bounds[1] === 1;
    const run = isOptional ? item.operands[0] : item;
    const proposition = run.op === "name" ? vocabulary.find(run.name) : undefined;
    if (proposition?.kind !== "exclusive" || (size > 0 && proposition.variable !== variable)) return undefined;
    // Summing over cuts counts each trace once only if runs that can meet have different names.
    const last = values.length - 1;
    if (last >= 0 && proposition.value === values[last]) return undefined;
    if (last >= 0 && optional[last] && (isOptional || (last > 0 && proposition.value === values[last - 1])))
      return undefined;
    variable = proposition.variable;
    size += isOptional ? SIZE.ofOptional : 1;
    values.push(proposition.value);
    optional.push(isOptional);
  }
  return size >= SIZE.least ? { variable, values, optional } : undefined;
}

/** State 0 is the start, and state i + 1 is within run i. */
function programOf(transcript: Transcript, { layout }: ResolvedVocabulary): ChainProgram {
  const { variable, values, optional } = transcript;
  const count = values.length;
  const cellOf = new Int32Array(layout.variables[variable].size).fill(-1);
  const [edgeFrom, edgeTo, edgeGuard]: number[][] = [[], [], []];
  let [cells, key] = [0, "transcript"];
  for (let i = 0; i < count; i++) {
    if (cellOf[values[i]] < 0) cellOf[values[i]] = cells++;
    key += `${optional[i] ? "?" : " "}${cellOf[values[i]]}`;
    for (let from = i > 0 && optional[i - 1] ? i - 1 : i; from <= i + 1; from++) {
      edgeFrom.push(from);
      edgeTo.push(i + 1);
      edgeGuard.push(1 + cellOf[values[i]]);
    }
  }
  for (let value = 0; value < cellOf.length; value++) if (cellOf[value] < 0) cellOf[value] = cells;
  const cellCount = Math.min(cells + 1, cellOf.length);
  const graph = {
    key: `${key};${cellCount}`,
    cellCounts: Int32Array.of(cellCount),
    nodeStart: new Int32Array(1),
    termLeft: new Int32Array(0),
    termRight: new Int32Array(0),
    stateCount: count + 1,
    edgeFrom: new Int32Array(edgeFrom),
    edgeTo: new Int32Array(edgeTo),
    edgeGuard: new Int32Array(edgeGuard),
    edgeWeight: new Float64Array(edgeTo.length).fill(1),
    final: new Uint8Array(count + 1).fill(1, optional[count - 1] ? count - 1 : count),
  };
  return { graph, bindings: [{ variable, cellOf }], transcript };
}

/** The program of a claim, if it is a transcript. */
export function transcriptProgram(
  claim: Claim,
  vocabulary: ResolvedVocabulary,
  rate?: number,
): ChainProgram | undefined {
  const { kind, subject } = readClaim(claim);
  if (kind !== "satisfies") return undefined;
  const written = subject instanceof Pfsa ? subject.source instanceof FormulaSource && subject.source.formula : subject;
  let known: Known;
  if (typeof written === "string" && written.length > SIZE.least && written.trimStart().startsWith("phases")) {
    known = byText.get(written, () => ({ bytes: BYTES_PER_CHARACTER * written.length + 4 * vocabulary.layout.width }));
  } else if (written instanceof Formula && written.op === "phases") {
    known = byFormula.get(written) ?? {};
    byFormula.set(written, known);
  } else return undefined;
  checkRate(rate);
  if (known.vocabulary !== vocabulary) {
    const transcript = transcriptOf(formulaOf(written, vocabulary, DEFAULT_LIMITS), vocabulary);
    known.program = transcript && programOf(transcript, vocabulary);
    known.vocabulary = vocabulary;
  }
  return known.program;
}
