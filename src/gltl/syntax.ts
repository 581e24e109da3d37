import type { Operator } from "./formula.ts";

/** How an operator is written and how tightly it binds. The printer uses the first spelling. */
interface Syntax {
  readonly precedence: number;
  /** Separated by spaces. Lower-case words match in any letter case. */
  readonly spellings: string;
  /** Whether a run of it is one operator with many operands. Other infix operators group to the right. */
  readonly variadic?: true;
  readonly expires?: true;
  /** The step bounds that it takes: `[3]` or `[2..5]`. */
  readonly bounds?: "count" | "range";
}

export const PREFIX = 6;
export const ATOM = 7;

export const SYNTAX: Record<Operator, Syntax> = {
  name: { precedence: ATOM, spellings: "" },
  true: { precedence: ATOM, spellings: "true" },
  false: { precedence: ATOM, spellings: "false" },
  last: { precedence: ATOM, spellings: "last" },
  phases: { precedence: ATOM, spellings: "phases" },
  not: { precedence: PREFIX, spellings: "! ~ ¬ not \\neg \\lnot" },
  next: { precedence: PREFIX, spellings: "X ○ next \\bigcirc", bounds: "count" },
  weakNext: { precedence: PREFIX, spellings: "WX", bounds: "count" },
  eventually: {
    precedence: PREFIX,
    spellings: "F ◇ ◊ ♢ <> eventually \\Diamond \\diamondsuit",
    expires: true,
    bounds: "range",
  },
  always: { precedence: PREFIX, spellings: "G □ [] always \\Box", expires: true, bounds: "range" },
  until: { precedence: 5, spellings: "U until \\mathcal{U}", expires: true },
  release: { precedence: 5, spellings: "R release", expires: true },
  weakUntil: { precedence: 5, spellings: "W", expires: true },
  strongRelease: { precedence: 5, spellings: "M", expires: true },
  and: { precedence: 4, spellings: "& && ∧ and \\land \\wedge", variadic: true },
  xor: { precedence: 3, spellings: "^ ⊕ xor", variadic: true },
  or: { precedence: 2, spellings: "| || ∨ or \\lor \\vee", variadic: true },
  implies: { precedence: 1, spellings: "-> => → implies \\rightarrow" },
  iff: { precedence: 1, spellings: "<-> <=> ↔ iff \\leftrightarrow" },
};

let operators: Map<string, Operator> | undefined;

export function operatorOf(spelling: string): Operator | undefined {
  operators ??= new Map(
    Object.entries(SYNTAX).flatMap(([op, { spellings }]) =>
      spellings ? spellings.split(" ").map((text): [string, Operator] => [text, op as Operator]) : [],
    ),
  );
  return operators.get(spelling) ?? (spelling[0] === "\\" ? undefined : operators.get(spelling.toLowerCase()));
}

const WORD = /[\p{L}\p{M}\p{N}_]+/uy;
/** A name such as `GFa`, which is more likely operators run together. */
export const RUN_TOGETHER = /^[FGX]+[a-z0-9]?$/;

/** The run of name characters at `at`, which may be empty. */
export function wordAt(text: string, at: number): string {
  WORD.lastIndex = at;
  return WORD.test(text) ? text.slice(at, WORD.lastIndex) : "";
}

export function startsExpiry(text: string, at: number): boolean {
  return text[at] === "_" && /[\d{]/.test(text.charAt(at + 1));
}

/** The keyword that the `word` at `at` is, or begins with if an expiry follows. */
export function keywordIn(word: string, text: string, at: number): string | undefined {
  const underscore = word.indexOf("_");
  if (underscore < 0) return operatorOf(word) && word;
  const op = operatorOf(word.slice(0, underscore));
  return op && SYNTAX[op].expires && startsExpiry(text, at + underscore) ? word.slice(0, underscore) : undefined;
}

/** A name as it must be written in a formula: in quotes unless it can be read bare, with its own quotes doubled. */
export function quoteName(name: string): string {
  const bare = wordAt(name, 0) === name && !keywordIn(name, name, 0) && !RUN_TOGETHER.test(name);
  return bare ? name : `"${name.replaceAll('"', '""')}"`;
}
