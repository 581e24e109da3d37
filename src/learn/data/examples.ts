import { type ArrayInput, type Dense, showShape, sizeOf, toDense } from "../../arrays.ts";
import { TempogradError, within } from "../../errors.ts";
import { CLAIM_KINDS, type Claim, readClaim } from "../../gltl/claim.ts";
import { show } from "../../text.ts";
import type { Framing } from "../features/framing.ts";
import { framesBetween, type Gaps, type Unbroken, unbrokenOf } from "../features/gaps.ts";
import { conform, LARGEST_FRAME } from "../features/preprocessor.ts";
import { type LabelledFrames, type Labels, labelReader } from "./labels.ts";
import { checkFields } from "./spans.ts";
import { readStatements, type Statement, type StatementInput, type StatementReader } from "./statements.ts";

/** A recording, with what is known about it: a claim, several `claims`, `labels`, or any of them together. */
export type Example = {
  /** [T, ...feature shape]. A function is called each time they are needed, so they need not all fit in memory. */
  readonly frames: ArrayInput | (() => ArrayInput | Promise<ArrayInput>);
  /** Stands for the example in messages, in place of its index. */
  readonly name?: string;
  /** The rows that follow a gap in time. No window or context reaches across one, and claims and labels run on past it. */
  readonly gaps?: readonly number[];
  readonly claims?: readonly StatementInput[];
  readonly labels?: Labels;
} & (Claim | { readonly claims: unknown } | { readonly labels: unknown });

export type Examples = Iterable<Example> | AsyncIterable<Example>;

/** An example that has been checked. */
export interface Recording {
  /** Its position among the examples, and how messages call it. */
  readonly index: number;
  readonly place: string;
  readonly rows: number;
  /** The number of its frames. */
  readonly length: number;
  readonly unbroken: readonly Unbroken[];
  readonly lazy: boolean;
  readonly statements: readonly Statement[];
  readonly labels: readonly LabelledFrames[];
  /** Its frames, before scaling. */
  load(): Promise<Dense & Gaps>;
}

export interface Reader extends StatementReader {
  readonly framing: Framing;
  /** Default: that of the first example. */
  rowShape?: readonly number[];
  /** Accepts an example that has only frames. */
  readonly allowsBare?: boolean;
  /** Sees each example's frames while they are loaded. */
  readonly visit: (frames: Dense & Gaps, recording: Recording) => unknown;
}

const FIELDS = ["frames", "name", "gaps", ...CLAIM_KINDS, "claims", "labels"];

/** `what` is "example" or "validation example". */
export async function listExamples(examples: Examples, what: string): Promise<Example[]> {
  if (
    typeof examples !== "object" ||
    !(Symbol.iterator in Object(examples) || Symbol.asyncIterator in Object(examples))
  ) {
    throw new TempogradError(
      "bad-value",
      `The ${what}s are ${show(examples)}. Pass an array of { frames, satisfies }.`,
    );
  }
  const list: Example[] = [];
  for await (const example of examples) list.push(example);
  if (list.length === 0) throw new TempogradError("empty", `There are no ${what}s. Pass at least one.`);
  return list;
}

/** Loads and checks each example in turn. */
export async function readExamples(examples: Examples, what: string, reader: Reader): Promise<Recording[]> {
  const readLabels = labelReader(reader.vocabulary);
  const recordings: Recording[] = [];
  for (const [index, example] of (await listExamples(examples, what)).entries()) {
    const place = `${what} ${typeof example?.name === "string" ? show(example.name) : index}`;
    const source = example?.frames;
    const lazy = typeof source === "function";
    const fetch = async (): Promise<{ rows: number; frames: Dense }> => {
      const input = lazy ? await source() : source;
      return within(place, () => readFrames(input, example?.gaps, reader));
    };
    const { rows, frames } = await fetch();
    const [length] = frames.shape;
    const unbroken = unbrokenOf(reader.framing, rows, example.gaps);
    const known = within(place, () => {
      checkFields("An example", example, FIELDS);
      if (example.labels === undefined && example.claims === undefined && !reader.allowsBare) readClaim(example);
      const clock = { rows, unbroken, framing: reader.framing };
      const labels = example.labels === undefined ? [] : readLabels(example.labels, clock);
      return { statements: readStatements(example, reader, clock), labels };
    });
    const load = lazy ? reloader(fetch, length, place) : keeper(frames);
    recordings.push({ index, place, rows, length, unbroken, lazy, ...known, load });
    await reader.visit(frames, recordings[index]);
  }
  return recordings;
}

// These two stand apart so that a lazy example's closure cannot keep its frames alive.
function keeper(frames: Dense): Recording["load"] {
  return async () => frames;
}

function reloader(fetch: () => Promise<{ frames: Dense }>, length: number, place: string): Recording["load"] {
  return async () => {
    const { frames } = await fetch();
    if (frames.shape[0] === length) return frames;
    throw new TempogradError(
      "bad-shape",
      `${place}: It had ${length} frames, and now has ${frames.shape[0]}. Its function must give as many each time.`,
    );
  };
}

function readFrames(input: ArrayInput, gaps: Gaps["gaps"], reader: Reader): { rows: number; frames: Dense } {
  const given = toDense(input, "frames");
  if (given.data.length === 0 || given.shape.length === 0) {
    const advice = "Give at least one step with at least one feature, or leave the example out.";
    throw new TempogradError("empty", `frames has shape ${showShape(given.shape)}. ${advice}`);
  }
  reader.rowShape ??= given.shape.slice(1);
  const frames = framesBetween(reader.framing, conform(given, reader.rowShape, "frames"), gaps, "frames");
  const size = sizeOf(frames.shape.slice(1));
  if (size > LARGEST_FRAME) {
    throw new TempogradError("limit", `A frame has ${size} numbers, and the limit is ${LARGEST_FRAME}. Shrink them.`);
  }
  return { rows: given.shape[0], frames };
}
