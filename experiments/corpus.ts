/** Learns real recordings of many kinds under each supervision, and measures the verdicts that come with the models. */
import { parseArgs } from "node:util";
import { type Example, learn, type Plan, type Report } from "../src/index.ts";
import { checkChoice, checkInteger } from "../src/options.ts";
import { meanOf } from "../src/statistics.ts";
import { median } from "./measure.ts";
import { percent, printHeading, printRow } from "./table.ts";
import { type Accuracy, accuracyOf, type LabelledSet, readSet, SUPERVISIONS, setsIn } from "./tasks/corpus.ts";
import { repeat } from "./tasks/task.ts";

const USAGE = `npm run reproduce -- corpus --data DIR [--sets A,B] [--given A,B] [--seeds N] [--fold 0|1|2] [--auto] [--runs]

--data   a folder of sets, each with .npy recordings, labels.csv, split.csv and about.json
--given  among ${Object.keys(SUPERVISIONS).join(", ")} (default: the first four)
--fold   test on that third of the training recordings, as when choosing settings
--auto   use window: "auto" in place of each set's own window
--runs   print every run on standard error`;

export interface Run extends Accuracy {
  /** In percent of the set's reference. */
  readonly share: number;
  readonly seconds: number;
  readonly report: Report;
  readonly plan: Plan;
  /** Whether the report's interval holds the balanced accuracy on the training recordings. */
  readonly isCovered?: boolean;
}

export const TEXT = { type: "string" } as const;
export const SET_OPTIONS = { data: TEXT, sets: TEXT, fold: TEXT, seeds: { ...TEXT, default: "3" } } as const;

/** The sets that the options name, each read when it is reached. */
export function* chosenSets(
  data: string,
  values: Partial<Record<keyof typeof SET_OPTIONS, string>>,
): Generator<LabelledSet> {
  const fold = values.fold === undefined ? undefined : checkInteger("--fold", Number(values.fold), 0, 2);
  const known = setsIn(data);
  for (const name of values.sets?.split(",") ?? known) yield readSet(data, checkChoice("--sets", name, known), fold);
}

async function measure(set: LabelledSet, examples: Example[], seed: number, isAuto?: boolean): Promise<Run> {
  const framing = isAuto ? ({ window: "auto", stride: undefined } as const) : {};
  const started = performance.now();
  const model = await learn(examples, {
    vocabulary: { exclusive: set.names },
    seed,
    insist: true,
    ...set.options,
    ...framing,
  });
  const seconds = (performance.now() - started) / 1000;
  const { report } = model;
  const tested = accuracyOf(model, set.test);
  const own = report.accuracy && accuracyOf(model, set.train).balanced;
  const isCovered = report.accuracy && report.accuracy.low <= Number(own) && Number(own) <= report.accuracy.high;
  return { ...tested, share: (1e4 * tested.accuracy) / set.reference, seconds, report, plan: model.plan, isCovered };
}

function describe({ accuracy, share, seconds, calibrationError, isCovered, report, plan }: Run): string {
  const checks = report.checks.slice(1).map(({ value }) => value?.toFixed(2) ?? "-");
  const codes = report.findings.filter(({ severity }) => severity !== "note").map(({ code }) => code);
  const calibration = `calibration ${calibrationError.toFixed(2)}${isCovered === false ? ", interval missed" : ""}`;
  return `${percent(accuracy)} (${share.toFixed(0)}), ${seconds.toFixed(1)} s, ${(plan.start ?? plan.method).value}, ${report.verdict} [${codes}] ${checks}, ${calibration}`;
}

function printVerdicts(runs: ReadonlyMap<string, readonly Run[]>): void {
  const counted = (some: readonly Run[], ...verdicts: Report["verdict"][]): number =>
    some.filter(({ report }) => verdicts.includes(report.verdict)).length;
  printHeading([
    "Given",
    "Under 70: flagged",
    "Sound",
    "Over 90: doubtful",
    "Refused",
    "Interval holds",
    "Calibration error",
  ]);
  for (const [given, own] of runs) {
    const [bad, good] = [own.filter(({ share }) => share < 70), own.filter(({ share }) => share > 90)];
    const checked = own.filter(({ isCovered }) => isCovered !== undefined);
    printRow([
      given,
      `${counted(bad, "doubtful", "undetermined")} of ${bad.length}`,
      `${counted(bad, "sound")}`,
      `${counted(good, "doubtful")} of ${good.length}`,
      `${counted(good, "undetermined")}`,
      checked.length ? `${checked.filter(({ isCovered }) => isCovered).length} of ${checked.length}` : "",
      checked.length ? meanOf(checked.map(({ calibrationError }) => calibrationError)).toFixed(3) : "",
    ]);
  }
}

export async function main(args: string[]): Promise<void> {
  const flag = { type: "boolean" } as const;
  const { values } = parseArgs({ args, options: { ...SET_OPTIONS, given: TEXT, auto: flag, runs: flag } });
  if (!values.data) return console.log(USAGE);
  const seeds = checkInteger("--seeds", Number(values.seeds));
  const known = Object.keys(SUPERVISIONS);
  const givens = values.given?.split(",").map((name) => checkChoice("--given", name, known)) ?? known.slice(0, 4);
  const runs = new Map(givens.map((given): [string, Run[]] => [given, []]));
  const shares = repeat(givens.length, (): number[] => []);
  printHeading(["Set", "Reference", ...givens, "Most seconds"]);
  for (const set of chosenSets(values.data, values)) {
    const cells: string[] = [];
    let seconds = 0;
    for (const [i, given] of givens.entries()) {
      const own: Run[] = [];
      for (let seed = 1; seed <= seeds; seed++) {
        own.push(await measure(set, SUPERVISIONS[given](set, seed), seed, values.auto));
        if (values.runs) console.error(`${set.name}, ${given}, seed ${seed}: ${describe(own[seed - 1])}`);
      }
      runs.get(given)?.push(...own);
      shares[i].push(median(own.map(({ share }) => share)));
      cells.push(percent(median(own.map(({ accuracy }) => accuracy))));
      seconds = Math.max(seconds, median(own.map((run) => run.seconds)));
    }
    printRow([set.name, `${set.reference}%`, ...cells, seconds.toFixed(1)]);
  }
  printRow(["Mean share", "", ...shares.map((own) => meanOf(own).toFixed(1)), ""]);
  printRow(["Least share", "", ...shares.map((own) => Math.min(...own).toFixed(1)), ""]);
  console.log();
  printVerdicts(runs);
}
