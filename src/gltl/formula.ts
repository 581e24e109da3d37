import { print } from "./print.ts";

export type Operator =
  | "true"
  | "false"
  | "last"
  | "name"
  | "not"
  | "next"
  | "weakNext"
  | "eventually"
  | "always"
  | "until"
  | "release"
  | "weakUntil"
  | "strongRelease"
  | "and"
  | "xor"
  | "or"
  | "implies"
  | "iff"
  | "phases";

/** What an operator carries besides its operands. */
export interface Details {
  /** A proposition's name, in NFC. */
  readonly name?: string;
  /** ε: the chance that the operator's clock expires on each step. */
  readonly expiry?: number;
  /** Step bounds: `F[from..to]`, `G[from..to]`, or `X[from]` with both the same. */
  readonly bounds?: readonly [from: number, to: number];
}

/** A GLTL formula as it is written. One that is used twice in another counts as written twice, with its own clocks. */
export class Formula {
  readonly op: Operator;
  readonly operands: readonly Formula[];
  readonly name: string;
  readonly expiry: number;
  readonly bounds: readonly [from: number, to: number] | undefined;
  /** The number of operators and names. */
  readonly size: number;
  readonly depth: number;

  constructor(op: Operator, operands: readonly Formula[] = [], { name = "", expiry = 0, bounds }: Details = {}) {
    this.op = op;
    this.operands = operands;
    this.name = name;
    this.expiry = expiry;
    this.bounds = bounds;
    this.size = 1;
    this.depth = 0;
    for (const { size, depth } of operands) {
      this.size += size;
      this.depth = Math.max(this.depth, depth + 1);
    }
  }

  /** Computes a value from those of the operands, left to right, without recursion. */
  fold<T>(combine: (formula: Formula, operands: T[]) => T): T {
    const path: Formula[] = [this];
    const values: T[][] = [[]];
    for (;;) {
      const formula = path[path.length - 1];
      const operands = values[values.length - 1];
      if (operands.length < formula.operands.length) {
        path.push(formula.operands[operands.length]);
        values.push([]);
        continue;
      }
      const value = combine(formula, operands);
      path.pop();
      values.pop();
      if (path.length === 0) return value;
      values[values.length - 1].push(value);
    }
  }

  /** Text that parses back to the same formula. */
  toString(): string {
    return print(this);
  }
}

/** The propositions of a formula, in order of first mention. */
export function namesOf(formula: Formula): string[] {
  const names = new Set<string>();
  formula.fold<void>(({ op, name }) => {
    if (op === "name") names.add(name);
  });
  return [...names];
}

/** The formula with each proposition replaced. */
export function substitute(formula: Formula, replace: (name: string) => Formula): Formula {
  return formula.fold((part, operands) =>
    part.op === "name" ? replace(part.name) : new Formula(part.op, operands, part),
  );
}

export function negated(formula: Formula): Formula {
  return formula.op === "not" ? formula.operands[0] : new Formula("not", [formula]);
}
