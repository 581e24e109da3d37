import { TempogradError } from "../errors.ts";
import { createPause } from "../event-loop.ts";
import { checkChoice, checkInteger, checkKeys, checkNumber } from "../options.ts";
import { Random } from "../random.ts";
import { show } from "../text.ts";
import { EXTENSIONS, type Extension } from "./features/extensions.ts";
import { programsFor } from "./features/space.ts";
import { type Demonstration, readDemonstrations, readValues } from "./language/demonstrations.ts";
import { GROUPS } from "./language/symmetry.ts";
import { judgeFit, judgeHeldOut } from "./policy/fit.ts";
import { Policy } from "./policy/policy.ts";
import { MOST_PARTICLES } from "./policy/policy-file.ts";
import { learnPolicy, type Settings } from "./search/learner.ts";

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
  /** Which of our additions to the published language to use. Default: all. */
  extensions?: readonly Extension[];
  /** Refuse a policy whose accuracy on held-out clicks is clearly below this. Default: well above a guess's. */
  leastAccuracy?: number;
  signal?: AbortSignal;
  onProgress?: (progress: ImitateProgress) => void;
}

export const DEFAULTS = { programs: 30_000, particles: 64 };
const MOST_PROGRAMS = 2_000_000;
const OPTIONS = [
  "seed",
  "values",
  "programs",
  "particles",
  "symmetry",
  "extensions",
  "leastAccuracy",
  "signal",
  "onProgress",
];

/** Tells `onProgress` of each gain of a hundredth, and lets the event loop turn. */
function createReport({ signal, onProgress }: ImitateOptions): Settings["report"] {
  const pause = createPause(signal);
  const reached = { features: -1, search: -1 };
  return (stage, share) => {
    const done = Math.floor(100 * share);
    if (done > reached[stage]) onProgress?.({ stage, done, total: 100 });
    reached[stage] = Math.max(done, reached[stage]);
    return pause();
  };
}

/** Learns a policy from demonstrations, each a list of `{ grid, action }` steps. */
export async function imitate(demonstrations: readonly Demonstration[], options: ImitateOptions = {}): Promise<Policy> {
  checkKeys("imitate", options, OPTIONS);
  const {
    seed = 0,
    programs = DEFAULTS.programs,
    particles = DEFAULTS.particles,
    symmetry = true,
    extensions = EXTENSIONS,
    leastAccuracy,
    onProgress,
  } = options;
  checkInteger("programs", programs, 1, MOST_PROGRAMS);
  checkInteger("particles", particles, 1, MOST_PARTICLES);
  if (typeof symmetry !== "boolean") {
    throw new TempogradError("bad-option", `symmetry must be true or false, not ${show(symmetry)}.`);
  }
  if (!Array.isArray(extensions)) {
    throw new TempogradError("bad-option", `extensions must be an array of names, not ${show(extensions)}.`);
  }
  for (const extension of extensions) checkChoice("An extension", extension, EXTENSIONS);
  if (leastAccuracy !== undefined) checkNumber("leastAccuracy", leastAccuracy, "from 0 to 1", (x) => x >= 0 && x <= 1);
  if (onProgress !== undefined && typeof onProgress !== "function") {
    throw new TempogradError("bad-option", `onProgress must be a function, not ${show(onProgress)}.`);
  }
  const random = new Random(seed);
  const examples = readDemonstrations(demonstrations);
  const values = readValues(examples, options.values);
  const report = createReport(options);
  await report("features", 0);
  const { enumeration, arrows } = programsFor(examples, values, programs, extensions);
  const groups = symmetry ? GROUPS : GROUPS.slice(0, 1);
  const { verdicts, ...learned } = await learnPolicy(examples, {
    enumeration,
    groups,
    extensions,
    particles,
    random,
    report,
  });
  const fit = judgeFit(verdicts, learned.particles[0]?.clauses.length ?? 0, programs);
  if (learned.heldOut) judgeHeldOut(learned.heldOut, leastAccuracy);
  return new Policy({ values, arrows, ...learned, ...fit });
}
