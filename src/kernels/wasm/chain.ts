/**
 * The chain on WebAssembly SIMD. Trajectories that share a plan are packed into lanes and run on plain numbers; those
 * that fail the check on underflow are packed again and run on wide ones. Lanes never mix, and the route that a
 * trajectory takes depends on it alone, so its bits do not depend on its batch.
 */
import type { Precision } from "../../arrays.ts";
import { type ChainBatch, storedLogP } from "../program.ts";
import { func, type WasmFunction, whileLoop } from "./assembler.ts";
import { RANGES } from "./chain-arithmetic.ts";
import { VECTOR } from "./chain-circuit.ts";
import { type Placement, type Plan, place, sweepsFor } from "./chain-plan.ts";
import { JOB, type Variant } from "./chain-sweeps.ts";
import { type Heap, KernelModule } from "./heap.ts";
import { advance, i32, LANES, type Lanes, v128 } from "./instructions.ts";

/** Rounding errors between paths that never meet grow with the length, so longer trajectories are computed in f64. */
const LONGEST_F32 = 8192;
/** Above this log P, every exponent that matters is exact in f32. */
const LEAST_F32_LOG_P = -(2 ** 21);
/** A longer tape is cut into blocks, each computed again from a checkpoint when the backward sweep reaches it. */
const TAPE_BYTES = 2 ** 24;

interface Call {
  readonly heap: Heap;
  readonly precision: Precision;
  readonly batch: ChainBatch;
  readonly rows: number;
  readonly logP: number;
  readonly gradient: number;
  readonly placements: readonly Placement[];
}

/** Whether any number between two addresses is NaN or infinite. */
function emitFaultCheck(lanes: Lanes): WasmFunction {
  return func(
    { at: "i32", end: "i32" },
    ({ at, end }, local) => {
      const [x, faults] = [local("v128"), local("v128")];
      const scan = (load: typeof v128.load, bytes: number) =>
        whileLoop(i32.le(at, i32.sub(end, i32.const(bytes))), [
          faults.set(v128.or(faults, lanes.sub(x.tee(load(at)), x))),
          advance(at, i32.const(bytes)),
        ]);
      return [scan(v128.load, VECTOR), scan(lanes.loadFirst, lanes.bytes), v128.anyTrue(faults)];
    },
    "i32",
  );
}

const faultChecks = new KernelModule(() => ({ f32: emitFaultCheck(LANES.f32), f64: emitFaultCheck(LANES.f64) }));

/** Runs `members`, longest first, and gives back those whose results cannot be trusted. */
function run(call: Call, plan: Plan, members: readonly number[], computed: Precision, wide: boolean): number[] {
  if (members.length === 0) return [];
  const { heap, precision, batch, placements } = call;
  const { starts, lengths } = batch;
  const { table, valueCount, stateCount, constants, registerCount } = plan.circuit;
  const { count, bytes } = LANES[computed];
  const numberBytes = LANES[precision].bytes;
  const variant: Variant = { stored: precision, computed, wide, probs: batch.input === "probs" };
  let steps = 0;
  for (let k = 0; k < members.length; k += count) steps += lengths[members[k]];
  const { sweeps, needsTable } = sweepsFor(plan, variant, steps);
  const { forward, backward } = heap.link(sweeps);

  const registerBytes = wide ? 2 * VECTOR : VECTOR;
  const frameBytes = (valueCount + stateCount) * registerBytes;
  const rowBytes = batch.layout.width * numberBytes;
  const longest = lengths[members[0]];
  const blockSteps = Math.min(longest, Math.ceil(Math.max(TAPE_BYTES / frameBytes, Math.sqrt(longest))));
  const mark = heap.top;
  const job = heap.allocate(JOB.registers + registerCount * registerBytes);
  const tableAt = heap.allocate(needsTable ? table.byteLength : 0);
  const columns = heap.allocate(valueCount * VECTOR);
  const spareRow = heap.allocate(rowBytes);
  const checkpoints = heap.allocate(Math.ceil(longest / blockSteps) * stateCount * registerBytes);
  const tape = heap.allocate((blockSteps + 1) * frameBytes);
  const words = heap.ints(0, heap.top / 4);
  const numbers = heap.floats(computed, 0, heap.top / bytes);
  const logP = heap.floats(precision, call.logP, lengths.length);
  heap.top = mark;

  if (needsTable) words.set(table, tableAt / 4);
  const fields = [
    tableAt,
    columns,
    tape,
    frameBytes,
    rowBytes,
    spareRow,
    call.gradient && call.gradient - call.rows,
    registerCount,
  ];
  for (let k = 0; k < fields.length; k++) words[(job + JOB.table) / 4 + k] = fields[k];
  const alpha = job + JOB.registers + valueCount * registerBytes;
  const alphaBytes = stateCount * registerBytes;
  let at = (alpha + 2 * alphaBytes) / bytes;
  for (const x of constants) {
    const exponent = wide ? Math.floor(Math.log2(x)) : 0;
    for (let lane = 0; lane < count; lane++) numbers[at++] = wide && x === 0 ? 1 : x / 2 ** exponent;
    if (wide) for (let lane = 0; lane < count; lane++) numbers[at++] = exponent;
  }

  const [startsAt, endsAt] = [(job + JOB.starts) / 4, (job + JOB.ends) / 4];
  const [lengthsAt, riskAt] = [(job + JOB.lengths) / bytes, (job + JOB.risk) / bytes];
  const [mantissaAt, exponentAt] = [(job + JOB.mantissa) / bytes, (job + JOB.exponent) / bytes];
  const placed: Placement[] = [];
  const failed: number[] = [];
  for (let first = 0; first < members.length; first += count) {
    const used = Math.min(count, members.length - first);
    for (let lane = 0; lane < count; lane++) {
      // A lane with nothing to do repeats the last one.
      const b = members[first + Math.min(lane, used - 1)];
      words[startsAt + lane] = call.rows + starts[b] * rowBytes;
      words[endsAt + lane] = call.rows + (starts[b] + lengths[b]) * rowBytes;
      numbers[lengthsAt + lane] = lengths[b];
      numbers[riskAt + lane] = 0;
      if (placed[lane] === placements[b]) continue;
      placed[lane] = placements[b];
      for (let k = 0; k < valueCount; k++) words[columns / 4 + 4 * k + lane] = placed[lane].columns[k] * numberBytes;
    }

    const length = lengths[members[first]];
    const blocks = Math.ceil(length / blockSteps);
    for (let block = blocks - 1; block >= 0; block--) {
      if (block > 0) words.copyWithin((checkpoints + block * alphaBytes) / 4, alpha / 4, (alpha + alphaBytes) / 4);
      forward(job, Math.min(length, (block + 1) * blockSteps), block * blockSteps);
    }
    for (let lane = 0; lane < used; lane++) {
      const exact = (Math.log2(numbers[mantissaAt + lane]) + numbers[exponentAt + lane]) * Math.LN2;
      logP[members[first + lane]] = storedLogP(exact, logP);
    }
    // Plain numbers need the backward sweep for their check, even where no gradient is wanted.
    for (let block = 0; block < blocks && (call.gradient || !wide); block++) {
      const end = Math.min(length, (block + 1) * blockSteps);
      if (block > 0) {
        if (!numbers.subarray(riskAt, riskAt + count).some((risk) => risk <= 1)) break;
        const checkpoint = checkpoints + block * alphaBytes;
        words.copyWithin(alpha / 4, checkpoint / 4, (checkpoint + alphaBytes) / 4);
        forward(job, end, block * blockSteps);
      }
      backward(job, block * blockSteps, end);
    }
    for (let lane = 0; lane < used; lane++) {
      const b = members[first + lane];
      if (!wide) {
        if (!(numbers[riskAt + lane] <= 1)) failed.push(b);
      } else if (logP[b] === -Infinity) clearGradient(call, starts[b], starts[b] + lengths[b]);
      else if (computed === "f32" && logP[b] < LEAST_F32_LOG_P) failed.push(b);
    }
  }
  return failed;
}

function clearGradient({ heap, precision, batch, gradient }: Call, fromRow: number, toRow: number): void {
  const { width } = batch.layout;
  if (gradient) heap.floats(precision, gradient, toRow * width).fill(0, fromRow * width);
}

/** Runs on plain numbers where they will do, and gives back what even wide ones cannot settle in this precision. */
function runEither(call: Call, plan: Plan, members: readonly number[], computed: Precision): number[] {
  const fits = plan.circuit.constants.every((x) => x === 0 || x >= RANGES[computed].floor);
  return run(call, plan, fits ? run(call, plan, members, computed, false) : members, computed, true);
}

/**
 * Writes each trajectory's log P and, unless `gradient` is 0, d log P / d rows in that trajectory's rows alone. The
 * three are addresses. A trajectory that holds a NaN or an infinity gets NaN. The heap may grow.
 */
export function wasmChain(
  heap: Heap,
  precision: Precision,
  batch: ChainBatch,
  rows: number,
  logP: number,
  gradient: number,
): void {
  const { layout, programs, starts, lengths } = batch;
  const placements: Placement[] = [];
  const call: Call = { heap, precision, batch, rows, logP, gradient, placements };
  const hasFault = heap.link(faultChecks)[precision];
  const rowBytes = layout.width * LANES[precision].bytes;
  const groups = new Map<Plan, number[]>();
  let group: number[] = [];
  let touching = 0;
  for (let b = 0; b < programs.length; b++) {
    const end = starts[b] + lengths[b];
    if (starts[b + 1] !== end) {
      clearGradient(call, starts[touching], end);
      touching = b + 1;
    }
    const possible = programs[b].graph.stateCount > 0;
    if (possible && programs[b] === programs[b - 1]) placements[b] = placements[b - 1];
    else if (possible) {
      placements[b] = place(programs[b], layout);
      group = groups.get(placements[b].plan) ?? [];
      groups.set(placements[b].plan, group);
    }
    const faulty = hasFault(rows + starts[b] * rowBytes, rows + end * rowBytes);
    if (possible && !faulty) group.push(b);
    else heap.floats(precision, logP, b + 1)[b] = faulty ? NaN : -Infinity;
  }
  for (const [plan, members] of groups) {
    members.sort((a, b) => lengths[b] - lengths[a]);
    const short = precision === "f32" ? members.findIndex((b) => lengths[b] <= LONGEST_F32) : -1;
    const single = short < 0 ? [] : members.splice(short);
    runEither(call, plan, members, "f64");
    run(call, plan, runEither(call, plan, single, "f32"), "f64", true);
  }
}
