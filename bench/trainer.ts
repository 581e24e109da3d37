/** The training job in tempograd's public calls, on any back end. */
import * as ad from "tempograd/autodiff";
import type { TrainingJob } from "./harness/jobs.ts";

export function network(weights: ad.Tensor[], frames: ad.Tensor): ad.Tensor {
  let x = frames;
  for (let i = 0; i < weights.length; i += 2) {
    const [w, bias] = weights.slice(i, i + 2);
    if (w.shape.length === 4) x = ad.relu(ad.maxPool(ad.conv2d(x, w, { bias }), 2));
    else x = ad.linear(ad.reshape(x, [x.shape[0], -1]), w, bias, { relu: i + 2 < weights.length });
  }
  return x;
}

/** An optimiser that holds the job's frames, and the loss of each batch. */
export function trainer<B extends ad.Backend = ad.CpuBackend>(
  { vocabulary, weights, batches, beta, learningRate }: TrainingJob,
  options: ad.AdamOptions<B>,
) {
  const optimiser = ad.adam(weights, { learningRate, ...options });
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
  return { optimiser, losses };
}
