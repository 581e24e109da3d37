/** What a job asks of a device depends on shapes alone, so a device that computes nothing can count a card's work. */
import { GPU } from "gpu.js";
import { createGpuBackend, type GpuBackend, type GpuUsage } from "tempograd/gpu";
import { type Counts, countingGpu, installGpu } from "./counting-device.ts";
import type { Job } from "./jobs.ts";

/** Opens the back end on `gpu`, which need give no right answers. */
export async function openUnverified(gpu: object): Promise<GpuBackend> {
  const uninstall = installGpu(gpu);
  return createGpuBackend({ GPU, mode: "webgpu", verify: false }).finally(uninstall);
}

/** For one warm run, but for `mostBytesHeld`. */
export async function count(job: Job): Promise<Counts & GpuUsage> {
  const { gpu: device, counts } = countingGpu();
  const gpu = await openUnverified(device);
  const { run, dispose } = job.prepare(gpu);
  for (let warming = 0; warming < 2; warming++) await run();
  const before = { ...gpu.usage(), ...counts };
  await run();
  const counted = { ...gpu.usage(), ...counts };
  dispose?.();
  await gpu.dispose();
  for (const name of Object.keys(before) as (keyof typeof before)[]) {
    if (name !== "mostBytesHeld") counted[name] -= before[name];
  }
  return counted;
}
