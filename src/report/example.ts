/** What an example says, and what a model makes of it. */
import type { Dense } from "../arrays.ts";
import { resolveVocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { CLAIM_KINDS, type Claim, readClaim } from "../gltl/claim.ts";
import { labelReader } from "../learn/data/labels.ts";
import { type Clock, rowsOf } from "../learn/data/spans.ts";
import { createFraming } from "../learn/features/framing.ts";
import { unbrokenOf } from "../learn/features/gaps.ts";
import type { Example, Interval, Model, Statement } from "../learn/public.ts";
import { cutFrame } from "./frames.ts";
import type { Markup } from "./markup.ts";
import { claimTracks, type Track } from "./timeline/data.ts";
import { drawTimeline } from "./timeline/picture.ts";
import { Signal } from "./timeline/signal.ts";

function clockOf({ rate }: Model, frames: Dense): Clock {
  const [[rows], framing] = [frames.shape, createFraming({ rate })];
  return { rows, framing, unbroken: unbrokenOf(framing, rows) };
}

/** An example's own claim, and then those of its `claims`. */
export function statementsOf(example: Example): Statement[] {
  const hasOwn = CLAIM_KINDS.some((kind) => (example as Record<string, unknown>)[kind] !== undefined);
  return [...(hasOwn ? [example as Claim] : []), ...(example.claims ?? [])];
}

/** A claim as its author wrote it. */
export function claimText(claim: Claim): string {
  const { kind, subject } = readClaim(claim);
  return `${kind}: ${typeof subject === "string" ? subject : "an automaton"}`;
}

/** A statement's claim alone, with the rows that it is about. */
export function partOf(
  model: Model,
  frames: Dense,
  statement: Statement,
): { claim: Claim; start: number; rows: Dense } {
  const [{ kind, subject }, { start, end }] = [readClaim(statement), rowsOf(statement, clockOf(model, frames))];
  const rows = end - start < frames.shape[0] ? cutFrame(frames, start, end) : frames;
  return { claim: { [kind]: subject } as Claim, start, rows };
}

/** Training can use a claim that is too large for one automaton, or about less than a window. Neither can be drawn. */
export function ifDrawable<T>(draw: () => T): T | undefined {
  try {
    return draw();
  } catch (error) {
    if (error instanceof TempogradError && ["limit", "bad-shape", "impossible-claim"].includes(error.code))
      return undefined;
    throw error;
  }
}

export function drawExample(model: Model, example: Example, frames: Dense): Markup {
  const { names, rate, audio, metadata } = model;
  const alignments = statementsOf(example).map((statement) => {
    const { claim, start, rows } = partOf(model, frames, statement);
    const gaps = example.gaps?.map((row) => row - start).filter((row) => row > 0 && row < rows.shape[0]);
    const intervals: Interval[] = ifDrawable(() => model.align(rows, claim, { gaps })) ?? [];
    return intervals.map((one) => ({ start: start + one.start, end: start + one.end, names: one.names }));
  });
  const tracks: Track[] = [
    { kind: "predicted", bars: model.segment(frames, { gaps: example.gaps }) },
    ...claimTracks(alignments),
  ];
  if (example.labels) {
    const stretches = labelReader(resolveVocabulary(model.vocabulary))(example.labels, clockOf(model, frames));
    tracks.push({ kind: "labels", bars: stretches.map(({ rows, label }) => ({ ...rows, names: label.names })) });
  }
  const { features } = (metadata.files ?? {}) as { features?: string[] };
  return drawTimeline(new Signal(frames, { rate, audio, features }), tracks, { rows: frames.shape[0], rate, names });
}
