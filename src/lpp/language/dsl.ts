import { TempogradError } from "../../errors.ts";
import { printable, show, suggest } from "../../text.ts";

/** A value's name, or null for `none`: what is read off the grid. */
export type Value = string | null;
export type Offset = readonly [rows: number, cols: number];

export type Condition =
  | { readonly form: "cell_is_value"; readonly value: Value }
  | { readonly form: "shifted"; readonly offset: Offset; readonly condition: Condition }
  | { readonly form: "scanning"; readonly offset: Offset; readonly goal: Condition; readonly stop: Condition }
  // The forms below are our additions to the published language.
  | { readonly form: "lies" | "in_line"; readonly value: Value; readonly offset: Offset }
  | { readonly form: "next_step"; readonly value: Value; readonly goal: Condition; readonly stop: Condition }
  | { readonly form: "not"; readonly condition: Condition }
  | { readonly form: "all" | "any"; readonly conditions: readonly Condition[] }
  | { readonly form: "in_directions"; readonly least: number; readonly ways: 4 | 8; readonly condition: Condition };

/** A feature detector: a test on a grid and a click. */
export type Program =
  | { readonly form: "at_action_cell"; readonly condition: Condition }
  | { readonly form: "at_cell_with_value"; readonly value: Value; readonly condition: Condition };

/** A scan that has met neither condition after this many steps is false. */
export const SCAN_STEPS = 50;
const DEEPEST = 100;
/** Each level multiplies the work by eight. */
const DEEPEST_DIRECTIONS = 2;
const LONGEST_OFFSET = 1 << 20;
const WORD = /^[\p{L}\p{N}_]+$/u;

/** The arguments of each form, in the order in which they are written. */
const PROGRAMS = { at_action_cell: ["condition"], at_cell_with_value: ["value", "condition"] } as const;
const CONDITIONS = {
  cell_is_value: ["value"],
  shifted: ["offset", "condition"],
  scanning: ["offset", "goal", "stop"],
  lies: ["value", "offset"],
  in_line: ["value", "offset"],
  next_step: ["value", "goal", "stop"],
  not: ["condition"],
  all: ["conditions"],
  any: ["conditions"],
  in_directions: ["least", "ways", "condition"],
} as const satisfies Record<Condition["form"], unknown>;
type Argument = (typeof CONDITIONS)[Condition["form"]][number];

export function cellIs(value: Value): Condition {
  return { form: "cell_is_value", value };
}

export function shifted(offset: Offset, condition: Condition): Condition {
  return { form: "shifted", offset, condition };
}

export function not(condition: Condition): Condition {
  return { form: "not", condition };
}

export function joined(form: "all" | "any", conditions: readonly Condition[]): Condition {
  return conditions.length === 1 ? conditions[0] : { form, conditions };
}

/** The conditions directly inside a node. */
export function partsOf(node: Program | Condition): readonly Condition[] {
  if ("condition" in node) return [node.condition];
  if ("goal" in node) return [node.goal, node.stop];
  return "conditions" in node ? node.conditions : [];
}

export function printValue(value: Value): string {
  if (value === null) return "none";
  return WORD.test(value) && value !== "none" ? value : printable(JSON.stringify(value));
}

export function printProgram(node: Program | Condition): string {
  const parts: string[] = [];
  if ("value" in node) parts.push(printValue(node.value));
  if ("offset" in node) parts.push(`(${node.offset})`);
  if ("ways" in node) parts.push(`${node.least}, ${node.ways}`);
  for (const part of partsOf(node)) parts.push(printProgram(part));
  return `${node.form}(${parts.join(", ")})`;
}

class Parser {
  readonly #text: string;
  /** A quoted value, a run of anything but punctuation, or one mark; empty at the end. */
  readonly #tokens = /\s*("(?:[^"\\]|\\.)*"|[^\s(),"]+|\S?)/y;
  #token = "";
  #directions = 0;

  constructor(text: string) {
    this.#text = text;
  }

  program(): Program {
    return this.#before("", this.#node(PROGRAMS, 0) as Program);
  }

  #node(forms: Record<string, readonly Argument[]>, depth: number): unknown {
    if (depth > DEEPEST) throw new TempogradError("limit", `A program may nest ${DEEPEST} conditions at most.`);
    const [form, known] = [this.#next(), Object.keys(forms)];
    if (!known.includes(form)) this.#fail(depth ? "a condition" : known.join(" or "), suggest(form, known));
    const turns = +(form === "in_directions");
    this.#directions += turns;
    if (this.#directions > DEEPEST_DIRECTIONS) {
      throw new TempogradError("limit", `in_directions may nest ${DEEPEST_DIRECTIONS} deep at most.`);
    }
    const node: Record<string, unknown> = { form };
    for (const [i, name] of forms[form].entries()) {
      this.#before(i ? "," : "(", null);
      node[name] = this.#argument(name, depth + 1);
    }
    this.#directions -= turns;
    return this.#before(")", node);
  }

  #argument(name: Argument, depth: number): unknown {
    if (name === "value") return this.#value();
    if (name === "least") return this.#integer("a count from 1 to 8", (n) => n >= 1 && n <= 8);
    if (name === "ways") return this.#integer("4 or 8", (n) => n === 4 || n === 8);
    if (name === "offset") {
      const length = (): number =>
        this.#integer(`a whole number within ±${LONGEST_OFFSET}`, (n) => Math.abs(n) <= LONGEST_OFFSET);
      this.#before("(", null);
      return [this.#before(",", length()), this.#before(")", length())];
    }
    const conditions = [this.#node(CONDITIONS, depth)];
    if (name !== "conditions") return conditions[0];
    while (this.#skips(",")) conditions.push(this.#node(CONDITIONS, depth));
    return conditions;
  }

  /** Reads `mark` if it comes next. */
  #skips(mark: string): boolean {
    const position = this.#tokens.lastIndex;
    if (this.#next() === mark) return true;
    this.#tokens.lastIndex = position;
    return false;
  }

  #value(): Value {
    const token = this.#next();
    if (/^[^(),"]/.test(token)) return token === "none" ? null : token;
    try {
      return JSON.parse(token);
    } catch {
      return this.#fail("a value's name");
    }
  }

  #integer(wanted: string, accepts: (n: number) => boolean): number {
    const token = this.#next();
    if (!/^[+-]?\d+$/.test(token) || !accepts(+token)) this.#fail(wanted);
    return +token | 0;
  }

  /** Gives `result` once `mark` has followed it. */
  #before<T>(mark: string, result: T): T {
    if (this.#next() !== mark) this.#fail(mark ? show(mark) : "the end");
    return result;
  }

  #next(): string {
    this.#token = this.#tokens.exec(this.#text)?.[1] ?? "";
    return this.#token;
  }

  #fail(wanted: string, hint = ""): never {
    const place = `character ${this.#tokens.lastIndex - this.#token.length + 1} of ${show(this.#text)}`;
    const found = this.#token ? show(this.#token) : "the end";
    throw new TempogradError("syntax", `Expected ${wanted} at ${place}, but found ${found}. ${hint}`.trim());
  }
}

export function parseProgram(text: string): Program {
  if (typeof text !== "string") throw new TempogradError("syntax", `A program is text, not ${show(text)}.`);
  return new Parser(text).program();
}
