import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { type ErrorCode, TempogradError } from "../errors.ts";
import { printable, show, suggest } from "../text.ts";
import { boundsOf, DURATION, isReversed, readDuration } from "./durations.ts";
import type { Counted, Details, Duration, Operator } from "./formula.ts";
import {
  ATOM,
  isReserved,
  keywordIn,
  operatorOf,
  PREFIX,
  quoteName,
  RUN_TOGETHER,
  SYNTAX,
  startsExpiry,
  wordAt,
} from "./syntax.ts";

export interface Token {
  readonly kind: Operator | "(" | ")" | "," | "end";
  readonly at: number;
  /** 0 for punctuation and suffixes. */
  readonly precedence: number;
  readonly details: Details | undefined;
}

/** Every token has every field, so that reading one is fast. */
function tokenOf(kind: Token["kind"], at: number, precedence = 0, details?: Details): Token {
  return { kind, at, precedence, details };
}

const SPACE = /\s*/y;
const SYMBOL = /\\mathcal\{U\}|\\\p{L}+|<[-=]>|[-=]>|<>|\[\]|&&|\|\||./suy;
const EXPIRY = /_(?:\{\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*\}|(\d+(?:\.\d+)?(?:e[-+]?\d+)?))/iy;
const BOUNDS = new RegExp(`\\[\\s*(?:(${DURATION})\\s*)?(?:(\\.\\.)\\s*(?:(${DURATION})\\s*)?)?\\]`, "y");
const COUNT = new RegExp(`\\s*\\(\\s*(${DURATION})\\s*,`, "y");
const COUNTED = /\s*("?)(steps|runs)\1\s*\)/y;
const REPETITIONS = /[?*+]|\{\s*(?:(\d+)\s*)?(?:(,)\s*(?:(\d+)\s*)?)?\}/y;
const SHORT_REPETITIONS: Record<string, [number, number]> = { "?": [0, 1], "*": [0, Infinity], "+": [1, Infinity] };
const UNITS = "A time has the unit ms, s, min or h, and needs a rate.";
/** Characters of context on each side of a caret. */
const CONTEXT = 50;

const HINTS: [RegExp, string][] = [
  [/^["“”'`]/, 'Put a name between two straight double quotes: "living room".'],
  [/^\[/, "Step bounds touch their operator, and take no expiry: X[3] a, F[2..5] a, G[0..3] a."],
  [/^[?*+]/, "A repetition follows a run or a group in phases: phases(pause?, (up, down)+)."],
  [/^\{/, "A repetition is written {3}, {2,5} or {2,}, in phases. Only F, G, U, R, W and M take an expiry."],
  [/^\./, "Only F, G, U, R, W and M take an expiry, as in F_0.01 a. Put a name with other characters in quotes."],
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
  /** The words that were found to be names or keywords, since a long formula repeats a few. */
  readonly #words = new Map<string, Details | Operator>();
  #at = 0;

  constructor(text: string, vocabulary: ResolvedVocabulary | undefined) {
    this.#text = text;
    this.#vocabulary = vocabulary;
  }

  fail(at: number, message: string, code: ErrorCode = "syntax"): never {
    const name = code === "limit" ? undefined : this.#unquotedNameAt(at);
    const advice =
      name && `${show(name)} is a declared name, but not one word. Put it in quotes: ${printable(quoteName(name))}.`;
    throw new TempogradError(code, `${advice ?? message}\n${excerpt(this.#text, at)}`);
  }

  /** The longest declared name of several words, such as `living room`, that is written without quotes across `at`. */
  #unquotedNameAt(at: number): string | undefined {
    const text = this.#text;
    const isWritten = (name: string): boolean => {
      const start = text.lastIndexOf(name, at);
      const end = start + name.length;
      return start >= 0 && at < end && text[start - 1] !== '"' && !wordAt(text, end);
    };
    const names = this.#vocabulary?.names.filter((name) => wordAt(name, 0) !== name && isWritten(name));
    return names?.sort((a, b) => b.length - a.length)[0];
  }

  /** The token that was read last, for a message. */
  describe({ kind, at }: Token): string {
    return kind === "end" ? "the end of the formula" : show(this.#text.slice(at, this.#at));
  }

  /** The next token, where the grammar wants an operand or else where it wants an operator. */
  next(wantsOperand: boolean): Token {
    const text = this.#text;
    const at = this.#skipSpace(this.#at);
    if (at === text.length) return tokenOf("end", at);
    const first = text[at];
    this.#at = at + 1;
    if (first === "(" || first === ")" || first === ",") return tokenOf(first, at);
    if (first === "!") return tokenOf("not", at, PREFIX);
    if (first === "&" || first === "|") {
      if (text[at + 1] === first) this.#at++;
      return first === "&" ? tokenOf("and", at, SYNTAX.and.precedence) : tokenOf("or", at, SYNTAX.or.precedence);
    }
    if (first === '"') return this.#quoted(at);
    this.#at = at;
    const word = wordAt(text, at);
    if (word) return this.#word(word, at, wantsOperand);
    const suffix = wantsOperand ? undefined : this.#suffix(at);
    if (suffix) return suffix;
    this.#at = at;
    const [symbol] = this.#match(SYMBOL) as RegExpExecArray;
    const op = operatorOf(symbol);
    if (op) return this.#operator(op, at);
    return this.fail(at, `Unexpected ${show(symbol)}. ${HINTS.find(([start]) => start.test(symbol))?.[1]}`);
  }

  /** Reads the end of a count, after its second comma. */
  counted(): Counted {
    const match = this.#match(COUNTED);
    return match
      ? (match[2] as Counted)
      : this.fail(this.#at, "A count ends with steps or runs: exactly(2, walk, runs).");
  }

  #skipSpace(at: number): number {
    const text = this.#text;
    while (at < text.length && text.charCodeAt(at) === 32) at++;
    if (at === text.length || (text.charCodeAt(at) > 32 && text.charCodeAt(at) < 128)) return at;
    SPACE.lastIndex = at;
    SPACE.test(text);
    return SPACE.lastIndex;
  }

  /** A run's length or a repetition, if one stands here. */
  #suffix(at: number): Token | undefined {
    if (this.#text[at] === "[") {
      return this.#text[at + 1] === "]" ? undefined : tokenOf("lasting", at, 0, this.#bounds("length"));
    }
    const match = this.#match(REPETITIONS);
    if (!match) return undefined;
    const [whole, least, comma, most] = match;
    if (whole.length === 1) return tokenOf("repeat", at, 0, { bounds: SHORT_REPETITIONS[whole] });
    if (!least && !most) return undefined;
    const from = this.#duration(least ?? "0", at);
    const to = most ? this.#duration(most, at) : comma ? Infinity : from;
    if (from > to) this.fail(at, "The smaller number of repetitions comes first, as in {2,5}.");
    return tokenOf("repeat", at, 0, boundsOf(from, to));
  }

  /** Whether an operand begins at `at`, which shows that a word such as `H` before it is an operator. */
  #startsOperand(from: number, looksPastInfix = true): boolean {
    const text = this.#text;
    const at = this.#skipSpace(from);
    if (text[at] === "(" || text[at] === '"') return true;
    const word = wordAt(text, at);
    SYMBOL.lastIndex = at;
    const op = operatorOf(word ? (keywordIn(word, text, at) ?? word) : (SYMBOL.exec(text)?.[0] ?? ""));
    if (!op) return word !== "";
    if (SYNTAX[op].precedence >= PREFIX) return true;
    // In `H S a` the S is an operator, and in `H S & a` it is a name.
    return !isReserved(op) && !(looksPastInfix && this.#startsOperand(this.#pastBounds(at + word.length), false));
  }

  #pastBounds(at: number): number {
    BOUNDS.lastIndex = at;
    return this.#text[at + 1] !== "]" && BOUNDS.test(this.#text) ? BOUNDS.lastIndex : at;
  }

  /** A past operator or a count, if the word that was just read cannot be a name here. */
  #contextual(op: Operator, at: number, wantsOperand: boolean): Token | undefined {
    if (SYNTAX[op].counts) {
      if (!wantsOperand || this.#text[this.#skipSpace(this.#at)] !== "(") return undefined;
      const match = this.#match(COUNT) ?? this.fail(at, `A count begins with a whole number: ${op}(2, walk, runs).`);
      const count = this.#duration(match[1], at);
      return tokenOf(op, at, ATOM, { ...boundsOf(count, count), counted: "steps" });
    }
    const isPrefix = SYNTAX[op].precedence === PREFIX;
    const fits = isPrefix ? wantsOperand && this.#startsOperand(this.#pastBounds(this.#at)) : !wantsOperand;
    return fits ? this.#operator(op, at) : undefined;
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

  #word(word: string, at: number, wantsOperand: boolean): Token {
    const known = this.#words.get(word);
    if (known && !startsExpiry(this.#text, at + word.length - 1)) {
      this.#at = at + word.length;
      return typeof known === "string" ? this.#operator(known, at) : tokenOf("name", at, ATOM, known);
    }
    const keyword = keywordIn(word, this.#text, at);
    this.#at = at + (keyword ?? word).length;
    if (keyword === undefined) {
      if (RUN_TOGETHER.test(word) && !this.#vocabulary?.find(word)) {
        const spaced = [...word].join(" ");
        this.fail(at, `${show(word)} is ambiguous. Write ${spaced} for operators, or quote it for a proposition.`);
      }
      const op = operatorOf(word);
      if (op) return this.#contextual(op, at, wantsOperand) ?? this.#name(word, at);
      const token = this.#name(word, at);
      this.#words.set(word, token.details as Details);
      return token;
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
    this.#words.set(keyword, op);
    return this.#operator(op, at);
  }

  #name(name: string, at: number): Token {
    const vocabulary = this.#vocabulary;
    if (vocabulary && !vocabulary.find(name)) {
      this.fail(at, `${show(name)} is not in the vocabulary. ${suggest(name, vocabulary.names)}`, "unknown-name");
    }
    return tokenOf("name", at, ATOM, { name: name.normalize() });
  }

  #operator(kind: Operator, at: number): Token {
    const text = this.#text;
    const { expires, bounds, precedence } = SYNTAX[kind];
    if (expires && startsExpiry(text, this.#at)) return tokenOf(kind, at, precedence, { expiry: this.#expiry() });
    if (kind === "next" && text.startsWith("[!]", this.#at)) this.#at += 3;
    else if (bounds && text[this.#at] === "[" && text[this.#at + 1] !== "]") {
      return tokenOf(kind, at, precedence, this.#bounds(bounds));
    }
    return tokenOf(kind, at, precedence);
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

  #duration(text: string, at: number): Duration {
    return readDuration(text) ?? this.fail(at, "This number is too large.", "limit");
  }

  /** A length is one number or a range. Either end of a range can be left out. */
  #bounds(kind: "count" | "range" | "length"): Details {
    const at = this.#at;
    const [, least, dots, most] = this.#match(BOUNDS) ?? [];
    const examples = kind === "length" ? "phases(walk[10..40], sit[25..])" : "X[3] a, F[2..5] a and G[0..3] a";
    if (!least && !most) this.fail(at, `Step bounds are whole numbers, as in ${examples}. ${UNITS}`);
    if (kind === (dots ? "count" : "range"))
      this.fail(at, `This operator takes ${dots ? "one number" : "a range"}, as in ${examples}.`);
    const from = least ? this.#duration(least, at) : Number(kind === "length");
    const to = most ? this.#duration(most, at) : dots ? Infinity : from;
    // People write 10..20s for ten to twenty seconds.
    if (typeof to === "string" && /\d$/.test(least) && from !== 0 && Number(least) < Number.parseFloat(to)) {
      const unit = to.replace(/[\d.]/g, "");
      this.fail(at, `Give both ends a unit: [${least}${unit}..${to}], or [${least} steps..${to}].`);
    }
    if (isReversed(from, to)) this.fail(at, "The lower step bound comes first, as in F[2..5] a.");
    if (startsExpiry(this.#text, this.#at)) this.fail(this.#at, "An operator with step bounds takes no expiry.");
    return boundsOf(from, to);
  }
}
