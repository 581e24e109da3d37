/** `score` with its gradient, and the general matrix chain. */
import { type Claim, compile, type Group, sampleTraces } from "tempograd";
import { type FloatArray, floats, type Precision } from "../../src/arrays.ts";
import { Random } from "../../src/random.ts";
import { denseAutomaton, symbolsOf } from "../harness/automata.ts";
import type { ChainJob, DenseAutomaton, MatrixChainJob } from "../harness/jobs.ts";
import type { Cell, Suite } from "../harness/race.ts";

interface Task {
  name: string;
  group: Group;
  claims: Claim[];
}

interface Variant {
  precision?: Precision;
  /** Logits as a trained classifier gives them, rather than standard normal. */
  confident?: boolean;
  /** Lengths from a quarter of the steps up. */
  ragged?: boolean;
}

const SIX: Group = { exclusive: [..."abcdef"] };
const TEN: Group = { exclusive: [..."0123456789"] };
export const TASKS: Task[] = [
  { name: "two goals", group: { joint: ["a", "b"] }, claims: [{ completes: "F_0.01(a & F_0.01 b)" }] },
  {
    name: "responses",
    group: { independent: [..."abcd"] },
    claims: [{ satisfies: "G(a -> F_0.01 b) & G(b -> F_0.01 c) & G(c -> F_0.01 d)" }],
  },
  { name: "phases", group: SIX, claims: [{ satisfies: `phases(${[..."abcdefacebdf"]})` }] },
  { name: "errands", group: SIX, claims: [{ satisfies: "F_0.01 a & F_0.01 b & F_0.01 c & F_0.01 d & G_0.01 !e" }] },
  {
    name: "nested",
    group: SIX,
    claims: [{ satisfies: `${[..."abcde"].map((p) => `F_0.01(${p} & `).join("")}F_0.01 f)))))` }],
  },
  { name: "echo", group: { joint: ["a", "b"] }, claims: [{ satisfies: "G(a -> X[7] b)" }] },
  { name: "deadline", group: { independent: ["a", "b"] }, claims: [{ satisfies: "G(a -> F[0..498] b)" }] },
];
const MIXED: Task = {
  name: "8 formulas",
  group: TEN,
  claims: [
    { completes: "F_0.01(0 & F_0.01 1)" },
    { completes: "F_0.01(7 & F_0.01 3)" },
    { satisfies: "G_0.01(2 | 4 | 6)" },
    { satisfies: "phases(1, 5, 9)" },
    { satisfies: "phases(8, 2, 8, 0)" },
    { violates: "F(3 & X 4)" },
    { satisfies: "!5 U_0.01 6" },
    { satisfies: "F_0.01 0 & F_0.01 1 & F_0.01 2" },
  ],
};
const SHAPES = [
  [1, 20],
  [32, 20],
  [1024, 20],
  [8, 5000],
  [256, 200],
];
/** The share of frames on which the confident classifier is wrong. */
const ERROR_RATE = 0.02;

function confidentRows(claim: Claim, group: Group, steps: number, random: Random): number[] {
  const symbols = symbolsOf(group);
  const [trace] = sampleTraces(claim, { vocabulary: group, length: steps, seed: random.uint32() });
  return trace.flatMap((truth) => {
    const seen = random.uniform() < ERROR_RATE ? random.pick(symbols) : truth;
    const margin = (): number => 10 + 30 * random.uniform();
    if ("independent" in group) return group.independent.map((name) => (seen.includes(name) ? margin() : -margin()));
    return symbols.map((symbol) => (`${symbol}` === `${seen}` ? 0 : -margin()));
  });
}

/** Leaves out formulations whose arithmetic alone rules them out, to keep the run short. */
function formulationsFor(parts: DenseAutomaton[], batch: number, steps: number): string[] {
  const n = Math.max(...parts.map(({ final }) => final.data.length));
  const entries = parts.reduce((count, { delta }) => count + delta.data.filter((x) => x > 0).length, 0);
  const viable = {
    vector: n <= 70 || (n <= 130 && batch * steps <= 1000),
    matrix: n <= 16,
    tree: n <= 16 && (n <= 8 || batch <= 8),
    edges: n > 8,
    "straight-line": entries <= 700 && n <= 40,
  };
  return Object.keys(viable).filter((name) => viable[name as keyof typeof viable]);
}

export function chainCell({ name, group, claims }: Task, [batch, steps]: number[], variant: Variant = {}): Cell {
  const { precision = "f32", confident, ragged } = variant;
  const random = new Random(batch * steps);
  const width = "independent" in group ? group.independent.length : symbolsOf(group).length;
  const size = batch / claims.length;
  const claimOf = Array.from({ length: batch }, (_, b) => claims[Math.floor(b / size)]);
  const lengths = claimOf.map(() => (ragged ? random.between(steps / 4, steps) : steps));
  const logits = floats(precision, batch * steps * width).map(() => random.normal());
  if (confident)
    for (const [b, claim] of claimOf.entries())
      logits.set(confidentRows(claim, group, lengths[b], random), b * steps * width);

  const timeMajor = (first: number): FloatArray =>
    floats(precision, size * steps * width).map((_, i) => {
      const row = Math.floor(i / width);
      return logits[((first + (row % size)) * steps + Math.floor(row / size)) * width + (i % width)];
    });
  const parts = claims.map((claim, k) => ({
    ...denseAutomaton(claim, group, precision),
    logits: { data: timeMajor(k * size), shape: [steps, size, width] },
    lengths: { data: Int32Array.from(lengths.slice(k * size, (k + 1) * size)), shape: [size] },
  }));
  const job: ChainJob = {
    kind: "chain",
    precision,
    vocabulary: group,
    claims: claims.length > 1 ? claimOf : claims[0],
    logits: { data: logits, shape: [batch, steps, width] },
    lengths: ragged ? lengths : undefined,
    head: "independent" in group ? "sigmoid" : "softmax",
    parts,
    formulations: formulationsFor(parts, batch, steps),
  };
  const states = claims.length > 1 ? "" : ` (${compile(Object.values(claims[0])[0], group).stateCount})`;
  const notes = `${confident ? ", confident" : ""}${ragged ? ", ragged" : ""}`;
  const title = `${name}${states} ${batch}×${steps}`;
  const tolerance = precision === "f32" ? 2e-3 : 1e-8;
  return {
    name: title + notes,
    job,
    tolerance,
    kin: `${title} ${precision}`,
    warmUpSeconds: 0.4,
    firstWarmUpSeconds: batch > 32 ? 0.4 : 1,
  };
}

function matrixChainCell(n: number, batch: number, steps: number, resident: boolean): Cell {
  const random = new Random(n);
  const positive = (...shape: number[]) => ({
    data: new Float32Array(shape.reduce((a, b) => a * b)).map(() => (2 * random.uniform()) / n),
    shape,
  });
  const job: MatrixChainJob = {
    kind: "matrix-chain",
    v: positive(batch, n),
    matrices: positive(batch, steps, n, n),
    w: positive(batch, n),
    resident,
  };
  const kin = `n = ${n}, ${batch}×${steps}`;
  return { name: `${kin}, ${resident ? "resident" : "with copies"}`, kin, job, tolerance: 1e-3, warmUpSeconds: 0.4 };
}

export const chain: Suite = {
  title: "score with its gradient, f32: formula (states) trajectories×steps",
  *groups(quick) {
    if (quick) {
      yield [TASKS[0], TASKS[3]].map((task) => chainCell(task, SHAPES[2]));
      return;
    }
    for (const task of TASKS) {
      const confident = [SHAPES[2], SHAPES[4]].map((shape) => chainCell(task, shape, { confident: true }));
      yield [...SHAPES.map((shape) => chainCell(task, shape)), ...confident];
    }
    yield [SHAPES[1], SHAPES[2], SHAPES[4]].map((shape) => chainCell(MIXED, shape, { ragged: true }));
  },
};

export const chainInDoubles: Suite = {
  title: "score with its gradient, f64",
  *groups(quick) {
    if (!quick)
      yield [TASKS[0], TASKS[1], TASKS[3], TASKS[6]].map((task) => chainCell(task, SHAPES[2], { precision: "f64" }));
  },
};

export const matrixChain: Suite = {
  title: "logMatrixChain with its gradient, f32",
  *groups(quick) {
    if (quick) return;
    const sizes = [
      [4, 1024],
      [16, 256],
      [64, 32],
    ];
    yield [true, false].flatMap((resident) => sizes.map(([n, batch]) => matrixChainCell(n, batch, 20, resident)));
  },
};
