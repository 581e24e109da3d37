import type { Formula } from "./formula.ts";

/** A formula, or with `holds` false its negation. */
export interface Literal {
  readonly formula: Formula;
  readonly holds: boolean;
}

/** The parts whose conjunction is the formula or, with `holds` false, its negation. They share no clock. */
export function conjuncts(whole: Formula, holds: boolean): Literal[] {
  const parts: Literal[] = [];
  const pending: Literal[] = [{ formula: whole, holds }];
  for (let part = pending.pop(); part; part = pending.pop()) {
    const { formula, holds } = part;
    const { op, operands } = formula;
    if (op === "not") pending.push({ formula: operands[0], holds: !holds });
    else if (op === "implies" && !holds)
      pending.push({ formula: operands[1], holds }, { formula: operands[0], holds: true });
    else if (op !== (holds ? "and" : "or")) parts.push(part);
    else for (let i = operands.length - 1; i >= 0; i--) pending.push({ formula: operands[i], holds });
  }
  return parts;
}
