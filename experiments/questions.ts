/** Answers a model's questions from the true labels, round after round, and compares that with random moments. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { type Example, learn, type Model } from "../src/index.ts";
import { checkInteger } from "../src/options.ts";
import { drawChart } from "../src/report/chart.ts";
import { colour } from "../src/report/svg.ts";
import { meanOf } from "../src/statistics.ts";
import { chosenSets, SET_OPTIONS, TEXT } from "./corpus.ts";
import { printHeading, printRow } from "./table.ts";
import { accuracyOf, type LabelledSet, momentsOf, orderOf, type Recording } from "./tasks/corpus.ts";
import { repeat } from "./tasks/task.ts";

const USAGE = "npm run reproduce -- questions --data DIR [--sets A,B] [--seeds N] [--fold 0|1|2] [--figure FILE]";
/** Answers for each class: after each round of questions, and at random. */
const ASKED = [0, 2.5, 5];
const RANDOM = [5, 10];

function train(set: LabelledSet, labels: readonly Recording["labels"][], seed: number): Promise<Model> {
  return learn(examplesOf(set, labels), { vocabulary: { exclusive: set.names }, seed, insist: true, ...set.options });
}

function examplesOf({ train }: LabelledSet, labels: readonly Recording["labels"][]): Example[] {
  return train.map((one, i) => ({ frames: one.frames, satisfies: orderOf(one), labels: labels[i] }));
}

/** The shares of the reference for `ASKED` and then for `RANDOM`. A question about an unlabelled row is wasted. */
async function sharesOf(set: LabelledSet, seed: number): Promise<number[]> {
  const shares: number[] = [];
  const record = (model: Model): number => shares.push((1e4 * accuracyOf(model, set.test).accuracy) / set.reference);
  const labels = momentsOf(set, seed, 0);
  const totals = ASKED.map((each) => Math.floor(each * set.names.length));
  for (const [round, total] of totals.entries()) {
    const model = await train(set, labels, seed);
    record(model);
    if (round + 1 === totals.length) break;
    for (const { example, row } of await model.questions(examplesOf(set, labels), totals[round + 1] - total)) {
      labels[example][row] = set.train[example].labels[row];
    }
  }
  for (const count of RANDOM) record(await train(set, momentsOf(set, seed, count), seed));
  return shares;
}

export async function main(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: { ...SET_OPTIONS, figure: { ...TEXT, default: "out/questions.svg" } },
  });
  if (!values.data) return console.log(USAGE);
  const seeds = checkInteger("--seeds", Number(values.seeds));
  const meanRow = (rows: number[][]): number[] => repeat(rows[0].length, (i) => meanOf(rows.map((row) => row[i])));
  const rows: number[][] = [];
  printHeading(["Set", ...ASKED.map((each) => `${each} asked`), ...RANDOM.map((each) => `${each} random`)]);
  for (const set of chosenSets(values.data, values)) {
    const own: number[][] = [];
    for (let seed = 1; seed <= seeds; seed++) own.push(await sharesOf(set, seed));
    rows.push(meanRow(own));
    printRow([set.name, ...meanRow(own).map((share) => share.toFixed(1))]);
  }
  const means = meanRow(rows);
  printRow(["Mean", ...means.map((share) => share.toFixed(1))]);
  const series = [
    { name: "the model's questions", x: ASKED, y: means.slice(0, ASKED.length), colour: colour(0) },
    { name: "random moments", x: [0, ...RANDOM], y: [means[0], ...means.slice(ASKED.length)], colour: colour(1) },
  ];
  const axes = { x: { label: "answers for each class" }, y: { label: "mean share of the reference" } };
  mkdirSync(dirname(values.figure), { recursive: true });
  writeFileSync(
    values.figure,
    `${drawChart({ title: "The order, and a few answers", ...axes, series, width: 480, height: 240 })}\n`,
  );
}
