/** From proofs and evidence to a report. */
import { showClaim } from "../../gltl/claim.ts";
import { meanOf, quantile, sumOf } from "../../statistics.ts";
import type { Dataset } from "../data/dataset.ts";
import { type ClaimEvaluation, gainOf, type Scored, worstFirst } from "../evaluate.ts";
import { likeliestSymbols } from "../model/symbols.ts";
import { type Check, type Finding, finding, type Report, reportOf, showNames, showShare } from "../report.ts";
import type { Assessment } from "./accuracy.ts";
import type { Evidence, Measured } from "./evidence.ts";

export interface Outcome {
  readonly dataset: Dataset;
  /** What the claims alone showed. */
  readonly proofs: readonly Finding[];
  readonly scored: readonly Scored[];
  readonly fits?: ClaimEvaluation;
  readonly evidence: Evidence;
  readonly assessment?: Assessment;
  readonly isAligned: boolean;
  /** Training began from a model of the same names that labels had confirmed. */
  readonly continuesSound: boolean;
  /** The user stopped the training before it could show anything, as in a quick test of a program. */
  readonly isUnfinished: boolean;
}

const LEAST_FIT = 0.62;
const LEAST_AGREEMENT = { passes: 0.8, possible: 0.33 };
/** Labels confirm a model when the low end of its accuracy reaches this, and refute it when the estimate does not. */
const LEAST_ACCURACY = 0.7;
/** Its balanced accuracy must also get this far from chance towards 1. */
const LEAST_SKILL = 0.5;
/** A check needs this many labelled moments of each class that fills this share of the frames. */
const MOMENTS = { each: 5, ofShare: 0.02 };
/** A claim fits better than chance when it gains this many nats. */
const LEAST_GAIN = 0.1;
/** Names that no claim tells apart matter when they hold in this share of the frames. */
const NOTICEABLE = 0.1;
const MORE_LABELS = "Label a few moments of each class; the model's questions suggest some.";

export function checkClaims(proofs: readonly Finding[]): Check {
  const isFound = proofs.some(({ severity }) => severity !== "note");
  const message = isFound ? "They leave something open, as found above." : "They tell every name from the others.";
  return { name: "claims", result: isFound ? "failed" : "passed", message };
}

function checkOf(name: Check["name"], value: Measured, least: number, describe: (share: string) => string): Check {
  if (typeof value === "string") return { name, result: "not run", message: value };
  return { name, result: value >= least ? "passed" : "failed", value, message: describe(showShare(value)) };
}

function checkAccuracy(assessment: Assessment | undefined, classCount: number): Check & { needed?: number } {
  const name = "accuracy";
  const ask = (needed: number): string =>
    `${needed} more labelled moments, spread over the classes, would check the model.`;
  if (!assessment) {
    const needed = 2 * MOMENTS.each * classCount;
    return { name, result: "not run", message: `No label could be held out. ${ask(needed)}`, needed };
  }
  const { accuracy, overall, shares, counts } = assessment;
  const { estimate: value, low, high, count, classes } = accuracy;
  const message = `On ${count} held-out labels, the balanced accuracy is ${showShare(value)} (${showShare(low)} to ${showShare(high)}).`;
  const chance = classes.length > 1 ? 1 / classes.length : 0;
  const wanted = chance + LEAST_SKILL * (1 - chance);
  const missing = sumOf(counts.map((own, k) => (shares[k] >= MOMENTS.ofShare ? Math.max(0, MOMENTS.each - own) : 0)));
  const falls = (key: "estimate" | "high"): boolean => overall[key] < LEAST_ACCURACY || accuracy[key] < wanted;
  const isFew = count < MOMENTS.each * classes.length;
  if (falls(isFew ? "high" : "estimate")) return { name, result: "failed", value, message };
  const isCovered = sumOf(shares.filter((_, k) => counts[k] === 0)) < NOTICEABLE && classes.length > 1;
  if (
    isCovered &&
    !falls("estimate") &&
    overall.low >= LEAST_ACCURACY &&
    (missing === 0 || count >= MOMENTS.each * classes.length)
  ) {
    return { name, result: "passed", value, message };
  }
  const needed = Math.max(missing, MOMENTS.each * classCount);
  return { name, result: "not run", value, message: `${message} That is too few to decide. ${ask(needed)}`, needed };
}

export function judge(outcome: Outcome): Report {
  const { dataset, proofs, fits, evidence, assessment, isUnfinished } = outcome;
  const shares = sharesOf(outcome);
  const fit = checkOf(
    "held-out fit",
    evidence.fit,
    LEAST_FIT,
    (share) =>
      `Held-out recordings fit their own claims better than mismatched ones ${share} of the time, where chance gives 50%.`,
  );
  const agreement = checkOf(
    "agreement",
    evidence.agreement,
    LEAST_AGREEMENT.passes,
    (share) => `Other starts agree on ${share} of the labels.`,
  );
  const { needed, ...accuracy } = checkAccuracy(assessment, Math.max(2, shares.length));

  const measured = [...findConstants(dataset, shares, outcome.isAligned), ...findMisfits(outcome)];
  if (fit.result === "failed") {
    const cure = "Check that each claim goes with its frames. If so, add examples, or features that show the classes.";
    const isFatal = evidence.isConclusive && agreement.result === "failed";
    measured.push(finding("memorised", isFatal ? "fatal" : "warning", fit.message, cure));
  }
  if (agreement.result === "failed") {
    const isFatal = evidence.isConclusive && (agreement.value as number) < LEAST_AGREEMENT.possible;
    const cure = `${MORE_LABELS} Examples in other orders, and claims about what does not occur, help too.`;
    measured.push(finding("disagreement", isFatal ? "fatal" : "warning", agreement.message, cure));
  }
  if (accuracy.result === "failed") {
    measured.push(
      finding(
        "inaccurate",
        "warning",
        accuracy.message,
        `${MORE_LABELS} If that does not help, the frames may not show the classes.`,
      ),
    );
  }

  // Labels outrank every sign that needs none. Claims that chance meets too show nothing either way, so agreement may settle them.
  const isMet = (fits?.meanLogP ?? 0) > -LEAST_GAIN;
  const results = [fit.result, agreement.result];
  const settle = (one: Finding): Finding => {
    const isSign = ["loose", "chance", "memorised", "disagreement"].includes(one.code);
    if (isSign && accuracy.result === "passed") return { ...one, severity: "note" };
    // The other starts knew nothing of those labels.
    if (one.code === "disagreement" && outcome.continuesSound && fit.result === "passed")
      return { ...one, severity: "note" };
    const isOpen = one.code === "loose" || (one.code === "chance" && isMet);
    const isSettled =
      (isOpen && results.includes("passed") && !results.includes("failed")) || isMinor(dataset, one, shares);
    return isSettled ? { ...one, severity: one.severity === "fatal" ? "warning" : "note" } : one;
  };
  const unfinished = (one: Finding): Finding =>
    isUnfinished && one.severity !== "note"
      ? { ...one, severity: "warning", cure: `Train for more epochs. ${one.cure}` }
      : one;
  const worst = worstFirst(fits)
    .slice(0, 10)
    .map(({ index, logP, logChance }) => {
      const { place, statements } = dataset.recordings[index];
      return { index, logP, logChance, place, claim: showClaim(statements[0].lowered) };
    });
  const settled = proofs.map(settle);
  return reportOf([...settled, ...measured.map(unfinished).map(settle)], {
    checks: [checkClaims(settled), fit, agreement, accuracy],
    accuracy: assessment?.accuracy,
    momentsNeeded: needed,
    worst,
    shares,
  });
}

function sharesOf({ dataset: { vocabulary }, scored }: Outcome): Report["shares"] {
  const counts = new Map<string, number>();
  const frames = sumOf(scored.map(({ recording }) => recording.length));
  for (const { logits } of scored) {
    const { classes, said } = likeliestSymbols(vocabulary, logits);
    const sizes = classes.map(() => 0);
    for (const index of said) sizes[index]++;
    for (const [index, names] of classes.entries())
      for (const name of names) counts.set(name, (counts.get(name) ?? 0) + sizes[index]);
  }
  return vocabulary.names.map((name) => ({ name, share: (counts.get(name) ?? 0) / frames }));
}

/** Whether the names that no claim mentions are classes that hardly occur, so that the rest of the model stands. */
function isMinor({ vocabulary }: Dataset, { code, names }: Finding, shares: Report["shares"]): boolean {
  if (code !== "unconstrained") return false;
  const propositions = names.map((name) => vocabulary.get(name));
  return (
    propositions[0].kind === "exclusive" && sumOf(propositions.map(({ index }) => shares[index].share)) < NOTICEABLE
  );
}

function findConstants({ vocabulary }: Dataset, shares: Report["shares"], isAligned: boolean): Finding[] {
  const named = (accepts: (share: number) => boolean): string[] =>
    shares.filter(({ share }) => accepts(share)).map(({ name }) => name);
  const always = named((share) => share > 0.99);
  const never = named((share) => share === 0);
  const findings: Finding[] = [];
  const isBlind = shares.every(({ share }) => share === 0 || share === 1);
  // One name can truly hold nearly everywhere. Several are the mark of calling everything true.
  const isCollapse = isBlind || always.filter((name) => vocabulary.get(name).kind !== "exclusive").length > 1;
  if (always.length > 0) {
    const message = `The model says that ${showNames(always)} ${always.length > 1 ? "are" : "is"} always true.`;
    const cure =
      'Add examples whose claims say where that is not so, as G !a does, and keep the "calibrated" objective.';
    findings.push(finding("constant", isCollapse ? "fatal" : "warning", message, cure, { names: always }));
  }
  if (never.length > 0) {
    const message = `The model says that ${showNames(never)} ${never.length > 1 ? "are" : "is"} never true.`;
    const cure = "Add examples whose claims say where it holds, as phases(…) or G a does, or label a few frames.";
    // Among many aligned classes, a few are often too rare to win any frame alone.
    const areFew = isAligned && never.length < shares.length / 4;
    const severity = isBlind && always.length === 0 ? "fatal" : areFew ? "note" : "warning";
    findings.push(finding("constant", severity, message, cure, { names: never }));
  }
  return findings;
}

function findMisfits({ dataset: { recordings }, fits: evaluation, isAligned }: Outcome): Finding[] {
  const fits = worstFirst(evaluation);
  if (fits.length === 0) return [];
  const gains = fits.map((fit) => Math.max(-1, gainOf(fit)));
  // A claim that chance meets frame by frame can still tell much about a few runs, so this does not judge an alignment.
  if (!isAligned && quantile(gains, 0.5) < LEAST_GAIN && meanOf(gains) < LEAST_GAIN) {
    const message = "The claims fit their frames no better than they would fit frames picked at random.";
    const cure = "Check that each claim goes with its frames, and that the frames show what the claims are about.";
    return [finding("chance", recordings.some(({ labels }) => labels.length > 0) ? "warning" : "fatal", message, cure)];
  }
  const examples = fits.filter((fit) => gainOf(fit) < -1);
  if (examples.length === 0) return [];
  const { place } = recordings[examples[0].index];
  const message = `${examples.length} of the ${fits.length} claims fit worse than chance, and that of ${place} worst.`;
  const cure = "Check the claims of the report's worst examples against their recordings.";
  return [
    finding("misfit", !isAligned && examples.length > fits.length / 4 ? "warning" : "note", message, cure, {
      examples,
    }),
  ];
}
