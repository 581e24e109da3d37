/** The compiler beside Spot's ltlf2dfa: npm run bench:compiler -- [--python PYTHON_WITH_SPOT] [--match TEXT] */
import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";
import { parse } from "../src/gltl/parse.ts";
import { CASES, type Case, REFUSALS } from "./compiler/cases.ts";
import type { Measured } from "./compiler/ours.ts";
import { toSpot } from "./compiler/spot.ts";
import { nodeCommand } from "./harness/contestants.ts";
import { showBytes, showRatio, showSeconds, table } from "./harness/tables.ts";

const { values: options } = parseArgs({
  options: {
    python: { type: "string", default: "" },
    match: { type: "string", default: "" },
    patience: { type: "string", default: "10" },
  },
});
const [node, script] = nodeCommand("bench/compiler", "ours");
const wanted = ({ name }: Case): boolean => new RegExp(options.match).test(name);
const geometricMean = (values: number[]): number =>
  values.reduce((product, x) => product * x ** (1 / values.length), 1);

function ours(one: Case): Measured {
  const { stdout, stderr, status } = spawnSync(node, [script], { input: JSON.stringify(one), encoding: "utf8" });
  if (status !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}

/** For each formula, the faster of Spot's two translations; infinite if neither finishes. */
function spot({ formulas, vocabulary }: Case): number[] | undefined {
  if (!options.python || formulas.some((formula) => formula.includes("_0."))) return undefined;
  const input = JSON.stringify(formulas.map((formula) => toSpot(parse(formula), vocabulary)));
  const times = ["direct", "compositional"].map((translation): number[] => {
    const timeout = 1000 * Number(options.patience);
    const run = spawnSync(options.python, ["bench/compiler/run_spot.py", translation], {
      input,
      timeout,
      killSignal: "SIGKILL",
    });
    if (run.signal) return formulas.map(() => Number.POSITIVE_INFINITY);
    if (run.status !== 0) throw run.error ?? new Error(String(run.stderr));
    return JSON.parse(String(run.stdout));
  });
  return formulas.map((_, i) => Math.min(times[0][i], times[1][i]));
}

function row(one: Case): string[] {
  const { states, firstCompile, firstScore, peakBytes, warm } = ours(one);
  const theirs = spot(one);
  const several = one.formulas.length > 1;
  const leads = theirs?.map((seconds, i) => seconds / warm[i]) ?? [];
  const worst = several ? ` (worst ${showRatio(Math.min(...leads))})` : "";
  let peer = ["", ""];
  if (theirs?.every(Number.isFinite))
    peer = [showSeconds(geometricMean(theirs)), showRatio(geometricMean(leads)) + worst];
  else if (theirs) peer = [`none in ${options.patience} s`, ""];
  return [
    one.name,
    several ? "" : String(states ?? "refused"),
    showSeconds(firstCompile),
    showSeconds(firstScore),
    showBytes(peakBytes),
    showSeconds(geometricMean(warm)) + (several ? ` (worst ${showSeconds(Math.max(...warm))})` : ""),
    ...peer,
  ];
}

function refusal(one: Case): string[] {
  const { states, firstCompile, peakBytes } = ours(one);
  return [one.name, states ? "not refused" : showSeconds(firstCompile), showBytes(peakBytes)];
}

if (!options.python) console.log("Pass --python with a Python that has Spot (conda-forge's spot) to add it.");
const header = ["", "states", "first compile", "with first score", "peak memory", "warm compile", "Spot", "lead"];
console.log(table(header, CASES.filter(wanted).map(row)));
console.log(`\n${table(["past a limit", "refused in", "peak memory"], REFUSALS.filter(wanted).map(refusal))}`);
