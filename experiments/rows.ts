import type { LearnOptions } from "../src/index.ts";
import { oneHotDigits, type Splits } from "./images.ts";
import * as digits from "./tasks/digits.ts";
import { genes } from "./tasks/genes.ts";
import { eventuallyAlwaysGreen, gridworld } from "./tasks/gridworld.ts";
import type { GroupKind, Task } from "./tasks/task.ts";

/** One line of the table of results. */
export interface Row {
  /** Selects it on the command line, as does any part of it between hyphens. */
  readonly name: string;
  readonly title: string;
  /** What the thesis reports. */
  readonly thesis?: string;
  readonly seeds: number;
  readonly network?: LearnOptions["network"];
  readonly measure?: "accuracy" | "balancedAccuracy";
  readonly task: (seed: number, pictures: Splits) => Task;
}

const TRIALS = [
  { name: "trial1", title: "Trial 1", thesis: "97%", trial: digits.trial1 },
  { name: "single", title: "One formula", thesis: "fails", trial: digits.oneFormula },
  { name: "trial2", title: "Trial 2", thesis: "97% from over 4,000", trial: digits.trial2 },
  { name: "trial3", title: "Trial 3", thesis: "0%", trial: digits.trial3 },
  { name: "trial4", title: "Trial 4", thesis: "97% from 400", trial: digits.trial4 },
];

function digitRow(name: string, title: string, trial: digits.Trial, kind: GroupKind, trajectories: number): Row {
  return {
    name,
    title: `${title}, ${kind}, from ${trajectories.toLocaleString("en")}`,
    seeds: trajectories <= 2000 ? 5 : 1,
    task: (seed, pictures) => digits.digitTask(trial, pictures, { trajectories, seed, kind }),
  };
}

function trialRows(kind: GroupKind, trajectories: number): Row[] {
  return TRIALS.map(({ name, title, thesis, trial }) => ({
    ...digitRow(`${name}-${kind}-${trajectories}`, title, trial, kind, trajectories),
    thesis: kind === "joint" ? thesis : undefined,
  }));
}

export const ROWS: readonly Row[] = [
  { name: "gridworld", title: "Gridworld", thesis: "100% in 3 s", seeds: 5, task: gridworld },
  {
    name: "onehot",
    title: "One formula, one-hot digits, from 200",
    thesis: "100%",
    seeds: 5,
    task: (seed) => digits.digitTask(digits.oneFormula, oneHotDigits(3), { trajectories: 200, seed, kind: "joint" }),
  },
  {
    name: "green-0",
    title: "Eventually always green",
    thesis: "fails",
    seeds: 5,
    task: () => eventuallyAlwaysGreen(0),
  },
  { name: "green-1", title: "The same, and one added example", seeds: 5, task: () => eventuallyAlwaysGreen(1) },
  ...trialRows("joint", 200),
  digitRow("always", "Trial 3 under satisfies", digits.trial3Satisfied, "joint", 200),
  ...trialRows("joint", 4000),
  digitRow("wrong", "Trial 4, 10% of claims wrong", digits.wrongClaims, "joint", 1000),
  ...trialRows("independent", 200),
  ...trialRows("exclusive", 200),
  digitRow("satisfies", "Runs, satisfies", digits.runs({ violates: false }), "exclusive", 2000),
  digitRow("violates", "Runs, satisfies and violates", digits.runs({ violates: true }), "exclusive", 2000),
  digitRow("ten-mlp", "Ten digits, mlp", digits.tenDigits, "exclusive", 10_000),
  { ...digitRow("ten-conv", "Ten digits, conv", digits.tenDigits, "exclusive", 10_000), network: "conv" },
  {
    name: "genes",
    title: "Gene motifs, conv, from 2,000 (balanced)",
    seeds: 5,
    network: "conv",
    measure: "balancedAccuracy",
    task: (seed) => genes(2000, seed),
  },
];
