import { createRequire } from "node:module";
import { types } from "node:util";
import { type ErrorCode, TempogradError } from "../errors.ts";
import { writeAtomically } from "../io/write.ts";
import { show, suggest } from "../text.ts";
import { Arguments, type Command, EXIT, helpOf, type Result, spellAdvice, usageError } from "./command.ts";
import { checkOutputs, inputsOf } from "./outputs.ts";
import { formatTable, type Streams, safeLines, Terminal } from "./terminal.ts";

/** Each is loaded when it is called, so that none pays for the others. */
const COMMANDS: Record<string, () => Promise<Command>> = {
  demo: async () => (await import("./commands/demo.ts")).demo,
  compile: async () => (await import("./commands/compile.ts")).compileCommand,
  check: async () => (await import("./commands/check.ts")).checkCommand,
  diagnose: async () => (await import("./commands/diagnose.ts")).diagnoseCommand,
  train: async () => (await import("./commands/train.ts")).train,
  ask: async () => (await import("./commands/ask.ts")).ask,
  review: async () => (await import("./commands/review.ts")).review,
  predict: async () => (await import("./commands/predict.ts")).predict,
  segment: async () => (await import("./commands/predict.ts")).segment,
  export: async () => (await import("./commands/export.ts")).exportCommand,
  evaluate: async () => (await import("./commands/evaluate.ts")).evaluate,
  explain: async () => (await import("./commands/explain.ts")).explainCommand,
  imitate: async () => (await import("./commands/games.ts")).imitateCommand,
  play: async () => (await import("./commands/games.ts")).playCommand,
};

const EXIT_FOR: Partial<Record<ErrorCode, number>> = {
  "bad-option": EXIT.usage,
  "misleading-claim": EXIT.verdict,
  "no-policy": EXIT.verdict,
};

async function overview(): Promise<string> {
  const rows = Object.entries(COMMANDS).map(async ([name, load]) => ["", name, (await load()).summary]);
  return [
    "Usage: tempograd COMMAND [options]",
    "Learn a classifier of single frames from recordings and a temporal formula about each.",
    `Commands:\n${formatTable(await Promise.all(rows))}`,
    'Start with "tempograd demo". For options and examples, run "tempograd COMMAND --help".',
  ].join("\n\n");
}

async function dispatch([name, ...rest]: readonly string[], terminal: Terminal): Promise<number> {
  if (name === "help" && rest.length > 0) return dispatch([rest[0], "--help"], terminal);
  if (name === undefined || ["help", "--help", "-h"].includes(name)) terminal.print(await overview());
  else if (name === "--version") terminal.print(createRequire(import.meta.url)("tempograd/package.json").version);
  else if (!Object.hasOwn(COMMANDS, name)) {
    throw usageError(`There is no command ${show(name)}. ${suggest(name, Object.keys(COMMANDS))}`);
  } else {
    const command = await COMMANDS[name]();
    if (!rest.includes("--help") && !rest.includes("-h")) return execute(command, rest, terminal);
    terminal.print(helpOf(name, command));
  }
  return EXIT.done;
}

export async function withFlagNames<T>({ flags }: Pick<Command, "flags">, action: () => T): Promise<T> {
  try {
    return await action();
  } catch (error) {
    // Advice to a model's user may be about how to train it.
    if (error instanceof TempogradError)
      error.message = spellAdvice(error.message, error.advice, { missing: [], ...flags });
    throw error;
  }
}

function* jsonPieces(value: unknown): Generator<string> {
  if (value === undefined) return;
  if (!types.isGeneratorObject(value)) return yield JSON.stringify(value);
  let opening = "[";
  for (const slice of value as Generator<unknown[]>) {
    if (slice.length === 0) continue;
    yield opening + JSON.stringify(slice).slice(1, -1);
    opening = ",";
  }
  yield opening === "[" ? "[]" : "]";
}

function* piecesOf(result: Result, asJson: boolean): Generator<string> {
  const text = asJson ? jsonPieces(result.json()) : result.text();
  for (const piece of typeof text === "string" ? [text] : text) yield safeLines(piece);
}

async function execute(command: Command, words: readonly string[], terminal: Terminal): Promise<number> {
  const args = new Arguments(command, words);
  const out = command.redirects ? args.text("out") : undefined;
  checkOutputs([out], inputsOf(args));
  const result = await withFlagNames(command, () => command.run(args, terminal));
  if (!result) return EXIT.interrupted;
  const pieces = piecesOf(result, args.has("json"));
  if (out === undefined) await terminal.printPieces(pieces);
  else writeAtomically(out, pieces);
  return result.exit ?? EXIT.done;
}

/** Runs the command line, and gives its exit code. */
export async function run(words: readonly string[], streams: Streams): Promise<number> {
  const terminal = new Terminal(streams);
  try {
    return await dispatch(words, terminal);
  } catch (error) {
    if (!(error instanceof TempogradError)) {
      terminal.note(`tempograd: This is a fault in tempograd, not in your input.\n${(error as Error).stack}`);
      return EXIT.fault;
    }
    const { code, message, option } = error;
    const exit = EXIT_FOR[code] ?? EXIT.refused;
    const help = Object.hasOwn(COMMANDS, words[0]) ? `tempograd ${words[0]} --help` : "tempograd --help";
    const text = `tempograd: ${message}${exit === EXIT.usage ? `\nSee "${help}".` : ""}`;
    terminal.note(words.includes("--json") ? JSON.stringify({ code, message, option }) : text);
    return exit;
  }
}
