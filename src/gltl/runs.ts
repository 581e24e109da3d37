import { Budget, DEFAULT_LIMITS } from "../automata/limits.ts";
import { Pfsa } from "../automata/pfsa.ts";
import { holds, type ResolvedVocabulary } from "../automata/vocabulary.ts";
import { type Claim, readClaim } from "./claim.ts";
import { FormulaSource } from "./compile.ts";
import { checkRate } from "./durations.ts";
import { type Formula, namesOf, TEMPORAL } from "./formula.ts";
import { Pattern, type RunBuilder, unroll } from "./patterns.ts";
import { readFormula } from "./read.ts";
import { conjuncts } from "./split.ts";
import { SYNTAX } from "./syntax.ts";

export interface Run {
  /** Whether a step can belong to the run, given each variable's value. Runs of equal formulas share one function. */
  readonly holds: (values: ArrayLike<number>) => boolean;
  /** What holds on each of its steps. */
  readonly formula: Formula;
  /** Bounds on its length in steps: `least` is at least 1, and `most` can be `Infinity`. */
  readonly least: number;
  readonly most: number;
}

/** A pattern's position (Glushkov) automaton. Runs are numbered in the order written, with repetitions unrolled. */
export interface RunGraph {
  readonly runs: Run[];
  /** The runs that can begin the trajectory, that can follow each run, and that can end the trajectory, all ascending. */
  readonly first: number[];
  readonly follow: number[][];
  readonly last: number[];
  /** Whether the claim says nothing more than the pattern. */
  readonly isWhole: boolean;
}

/** A set of runs: one run, or the union of some sets. */
type Runs = number | Runs[];

function predicateOf(formula: Formula, vocabulary: ResolvedVocabulary): Run["holds"] {
  const propositions = new Map(namesOf(formula).map((name) => [name, vocabulary.get(name)]));
  if (formula.op === "name") {
    const proposition = vocabulary.get(formula.name);
    return (values) => holds(proposition, values[proposition.variable]);
  }
  return (values) =>
    formula.fold<boolean>(({ op, name }, truths) => {
      const proposition = propositions.get(name);
      if (proposition) return holds(proposition, values[proposition.variable]);
      if (op === "not" || op === "implies") return !truths[0] || truths[1] === true;
      if (op === "iff") return truths[0] === truths[1];
      if (op === "xor") return truths.reduce((parity, truth) => parity !== truth);
      return op === "and" || op === "true" ? !truths.includes(false) : truths.includes(true);
    });
}

/** The pattern of a `phases` formula, if each of its runs reads only the present step. */
function plainPatternOf(formula: Formula): Pattern<Formula> | undefined {
  if (formula.op !== "phases") return undefined;
  let isPlain = true;
  const pattern = formula.fold<Formula | Pattern<Formula>>((part, operands) => {
    if (part === formula || SYNTAX[part.op].pattern) return new Pattern(part, operands);
    if (part.features & TEMPORAL) isPlain = false;
    return part;
  });
  return isPlain ? (pattern as Pattern<Formula>) : undefined;
}

/** The graph of the first `phases` pattern of propositional runs that a `satisfies` claim has as a conjunct, if any. */
export function runGraphOf(claim: Claim, vocabulary: ResolvedVocabulary, rate?: number): RunGraph | undefined {
  const { kind, subject } = readClaim(claim);
  const source = subject instanceof Pfsa ? subject.source instanceof FormulaSource && subject.source.formula : subject;
  if (kind !== "satisfies" || source === false) return undefined;
  const parts = conjuncts(readFormula(source, vocabulary, DEFAULT_LIMITS, checkRate(rate)), true);
  const [pattern] = parts.flatMap(({ formula, holds }) => (holds && plainPatternOf(formula)) || []);
  if (!pattern) return undefined;

  const budget = new Budget(DEFAULT_LIMITS, () => "Use fewer repetitions, or fewer optional runs in a row.");
  const predicates = new Map<string, Run["holds"]>();
  const made: { run: Run; next: Runs; mayEnd: boolean }[] = [];
  const builder: RunBuilder<Formula, Runs> = {
    none: [],
    either: (first, second) => [first, second],
    run({ body, least, most }, { start, mayEnd }) {
      const formula = body as Formula;
      const text = String(formula);
      budget.spend(formula.size);
      if (!predicates.has(text)) predicates.set(text, predicateOf(formula, vocabulary));
      const run = { holds: predicates.get(text) as Run["holds"], formula, least: Math.max(1, least), most };
      budget.check("states", made.push({ run, next: start, mayEnd }));
      return made.length - 1;
    },
    loop() {
      const standIn: Runs[] = [];
      return [standIn, (start) => standIn.push(start)];
    },
  };
  const start = unroll(pattern, builder, budget);

  let edgeCount = 0;
  // The runs were made last first.
  const list = (set: Runs): number[] => {
    const found = new Set([set]);
    const runs: number[] = [];
    for (const part of found) {
      if (typeof part === "number") runs.push(made.length - 1 - part);
      else for (const inner of part) found.add(inner);
    }
    edgeCount += runs.length;
    budget.check("edges", edgeCount);
    budget.spend(found.size);
    return runs.sort((a, b) => a - b);
  };
  made.reverse();
  return {
    runs: made.map(({ run }) => run),
    first: list(start),
    follow: made.map(({ next }) => list(next)),
    last: made.flatMap(({ mayEnd }, run) => (mayEnd ? [run] : [])),
    isWhole: parts.length === 1,
  };
}
