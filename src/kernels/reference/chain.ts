/**
 * The chain as plainly as it can be written: forward–backward in float64, on logarithms. It stores every step's state
 * vector, and shares no code with the fast back ends, which are checked against it.
 */
import type { FloatArray } from "../../arrays.ts";
import { type ChainBatch, type ChainGraph, type ChainProgram, rangeOf, storedLogP, type Variable } from "../program.ts";

type Input = ChainBatch["input"];

/** Gaps between logits are cut off here, so that no sum of them overflows. */
const LARGEST_GAP = 1e290;

/** log(eᵃ + eᵇ) */
function logAdd(a: number, b: number): number {
  return a === -Infinity ? b : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));
}

const logZeros = (length: number): Float64Array => new Float64Array(length).fill(-Infinity);
const logSum = (logs: Float64Array): number => logs.reduce(logAdd, -Infinity);

/** Scales a vector to sum to 1, and gives the log of what it summed to. */
function normalise(logs: Float64Array): number {
  const total = logSum(logs);
  if (total > -Infinity) for (let i = 0; i < logs.length; i++) logs[i] -= total;
  return total;
}

/** The log-probability of each of a variable's values. */
function distribution({ column, size, kind }: Variable, row: Float64Array, input: Input): Float64Array {
  const x = row[column];
  const given =
    kind === "softmax"
      ? row.slice(column, column + size)
      : Float64Array.of(input === "probs" ? Math.max(0, 1 - x) : 0, x);
  const largest = given.reduce((a, b) => Math.max(a, b));
  const logs = given.map((y) => (input === "probs" ? Math.log(y) : Math.max(y - largest, -LARGEST_GAP)));
  normalise(logs);
  return logs;
}

/** The register of each input's first cell, and then that of the first node. */
function firstRegisters({ cellCounts }: ChainGraph): number[] {
  const firsts = [1];
  for (const [i, count] of cellCounts.entries()) firsts.push(firsts[i] + count);
  return firsts;
}

function guardsOf({ graph, bindings }: ChainProgram, distributions: readonly Float64Array[]): Float64Array {
  const { nodeStart, termLeft, termRight } = graph;
  const firsts = firstRegisters(graph);
  const firstNode = firsts[bindings.length];
  const guards = logZeros(firstNode + nodeStart.length - 1);
  guards[0] = 0;
  for (const [i, { cellOf }] of bindings.entries()) {
    for (const [value, cell] of cellOf.entries()) addAt(guards, firsts[i] + cell, distributions[i][value]);
  }
  for (let node = 0; node + 1 < nodeStart.length; node++) {
    for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++) {
      addAt(guards, firstNode + node, guards[termLeft[k]] + guards[termRight[k]]);
    }
  }
  return guards;
}

function addAt(logs: Float64Array, index: number, term: number): void {
  logs[index] = logAdd(logs[index], term);
}

/** Passes the nodes' adjoints on to the cells. */
function reverseGuards(graph: ChainGraph, guards: Float64Array, adjoints: Float64Array): void {
  const { nodeStart, termLeft, termRight } = graph;
  const firstNode = guards.length - (nodeStart.length - 1);
  for (let node = nodeStart.length - 2; node >= 0; node--) {
    for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++) {
      addAt(adjoints, termLeft[k], adjoints[firstNode + node] + guards[termRight[k]]);
      addAt(adjoints, termRight[k], adjoints[firstNode + node] + guards[termLeft[k]]);
    }
  }
}

/** The gradient in one variable's columns, from the logs of its probabilities p and of the slopes d log P / d p. */
function columnGradient(
  { column, size, kind }: Variable,
  row: Float64Array,
  input: Input,
  logs: Float64Array,
  slopes: Float64Array,
): ArrayLike<number> {
  if (input === "probs" && kind === "sigmoid") return [finiteExp(slopes[1]) - finiteExp(slopes[0])];
  const posteriors = logs.map((log, value) => Math.exp(Math.min(0, log + slopes[value])));
  const mean = posteriors.reduce((a, b) => a + b);
  if (input === "probs") {
    const total = row.subarray(column, column + size).reduce((a, b) => a + b);
    return slopes.map((slope) => (finiteExp(slope) - mean) / total);
  }
  return posteriors.map((posterior, value) => posterior - Math.exp(logs[value]) * mean).subarray(+(kind === "sigmoid"));
}

const finiteExp = (x: number): number => Math.exp(Math.min(x, 700));

function scoreTrajectory(batch: ChainBatch, program: ChainProgram, rows: Float64Array, gradient?: FloatArray): number {
  const { layout, input } = batch;
  const { graph, bindings } = program;
  const { stateCount, edgeFrom, edgeTo, edgeGuard } = graph;
  const weights = graph.edgeWeight.map(Math.log);
  const final = Float64Array.from(graph.final, Math.log);
  const variables = bindings.map(({ variable }) => layout.variables[variable]);
  const steps = rows.length / layout.width;
  const stepAt = (t: number): { row: Float64Array; distributions: Float64Array[]; guards: Float64Array } => {
    const row = rows.subarray(t * layout.width, (t + 1) * layout.width);
    const distributions = variables.map((variable) => distribution(variable, row, input));
    return { row, distributions, guards: guardsOf(program, distributions) };
  };

  const alphas = [logZeros(stateCount).fill(0, 0, 1)];
  let logP = 0;
  for (let t = 0; t < steps; t++) {
    const { guards } = stepAt(t);
    const next = logZeros(stateCount);
    for (let e = 0; e < weights.length; e++) {
      addAt(next, edgeTo[e], alphas[t][edgeFrom[e]] + weights[e] + guards[edgeGuard[e]]);
    }
    logP += normalise(next);
    alphas.push(next);
  }
  logP += logSum(alphas[steps].map((alpha, state) => alpha + final[state]));
  if (!gradient || logP === -Infinity) return logP;

  const firsts = firstRegisters(graph);
  let beta: Float64Array = final;
  for (let t = steps - 1; t >= 0; t--) {
    const { row, distributions, guards } = stepAt(t);
    const before = logZeros(stateCount);
    const adjoints = logZeros(guards.length);
    for (let e = 0; e < weights.length; e++) {
      addAt(before, edgeFrom[e], weights[e] + guards[edgeGuard[e]] + beta[edgeTo[e]]);
      addAt(adjoints, edgeGuard[e], alphas[t][edgeFrom[e]] + weights[e] + beta[edgeTo[e]]);
    }
    reverseGuards(graph, guards, adjoints);
    const total = logSum(before.map((log, state) => log + alphas[t][state]));
    for (const [i, variable] of variables.entries()) {
      const slopes = Float64Array.from(bindings[i].cellOf, (cell) => adjoints[firsts[i] + cell] - total);
      gradient.set(columnGradient(variable, row, input, distributions[i], slopes), t * layout.width + variable.column);
    }
    normalise(before);
    beta = before;
  }
  return logP;
}

/** Writes each trajectory's log P and, if `gradient` is given, d log P / d rows over the zeros there. */
export function referenceChain(batch: ChainBatch, rows: FloatArray, logP: FloatArray, gradient?: FloatArray): void {
  const { width } = batch.layout;
  const [least, most] = rangeOf(batch.input, "f64");
  for (const [b, program] of batch.programs.entries()) {
    const [from, to] = [batch.starts[b] * width, (batch.starts[b] + batch.lengths[b]) * width];
    const own = Float64Array.from(rows.subarray(from, to));
    const slopes = gradient?.subarray(from, to);
    logP[b] = own.every((x) => x >= least && x <= most)
      ? storedLogP(scoreTrajectory(batch, program, own, slopes), logP)
      : NaN;
  }
}
