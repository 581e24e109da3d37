import type { Alphabet } from "../automata/alphabet.ts";
import { type Diagram, type Diagrams, FALSE, TRUE } from "../automata/diagrams.ts";
import type { Budget } from "../automata/limits.ts";
import { EXPIRING, Formula, negated, type Operator, PAST, reachOf } from "./formula.ts";
import { type Continuation, Pattern, phasesOf, type Remainder, type RunBuilder, unroll } from "./patterns.ts";
import { type Label, Progression } from "./progression.ts";
import { DUALS, SYNTAX } from "./syntax.ts";

type Unary = "eventually" | "always";

/** The operand of an F or a G that never expires. */
interface Body {
  readonly diagram: Diagram;
  readonly formula: Formula;
}

/** Applies a constant or a Boolean connective. Any other operator gives undefined. */
export function propositional(diagrams: Diagrams, op: Operator, operands: readonly Diagram[]): Diagram | undefined {
  if (op === "true" || op === "false") return op === "true" ? TRUE : FALSE;
  if (op === "not") return diagrams.not(operands[0]);
  if (op === "and" || op === "or" || op === "xor") return diagrams.join(op, operands);
  if (op === "implies") return diagrams.ite(operands[0], operands[1], TRUE);
  return op === "iff" ? diagrams.ite(operands[0], operands[1], diagrams.not(operands[1])) : undefined;
}

/** A progression with room for a formula's clocks and memories. */
export function progressionFor(formula: Formula, alphabet: Alphabet, budget: Budget, subsumes = true): Progression {
  let clocks = 0;
  let memories = 0;
  if (formula.features & (EXPIRING | PAST)) {
    formula.fold<void>((part) => {
      const [from, to] = reachOf(part);
      if (part.expiry > 0) clocks++;
      if (SYNTAX[part.op].past)
        memories += from + 1 + (to > from && to < Infinity ? (to - from).toString(2).length : 0);
    });
  }
  return new Progression(alphabet, clocks, memories, budget, subsumes);
}

function negating(label: Label, isNegated = true): Label {
  return isNegated ? () => negated(label()) : label;
}

function prefixed(op: Operator, label: Label): Label {
  return () => new Formula(op, [label()]);
}

/** What is one step away, when that step has `[from, to]` of a bounded operator left. */
function stepLabel(formula: Formula, from: number, to: number): Formula {
  const { op, operands } = formula;
  const isWeak = DUALS.has(op);
  const step = SYNTAX[op].past ? (isWeak ? "weakYesterday" : "yesterday") : isWeak ? "weakNext" : "next";
  if (operands.length > 1)
    return new Formula(step, [to === 0 ? operands[1] : new Formula(op, operands, { bounds: [from, to] })]);
  return new Formula(from === to ? step : op, operands, to > 0 ? { bounds: [from + 1, to + 1] } : {});
}

/** Reduces every operator to the obligations of a `Progression`. */
export class Translation implements RunBuilder<Diagram, Diagram> {
  readonly none = FALSE;
  readonly #progression: Progression;
  readonly #diagrams: Diagrams;
  readonly #bodies = { eventually: new Map<Diagram, Body>(), always: new Map<Diagram, Body>() };

  constructor(progression: Progression) {
    this.#progression = progression;
    this.#diagrams = progression.diagrams;
  }

  /** A formula as a diagram over propositions and obligations. */
  of(formula: Formula): Diagram {
    const apply = (part: Formula, operands: (Diagram | Pattern<Diagram>)[]): Diagram | Pattern<Diagram> =>
      this.#apply(part, operands as Diagram[]);
    return formula.fold(apply, !this.#progression.subsumes) as Diagram;
  }

  either(first: Diagram, second: Diagram): Diagram {
    return this.#diagrams.or(first, second);
  }

  loop(remainder: Remainder): [Diagram, (start: Diagram) => void] {
    const loop = this.#progression.alias(() => phasesOf(remainder));
    const define = (start: Diagram): void => {
      loop.right = start;
    };
    return [loop.diagram, define];
  }

  /** A run of φ without bounds is φ & X(φ U rest), or φ & WX(φ W rest) if the trajectory may end with it. */
  run(run: Pattern<Diagram>, { start, mayEnd, remainder }: Continuation<Diagram>): Diagram {
    const diagrams = this.#diagrams;
    const body = run.body as Diagram;
    const written = run.written.op === "lasting" ? run.written.operands[0] : run.written;
    const least = Math.max(1, run.least);
    const left = (done: number): Formula => {
      if (done === run.most) return remainder ? phasesOf(remainder) : new Formula("false");
      const item = new Formula("lasting", [written], { bounds: [Math.max(0, least - done), run.most - done] });
      return phasesOf({ item, next: remainder });
    };
    let done = run.most;
    let rest = start;
    if (done === Infinity) {
      done = least;
      const label = (): Formula =>
        remainder
          ? new Formula(mayEnd ? "weakUntil" : "until", [written, phasesOf(remainder)])
          : new Formula("always", [written]);
      rest = mayEnd
        ? this.#release(start, diagrams.or(body, start), 0, label)
        : this.#progression.until(body, start, 0, label);
    }
    for (; done > 0; done--) {
      const steps = done;
      const isWeak = mayEnd && steps >= least;
      const label = prefixed(isWeak ? "weakNext" : "next", () => left(steps));
      rest = diagrams.and(body, isWeak ? this.#weakNext(rest, label) : this.#progression.next(rest, label));
      if (done > least) rest = diagrams.or(start, rest);
      diagrams.budget.spend(1);
    }
    return rest;
  }

  #apply(formula: Formula, operands: Diagram[]): Diagram | Pattern<Diagram> {
    const progression = this.#progression;
    const diagrams = this.#diagrams;
    const { op, expiry, bounds } = formula;
    if (op === "name") return progression.proposition(formula.name);
    if (op === "and" || op === "or") return this.#connect(op, operands);
    if (SYNTAX[op].propositional) return propositional(diagrams, op, operands) as Diagram;
    const label = (): Formula => formula;
    const a = operands[0];
    const b = operands[operands.length - 1];
    switch (op) {
      case "next":
      case "weakNext": {
        if (bounds) return this.#bounded(formula, operands);
        const inner = (): Formula => formula.operands[0];
        return op === "next" ? progression.next(a, label, inner) : this.#weakNext(a, label, inner);
      }
      case "last":
        return this.#weakNext(FALSE, label);
      case "eventually":
      case "always":
        return bounds ? this.#bounded(formula, operands) : this.#unary(op, a, formula);
      case "until":
        return bounds ? this.#bounded(formula, operands) : progression.until(a, b, expiry, label);
      case "release":
        return bounds ? this.#bounded(formula, operands) : this.#release(a, b, expiry, label);
      case "strongRelease":
        return progression.until(b, diagrams.and(a, b), expiry, label);
      case "weakUntil":
        return this.#release(b, diagrams.or(a, b), expiry, label);
      case "atLeast":
      case "atMost":
      case "exactly":
        return this.#count(formula, a);
      case "phases":
        return unroll(new Pattern<Diagram>(formula, operands), this, diagrams.budget);
      default:
        return SYNTAX[op].pattern ? new Pattern<Diagram>(formula, operands) : this.#bounded(formula, operands);
    }
  }

  #weakNext(right: Diagram, label: Label, rightLabel?: Label): Diagram {
    const diagrams = this.#diagrams;
    return diagrams.not(
      this.#progression.next(diagrams.not(right), negating(label), rightLabel && negating(rightLabel)),
    );
  }

  /** `left R right`, which is ¬(¬left U ¬right) under the same clock. */
  #release(left: Diagram, right: Diagram, expiry: number, label: Label): Diagram {
    const diagrams = this.#diagrams;
    return diagrams.not(this.#progression.until(diagrams.not(left), diagrams.not(right), expiry, negating(label)));
  }

  #unary(op: Unary, body: Diagram, formula: Formula): Diagram {
    const { expiry, operands } = formula;
    const label = (): Formula => formula;
    const [inner] = operands;
    // G F φ and F G φ both say that φ holds on the final step, so nothing else is ever pending.
    if (inner.op === (op === "always" ? "eventually" : "always") && expiry + inner.expiry === 0 && !inner.bounds) {
      const last = this.#weakNext(FALSE, () => new Formula("last"));
      return this.#progression.until(TRUE, this.#diagrams.and(last, body), 0, label);
    }
    const diagram =
      op === "always" ? this.#release(FALSE, body, expiry, label) : this.#progression.until(TRUE, body, expiry, label);
    // One that subsumes part of its operand, such as G(a | F b), is smaller when it stays apart.
    if (expiry === 0 && this.#diagrams.isTest(diagram))
      this.#bodies[op].set(diagram, { diagram: body, formula: inner });
    return diagram;
  }

  /** Joins `G a & G b` into `G(a & b)` and `F a | F b` into `F(a | b)`, so that a thousand rules are one obligation. */
  #connect(op: "and" | "or", operands: Diagram[]): Diagram {
    const diagrams = this.#diagrams;
    const unary = op === "and" ? "always" : "eventually";
    const known = this.#bodies[unary];
    const alike = known.size < 2 ? [] : operands.filter((operand) => known.has(operand));
    if (alike.length < 2) return diagrams.join(op, operands);
    const bodies = alike.map((operand) => known.get(operand) as Body);
    const others = operands.filter((operand) => !known.has(operand));
    const body = diagrams.join(
      op,
      bodies.map(({ diagram }) => diagram),
    );
    const label = new Formula(
      op,
      bodies.map(({ formula }) => formula),
    );
    return diagrams.join(op, [...others, this.#unary(unary, body, new Formula(unary, [label]))]);
  }

  /**
   * An operator with step bounds, or a past operator. Each is `left U[from..to] right`, its mirror image with S, or the
   * dual of one of those, and is written out a step at a time from the furthest.
   */
  #bounded(formula: Formula, operands: readonly Diagram[]): Diagram {
    const progression = this.#progression;
    const diagrams = this.#diagrams;
    const { op } = formula;
    const { past } = SYNTAX[op];
    const isDual = DUALS.has(op);
    const [from, to] = reachOf(formula);
    const signed = (diagram: Diagram): Diagram => (isDual ? diagrams.not(diagram) : diagram);
    const left = operands.length > 1 ? signed(operands[0]) : TRUE;
    const right = signed(operands[operands.length - 1]);
    const away = (step: number): Label =>
      negating(() => stepLabel(formula, Math.max(0, from - step), to - step), isDual);
    let diagram = right;
    if (to === Infinity) {
      const endless = negating(() => new Formula(op, formula.operands), isDual);
      if (past) diagram = diagrams.or(right, diagrams.and(left, progression.remember(left, right, away(from + 1))));
      else diagram = progression.until(left, right, 0, endless);
    }
    if (past && to > from && to < Infinity)
      diagram = diagrams.or(right, diagrams.and(left, progression.rememberFor(to - from, left, right, away(from + 1))));
    for (let step = past || to === Infinity ? from : to; step > 0 && diagram !== FALSE; step--) {
      const beside = past ? progression.remember(FALSE, diagram, away(step)) : progression.next(diagram, away(step));
      diagram = diagrams.and(left, beside);
      if (step > from) diagram = diagrams.or(right, diagram);
      diagrams.budget.spend(1);
    }
    return signed(diagram);
  }

  /** At least n steps is !φ U (φ & X at least n − 1), and at least n runs is F(φ & F(!φ & at least n − 1)). */
  #count({ op, operands, bounds, counted }: Formula, body: Diagram): Diagram {
    const progression = this.#progression;
    const diagrams = this.#diagrams;
    const [count] = bounds as readonly [number, number];
    const atLeast =
      (n: number): Label =>
      () =>
        new Formula("atLeast", operands, { bounds: [n, n], counted });
    let enough = TRUE;
    let more = progression.until(TRUE, body, 0, atLeast(1));
    for (let n = 1; n <= count && enough !== FALSE; n++) {
      enough = more;
      const afterGap = (): Formula =>
        new Formula("eventually", [new Formula("and", [negated(operands[0]), atLeast(n)()])]);
      const later =
        counted === "runs"
          ? progression.until(TRUE, diagrams.and(diagrams.not(body), enough), 0, afterGap)
          : progression.next(enough, prefixed("next", atLeast(n)));
      more = progression.until(
        counted === "runs" ? TRUE : diagrams.not(body),
        diagrams.and(body, later),
        0,
        atLeast(n + 1),
      );
      diagrams.budget.spend(1);
    }
    return op === "atLeast" ? enough : diagrams.ite(more, FALSE, op === "exactly" ? enough : TRUE);
  }
}
