import { Aligner, likelihoodsOf } from "../align/aligner.ts";
import { fitExperts } from "../align/decoder.ts";
import { search } from "../align/search.ts";
import { type Sequences, sequencesOf } from "../align/sequences.ts";
import { earlierOpinion, withEarlierExperts } from "../continuation.ts";
import type { Recording } from "../data/examples.ts";
import { weighAlignment } from "../diagnose/evidence.ts";
import { rowsOf, stacked } from "../features/matrix.ts";
import { expertScores, weightOf } from "../model/decoder.ts";
import type { AlignmentPlan } from "../plan.ts";
import { Targets } from "../train/targets.ts";
import { type Job, type Learned, review, trainingOf } from "./job.ts";

/** Where the experts see less than the network does, its scores count this much beside theirs. */
const FRAME_WEIGHT = 0.5;

/** Aligns the recordings with their claims and labels, and trains the experts and the network on the result. */
export async function learnByAlignment(job: Job, plan: AlignmentPlan): Promise<Learned> {
  const { dataset, options, network, choices, pause } = job;
  const { space, usualLength } = plan;
  const settings = { ...plan, seed: options.seed ?? 0 };
  const sequences = await sequencesOf(dataset.recordings, space, pause);
  const aligner = new Aligner(sequences, usualLength, pause);
  const earlier = options.from && (await earlierOpinion(options.from, dataset, space));
  const found = sequences.claims.length > 0 ? await search(aligner, space, settings, earlier) : undefined;
  if (found) choices.set("start", found.start, found.reason);
  const posteriors = found?.posteriors ?? sequences.labels;
  const fitted = await fitExperts(sequences, posteriors, space, settings, pause);
  const { experts, runs } = fitted;
  const share = experts.blend.forest / weightOf(experts.blend);
  choices.set(
    "forest",
    share,
    "With this share of the scores, beside the other experts', held-out steps are decoded best.",
  );

  const targetsOf = (
    recordings: readonly Recording[],
    own: Sequences,
    rows: Float32Array,
    batchSize?: number,
  ): Targets => {
    const count = own.symbolCount;
    const weighted = rows.slice();
    for (const { start, end, weight } of own.claims)
      for (let i = start * count; i < end * count; i++) weighted[i] *= weight;
    const each = own.recordings.map(({ start, end }) => weighted.subarray(start * count, end * count));
    return new Targets(recordings, each, {
      ...space,
      pool: space.embedding.pool,
      context: network.design.network.context,
      batchSize,
    });
  };
  let validation: Targets | undefined;
  if (dataset.validation) {
    const held = await sequencesOf(dataset.validation, space, pause);
    const scores = held.recordings.map(({ start, end }) => expertScores(experts, rowsOf(held.steps, start, end)));
    const likelihoods = likelihoodsOf(stacked(scores, held.symbolCount).data, held.symbolCount);
    validation = targetsOf(
      dataset.validation,
      held,
      await new Aligner(held, usualLength, pause).posteriors(likelihoods, runs),
    );
  }
  const supervision = targetsOf(dataset.recordings, sequences, posteriors, options.batchSize);
  const trained = await job.trainVisibly(trainingOf(job, supervision, validation));
  const seesMore = !!options.from || (options.network ?? "mlp") !== "mlp" || experts.embedding.projection !== undefined;
  const decoder = {
    symbols: space.symbols,
    runs,
    experts: withEarlierExperts(options.from, space, experts),
    frameWeight: seesMore ? FRAME_WEIGHT : 0,
  };
  return { ...(await review(job, trained)), decoder, evidence: await weighAlignment(aligner, space, fitted, found) };
}
