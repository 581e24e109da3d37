/** Measures the diagnosis: it should flag the runs that went wrong, and refuse none that went right. */
import { parseArgs } from "node:util";
import { type Report, TempogradError } from "../src/index.ts";
import { checkInteger } from "../src/options.ts";
import { mnist } from "./images.ts";
import { measure, type Settings } from "./measure.ts";
import { percent, printHeading, printRow } from "./table.ts";
import { FAILING, SUCCEEDING } from "./tasks/cases.ts";
import type { Task } from "./tasks/task.ts";

interface Judged extends Pick<Report, "verdict" | "findings"> {
  readonly accuracy: number;
}

/** A task that is refused before training is trained all the same, to see what was refused. */
async function judge(task: Task, settings: Settings): Promise<Judged> {
  try {
    const { accuracy, model } = await measure(task, settings);
    return { ...model.report, accuracy };
  } catch (error) {
    if (!(error instanceof TempogradError && error.code === "misleading-claim")) throw error;
    return { ...(await judge(task, { ...settings, insist: true })), verdict: "misleading" };
  }
}

export async function main(args: string[]): Promise<void> {
  const options = { seed: { type: "string", default: "1" }, only: { type: "string", default: "" } } as const;
  const { values } = parseArgs({ args, options });
  const seed = checkInteger("--seed", Number(values.seed), 0);
  const pictures = mnist();
  const runs: Judged[] = [];
  printHeading(["Task", "Accuracy", "Verdict", "Findings"]);
  for (const [title, task, settings] of [...FAILING, ...SUCCEEDING].filter(([title]) => title.includes(values.only))) {
    const run = await judge(task(seed, pictures), { seed, ...settings });
    const codes = new Set(run.findings.filter(({ severity }) => severity !== "note").map(({ code }) => code));
    printRow([title, percent(run.accuracy), run.verdict, [...codes].join(", ")]);
    runs.push(run);
  }
  const groups = {
    under: runs.filter(({ accuracy }) => accuracy < 0.7),
    over: runs.filter(({ accuracy }) => accuracy > 0.9),
  };
  console.log();
  for (const [title, group] of [
    ["under 70%", groups.under],
    ["over 90%", groups.over],
  ] as const) {
    const flagged = group.filter(({ verdict }) => verdict !== "sound" && verdict !== "unchecked");
    const refused = flagged.filter(({ verdict }) => verdict !== "doubtful");
    console.log(`${group.length} runs ${title}: ${flagged.length} flagged, of which ${refused.length} refused.`);
  }
}
