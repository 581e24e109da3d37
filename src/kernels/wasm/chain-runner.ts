/** Runs trajectories on one variant of the kernel: packs those of each plan into jobs, and shares all among threads. */
import type { Precision } from "../../arrays.ts";
import type { ChainBatch } from "../program.ts";
import { type Circuit, partsOf, VECTOR } from "./chain-circuit.ts";
import { JOB, type Variant } from "./chain-job.ts";
import { type Placement, type Plan, type Sweeps, sweepsFor, TUNING } from "./chain-plan.ts";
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

/** Trajectories that share a plan, longest first. */
export interface Group {
  readonly plan: Plan;
  readonly members: number[];
}

/** A group that is ready to run. `jobs` and `table` are addresses, and the table's is 0 for an unrolled kernel. */
interface Launch extends Group {
  readonly sweeps: Sweeps;
  readonly jobs: number;
  readonly table: number;
  readonly cyclesPerStep: number;
  readonly cycles: number;
}

/** This many groups are laid out at a time, so that the memory stays small however many formulas a batch has. */
const MOST_GROUPS = 64;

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

/** The sizes of the tape for the jobs from the one at `first`, which is the longest. */
function tapeOf({ machine }: Call, { inputCount, stateCount }: Circuit, variant: Variant, first: number) {
  const registerBytes = variant.wide ? 2 * VECTOR : VECTOR;
  const frameBytes = (inputCount + stateCount) * registerBytes;
  const alphaBytes = stateCount * registerBytes;
  const longest = machine.heap.words[(first + JOB.longest) / 4];
  // Blocks of √T steps need the least memory, tape and checkpoints together.
  const blockSteps = Math.min(longest, Math.ceil(Math.max(TUNING.tapeBytes / frameBytes, Math.sqrt(longest))));
  const tapeBytes = (blockSteps + 1) * frameBytes;
  const bytes = tapeBytes + Math.ceil(longest / blockSteps) * alphaBytes;
  return { registerBytes, frameBytes, alphaBytes, blockSteps, tapeBytes, bytes };
}

/** Lays out a workspace for the jobs between two addresses, around the memory at `tape`, and runs them. */
function runJobs(call: Call, launch: Launch, variant: Variant, first: number, end: number, tape: number): void {
  const { machine } = call;
  const { heap } = machine;
  const {
    table,
    sweeps,
    plan: { circuit },
  } = launch;
  const { inputCount, registerCount } = circuit;
  const { count, bytes } = LANES[variant.computed];
  const { registerBytes, frameBytes, alphaBytes, blockSteps, tapeBytes } = tapeOf(call, circuit, variant, first);
  const rowBytes = call.batch.layout.width * machine.lanes.bytes;

  const allocate = (size: number): number => machine.allocate(size / machine.lanes.bytes);
  const job = allocate(JOB.registers + registerCount * registerBytes);
  const spareRow = allocate(rowBytes);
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
  const alpha = job + JOB.registers + inputCount * registerBytes;
  machine.run(() => sweeps, 0, [job, first, end, alpha, alphaBytes, tape + tapeBytes, blockSteps]);
}

function prepare(call: Call, { plan, members }: Group, variant: Variant): Launch {
  const { heap } = call.machine;
  const { circuit } = plan;
  const { count } = LANES[variant.computed];
  let steps = 0;
  for (let i = 0; i < members.length; i += count) steps += call.batch.lengths[members[i]];
  const { sweeps, needsTable } = sweepsFor(plan, variant, Math.ceil(members.length / count), steps);
  const jobs = packJobs(call, circuit, variant.computed, members);
  const table = needsTable ? heap.allocate(circuit.table.byteLength) : 0;
  if (table) heap.words.set(circuit.table, table / 4);
  const cyclesPerStep = (circuit.table.length / 2 + 25 * circuit.values.length) * (variant.wide ? 3 : 1);
  return { plan, members, sweeps, jobs, table, cyclesPerStep, cycles: steps * cyclesPerStep };
}

/** With all jobs laid end to end in cycles, runs those that begin from `from` up to `to`. They use one tape in turn. */
function runShare(call: Call, launches: readonly Launch[], variant: Variant, from: number, to: number): void {
  const { machine, batch } = call;
  const { count } = LANES[variant.computed];
  const parts: { launch: Launch; first: number; end: number }[] = [];
  let [begins, tapeBytes] = [0, 0];
  for (const launch of launches) {
    const { members, jobs, cyclesPerStep } = launch;
    let [first, end] = [jobs, jobs];
    for (let i = 0; i < members.length; i += count) {
      if (begins < from) first += JOB.size;
      if (begins < to) end += JOB.size;
      begins += batch.lengths[members[i]] * cyclesPerStep;
    }
    if (first === end) continue;
    parts.push({ launch, first, end });
    tapeBytes = Math.max(tapeBytes, tapeOf(call, launch.plan.circuit, variant, first).bytes);
  }
  const tape = machine.allocate(tapeBytes / machine.lanes.bytes);
  for (const { launch, first, end } of parts) runJobs(call, launch, variant, first, end, tape);
}

/** Notes a launch's results, and gives the members on which plain numbers failed their check. */
function collect({ machine, logP }: Call, { members, jobs }: Launch, computed: Precision): number[] {
  const { count, bytes } = LANES[computed];
  const numbers = machine.heap.numbers[computed];
  const failed: number[] = [];
  for (let i = 0, job = jobs; i < members.length; job += JOB.size) {
    for (let at = job / bytes, lane = 0; lane < count && i < members.length; lane++, at++, i++) {
      logP[members[i]] = Math.log(numbers[at + JOB.mantissa / bytes]) + numbers[at + JOB.exponent / bytes] * Math.LN2;
      if (!(numbers[at + JOB.risk / bytes] <= 1)) failed.push(members[i]);
    }
  }
  return failed;
}

/** Runs groups, none of them empty, and gives back the trajectories on which plain numbers failed their check. */
export function runAll(call: Call, groups: readonly Group[], computed: Precision, wide: boolean): Group[] {
  const { machine, batch } = call;
  const variant: Variant = { stored: machine.lanes.precision, computed, wide, probs: batch.input === "probs" };
  const failed: Group[] = [];
  for (let done = 0; done < groups.length; done += MOST_GROUPS) {
    const { top } = machine.heap;
    const launches: Launch[] = [];
    let [cycles, jobs] = [0, 0];
    for (let g = done; g < Math.min(groups.length, done + MOST_GROUPS); g++) {
      launches.push(prepare(call, groups[g], variant));
      cycles += launches[g - done].cycles;
      jobs += Math.ceil(groups[g].members.length / LANES[computed].count);
    }
    // Each share has a tape of its own, so there are no more of them than threads.
    const shares = Math.min(jobs, machine.threads);
    machine.split(shares, cycles, (from, to) =>
      runShare(call, launches, variant, (from * cycles) / shares, to < shares ? (to * cycles) / shares : Infinity),
    );
    for (const launch of launches) {
      const members = collect(call, launch, computed);
      if (members.length > 0) failed.push({ plan: launch.plan, members });
    }
    machine.heap.top = top;
  }
  return failed;
}
