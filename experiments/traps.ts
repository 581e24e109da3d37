/** Tasks on which a plausible method learns wrong labels: long recordings, and two from the neuro-symbolic literature. */
import { parseArgs } from "node:util";
import { learn, type Model } from "../src/index.ts";
import { checkInteger } from "../src/options.ts";
import { meanOf } from "../src/statistics.ts";
import { mnist } from "./images.ts";
import { measure, median } from "./measure.ts";
import { percent, printHeading, printRow } from "./table.ts";
import { addition, PATTERNS, positivesAndNegatives, SHARED_DIGITS } from "./tasks/neurosymbolic.ts";
import { balancedAccuracyOn, makeTrap, TRAPS } from "./tasks/traps.ts";

type Attempt = (seed: number) => Promise<{ model: Model; accuracy: number }>;

export async function main(args: string[]): Promise<void> {
  const options = { seeds: { type: "string", default: "10" }, only: { type: "string", default: "" } } as const;
  const { values } = parseArgs({ args, options });
  const seeds = checkInteger("--seeds", Number(values.seeds));
  const pictures = mnist();
  const attempts: Record<string, Attempt> = {};
  for (const title of Object.keys(TRAPS)) {
    attempts[title] = async (seed) => {
      const trap = makeTrap(title, seed);
      const model = await learn(trap.examples, { ...trap.options, seed, insist: true });
      return { model, accuracy: balancedAccuracyOn(model, trap) };
    };
  }
  attempts["MNIST addition, both digits right"] = (seed) =>
    measure(addition(pictures, 1000, seed), { seed, network: SHARED_DIGITS });
  for (const pattern of PATTERNS) {
    attempts[`For and against ${pattern.formula}`] = async (seed) => {
      const { examples, vocabulary, sequences } = positivesAndNegatives(pictures, pattern, 200, seed);
      const model = await learn(examples, { vocabulary, seed, insist: true });
      const isRight = sequences.map(
        ({ frames, holds }) => model.score(frames, { satisfies: pattern.formula }) > -Math.LN2 === holds,
      );
      return { model, accuracy: meanOf(isRight.map(Number)) };
    };
  }

  printHeading(["Task", "Median", "Worst", "Under 70%", "Of those, flagged"]);
  for (const [title, attempt] of Object.entries(attempts).filter(([title]) => title.includes(values.only))) {
    const runs: Awaited<ReturnType<Attempt>>[] = [];
    for (let seed = 1; seed <= seeds; seed++) runs.push(await attempt(seed));
    const accuracies = runs.map(({ accuracy }) => accuracy);
    const bad = runs.filter(({ accuracy }) => accuracy < 0.7).map(({ model }) => model.report.verdict);
    const flagged = bad.filter((verdict) => verdict === "doubtful" || verdict === "undetermined");
    printRow([
      title,
      percent(median(accuracies)),
      percent(Math.min(...accuracies)),
      `${bad.length}`,
      `${flagged.length}`,
    ]);
  }
}
