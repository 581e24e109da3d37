/** Reads what a review is about. The server and each of its jobs do so from the same command line. */
import { resolve } from "node:path";
import { type Annotated, trainingExamples } from "../../io/dataset.ts";
import type { RecordingReader } from "../../io/recordings.ts";
import type { Example, LearnOptions, Model } from "../../learn/public.ts";
import { Arguments, type Flags, type Syntax, usageError } from "../command.ts";
import { FRAME_FLAGS, ModelFiles, readTrainingFiles } from "../data.ts";
import { VOCABULARY_FLAGS } from "../logic-flags.ts";
import type { Terminal } from "../terminal.ts";
import { learnOptions, TRAINING_FLAGS } from "../training.ts";

export interface ReviewFiles {
  readonly recordings: readonly Annotated[];
  readonly examples: readonly Example[];
  readonly options: LearnOptions;
  readonly reader: RecordingReader;
  readonly model?: Model;
}

export const OWN_FLAGS: Flags = {
  model: ["FILE", "begin with this model, and its vocabulary and windows, instead of training one"],
  answers: ["FILE", "where answers are kept (default: NAME.answers.csv, beside the first manifest)"],
  port: ["N", "the port to listen on (default: any that is free)"],
};

export const REVIEW_SYNTAX: Syntax = { operands: ["MANIFEST..."], flags: { ...OWN_FLAGS, ...TRAINING_FLAGS } };

/** A model has settled these. */
const SETTLED = Object.keys({ ...VOCABULARY_FLAGS, ...FRAME_FLAGS, validation: [] }).filter(
  (flag) => !["rate", "features"].includes(flag),
);

export function answersPathOf(args: Arguments): string {
  const manifest = args.operands[0].replace(/[\\/]+$/, "");
  const named = /(^|[\\/])\.\.?$/.test(manifest) ? resolve(manifest) : manifest;
  return args.text("answers") ?? `${named.replace(/\.[a-z]+(\.gz)?$/i, "")}.answers.csv`;
}

/** The operands, without the file of answers if that is among them. */
export function manifestsOf(args: Arguments): string[] {
  const manifests = args.operands.filter((path) => resolve(path) !== resolve(answersPathOf(args)));
  if (manifests.length > 0) return manifests;
  throw usageError("--answers names the manifest itself. Give it another file.");
}

/** The same flags with other operands, as words. */
export function wordsOf({ given }: Pick<Arguments, "given">, operands: readonly string[]): string[] {
  return [...given.map(({ name, value }) => (value === "" ? `--${name}` : `--${name}=${value}`)), "--", ...operands];
}

export function readReviewFiles(args: Arguments, manifests: readonly string[], terminal: Terminal): ReviewFiles {
  const withOperands = (...operands: string[]): Arguments => new Arguments(REVIEW_SYNTAX, wordsOf(args, operands));
  const [path, settings] = [args.text("model"), learnOptions(args)];
  if (path === undefined) {
    const files = readTrainingFiles(withOperands(...manifests), terminal);
    return { ...files, options: { ...files.options, ...settings } };
  }
  const settled = SETTLED.find((flag) => args.has(flag));
  if (settled) throw usageError(`--${settled} does not go with --model, whose own settings are used. Leave one out.`);
  const files = new ModelFiles(withOperands(path));
  const { model, reader } = files;
  const recordings = files.manifests(manifests, { allowsBare: true });
  for (const note of reader.notes) terminal.note(note);
  const { vocabulary, window, stride, missing, rate, audio, metadata, plan } = model;
  const network = settings.network ?? (plan.network?.value as LearnOptions["network"]);
  const options = { ...settings, network, vocabulary, window, stride, missing, rate, audio, metadata };
  return { model, reader, recordings, options, examples: recordings.flatMap((one) => trainingExamples(one, window)) };
}
