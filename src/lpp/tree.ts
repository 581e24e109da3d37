import type { Random } from "../random.ts";
import type { FeatureSet, Literal } from "./features.ts";
import { countBits, type Pairs, popcount } from "./table.ts";

/** A split's merit is scaled by a random factor between 1 − JITTER and 1, so that trees differ. */
const JITTER = 0.4;
/** Deeper paths only single out noise. */
const MOST_TESTS = 10;

/**
 * The literal with the most information for its cost under the prior, among the first `limit` features. Information
 * is Quinlan's FOIL gain, which suits a few clicks among many rivals, and has a bound that skips most counting.
 */
function bestSplit(set: FeatureSet, { clicks, rivals }: Pairs, limit: number, random: Random): Literal | undefined {
  const { costs, features, clicks: truth } = set;
  const { masks } = rivals;
  const blocks = clicks.length;
  const total = countBits(clicks);
  const surprise = Math.log1p(countBits(masks) / total);
  let best: Literal | undefined;
  let merit = 1e-9;
  for (let feature = 0; feature < limit; feature++) {
    const needed = merit * (1 + costs[feature]);
    if (total * surprise <= needed) break;
    let held = 0;
    for (let block = 0; block < blocks; block++) held += popcount(clicks[block] & truth[feature * blocks + block]);
    for (let negated = 0; negated < 2; negated++) {
      const kept = negated ? total - held : held;
      if (kept * surprise <= needed) continue;
      const luck = 1 - JITTER * random.uniform();
      const allowed = kept * Math.expm1(surprise - needed / luck / kept);
      const { cells } = features[feature];
      const bits = cells ?? features[feature].clicks;
      const at = cells ? rivals.words : rivals.blocks;
      let wrong = 0;
      for (let i = 0; i < masks.length && wrong < allowed; i++) wrong += popcount(masks[i] & (bits[at[i]] ^ -negated));
      if (wrong >= allowed) continue;
      const own = (luck * kept * (surprise - Math.log1p(wrong / kept))) / (1 + costs[feature]);
      if (own > merit) [best, merit] = [2 * feature + negated, own];
    }
  }
  return best;
}

/** Grows a stochastic greedy decision tree on `pairs`, and gives the path to each leaf that holds a click. */
export function growTree(
  set: FeatureSet,
  pairs: Pairs,
  limit: number,
  random: Random,
  mostLeaves: number,
): Literal[][] {
  const leaves: Literal[][] = [];
  const grow = (node: Pairs, path: Literal[], tests: number): void => {
    if (!countBits(node.clicks) || leaves.length >= mostLeaves) return;
    const split = tests < MOST_TESTS && node.rivals.masks.length ? bestSplit(set, node, limit, random) : undefined;
    if (split === undefined) leaves.push(path);
    else {
      grow(set.filter(node, split), [...path, split], tests + 1);
      grow(set.filter(node, split ^ 1), [...path, split ^ 1], tests);
    }
  };
  grow(pairs, [], 0);
  return leaves;
}
