/** Launches and bytes depend on shapes alone, so a stand-in for gpu.js that computes nothing can count a card's. */
import { createGpuBackend, type GpuUsage } from "tempograd/gpu";
import type { ChainJob, TrainingJob } from "../harness/jobs.ts";
import type { Cell } from "../harness/race.ts";
import { scoring, training } from "./work.ts";

/** The least that WebGPU promises. */
const limits = { maxStorageBufferBindingSize: 2 ** 27, maxBufferSize: 2 ** 28 };
const device = Object.assign(new EventTarget(), { limits, queue: { onSubmittedWorkDone: async () => {} } });

class IdleCard {
  createKernel(_source: string, { pipeline }: { pipeline?: boolean }): unknown {
    let length = 0;
    const setOutput = (output: number[]): void => {
      [length] = output;
    };
    const kernel = { context: { adapter: {}, device }, constructor: { mode: "webgpu" } };
    return Object.assign(() => (pipeline ? { delete() {} } : new Float32Array(length)), { setOutput, kernel });
  }
  createPipeline(): void {}
  async destroy(): Promise<void> {}
}

/** For one call or training step. */
export async function count({ job, repeats = 1 }: Cell): Promise<Omit<GpuUsage, "bytesHeld">> {
  const gpu = await createGpuBackend({ GPU: IdleCard, mode: "webgpu" });
  const { run } = job.kind === "chain" ? scoring(job as ChainJob, gpu.score) : training(job as TrainingJob, gpu);
  const before = gpu.usage();
  await run();
  const after = gpu.usage();
  await gpu.dispose();
  const each = (name: keyof GpuUsage): number => (after[name] - before[name]) / repeats;
  return {
    launches: each("launches"),
    bytesUploaded: each("bytesUploaded"),
    bytesRead: each("bytesRead"),
    mostBytesHeld: after.mostBytesHeld,
  };
}
