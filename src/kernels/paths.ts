/** Single paths through a lowered program, the likeliest or a random one: an edge at each step, and a symbol within its guard. */
import { TempogradError } from "../errors.ts";
import type { Random } from "../random.ts";
import { argmax, logAdd, sumOf } from "../statistics.ts";
import { type Choose, Guards } from "./guards.ts";
import type { ChainProgram, RowLayout } from "./program.ts";
import { Trellis } from "./trellis.ts";
import { viterbi } from "./viterbi.ts";
import { ONE_THREAD } from "./wasm/host.ts";
import type { Machine } from "./wasm/machine.ts";
import { relaxation } from "./wasm/relaxation.ts";

export interface Path {
  /** [T]: the program's state after each step. */
  readonly states: Int32Array;
  /** For each step, each variable's value. Equal symbols share one array. */
  readonly values: readonly number[][];
  /** The log of the product of the path's value probabilities and edge weights. */
  readonly logP: number;
}

/** Gives each variable's log probabilities at a step. Each call may reuse the arrays. */
export type LogProbabilities = (step: number) => readonly Float64Array[];

/** 2 GiB of float64. */
const MOST_ENTRIES = 2 ** 28;

/** Refuses a table with a number for each step and state, if it would be too large. */
export function checkStateTable(steps: number, states: number): void {
  if (steps * states <= MOST_ENTRIES) return;
  const message = `${steps} steps × ${states} states is more than the ${MOST_ENTRIES} that a path may span.`;
  throw new TempogradError("limit", `${message} Split the trajectory.`);
}

/** Reads [T, width] rows of logits or of probabilities. Each call also leaves the plain probabilities in `plain`. */
export function logProbabilitiesOf(
  { width, variables }: RowLayout,
  rows: ArrayLike<number>,
  input: "logits" | "probs",
  plain: readonly Float64Array[] = variables.map(({ size }) => new Float64Array(size)),
): LogProbabilities {
  const logs = variables.map(({ size }) => new Float64Array(size));
  const isLogits = input === "logits";
  return (step) => {
    for (let v = 0; v < variables.length; v++) {
      const { column, size, kind } = variables[v];
      const at = step * width + column;
      const out = logs[v];
      const shares = plain[v];
      if (kind === "sigmoid") {
        out[0] = isLogits ? 0 : Math.log1p(-rows[at]);
        out[1] = isLogits ? rows[at] : Math.log(rows[at]);
      } else for (let k = 0; k < size; k++) out[k] = isLogits ? rows[at + k] : Math.log(rows[at + k]);
      const largest = out[argmax(out)];
      let total = 0;
      for (let k = 0; k < size; k++) {
        shares[k] = Math.exp(out[k] - largest);
        total += shares[k];
      }
      const logTotal = Math.log(total);
      for (let k = 0; k < size; k++) {
        out[k] = out[k] - largest - logTotal;
        shares[k] /= total;
      }
    }
    return logs;
  };
}

/** The symbols met so far, as a tree with a level for each variable. */
interface Symbols extends Array<Symbols> {
  symbol?: number[];
}

/** Chooses a symbol within the guard of each of a path's edges. `registersOf` evaluates the guards on a step's logs. */
function pathAlong(
  edges: Int32Array,
  guards: Guards,
  logsAt: LogProbabilities,
  registersOf: (logs: readonly Float64Array[]) => Float64Array,
  choose: Choose,
): Path {
  const { edgeTo, edgeGuard, edgeWeight } = guards.program.graph;
  const logs = logsAt(0).map((row) => row.slice());
  const values = new Array<number[]>(edges.length);
  const chosen = logs.map(() => 0);
  const known: Symbols = [];
  let logP = 0;
  for (let step = 0; step < edges.length; step++) {
    const given = logsAt(step);
    for (let v = 0; v < logs.length; v++) for (let k = 0; k < logs[v].length; k++) logs[v][k] = given[v][k];
    guards.narrow(edgeGuard[edges[step]], registersOf(given), logs, choose);
    let own = Math.log(edgeWeight[edges[step]]);
    let branch = known;
    for (let v = 0; v < logs.length; v++) {
      chosen[v] = choose(logs[v]);
      own += logs[v][chosen[v]];
      branch[chosen[v]] ??= [];
      branch = branch[chosen[v]];
    }
    branch.symbol ??= [...chosen];
    values[step] = branch.symbol;
    logP += own;
  }
  return { states: edges.map((edge) => edgeTo[edge]), values, logP };
}

/** As the `evaluate` of guards that join by max, several times faster: each term is an edge from one row to itself. */
function bestScoresOn(
  machine: Machine,
  { graph, bindings }: ChainProgram,
): (logs: readonly Float64Array[]) => Float64Array {
  const { cellCounts, nodeStart, termLeft, termRight } = graph;
  const registerCount = nodeStart.length + sumOf(cellCounts);
  const [from, to, column]: number[][] = [[], [], []];
  let register = 1;
  for (const [input, { cellOf }] of bindings.entries()) {
    for (const cell of cellOf) {
      // The variables' values follow the registers.
      from.push(registerCount + from.length);
      to.push(register + cell);
      column.push(0);
    }
    register += cellCounts[input];
  }
  const size = registerCount + from.length;
  for (let node = 0; node + 1 < nodeStart.length; node++) {
    for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++) {
      from.push(termLeft[k]);
      to.push(register + node);
      column.push(termRight[k]);
    }
  }
  const relax = relaxation(machine, { from, to, column, logWeights: new Float64Array(from.length) });
  const row = machine.heap.allocate(8 * size) / 8;
  let view = new Float64Array(0);
  return (logs) => {
    // The memory's growth empties a view.
    if (view.length === 0) view = machine.heap.floats("f64", 8 * row, size).fill(0, 0, 1) as typeof view;
    for (let input = 0, at = registerCount; input < bindings.length; input++) {
      const values = logs[bindings[input].variable];
      const best = values[argmax(values)];
      for (let k = 0; k < values.length; k++) view[at++] = values[k] - best;
    }
    relax(0, from.length, row, row, row, 1, registerCount);
    return view;
  };
}

/** The likeliest symbols and states together that meet the program's claim, if any do. */
export function likeliestPath(program: ChainProgram, steps: number, logsAt: LogProbabilities): Path | undefined {
  const { machine } = ONE_THREAD();
  machine.enter();
  try {
    const registersOf = bestScoresOn(machine, program);
    const edges = viterbi(new Trellis(program.graph), steps, (step) => registersOf(logsAt(step)));
    return edges && pathAlong(edges, new Guards(program, Math.max), logsAt, registersOf, argmax);
  } finally {
    machine.leave();
  }
}

/** Draws paths that meet the claim, if any do, in proportion to `logWeights` and to `logs`, which hold at every step. */
export function pathSampler(
  program: ChainProgram,
  steps: number,
  logs: readonly Float64Array[],
  logWeights: Float64Array,
): ((random: Random) => Path) | undefined {
  const { stateCount: n, edgeFrom, edgeTo, edgeGuard, final } = program.graph;
  checkStateTable(steps, n);
  const guards = new Guards(program, logAdd);
  const registers = guards.evaluate(logs);
  const edgesFrom = Array.from({ length: n }, (): number[] => []);
  for (const [edge, from] of edgeFrom.entries()) edgesFrom[from].push(edge);

  // [T + 1, states]: the log weight of every way to finish from a state after a number of steps.
  const toGo = new Float64Array((steps + 1) * n).fill(-Infinity);
  toGo.set(Array.from(final, Math.log), steps * n);
  const scoreOf = (edge: number, step: number): number =>
    logWeights[edge] + registers[edgeGuard[edge]] + toGo[(step + 1) * n + edgeTo[edge]];
  for (let step = steps - 1; step >= 0; step--) {
    for (let edge = 0; edge < edgeFrom.length; edge++) {
      toGo[step * n + edgeFrom[edge]] = logAdd(toGo[step * n + edgeFrom[edge]], scoreOf(edge, step));
    }
  }
  if (!(toGo[0] > -Infinity)) return undefined;

  return (random) => {
    const choose: Choose = (scores) => {
      const largest = scores[argmax(scores)];
      const weights: number[] = [];
      for (let k = 0; k < scores.length; k++) weights.push(Math.exp(scores[k] - largest));
      return random.weighted(weights);
    };
    const edges = new Int32Array(steps);
    for (let step = 0, state = 0; step < steps; state = edgeTo[edges[step++]]) {
      edges[step] = edgesFrom[state][choose(edgesFrom[state].map((edge) => scoreOf(edge, step)))];
    }
    return pathAlong(
      edges,
      guards,
      () => logs,
      () => registers,
      choose,
    );
  };
}
