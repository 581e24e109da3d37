// Logical baselines: the learner with other priors, and program induction without its trees.
import { imitate, TempogradError } from "tempograd/lpp";
import { evaluateAll } from "../../src/lpp/features/behaviours.ts";
import { FeatureSet, type Literal } from "../../src/lpp/features/features.ts";
import type { Enumeration } from "../../src/lpp/features/grammar.ts";
import { programsFor } from "../../src/lpp/features/space.ts";
import { tabulate } from "../../src/lpp/features/table.ts";
import { DEFAULTS } from "../../src/lpp/imitate.ts";
import { type Example, readDemonstrations, readValues } from "../../src/lpp/language/demonstrations.ts";
import { GROUPS } from "../../src/lpp/language/symmetry.ts";
import type { Particle } from "../../src/lpp/policy/parts.ts";
import { Policy } from "../../src/lpp/policy/policy.ts";
import { Sample } from "../../src/lpp/search/clauses.ts";
import { learnPolicy } from "../../src/lpp/search/learner.ts";
import { mixtureOf } from "../../src/lpp/search/mixture.ts";
import { DECISIVE, Posterior } from "../../src/lpp/search/posterior.ts";
import { Random } from "../../src/random.ts";
import { type Learner, type Player, playerOf } from "./trials.ts";

/** How many policies vanilla induction tries. */
const POLICIES = 100_000;
const idle = async (): Promise<void> => {};

/** A learner that finds no policy wins nothing, and this click ends its games at once. */
const resign: Player = (grids) => grids.map(() => [0, 0]);

/** The learner with the published language. As in the paper, a poor policy is played, not refused. */
export function lpp(symmetry: boolean): Learner {
  return (demonstrations, seed) =>
    imitate(demonstrations, { seed, symmetry, extensions: [], leastAccuracy: 0 }).then(playerOf, (error) => {
      if (error instanceof TempogradError && error.code === "no-policy") return resign;
      throw error;
    });
}

function publishedPrograms(examples: readonly Example[]): Enumeration {
  return programsFor(examples, readValues(examples), DEFAULTS.programs, []).enumeration;
}

function playerFrom(particles: Particle[]): Player {
  return playerOf(new Policy({ values: [], arrows: {}, particles, setAside: [], undecided: [] }));
}

/** The learner with one cost for every program: 0 is no prior, and any other counts a policy's tests. */
export function flatPrior(cost: number): Learner {
  return async (demonstrations, seed) => {
    const examples = readDemonstrations(demonstrations);
    const enumeration = publishedPrograms(examples);
    enumeration.costs.fill(cost);
    const settings = {
      ...DEFAULTS,
      enumeration,
      groups: GROUPS,
      extensions: [],
      random: new Random(seed),
      report: idle,
    };
    return playerFrom((await learnPolicy(examples, settings)).particles);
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
  const examples = readDemonstrations(demonstrations);
  const [enumeration, table] = [publishedPrograms(examples), tabulate(examples)];
  const set = new FeatureSet(enumeration, await evaluateAll(table, enumeration.programs, idle), GROUPS[0]);
  const posterior = new Posterior(new Sample(set, table.clicks), DECISIVE, false);
  const band = 0.5;
  let best = posterior.score([]);
  for (let budget = band, tried = 0; tried < POLICIES; budget += band) {
    for (const [formula, spare] of formulas(set.costs, budget)) {
      if (spare >= band) continue;
      if (++tried > POLICIES) break;
      const clauses = formula.map((literals) => posterior.sample.clause(literals));
      const candidate = posterior.score(clauses, best.cost);
      if (candidate.cost < best.cost) best = candidate;
    }
  }
  return playerFrom(mixtureOf([{ ...best, set, demonstrator: DECISIVE }], 1));
};
