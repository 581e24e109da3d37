/** Lays out the tables and the tape for the transcripts' kernel, and shares the trajectories among threads. */
import type { ChainBatch, ChainProgram, Transcript } from "../program.ts";
import { TUNING } from "./chain-plan.ts";
import type { Call } from "./chain-runner.ts";
import { TRANSCRIPT } from "./transcript-sweeps.ts";

/** Roughly, for each number of a frame. */
const CYCLES = 16;
/** This many trajectories are laid out at a time, so that the memory stays small. */
const MOST_AT_ONCE = 256;

/** With a trajectory in each lane, the general kernel is several times faster, as long as its plain numbers mostly suffice. */
const SHARED = { leastTrajectories: 4, mostStates: 128 };

/** Tells whether a program of the batch that has a transcript should run here. */
export function transcriptChooser({ programs, input }: ChainBatch): (program: ChainProgram) => boolean {
  let uses: Map<string, number> | undefined;
  return ({ graph }) => {
    if (!uses) {
      // By the key, since which programs are one object depends on the caches.
      uses = new Map();
      for (const { graph, transcript } of programs) if (transcript) uses.set(graph.key, (uses.get(graph.key) ?? 0) + 1);
    }
    const isShared =
      (uses.get(graph.key) as number) >= SHARED.leastTrajectories && graph.stateCount <= SHARED.mostStates;
    return input === "logits" && !isShared;
  };
}

const inVectors = (count: number): number => 16 * Math.ceil(count / 2);

function layOut({ batch }: Call, b: number) {
  const transcript = batch.programs[b].transcript as Transcript;
  const { column, size } = batch.layout.variables[transcript.variable];
  const [classBytes, slotBytes] = [inVectors(size + 1), inVectors(transcript.values.length + 2)];
  const [steps, frameBytes] = [batch.lengths[b], classBytes + slotBytes];
  // Blocks of √T steps need the least memory, tape and checkpoints together.
  const blockSteps = Math.min(steps, Math.ceil(Math.max(TUNING.tapeBytes / 2 / frameBytes, Math.sqrt(steps))));
  // An area holds the checkpoints, the tape and the backward sweep's frame, each with a vector to spare.
  const tapeAt = Math.ceil(steps / blockSteps) * frameBytes + 16;
  const workAt = tapeAt + blockSteps * frameBytes + 16;
  const areaBytes = workAt + frameBytes + 16;
  return { b, transcript, column, size, steps, classBytes, slotBytes, blockSteps, tapeAt, workAt, areaBytes };
}

/** Gives the addresses of a transcript's columns and skips. */
function writeTables({ machine }: Call, { transcript, size, slotBytes }: ReturnType<typeof layOut>): [number, number] {
  const { values, optional } = transcript;
  const { heap } = machine;
  const [columns, skips] = [heap.allocate(slotBytes), heap.allocate(slotBytes + 16)];
  const [words, { f64 }] = [heap.words, heap.numbers];
  for (let slot = 0; slot < slotBytes / 8 + 2; slot++) {
    words[columns / 4 + 2 * slot] = 8 * (slot > 0 && slot <= values.length ? values[slot - 1] : size);
    f64[skips / 8 + slot] = slot > 1 && slot < values.length + 2 && optional[slot - 2] ? 0 : -Infinity;
  }
  return [columns, skips];
}

function runSome(call: Call, members: readonly number[]): void {
  const { machine, batch, rows, gradient } = call;
  const jobs = members.map((b) => layOut(call, b));
  const tables = jobs.map((job) => writeTables(call, job));
  const results = machine.heap.allocate(64 * jobs.length);
  const rowBytes = machine.at(0, batch.layout.width);
  const cycles = jobs.reduce((sum, job) => sum + (CYCLES * job.steps * (job.classBytes + job.slotBytes)) / 8, 0);
  const shares = Math.min(jobs.length, machine.threads);
  machine.split(shares, cycles, (from, to) => {
    const [first, end] = [from, to].map((share) => Math.floor((share * jobs.length) / shares));
    const toExponents = Math.max(...jobs.slice(first, end).map(({ areaBytes }) => areaBytes));
    const area = machine.allocate((2 * toExponents) / machine.lanes.bytes);
    for (let i = first; i < end; i++) {
      const { b, transcript, column, size, steps, classBytes, slotBytes, blockSteps, tapeAt, workAt } = jobs[i];
      const row = machine.at(rows + batch.starts[b] * rowBytes, column);
      const args = [row, size, gradient && gradient - rows, 0, 0, classBytes, slotBytes, toExponents, ...tables[i]];
      args.push(area + workAt, results + 64 * i, steps, rowBytes, 8 * (transcript.values.length + 1));
      args.push(area, area + tapeAt, blockSteps);
      machine.run(TRANSCRIPT, 0, args);
    }
  });
  const found = machine.heap.floats("f64", results, 8 * jobs.length);
  for (const [i, b] of members.entries()) call.logP[b] = Math.log(found[8 * i]) + found[8 * i + 2] * Math.LN2;
}

/** Notes the log P of trajectories whose programs have a transcript, and writes the gradient of their variable. */
export function runTranscripts(call: Call, members: readonly number[]): void {
  for (let done = 0; done < members.length; done += MOST_AT_ONCE)
    call.machine.withScratch(() => runSome(call, members.slice(done, done + MOST_AT_ONCE)));
}
