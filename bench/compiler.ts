/** The compiler beside Spot's ltlf2dfa: npm run bench:compiler -- [--python PYTHON_WITH_SPOT] [--match TEXT] [--formulas FOLDER] */
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { parse } from "../src/gltl/parse.ts";
import { CASES, type Case, REFUSALS } from "./compiler/cases.ts";
import type { Measured } from "./compiler/ours.ts";
import type { Job, Timed } from "./compiler/public.ts";
import { toSpot } from "./compiler/spot.ts";
import { nodeCommand } from "./harness/contestants.ts";
import { showBytes, showRatio, showSeconds, table } from "./harness/tables.ts";

const { values: options } = parseArgs({
  options: {
    python: { type: "string", default: "" },
    match: { type: "string", default: "" },
    formulas: { type: "string", default: "" },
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

/** For each formula, the seconds of Spot's compositional translation and of the faster of its two; infinite if none finishes. */
function timeSpot({ formulas, budget }: Job): [compositional: number, faster: number][] {
  const texts = formulas.map(({ formula, vocabulary }) => toSpot(parse(formula), vocabulary));
  const input = JSON.stringify({ texts, budget, patience: Number(options.patience) });
  const run = spawnSync(options.python, ["bench/compiler/run_spot.py"], { input, encoding: "utf8" });
  if (run.status !== 0) throw run.error ?? new Error(run.stderr);
  const times: (number | null)[][] = JSON.parse(run.stdout);
  return times.map(([first, second]) => [first ?? Infinity, Math.min(first ?? Infinity, second ?? Infinity)]);
}

function spot({ formulas, vocabulary }: Case): number[] | undefined {
  if (!options.python || formulas.some((formula) => formula.includes("_0."))) return undefined;
  const job = {
    formulas: formulas.map((formula) => ({ formula, vocabulary })),
    budget: Math.max(0.005, 0.15 / formulas.length),
  };
  return timeSpot(job).map(([, faster]) => faster);
}

/** Races a file whose lines are JSON objects with `formula`, and perhaps its `exclusive` classes and `satisfiable`. */
function publicRow(file: string): string[] {
  const text = readFileSync(join(options.formulas, file), "utf8");
  const lines: { formula: string; exclusive?: string[]; satisfiable?: boolean }[] = JSON.parse(
    `[${text.trim().split("\n")}]`,
  );
  const job = {
    formulas: lines.map(({ formula, exclusive }) => ({ formula, vocabulary: exclusive && { exclusive } })),
    budget: 0.008,
  };
  const run = spawnSync(node, nodeCommand("bench/compiler", "public").slice(1), {
    input: JSON.stringify(job),
    encoding: "utf8",
  });
  if (run.status !== 0) throw new Error(run.stderr);
  const timed: Timed[] = JSON.parse(run.stdout);
  const wrong = timed.filter((one, i) => one && one.satisfiable === !(lines[i].satisfiable ?? one.satisfiable));
  const counts = [file, lines.length, timed.filter((one) => !one).length, wrong.length].map(String);
  const theirs = options.python ? timeSpot(job) : [];
  const against = (translation: number): string => {
    const pairs = theirs.map((times, i) => ({
      spot: times[translation],
      lead: times[translation] / (timed[i]?.seconds ?? Infinity),
    }));
    const finished = pairs.filter(({ spot }) => spot < Infinity);
    const slow = finished.filter(({ spot }) => spot > 1e-3).map(({ lead }) => lead);
    const tail = `worst ${showRatio(Math.min(...slow))}, ${slow.filter((lead) => lead < 0.5).length} of ${slow.length} under 0.5×`;
    return finished.length > 0
      ? `${showRatio(geometricMean(finished.map(({ lead }) => lead)))} (past 1 ms: ${tail})`
      : "";
  };
  return [...counts, against(1), against(0)];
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
if (options.formulas) {
  const header = ["", "formulas", "refused", "wrong", "lead on Spot's faster translation", "on its compositional one"];
  console.log(
    table(
      header,
      readdirSync(options.formulas)
        .filter((file) => file.endsWith(".jsonl"))
        .map(publicRow),
    ),
  );
} else {
  const header = ["", "states", "first compile", "with first score", "peak memory", "warm compile", "Spot", "lead"];
  console.log(table(header, CASES.filter(wanted).map(row)));
  console.log(`\n${table(["past a limit", "refused in", "peak memory"], REFUSALS.filter(wanted).map(refusal))}`);
}
