/**
 * The chain on WebAssembly SIMD. Trajectories that share a plan are packed into lanes and run on plain numbers; those
 * that fail the check on underflow are packed again and run on wide ones. Lanes never mix, and the route that a
 * trajectory takes depends on it alone, so its bits do not depend on its batch. The exception is a transcript, which
 * has a kernel of its own unless the batch shares it.
 */
import type { Precision } from "../../arrays.ts";
import { type ChainBatch, rangeOf, storedLogP } from "../program.ts";
import { type Code, func, type WasmFunction, whileLoop } from "./assembler.ts";
import { RANGES } from "./chain-arithmetic.ts";
import { VECTOR } from "./chain-circuit.ts";
import { type Placement, type Plan, place } from "./chain-plan.ts";
import { type Call, type Group, runAll } from "./chain-runner.ts";
import { KernelModule } from "./heap.ts";
import { advance, i32, LANES, type Lanes, v128 } from "./instructions.ts";
import type { Machine } from "./machine.ts";
import { fill } from "./sweep.ts";
import { runTranscripts, transcriptChooser } from "./transcripts.ts";

/** Rounding errors between paths that never meet grow with the length, so longer trajectories are computed in f64. */
const LONGEST_F32 = 8192;
/** Above this log P, every exponent that matters is exact in f32. */
const LEAST_F32_LOG_P = -(2 ** 21);

/** Whether any number between two addresses is NaN or out of range. */
function emitFaultCheck(lanes: Lanes): WasmFunction {
  const { type } = lanes.scalar;
  return func(
    { at: "i32", end: "i32", least: type, most: type },
    ({ at, end, least, most }, local) => {
      const [x, faults] = [local("v128"), local("v128")];
      const clamped = lanes.min(lanes.max(x, lanes.splat(least)), lanes.splat(most));
      const scan = (load: typeof v128.load, bytes: number): Code =>
        whileLoop(i32.le(at, i32.sub(end, i32.const(bytes))), [
          faults.set(v128.or(faults, lanes.ne(x.tee(load(at)), clamped))),
          advance(at, i32.const(bytes)),
        ]);
      return [scan(v128.load, VECTOR), scan(lanes.loadFirst, lanes.bytes), v128.anyTrue(faults)];
    },
    "i32",
  );
}

const faultChecks = new KernelModule(() => ({ f32: emitFaultCheck(LANES.f32), f64: emitFaultCheck(LANES.f64) }));

/** Marks the trajectories that hold a number out of range. Those that lie back to back are first checked in one go. */
function findFaults({ machine, batch, rows }: Call): boolean[] {
  const { precision, bytes } = machine.lanes;
  const { starts, lengths } = batch;
  const rowBytes = batch.layout.width * bytes;
  const [least, most] = rangeOf(batch.input, precision);
  const check = machine.heap.link(faultChecks)[precision];
  const hasFault = (first: number, last: number): boolean =>
    check(rows + starts[first] * rowBytes, rows + (starts[last] + lengths[last]) * rowBytes, least, most) > 0;
  const faulty: boolean[] = [];
  for (let first = 0, last = 0; last < starts.length; last++) {
    if (last + 1 < starts.length && starts[last + 1] === starts[last] + lengths[last]) continue;
    if (hasFault(first, last)) for (let b = first; b <= last; b++) faulty[b] = hasFault(b, b);
    first = last + 1;
  }
  return faulty;
}

function runIn(computed: Precision, call: Call, groups: readonly Group[]): void {
  if (groups.length === 0) return;
  const isPlain = ({ plan }: Group): boolean => plan.leastWeight >= RANGES[computed].floor;
  const unsettled = runAll(call, groups.filter(isPlain), computed, false);
  for (const group of groups) if (!isPlain(group)) unsettled.push(group);
  if (unsettled.length === 0) return;
  runAll(call, unsettled, computed, true);
  if (computed === "f64") return;
  const isInexact = (b: number): boolean => call.logP[b] < LEAST_F32_LOG_P && call.logP[b] > -Infinity;
  const inexact = unsettled.map(({ plan, members }) => ({ plan, members: members.filter(isInexact) }));
  runAll(
    call,
    inexact.filter(({ members }) => members.length > 0),
    "f64",
    true,
  );
}

function sortLongestFirst(members: number[], lengths: Int32Array): void {
  let sorted = 1;
  while (sorted < members.length && lengths[members[sorted]] <= lengths[members[sorted - 1]]) sorted++;
  if (sorted < members.length) {
    // Sorting numbers, with the index in their fraction, is several times faster than calling a comparison.
    const scale = 2 ** (32 - Math.clz32(lengths.length));
    const keys = new Float64Array(members.length);
    for (let i = 0; i < keys.length; i++) keys[i] = members[i] / scale - lengths[members[i]];
    keys.sort();
    for (let i = 0; i < keys.length; i++) members[i] = ((keys[i] - Math.floor(keys[i])) * scale) | 0;
  }
}

function runGroups(call: Call, groups: ReadonlyMap<Plan, number[]>): void {
  const { lengths } = call.batch;
  const [singles, doubles]: Group[][] = [[], []];
  for (const [plan, members] of groups) {
    sortLongestFirst(members, lengths);
    let long = call.machine.lanes.precision === "f64" ? members.length : 0;
    while (long < members.length && lengths[members[long]] > LONGEST_F32) long++;
    if (long > 0) doubles.push({ plan, members: members.splice(0, long) });
    if (members.length > 0) singles.push({ plan, members });
  }
  runIn("f64", call, doubles);
  runIn("f32", call, singles);
}

/** Writes each trajectory's log P and, unless `gradient` is 0, d log P / d input. The two are addresses. */
export function wasmChain(
  machine: Machine,
  batch: ChainBatch,
  input: { readonly address: number; readonly length: number },
  logP: number,
  gradient: number,
): void {
  const { layout, programs, starts, lengths } = batch;
  const count = programs.length;
  const placements = new Array<Placement>(count);
  const call: Call = { machine, batch, rows: input.address, gradient, placements, logP: new Array(count).fill(NaN) };
  const groups = new Map<Plan, number[]>();
  const faulty = findFaults(call);
  const hasOwnKernel = transcriptChooser(batch);
  const transcribed: number[] = [];
  let group: number[] = [];
  let written = 0;
  for (let b = 0; b < count; b++) {
    if (faulty[b]) continue;
    if (programs[b].graph.stateCount === 0) {
      call.logP[b] = -Infinity;
      continue;
    }
    const { transcript } = programs[b];
    if (transcript && hasOwnKernel(programs[b])) {
      transcribed.push(b);
      written += lengths[b] * layout.variables[transcript.variable].size;
      continue;
    }
    if (b > 0 && programs[b] === programs[b - 1] && placements[b - 1]) placements[b] = placements[b - 1];
    else {
      placements[b] = place(programs[b], layout);
      group = groups.get(placements[b].plan) ?? [];
      groups.set(placements[b].plan, group);
    }
    group.push(b);
    written += lengths[b] * placements[b].columns.length;
  }
  if (gradient && written < input.length) fill(machine, gradient, input.length, 0);
  runGroups(call, groups);
  runTranscripts(call, transcribed);

  const results = machine.heap.floats(machine.lanes.precision, logP, count);
  for (let b = 0; b < count; b++) {
    results[b] = storedLogP(call.logP[b], results);
    if (gradient && results[b] === -Infinity) {
      fill(machine, machine.at(gradient, starts[b] * layout.width), lengths[b] * layout.width, 0);
    }
  }
}
