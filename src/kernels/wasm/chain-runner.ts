/** Runs the trajectories of one plan on one variant of the kernel, a job at a time. */
import type { FloatArray, Precision } from "../../arrays.ts";
import type { ChainBatch } from "../program.ts";
import { partsOf, VECTOR } from "./chain-circuit.ts";
import { JOB, type Variant } from "./chain-job.ts";
import { type Placement, type Plan, sweepsFor, TUNING } from "./chain-plan.ts";
import type { Heap } from "./heap.ts";
import { LANES } from "./instructions.ts";

export interface Call {
  readonly heap: Heap;
  readonly precision: Precision;
  readonly batch: ChainBatch;
  /** Addresses; 0 for no gradient. */
  readonly rows: number;
  readonly gradient: number;
  /** These have an entry for each trajectory. */
  readonly placements: readonly Placement[];
  readonly logP: number[];
}

/** Where the parts of a job lie, and views of the whole heap that stay good until the next allocation. */
interface Workspace {
  readonly job: number;
  readonly alpha: number;
  readonly alphaBytes: number;
  readonly columns: number;
  readonly checkpoints: number;
  readonly blockSteps: number;
  readonly words: Int32Array;
  readonly numbers: FloatArray;
}

/** Lays out a job above the heap's top, and fills in all that does not depend on its trajectories. */
function prepare(call: Call, { circuit }: Plan, variant: Variant, longest: number, needsTable: boolean): Workspace {
  const { heap } = call;
  const { table, inputCount, stateCount, registerCount } = circuit;
  const { count, bytes } = LANES[variant.computed];
  const registerBytes = variant.wide ? 2 * VECTOR : VECTOR;
  const frameBytes = (inputCount + stateCount) * registerBytes;
  const alphaBytes = stateCount * registerBytes;
  const rowBytes = call.batch.layout.width * LANES[variant.stored].bytes;
  // Blocks of √T steps need the least memory, tape and checkpoints together.
  const blockSteps = Math.min(longest, Math.ceil(Math.max(TUNING.tapeBytes / frameBytes, Math.sqrt(longest))));

  const { top } = heap;
  const job = heap.allocate(JOB.registers + registerCount * registerBytes);
  const tableAt = heap.allocate(needsTable ? table.byteLength : 0);
  const columns = heap.allocate(inputCount * VECTOR);
  const spareRow = heap.allocate(rowBytes);
  const checkpoints = heap.allocate(Math.ceil(longest / blockSteps) * alphaBytes);
  const tape = heap.allocate((blockSteps + 1) * frameBytes);
  const words = heap.ints(0, heap.top / 4);
  const numbers = heap.floats(variant.computed, 0, heap.top / bytes);
  heap.top = top;

  words[(job + JOB.table) / 4] = tableAt;
  words[(job + JOB.columns) / 4] = columns;
  words[(job + JOB.tape) / 4] = tape;
  words[(job + JOB.frameBytes) / 4] = frameBytes;
  words[(job + JOB.rowBytes) / 4] = rowBytes;
  words[(job + JOB.spareRow) / 4] = spareRow;
  words[(job + JOB.toGradient) / 4] = call.gradient && call.gradient - call.rows;
  words[(job + JOB.registerCount) / 4] = registerCount;
  if (needsTable) {
    words.set(table, tableAt / 4);
    for (const [x, register] of circuit.constants) {
      let at = (job + JOB.registers + (register / VECTOR) * registerBytes) / bytes;
      for (const part of partsOf(x, variant.wide)) for (let lane = 0; lane < count; lane++) numbers[at++] = part;
    }
  }
  const alpha = job + JOB.registers + inputCount * registerBytes;
  return { job, alpha, alphaBytes, columns, checkpoints, blockSteps, words, numbers };
}

function copy(words: Int32Array, to: number, from: number, bytes: number): void {
  words.copyWithin(to / 4, from / 4, (from + bytes) / 4);
}

/** Runs `members`, which come longest first, and gives back those on which plain numbers failed their check. */
export function runAll(
  call: Call,
  plan: Plan,
  members: readonly number[],
  computed: Precision,
  wide: boolean,
): number[] {
  const failed: number[] = [];
  if (members.length === 0) return failed;
  const { batch, rows, placements, logP } = call;
  const { starts, lengths } = batch;
  const { values } = plan.circuit;
  const { count, bytes } = LANES[computed];
  const variant: Variant = { stored: call.precision, computed, wide, probs: batch.input === "probs" };
  let steps = 0;
  for (let first = 0; first < members.length; first += count) steps += lengths[members[first]];
  const { sweeps, needsTable } = sweepsFor(plan, variant, Math.ceil(members.length / count), steps);
  const { forward, backward } = call.heap.link(sweeps);
  const workspace = prepare(call, plan, variant, lengths[members[0]], needsTable);
  const { job, alpha, alphaBytes, columns, checkpoints, blockSteps, words, numbers } = workspace;
  const numberBytes = LANES[call.precision].bytes;
  const rowBytes = batch.layout.width * numberBytes;
  const [startsAt, endsAt] = [(job + JOB.starts) / 4, (job + JOB.ends) / 4];
  const [lengthsAt, riskAt] = [(job + JOB.lengths) / bytes, (job + JOB.risk) / bytes];
  const [mantissaAt, exponentAt] = [(job + JOB.mantissa) / bytes, (job + JOB.exponent) / bytes];
  const placed: Placement[] = [];

  for (let first = 0; first < members.length; first += count) {
    const used = Math.min(count, members.length - first);
    for (let lane = 0; lane < count; lane++) {
      // A lane with nothing to do repeats the last one.
      const b = members[first + Math.min(lane, used - 1)];
      words[startsAt + lane] = rows + starts[b] * rowBytes;
      words[endsAt + lane] = rows + (starts[b] + lengths[b]) * rowBytes;
      numbers[lengthsAt + lane] = lengths[b];
      numbers[riskAt + lane] = 0;
      if (placed[lane] === placements[b]) continue;
      placed[lane] = placements[b];
      for (let k = 0; k < values.length; k++)
        words[(columns + values[k]) / 4 + lane] = placed[lane].columns[k] * numberBytes;
    }

    const length = lengths[members[first]];
    const blocks = Math.ceil(length / blockSteps);
    for (let block = blocks - 1; block >= 0; block--) {
      if (block > 0) copy(words, checkpoints + block * alphaBytes, alpha, alphaBytes);
      forward(job, Math.min(length, (block + 1) * blockSteps), block * blockSteps);
    }
    for (let lane = 0; lane < used; lane++) {
      logP[members[first + lane]] = Math.log(numbers[mantissaAt + lane]) + numbers[exponentAt + lane] * Math.LN2;
    }
    // Plain numbers need the backward sweep for their check, even where no gradient is wanted.
    let hopeful = call.gradient > 0 || !wide;
    for (let block = 0; block < blocks && hopeful; block++) {
      const end = Math.min(length, (block + 1) * blockSteps);
      if (block > 0) {
        copy(words, alpha, checkpoints + block * alphaBytes, alphaBytes);
        forward(job, end, block * blockSteps);
      }
      hopeful = backward(job, block * blockSteps, end) > 0;
    }
    for (let lane = 0; lane < used; lane++) if (!(numbers[riskAt + lane] <= 1)) failed.push(members[first + lane]);
  }
  return failed;
}
