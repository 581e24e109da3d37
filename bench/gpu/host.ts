/**
 * What the gpu.js back end asks of a card, and how long the host takes to ask it. No GPU
 * is needed. Dawn's null adapter checks and copies everything as a driver does, and runs no shader.
 */
import { create } from "webgpu";
import { showSeconds, table } from "../harness/tables.ts";
import { countingGpu } from "./counting-device.ts";
import { count, openUnverified } from "./counts.ts";
import { JOBS, type Prepared } from "./jobs.ts";
import { readsPerMultiplyAdd } from "./reads.ts";

/** A job that is quicker than this is timed in runs of many. */
const LEAST_MS = 100;
/** The memory that Dawn's null adapter pretends to have, less room for its own copies. */
const NULL_ADAPTER_BYTES = 480e6;
const WARM_UP_MS = 1000;
const SAMPLES = 3;
const QUICK_BYTES = 1e6;

/** The median time of a warm run. */
async function seconds({ run, dispose }: Prepared): Promise<number> {
  const sample = async (leastMs: number): Promise<number> => {
    const start = performance.now();
    let runs = 0;
    for (; performance.now() - start < leastMs; runs++) await run();
    return (performance.now() - start) / runs / 1000;
  };
  // The first run compiles shaders, and JavaScript takes thousands of short ones to reach its speed.
  await run();
  await sample(WARM_UP_MS);
  const samples: number[] = [];
  while (samples.length < SAMPLES) samples.push(await sample(LEAST_MS));
  dispose?.();
  return samples.sort((a, b) => a - b)[SAMPLES >> 1];
}

export async function benchHost(match: string, quick: boolean): Promise<void> {
  // Dawn's objects are freed with this one, so it is kept to the end.
  const dawn = create(["backend=null"]);
  const rows: string[][] = [];
  for (const job of Object.values(JOBS)) {
    if (!job.name.includes(match) || (quick && job.inputBytes > QUICK_BYTES)) continue;
    const { submits, dispatches, threads, bytesAllocated, mostBytesHeld } = await count(job);
    const core = await seconds(job.prepare());
    const hosts: string[] = [];
    for (const device of [countingGpu().gpu, dawn]) {
      if (device === dawn && mostBytesHeld > NULL_ADAPTER_BYTES) {
        hosts.push("too large");
        continue;
      }
      const gpu = await openUnverified(device);
      const host = await seconds(job.prepare(gpu));
      await gpu.dispose();
      hosts.push(`${showSeconds(host)} (${Math.round((100 * host) / core)}%)`);
    }
    const counted = [
      submits,
      dispatches,
      Math.round(threads / job.steps),
      `${(bytesAllocated / job.inputBytes).toFixed(1)}×`,
    ];
    rows.push([job.name, ...counted.map(String), showSeconds(core), ...hosts]);
  }
  const counts = ["submits", "dispatches", "threads a step", "allocated / input"];
  console.log(table(["", ...counts, "one core", "host, no driver", "host, Dawn"], rows));
  const reads = Object.entries(readsPerMultiplyAdd()).map(([name, count]) => [name, count.toFixed(2)]);
  console.log(`\n${table(["", "reads for each multiply-add"], reads)}\n`);
}
