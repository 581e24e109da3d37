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
  /** Whether it reads only the present step. */
  readonly propositional?: true;
  /** Past operators and counts are keywords only where a name could not stand, so their spellings are names too. */
  readonly past?: true;
  readonly counts?: true;
  /** Whether it is a part of a `phases` pattern, and so no formula by itself. */
  readonly pattern?: true;
}

export const PREFIX = 6;
export const ATOM = 7;

const OPERATORS = {
  name: { precedence: ATOM, spellings: "", propositional: true },
  true: { precedence: ATOM, spellings: "true", propositional: true },
  false: { precedence: ATOM, spellings: "false", propositional: true },
  last: { precedence: ATOM, spellings: "last" },
  automaton: { precedence: ATOM, spellings: "" },
  phases: { precedence: ATOM, spellings: "phases" },
  sequence: { precedence: ATOM, spellings: "", pattern: true },
  repeat: { precedence: ATOM, spellings: "", pattern: true },
  lasting: { precedence: ATOM, spellings: "", pattern: true },
  exactly: { precedence: ATOM, spellings: "exactly", counts: true },
  atLeast: { precedence: ATOM, spellings: "atLeast atleast at_least", counts: true },
  atMost: { precedence: ATOM, spellings: "atMost atmost at_most", counts: true },
  not: { precedence: PREFIX, spellings: "! ~ ¬ not \\neg \\lnot", propositional: true },
  next: { precedence: PREFIX, spellings: "X ○ next \\bigcirc", bounds: "count" },
  weakNext: { precedence: PREFIX, spellings: "WX", bounds: "count" },
  eventually: {
    precedence: PREFIX,
    spellings: "F ◇ ◊ ♢ <> eventually \\Diamond \\diamondsuit",
    expires: true,
    bounds: "range",
  },
  always: { precedence: PREFIX, spellings: "G □ [] always \\Box", expires: true, bounds: "range" },
  yesterday: { precedence: PREFIX, spellings: "Y yesterday", bounds: "count", past: true },
  weakYesterday: { precedence: PREFIX, spellings: "WY Z", bounds: "count", past: true },
  once: { precedence: PREFIX, spellings: "O once", bounds: "range", past: true },
  historically: { precedence: PREFIX, spellings: "H historically", bounds: "range", past: true },
  until: { precedence: 5, spellings: "U until \\mathcal{U}", expires: true, bounds: "range" },
  release: { precedence: 5, spellings: "R release", expires: true, bounds: "range" },
  weakUntil: { precedence: 5, spellings: "W", expires: true },
  strongRelease: { precedence: 5, spellings: "M", expires: true },
  since: { precedence: 5, spellings: "S since", bounds: "range", past: true },
  triggered: { precedence: 5, spellings: "T triggered", bounds: "range", past: true },
  and: { precedence: 4, spellings: "& && ∧ and \\land \\wedge", variadic: true, propositional: true },
  xor: { precedence: 3, spellings: "^ ⊕ xor", variadic: true, propositional: true },
  or: { precedence: 2, spellings: "| || ∨ or \\lor \\vee", variadic: true, propositional: true },
  implies: { precedence: 1, spellings: "-> => → implies \\rightarrow", propositional: true },
  iff: { precedence: 1, spellings: "<-> <=> ↔ iff \\leftrightarrow", propositional: true },
} as const;

export type Operator = keyof typeof OPERATORS;
/** Every row has every field, so that reading one is fast. */
export const SYNTAX = Object.fromEntries(
  Object.entries<Syntax>(OPERATORS).map(([op, row]) => {
    const { precedence, spellings, variadic, expires, bounds, propositional, past, counts, pattern } = row;
    return [op, { precedence, spellings, variadic, expires, bounds, propositional, past, counts, pattern }];
  }),
) as Record<Operator, Syntax>;

/** The operators that are the negation of an until or a since, with negated operands. */
export const DUALS: ReadonlySet<Operator> = new Set([
  "weakNext",
  "always",
  "release",
  "weakYesterday",
  "historically",
  "triggered",
]);

let operators: Map<string, Operator> | undefined;

/** The operator with this spelling, even if the spelling can be a name too. */
export function operatorOf(spelling: string): Operator | undefined {
  operators ??= new Map(
    Object.entries(SYNTAX).flatMap(([op, { spellings }]) =>
      spellings ? spellings.split(" ").map((text): [string, Operator] => [text, op as Operator]) : [],
    ),
  );
  return operators.get(spelling) ?? (spelling[0] === "\\" ? undefined : operators.get(spelling.toLowerCase()));
}

/** Whether an operator's spellings are never names. */
export function isReserved(op: Operator): boolean {
  return !SYNTAX[op].past && !SYNTAX[op].counts;
}

const WORD = /[\p{L}\p{M}\p{N}_]+/uy;
/** A name such as `GFa`, which is more likely operators run together. */
export const RUN_TOGETHER = /^[FGX]+[a-z0-9]?$/;

/** The run of name characters at `at`, which may be empty. */
export function wordAt(text: string, at: number): string {
  // Most words are ASCII, which needs no Unicode tables.
  let end = at;
  let code = text.charCodeAt(end);
  while (((code | 32) >= 97 && (code | 32) <= 122) || (code >= 48 && code <= 57) || code === 95)
    code = text.charCodeAt(++end);
  if (!(code >= 128)) return text.slice(at, end);
  WORD.lastIndex = at;
  return WORD.test(text) ? text.slice(at, WORD.lastIndex) : "";
}

export function startsExpiry(text: string, at: number): boolean {
  return text[at] === "_" && /[\d{]/.test(text.charAt(at + 1));
}

/** The reserved keyword that the `word` at `at` is, or begins with if an expiry follows. */
export function keywordIn(word: string, text: string, at: number): string | undefined {
  const underscore = word.indexOf("_");
  const keyword = underscore < 0 ? word : word.slice(0, underscore);
  const op = operatorOf(keyword);
  if (!op || !isReserved(op)) return undefined;
  return underscore < 0 || (SYNTAX[op].expires && startsExpiry(text, at + underscore)) ? keyword : undefined;
}

/** A name as it must be written in a formula: in quotes unless it can be read bare, with its own quotes doubled. */
export function quoteName(name: string): string {
  const bare = wordAt(name, 0) === name && !keywordIn(name, name, 0) && !RUN_TOGETHER.test(name);
  return bare ? name : `"${name.replaceAll('"', '""')}"`;
}
