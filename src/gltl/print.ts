import type { Formula } from "./formula.ts";
import { ATOM, PREFIX, quoteName, SYNTAX } from "./syntax.ts";

function spell({ op, expiry, bounds }: Formula): string {
  const [spelling] = SYNTAX[op].spellings.split(" ", 1);
  if (!bounds) return expiry > 0 ? `${spelling}_${expiry}` : spelling;
  return `${spelling}[${SYNTAX[op].bounds === "count" ? bounds[0] : bounds.join("..")}]`;
}

/** Joins with `+`, which shares its operands where `Array.join` would copy them at each level of a deep formula. */
function joined(texts: readonly string[], separator: string): string {
  return texts.reduce((whole, text) => whole + separator + text);
}

/** A formula's text, with each infix operand in parentheses so that a reader need not know the precedence. */
export function print(whole: Formula): string {
  return whole.fold<string>((formula, texts) => {
    const { op, operands } = formula;
    const { precedence } = SYNTAX[op];
    if (op === "name") return formula.name ? quoteName(formula.name) : "…";
    if (op === "phases") return `phases(${joined(texts, ", ")})`;
    if (precedence === ATOM) return op;
    const loose = operands.map((operand) => SYNTAX[operand.op].precedence < PREFIX);
    const wrapped = texts.map((text, i) => (loose[i] ? `(${text})` : text));
    if (precedence === PREFIX) return spell(formula) + (op === "not" || loose[0] ? "" : " ") + wrapped[0];
    return joined(wrapped, ` ${spell(formula)} `);
  });
}
