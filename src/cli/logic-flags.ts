import { type Group, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { CLAIM_KINDS, type Claim } from "../gltl/claim.ts";
import { parseJson, readJson } from "../io/files.ts";
import { show } from "../text.ts";
import { type Arguments, type Flags, splitNames, usageError } from "./command.ts";

export const VOCABULARY_FLAGS: Flags = {
  exclusive: ["A,B,…", "vocabulary: classes, of which exactly one holds in a frame"],
  independent: ["A,B,…", "vocabulary: properties that can hold together"],
  joint: ["A,B,…", "vocabulary: properties, with an output for each combination"],
  vocabulary: ["JSON", "vocabulary: as in the library, or a .json file of that"],
};

export const CLAIM_FLAGS: Flags = {
  satisfies: ["FORMULA", "claim: the formula holds on the whole trajectory"],
  violates: ["FORMULA", "claim: it does not hold"],
  completes: ["FORMULA", "claim: it first becomes certain on the last step"],
};

export const STEP_RATE_FLAG: Flags = { rate: ["HZ", "steps a second, for a formula with times such as F[0..2s]"] };

const HOW = "Give classes as --exclusive walk,sit,other, or properties that can hold together as --independent a,b.";

function groupsOf(name: string, value: string): unknown {
  if (name !== "vocabulary") return { [name]: splitNames(value) };
  if (/^\s*[[{]/.test(value)) return parseJson(value, "--vocabulary");
  if (/\.json$/i.test(value)) return readJson(value);
  throw usageError(`--vocabulary takes JSON or a .json file, not ${show(value)}. ${HOW}`);
}

/** One group for each vocabulary flag, in their order. */
export function vocabularyOf(args: Arguments): readonly Group[] | undefined {
  const groups = args.given.flatMap(({ name, value }) => (name in VOCABULARY_FLAGS ? groupsOf(name, value) : []));
  return groups.length === 0 ? undefined : resolveVocabulary(groups as Group[]).groups;
}

export function requireVocabulary(args: Arguments, inferred?: Vocabulary): Vocabulary {
  const vocabulary = vocabularyOf(args) ?? inferred;
  if (vocabulary) return vocabulary;
  throw usageError(`The vocabulary is missing. ${HOW}`);
}

export function claimOf(args: Arguments): Claim | undefined {
  const [kind, rival] = CLAIM_KINDS.filter((name) => args.has(name));
  if (rival) throw usageError(`Give one claim, not both --${kind} and --${rival}.`);
  return kind && ({ [kind]: args.text(kind) } as Claim);
}
