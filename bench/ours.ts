/** tempograd as a contestant, through its built package and public calls only. */
import { availableParallelism } from "node:os";
import { score } from "tempograd";
import * as ad from "tempograd/autodiff";
import type { ChainJob, ConvergenceJob, MatrixChainJob, TrainingJob } from "./harness/jobs.ts";
import { type Formulation, serve } from "./harness/protocol.ts";
import { network, trainer } from "./trainer.ts";

function chain({ vocabulary, claims, logits, lengths }: ChainJob): Formulation<ReturnType<typeof score>> {
  return {
    run: () => score({ vocabulary, claims, logits, lengths, gradient: true }),
    values: ({ logP, gradient }) => [logP, gradient.data],
  };
}

function matrixChain({ v, matrices, w }: MatrixChainJob): Formulation<ad.Tensor> {
  const gradientOf = ad.grad((m) => ad.sum(ad.logMatrixChain(v, m, w)));
  return {
    run: () => gradientOf(matrices),
    values: (gradient) => [ad.logMatrixChain(v, matrices, w).data, gradient.data],
  };
}

function training(job: TrainingJob, threads: number): { optimiser: ad.Optimiser<ad.Tensor[]>; pass(): number[] } {
  const { optimiser, losses } = trainer(job, { threads });
  return { optimiser, pass: () => losses.map((loss) => optimiser.step(loss)) };
}

function convergence(job: ConvergenceJob, threads: number): Formulation<number> {
  const { optimiser, pass } = training(job, threads);
  const frames = optimiser.hold(job.test.frames);
  const accuracy = (): number => {
    const { data, shape } = optimiser.run((parameters) => network(parameters, frames));
    const isRight = (symbol: number, i: number): boolean => {
      for (let k = 0; k < shape[1]; k++) if (data[i * shape[1] + k] > data[i * shape[1] + symbol]) return false;
      return true;
    };
    return job.test.symbols.data.filter(isRight).length / shape[0];
  };
  const run = (): number => {
    for (let passes = 0; passes < job.mostPasses; passes++) {
      pass();
      const reached = accuracy();
      if (reached >= job.target) return reached;
    }
    throw new Error(`${job.mostPasses} passes did not reach the target.`);
  };
  return { run, values: (reached) => [[reached]] };
}

const threads = availableParallelism();
await serve({
  chain: (job: ChainJob) => ({ score: () => chain(job) }),
  "matrix-chain": (job: MatrixChainJob) => ({ grad: () => matrixChain(job) }),
  training: (job: TrainingJob) => ({
    adam: () => ({ run: training(job, threads).pass, values: (losses) => [losses] }),
  }),
  convergence: (job: ConvergenceJob) => ({ adam: () => convergence(job, threads) }),
});
