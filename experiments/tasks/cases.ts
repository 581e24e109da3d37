/** Tasks that are built to fail and tasks that are built to succeed, on which the diagnosis itself is measured. */
import type { Claim, Example } from "../../src/index.ts";
import { Random } from "../../src/random.ts";
import { oneHotDigits, Pictures, type Splits } from "../images.ts";
import type { Settings } from "../measure.ts";
import * as digits from "./digits.ts";
import { eventuallyAlwaysGreen, gridworld } from "./gridworld.ts";
import { type ActivitySettings, activities, inOrder } from "./runs.ts";
import { type GroupKind, phasesOf, repeat, type Task } from "./task.ts";

export type Case = readonly [title: string, task: (seed: number, pictures: Splits) => Task, settings?: Settings];

const LIKELIHOOD: Settings = { objective: "likelihood" };
const FEATURES = 16;

/** Ten Gaussian clusters in place of the digits, usually `separation` deviations apart. */
function clusters(seed: number, separation: number): Splits {
  const random = new Random(seed);
  const centres = repeat(10 * FEATURES, () => (random.normal() * separation) / Math.sqrt(2 * FEATURES));
  const split = (count: number): Pictures => {
    const features = repeat(count * FEATURES, (i) => 128 + 10 * (centres[i % centres.length] + random.normal()));
    return new Pictures(Uint8Array.from(features), Uint8Array.from(repeat(count, (i) => i % 10)), [FEATURES]);
  };
  return { train: split(20_000), test: split(2000) };
}

function onClusters(trial: digits.Trial, kind: GroupKind, trajectories = 96, separation = 8): Case[1] {
  return (seed) => digits.digitTask(trial, clusters(seed, separation), { trajectories, seed, kind });
}

function onDigits(trial: digits.Trial, kind: GroupKind, trajectories = 200): Case[1] {
  return (seed, pictures) => digits.digitTask(trial, pictures, { trajectories, seed, kind });
}

function onActivities(claim: ActivitySettings["claim"], settings: Partial<ActivitySettings> = {}): Case[1] {
  return (seed) => activities(seed, { claim, trajectories: 60, ...settings });
}

/** The same frames and claims, paired at random. */
function mismatched(make: Case[1]): Case[1] {
  return (seed, pictures) => {
    const task = make(seed, pictures);
    const frames = new Random(seed).shuffle(task.examples.map((example) => example.frames));
    return { ...task, examples: task.examples.map((example, i): Example => ({ ...example, frames: frames[i] })) };
  };
}

/** `steps` classes from the first four, drawn in runs of `run`, under whatever `claim` says of them. */
function drawn(steps: number, run: number, claim: (classes: number[]) => Claim): digits.Trial {
  const named = [0, 1, 2, 3];
  return {
    named,
    occurring: named,
    sample(_, random) {
      const classes = repeat(steps / run, () => random.pick(named)).flatMap((one) => repeat(run, () => one));
      return { digits: classes, claim: claim(classes) };
    },
  };
}

const phases = (a: string, b: string): Claim => ({ satisfies: `phases(${a}, ${b})` });
const withoutThird = (a: string, b: string, c: string): Claim => ({ satisfies: `F(${a} & F ${b}) & G !${c}` });
const completes = (a: string, b: string): Claim => ({ completes: `F(${a} & F ${b})` });
const order = (classes: number[]): Claim => ({ satisfies: phasesOf(classes.map(String)) });
const present = (classes: number[]): Claim => ({
  satisfies: [0, 1, 2, 3].map((one) => (classes.includes(one) ? `F ${one}` : `G !${one}`)).join(" & "),
});
const firstHalf = (classes: number[]): Claim => ({ satisfies: classes[0] < 2 ? "0 | 1" : "2 | 3" });
const changes = (classes: number[]): Claim => ({
  satisfies: [0, 1, 2, 3]
    .map((one) => `(${one} ${(classes[0] === one) === (classes[1] === one) ? "<->" : "^"} X ${one})`)
    .join(" & "),
});
const aboutZero = (classes: number[]): Claim => (classes.includes(0) ? { satisfies: "F 0" } : { violates: "F 0" });
const lastOne = (classes: number[]): Claim => ({ completes: `F ${classes.at(-1)}` });
const anyTwo = ([a, b]: number[]): Claim => ({ satisfies: `F(${a} & F ${b})` });
const PLAIN = { background: false };

export const FAILING: readonly Case[] = [
  ["Eventually always green, one walk", () => eventuallyAlwaysGreen(0)],
  ["The same, likelihood", () => eventuallyAlwaysGreen(0), LIKELIHOOD],
  ["Trial 3, likelihood", onDigits(digits.trial3, "joint"), LIKELIHOOD],
  ["Trial 3, likelihood, one pass", onDigits(digits.trial3, "joint"), { ...LIKELIHOOD, batchSize: 1, epochs: 1 }],
  ["Trial 3, likelihood, independent", onClusters(digits.trial3, "independent"), LIKELIHOOD],
  ["Runs, completes", onActivities(completes)],
  ["Runs without background, completes", onActivities(completes, PLAIN)],
  ["Runs, completes, six recordings", onActivities(completes, { trajectories: 6, ...PLAIN })],
  ["Short runs, completes", onClusters(drawn(12, 6, lastOne), "exclusive")],
  ["Runs, F(a & F b), no persistence", onActivities(inOrder), { persistence: false }],
  ["Runs, F(a & F b), likelihood", onActivities(inOrder), LIKELIHOOD],
  ["Runs, one order, G !c", onActivities(withoutThird, { orders: 1 })],
  ["Trial 2, from 24", onClusters(digits.trial2, "independent", 24)],
  ["Trial 1, from 4", onClusters(digits.trial1, "exclusive", 4)],
  ["Runs, one order, G !c, no persistence", onActivities(withoutThird, { orders: 1 }), { persistence: false }],
  ["Runs, one order, G !c, likelihood", onActivities(withoutThird, { orders: 1 }), LIKELIHOOD],
  ["Runs, one pair in no order", onActivities((a, b) => ({ satisfies: `F ${a} & F ${b}` }), { orders: 1 })],
  ["Runs, a short expiry", onActivities((a, _, c) => ({ satisfies: `F ${a} & G_0.5 !${c}` })), LIKELIHOOD],
  ["Runs, phases, frames of noise", onActivities(phases, { separation: 0, ...PLAIN })],
  ["Runs, phases, claims mismatched", mismatched(onActivities(phases, PLAIN))],
  ["Trial 4, frames of noise", onClusters(digits.trial4, "joint", 96, 0)],
  ["Trial 2, claims mismatched", mismatched(onClusters(digits.trial2, "exclusive"))],
  ["Trial 3 on digits, claims mismatched", mismatched(onDigits(digits.trial3, "exclusive", 48))],
  ["Classes that always come in pairs", onClusters(drawn(1, 1, firstHalf), "exclusive")],
  ["Claims about one name of four", onClusters(drawn(3, 1, aboutZero), "independent")],
  ["Claims about one class of four", onClusters(drawn(3, 1, aboutZero), "exclusive")],
  ["Every class in every trajectory", onClusters(drawn(60, 1, anyTwo), "exclusive")],
];

export const SUCCEEDING: readonly Case[] = [
  ["Gridworld", gridworld],
  ["Eventually always green, and one added walk", () => eventuallyAlwaysGreen(1)],
  [
    "One formula, one-hot digits",
    (seed) => digits.digitTask(digits.oneFormula, oneHotDigits(3), { trajectories: 4, seed, kind: "joint" }),
  ],
  ["Trial 1", onDigits(digits.trial1, "joint")],
  ["One formula", onDigits(digits.oneFormula, "independent")],
  ["Trial 2", onDigits(digits.trial2, "exclusive")],
  ["Trial 3", onDigits(digits.trial3, "joint")],
  ["Trial 4, from 32", onDigits(digits.trial4, "joint", 32)],
  ["Trial 1, likelihood", onClusters(digits.trial1, "joint"), LIKELIHOOD],
  ["Trial 3, from 8", onClusters(digits.trial3, "independent", 8)],
  ["Trial 4, wrong claims", onClusters(digits.wrongClaims, "joint", 200)],
  ["Short runs, satisfies", onClusters(digits.runs({ violates: false }), "exclusive", 400)],
  ["Short runs, violates", onClusters(digits.runs({ violates: true }), "exclusive", 400)],
  ["Ten classes", onClusters(digits.tenDigits, "exclusive", 600)],
  ["Short runs, phases", onClusters(drawn(12, 4, order), "exclusive", 30)],
  ["Which classes are present", onClusters(drawn(4, 1, present), "independent")],
  ["Claims only of what changes", onClusters(drawn(2, 1, changes), "independent")],
  ["Runs, phases", onActivities(phases, PLAIN)],
  ["Runs, phases, three recordings", onActivities(phases, { trajectories: 3, ...PLAIN })],
  ["Runs, F(a & F b)", onActivities(inOrder)],
  ["Runs, F(a & F b), noisier", onActivities(inOrder, { separation: 5 })],
  ["Runs, F(a & F b), drifting noise", onActivities(inOrder, { memory: 0.6 })],
  ["Runs, F(a & F b) & G !c", onActivities(withoutThird)],
  ["Runs, a short expiry", onActivities((a, b) => ({ satisfies: `F_0.05(${a} & F_0.05 ${b})` }))],
];
