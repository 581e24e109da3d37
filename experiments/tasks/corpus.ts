/** Folders of real, labelled recordings, and the ways in which a user could describe them. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Example, LearnOptions, Model } from "../../src/index.ts";
import { readCsv, readNpy } from "../../src/node.ts";
import { Random } from "../../src/random.ts";
import { meanOf, sumOf } from "../../src/statistics.ts";
import { phasesOf, repeat } from "./task.ts";

export interface Recording {
  readonly frames: ReturnType<typeof readNpy>;
  /** Each row's class, or null where nobody labelled it. */
  readonly labels: (string | null)[];
  readonly runs: readonly { readonly name: string; readonly start: number; readonly end: number }[];
}

export interface LabelledSet {
  readonly name: string;
  readonly names: readonly string[];
  readonly train: readonly Recording[];
  readonly test: readonly Recording[];
  readonly options: Partial<LearnOptions>;
  /** In percent, the best accuracy of outside learners that were given every label. */
  readonly reference: number;
}

export const MOMENTS = 10;
const FOLDS = 3;

export function setsIn(folder: string): string[] {
  return readdirSync(folder).filter((name) => existsSync(join(folder, name, "about.json")));
}

/** With a `fold` (0, 1 or 2), that third of the training recordings stands in for the test ones, to choose settings on. */
export function readSet(corpus: string, name: string, fold?: number): LabelledSet {
  const folder = join(corpus, name);
  const intervals = readCsv(join(folder, "labels.csv"));
  const all = readCsv(join(folder, "split.csv")).map(({ recording, split }) => {
    const frames = readNpy(join(folder, `${recording}.npy`));
    const runs = intervals
      .filter((row) => row.recording === recording)
      .map(({ activity, start, end }) => ({ name: activity, start: Number(start), end: Number(end) }));
    const labels = Array<string | null>(frames.shape[0]).fill(null);
    for (const { name, start, end } of runs) labels.fill(name, start, end);
    return { split, frames, labels, runs };
  });
  let [train, test] = ["train", "test"].map((wanted) => all.filter(({ split }) => split === wanted));
  if (fold !== undefined) {
    const isHeld = (i: number, count: number): boolean => Math.floor(((i + 0.5) * FOLDS) / count) === fold;
    [train, test] = [false, true].map((held) => train.filter((_, i) => isHeld(i, train.length) === held));
  }
  const names = [...new Set(train.flatMap(({ runs }) => runs.map((run) => run.name)))].sort();
  return { name, names, train, test, ...JSON.parse(readFileSync(join(folder, "about.json"), "utf8")) };
}

/** For each recording, labels that are null except on `count` random rows of each class in the whole set. */
export function momentsOf({ train, names }: LabelledSet, seed: number, count = MOMENTS): Recording["labels"][] {
  // Lehmer's generator, so that other tools can draw the same moments.
  let state = 48271 * (seed + 7919);
  const kept = train.map(({ labels }): Recording["labels"] => labels.map(() => null));
  for (const name of names) {
    const own = train.flatMap(({ runs }, i) => runs.filter((run) => run.name === name).map((run) => ({ ...run, i })));
    const rows = sumOf(own.map(({ start, end }) => end - start));
    repeat(count, () => {
      state = (state * 48271) % 2147483647;
      let [place, run] = [state % rows, 0];
      for (; place >= own[run].end - own[run].start; run++) place -= own[run].end - own[run].start;
      kept[own[run].i][own[run].start + place] = name;
    });
  }
  return kept;
}

export function orderOf({ runs }: Recording): string {
  return phasesOf(runs.map(({ name }) => name));
}

function claimed(claimOf: (recording: Recording, names: readonly string[]) => string): Supervision {
  return ({ train, names }) => train.map((one) => ({ frames: one.frames, satisfies: claimOf(one, names) }));
}

type Supervision = (set: LabelledSet, seed: number) => Example[];

export const SUPERVISIONS: Record<string, Supervision> = {
  labels: ({ train }) => train.map(({ frames, labels }) => ({ frames, labels })),
  order: claimed(orderOf),
  "order+moments": (set, seed) =>
    momentsOf(set, seed).map((labels, i) => ({
      frames: set.train[i].frames,
      satisfies: orderOf(set.train[i]),
      labels,
    })),
  moments: (set, seed) => momentsOf(set, seed).map((labels, i) => ({ frames: set.train[i].frames, labels })),
  // Each run's middle, to within 5% of the recording.
  "order+times": ({ train }, seed) =>
    train.map((one, i) => {
      const slack = 0.05 * one.labels.length;
      const random = new Random(seed * train.length + i);
      const claims = one.runs.map(({ name, start, end }) => {
        const said = (start + end) / 2 + slack * (2 * random.uniform() - 1);
        return { satisfies: `F ${name}`, start: Math.floor(said - slack), end: Math.ceil(said + slack) + 1 };
      });
      return { frames: one.frames, satisfies: orderOf(one), claims };
    }),
  set: claimed(({ runs }, names) =>
    names.map((name) => (runs.some((run) => run.name === name) ? `F ${name}` : `G !${name}`)).join(" & "),
  ),
  counts: claimed(({ runs }, names) =>
    names
      .map(
        (name) =>
          `exactly(${runs.filter((run, i) => run.name === name && runs[i - 1]?.name !== name).length}, ${name}, runs)`,
      )
      .join(" & "),
  ),
};

export interface Accuracy {
  /** Of `segment`, over the labelled rows. */
  readonly accuracy: number;
  readonly balanced: number;
  /** The expected calibration error of the intervals' confidence, over ten bins of rows. */
  readonly calibrationError: number;
}

export function accuracyOf(model: Model, recordings: readonly Recording[]): Accuracy {
  const classes = new Map<string, { right: number; all: number }>();
  const surplus = new Float64Array(10);
  for (const { frames, labels } of recordings) {
    for (const { start, end, names, confidence } of model.segment(frames)) {
      for (const label of labels.slice(start, end)) {
        if (label === null) continue;
        const counts = classes.get(label) ?? { right: 0, all: 0 };
        classes.set(label, { right: counts.right + Number(names[0] === label), all: counts.all + 1 });
        surplus[Math.min(9, Math.floor(10 * confidence))] += confidence - Number(names[0] === label);
      }
    }
  }
  const counts = [...classes.values()];
  const rows = sumOf(counts.map(({ all }) => all));
  return {
    accuracy: sumOf(counts.map(({ right }) => right)) / rows,
    balanced: meanOf(counts.map(({ right, all }) => right / all)),
    calibrationError: sumOf(surplus.map(Math.abs)) / rows,
  };
}
