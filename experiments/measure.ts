import { type LabelEvaluation, type LearnOptions, learn, type Model, TempogradError } from "../src/index.ts";
import { percent } from "./table.ts";
import type { Task } from "./tasks/task.ts";

export type Settings = Omit<LearnOptions, "vocabulary">;

/** The settings closest to the thesis's method. */
export const THESIS_METHOD: Settings = { objective: "likelihood", batchSize: 1, epochs: 1 };

export interface Outcome extends LabelEvaluation {
  readonly model: Model;
  readonly seconds: number;
  /** `learn` judged the labels undetermined, and the model is the one that its error carried. */
  readonly refused: boolean;
}

/** Learns a task, and tests the model on the task's labelled frames. */
export async function measure({ examples, vocabulary, test }: Task, settings: Settings): Promise<Outcome> {
  const started = performance.now();
  let refused = false;
  const model = await learn(examples, { vocabulary, ...settings }).catch((error) => {
    refused = error instanceof TempogradError && error.code === "undetermined";
    if (refused) return error.model as Model;
    throw error;
  });
  const seconds = (performance.now() - started) / 1000;
  return { ...((await model.evaluate([test])).labels as LabelEvaluation), model, seconds, refused };
}

/** Runs seeds 1 to `seeds`, and gives three cells of a table: the median accuracy, the worst, and the median seconds. */
export async function overSeeds(
  seeds: number,
  taskOf: (seed: number) => Task,
  settings: Settings,
  key: "accuracy" | "balancedAccuracy" = "accuracy",
): Promise<string[]> {
  const outcomes: Outcome[] = [];
  for (let seed = 1; seed <= seeds; seed++) outcomes.push(await measure(taskOf(seed), { seed, ...settings }));
  const accuracies = outcomes.map((outcome) => outcome[key]);
  const refused = outcomes.filter((outcome) => outcome.refused).length;
  return [
    percent(median(accuracies)) + (refused ? ` (${refused} refused)` : ""),
    percent(Math.min(...accuracies)),
    median(outcomes.map((outcome) => outcome.seconds)).toFixed(2),
  ];
}

export function median(numbers: readonly number[]): number {
  const sorted = [...numbers].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
