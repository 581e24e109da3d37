import { type Diagram, type Diagrams, FALSE, TRUE } from "../automata/diagrams.ts";
import { Formula, negated, type Operator } from "./formula.ts";
import type { Progression } from "./progression.ts";

type Unary = "eventually" | "always";

/** The operand of an F or a G that never expires. */
interface Body {
  readonly diagram: Diagram;
  readonly formula: Formula;
}

/** Applies a constant or a Boolean connective. Any other operator gives undefined. */
export function propositional(diagrams: Diagrams, op: Operator, operands: readonly Diagram[]): Diagram | undefined {
  const [a, b] = operands;
  if (op === "true" || op === "false") return op === "true" ? TRUE : FALSE;
  if (op === "not") return diagrams.not(a);
  if (op === "and" || op === "or" || op === "xor") return diagrams.join(op, operands);
  if (op === "implies") return diagrams.ite(a, b, TRUE);
  return op === "iff" ? diagrams.ite(a, b, diagrams.not(b)) : undefined;
}

/** Reduces every operator to negation, strong next and until. */
class Translation {
  readonly #progression: Progression;
  readonly #bodies = { eventually: new Map<Diagram, Body>(), always: new Map<Diagram, Body>() };

  constructor(progression: Progression) {
    this.#progression = progression;
  }

  of(formula: Formula, operands: Diagram[]): Diagram {
    const progression = this.#progression;
    const { diagrams } = progression;
    const { op, expiry, bounds } = formula;
    const [a, b] = operands;
    switch (op) {
      case "last":
        return diagrams.not(progression.next(TRUE, negated(formula)));
      case "name":
        return progression.proposition(formula.name);
      case "and":
      case "or":
        return this.#connect(op, operands);
      case "next":
      case "weakNext":
        return this.#bounded(a, formula.operands[0], bounds ?? [1, 1], op === "weakNext");
      case "eventually":
      case "always":
        return bounds ? this.#bounded(a, formula.operands[0], bounds, op === "always") : this.#unary(op, a, formula);
      case "until":
        return progression.until(a, b, expiry, formula);
      case "strongRelease":
        return progression.until(b, diagrams.and(a, b), expiry, formula);
      case "release":
        return this.#notUntil(a, b, formula);
      case "weakUntil":
        return this.#notUntil(b, diagrams.or(a, b), formula);
      case "phases":
        return this.#phases(operands, formula.operands);
      default:
        return propositional(diagrams, op, operands) as Diagram;
    }
  }

  /** `left R right`, which is ¬(¬left U ¬right) under the same clock. */
  #notUntil(left: Diagram, right: Diagram, formula: Formula): Diagram {
    const { diagrams } = this.#progression;
    return diagrams.not(
      this.#progression.until(diagrams.not(left), diagrams.not(right), formula.expiry, negated(formula)),
    );
  }

  #unary(op: Unary, body: Diagram, formula: Formula): Diagram {
    const { expiry, operands } = formula;
    const diagram =
      op === "always" ? this.#notUntil(FALSE, body, formula) : this.#progression.until(TRUE, body, expiry, formula);
    // One that subsumes part of its operand, such as G F a, is smaller when it stays apart.
    const plain = this.#progression.diagrams.isTest(diagram);
    if (expiry === 0 && plain) this.#bodies[op].set(diagram, { diagram: body, formula: operands[0] });
    return diagram;
  }

  /** Joins `G a & G b` into `G(a & b)` and `F a | F b` into `F(a | b)`, so that a thousand rules are one obligation. */
  #connect(op: "and" | "or", operands: Diagram[]): Diagram {
    const { diagrams } = this.#progression;
    const unary = op === "and" ? "always" : "eventually";
    const known = this.#bodies[unary];
    const alike = operands.filter((operand) => known.has(operand));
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

  /** `F[from..to] body`, or if `weak` its dual, `G[from..to] body`. */
  #bounded(body: Diagram, written: Formula, [from, to]: readonly [number, number], weak: boolean): Diagram {
    const { diagrams } = this.#progression;
    const wanted = weak ? diagrams.not(body) : body;
    let diagram = wanted;
    for (let steps = 1; steps <= to && diagram !== FALSE; steps++) {
      const first = Math.max(1, steps - (to - from));
      const op = first === steps ? (weak ? "weakNext" : "next") : weak ? "always" : "eventually";
      const label = new Formula(op, [written], steps > 1 ? { bounds: [first, steps] } : {});
      diagram = this.#progression.next(diagram, weak ? negated(label) : label);
      if (steps <= to - from) diagram = diagrams.or(wanted, diagram);
      diagrams.budget.spend(1);
    }
    return weak ? diagrams.not(diagram) : diagram;
  }

  /** phases(φ) is G φ, and phases(φ, rest…) is φ & X(φ U phases(rest…)). */
  #phases(runs: Diagram[], written: readonly Formula[]): Diagram {
    const progression = this.#progression;
    const last = runs.length - 1;
    let diagram = this.#unary("always", runs[last], new Formula("always", [written[last]]));
    for (let i = last - 1; i >= 0; i--) {
      // Labels are cut short anyway, and whole copies of a long list would take quadratic time.
      const label = new Formula("until", [written[i], new Formula("phases", written.slice(i + 1, i + 65))]);
      const staying = progression.until(runs[i], diagram, 0, label);
      diagram = progression.diagrams.and(runs[i], progression.next(staying, new Formula("next", [label])));
    }
    return diagram;
  }
}

/** A formula as a diagram over propositions and obligations. */
export function translate(formula: Formula, progression: Progression): Diagram {
  const translation = new Translation(progression);
  return formula.fold<Diagram>((part, operands) => translation.of(part, operands));
}
