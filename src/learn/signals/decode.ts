/** The likeliest labels of a recording when each change of label has a cost: Viterbi over (state, symbol) pairs. */
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { TempogradError } from "../../errors.ts";
import { type LogProbabilities, likeliestPath, logProbabilitiesOf } from "../../kernels/paths.ts";
import type { ChainProgram } from "../../kernels/program.ts";

/** Each variable's value. */
export type Values = readonly number[];

/** Frames [start, end) that share a symbol. */
export interface Stretch {
  readonly start: number;
  readonly end: number;
  readonly values: Values;
}

/** With `DOUBT`, it takes three confident frames to interrupt a run. */
export const SWITCH_COST = 6;
/** No frame is trusted to be surer than this, so that one wild frame cannot outweigh its neighbours. */
const DOUBT = 0.01;
/** A vocabulary with more symbols is searched only over those that the frames suggest. */
const MOST_SYMBOLS = 64;
/** 1 GiB of back pointers. */
const MOST_ENTRIES = 2 ** 28;

/** Every choice of one number below each size. */
export function combinations(sizes: Iterable<number>): number[][] {
  let all: number[][] = [[]];
  for (const size of sizes) all = all.flatMap((head) => Array.from({ length: size }, (_, value) => [...head, value]));
  return all;
}

/** The edges that are open when each of the program's inputs lies in the given cell. */
export function openEdges({ graph }: ChainProgram, cells: readonly number[]): number[] {
  const { cellCounts, nodeStart, termLeft, termRight, edgeGuard } = graph;
  const registers = [true];
  for (const [input, count] of cellCounts.entries()) {
    for (let cell = 0; cell < count; cell++) registers.push(cell === cells[input]);
  }
  for (let node = 1; node < nodeStart.length; node++) {
    let holds = false;
    for (let k = nodeStart[node - 1]; k < nodeStart[node]; k++)
      holds ||= registers[termLeft[k]] && registers[termRight[k]];
    registers.push(holds);
  }
  return [...edgeGuard.keys()].filter((edge) => registers[edgeGuard[edge]]);
}

/** The symbols to choose among. Some sequence of them meets the claim. */
function candidates(
  { layout }: ResolvedVocabulary,
  program: ChainProgram,
  steps: number,
  logsAt: LogProbabilities,
): Values[] {
  const sizes = layout.variables.map(({ size }) => size);
  if (sizes.reduce((a, b) => a * b) <= MOST_SYMBOLS) return combinations(sizes);
  const seen = likeliestPath(program, steps, logsAt)?.values ?? [];
  return [...new Map(seen.map((values) => [`${values}`, values])).values()];
}

/** Labels `logits` [frames, columns] so as to meet the program's claim, which must be possible at this length. */
export function decode(
  vocabulary: ResolvedVocabulary,
  program: ChainProgram,
  logits: ArrayLike<number>,
  switchCost: number,
): Stretch[] {
  const { stateCount, edgeFrom, edgeTo, edgeWeight, final } = program.graph;
  const steps = logits.length / vocabulary.layout.width;
  const logsAt = logProbabilitiesOf(vocabulary.layout, logits, "logits");
  const symbols = candidates(vocabulary, program, steps, logsAt);

  // A node is a state with a symbol that leads into it. Node 0 is the start, before any symbol.
  const nodes = [{ state: 0, symbol: -1 }];
  const moves = symbols.flatMap((values, symbol) => {
    const cells = program.bindings.map(({ variable, cellOf }) => cellOf[values[variable]]);
    const edges = openEdges(program, cells);
    const nodeOf = new Map<number, number>();
    for (const state of new Set(edges.map((edge) => edgeTo[edge])))
      nodeOf.set(state, nodes.push({ state, symbol }) - 1);
    return edges.map((edge) => ({
      from: edgeFrom[edge],
      staying: nodeOf.get(edgeFrom[edge]) ?? -1,
      to: nodeOf.get(edgeTo[edge]) as number,
      logWeight: Math.log(edgeWeight[edge]),
    }));
  });
  const n = nodes.length;
  if (steps * n > MOST_ENTRIES) {
    const message = `${steps} frames × ${n} labelled states is more than the ${MOST_ENTRIES} that can be aligned.`;
    throw new TempogradError("limit", `${message} Split the recording.`);
  }

  const before = new Int32Array(steps * n);
  const bestOf = new Int32Array(stateCount);
  const emitted = new Float64Array(symbols.length);
  let [scores, next] = [new Float64Array(n).fill(-Infinity, 1), new Float64Array(n)];
  for (let t = 0; t < steps; t++) {
    const logs = logsAt(t);
    for (const row of logs) for (let k = 0; k < row.length; k++) row[k] = Math.log(Math.exp(row[k]) + DOUBT);
    for (let symbol = 0; symbol < symbols.length; symbol++) {
      emitted[symbol] = 0;
      for (let v = 0; v < logs.length; v++) emitted[symbol] += logs[v][symbols[symbol][v]];
    }
    bestOf.fill(-1);
    for (let node = 0; node < n; node++) {
      const { state } = nodes[node];
      if (bestOf[state] < 0 || scores[node] > scores[bestOf[state]]) bestOf[state] = node;
    }
    next.fill(-Infinity);
    for (const { from, staying, to, logWeight } of moves) {
      if (bestOf[from] < 0) continue;
      const switched = scores[bestOf[from]] - switchCost;
      const stays = staying >= 0 && scores[staying] >= switched;
      const score = (stays ? scores[staying] : switched) + logWeight + emitted[nodes[to].symbol];
      if (score <= next[to]) continue;
      next[to] = score;
      before[t * n + to] = stays ? staying : bestOf[from];
    }
    [scores, next] = [next, scores];
  }

  let node = 0;
  for (const [other, { state }] of nodes.entries()) if (final[state] && scores[other] > scores[node]) node = other;
  const stretches: Stretch[] = [];
  for (let t = steps - 1, end = steps; t >= 0; t--) {
    const { symbol } = nodes[node];
    node = before[t * n + node];
    if (nodes[node].symbol === symbol) continue;
    stretches.push({ start: t, end, values: symbols[symbol] });
    end = t;
  }
  return stretches.reverse();
}
