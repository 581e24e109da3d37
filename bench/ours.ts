/** tempograd as a contestant, through its built package and public calls only. */
import { availableParallelism } from "node:os";
import { score } from "tempograd";
import * as ad from "tempograd/autodiff";
import type { ChainJob, ConvergenceJob, MatrixChainJob, TrainingJob } from "./harness/jobs.ts";
import { type Formulation, serve } from "./harness/protocol.ts";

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

function network(weights: ad.Tensor[], frames: ad.Tensor): ad.Tensor {
  let x = frames;
  for (let i = 0; i < weights.length; i += 2) {
    const [w, bias] = weights.slice(i, i + 2);
    if (w.shape.length === 4) x = ad.maxPool(ad.conv2d(x, w, { bias, relu: true }), 2);
    else x = ad.linear(ad.reshape(x, [x.shape[0], -1]), w, bias, { relu: i + 2 < weights.length });
  }
  return x;
}

function trainer({ vocabulary, weights, batches, beta, learningRate }: TrainingJob, threads: number) {
  const optimiser = ad.adam(weights, { learningRate, threads });
  const losses = batches.map(({ claims, lengths, frames }) => {
    const held = optimiser.hold(frames);
    // The trajectories and their baselines under q run as one batch, as they do for the peers.
    const both = { vocabulary, claims: [...claims, ...claims], lengths: [...lengths, ...lengths] };
    const shares = optimiser.hold(both.claims.map((_, i) => (i < claims.length ? -1 : beta) / claims.length));
    return (parameters: ad.Tensor[]): ad.Tensor => {
      const logits = network(parameters, held);
      const q = ad.broadcastTo(ad.log(ad.mean(ad.softmax(logits), 0)), logits.shape);
      return ad.sum(ad.mul(shares, ad.chain({ ...both, logits: ad.concat([logits, q]) })));
    };
  });
  return { optimiser, pass: (): number[] => losses.map((loss) => optimiser.step(loss)) };
}

function convergence(job: ConvergenceJob, threads: number): Formulation<number> {
  const { optimiser, pass } = trainer(job, threads);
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
  training: (job: TrainingJob) => ({ adam: () => ({ run: trainer(job, threads).pass, values: (losses) => [losses] }) }),
  convergence: (job: ConvergenceJob) => ({ adam: () => convergence(job, threads) }),
});
