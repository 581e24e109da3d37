import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { type ErrorCode, TempogradError } from "../errors.ts";
import { printable, show, suggest } from "../text.ts";
import type { Details, Operator } from "./formula.ts";
import { keywordIn, operatorOf, RUN_TOGETHER, SYNTAX, startsExpiry, wordAt } from "./syntax.ts";

export interface Token {
  readonly kind: Operator | "(" | ")" | "," | "end";
  readonly at: number;
  readonly details?: Details;
}

const SPACE = /\s*/y;
const SYMBOL = /\\mathcal\{U\}|\\\p{L}+|<[-=]>|[-=]>|<>|\[\]|&&|\|\||./suy;
const EXPIRY = /_(?:\{\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*\}|(\d+(?:\.\d+)?(?:e[-+]?\d+)?))/iy;
const BOUNDS = /\[\s*(\d+)\s*(?:\.\.\s*(\d+)\s*)?\]/y;
/** Characters of context on each side of a caret. */
const CONTEXT = 50;

const HINTS: [RegExp, string][] = [
  [/^["“”'`]/, 'Put a name between two straight double quotes: "living room".'],
  [/^\[/, "Step bounds touch their operator, and take no expiry: X[3] a, F[2..5] a, G[0..3] a."],
  [/^[.{]/, "Only F, G, U, R, W and M take an expiry, as in F_0.01 a. Put a name with other characters in quotes."],
  [/^\\/, "A LaTeX command takes all the letters that follow it, so put a space before a name."],
  [/^/, 'Put a name with spaces or punctuation in quotes: "living-room".'],
];

/** The text around `at`, and under it a caret. */
function excerpt(text: string, at: number): string {
  const clean = (part: string): string => printable(part.replace(/\s/g, " "));
  const before = (at > CONTEXT ? "…" : "") + clean(text.slice(Math.max(0, at - CONTEXT), at));
  const after = clean(text.slice(at, at + CONTEXT)) + (at + CONTEXT < text.length ? "…" : "");
  // Marks take no column of a terminal, and East Asian letters two.
  const columns = before.replace(/\p{M}/gu, "").replace(/[\u2e80-\ud7a3]/g, "  ");
  return `  ${before}${after}\n  ${" ".repeat([...columns].length)}^`;
}

/** Reads a formula's text one token at a time. */
export class Lexer {
  readonly #text: string;
  readonly #vocabulary: ResolvedVocabulary | undefined;
  #at = 0;

  constructor(text: string, vocabulary: ResolvedVocabulary | undefined) {
    this.#text = text;
    this.#vocabulary = vocabulary;
  }

  fail(at: number, message: string, code: ErrorCode = "syntax"): never {
    throw new TempogradError(code, `${message}\n${excerpt(this.#text, at)}`);
  }

  /** The token that was read last, for a message. */
  describe({ kind, at }: Token): string {
    return kind === "end" ? "the end of the formula" : show(this.#text.slice(at, this.#at));
  }

  next(): Token {
    const text = this.#text;
    SPACE.lastIndex = this.#at;
    SPACE.test(text);
    const at = SPACE.lastIndex;
    const first = text[at];
    this.#at = at + 1;
    if (at === text.length) return { kind: "end", at };
    if (first === "(" || first === ")" || first === ",") return { kind: first, at };
    if (first === '"') return this.#quoted(at);
    this.#at = at;
    const word = wordAt(text, at);
    if (word) return this.#word(word, at);
    const [symbol] = this.#match(SYMBOL) as RegExpExecArray;
    const op = operatorOf(symbol);
    if (op) return this.#operator(op, at);
    return this.fail(at, `Unexpected ${show(symbol)}. ${HINTS.find(([start]) => start.test(symbol))?.[1]}`);
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.#text);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }

  #quoted(at: number): Token {
    const text = this.#text;
    let close = text.indexOf('"', at + 1);
    while (close >= 0 && text[close + 1] === '"') close = text.indexOf('"', close + 2);
    if (close < 0) this.fail(at, "This quote is never closed.");
    if (close === at + 1) this.fail(at, "A name cannot be empty.");
    this.#at = close + 1;
    return this.#name(text.slice(at + 1, close).replaceAll('""', '"'), at);
  }

  #word(word: string, at: number): Token {
    const keyword = keywordIn(word, this.#text, at);
    this.#at = at + (keyword ?? word).length;
    if (keyword === undefined) {
      if (RUN_TOGETHER.test(word) && !this.#vocabulary?.find(word)) {
        const spaced = [...word].join(" ");
        this.fail(at, `${show(word)} is ambiguous. Write ${spaced} for operators, or quote it for a proposition.`);
      }
      return this.#name(word, at);
    }
    const op = operatorOf(keyword) as Operator;
    if (this.#vocabulary?.find(keyword)) {
      const spellings = SYNTAX[op].spellings.split(" ");
      const other = [...spellings, op.toUpperCase()].find((text) => operatorOf(text) && !this.#vocabulary?.find(text));
      const advice = other ? `, and ${other} for the keyword` : "; for the keyword, rename the proposition";
      this.fail(
        at,
        `${keyword} is both a keyword and a declared name. Write "${keyword}" in quotes for the name${advice}.`,
      );
    }
    return this.#operator(op, at);
  }

  #name(name: string, at: number): Token {
    const vocabulary = this.#vocabulary;
    if (vocabulary && !vocabulary.find(name)) {
      this.fail(at, `${show(name)} is not in the vocabulary. ${suggest(name, vocabulary.names)}`, "unknown-name");
    }
    return { kind: "name", at, details: { name: name.normalize() } };
  }

  #operator(kind: Operator, at: number): Token {
    const text = this.#text;
    const { expires, bounds } = SYNTAX[kind];
    if (expires && startsExpiry(text, this.#at)) return { kind, at, details: { expiry: this.#expiry() } };
    if (kind === "next" && text.startsWith("[!]", this.#at)) this.#at += 3;
    else if (bounds && text[this.#at] === "[" && text[this.#at + 1] !== "]") {
      return { kind, at, details: { bounds: this.#bounds(bounds === "range") } };
    }
    return { kind, at };
  }

  #expiry(): number {
    const at = this.#at + 1;
    const match = this.#match(EXPIRY);
    if (!match) return this.fail(at, "An expiry is a number from 0 up to 1, as in F_{0.01} a.");
    if (match[2] && wordAt(this.#text, this.#at)) {
      this.fail(this.#at, "Put a space after an expiry, as in F_0.01 a. If this is all one name, put it in quotes.");
    }
    if (match[2] && this.#text[this.#at] === ",") this.fail(this.#at, "Write an expiry with a point: F_0.01 a.");
    const digits = match[1] ?? match[2];
    const expiry = Number(digits);
    if (expiry >= 1) {
      const advice = "To allow n steps, write F[0..n]; if this is a name, put it in quotes.";
      this.fail(at, `An expiry is a chance for each step, below 1, not ${show(expiry)}. ${advice}`);
    }
    if (expiry === 0 && /^[0.]*[1-9]/.test(digits)) this.fail(at, "This expiry is too small to represent.");
    return expiry;
  }

  #bounds(range: boolean): [number, number] {
    const at = this.#at;
    const match = this.#match(BOUNDS);
    if (!match || range !== (match[2] !== undefined)) {
      return this.fail(at, "Step bounds are whole numbers, as in X[3] a, F[2..5] a and G[0..3] a.");
    }
    const from = Number(match[1]);
    const to = Number(match[2] ?? from);
    if (!Number.isSafeInteger(to)) this.fail(at, "This step bound is too large.", "limit");
    if (from > to) this.fail(at, "The lower step bound comes first, as in F[2..5] a.");
    if (startsExpiry(this.#text, this.#at)) this.fail(this.#at, "An operator with step bounds takes no expiry.");
    return [from, to];
  }
}
