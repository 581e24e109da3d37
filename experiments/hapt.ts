/** Learns six activities from a phone's raw signals and the order in which they occur. */
import { parseArgs } from "node:util";
import { checkInteger } from "../src/options.ts";
import { overSeeds } from "./measure.ts";
import { printHeading, printRow } from "./table.ts";
import { clips, fullLabels, readHapt, WINDOWS, wholeRecordings } from "./tasks/hapt.ts";

const USAGE = `npm run reproduce -- hapt --data DIR [--seeds N] [--fold 0|1|2] [--network NAME]

--data  a folder of expNN_userMM.npy files, each [rows, 6] at 50 Hz, and labels.csv (recording, activity, start, end)
--fold  test on that third of the training users, as when choosing settings`;

export async function main(args: string[]): Promise<void> {
  const text = { type: "string" } as const;
  const { values } = parseArgs({
    args,
    options: { data: text, fold: text, network: text, seeds: { ...text, default: "5" } },
  });
  if (!values.data) throw new Error(`Name the folder that holds the recordings.\n\n${USAGE}`);
  const seeds = checkInteger("--seeds", Number(values.seeds));
  const users = readHapt(
    values.data,
    values.fold === undefined ? undefined : checkInteger("--fold", Number(values.fold), 0, 2),
  );
  const settings = { ...WINDOWS, network: values.network as "mlp" };

  printHeading(["Training signal", "Median", "Worst", "Seconds", "Full labels"]);
  const labelled = fullLabels(users);
  const [supervised] = await overSeeds(seeds, () => labelled, settings);
  for (const [title, task] of [
    ["60-second clips, one order each", clips(users)],
    ["Whole recordings, one order each", wholeRecordings(users)],
  ] as const) {
    printRow([title, ...(await overSeeds(seeds, () => task, settings)), supervised]);
  }
}
