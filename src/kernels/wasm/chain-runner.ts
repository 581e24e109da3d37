/** Runs the trajectories of one plan on one variant of the kernel: packs them into jobs, and shares those among threads. */
import type { Precision } from "../../arrays.ts";
import type { ChainBatch } from "../program.ts";
import { type Circuit, partsOf, VECTOR } from "./chain-circuit.ts";
import { JOB, type Variant } from "./chain-job.ts";
import { type Placement, type Plan, sweepsFor, TUNING } from "./chain-plan.ts";
import { LANES } from "./instructions.ts";
import type { Machine } from "./machine.ts";

export interface Call {
  readonly machine: Machine;
  readonly batch: ChainBatch;
  /** Addresses; 0 for no gradient. */
  readonly rows: number;
  readonly gradient: number;
  /** These have an entry for each trajectory. */
  readonly placements: readonly Placement[];
  readonly logP: number[];
}

/** Writes a job for each few `members`, back to back, and gives the address of the first. */
function packJobs(call: Call, circuit: Circuit, computed: Precision, members: readonly number[]): number {
  const { machine, batch, rows, placements } = call;
  const { heap } = machine;
  const { starts, lengths } = batch;
  const { values, inputCount } = circuit;
  const { count, bytes } = LANES[computed];
  const numberBytes = machine.lanes.bytes;
  const rowBytes = batch.layout.width * numberBytes;
  const jobCount = Math.ceil(members.length / count);
  const jobs = heap.allocate(jobCount * JOB.size);
  // Jobs share their columns unless the formulas' names differ.
  const isUniform = members.every((b) => placements[b] === placements[members[0]]);
  const firstColumns = heap.allocate((isUniform ? 1 : jobCount) * inputCount * VECTOR);
  const [words, numbers] = [heap.words, heap.numbers[computed]];

  for (let k = 0; k < jobCount; k++) {
    const job = jobs + k * JOB.size;
    const columns = firstColumns + (isUniform ? 0 : k * inputCount * VECTOR);
    words[(job + JOB.columns) >> 2] = columns;
    words[(job + JOB.longest) >> 2] = lengths[members[k * count]];
    for (let lane = 0; lane < count; lane++) {
      // A lane with nothing to do repeats the last one.
      const b = members[Math.min(k * count + lane, members.length - 1)];
      words[((job + JOB.starts) >> 2) + lane] = rows + starts[b] * rowBytes;
      words[((job + JOB.ends) >> 2) + lane] = rows + (starts[b] + lengths[b]) * rowBytes;
      numbers[(job + JOB.lengths) / bytes + lane] = lengths[b];
      if (isUniform && k > 0) continue;
      const own = placements[b].columns;
      for (let v = 0; v < values.length; v++) words[((columns + values[v]) >> 2) + lane] = own[v] * numberBytes;
    }
  }
  return jobs;
}

/** Lays out one thread's workspace for the jobs between two addresses, and gives the kernel's arguments. */
function prepare(call: Call, circuit: Circuit, variant: Variant, table: number, first: number, end: number): number[] {
  const { machine } = call;
  const { heap } = machine;
  const { inputCount, stateCount, registerCount } = circuit;
  const { count, bytes } = LANES[variant.computed];
  const registerBytes = variant.wide ? 2 * VECTOR : VECTOR;
  const frameBytes = (inputCount + stateCount) * registerBytes;
  const alphaBytes = stateCount * registerBytes;
  const rowBytes = call.batch.layout.width * machine.lanes.bytes;
  const longest = heap.words[(first + JOB.longest) / 4];
  // Blocks of √T steps need the least memory, tape and checkpoints together.
  const blockSteps = Math.min(longest, Math.ceil(Math.max(TUNING.tapeBytes / frameBytes, Math.sqrt(longest))));

  const allocate = (size: number): number => machine.allocate(size / machine.lanes.bytes);
  const job = allocate(JOB.registers + registerCount * registerBytes);
  const spareRow = allocate(rowBytes);
  const checkpoints = allocate(Math.ceil(longest / blockSteps) * alphaBytes);
  const tape = allocate((blockSteps + 1) * frameBytes);
  const [words, numbers] = [heap.words, heap.numbers[variant.computed]];

  words[(job + JOB.table) / 4] = table;
  words[(job + JOB.tape) / 4] = tape;
  words[(job + JOB.frameBytes) / 4] = frameBytes;
  words[(job + JOB.rowBytes) / 4] = rowBytes;
  words[(job + JOB.spareRow) / 4] = spareRow;
  words[(job + JOB.toGradient) / 4] = call.gradient && call.gradient - call.rows;
  words[(job + JOB.registerCount) / 4] = registerCount;
  for (const [x, register] of table ? circuit.constants : []) {
    let at = (job + JOB.registers + (register / VECTOR) * registerBytes) / bytes;
    for (const part of partsOf(x, variant.wide)) for (let lane = 0; lane < count; lane++) numbers[at++] = part;
  }
  return [job, first, end, job + JOB.registers + inputCount * registerBytes, alphaBytes, checkpoints, blockSteps];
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
  const { machine, batch, logP } = call;
  const { heap } = machine;
  const { circuit } = plan;
  const { count, bytes } = LANES[computed];
  const variant: Variant = { stored: machine.lanes.precision, computed, wide, probs: batch.input === "probs" };
  const jobCount = Math.ceil(members.length / count);
  let steps = 0;
  for (let k = 0; k < jobCount; k++) steps += batch.lengths[members[k * count]];
  const { sweeps, needsTable } = sweepsFor(plan, variant, jobCount, steps);
  const { top } = heap;
  const jobs = packJobs(call, circuit, computed, members);
  const table = needsTable ? heap.allocate(circuit.table.byteLength) : 0;
  if (table) heap.words.set(circuit.table, table / 4);

  // Each share has a tape of its own, so there are no more of them than threads. They have about as many steps each.
  const shares = Math.min(jobCount, machine.threads);
  const startOf = (share: number): number => {
    let k = share === shares ? jobCount : 0;
    for (let left = (share * steps) / shares; k < jobCount && left > 0; k++) left -= batch.lengths[members[k * count]];
    return jobs + k * JOB.size;
  };
  const cyclesPerStep = (circuit.table.length / 2 + 25 * circuit.values.length) * (wide ? 3 : 1);
  machine.split(shares, steps * cyclesPerStep, (from, to) => {
    const [first, end] = [startOf(from), startOf(to)];
    if (first < end) machine.run(() => sweeps, 0, prepare(call, circuit, variant, table, first, end));
  });

  const numbers = heap.numbers[computed];
  for (let i = 0, job = jobs; i < members.length; job += JOB.size) {
    for (let at = job / bytes, lane = 0; lane < count && i < members.length; lane++, at++, i++) {
      logP[members[i]] = Math.log(numbers[at + JOB.mantissa / bytes]) + numbers[at + JOB.exponent / bytes] * Math.LN2;
      if (!(numbers[at + JOB.risk / bytes] <= 1)) failed.push(members[i]);
    }
  }
  heap.top = top;
  return failed;
}
