/** Splits formulas at their Boolean connectives. The parts share no clock, so on a known trace they are independent. */
import { Formula, negated, type Operator } from "./formula.ts";
import { SYNTAX } from "./syntax.ts";

/** A formula, or with `holds` false its negation. */
export interface Literal {
  readonly formula: Formula;
  readonly holds: boolean;
}

export function formulaOfLiteral({ formula, holds }: Literal): Formula {
  return holds ? formula : negated(formula);
}

/** Operators that distribute over a conjunction, when they hold and when they fail. */
const OVER_AND = new Set<Operator>(["always", "next", "weakNext", "historically"]);
const OVER_OR = new Set<Operator>(["eventually", "next", "weakNext", "once"]);
/** Each part of a distributed conjunction gets a copy of every operator around it, so few are passed. */
const MOST_PASSED = 4;

/**
 * The parts whose conjunction is the formula or, with `holds` false, its negation. With `distributes`, `G(a & b)` is
 * also split into `G a` and `G b`, and likewise its kin.
 */
export function conjuncts(whole: Formula, holds: boolean, distributes = false, passed = 0): Literal[] {
  const parts: Literal[] = [];
  const pending: Literal[] = [{ formula: whole, holds }];
  for (let part = pending.pop(); part; part = pending.pop()) {
    const { formula, holds } = part;
    const { op, operands } = formula;
    if (op === "not") pending.push({ formula: operands[0], holds: !holds });
    else if (op === "implies" && !holds)
      pending.push({ formula: operands[1], holds }, { formula: operands[0], holds: true });
    else if (op === (holds ? "and" : "or"))
      for (let i = operands.length - 1; i >= 0; i--) pending.push({ formula: operands[i], holds });
    else {
      const passes =
        distributes && passed < MOST_PASSED && formula.expiry === 0 && (holds ? OVER_AND : OVER_OR).has(op);
      const inner = passes ? conjuncts(operands[0], holds, true, passed + 1) : [];
      if (inner.length < 2) parts.push(part);
      else
        for (const one of inner)
          parts.push({
            formula: new Formula(op, [one.holds === holds ? one.formula : negated(one.formula)], formula),
            holds,
          });
    }
  }
  return parts;
}

export interface Split {
  readonly connective: "and" | "or" | "xor";
  readonly parts: readonly Literal[];
}

/** A literal as a connective of two or more others, or undefined if it is none. `G` and its kin are distributed last. */
export function split({ formula, holds }: Literal): Split | undefined {
  for (; formula.op === "not"; holds = !holds) [formula] = formula.operands;
  const { op, operands } = formula;
  if (op === "xor" || op === "iff") {
    const flipsFirst = holds !== (op === "xor");
    return {
      connective: "xor",
      parts: operands.map((operand, i) => ({ formula: operand, holds: i > 0 || !flipsFirst })),
    };
  }
  const distributes = !SYNTAX[op].propositional;
  if (distributes && !OVER_AND.has(op) && !OVER_OR.has(op)) return undefined;
  const all = conjuncts(formula, holds, distributes);
  if (all.length > 1) return { connective: "and", parts: all };
  const none = conjuncts(formula, !holds, distributes);
  return none.length > 1
    ? { connective: "or", parts: none.map((part) => ({ ...part, holds: !part.holds })) }
    : undefined;
}
