import { DEFAULT_LIMITS } from "../../automata/limits.ts";
import { resolveVocabulary } from "../../automata/vocabulary.ts";
import { check, type Trace } from "../../check.ts";
import { within } from "../../errors.ts";
import { type Claim, readClaim } from "../../gltl/claim.ts";
import { FormulaSource } from "../../gltl/compile.ts";
import { parseJson, placeOf, readJson } from "../../io/files.ts";
import { RecordingReader } from "../../io/recordings.ts";
import { score } from "../../score.ts";
import { show } from "../../text.ts";
import { type Arguments, type Command, type Result, splitNames, usageError } from "../command.ts";
import {
  CLAIM_FLAGS,
  claimOf,
  requireVocabulary,
  STEP_RATE_FLAG,
  VOCABULARY_FLAGS,
  vocabularyOf,
} from "../logic-flags.ts";
import { checkOutputs } from "../outputs.ts";
import { FILE_FLAGS, readOptionsOf } from "../read-flags.ts";
import { formatTable, rounded } from "../terminal.ts";

function traceOf(text: string, known: readonly string[]): Trace {
  if (/^\s*\[/.test(text)) return parseJson(text, "--trace") as Trace;
  if (/\.json$/i.test(text)) return readJson(text) as Trace;
  const trace = text.split(";").map(splitNames);
  // An unknown name is ignored, so a list that is spaced or bracketed would count for nothing in silence.
  const list = trace.flat().find((name) => /[\s{}"]/.test(name) && !known.includes(name.normalize()));
  if (list === undefined) return trace;
  throw usageError(`--trace has ${show(list)}. Put ";" between steps, and "," between the names of one step.`);
}

function checkTrace(claim: Claim, args: Arguments, text: string): Result {
  const vocabulary = vocabularyOf(args);
  const rate = args.positive("rate");
  const resolved = vocabulary && resolveVocabulary(vocabulary);
  const { names } = new FormulaSource(readClaim(claim).subject as string, resolved, DEFAULT_LIMITS, rate).alphabet
    .vocabulary;
  const probability = check(claim, traceOf(text, names), vocabulary, { rate });
  return { text: () => `${rounded(probability, 12)}`, json: () => ({ probability, logP: Math.log(probability) }) };
}

function checkFile(claims: Claim, args: Arguments, path: string): Result {
  const vocabulary = requireVocabulary(args);
  // A joint group has a column for each combination, which the names alone cannot find.
  const { groups, names } = resolveVocabulary(vocabulary);
  const features = groups.some((group) => "joint" in group) ? undefined : names;
  const reader = new RecordingReader({ features, ...readOptionsOf(args) });
  const input = args.has("logits") ? "logits" : "probs";
  const results = reader.all(path).flatMap(({ name, frames, rate: own }) => {
    const rows = frames.shape.length === 1 ? { data: frames.data, shape: [frames.shape[0], 1] } : frames;
    const rate = args.positive("rate") ?? own;
    const { logP } = within(placeOf(name), () => score({ vocabulary, claims, rate, [input]: rows, precision: "f64" }));
    const nameOf = (i: number): string => (logP.length > 1 ? `${name}[${i}]` : name);
    return Array.from(logP, (value, i) => ({ recording: nameOf(i), probability: Math.exp(value), logP: value }));
  });
  checkOutputs([args.text("out")], reader.paths);
  const rows = results.map(({ recording, probability, logP }) => [
    recording,
    rounded(probability, 6),
    rounded(logP, 6),
  ]);
  return { text: () => formatTable([["recording", "probability", "log P"], ...rows]), json: () => results };
}

export const checkCommand: Command = {
  summary: "Give a claim's probability on a known trace, or on a file of probabilities.",
  operands: ["[FILE]"],
  flags: {
    ...CLAIM_FLAGS,
    trace: ["STEPS", 'in place of FILE: the names that hold, with ";" between steps; or JSON, or a .json file'],
    logits: ["", "FILE holds logits"],
    features: ["A,B,…", "FILE's columns, in the vocabulary's order (default: its names)"],
    ...VOCABULARY_FLAGS,
    ...STEP_RATE_FLAG,
    ...FILE_FLAGS,
  },
  examples: [
    "--satisfies 'F(a & F b)' --trace 'a; ; a,b'",
    "--satisfies 'phases(walk, sit)' --exclusive walk,sit,other probabilities.csv",
  ],
  redirects: true,
  run(args) {
    const [claim, trace, [path]] = [claimOf(args), args.text("trace"), args.operands];
    if (!claim) throw usageError("The claim is missing. Give a formula after --satisfies, --violates or --completes.");
    if ((trace === undefined) === (path === undefined)) throw usageError("Give either --trace or a FILE.");
    return trace === undefined ? checkFile(claim, args, path) : checkTrace(claim, args, trace);
  },
};
