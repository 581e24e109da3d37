/** Evaluates a formula without expiries or patterns on a known trace, in time proportional to its size × the steps. */
import { type Formula, reachOf } from "./formula.ts";
import { DUALS, SYNTAX } from "./syntax.ts";

/** 1 for each step from which a formula holds, and 0 for the others. */
type Truths = Uint8Array;

const opposite = (truths: Truths): Truths => truths.map((truth) => 1 - truth);

/** `left U[from..to] right`, or for a past operator its mirror image. Only the nearest `right` that is far enough matters. */
function until(formula: Formula, left: Truths | undefined, right: Truths): Truths {
  const [from, to] = reachOf(formula);
  const { length } = right;
  const truths = new Uint8Array(length);
  const { past } = SYNTAX[formula.op];
  // i counts the steps from the end towards which the operator looks.
  for (let i = 0, goal = -2, failure = -1; i < length; i++) {
    const t = past ? i : length - 1 - i;
    if (left?.[t] === 0) failure = i;
    if (i >= from && right[past ? t - from : t + from]) goal = i - from;
    truths[t] = Number(goal >= failure && i - goal <= to);
  }
  return truths;
}

function counted({ op, bounds, counted }: Formula, body: Truths): Truths {
  const [wanted] = bounds as readonly [number, number];
  const truths = new Uint8Array(body.length);
  for (let t = body.length - 1, count = 0; t >= 0; t--) {
    if (counted === "steps" || !body[t + 1]) count += body[t];
    truths[t] = Number(count === wanted || op === (count > wanted ? "atLeast" : "atMost"));
  }
  return truths;
}

/** `stepsOf` lists the steps on which a name holds. */
export function holdsOn(whole: Formula, length: number, stepsOf: (name: string) => readonly number[]): boolean {
  const [holds] = whole.fold<Truths>((formula, operands) => {
    const { op } = formula;
    const [a, b] = operands;
    const both = (connect: (x: number, y: number) => number): Truths =>
      operands.reduce((first, second) => first.map((truth, t) => connect(truth, second[t])));
    if (!a) {
      const truths = new Uint8Array(length).fill(Number(op === "true"));
      for (const t of op === "name" ? stepsOf(formula.name) : op === "last" ? [length - 1] : []) truths[t] = 1;
      return truths;
    }
    if (op === "not") return opposite(a);
    if (op === "and") return both((x, y) => x & y);
    if (op === "or") return both((x, y) => x | y);
    if (op === "xor") return both((x, y) => x ^ y);
    if (op === "iff") return both((x, y) => 1 - (x ^ y));
    if (op === "implies") return both((x, y) => (1 - x) | y);
    if (op === "strongRelease")
      return until(
        formula,
        b,
        both((x, y) => x & y),
      );
    if (op === "weakUntil")
      return opposite(
        until(
          formula,
          opposite(b),
          both((x, y) => 1 - (x | y)),
        ),
      );
    if (SYNTAX[op].counts) return counted(formula, a);
    const left = b && a;
    return DUALS.has(op)
      ? opposite(until(formula, left && opposite(left), opposite(b ?? a)))
      : until(formula, left, b ?? a);
  });
  return holds === 1;
}
