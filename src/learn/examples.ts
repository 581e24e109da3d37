import { type ArrayInput, type Dense, showShape, sizeOf, toDense } from "../arrays.ts";
import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { TempogradError, within } from "../errors.ts";
import { CLAIM_KINDS, type Claim, type LoweredClaim, lowerClaim, readClaim, whyImpossible } from "../gltl/claim.ts";
import { show } from "../text.ts";
import { type Label, type Labels, labelReader } from "./labels.ts";
import { conform } from "./preprocessor.ts";
import type { Framing } from "./signals/framing.ts";

/** A trajectory with a claim about it, or frames with their labels. */
export type Example = {
  /** [T, ...feature shape]. A function is called each time they are needed, so they need not all fit in memory. */
  readonly frames: ArrayInput | (() => ArrayInput | Promise<ArrayInput>);
  /** Stands for the example in messages, in place of its index. */
  readonly name?: string;
} & (Claim | { readonly labels: Labels });

export type Examples = Iterable<Example> | AsyncIterable<Example>;

/** An example that has been checked. */
export interface Recording {
  /** Its position among the examples, and how messages call it. */
  readonly index: number;
  readonly place: string;
  /** The number of its frames. */
  readonly length: number;
  readonly lazy: boolean;
  /** Either this, or a label for each frame that has one. */
  readonly claim?: Claim;
  readonly lowered?: LoweredClaim;
  readonly labels?: readonly (Label | undefined)[];
  /** Stretches of it under claims of their own, to train on in place of the whole. */
  readonly parts?: readonly { readonly start: number; readonly length: number; readonly claim: Claim }[];
  /** Its frames, before scaling. */
  load(): Promise<Dense>;
}

export interface Reader {
  readonly vocabulary: ResolvedVocabulary;
  readonly framing: Framing;
  /** Default: that of the first example. */
  rowShape?: readonly number[];
  /** Sees each example's frames while they are loaded, and the number of examples. */
  readonly visit: (frames: Dense, recording: Recording, count: number) => unknown;
}

export const LARGEST_FRAME = 2 ** 20;

/** Loads and checks each example in turn. `what` is "example" or "validation example". */
export async function readExamples(examples: Examples, what: string, reader: Reader): Promise<Recording[]> {
  const list = await listOf(examples, what);
  const readLabels = labelReader(reader.vocabulary);
  const recordings: Recording[] = [];
  for (const [index, example] of list.entries()) {
    const place = `${what} ${typeof example?.name === "string" ? show(example.name) : index}`;
    const source = example?.frames;
    const lazy = typeof source === "function";
    const fetch = async (): Promise<{ rows: number; frames: Dense }> => {
      const input = lazy ? await source() : source;
      return within(place, () => readFrames(input, reader));
    };
    const { rows, frames } = await fetch();
    const [length] = frames.shape;
    const teaching = within(place, () => {
      if (!("labels" in example) || example.labels === undefined) return checkClaim(example as Claim, reader, length);
      if (CLAIM_KINDS.some((kind) => kind in example)) {
        throw new TempogradError("bad-claim", "It has both a claim and labels. Give them as two examples.");
      }
      const ofRows = readLabels(example.labels, rows);
      return { labels: Array.from({ length }, (_, frame) => ofRows[reader.framing.rowOf(frame)]) };
    });
    const load = lazy ? reloader(fetch, length, place) : keeper(frames);
    recordings.push({ index, place, length, lazy, ...teaching, load });
    await reader.visit(frames, recordings[index], list.length);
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

async function listOf(examples: Examples, what: string): Promise<Example[]> {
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

function readFrames(input: ArrayInput, reader: Reader): { rows: number; frames: Dense } {
  const given = toDense(input, "frames");
  if (given.data.length === 0 || given.shape.length === 0) {
    const advice = "Give at least one step with at least one feature, or leave the example out.";
    throw new TempogradError("empty", `frames has shape ${showShape(given.shape)}. ${advice}`);
  }
  reader.rowShape ??= given.shape.slice(1);
  const frames = reader.framing.frames(conform(given, reader.rowShape, "frames"), "frames");
  const size = sizeOf(frames.shape.slice(1));
  if (size > LARGEST_FRAME) {
    throw new TempogradError("limit", `A frame has ${size} numbers, and the limit is ${LARGEST_FRAME}. Shrink them.`);
  }
  return { rows: given.shape[0], frames };
}

function checkClaim(example: Claim, { vocabulary }: Reader, length: number): Pick<Recording, "claim" | "lowered"> {
  const { kind, subject } = readClaim(example);
  const claim = { [kind]: subject } as Claim;
  const lowered = lowerClaim(claim, vocabulary);
  const reason = whyImpossible(lowered, length);
  if (reason) throw new TempogradError("impossible-claim", reason);
  return { claim, lowered };
}
