// Runs the searches: some without each share of the demonstrations, to see what carries over, and then one with all.
import type { Random } from "../../random.ts";
import { evaluateAll } from "../features/behaviours.ts";
import type { Extension } from "../features/extensions.ts";
import { FeatureSet } from "../features/features.ts";
import type { Enumeration } from "../features/grammar.ts";
import { PatternMiner } from "../features/miner.ts";
import { withComposed } from "../features/space.ts";
import { areaOf, stepsWhere, tabulate } from "../features/table.ts";
import type { Example } from "../language/demonstrations.ts";
import type { Symmetry } from "../language/symmetry.ts";
import { heldOutOf, isExplained, isUndecided, type Verdict, verdictsOf } from "../policy/fit.ts";
import type { HeldOut, Particle } from "../policy/parts.ts";
import { Sample } from "./clauses.ts";
import type { Found } from "./explorer.ts";
import { Folds } from "./folds.ts";
import { mixtureOf } from "./mixture.ts";
import { search } from "./search.ts";

export interface Settings {
  readonly enumeration: Enumeration;
  readonly groups: readonly (readonly Symmetry[])[];
  readonly extensions: readonly Extension[];
  readonly particles: number;
  readonly random: Random;
  /** Awaited often, with the share of a stage that is done. */
  readonly report: (stage: "features" | "search", share: number) => Promise<void>;
}

export interface Learned {
  readonly particles: Particle[];
  /** What the most probable policy makes of each step. */
  readonly verdicts: Verdict[];
  readonly heldOut?: HeldOut;
}

const QUICK = { moves: 2, idleRounds: 1 };
const STEADY = { moves: 6, idleRounds: 1 };
const THOROUGH = { moves: 8, idleRounds: 3 };
/** Quick searches that predict this share of the held-out clicks leave little for a thorough one to find. */
const SETTLED = 0.95;
/** Particles that vote on held-out steps. */
const VOTERS = 8;
/** Features are held for a window of steps with about this many cells, but of no fewer than `LEAST_WINDOW` steps. */
const WINDOW_CELLS = 80_000;
const LEAST_WINDOW = 128;
/** How many times the window takes in steps that its policy gets wrong, and what share of it they may be each time. */
const REVISIONS = 3;
const REVISED_SHARE = 1 / 4;

/** The first steps that fit a window. */
function fitWindow(examples: readonly Example[]): Example[] {
  let cells = 0;
  return examples.filter((example, i) => {
    cells += areaOf(example);
    return i < LEAST_WINDOW || cells <= WINDOW_CELLS;
  });
}

/** Some steps' features, and the searches that use them. */
class Window {
  readonly #settings: Settings;
  readonly sets: readonly FeatureSet[];

  private constructor(settings: Settings, sets: readonly FeatureSet[]) {
    this.#settings = settings;
    this.sets = sets;
  }

  /** It takes over the memory of the window that it `replaces`, which can then search no more. */
  static async over(
    steps: readonly Example[],
    enumeration: Enumeration,
    settings: Settings,
    replaces?: Window,
  ): Promise<Window> {
    const { programs, enumerated } = enumeration;
    const report = (done: number): Promise<void> => settings.report("features", done / programs.length);
    const evaluation = await evaluateAll(tabulate(steps), programs, report, {
      wide: enumerated,
      spare: replaces?.sets[0].bits,
    });
    return new Window(
      settings,
      settings.groups.map((group) => new FeatureSet(enumeration, evaluation, group)),
    );
  }

  /** Searches on the chosen steps, as part `part` of `parts` of the whole work. */
  search(
    isChosen: (example: Example) => boolean,
    composed: readonly number[],
    plan: typeof QUICK & { starts?: readonly Found[] },
    [part, parts]: readonly [number, number],
  ): Promise<Found[]> {
    const { extensions, random, report } = this.#settings;
    const steps = stepsWhere(this.sets[0].table, isChosen);
    const samples = this.sets.map((set) => new Sample(set, steps, composed));
    const ordered = extensions.includes("order");
    return search(samples, { ...plan, ordered }, random, (share) => report("search", (part + share) / parts));
  }
}

const always = (): boolean => true;

/** The enumeration with the patterns that each choice of steps suggests, and the ranks of each choice's patterns. */
function compose(
  steps: readonly Example[],
  choices: readonly ((example: Example) => boolean)[],
  { enumeration, extensions }: Settings,
): ReturnType<typeof withComposed> {
  const miner = extensions.includes("patterns") ? new PatternMiner(steps) : undefined;
  return withComposed(
    enumeration,
    choices.map((isChosen) => miner?.mine(isChosen) ?? []),
  );
}

/** When all the steps fit one window, every demonstration is left out once. Those searches start the last. */
async function crossValidate(examples: readonly Example[], folds: Folds, settings: Settings): Promise<Learned> {
  const { count } = folds;
  const choices = Array.from({ length: count }, (_, fold) => (example: Example) => !folds.isLeftOut(example, fold));
  const { enumeration, ranks } = compose(examples, [...choices, always], settings);
  const window = await Window.over(examples, enumeration, settings);
  const pause = (): Promise<void> => settings.report("search", 0);
  const [starts, predictions]: [Found[], Verdict[][]] = [[], []];
  for (const [fold, isChosen] of choices.entries()) {
    const found = await window.search(isChosen, ranks[fold], QUICK, [fold, count + 1]);
    starts.push(found[0]);
    predictions.push(await verdictsOf(mixtureOf(found, VOTERS), folds.testsOf(examples, fold), pause));
  }
  const heldOut = heldOutOf(predictions.flat());
  const plan = heldOut && heldOut.accuracy + heldOut.reordered >= SETTLED ? STEADY : THOROUGH;
  const found = await window.search(always, ranks.flat(), { ...plan, starts }, [count, count + 1]);
  const particles = mixtureOf(found, settings.particles);
  const verdicts = await verdictsOf(particles.slice(0, 1), examples, pause);
  return { particles, verdicts, heldOut };
}

/**
 * Quinlan's windowing, for more steps than fit. The first window leaves out one fold, on which its policy is judged.
 * Later ones take in steps that the policy gets wrong, for as long as that makes them fewer.
 */
async function learnInWindows(examples: readonly Example[], folds: Folds, settings: Settings): Promise<Learned> {
  const { random } = settings;
  const pause = (): Promise<void> => settings.report("search", 0);
  let steps = fitWindow(random.shuffle(examples.filter((example) => !folds.isLeftOut(example, 0))));
  const { enumeration, ranks } = compose(steps, [always], settings);
  let window: Window | undefined;
  const learnFrom = async (part: number, starts: readonly Found[]) => {
    window = await Window.over(steps, enumeration, settings, window);
    const found = await window.search(always, ranks[0], { ...(part ? QUICK : THOROUGH), starts }, [
      part,
      REVISIONS + 1,
    ]);
    const particles = mixtureOf(found, settings.particles);
    const verdicts = await verdictsOf(particles.slice(0, 1), examples, pause);
    const faults = [verdicts.filter((verdict) => !isExplained(verdict)), verdicts.filter(isUndecided)];
    return { start: found[0], particles, verdicts, faults };
  };
  let best = await learnFrom(0, []);
  const heldOut = heldOutOf(await verdictsOf(best.particles.slice(0, VOTERS), folds.testsOf(examples, 0), pause));
  for (let revision = 1; revision <= REVISIONS; revision++) {
    const inside = new Set(steps);
    const missed = best.faults.flatMap((verdicts) => random.shuffle(verdicts.map(({ example }) => example)));
    const added = missed.filter((example) => !inside.has(example)).slice(0, REVISED_SHARE * steps.length);
    if (!added.length) break;
    steps = fitWindow([...added, ...steps]);
    const next = await learnFrom(revision, [best.start]);
    if ((next.faults[0].length - best.faults[0].length || next.faults[1].length - best.faults[1].length) >= 0) break;
    best = next;
  }
  await settings.report("search", 1);
  return { particles: best.particles, verdicts: best.verdicts, heldOut };
}

export function learnPolicy(examples: readonly Example[], settings: Settings): Promise<Learned> {
  const folds = new Folds(examples, settings.random);
  return (fitWindow(examples).length === examples.length ? crossValidate : learnInWindows)(examples, folds, settings);
}
