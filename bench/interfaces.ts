/** The other calls that users make, small and large, and how `score` grows. It times the built package. */
import { execFileSync } from "node:child_process";
import { check, compile, explain, learn, loadModel, monitor, sampleTraces, score } from "tempograd";
import { mnist } from "../experiments/images.ts";
import { digitTask, trial1 } from "../experiments/tasks/digits.ts";
import { Random } from "../src/random.ts";
import { quantile } from "./harness/race.ts";
import { showBytes, showRatio, showSeconds, table } from "./harness/tables.ts";
import { secondsPerCall } from "./timing.ts";

const random = new Random(1);
const vocabulary = { exclusive: [..."abcdef"] };
/** 33 states. */
const formula = "F_0.01 a & F_0.01 b & F_0.01 c & F_0.01 d & G_0.01 !e";
const claim = { satisfies: formula };

function normal(...shape: number[]): { data: Float32Array; shape: number[] } {
  return { data: new Float32Array(shape.reduce((a, b) => a * b)).map(() => random.normal()), shape };
}

/** Runs module code in a new process, and gives the JSON that it prints. */
function alone<T>(code: string): T {
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", code], { encoding: "utf8" }));
}

/** Code for a new process's peak memory. Linux's `maxRSS` starts from the parent's size. */
const PEAK_BYTES = `1024 * (process.platform === "linux"
  ? /VmHWM:\\s*(\\d+)/.exec((await import("node:fs")).readFileSync("/proc/self/status", "utf8"))[1]
  : process.resourceUsage().maxRSS)`;

function importSeconds(): number {
  const code = 'const start = performance.now(); await import("tempograd"); console.log(performance.now() - start);';
  return quantile(
    Array.from({ length: 11 }, () => alone<number>(code) / 1000),
    0.5,
  );
}

/** One size of `score` with its gradient. The memory is all of the process's, inputs and outputs included. */
function scoreAlone(batch: number, steps: number): { seconds: number; bytes: number } {
  return alone(`
    import { score } from "tempograd";
    const data = new Float32Array(${batch * steps * 6}).map((_, i) => 2 * Math.sin(i * i));
    const options = { ...${JSON.stringify({ vocabulary, claims: claim, gradient: true })}, logits: { data, shape: [${batch}, ${steps}, 6] } };
    const time = () => { const start = performance.now(); score(options); return (performance.now() - start) / 1000; };
    time();
    console.log(JSON.stringify({ seconds: Math.min(time(), time(), time()), bytes: ${PEAK_BYTES} }));`);
}

/** The first `align` of a process, with a claim that it has to compile. The memory is all of the process's. */
function alignAlone(): { seconds: number; bytes: number } {
  return alone(`
    import { learn } from "tempograd";
    import { Random, randomNormal } from "tempograd/autodiff";
    const [random, names] = [new Random(1), [..."abcdef"]];
    const record = (runs) => {
      const frames = randomNormal([4 * runs, 6], random);
      let symbol = 0;
      const order = Array.from({ length: runs }, () => (symbol = (symbol + random.between(1, 5)) % 6));
      for (let t = 0; t < 4 * runs; t++) frames.data[6 * t + order[t >> 2]] += 3;
      return { frames, satisfies: "phases(" + order.map((k) => names[k]) + ")" };
    };
    const model = await learn(Array.from({ length: 8 }, () => record(12)), { vocabulary: { exclusive: names }, insist: true });
    const { frames, satisfies } = record(6000);
    const start = performance.now();
    model.align(frames, { satisfies });
    console.log(JSON.stringify({ seconds: (performance.now() - start) / 1000, bytes: ${PEAK_BYTES} }));`);
}

/** The mean time of a frame, over enough of them for the monitor to drop its states several times. */
function delayRuleSeconds(frames = 20_000): number {
  const watcher = monitor("G(run -> F[5s..1min] rest)", { rate: 50 });
  const start = performance.now();
  for (let t = 0, run = 0; t < frames; t++) {
    if (random.between(1, 20) === 1) run = 1 - run;
    watcher.push([run, Number(random.between(1, 100) === 1)]);
  }
  return (performance.now() - start) / 1000 / frames;
}

async function calls(): Promise<string[][]> {
  const data = mnist();
  const task = digitTask(trial1, data, { trajectories: 200, seed: 1, kind: "joint" });
  const start = performance.now();
  const model = await learn(task.examples, { vocabulary: task.vocabulary, seed: 1 });
  const learnSeconds = (performance.now() - start) / 1000;
  const saved = model.save();
  const [one, many] = [1, 10_000].map((count) =>
    data.test.draw(
      Array.from({ length: count }, (_, i) => i % 10),
      random,
    ),
  );
  const [short, long] = [20, 100_000].map((steps) => normal(steps, 6));
  const [shortTrace, longTrace] = [20, 100_000].map((length) => sampleTraces(claim, { vocabulary, length })[0]);
  const watcher = monitor(formula, { vocabulary });
  const row = [0.3, 0.2, 0.2, 0.2, 1e-9, 0.1];
  let expiry = 0.01;
  const timed: Record<string, () => unknown> = {
    "compile, a new formula of 5 states": () => {
      expiry += 1e-9;
      compile(`F_${expiry}(a & F_0.01 b)`);
    },
    "compile, cached": () => compile(formula, vocabulary),
    "check, 20 steps": () => check(claim, shortTrace, vocabulary),
    "check, 100,000 steps": () => check(claim, longTrace, vocabulary),
    "score without its gradient, 20 steps": () => score({ vocabulary, claims: claim, logits: short }),
    "score with its gradient, 100,000 steps": () => score({ vocabulary, claims: claim, logits: long, gradient: true }),
    "explain, 20 steps": () => explain({ vocabulary, claim, logits: short }),
    "explain, 100,000 steps, for the posteriors": () => explain({ vocabulary, claim, logits: long }),
    "explain, 100,000 steps, with every result read": () => ({ ...explain({ vocabulary, claim, logits: long }) }),
    "monitor, one frame": () => watcher.push(row),
    "sampleTraces, 1,000 of 20 steps": () => sampleTraces(claim, { vocabulary, length: 20, count: 1000 }),
    "predict, 1 MNIST frame": () => model.predict(one),
    "predict, 10,000 MNIST frames": () => model.predict(many),
    "classify, 10,000 MNIST frames": () => model.classify(many),
    save: () => model.save(),
    loadModel: () => loadModel(saved),
  };
  const aligned = alignAlone();
  return [
    ['import "tempograd"', showSeconds(importSeconds())],
    ["learn, Trial 1 from 200 trajectories", showSeconds(learnSeconds)],
    ["align, 24,000 frames × 6,000 runs", `${showSeconds(aligned.seconds)}, ${showBytes(aligned.bytes)}`],
    ...Object.entries(timed).map(([name, run]) => [name, showSeconds(secondsPerCall(run, 0.1))]),
    ["monitor, one frame of a rule with a delay of 250 to 3,000 steps", showSeconds(delayRuleSeconds())],
  ];
}

function growth(): string[][] {
  const pairs = [
    [
      [1000, 200],
      [10_000, 200],
    ],
    [
      [64, 2000],
      [64, 20_000],
    ],
    [
      [1, 100_000],
      [1, 1_000_000],
    ],
  ];
  return pairs.map((sizes) => {
    const [small, large] = sizes.map(([batch, steps]) => scoreAlone(batch, steps));
    const times = [showSeconds(large.seconds), showRatio(large.seconds / small.seconds)];
    return [
      sizes.map((size) => size.join("×")).join(" → "),
      ...times,
      showBytes(large.bytes),
      showRatio(large.bytes / small.bytes),
    ];
  });
}

console.log(`${table(["Call (33 states unless it says)", "time"], await calls())}\n`);
console.log(table(["score with its gradient, 33 states", "time", "growth", "peak memory", "growth"], growth()));
