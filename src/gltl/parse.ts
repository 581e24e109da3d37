import { Budget, type Limits } from "../automata/limits.ts";
import { type ResolvedVocabulary, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import { type CompileOptions, inSteps, readCompileOptions } from "./durations.ts";
import { type Counted, Formula, type Operator } from "./formula.ts";
import { Lexer, type Token } from "./lexer.ts";
import { ATOM, PREFIX, SYNTAX } from "./syntax.ts";

/** An operator or an open parenthesis that awaits its last operand. Parentheses have precedence 0. */
interface Pending {
  readonly token: Token;
  readonly precedence: number;
  /** Whether it is `phases(`, or a parenthesis that begins an item of it, and so can hold a group. */
  readonly inPattern: boolean;
  operandCount: number;
}

/** Whether a token is followed by operands in parentheses. */
function isCall({ kind, details }: Token): boolean {
  return kind === "phases" || details?.counted !== undefined;
}

const ONLY_IN_PHASES = {
  ",": "A comma belongs only in phases(…), between runs. For both, write &.",
  lasting: "A length belongs only in phases(…), after a run. Step bounds touch their operator, as in F[2..5] a.",
  repeat: "A repetition belongs only in phases(…), after a run or a group. For a name with this sign, use quotes.",
};

/** Operator-precedence parsing, with its own stacks so that no nesting can overflow the call stack. */
export function parseWithin(text: string, vocabulary: ResolvedVocabulary | undefined, limits: Limits): Formula {
  const budget = new Budget(limits);
  budget.check("size", text.length);
  const lexer: Lexer = new Lexer(text, vocabulary);
  const operands: Formula[] = [];
  const pending: Pending[] = [];
  const open = (token: Token, precedence: number, operandCount: number): void => {
    const inPattern =
      token.kind === "phases" || (token.kind === "(" && pending.length > 0 && pending[pending.length - 1].inPattern);
    const depth = pending.push({ token, precedence, inPattern, operandCount });
    if (depth > limits.nesting) budget.check("nesting", depth);
  };
  const close = (counted?: Counted): void => {
    const { token, operandCount } = pending.pop() as Pending;
    if (token.kind === "(" && operandCount === 1) return;
    const op = token.kind === "(" ? "sequence" : (token.kind as Operator);
    const own = operandCount === 1 ? [operands.pop() as Formula] : operands.splice(-operandCount);
    operands.push(new Formula(op, own, counted ? { ...token.details, counted } : token.details));
  };

  for (;;) {
    let token = lexer.next(true);
    for (; token.precedence !== ATOM || isCall(token); token = lexer.next(true)) {
      if (token.kind === "phases" && lexer.next(true).kind !== "(") {
        lexer.fail(token.at, "phases takes its runs in parentheses: phases(walk, sit). As a name, it needs quotes.");
      }
      if (token.kind === "(" || isCall(token)) open(token, 0, 1);
      else if (token.precedence === PREFIX) open(token, PREFIX, 1);
      else lexer.fail(token.at, `Expected a proposition or a formula, but found ${lexer.describe(token)}.`);
    }
    operands.push(new Formula(token.kind as Operator, [], token.details));

    for (;;) {
      const before = token.kind;
      token = lexer.next(false);
      const { kind, at } = token;
      const isSuffix = kind === "repeat" || kind === "lasting";
      const precedence = token.precedence;
      if (precedence >= PREFIX || kind === "(") {
        const advice = "Join formulas with an operator, and put a name with spaces in quotes.";
        lexer.fail(at, `Expected an operator such as & or U, but found ${lexer.describe(token)}. ${advice}`);
      }
      while (pending.length > 0 && pending[pending.length - 1].precedence > precedence) close();
      const inner = pending.at(-1);
      if (kind === "end") return inner ? lexer.fail(inner.token.at, "This parenthesis is never closed.") : operands[0];
      if (kind === ")" || (kind === "," && inner?.token.details?.counted)) {
        if (!inner) lexer.fail(at, "This parenthesis was never opened.");
        const counted = kind === "," ? lexer.counted() : undefined;
        if (counted === "runs" && inner.token.details?.times) lexer.fail(at, "Runs are counted without a unit.");
        close(counted);
        continue;
      }
      const followsPattern = SYNTAX[operands[operands.length - 1].op].pattern;
      if ((isSuffix || kind === ",") && !inner?.inPattern) lexer.fail(at, ONLY_IN_PHASES[kind]);
      if (isSuffix) {
        if (kind === "lasting" && followsPattern) lexer.fail(at, "A length follows one run, as in walk[10..40]{3}.");
        if (before === "repeat") lexer.fail(at, "To repeat a repetition, put it in parentheses: (walk{2})?.");
        operands.push(new Formula(kind, [operands.pop() as Formula], token.details));
        continue;
      }
      if (kind !== "," && followsPattern) {
        lexer.fail(
          at,
          "Only a comma can follow a group, a length or a repetition. For a choice of runs, write (a | b)?.",
        );
      }
      if (inner && (kind === "," || (inner.token.kind === kind && SYNTAX[kind].variadic))) inner.operandCount++;
      else open(token, precedence, 2);
      break;
    }
  }
}

/** Reads a formula. With a vocabulary, its names must all be there. With a rate, its times become steps. */
export function parse(text: string, vocabulary?: Vocabulary | ResolvedVocabulary, options?: CompileOptions): Formula {
  if (typeof text !== "string") throw new TempogradError("syntax", `parse takes a formula's text, not ${show(text)}.`);
  const resolved = vocabulary === undefined ? undefined : resolveVocabulary(vocabulary);
  const { limits, rate } = readCompileOptions("parse", options);
  const formula = parseWithin(text, resolved, limits);
  return rate === undefined ? formula : inSteps(formula, rate);
}
