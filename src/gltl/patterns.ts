/** The patterns of `phases`, and the one walk that unrolls them, for the compiler and for alignment alike. */
import type { Budget } from "../automata/limits.ts";
import { Formula } from "./formula.ts";

/** A part of a pattern. `Body` is what stands for the formula that holds throughout a run. */
export class Pattern<Body> {
  readonly written: Formula;
  /** For a run. */
  readonly body: Body | undefined;
  /** For a group its items, and for a repetition the one that is repeated. */
  readonly parts: readonly Pattern<Body>[];
  /** Bounds on a run's length, or on the number of repetitions. */
  readonly least: number;
  readonly most: number;
  readonly mayBeEmpty: boolean;

  /** Each operand is a pattern or, for a plain run, its body. */
  constructor(written: Formula, operands: readonly (Body | Pattern<Body>)[], isRun = written.op === "lasting") {
    const { op, bounds } = written;
    const [least, most] = op === "lasting" || op === "repeat" ? (bounds as [number, number]) : [1, Infinity];
    this.written = written;
    this.body = isRun ? (operands[0] as Body) : undefined;
    this.parts = isRun
      ? []
      : operands.map((part, i) => (part instanceof Pattern ? part : new Pattern(written.operands[i], [part], true)));
    this.least = least;
    this.most = most;
    this.mayBeEmpty = least === 0 || (!isRun && this.parts.every((part) => part.mayBeEmpty));
  }
}

/** The items that remain to be matched, as a linked list, for labels. */
export interface Remainder {
  readonly item: Formula;
  readonly next: Remainder | undefined;
}

/** What can follow a part of a pattern: any of the runs in `start` or, if `mayEnd`, the end of the trajectory. */
export interface Continuation<Start> {
  readonly start: Start;
  readonly mayEnd: boolean;
  readonly remainder: Remainder | undefined;
}

/** Builds something from the runs of a pattern, last run first. A `Start` stands for a set of runs that can begin. */
export interface RunBuilder<Body, Start> {
  readonly none: Start;
  either(first: Start, second: Start): Start;
  /** One run of at least one step. */
  run(run: Pattern<Body>, then: Continuation<Start>): Start;
  /** A stand-in for the start of a repeated group, and a function that says what it stood for. */
  loop(remainder: Remainder): [standIn: Start, define: (start: Start) => void];
}

/** The work charged for each copy of a part. */
const PART_COST = 10;

type Call<Body, Start> = readonly [part: Pattern<Body>, then: Continuation<Start>];
type Walk<Body, Start> = Generator<Call<Body, Start>, Start, Start>;

function* walkGroup<Body, Start>(
  { parts }: Pattern<Body>,
  then: Continuation<Start>,
  builder: RunBuilder<Body, Start>,
): Walk<Body, Start> {
  let own = builder.none;
  for (let i = parts.length - 1; i >= 0; i--) {
    const { mayBeEmpty, written } = parts[i];
    const start = yield [parts[i], then];
    own = mayBeEmpty ? builder.either(start, own) : start;
    then = {
      start: mayBeEmpty ? builder.either(start, then.start) : start,
      mayEnd: mayBeEmpty && then.mayEnd,
      remainder: { item: written, next: then.remainder },
    };
  }
  return own;
}

/** Makes a copy for each repetition, the last first. Without an upper bound, the last copy loops. */
function* walkRepetition<Body, Start>(
  pattern: Pattern<Body>,
  then: Continuation<Start>,
  builder: RunBuilder<Body, Start>,
): Walk<Body, Start> {
  const { most, written, parts } = pattern;
  const least = pattern.mayBeEmpty ? 0 : pattern.least;
  const after = (done: number): Remainder => ({
    item: new Formula("repeat", written.operands, { bounds: [Math.max(0, least - done), most - done] }),
    next: then.remainder,
  });
  let done = most < Infinity ? most : Math.max(1, least);
  if (done === 0) return builder.none;
  let start: Start;
  if (most < Infinity) start = yield [parts[0], then];
  else {
    const [again, define] = builder.loop(after(0));
    start = yield [parts[0], { start: builder.either(again, then.start), mayEnd: then.mayEnd, remainder: after(done) }];
    define(start);
  }
  while (--done > 0) {
    const isEnough = done >= least;
    const next = isEnough ? builder.either(start, then.start) : start;
    start = yield [parts[0], { start: next, mayEnd: isEnough && then.mayEnd, remainder: after(done) }];
  }
  return start;
}

/** The runs with which a whole pattern can begin. It keeps its own stack, since groups can nest deeply. */
export function unroll<Body, Start>(whole: Pattern<Body>, builder: RunBuilder<Body, Start>, budget: Budget): Start {
  const walks = [walkGroup(whole, { start: builder.none, mayEnd: true, remainder: undefined }, builder)];
  let start = builder.none;
  while (walks.length > 0) {
    const step = walks[walks.length - 1].next(start);
    if (step.done) {
      walks.pop();
      start = step.value;
      continue;
    }
    const [part, then] = step.value;
    budget.spend(PART_COST);
    if (part.parts.length === 0) start = part.most > 0 ? builder.run(part, then) : builder.none;
    else walks.push((part.written.op === "repeat" ? walkRepetition : walkGroup)(part, then, builder));
  }
  return start;
}

/** The most items in a label. Labels are cut short anyway, and whole copies of a long list would take quadratic time. */
const MOST_SHOWN = 64;

export function phasesOf(remainder: Remainder): Formula {
  const items: Formula[] = [];
  for (let rest: Remainder | undefined = remainder; rest && items.length < MOST_SHOWN; rest = rest.next)
    items.push(rest.item);
  return new Formula("phases", items);
}
