import { Budget, type LimitOptions, type Limits, resolveLimits } from "../automata/limits.ts";
import { type ResolvedVocabulary, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import { Formula, type Operator } from "./formula.ts";
import { Lexer, type Token } from "./lexer.ts";
import { ATOM, PREFIX, SYNTAX } from "./syntax.ts";

/** An operator or an open parenthesis that awaits its last operand. Parentheses have precedence 0. */
interface Pending {
  readonly token: Token;
  readonly precedence: number;
  operandCount: number;
}

function precedenceOf({ kind }: Token): number {
  return SYNTAX[kind as Operator]?.precedence ?? 0;
}

/** Operator-precedence parsing, with its own stacks so that no nesting can overflow the call stack. */
export function parseWithin(text: string, vocabulary: ResolvedVocabulary | undefined, limits: Limits): Formula {
  const budget = new Budget(limits);
  budget.check("size", text.length);
  const lexer: Lexer = new Lexer(text, vocabulary);
  const operands: Formula[] = [];
  const pending: Pending[] = [];
  const open = (token: Token, precedence: number, operandCount: number): void =>
    budget.check("nesting", pending.push({ token, precedence, operandCount }));
  const close = (): void => {
    const { token, operandCount } = pending.pop() as Pending;
    if (token.kind !== "(")
      operands.push(new Formula(token.kind as Operator, operands.splice(-operandCount), token.details));
  };

  for (;;) {
    let token = lexer.next();
    for (; token.kind === "phases" || precedenceOf(token) !== ATOM; token = lexer.next()) {
      if (token.kind === "phases" && lexer.next().kind !== "(") {
        lexer.fail(token.at, "phases takes its runs in parentheses: phases(walk, sit). As a name, it needs quotes.");
      }
      if (token.kind === "phases" || token.kind === "(") open(token, 0, 1);
      else if (precedenceOf(token) === PREFIX) open(token, PREFIX, 1);
      else lexer.fail(token.at, `Expected a proposition or a formula, but found ${lexer.describe(token)}.`);
    }
    operands.push(new Formula(token.kind as Operator, [], token.details));

    for (;;) {
      token = lexer.next();
      const precedence = precedenceOf(token);
      if (precedence >= PREFIX || token.kind === "(") {
        const advice = "Join formulas with an operator, and put a name with spaces in quotes.";
        lexer.fail(token.at, `Expected an operator such as & or U, but found ${lexer.describe(token)}. ${advice}`);
      }
      while (pending.length > 0 && pending[pending.length - 1].precedence > precedence) close();
      const inner = pending.at(-1);
      if (token.kind === "end")
        return inner ? lexer.fail(inner.token.at, "This parenthesis is never closed.") : operands[0];
      if (token.kind === ")") {
        if (!inner) lexer.fail(token.at, "This parenthesis was never opened.");
        close();
        continue;
      }
      const continued = token.kind === "," ? "phases" : SYNTAX[token.kind].variadic && token.kind;
      if (inner && inner.token.kind === continued) inner.operandCount++;
      else if (token.kind === ",") lexer.fail(token.at, "A comma belongs only in phases(…). For both, write &.");
      else open(token, precedence, 2);
      break;
    }
  }
}

/** Reads a formula. With a vocabulary, its names must all be there. */
export function parse(text: string, vocabulary?: Vocabulary | ResolvedVocabulary, options?: LimitOptions): Formula {
  if (typeof text !== "string") throw new TempogradError("syntax", `parse takes a formula's text, not ${show(text)}.`);
  const resolved = vocabulary === undefined ? undefined : resolveVocabulary(vocabulary);
  return parseWithin(text, resolved, resolveLimits("parse", options));
}
