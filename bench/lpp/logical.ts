// Logical baselines: the learner with other priors, and program induction without its trees.
import { type Demonstration, imitate, TempogradError } from "tempograd/lpp";
import { evaluateAll } from "../../src/lpp/behaviours.ts";
import { readDemonstrations, readValues } from "../../src/lpp/demonstrations.ts";
import { FeatureSet, type Literal } from "../../src/lpp/features.ts";
import { enumerate } from "../../src/lpp/grammar.ts";
import { DEFAULTS } from "../../src/lpp/imitate.ts";
import { mixtureOf } from "../../src/lpp/mixture.ts";
import { Policy } from "../../src/lpp/policy.ts";
import { DECISIVE, Posterior } from "../../src/lpp/posterior.ts";
import { type Found, search } from "../../src/lpp/search.ts";
import { findArrows, GROUPS, type Symmetry } from "../../src/lpp/symmetry.ts";
import { tabulate } from "../../src/lpp/table.ts";
import { Random } from "../../src/random.ts";
import { type Learner, type Player, playerOf } from "./trials.ts";

/** How many policies vanilla induction tries. */
const POLICIES = 100_000;
const idle = async (): Promise<void> => {};

/** A learner that finds no policy wins nothing, and this click ends its games at once. */
const resign: Player = (grids) => grids.map(() => [0, 0]);

export function lpp(symmetry: boolean): Learner {
  return (demonstrations, seed) =>
    imitate(demonstrations, { seed, symmetry }).then(playerOf, (error) => {
      if (error instanceof TempogradError && error.code === "no-policy") return resign;
      throw error;
    });
}

/** `cost`, if given, replaces the −log prior of every program. */
async function featuresOf(
  demonstrations: Demonstration[],
  groups: readonly (readonly Symmetry[])[],
  cost?: number,
): Promise<FeatureSet[]> {
  const examples = readDemonstrations(demonstrations);
  const enumeration = enumerate(readValues(examples), DEFAULTS.programs, findArrows(examples));
  if (cost !== undefined) enumeration.costs.fill(cost);
  const evaluation = await evaluateAll(tabulate(examples), enumeration.programs, idle);
  return groups.map((group) => new FeatureSet(enumeration, evaluation, group));
}

function playerFrom(found: readonly Found[], count: number): Player {
  return playerOf(
    new Policy({ values: [], arrows: {}, particles: mixtureOf(found, count), setAside: [], undecided: [] }),
  );
}

/** The learner with one cost for every program: 0 is no prior, and any other counts a policy's tests. */
export function flatPrior(cost: number): Learner {
  return async (demonstrations, seed) => {
    const random = new Random(seed);
    return playerFrom(await search(await featuresOf(demonstrations, GROUPS, cost), random, idle), DEFAULTS.particles);
  };
}

/** Every formula in disjunctive normal form that begins with `clauses` and costs at most `budget` more. */
function* formulas(
  costs: Float64Array,
  budget: number,
  clauses: Literal[][] = [],
): Generator<[Literal[][], spare: number]> {
  const last = clauses.at(-1);
  for (let literal = last?.[0] ?? 0; costs[literal >> 1] <= budget; literal++) {
    const spare = budget - costs[literal >> 1];
    const longer = last && literal > last[last.length - 1] ? [clauses.with(-1, [...last, literal])] : [];
    for (const next of [[...clauses, [literal]], ...longer]) {
      yield [next, spare];
      yield* formulas(costs, spare, next);
    }
  }
}

/** Tries whole policies in order of prior, a band of half a nat at a time, and follows the most probable. */
export const vanillaInduction: Learner = async (demonstrations) => {
  const [set] = await featuresOf(demonstrations, GROUPS.slice(0, 1));
  const posterior = new Posterior(set, DECISIVE);
  const band = 0.5;
  let best = posterior.score([]);
  for (let budget = band, tried = 0; tried < POLICIES; budget += band) {
    for (const [formula, spare] of formulas(set.costs, budget)) {
      if (spare >= band) continue;
      if (++tried > POLICIES) break;
      const clauses = formula.map((literals) => posterior.clause(literals));
      const candidate = posterior.leastCost(clauses) < best.cost ? posterior.score(clauses) : best;
      if (candidate.cost < best.cost) best = candidate;
    }
  }
  return playerFrom([{ ...best, posterior }], 1);
};
