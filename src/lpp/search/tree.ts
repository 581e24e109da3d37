import type { Random } from "../../random.ts";
import { ClickCounter } from "../features/clicks.ts";
import type { FeatureSet, Literal, Pairs } from "../features/features.ts";
import { countBits, narrow, popcount, type Rivals } from "../features/table.ts";
import type { Posterior } from "./posterior.ts";

/** A split's merit is scaled by a random factor between 1 − JITTER and 1, so that trees differ. */
const JITTER = 0.4;
/** Longer paths only single out noise. */
const MOST_TESTS = 10;
const MOST_LEAVES = 12;

/** Words of rivals on which a literal must look promising before they are all counted. */
const SAMPLED_WORDS = 48;

function sizeOf(rivals: readonly Rivals[]): number {
  return rivals.reduce((count, { masks }) => count + countBits(masks), 0);
}

/** Every `stride`-th word or so. */
function sampleOf(rivals: Rivals, stride: number, random: Random): Rivals {
  const size = Math.ceil(rivals.masks.length / stride);
  const picks = new Int32Array(size).map((_, i) => ((i + random.uniform()) * rivals.masks.length) / size);
  const { words, blocks, masks } = rivals;
  return { words: picks.map((i) => words[i]), blocks: picks.map((i) => blocks[i]), masks: picks.map((i) => masks[i]) };
}

/** How many of the node's rivals pass the literal; or any number from `enough` up, once there are that many. */
function countRivals(set: FeatureSet, rivals: readonly Rivals[], literal: Literal, enough: number): number {
  const { bits } = set;
  let count = 0;
  for (let image = 0; image < rivals.length && count < enough; image++) {
    const code = set.codeOf(literal, image);
    const start = set.startOf(literal, code);
    const at = set.indexOf(literal, rivals[image]);
    const { masks } = rivals[image];
    for (let i = 0; i < masks.length && count < enough; i++)
      count += popcount(masks[i] & (bits[start + at[i]] ^ -(code & 1)));
  }
  return count;
}

/**
 * The literal with the most information for its cost under the prior, among the first `limit` features. Information
 * is Quinlan's FOIL gain, which suits a few clicks among many rivals, and has a bound that skips most counting.
 */
export function bestSplit(posterior: Posterior, node: Pairs, limit: number, random: Random): Literal | undefined {
  const { set, costs } = posterior.sample;
  const { rivals } = node;
  const clicks = new ClickCounter(set, node.clicks);
  const { total } = clicks;
  const size = sizeOf(rivals);
  const surprise = Math.log1p(size / total);
  const stride = rivals.reduce((words, { masks }) => words + masks.length, 0) / SAMPLED_WORDS;
  const sample = stride > 2 ? rivals.map((own) => sampleOf(own, stride, random)) : undefined;
  const share = sample ? sizeOf(sample) / size : 1;
  let best: Literal | undefined;
  let merit = 1e-9;
  for (let literal = 0; literal < 2 * limit; literal++) {
    const price = 1 + costs[literal >> 1];
    const needed = merit * price;
    if (total * surprise <= needed) {
      if (literal < 2 * set.sorted) continue;
      break;
    }
    const kept = total - clicks.lost(literal, total - needed / surprise);
    if (kept * surprise <= needed) continue;
    const luck = 1 - JITTER * random.uniform();
    const allowed = kept * (Math.exp(surprise - needed / luck / kept) - 1);
    if (sample && countRivals(set, sample, literal, allowed * share) >= allowed * share) continue;
    const wrong = countRivals(set, rivals, literal, allowed);
    if (wrong >= allowed) continue;
    const own = (luck * kept * (surprise - Math.log1p(wrong / kept))) / price;
    if (own > merit) [best, merit] = [literal, own];
  }
  return best;
}

/**
 * Grows a stochastic greedy decision tree that tells the clicks of some steps from the rivals in the `open` steps.
 * Both have a word for each block. Gives the path to each leaf that holds a click.
 */
export function growTree(
  posterior: Posterior,
  clicks: Int32Array,
  open: Int32Array,
  limit: number,
  random: Random,
): Literal[][] {
  const { set, ordered } = posterior;
  const leaves: Literal[][] = [];
  let [owed, unsettled] = [set.spread(clicks), open];
  const grow = (pairs: Pairs, path: Literal[], tests: number, within: Int32Array): void => {
    // A click that has reached a leaf in one image needs no other.
    const kept = pairs.clicks.map((word, i) => word & owed[i]);
    if (!countBits(kept) || leaves.length >= MOST_LEAVES) return;
    const steps = unsettled;
    const rivals = steps === within ? pairs.rivals : pairs.rivals.map((own) => narrow(own, steps, own.blocks, 0));
    const node = { clicks: kept, rivals };
    const pure = rivals.every(({ masks }) => !masks.length);
    const split = !pure && tests < MOST_TESTS ? bestSplit(posterior, node, limit, random) : undefined;
    if (split === undefined) {
      const reached = set.fold(kept);
      leaves.push(path);
      owed = set.spread(reached).map((word, i) => owed[i] & ~word);
      // Later leaves can rank below this one, and so may accept anything in its steps.
      if (ordered && pure) unsettled = steps.map((word, block) => word & ~reached[block]);
    } else {
      grow(set.filter(node, split), [...path, split], tests + 1, steps);
      grow(set.filter(node, split ^ 1), [...path, split ^ 1], tests, steps);
    }
  };
  grow(set.pairsIn(open), [], 0, open);
  return leaves;
}
