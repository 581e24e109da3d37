// The order of a policy's clauses follows from the demonstrations, so the search need only choose the clauses.
import { popcount } from "../features/table.ts";
import { type Clause, isPure } from "./clauses.ts";

/** Groups of clauses, highest first. The clauses of a group rank equally. */
export type Tiers = readonly (readonly Clause[])[];

/**
 * The tier that does least harm by coming next, grown greedily from one clause. A tier harms a step if it decides it
 * worse than some other clause could: wrongly, which counts as `slip`, or vaguely, which counts as 1.
 */
function leastHarmful(clauses: readonly Clause[], open: Int32Array, slip: number): Clause[] {
  const blocks = open.length;
  // Four words for each block: the steps that some clause explains, and explains alone; and the tier's two sets.
  const words = new Array<number>(4 * blocks).fill(0);
  for (const { explained, contested } of clauses) {
    for (let block = 0; block < blocks; block++) {
      words[4 * block] |= open[block] & explained[block];
      words[4 * block + 1] |= open[block] & explained[block] & ~contested[block];
    }
  }
  const tier: Clause[] = [];
  for (let least = Infinity; least >= 1; ) {
    let best: Clause | undefined;
    for (const clause of clauses) {
      let harm = 0;
      for (let block = 0; block < blocks && harm < least; block++) {
        const explained = words[4 * block + 2] | clause.explained[block];
        const contested = words[4 * block + 3] | clause.contested[block];
        harm += slip * popcount(words[4 * block] & contested & ~explained);
        harm += popcount(words[4 * block + 1] & contested & explained);
      }
      if (harm < least) [best, least] = [clause, harm];
    }
    if (!best) break;
    tier.push(best);
    for (let block = 0; block < blocks; block++) {
      words[4 * block + 2] |= best.explained[block];
      words[4 * block + 3] |= best.contested[block];
    }
  }
  return tier;
}

function widthOf({ rivals }: Clause): number {
  return rivals.reduce((words, { masks }) => words + masks.length, 0);
}

/**
 * Orders clauses for some steps, from the top down. Clauses that are never wrong go first, as in Rivest's learner of
 * decision lists. A tier stays apart from the one above it only if the demonstrations show a difference.
 */
export function arrange(clauses: readonly Clause[], steps: Int32Array, slip: number): Tiers {
  const tiers: Clause[][] = [];
  const open = steps.slice();
  // The steps that the latest tier decides, and those of them in which it accepts a rival.
  const [decided, doubtful] = [steps.map(() => 0), steps.map(() => 0)];
  for (let rest = clauses; rest.length; ) {
    let tier = rest.filter((clause) => isPure(clause, open));
    // Of equally harmless clauses, the narrowest is taken first.
    if (!tier.length)
      tier = leastHarmful(
        rest.toSorted((a, b) => widthOf(a) - widthOf(b)),
        open,
        slip,
      );
    const joins = tier.every(
      (clause) => isPure(clause, decided) && !clause.explained.some((word, block) => word & doubtful[block]),
    );
    if (joins && tiers.length) tiers[tiers.length - 1].push(...tier);
    else {
      tiers.push([...tier]);
      decided.fill(0);
      doubtful.fill(0);
    }
    for (let block = 0; block < open.length; block++) {
      for (const { explained, contested } of tier) {
        decided[block] |= open[block] & (explained[block] | contested[block]);
        doubtful[block] |= open[block] & contested[block];
      }
      open[block] &= ~decided[block];
    }
    rest = rest.filter((clause) => !tier.includes(clause));
  }
  return tiers;
}
