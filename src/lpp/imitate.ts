import { TempogradError } from "../errors.ts";
import { createPause } from "../event-loop.ts";
import { checkInteger, checkKeys } from "../options.ts";
import { Random } from "../random.ts";
import { show } from "../text.ts";
import { evaluateAll } from "./behaviours.ts";
import { type Demonstration, readDemonstrations, readValues } from "./demonstrations.ts";
import { FeatureSet } from "./features.ts";
import { judgeFit } from "./fit.ts";
import { enumerate } from "./grammar.ts";
import { mixtureOf } from "./mixture.ts";
import { favourPieces } from "./pieces.ts";
import { Policy } from "./policy.ts";
import { MOST_PARTICLES } from "./policy-file.ts";
import { ROUNDS, search } from "./search.ts";
import { findArrows, GROUPS } from "./symmetry.ts";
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
  /** The most policies in the mixture. Default: 64. */
  particles?: number;
  /** Whether to favour rules that recur under reflection and rotation. Default: true. */
  symmetry?: boolean;
  signal?: AbortSignal;
  onProgress?: (progress: ImitateProgress) => void;
}

export const DEFAULTS = { programs: 30_000, particles: 64 };
const MOST_PROGRAMS = 2_000_000;
const MOST_MISSED = 1 / 3;

/** Learns a policy from demonstrations, each a list of `{ grid, action }` steps. */
export async function imitate(demonstrations: readonly Demonstration[], options: ImitateOptions = {}): Promise<Policy> {
  checkKeys("imitate", options, ["seed", "values", "programs", "particles", "symmetry", "signal", "onProgress"]);
  const {
    seed = 0,
    programs = DEFAULTS.programs,
    particles = DEFAULTS.particles,
    symmetry = true,
    signal,
    onProgress,
  } = options;
  checkInteger("programs", programs, 1, MOST_PROGRAMS);
  checkInteger("particles", particles, 1, MOST_PARTICLES);
  if (typeof symmetry !== "boolean") {
    throw new TempogradError("bad-option", `symmetry must be true or false, not ${show(symmetry)}.`);
  }
  if (onProgress !== undefined && typeof onProgress !== "function") {
    throw new TempogradError("bad-option", `onProgress must be a function, not ${show(onProgress)}.`);
  }
  const random = new Random(seed);
  const examples = readDemonstrations(demonstrations);
  const values = readValues(examples, options.values);
  const pause = createPause(signal);
  const reporter = (stage: ImitateProgress["stage"], total: number) => {
    let percent = -1;
    return (done: number): Promise<void> => {
      const now = Math.floor((100 * done) / total);
      if (now > percent) onProgress?.({ stage, done, total });
      percent = now;
      return pause();
    };
  };
  await pause();
  const arrows = findArrows(examples);
  const enumeration = favourPieces(enumerate(values, programs, arrows), examples);
  const evaluation = await evaluateAll(tabulate(examples), enumeration.programs, reporter("features", programs));
  const groups = symmetry ? GROUPS : GROUPS.slice(0, 1);
  const sets = groups.map((group) => new FeatureSet(enumeration, evaluation, group));
  const found = await search(sets, random, reporter("search", ROUNDS));
  const fit = judgeFit(found[0].posterior.verdicts(found[0].clauses), programs);
  const policy = new Policy({ values, arrows, particles: mixtureOf(found, particles), ...fit });
  if (programs < DEFAULTS.programs) await refuseIfStarved(policy, demonstrations, options);
  return policy;
}

/** A policy that often clicks elsewhere has a demonstrator who chooses freely, or too few programs. More of them tell. */
async function refuseIfStarved(
  policy: Policy,
  demonstrations: readonly Demonstration[],
  options: ImitateOptions,
): Promise<void> {
  const steps = demonstrations.flat();
  const missesOf = (player: Policy): number =>
    steps.filter(({ grid, action }) => `${player.act(grid)}` !== `${action}`).length;
  const misses = missesOf(policy);
  if (misses <= MOST_MISSED * steps.length) return;
  const fewer = missesOf(await imitate(demonstrations, { ...options, ...DEFAULTS, onProgress: undefined }));
  if (2 * fewer > misses) return;
  throw new TempogradError(
    "no-policy",
    `No policy fits the demonstrations within ${options.programs} programs: the best clicks elsewhere in ${misses} of ${steps.length} steps, against ${fewer} with ${DEFAULTS.programs}. Raise programs.`,
  );
}
