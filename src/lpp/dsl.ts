import { TempogradError } from "../errors.ts";
import { printable, show, suggest } from "../text.ts";

/** A value's name, or null for `none`: what is read off the grid. */
export type Value = string | null;
export type Offset = readonly [rows: number, cols: number];

export type Condition =
  | { readonly form: "cell_is_value"; readonly value: Value }
  | { readonly form: "shifted"; readonly offset: Offset; readonly condition: Condition }
  | { readonly form: "scanning"; readonly offset: Offset; readonly goal: Condition; readonly stop: Condition };

/** A feature detector: a test on a grid and a click. */
export type Program =
  | { readonly form: "at_action_cell"; readonly condition: Condition }
  | { readonly form: "at_cell_with_value"; readonly value: Value; readonly condition: Condition };

/** A scan that has met neither condition after this many steps is false. */
export const SCAN_STEPS = 50;
const DEEPEST = 100;
const LONGEST_OFFSET = 1 << 20;
const WORD = /^[\p{L}\p{N}_]+$/u;

export function printValue(value: Value): string {
  if (value === null) return "none";
  return WORD.test(value) && value !== "none" ? value : printable(JSON.stringify(value));
}

export function printProgram(node: Program | Condition): string {
  const parts: string[] = [];
  if ("value" in node) parts.push(printValue(node.value));
  if ("offset" in node) parts.push(`(${node.offset})`);
  if ("condition" in node) parts.push(printProgram(node.condition));
  if ("goal" in node) parts.push(printProgram(node.goal), printProgram(node.stop));
  return `${node.form}(${parts.join(", ")})`;
}

class Parser {
  readonly #text: string;
  /** A quoted value, a run of anything but punctuation, or one mark; empty at the end. */
  readonly #tokens = /\s*("(?:[^"\\]|\\.)*"|[^\s(),"]+|\S?)/y;
  #token = "";

  constructor(text: string) {
    this.#text = text;
  }

  program(): Program {
    const form = this.#form(["at_action_cell", "at_cell_with_value"]);
    const program: Program =
      form === "at_action_cell"
        ? { form, condition: this.#condition(1) }
        : { form, value: this.#before(",", this.#value()), condition: this.#condition(1) };
    return this.#before("", this.#before(")", program));
  }

  #condition(depth: number): Condition {
    if (depth > DEEPEST) throw new TempogradError("limit", `A program may nest ${DEEPEST} conditions at most.`);
    const form = this.#form(["cell_is_value", "shifted", "scanning"]);
    if (form === "cell_is_value") return this.#before(")", { form, value: this.#value() });
    this.#before("(", null);
    const offset: Offset = [this.#before(",", this.#integer()), this.#before(")", this.#integer())];
    this.#before(",", null);
    const first = this.#condition(depth + 1);
    if (form === "shifted") return this.#before(")", { form, offset, condition: first });
    return this.#before(")", { form, offset, goal: this.#before(",", first), stop: this.#condition(depth + 1) });
  }

  #form<Form extends string>(forms: readonly Form[]): Form {
    const form = this.#next() as Form;
    if (!forms.includes(form)) this.#fail(forms.join(" or "), suggest(form, forms));
    return this.#before("(", form);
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

  #integer(): number {
    const token = this.#next();
    if (!/^[+-]?\d+$/.test(token) || Math.abs(+token) > LONGEST_OFFSET) {
      this.#fail(`a whole number within ±${LONGEST_OFFSET}`);
    }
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
