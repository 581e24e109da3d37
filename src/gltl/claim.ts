import { allowsLength, nearestLengths } from "../automata/lengths.ts";
import { CLAIM_KINDS, type ClaimKind, type Lowered, lower } from "../automata/lower.ts";
import type { Pfsa } from "../automata/pfsa.ts";
import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { printable, show } from "../text.ts";
import { compileCached, FormulaSource, type Subject } from "./compile.ts";
import { Formula } from "./formula.ts";

export { CLAIM_KINDS, type ClaimKind };

/** What is known of a trajectory. There is no default kind, because the wrong one teaches wrong labels. */
export type Claim = { readonly satisfies: Subject } | { readonly violates: Subject } | { readonly completes: Subject };

export interface LoweredClaim extends Lowered {
  readonly pfsa: Pfsa;
  readonly kind: ClaimKind;
}

const LONGEST_SHOWN = 120;
const loweredClaims = new WeakMap<Pfsa, Record<ClaimKind, LoweredClaim | undefined>>();

/** Finds the one claim in an object, and ignores its other keys. */
export function readClaim(claim: unknown): { kind: ClaimKind; subject: Subject } {
  const { satisfies, violates, completes } = (claim ?? {}) as Partial<Record<ClaimKind, Subject>>;
  const count = Number(satisfies !== undefined) + Number(violates !== undefined) + Number(completes !== undefined);
  if (count !== 1) {
    const wanted = 'A claim has exactly one of satisfies, violates and completes, as in { satisfies: "F a" }';
    throw new TempogradError("bad-claim", `${wanted}; not ${show(claim)}.`);
  }
  if (satisfies !== undefined) return { kind: "satisfies", subject: satisfies };
  if (violates !== undefined) return { kind: "violates", subject: violates };
  return { kind: "completes", subject: completes as Subject };
}

/** A claim's automaton and program, at `rate` steps a second. The same claim gives the same object while it stays cached. */
export function lowerClaim(claim: Claim, vocabulary: ResolvedVocabulary, rate?: number): LoweredClaim {
  const { kind, subject } = readClaim(claim);
  return lowerCompiled(compileCached(subject, vocabulary, rate), kind);
}

export function lowerCompiled(pfsa: Pfsa, kind: ClaimKind): LoweredClaim {
  let known = loweredClaims.get(pfsa);
  if (!known) {
    known = { satisfies: undefined, violates: undefined, completes: undefined };
    loweredClaims.set(pfsa, known);
  }
  known[kind] ??= { pfsa, kind, ...lower(pfsa, kind) };
  return known[kind];
}

function shorten(text: string): string {
  return printable(text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text);
}

/** A claim as it reads in a message: `completes: F(a & F b)`. */
export function showClaim({ pfsa, kind }: Pick<LoweredClaim, "pfsa" | "kind">): string {
  return `${kind}: ${shorten(pfsa.formula ?? `an automaton of ${pfsa.stateCount} states`)}`;
}

/** For `G φ & F ψ`, the until that is usually meant. */
function untilInstead({ source }: Pfsa): string | undefined {
  if (!(source instanceof FormulaSource) || source.formula.op !== "and") return undefined;
  const { operands } = source.formula;
  const rule = operands.find(({ op, expiry, bounds }) => op === "always" && expiry === 0 && !bounds);
  const goal = operands.find(({ op, bounds }) => op === "eventually" && !bounds);
  if (!rule || !goal) return undefined;
  const until = new Formula("until", [rule.operands[0], goal.operands[0]], goal);
  const others = operands.filter((operand) => operand !== rule && operand !== goal);
  return shorten(String(others.length > 0 ? new Formula("and", [until, ...others]) : until));
}

function whyNever({ pfsa, kind }: LoweredClaim): string {
  const given = "under this vocabulary. Check the formula, and which names are exclusive.";
  if (kind === "violates") return `every trajectory satisfies the formula ${given}`;
  if (pfsa.failed[pfsa.start]) return `no trajectory satisfies the formula ${given}`;
  const until = untilInstead(pfsa);
  const advice = until ? `Write completes: ${until}` : "End it with an until (!a U b in place of G !a & F b)";
  return `success never becomes certain, since a later step could always break the formula, as it can a G without expiry. ${advice}, or claim satisfies.`;
}

/** Why no labelling of `length` frames can meet a claim, or undefined if one can. */
export function whyImpossible(claim: LoweredClaim, length: number): string | undefined {
  const { graph } = claim.program;
  if (allowsLength(graph, length)) return undefined;
  const { shorter, longer } = nearestLengths(graph, length);
  const opening = `The claim "${showClaim(claim)}" cannot be met`;
  const steps = (count: number): string => `${count} ${count === 1 ? "step" : "steps"}`;
  const here = `${opening} in ${steps(length)}`;
  if (shorter && longer) return `${here}. The nearest lengths that can meet it are ${shorter} and ${longer}.`;
  if (longer) return `${here}: the trajectory is too short. It needs at least ${steps(longer)}.`;
  if (!shorter) return `${opening}: ${whyNever(claim)}`;
  const advice = claim.kind === "completes" ? " Cut it where the goal is first reached, or claim satisfies." : "";
  return `${here}: the trajectory is too long. It can have at most ${steps(shorter)}.${advice}`;
}
