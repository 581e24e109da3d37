import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { TempogradError, within } from "../../errors.ts";
import { CLAIM_KINDS, type Claim, type LoweredClaim, lowerClaim, readClaim, whyImpossible } from "../../gltl/claim.ts";
import { conjunctsOf } from "../../gltl/conjuncts.ts";
import { show } from "../../text.ts";
import { type Clock, checkFields, type Extent, framesOf, rowsOf, SPAN_FIELDS, type SpanInput } from "./spans.ts";

/** A claim about a recording or a span of it. */
export type StatementInput = Claim &
  SpanInput & {
    /** How much it counts in training, beside the others. Default: 1. */
    readonly weight?: number;
  };

/** A claim about frames [start, end) that has been checked. */
export interface Statement extends Extent {
  readonly claim: Claim;
  readonly lowered: LoweredClaim;
  readonly weight: number;
  /** If it is one conjunct of a claim that was too large for one automaton: all of them. */
  readonly conjunction?: readonly Claim[];
}

export interface StatementReader {
  readonly vocabulary: ResolvedVocabulary;
  /** Training passes over a claim many times, so it splits a conjunction long before the compiler would refuse it. */
  readonly isForTraining?: boolean;
}

/** A conjunction about so many frames is split if its automaton may be this many times its largest conjunct's. */
const LONG_FRAMES = 32;
const MOST_GROWTH = 8;

/** An example's own claim, if it has one, and then those of its `claims`. */
export function readStatements(
  example: Partial<Claim> & { readonly claims?: readonly StatementInput[] },
  reader: StatementReader,
  clock: Clock,
): Statement[] {
  const { claims = [] } = example;
  if (!Array.isArray(claims)) {
    throw new TempogradError("bad-claim", `claims is ${show(claims)}. Give an array, as in [{ satisfies: "F a" }].`);
  }
  const hasOwn = CLAIM_KINDS.some((kind) => example[kind as keyof typeof example] !== undefined);
  const listed = claims.flatMap((given, i) =>
    within(`claims[${i}]`, () => {
      checkFields("A claim", given, [...CLAIM_KINDS, ...SPAN_FIELDS, "weight"]);
      return readStatement(given, reader, clock);
    }),
  );
  return hasOwn ? [...readStatement(example as Claim, reader, clock), ...listed] : listed;
}

function readStatement(
  given: StatementInput,
  { vocabulary, isForTraining }: StatementReader,
  clock: Clock,
): Statement[] {
  const { weight = 1 } = given;
  if (!(Number.isFinite(weight) && weight > 0)) {
    throw new TempogradError("bad-claim", `weight must be a positive number, not ${show(weight)}.`);
  }
  const { kind, subject } = readClaim(given);
  const extent = framesOf(rowsOf(given, clock), clock);
  const lower = (claim: Claim): LoweredClaim => lowerClaim(claim, vocabulary, clock.framing.frameRate);
  const statementOf = (claim: Claim, conjunction?: readonly Claim[]): Statement => {
    const lowered = lower(claim);
    const reason = whyImpossible(lowered, extent.end - extent.start);
    if (reason) throw new TempogradError("impossible-claim", reason);
    // The automaton holds its times as steps, so that nothing later needs the rate.
    const compiled = clock.framing.rate ? ({ [lowered.kind]: lowered.pfsa } as Claim) : claim;
    return { ...extent, claim: compiled, lowered, weight, conjunction };
  };
  const claim = { [kind]: subject } as Claim;
  const split = (parts: readonly Claim[]): Statement[] => parts.map((part) => statementOf(part, parts));
  if (isForTraining && extent.end - extent.start >= LONG_FRAMES) {
    const parts = conjunctsOf(claim, vocabulary);
    const sizes = parts.length > 1 ? parts.map((part) => lower(part).program.graph.stateCount) : [1];
    if (sizes.reduce((a, b) => a * b) > MOST_GROWTH * Math.max(...sizes)) return split(parts);
  }
  try {
    return [statementOf(claim)];
  } catch (error) {
    const parts = (error as TempogradError).code === "limit" ? conjunctsOf(claim, vocabulary) : [];
    if (parts.length < 2) throw error;
    return split(parts);
  }
}
