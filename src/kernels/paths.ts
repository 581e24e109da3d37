/** Single paths through a lowered program, the likeliest or a random one: an edge at each step, and a symbol within its guard. */
import { TempogradError } from "../errors.ts";
import type { Random } from "../random.ts";
import { argmax, logAdd } from "../statistics.ts";
import { type Choose, Guards } from "./guards.ts";
import type { ChainProgram, RowLayout } from "./program.ts";
import { Trellis } from "./trellis.ts";

export interface Path {
  /** [T]: the program's state after each step. */
  readonly states: Int32Array;
  /** For each step, each variable's value. */
  readonly values: readonly number[][];
  /** The log of the product of the path's value probabilities and edge weights. */
  readonly logP: number;
}

/** Gives each variable's log probabilities at a step. Each call may reuse the arrays. */
export type LogProbabilities = (step: number) => readonly Float64Array[];

/** 2 GiB of float64, for the sampler's backward sweep. */
const MOST_ENTRIES = 2 ** 28;

/** Reads [T, width] rows of logits or of probabilities. */
export function logProbabilitiesOf(
  { width, variables }: RowLayout,
  rows: ArrayLike<number>,
  input: "logits" | "probs",
): LogProbabilities {
  const logs = variables.map(({ size }) => new Float64Array(size));
  return (step) => {
    for (let v = 0; v < variables.length; v++) {
      const { column, size, kind } = variables[v];
      const [at, out] = [step * width + column, logs[v]];
      if (kind === "sigmoid") out.set(input === "logits" ? [0, rows[at]] : [Math.log1p(-rows[at]), Math.log(rows[at])]);
      else for (let k = 0; k < size; k++) out[k] = input === "logits" ? rows[at + k] : Math.log(rows[at + k]);
      const largest = out[argmax(out)];
      let total = 0;
      for (let k = 0; k < size; k++) total += Math.exp(out[k] - largest);
      const logTotal = Math.log(total);
      for (let k = 0; k < size; k++) out[k] = out[k] - largest - logTotal;
    }
    return logs;
  };
}

/** Chooses a symbol within the guard of each of a path's edges. `visit` sets `guards` for a step. */
function pathAlong(edges: Int32Array, guards: Guards, visit: LogProbabilities, choose: Choose): Path {
  const { edgeTo, edgeGuard, edgeWeight } = guards.program.graph;
  const logs: Float64Array[] = [];
  let logP = 0;
  const values = Array.from(edges, (edge, step) => {
    visit(step).forEach((row, variable) => {
      logs[variable] ??= new Float64Array(row.length);
      logs[variable].set(row);
    });
    guards.narrow(edgeGuard[edge], logs, choose);
    const chosen = logs.map((scores) => choose(scores));
    logP += chosen.reduce((sum, value, variable) => sum + logs[variable][value], Math.log(edgeWeight[edge]));
    return chosen;
  });
  return { states: edges.map((edge) => edgeTo[edge]), values, logP };
}

/** The likeliest symbols and states together that meet the program's claim, if any do. */
export function likeliestPath(program: ChainProgram, steps: number, logsAt: LogProbabilities): Path | undefined {
  const guards = new Guards(program, Math.max);
  const visit: LogProbabilities = (step) => {
    const logs = logsAt(step);
    guards.evaluate(logs);
    return logs;
  };
  const edges = new Trellis(program.graph).viterbi(steps, (step) => guards.evaluate(logsAt(step)));
  return edges && pathAlong(edges, guards, visit, argmax);
}

/** Draws paths that meet the claim, if any do, in proportion to `logWeights` and to `logs`, which hold at every step. */
export function pathSampler(
  program: ChainProgram,
  steps: number,
  logs: readonly Float64Array[],
  logWeights: Float64Array,
): ((random: Random) => Path) | undefined {
  const { stateCount: n, edgeFrom, edgeTo, edgeGuard, final } = program.graph;
  if (steps * n > MOST_ENTRIES) {
    const message = `${steps} steps × ${n} states is more than the ${MOST_ENTRIES} that a path may span.`;
    throw new TempogradError("limit", `${message} Split the trajectory.`);
  }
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
      return random.weighted(Array.from(scores, (score) => Math.exp(score - largest)));
    };
    const edges = new Int32Array(steps);
    for (let step = 0, state = 0; step < steps; state = edgeTo[edges[step++]]) {
      edges[step] = edgesFrom[state][choose(edgesFrom[state].map((edge) => scoreOf(edge, step)))];
    }
    return pathAlong(edges, guards, () => logs, choose);
  };
}
