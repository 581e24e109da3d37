import { DEFAULT_LIMITS } from "../automata/limits.ts";
import type { Trace } from "../check.ts";
import { TempogradError } from "../errors.ts";
import type { Formula } from "../gltl/formula.ts";
import { readFormula } from "../gltl/read.ts";
import { SYNTAX } from "../gltl/syntax.ts";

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

/** For each step at which a part of a pattern could begin, the steps just past where it could then end. */
type Spans = Set<number>[];

function runSpans(body: Truths, [least, most]: readonly [number, number]): Spans {
  return [...body, false].map((_, from) => {
    const ends = new Set<number>();
    for (let end = from; end - from <= most && (end === from || body[end - 1]); end++) {
      if (end - from >= least) ends.add(end);
    }
    return ends;
  });
}

function followedBy(first: Spans, second: Spans): Spans {
  return first.map((middles) => new Set([...middles].flatMap((middle) => [...second[middle]])));
}

function spansOf({ op, operands: written, bounds }: Formula, operands: (Truths | Spans)[]): Spans {
  const [least, most] = bounds ?? [1, 1];
  if (op === "lasting") return runSpans(operands[0] as Truths, [least, most]);
  const parts = operands.map((part, i) =>
    SYNTAX[written[i].op].pattern ? (part as Spans) : runSpans(part as Truths, [1, Infinity]),
  );
  if (op !== "repeat") return parts.reduce(followedBy);
  const [part] = parts;
  const all: Spans = part.map(() => new Set());
  let repeated: Spans = part.map((_, from) => new Set([from]));
  // More repetitions than steps add nothing but empty ones.
  const enough = Math.min(least, part.length);
  for (let count = 0; count <= Math.min(most, part.length); count++, repeated = followedBy(repeated, part)) {
    if (count >= enough) for (const [from, ends] of repeated.entries()) for (const end of ends) all[from].add(end);
  }
  return all;
}

/** Whether `b` holds between `from` and `to` steps away in one direction, and `a` on each step before that one. */
function reaches(a: Truths, b: Truths, t: number, direction: 1 | -1, [from, to]: readonly [number, number]): boolean {
  for (let steps = 0, at = t; steps <= to && at >= 0 && at < b.length; steps++, at += direction) {
    if (steps >= from && b[at]) return true;
    if (!a[at]) break;
  }
  return false;
}

/** Each operator's meaning, written as the manual gives it and sharing nothing with the compiler. */
function truthsOf(formula: Formula, operands: Truths[], trace: Trace, expired: Truths): Truths {
  const { op, bounds } = formula;
  const { length } = trace;
  const [a, b] = operands;
  const each = (truth: (t: number) => boolean): Truths => trace.map((_, t) => truth(t));
  const [from, to] = bounds ?? (SYNTAX[op].bounds === "count" ? [1, 1] : [0, Infinity]);
  const opposite = (truths: Truths): Truths => truths.map((truth) => !truth);
  const within = (direction: 1 | -1, left: Truths, right: Truths): Truths =>
    each((t) => reaches(left, right, t, direction, [from, to]));
  const countFrom = (t: number): number =>
    a.filter((truth, i) => i >= t && truth && (formula.counted === "steps" || i === t || !a[i - 1])).length;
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
      if (bounds) return within(1, a, b);
      return unfold(length, false, (t, later) => b[t] || (a[t] && !expired[t] && later));
    case "release":
      if (bounds) return opposite(within(1, opposite(a), opposite(b)));
      return unfold(length, true, (t, later) => b[t] && (a[t] || expired[t] || later));
    case "strongRelease":
      return unfold(length, false, (t, later) => b[t] && (a[t] || (!expired[t] && later)));
    case "weakUntil":
      return unfold(length, true, (t, later) => b[t] || (a[t] && (expired[t] || later)));
    case "yesterday":
    case "once":
      return within(
        -1,
        each(() => true),
        a,
      );
    case "weakYesterday":
    case "historically":
      return opposite(
        within(
          -1,
          each(() => true),
          opposite(a),
        ),
      );
    case "since":
      return within(-1, a, b);
    case "triggered":
      return opposite(within(-1, opposite(a), opposite(b)));
    case "atLeast":
      return each((t) => countFrom(t) >= from);
    case "atMost":
      return each((t) => countFrom(t) <= from);
    case "exactly":
      return each((t) => countFrom(t) === from);
    default:
      throw new TempogradError("bad-value", "An automaton cannot be evaluated directly. Use check.");
  }
}

/** The number of operators with an expiry. */
export function clockCount(formula: Formula): number {
  return formula.fold<number>(({ expiry }, counts) => counts.reduce((sum, count) => sum + count, Number(expiry > 0)));
}

/** P(satisfies) without an automaton, by listing every way in which the clocks can expire. For small cases only. */
export function evaluateDirectly(
  text: string | Formula,
  trace: Trace,
  { rate }: { readonly rate?: number } = {},
): number {
  const formula = readFormula(text, undefined, DEFAULT_LIMITS, rate);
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
    const [holds] = formula.fold<Truths | Spans>((part, operands) => {
      if (SYNTAX[part.op].pattern) return spansOf(part, operands);
      if (part.op === "phases")
        return spansOf(part, operands)
          .slice(0, -1)
          .map((ends) => ends.has(trace.length));
      const expired = part.expiry > 0 ? trace.map(() => ((outcome >> tick++) & 1) === 1) : [];
      for (const expires of expired) chance *= expires ? part.expiry : 1 - part.expiry;
      return truthsOf(part, operands as Truths[], steps, expired);
    });
    if (holds) total += chance;
  }
  return total;
}
