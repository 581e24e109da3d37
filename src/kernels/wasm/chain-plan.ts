/** Decides which kernel runs a program: trajectories share one if their graphs and the shapes of their inputs agree. */
import { Cache } from "../../cache.ts";
import type { ChainProgram, RowLayout } from "../program.ts";
import { buildCircuit, type Circuit, type InputShape } from "./chain-circuit.ts";
import type { Variant } from "./chain-job.ts";
import { emitJobs } from "./chain-sweeps.ts";
import { KernelModule } from "./heap.ts";

export type Sweeps = KernelModule<"run">;

export interface Plan {
  readonly circuit: Circuit;
  readonly leastWeight: number;
  /** For each variant, how much it has been used, and its unrolled kernel once that has been earned. */
  readonly use: number[];
  readonly unrolled: Sweeps[];
}

export interface Placement {
  readonly plan: Plan;
  readonly layout: RowLayout;
  /** The column of each of the circuit's values. */
  readonly columns: Int32Array;
}

/** None of these changes a bit of any result, which tests confirm by changing them. */
export const TUNING = {
  /** Compiling and walking a table both cost in proportion to its size, and break even after about this many steps. */
  leastUse: 30_000,
  /** Each job counts as this many more steps, since a plan that many trajectories share will go on being used. */
  usePerJob: 150,
  /** Past this many words of table, unrolled code outgrows the processor's caches, and compiles slowly. */
  mostWords: 18_000,
  /** Each column that is read brings an exponential, which is as fast in a loop, and counts as this many words. */
  wordsPerValue: 200,
  /** A longer tape is cut into blocks, each computed again from a checkpoint when the backward sweep reaches it. */
  tapeBytes: 2 ** 24,
};

const plans = new Cache<string, Plan>(2 ** 23, ({ circuit }) => circuit.table.length + 256);
const placements = new WeakMap<ChainProgram, Placement>();
const tableDriven: Sweeps[] = [];

export function place(program: ChainProgram, layout: RowLayout): Placement {
  const known = placements.get(program);
  if (known?.layout === layout) return known;
  const columns: number[] = [];
  const inputs = program.bindings.map(({ variable, cellOf }, i): InputShape => {
    const { column, kind } = layout.variables[variable];
    if (kind === "sigmoid") {
      columns.push(column);
      return { cellOf: [...cellOf] };
    }
    // Taken cell by cell, the classes look the same under any renaming.
    const cells = Array.from({ length: program.graph.cellCounts[i] }, (): number[] => []);
    for (const [value, cell] of cellOf.entries()) cells[cell].push(column + value);
    for (const own of cells) for (const at of own) columns.push(at);
    return { sizes: cells.map(({ length }) => length) };
  });
  const plan = plans.get(program.graph.key + JSON.stringify(inputs), () => ({
    circuit: buildCircuit(program.graph, inputs),
    leastWeight: program.graph.edgeWeight.reduce((a, b) => Math.min(a, b), 1),
    use: [],
    unrolled: [],
  }));
  const placement = { plan, layout, columns: Int32Array.from(columns) };
  placements.set(program, placement);
  return placement;
}

/** The kernel to run more jobs on, of `steps` in all, and whether it needs the circuit's table. */
export function sweepsFor(
  plan: Plan,
  variant: Variant,
  jobs: number,
  steps: number,
): { sweeps: Sweeps; needsTable: boolean } {
  const { stored, computed, wide, probs } = variant;
  const index = +(stored === "f32") + 2 * +(computed === "f32") + 4 * +wide + 8 * +probs;
  plan.use[index] = (plan.use[index] ?? 0) + steps + jobs * TUNING.usePerJob;
  const words = plan.circuit.table.length + TUNING.wordsPerValue * plan.circuit.values.length;
  if (plan.use[index] < TUNING.leastUse || words > TUNING.mostWords) {
    tableDriven[index] ??= new KernelModule(() => ({ run: emitJobs(variant) }));
    return { sweeps: tableDriven[index], needsTable: true };
  }
  plan.unrolled[index] ??= new KernelModule(() => ({ run: emitJobs(variant, plan.circuit) }));
  return { sweeps: plan.unrolled[index], needsTable: false };
}
