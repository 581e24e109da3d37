import type { ScoreResult } from "tempograd";
import type { GpuBackend } from "tempograd/gpu";
import type { ChainJob, TrainingJob } from "../harness/jobs.ts";
import type { Formulation } from "../harness/protocol.ts";
import { trainer } from "../trainer.ts";

/** From arrays on the host to arrays on the host. `score` is a GPU's or the CPU's. */
export function scoring(
  job: ChainJob,
  score: (options: never) => ScoreResult | Promise<ScoreResult>,
): Formulation<ScoreResult> {
  const { vocabulary, claims, logits, lengths } = job;
  return {
    run: () => score({ vocabulary, claims, logits, lengths, gradient: true } as never),
    values: ({ logP, gradient }) => [logP, gradient?.data ?? []],
  };
}

/** Each step's loss is read before the next starts, as in `learn`. Without a GPU, on one core. */
export function training(job: TrainingJob, backend?: GpuBackend): Formulation<number[]> {
  const { optimiser, losses } = trainer(job, { backend, threads: 1 });
  const run = async (): Promise<number[]> => {
    const values: number[] = [];
    for (const loss of losses) values.push(await optimiser.step(loss));
    return values;
  };
  return { run, values: (values) => [values] };
}
