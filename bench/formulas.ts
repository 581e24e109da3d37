/** Uses of the chain that no peer has a formulation for. It times the built package. The argument is a count of formulas. */
import { type Claim, type CpuScoreOptions, learn, score } from "tempograd";
import { mnist } from "../experiments/images.ts";
import { digitTask, oneFormula } from "../experiments/tasks/digits.ts";
import { Random } from "../src/random.ts";
import { showRatio, showSeconds, table } from "./harness/tables.ts";
import { secondsPerCall } from "./timing.ts";

const EPOCHS = 4;
const random = new Random(1);
const classes = (count: number): string[] => Array.from({ length: count }, (_, k) => `c${k}`);
const phases = (runs: number): Claim => ({
  satisfies: `phases(${Array.from({ length: runs }, (_, k) => `c${k % 6}`)})`,
});

function timeOfStep(claims: Claim, shape: number[], more: Partial<CpuScoreOptions> = {}): string {
  const [batch, steps, width] = shape;
  const logits = { data: new Float32Array(batch * steps * width).map(() => random.normal()), shape };
  const options = { vocabulary: { exclusive: classes(width) }, claims, logits, gradient: true, ...more };
  return ((1e9 * secondsPerCall(() => score(options))) / (batch * steps)).toFixed(0);
}

function stepTimes(): string[][] {
  const twoGoals = { satisfies: "F_0.01(c0 & F_0.01 c1)" };
  return [
    ...[2, 20, 200].flatMap((runs) =>
      [1, 8].map((batch) => [`phases of ${runs} runs, ${batch}×5,000`, timeOfStep(phases(runs), [batch, 5000, 6])]),
    ),
    ...[10, 1000].map((width) => [`two goals among ${width} classes, 32×20`, timeOfStep(twoGoals, [32, 20, width])]),
    ["two goals among 10 classes, 32×20, no gradient", timeOfStep(twoGoals, [32, 20, 10], { gradient: false })],
  ];
}

/** The seconds that `learn` takes in all, and for its last epoch, by when every formula has been compiled. */
async function trainingTimes(count: number, formulaOf: (index: number) => string): Promise<number[]> {
  const { vocabulary, examples } = digitTask(oneFormula, mnist(), { trajectories: 200, seed: 1, kind: "joint" });
  const all = Array.from({ length: count }, (_, i) => ({ frames: examples[i % 200].frames, completes: formulaOf(i) }));
  const times = [performance.now()];
  await learn(all, { vocabulary, seed: 1, epochs: EPOCHS, onProgress: () => times.push(performance.now()) });
  return [performance.now() - times[0], times[EPOCHS] - times[EPOCHS - 1]].map((ms) => ms / 1000);
}

console.log(`${table(["score with its gradient, f32", "ns a step"], stepTimes())}\n`);
const count = Number(process.argv[3] ?? 10_000);
// Formulas that differ in an expiry share neither an automaton nor a kernel.
const different = await trainingTimes(count, (i) => `F_${0.01 + i * 1e-7}(2 & F_0.01 0)`);
const shared = await trainingTimes(count, () => "F_0.01(2 & F_0.01 0)");
const rows = [`${EPOCHS} epochs, compiling included`, "the last epoch"].map((name, k) => [
  name,
  showSeconds(shared[k]),
  showSeconds(different[k]),
  showRatio(different[k] / shared[k]),
]);
console.log(table([`learn, ${count} MNIST trajectories`, "one formula", "all different", "slower by"], rows));
