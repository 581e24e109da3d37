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
function truthsOf(formula: Formula, operands: Truths[], trace: Trace, expired: (t: number) => boolean): Truths {
  const { op, bounds } = formula;
  const { length } = trace;
  const [a, b] = operands;
  const each = (truth: (t: number) => boolean): Truths => trace.map((_, t) => truth(t));
  const [from, to] = bounds ?? [1, 1];
  const somewhere = (): Truths => each((t) => a.slice(t + from, t + to + 1).includes(true));
  const throughout = (): Truths => each((t) => !a.slice(t + from, t + to + 1).includes(false));
  const rules: Record<typeof op, () => Truths> = {
    true: () => each(() => true),
    false: () => each(() => false),
    last: () => each((t) => t === length - 1),
    name: () => each((t) => trace[t].some((name) => name.normalize() === formula.name)),
    not: () => each((t) => !a[t]),
    and: () => each((t) => operands.every((truths) => truths[t])),
    or: () => each((t) => operands.some((truths) => truths[t])),
    xor: () => each((t) => operands.filter((truths) => truths[t]).length % 2 === 1),
    implies: () => each((t) => !a[t] || b[t]),
    iff: () => each((t) => a[t] === b[t]),
    next: somewhere,
    weakNext: throughout,
    eventually: bounds ? somewhere : () => unfold(length, false, (t, later) => a[t] || (!expired(t) && later)),
    always: bounds ? throughout : () => unfold(length, true, (t, later) => a[t] && (expired(t) || later)),
    until: () => unfold(length, false, (t, later) => b[t] || (a[t] && !expired(t) && later)),
    release: () => unfold(length, true, (t, later) => b[t] && (a[t] || expired(t) || later)),
    strongRelease: () => unfold(length, false, (t, later) => b[t] && (a[t] || (!expired(t) && later))),
    weakUntil: () => unfold(length, true, (t, later) => b[t] || (a[t] && (expired(t) || later))),
    // A run either goes on, or hands over to the rest. The last hands over to the end of the trace.
    phases: () =>
      operands.reduceRight(
        (rest, run) => unfold(length, false, (t, later) => run[t] && (later || rest[t + 1] === true)),
        [...each(() => false), true],
      ),
  };
  return rules[op]();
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
  let total = 0;
  for (let outcome = 0; outcome < 2 ** ticks; outcome++) {
    let chance = 1;
    let tick = 0;
    const [holds] = formula.fold<Truths>((part, operands) => {
      const expired = part.expiry > 0 ? trace.map(() => ((outcome >> tick++) & 1) === 1) : [];
      for (const expires of expired) chance *= expires ? part.expiry : 1 - part.expiry;
      return truthsOf(part, operands, trace, (t) => expired[t] === true);
    });
    if (holds) total += chance;
  }
  return total;
}
