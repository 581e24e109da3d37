import { TempogradError } from "../errors.ts";
import { createPulse } from "../learn/pulse.ts";
import { checkInteger, checkKeys } from "../options.ts";
import { Random } from "../random.ts";
import { show } from "../text.ts";
import { type Demonstration, readDemonstrations, readValues } from "./demonstrations.ts";
import { extractFeatures, type FeatureSet } from "./features.ts";
import { judgeFit } from "./fit.ts";
import { enumerate } from "./grammar.ts";
import { type Particle, Policy } from "./policy.ts";
import { MOST_PARTICLES } from "./policy-file.ts";
import { type Candidate, Posterior } from "./posterior.ts";
import { RESTARTS, search } from "./search.ts";
import { tabulate } from "./table.ts";

export interface ImitateProgress {
  /** Programs are evaluated, and then policies are searched for. */
  stage: "features" | "search";
  done: number;
  total: number;
}

export interface ImitateOptions {
  /** Default: 0. */
  seed?: number;
  /** The names that cells can hold. Default: those seen. */
  values?: readonly string[];
  /** How many programs to enumerate. Default: 30,000. */
  programs?: number;
  /** The most policies in the mixture. Default: 25. */
  particles?: number;
  signal?: AbortSignal;
  onProgress?: (progress: ImitateProgress) => void;
}

const MOST_PROGRAMS = 2_000_000;

/** The mixture of these candidates, weighted by their posterior. */
export function mixtureOf({ features }: FeatureSet, candidates: readonly Candidate[]): Particle[] {
  const weights = candidates.map(({ cost }) => Math.exp(candidates[0].cost - cost));
  const total = weights.reduce((sum, weight) => sum + weight);
  return candidates.map(({ clauses }, i) => ({
    weight: weights[i] / total,
    clauses: clauses.map(({ literals }) =>
      literals.map((literal) => {
        const { program, inverted } = features[literal >> 1];
        return { program, negated: inverted !== !!(literal & 1) };
      }),
    ),
  }));
}

/** Learns a policy from demonstrations, each a list of `{ grid, action }` steps. */
export async function imitate(demonstrations: readonly Demonstration[], options: ImitateOptions = {}): Promise<Policy> {
  checkKeys("imitate", options, ["seed", "values", "programs", "particles", "signal", "onProgress"]);
  const { seed = 0, programs = 30_000, particles = 25, signal, onProgress } = options;
  checkInteger("programs", programs, 1, MOST_PROGRAMS);
  checkInteger("particles", particles, 1, MOST_PARTICLES);
  if (onProgress !== undefined && typeof onProgress !== "function") {
    throw new TempogradError("bad-option", `onProgress must be a function, not ${show(onProgress)}.`);
  }
  const random = new Random(seed);
  const examples = readDemonstrations(demonstrations);
  const values = readValues(examples, options.values);
  const pulse = createPulse(signal);
  const reporter = (stage: ImitateProgress["stage"], total: number) => {
    let percent = -1;
    return (done: number): Promise<void> => {
      const now = Math.floor((100 * done) / total);
      if (now > percent) onProgress?.({ stage, done, total });
      percent = now;
      return pulse();
    };
  };
  await pulse();
  const set = await extractFeatures(tabulate(examples), enumerate(values, programs), reporter("features", programs));
  const posterior = new Posterior(set);
  const candidates = await search(posterior, particles, random, reporter("search", RESTARTS));
  return new Policy({
    values,
    particles: mixtureOf(set, candidates),
    ...judgeFit(posterior.verdicts(candidates[0].clauses), programs),
  });
}
