/** Trajectories that stay in one class for 25 frames or more. */
import { parseArgs } from "node:util";
import { checkInteger } from "../src/options.ts";
import { mnist } from "./images.ts";
import { overSeeds } from "./measure.ts";
import { printHeading, printRow } from "./table.ts";
import { digitTask } from "./tasks/digits.ts";
import { activities, digitRuns, inOrder } from "./tasks/runs.ts";
import type { Task } from "./tasks/task.ts";

export async function main(args: string[]): Promise<void> {
  const options = { seeds: { type: "string", default: "5" }, "held-out": { type: "boolean" } } as const;
  const { values } = parseArgs({ args, options });
  const seeds = checkInteger("--seeds", Number(values.seeds));
  const pictures = mnist({ heldOut: values["held-out"] });
  const rows: Record<string, (seed: number) => Task> = {
    "Clusters with background, F(a & F b), from 120": (seed) => activities(seed, { claim: inOrder }),
    "Ten digits, phases of 2-5 runs, from 200": (seed) =>
      digitTask(digitRuns, pictures, { trajectories: 200, seed, kind: "exclusive" }),
  };
  printHeading(["Task", "Median", "Worst", "Seconds"]);
  for (const [title, task] of Object.entries(rows)) printRow([title, ...(await overSeeds(seeds, task, {}))]);
}
