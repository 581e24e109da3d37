import { resolveVocabulary, type Vocabulary } from "./automata/vocabulary.ts";
import { TempogradError, within } from "./errors.ts";
import { type Claim, readClaim } from "./gltl/claim.ts";
import { compileCached } from "./gltl/compile.ts";
import { show } from "./text.ts";

/** For each step, the names that hold. */
export type Trace = readonly (readonly string[])[];

/**
 * The probability of a claim on a known trace, over the clocks alone. With a vocabulary, each step must fit it;
 * without one, names that the formula lacks are ignored.
 */
export function check(claim: Claim, trace: Trace, vocabulary?: Vocabulary): number {
  const { kind, subject } = readClaim(claim);
  const pfsa = compileCached(subject, vocabulary === undefined ? undefined : resolveVocabulary(vocabulary));
  if (!Array.isArray(trace)) {
    const message = `A trace is an array of steps, such as [["a"], [], ["b"]]; not ${show(trace)}.`;
    throw new TempogradError("bad-shape", message);
  }
  if (trace.length === 0) throw new TempogradError("empty", "The trace is empty. It needs at least one step.");
  const certain = kind === "completes" ? pfsa.certain : undefined;
  let masses = new Map([[pfsa.start, 1]]);
  for (let t = 0; t < trace.length; t++) {
    const values = within(`trace[${t}]`, () => pfsa.valuesOf(trace[t]));
    const next = new Map<number, number>();
    for (const [from, mass] of masses) {
      if (t > 0 && certain?.[from]) continue;
      pfsa.step(from, values, (to, weight) => next.set(to, (next.get(to) ?? 0) + mass * weight));
    }
    masses = next;
  }
  let total = 0;
  for (const [state, mass] of masses) {
    if (certain ? certain[state] : pfsa.accepting[state] === (kind === "satisfies")) total += mass;
  }
  return Math.min(total, 1);
}
