import type { Duration, Formula } from "./formula.ts";
import { ATOM, operatorOf, PREFIX, quoteName, SYNTAX } from "./syntax.ts";

const REPETITIONS: Record<string, string> = { "0,1": "?", "0,": "*", "1,": "+" };

function range([from, to]: readonly [Duration, Duration], separator: string): string {
  return `${from}${separator}${to === Infinity ? "" : to}`;
}

/** A range, or one number if its ends are equal. */
function shortRange(ends: readonly [Duration, Duration], separator: string): string {
  return ends[0] === ends[1] ? String(ends[0]) : range(ends, separator);
}

function spell({ op, expiry, bounds, times }: Formula): string {
  const [spelling] = SYNTAX[op].spellings.split(" ", 1);
  const ends = times ?? bounds;
  if (!ends) return expiry > 0 ? `${spelling}_${expiry}` : spelling;
  return `${spelling}[${SYNTAX[op].bounds === "count" ? ends[0] : range(ends, "..")}]`;
}

/** Joins with `+`, which shares its operands where `Array.join` would copy them at each level of a deep formula. */
function joined(texts: readonly string[], separator: string): string {
  return texts.reduce((whole, text) => whole + separator + text);
}

function printAtom(formula: Formula, texts: readonly string[]): string {
  const { op, operands, automaton, counted } = formula;
  const ends = (formula.times ?? formula.bounds) as readonly [Duration, Duration];
  if (automaton) return `(${automaton.formula ?? `an automaton of ${automaton.stateCount} states`})`;
  if (op === "phases" || op === "sequence") return `${op === "phases" ? op : ""}(${joined(texts, ", ")})`;
  if (SYNTAX[op].counts) return `${op}(${ends[0]}, ${texts[0]}${counted === "runs" ? ", runs" : ""})`;
  if (op !== "repeat" && op !== "lasting") return op;
  const [inner] = operands;
  const body = SYNTAX[inner.op].precedence < ATOM || inner.op === "repeat" ? `(${texts[0]})` : texts[0];
  if (op === "lasting") return `${body}[${shortRange(ends, "..")}]`;
  return body + (REPETITIONS[range(ends, ",")] ?? `{${shortRange(ends, ",")}}`);
}

/**
 * A formula's text, with each infix operand in parentheses so that a reader need not know the precedence.
 * In a formula with past operators, a name such as `S` is quoted, since it could be read as one of them.
 */
export function print(whole: Formula, hasPast: boolean): string {
  return whole.fold<string>((formula, texts) => {
    const { op, operands, name } = formula;
    const { precedence } = SYNTAX[op];
    if (op === "name") return name === "" ? "…" : hasPast && operatorOf(name) ? `"${name}"` : quoteName(name);
    if (precedence === ATOM) return printAtom(formula, texts);
    const loose = operands.map((operand) => SYNTAX[operand.op].precedence < PREFIX);
    const wrapped = texts.map((text, i) => (loose[i] ? `(${text})` : text));
    if (precedence === PREFIX) return spell(formula) + (op === "not" || loose[0] ? "" : " ") + wrapped[0];
    return joined(wrapped, ` ${spell(formula)} `);
  });
}
