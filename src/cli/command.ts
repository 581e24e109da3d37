import { parseArgs } from "node:util";
import { TempogradError } from "../errors.ts";
import { checkChoice, checkInteger, checkNumber } from "../options.ts";
import { show, suggest } from "../text.ts";
import { formatTable, type Terminal } from "./terminal.ts";

export const EXIT = { done: 0, refused: 1, usage: 2, verdict: 3, fault: 70, interrupted: 130 } as const;

/** By name: the word that stands for its value in the help ("" for a switch), and what it does. */
export type Flags = Readonly<Record<string, readonly [value: string, help: string]>>;

/** What a command found, in both of its forms. Only the one that is asked for is made. */
export interface Result {
  /** Whole, or in pieces of whole lines. */
  text(): string | Iterable<string>;
  /** A value or, for a long array, a generator of its slices. Nothing, if the command has printed it. */
  json(): unknown;
  /** Default: done. */
  readonly exit?: number;
}

export interface Command {
  readonly summary: string;
  /** As the help shows them: "MODEL", "[LEVEL]" if it is optional, "FILE..." for one or more. */
  readonly operands: readonly string[];
  readonly flags: Flags;
  readonly examples: readonly string[];
  /** Whether `--out` takes the result in place of stdout. */
  readonly redirects?: boolean;
  /** Gives nothing if it was interrupted. */
  run(args: Arguments, terminal: Terminal): Result | undefined | Promise<Result | undefined>;
}

/** What a command line may hold. */
export type Syntax = Pick<Command, "operands" | "flags" | "redirects">;

const COMMON_FLAGS: Flags = {
  seed: ["N", "seeds whatever is random (default 0)"],
  json: ["", "give the result as JSON"],
  help: ["", "show this help"],
};

export function usageError(message: string): TempogradError {
  return new TempogradError("bad-option", message);
}

/**
 * A message that ends in the library's advice, with `dateOrder: "dmy"` and `header: false` there as --date-order dmy and
 * --no-header. The rest of it may quote the user, and is left alone.
 */
export function spellAdvice(message: string, advice: string | undefined, flags: object): string {
  if (!advice || !message.endsWith(advice)) return message;
  const spelled = advice.replace(/`(\w+)(?:: ([^`]+))?`/g, (text, option: string, value = "true") => {
    // The commands that read a model take the files' own rate as --rate.
    const flag = option === "fileRate" ? "rate" : option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    const name = (value === "false" ? "no-" : "") + flag;
    if (!Object.hasOwn(flags, name)) return text;
    return /^(true|false)$/.test(value)
      ? `--${name}`
      : `--${name} ${value === "null" ? "none" : value.replace(/^"(\w+)"$/, "$1")}`;
  });
  return message.slice(0, -advice.length) + spelled;
}

function flagsOf({ flags, redirects }: Syntax): Flags {
  return { ...flags, ...(redirects && { out: ["FILE", "write the result to a file"] }), ...COMMON_FLAGS };
}

export function helpOf(name: string, command: Command): string {
  const rows = Object.entries(flagsOf(command)).map(([flag, [value, help]]) => ["", `--${flag} ${value}`, help]);
  const usage = ["Usage: tempograd", name, ...command.operands, "[options]"].join(" ");
  const examples = command.examples.map((example) => `  tempograd ${name} ${example}`.trimEnd()).join("\n");
  return `${usage}\n\n${command.summary}\n\nOptions:\n${formatTable(rows)}\n\nExamples:\n${examples}`;
}

/** A command's operands and flags. Each getter refuses a value that does not fit, under the flag's own name. */
export class Arguments {
  readonly operands: readonly string[];
  /** In the order in which they were given. */
  readonly given: readonly { readonly name: string; readonly value: string }[];

  constructor(command: Syntax, args: readonly string[]) {
    const flags = flagsOf(command);
    const names = Object.keys(flags);
    const options = Object.fromEntries(
      names.map((name) => [name, { type: flags[name][0] ? "string" : "boolean" } as const]),
    );
    const { tokens, positionals } = parseArgs({ args: [...args], options, strict: false, tokens: true });
    this.operands = positionals;
    this.given = tokens.flatMap((token) => {
      if (token.kind !== "option") return [];
      const { name, rawName, value, inlineValue } = token;
      if (!names.includes(name)) {
        const known = names.map((flag) => `--${flag}`);
        throw usageError(`There is no option ${show(rawName)}. ${suggest(rawName, known)}`);
      }
      const [wanted] = flags[name];
      if (wanted ? !value || (!inlineValue && value.startsWith("--")) : value !== undefined) {
        throw usageError(wanted ? `--${name} needs a value: --${name} ${wanted}.` : `--${name} takes no value.`);
      }
      return [{ name, value: value ?? "" }];
    });
    const missing = command.operands.slice(positionals.length).find((operand) => !operand.startsWith("["));
    if (missing) throw usageError(`${missing.replace("...", "")} is missing.`);
    // After "--exclusive a, b", the "b" is no operand, however many the command takes.
    const stray = positionals.find((word) => args[args.indexOf(word) - 1]?.match(/.,$/));
    const extra =
      stray ?? (command.operands.at(-1)?.endsWith("...") ? undefined : positionals[command.operands.length]);
    if (extra !== undefined) {
      throw usageError(`${show(extra)} was not expected. Put quotes around a formula, and commas between names.`);
    }
  }

  has(name: string): boolean {
    return this.given.some((flag) => flag.name === name);
  }

  text(name: string): string | undefined {
    const [first, second] = this.given.filter((flag) => flag.name === name);
    if (second) throw usageError(`--${name} is given twice. Give it once.`);
    return first?.value;
  }

  list(name: string): string[] | undefined {
    return this.#map(name, splitNames);
  }

  integer(name: string, least = 1): number | undefined {
    return this.#map(name, (text) => checkInteger(`--${name}`, numberOf(text), least));
  }

  positive(name: string): number | undefined {
    return this.#map(name, (text) => checkNumber(`--${name}`, numberOf(text), "a positive number", (x) => x > 0));
  }

  choice<T extends string>(name: string, choices: readonly T[]): T | undefined {
    return this.#map(name, (text) => checkChoice(`--${name}`, text, choices));
  }

  #map<T>(name: string, convert: (text: string) => T): T | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : convert(text);
  }
}

/** Text that is no number stays text, so that the refusal can show it. */
function numberOf(text: string): number | string {
  return Number.isNaN(+text) || text.trim() === "" ? text : +text;
}

export function splitNames(text: string): string[] {
  return text
    .split(",")
    .map((name) => name.trim())
    .filter(Boolean);
}
