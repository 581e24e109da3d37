/** What a trained classifier shows about its examples. */
import { showClaim } from "../../gltl/claim.ts";
import type { Classifier } from "../classifier.ts";
import type { Course } from "../course.ts";
import { evaluateClaims, type Scored } from "../evaluate.ts";
import type { Recording } from "../examples.ts";
import type { Run } from "../run.ts";
import { meanOf, quantile } from "../samples.ts";
import type { Search } from "../signals/anchor.ts";
import { symbolsOf } from "../symbols.ts";
import { type Claimed, claimedOf } from "./before.ts";
import { type ExampleFit, type Finding, finding, type Report, reportOf, showNames } from "./report.ts";
import { compareRestarts, type Opinion, retrain } from "./restarts.ts";

export interface Trained {
  readonly run: Run;
  readonly classifier: Classifier;
  readonly search?: Search;
}

/** A claim fits better than chance when it gains this many nats. */
const LEAST_GAIN = 0.1;
/** A run that the user cut shorter than this may only be unfinished. */
const LEAST_STEPS = 100;
const LEAST_EPOCHS = 3;
/** The claims are met when their mean log probability is above this. */
const MET = -0.1;
/** Names that no claim tells apart matter when they hold in this share of the frames. */
const NOTICEABLE = 0.1;

export async function score(
  { pause }: Course,
  classifier: Classifier,
  recordings: readonly Recording[],
): Promise<Scored[]> {
  const scored: Scored[] = [];
  for (const recording of recordings) {
    await pause();
    scored.push({ recording, logits: classifier.logits(await recording.load()) });
  }
  return scored;
}

export function gainOf({ logP, logChance }: Pick<ExampleFit, "logP" | "logChance">): number {
  return logP - logChance;
}

/** The report on a finished run. `foreseen` is what was found before it. */
export async function review(trained: Trained, foreseen: readonly Finding[]): Promise<Report> {
  const { run, classifier, search } = trained;
  const { course } = run;
  const { recordings } = course.dataset;
  const scored = await score(course, classifier, recordings);
  const shares = sharesOf(course, scored);
  const evaluation = await evaluateClaims(classifier, scored, course.pause);
  const fits = [...(evaluation?.examples ?? [])].sort((a, b) => gainOf(a) - gainOf(b));
  const worst = fits.slice(0, 10).map((fit) => {
    const { place, lowered } = recordings[fit.index] as Claimed;
    return { ...fit, place, claim: showClaim(lowered) };
  });

  const isMet = meanOf(fits.map(({ logP }) => logP)) > MET;
  const isUnfinished = wasCutShort(run, isMet);
  const learned = [...findConstants(course, shares), ...findMisfits(course, fits, search)];
  const found = [
    ...foreseen.map((one) => (isMinor(course, one, shares) ? softened(one) : one)),
    ...(isUnfinished ? learned.map(unfinished) : learned),
  ];

  let opinion: Opinion = { findings: [] };
  // Claims that chance meets too show nothing either way, so a second run may still bear the labels out.
  const isOpen = ({ code }: Finding): boolean => code === "loose" || (code === "chance" && isMet);
  if (search) opinion = compareRestarts(course, search);
  else if (!isUnfinished && found.every((one) => one.severity !== "fatal" || isOpen(one))) {
    opinion = await retrain(trained, scored, found);
  }
  const settled = found.map((one) => (opinion.confirms && isOpen(one) ? softened(one) : one));
  return reportOf([...settled, ...opinion.findings], worst, shares);
}

/** Whether the user stopped the run before it could show anything, as in a quick test of a program. */
function wasCutShort({ course: { options }, position }: Run, isMet: boolean): boolean {
  if (options.epochs === undefined) return false;
  const isBrief = position.step < LEAST_STEPS;
  // Likelihood is meant for one pass, and has nothing more to learn once the claims are met.
  if (options.objective === "likelihood") return isBrief && !isMet;
  return isBrief || (options.epochs < LEAST_EPOCHS && !isMet);
}

/** The same finding, one step less severe. */
function softened(one: Finding): Finding {
  return { ...one, severity: one.severity === "fatal" ? "warning" : "note" };
}

function unfinished(one: Finding): Finding {
  if (one.severity === "note") return one;
  return { ...one, severity: "warning", cure: `Train for more epochs. ${one.cure}` };
}

function sharesOf({ design: { vocabulary } }: Course, scored: readonly Scored[]): Report["shares"] {
  const counts = new Map<string, number>();
  let frames = 0;
  for (const { recording, logits } of scored) {
    frames += recording.length;
    for (const name of symbolsOf(vocabulary, logits).flat()) counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  return vocabulary.names.map((name) => ({ name, share: (counts.get(name) ?? 0) / frames }));
}

/** Whether the names that no claim mentions are classes that hardly occur, so that the rest of the model stands. */
function isMinor({ design: { vocabulary } }: Course, { code, names }: Finding, shares: Report["shares"]): boolean {
  if (code !== "unconstrained") return false;
  const propositions = names.map((name) => vocabulary.get(name));
  const share = propositions.reduce((total, { index }) => total + shares[index].share, 0);
  return propositions[0].kind === "exclusive" && share < NOTICEABLE;
}

function findConstants({ design: { vocabulary } }: Course, shares: Report["shares"]): Finding[] {
  const named = (accepts: (share: number) => boolean): string[] =>
    shares.filter(({ share }) => accepts(share)).map(({ name }) => name);
  const always = named((share) => share > 0.99);
  const never = named((share) => share === 0);
  const findings: Finding[] = [];
  const isBlind = shares.every(({ share }) => share === 0 || share === 1);
  if (always.length > 0) {
    // One name can truly hold nearly everywhere. Several are the mark of calling everything true.
    const isCollapse = isBlind || always.filter((name) => vocabulary.get(name).kind !== "exclusive").length > 1;
    const message = `The model says that ${showNames(always)} ${always.length > 1 ? "are" : "is"} always true.`;
    const cure =
      'Add examples whose claims say where that is not so, as G !a does, and keep the "calibrated" objective.';
    findings.push(finding("constant", isCollapse ? "fatal" : "warning", message, cure, { names: always }));
  }
  if (never.length > 0) {
    const message = `The model says that ${showNames(never)} ${never.length > 1 ? "are" : "is"} never true.`;
    const cure = "Add examples whose claims say where it holds, as phases(…) or G a does, or label a few frames.";
    findings.push(
      finding("constant", isBlind && always.length === 0 ? "fatal" : "warning", message, cure, { names: never }),
    );
  }
  return findings;
}

function findMisfits(
  course: Course,
  fits: readonly Pick<ExampleFit, "index" | "logP" | "logChance">[],
  search?: Search,
): Finding[] {
  if (fits.length === 0) return [];
  const gains = fits.map((fit) => Math.max(-1, gainOf(fit)));
  const isChance = quantile(gains, 0.5) < LEAST_GAIN && meanOf(gains) < LEAST_GAIN;
  // A claim that chance meets frame by frame can still tell much about a few runs.
  if (isChance && !(search && search.gain >= LEAST_GAIN)) {
    const hasLabels = claimedOf(course).length < course.dataset.recordings.length;
    const message = "The claims fit their frames no better than they would fit frames picked at random.";
    const cure = "Check that each claim goes with its frames, and that the frames show what the claims are about.";
    return [finding("chance", hasLabels ? "warning" : "fatal", message, cure)];
  }
  const examples = fits.filter((fit) => gainOf(fit) < -1);
  if (examples.length === 0) return [];
  const { place } = course.dataset.recordings[examples[0].index];
  const message = `${examples.length} of the ${fits.length} claims fit worse than chance, and that of ${place} worst.`;
  const cure = "Check the claims of the report's worst examples against their recordings.";
  return [finding("misfit", examples.length > fits.length / 4 ? "warning" : "note", message, cure, { examples })];
}
