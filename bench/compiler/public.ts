/** Times many formulas, read from standard input, as `run_spot.py` does for Spot. */
import { readFileSync } from "node:fs";
import { compile, TempogradError, type Vocabulary } from "tempograd";

export interface Job {
  formulas: { formula: string; vocabulary?: Vocabulary }[];
  /** Seconds for each. */
  budget: number;
}

/** Null for a formula that was refused. */
export type Timed = { seconds: number; satisfiable: boolean } | null;

/** Formulas up to this length warm the engine up, for this many seconds in all. */
const SHORT = 1000;
const WARM_UP = 1;
/** One pause must not decide a figure, so there are this many calls unless they have already taken this many seconds. */
const LEAST_CALLS = 5;
const LONG = 0.1;

function time({ formula, vocabulary }: Job["formulas"][number], budget: number): Timed {
  const times: number[] = [];
  try {
    for (let spent = 0; ; ) {
      const start = performance.now();
      // Giving limits bypasses the caches, and leaves the defaults.
      const pfsa = compile(formula, vocabulary, { limits: {} });
      spent += times[times.push((performance.now() - start) / 1000) - 1];
      if (spent < budget || (times.length < LEAST_CALLS && spent < LONG)) continue;
      const warm = times.slice(times.length >> 1).sort((a, b) => a - b);
      return { seconds: warm[warm.length >> 1], satisfiable: !pfsa.failed[pfsa.start] };
    }
  } catch (error) {
    if (error instanceof TempogradError && error.code === "limit") return null;
    throw error;
  }
}

const { formulas, budget }: Job = JSON.parse(readFileSync(0, "utf8"));
const short = formulas.filter(({ formula }) => formula.length <= SHORT);
for (const one of short) time(one, WARM_UP / short.length);
console.log(JSON.stringify(formulas.map((one) => time(one, budget))));
