import { readFileSync } from "node:fs";
import type { Vocabulary } from "tempograd";

export interface Case {
  name: string;
  /** Each is timed alone. */
  formulas: string[];
  vocabulary?: Vocabulary;
}

const names = (count: number): string[] => Array.from({ length: count }, (_, i) => `p${i}`);
const classes = (count: number): Vocabulary => ({ exclusive: [...names(count), "other"] });
const each = (count: number, rule: (name: string, i: number) => string): string => names(count).map(rule).join(" & ");
const stops = (count: number, eventually = "F"): string =>
  `${names(count)
    .map((name) => `${eventually}(${name}`)
    .join(" & ")}${")".repeat(count)}`;
const one = (name: string, formula: string, vocabulary?: Vocabulary): Case => ({
  name,
  formulas: [formula],
  vocabulary,
});

const THESIS = [
  "F_0.01(a & F_0.01 b)",
  "F(K & F B)",
  "G_0.01 !g & F_0.01 b",
  "G_0.01 !(g | b)",
  "F_0.01 G_0.01 g",
  "F_0.01(2 & F_0.01 0)",
  "F_0.01(0 | 1)",
  "G_0.01(0 | 1)",
];

function conformanceFormulas(source: string): string[] {
  const lines = readFileSync("test/conformance/ltlf.jsonl", "utf8").trim().split("\n");
  return lines.map((line) => JSON.parse(line)).flatMap((entry) => (entry.source === source ? [entry.formula] : []));
}

const scaled = (times: number): Case[] => [
  one(`${40 * times} ordered stops`, stops(40 * times), classes(40 * times)),
  one(`G !(p0 or … or p${200 * times - 1})`, `G !(${names(200 * times).join(" | ")})`),
  one(`any of ${1000 * times} classes`, `F(${names(1000 * times).join(" | ")})`, classes(1000 * times)),
  one(`G(a -> F[0..${500 * times}] b)`, `G(a -> F[0..${500 * times}] b)`),
  one(`phases of ${200 * times} runs`, `phases(${names(200 * times)})`, classes(200 * times)),
];

export const CASES: Case[] = [
  { name: "the thesis's formulas", formulas: THESIS },
  { name: "55 Dwyer patterns", formulas: conformanceFormulas("dac-patterns") },
  { name: "250 random formulas", formulas: conformanceFormulas("random") },
  ...scaled(1),
  one(
    "a rule for each of 1000 classes",
    each(1000, (name, i) => `G(${name} -> WX p${(i + 1) % 1000})`),
    classes(1000),
  ),
  one(
    "10 conjoined F_0.01",
    each(10, (name) => `F_0.01 ${name}`),
  ),
  one("F_0.01 nested 8 deep", stops(8, "F_0.01")),
  one(
    "10 conjoined F",
    each(10, (name) => `F ${name}`),
  ),
  one("G(p <-> X[10] q)", "G(p <-> X[10] q)"),
  one("16 nested U", names(16).join(" U ")),
  ...scaled(10),
];

/** Each is past a limit. */
export const REFUSALS: Case[] = [
  one("F_0.01 nested 20 deep", stops(20, "F_0.01")),
  one(
    "30 conjoined F",
    each(30, (name) => `F ${name}`),
  ),
  one(
    "20 conjoined F_0.01",
    each(20, (name) => `F_0.01 ${name}`),
  ),
  one("G(p <-> X[30] q)", "G(p <-> X[30] q)"),
  one("G(p <-> Y[30] q)", "G(p <-> Y[30] q)"),
  one(
    "6 deadlines of 50 steps",
    each(6, (name) => `G(${name} -> F[0..50] done_${name})`),
  ),
  one(
    "9 counts of runs",
    each(9, (name) => `exactly(5, ${name}, runs)`),
  ),
  one("X[1000000000] a", "X[1000000000] a"),
  one("phases of 200 independent names", `phases(${names(200)})`),
];
