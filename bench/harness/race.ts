import { availableParallelism } from "node:os";
import { type Runner, scratchFile, type Team } from "./contestants.ts";
import { type Job, readNumbers } from "./protocol.ts";
import type { Shortlist } from "./shortlist.ts";

/** One row of a table: a job, and how to tell whether a peer's values are ours. */
export interface Cell {
  name: string;
  job: Job;
  /** Allowed difference, as a share of max(1, |value|). */
  tolerance: number;
  /** Times are divided by this, for a job that does several steps in a call. */
  repeats?: number;
  /** Untimed running first for the contestants on V8, which optimises as it goes where JAX does so on the first call. */
  warmUpSeconds?: number;
  /** The same in a process that has not yet been warmed up. */
  firstWarmUpSeconds?: number;
  /** Cells of one `kin` differ only in their numbers, so a formulation that is far behind in one sits out the next. */
  kin?: string;
  /** The values to agree with. Default: those that the first contestant gives. */
  expected?: number[];
}

export interface Result {
  contestant: string;
  team: Team;
  formulation: string;
  /** False when none of its formulations gave our values. It is timed all the same. */
  agrees: boolean;
  seconds: number;
  /** The interquartile range over the median. */
  spread: number;
  firstSeconds: number;
  peakBytes: number;
}

interface Timing {
  samples: number[];
  peakBytes: number;
}

interface Entry extends Timing {
  runner: Runner;
  formulation: string;
  agrees: boolean;
  firstSeconds: number;
  trialSeconds: number;
}

/** Contestants take turns, so that a slow spell of the machine falls on all of them. */
const ROUNDS = 3;
/** A formulation is dropped when its first call, compiling included, takes longer. */
const PATIENCE_SECONDS = { usual: 30, torchCompile: 240 };
/** A formulation this many times slower than its library's best sits out the library's other settings, and kindred cells. */
const FAR_BEHIND = Math.max(2, availableParallelism());
const sittingOut = new Set<string>();

export function quantile(samples: readonly number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.round(share * (samples.length - 1))];
}

/** Tells whether values are near those expected, or else the first that it was shown. */
function comparison({ tolerance, expected }: Cell): (values: ArrayLike<number>) => boolean {
  let standard = expected;
  return (values) => {
    standard ??= Array.from(values);
    const near = (ours: number, i: number): boolean =>
      Math.abs(values[i] - ours) <= tolerance * Math.max(1, Math.abs(ours));
    return values.length === standard.length && standard.every(near);
  };
}

const fastest = ({ samples }: Pick<Timing, "samples">): number => quantile(samples, 0);

function best(entries: readonly Entry[]): Entry | undefined {
  return entries.toSorted((a, b) => +b.agrees - +a.agrees || a.trialSeconds - b.trialSeconds)[0];
}

function resultOf({ runner, formulation, agrees, samples, firstSeconds, peakBytes }: Entry, repeats: number): Result {
  const median = quantile(samples, 0.5);
  const spread = (quantile(samples, 0.75) - quantile(samples, 0.25)) / median;
  return {
    contestant: runner.name,
    team: runner.team,
    formulation,
    agrees,
    seconds: median / repeats,
    spread,
    firstSeconds,
    peakBytes,
  };
}

/** Runs each of a contestant's formulations briefly. */
async function enter(
  runner: Runner,
  { name, job, kin = name }: Cell,
  seconds: number,
  agree: (values: ArrayLike<number>) => boolean,
  shortlist?: Shortlist,
): Promise<Entry[]> {
  if (shortlist?.excludes(kin, runner)) return [];
  const file = scratchFile("values");
  const keyOf = (formulation: string): string => `${kin} ${runner.library} ${formulation}`;
  const entries: Entry[] = [];
  for (const formulation of await runner.ask<string[]>({ action: "load", job })) {
    if (sittingOut.has(keyOf(formulation)) || shortlist?.excludes(kin, runner, formulation)) continue;
    const patience = PATIENCE_SECONDS[formulation.includes("compiled") ? "torchCompile" : "usual"];
    try {
      const { firstSeconds } = await runner.ask<Entry>({ action: "check", formulation, file }, patience);
      const agrees = agree(readNumbers(file, "float64"));
      const timing = await runner.ask<Timing>({ action: "time", formulation, seconds });
      const trialSeconds = quantile(timing.samples, 0.5);
      entries.push({ runner, formulation, agrees, firstSeconds, trialSeconds, ...timing });
    } catch (error) {
      if (runner.team === "ours") throw error;
      console.error(`${name}: ${runner.name}'s "${formulation}" is left out. ${(error as Error).message}`);
      sittingOut.add(keyOf(formulation));
      await runner.ask({ action: "load", job });
      for (const entry of entries) await runner.ask({ action: "check", formulation: entry.formulation, file });
    }
  }
  const chosen = best(entries);
  for (const { formulation, samples } of entries) {
    if (chosen && fastest({ samples }) > FAR_BEHIND * fastest(chosen)) sittingOut.add(keyOf(formulation));
  }
  return entries;
}

/** Times one cell on every runner that can do it, for about `seconds` each. The first runner's values are the standard. */
export async function race(
  cell: Cell,
  runners: readonly Runner[],
  seconds: number,
  shortlist?: Shortlist,
): Promise<Result[]> {
  const { repeats = 1, warmUpSeconds, firstWarmUpSeconds = warmUpSeconds } = cell;
  const agree = comparison(cell);
  const trials: Entry[][] = [];
  for (const runner of runners) trials.push(await enter(runner, cell, seconds / ROUNDS / 2, agree, shortlist));
  shortlist?.note(
    cell.kin ?? cell.name,
    trials.flat().map((entry) => ({ ...entry, seconds: fastest(entry) })),
  );
  const entries = trials.flatMap((own) => best(own) ?? []);
  // A call that outlasts the whole allowance keeps the time of its trial.
  const brief = entries.filter(({ runner, trialSeconds }) => runner.team === "ours" || trialSeconds < seconds);
  for (const entry of brief) {
    const { runner, formulation } = entry;
    entry.samples = [];
    if (warmUpSeconds && runner.team !== "python") {
      await runner.ask({ action: "time", formulation, seconds: runner.isWarm ? warmUpSeconds : firstWarmUpSeconds });
      runner.isWarm = true;
    }
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const entry of brief) {
      const { runner, formulation } = entry;
      const { samples, peakBytes } = await runner.ask<Timing>({
        action: "time",
        formulation,
        seconds: seconds / ROUNDS,
      });
      entry.samples.push(...samples);
      entry.peakBytes = peakBytes;
    }
  }
  return entries.map((entry) => resultOf(entry, repeats));
}

/** As `race`, for a job that is timed from the start of a new process to its first result. */
export async function raceFromStart(cell: Cell, runners: readonly Runner[], shortlist?: Shortlist): Promise<Result[]> {
  const { name, job } = cell;
  const file = scratchFile("values");
  const agree = comparison(cell);
  const entries: Entry[] = [];
  const trials: Entry[] = [];
  for (const runner of runners.filter((one) => !shortlist?.excludes(name, one))) {
    const attempt = async (formulation: string): Promise<Entry> => {
      runner.stop();
      await runner.ask({ action: "load", job });
      const { firstSeconds, peakBytes } = await runner.ask<Entry>({ action: "check", formulation, file });
      const trialSeconds = (performance.now() - runner.startedAt) / 1000;
      const agrees = agree(readNumbers(file, "float64"));
      return { runner, formulation, agrees, firstSeconds, trialSeconds, samples: [trialSeconds], peakBytes };
    };
    const attempts: Entry[] = [];
    for (const formulation of await runner.ask<string[]>({ action: "load", job }))
      if (!shortlist?.excludes(name, runner, formulation)) attempts.push(await attempt(formulation));
    trials.push(...attempts);
    const entry = best(attempts);
    if (!entry) continue;
    for (let round = 1; round < ROUNDS; round++) entry.samples.push((await attempt(entry.formulation)).trialSeconds);
    entries.push(entry);
    runner.stop();
  }
  shortlist?.note(
    name,
    trials.map((entry) => ({ ...entry, seconds: fastest(entry) })),
  );
  return entries.map((entry) => resultOf(entry, 1));
}

/** One table. Every group of cells gets new processes, so that peak memory is that of the group so far. */
export interface Suite {
  title: string;
  fromStart?: boolean;
  /** `set` is the folder of a set of labelled recordings, if one was named. */
  groups(quick: boolean, set?: string): Iterable<Cell[]>;
}
