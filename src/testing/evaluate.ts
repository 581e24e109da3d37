import type { Trace } from "../check.ts";
import { TempogradError } from "../errors.ts";
import type { Formula } from "../gltl/formula.ts";
import { parse } from "../gltl/parse.ts";

/** The most clocks × steps to enumerate. */
const MOST_TICKS = 20;

/** A formula's truth at each step. */
type Truths = boolean[];

/** Solves a rule that looks one step ahead, from the last step back. Past the end, its value is `beyond`. */
function unfold(length: number, beyond: boolean, rule: (t: number, later: boolean) => boolean): Truths {
  const truths = Array<boolean>(length);
  for (let t = length - 1; t >= 0; t--) truths[t] = rule(t, truths[t + 1] ?? beyond);
  return truths;
}

/** Each operator's meaning, written as the manual gives it and sharing nothing with the compiler. */
function truthsOf(formula: Formula, operands: Truths[], trace: Trace, expired: Truths): Truths {
  const { op, bounds } = formula;
  const { length } = trace;
  const [a, b] = operands;
  const each = (truth: (t: number) => boolean): Truths => trace.map((_, t) => truth(t));
  const [from, to] = bounds ?? [1, 1];
  switch (op) {
    case "true":
    case "false":
      return each(() => op === "true");
    case "last":
      return each((t) => t === length - 1);
    case "name":
      return each((t) => trace[t].includes(formula.name));
    case "not":
      return each((t) => !a[t]);
    case "and":
      return each((t) => operands.every((truths) => truths[t]));
    case "or":
      return each((t) => operands.some((truths) => truths[t]));
    case "xor":
      return each((t) => operands.filter((truths) => truths[t]).length % 2 === 1);
    case "implies":
      return each((t) => !a[t] || b[t]);
    case "iff":
      return each((t) => a[t] === b[t]);
    case "next":
    case "eventually":
      if (bounds || op === "next") return each((t) => a.slice(t + from, t + to + 1).includes(true));
      return unfold(length, false, (t, later) => a[t] || (!expired[t] && later));
    case "weakNext":
    case "always":
      if (bounds || op === "weakNext") return each((t) => !a.slice(t + from, t + to + 1).includes(false));
      return unfold(length, true, (t, later) => a[t] && (expired[t] || later));
    case "until":
      return unfold(length, false, (t, later) => b[t] || (a[t] && !expired[t] && later));
    case "release":
      return unfold(length, true, (t, later) => b[t] && (a[t] || expired[t] || later));
    case "strongRelease":
      return unfold(length, false, (t, later) => b[t] && (a[t] || (!expired[t] && later)));
    case "weakUntil":
      return unfold(length, true, (t, later) => b[t] || (a[t] && (expired[t] || later)));
    case "phases":
      // A run either goes on, or hands over to the rest. The last hands over to the end of the trace.
      return operands.reduceRight(
        (rest, run) => unfold(length, false, (t, later) => run[t] && (later || rest[t + 1] === true)),
        [...each(() => false), true],
      );
  }
}

/** The number of operators with an expiry. */
export function clockCount(formula: Formula): number {
  return formula.fold<number>(({ expiry }, counts) => counts.reduce((sum, count) => sum + count, Number(expiry > 0)));
}

/** P(satisfies) without an automaton, by listing every way in which the clocks can expire. For small cases only. */
export function evaluateDirectly(text: string | Formula, trace: Trace): number {
  const formula = typeof text === "string" ? parse(text) : text;
  if (trace.length === 0) throw new TempogradError("empty", "The trace is empty. It needs at least one step.");
  const ticks = clockCount(formula) * trace.length;
  if (ticks > MOST_TICKS) {
    throw new TempogradError(
      "limit",
      `Clocks × steps is ${ticks}, and at most ${MOST_TICKS} can be enumerated. Use check.`,
    );
  }
  const steps = trace.map((names) => names.map((name) => name.normalize()));
  let total = 0;
  for (let outcome = 0; outcome < 2 ** ticks; outcome++) {
    let chance = 1;
    let tick = 0;
    const [holds] = formula.fold<Truths>((part, operands) => {
      const expired = part.expiry > 0 ? trace.map(() => ((outcome >> tick++) & 1) === 1) : [];
      for (const expires of expired) chance *= expires ? part.expiry : 1 - part.expiry;
      return truthsOf(part, operands, steps, expired);
    });
    if (holds) total += chance;
  }
  return total;
}
