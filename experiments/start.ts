import { type LabelEvaluation, learn } from "../src/index.ts";
import { wasm } from "../src/kernels/wasm/backend.ts";
import { mnist } from "./images.ts";
import { aligned, percent } from "./table.ts";
import { digitTask, trial1 } from "./tasks/digits.ts";

const TRAJECTORIES = 200;

console.log(`Learning MNIST's 0 and 2 from ${TRAJECTORIES} trajectories of 20 digits, with no digit labelled.`);
console.log("Each completes F_0.01(2 & F_0.01 0) or F_0.01(0 & F_0.01 2). No formula mentions the 1s among them.\n");

const { examples, vocabulary, test } = digitTask(trial1, mnist(), {
  trajectories: TRAJECTORIES,
  seed: 1,
  kind: "joint",
});
const started = performance.now();
const model = await learn(examples, {
  vocabulary,
  seed: 1,
  backend: wasm,
  onProgress: ({ epoch, loss }) => console.log(`epoch ${String(epoch).padStart(2)}  loss ${loss.toFixed(3)}`),
});
const seconds = (performance.now() - started) / 1000;

const { symbols, confusion, accuracy, count } = (await model.evaluate([test])).labels as LabelEvaluation;
const heading = ["holds:", ...symbols.map((names) => names.join(" & ") || "neither")];
const rows = confusion.map((row, i) => [`digit ${trial1.occurring[i]}`, ...row.map(String)]);
console.log(`\nBack end: ${wasm.name}\nTraining time: ${seconds.toFixed(2)} s\n\n${aligned([heading, ...rows])}\n`);
console.log(`Accuracy: ${percent(accuracy)} on ${count} test digits`);
