import { broadcastTo, type Tensor, tensor } from "../../autodiff/index.ts";
import { holds, type ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { type Claim, lowerClaim } from "../../gltl/claim.ts";
import { someOf } from "../../statistics.ts";
import type { Extent } from "../data/spans.ts";
import { logLikelihood } from "../objective.ts";

type Trajectory = Extent & { readonly claim: Claim };

/** In nats, how much less likely a symbol starts for each mentioned name that holds in it. */
const LEAST_RARITY = 2;
const MOST_RARITY = 12;
const SAMPLED_TRAJECTORIES = 16;

/**
 * The logits that an untrained network should give. Names that the claims mention start rare, so that frames about which
 * nothing is claimed stay with "other". If chance still meets claims such as `F a`, they teach nothing and a name can
 * drift onto the background, so the names are made rarer until those claims are in doubt.
 */
export function priorLogits(vocabulary: ResolvedVocabulary, all: readonly Trajectory[]): Tensor {
  const counts = countMentioned(vocabulary, new Set(all.map(({ claim }) => claim)));
  const logitsAt = (rarity: number): Tensor => tensor(counts.map((count) => -rarity * count));
  const likely = (trajectories: Trajectory[], rarity: number): Trajectory[] => {
    if (trajectories.length === 0) return [];
    const lengths = trajectories.map(({ start, end }) => end - start);
    const logits = broadcastTo(logitsAt(rarity), [lengths.reduce((a, b) => a + b), counts.length]);
    const logP = logLikelihood(vocabulary, logits, { claims: trajectories.map(({ claim }) => claim), lengths });
    return trajectories.filter((_, i) => logP.data[i] > -Math.LN2);
  };
  const easy = likely(someOf(all, SAMPLED_TRAJECTORIES), LEAST_RARITY);
  const alwaysEasy = likely(easy, MOST_RARITY);
  let remaining = easy.filter((trajectory) => !alwaysEasy.includes(trajectory));
  let rarity = LEAST_RARITY;
  for (const half = remaining.length / 2; remaining.length > half; ) remaining = likely(remaining, ++rarity);
  return logitsAt(rarity);
}

/** For each column, how many of the names that hold there are mentioned by a claim. */
function countMentioned(vocabulary: ResolvedVocabulary, claims: ReadonlySet<Claim>): Float32Array {
  const { layout, propositions } = vocabulary;
  const mentioned = new Set([...claims].flatMap((claim) => lowerClaim(claim, vocabulary).pfsa.names));
  const counts = new Float32Array(layout.width);
  for (const proposition of propositions.filter(({ name }) => mentioned.has(name))) {
    const { kind, column, size } = layout.variables[proposition.variable];
    if (kind === "sigmoid") counts[column]++;
    else for (let value = 0; value < size; value++) if (holds(proposition, value)) counts[column + value]++;
  }
  return counts;
}
