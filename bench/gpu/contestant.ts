/** tempograd in the gpu.js mode that its argument names or, without one, on one core. */
import { score } from "tempograd";
import type { GpuMode } from "tempograd/gpu";
import type { ChainJob, TrainingJob } from "../harness/jobs.ts";
import { serve } from "../harness/protocol.ts";
import { openMode } from "./open.ts";
import { scoring, training } from "./work.ts";

const gpu = process.argv[2] ? await openMode(process.argv[2] as GpuMode) : undefined;
await serve({
  chain: (job: ChainJob) => ({ score: () => scoring(job, gpu?.score ?? score) }),
  training: (job: TrainingJob) => ({ adam: () => training(job, gpu) }),
});
