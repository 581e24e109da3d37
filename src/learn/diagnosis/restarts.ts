/** Second opinions: whether other runs, which fit as well, label the frames in the same way. */
import { concat, tensor } from "../../autodiff/index.ts";
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { batchCount } from "../batching.ts";
import { Classifier } from "../classifier.ts";
import type { Course } from "../course.ts";
import { Dataset } from "../dataset.ts";
import { evaluateClaims, type Scored } from "../evaluate.ts";
import type { Recording } from "../examples.ts";
import { Run } from "../run.ts";
import { quantile, someOf } from "../samples.ts";
import type { Search } from "../signals/anchor.ts";
import { gainOf, score, type Trained } from "./after.ts";
import { type Claimed, claimedOf } from "./before.ts";
import { disagreementOf, failsOnUnseen, LEAST_TO_SPLIT } from "./evidence.ts";
import { type Finding, finding, showShare } from "./report.ts";

/** Restarts tie when they earn within this share of each other. */
const TIE = 0.02;
/** Disagreements. Good runs differ more over frames than over pieces, since they place boundaries differently. */
const SLIGHT = 0.2;
const NOTABLE = 0.4;
const FATAL_FOR_PIECES = 0.6;
const FATAL_FOR_FRAMES = 0.8;
/** In nats, how much gains may differ however small they are. */
const SLACK = 0.01;
/** More frames than this take too long to train on twice, and are too many to memorise by accident. */
const MOST_FRAMES = 50_000;
/** Real features are found in the first few passes, and memorising takes longer. */
const QUICK_EPOCHS = 3;
/** Fewer examples than this are memorised quickly too. */
const FEW = 64;

/** What a second run shows. */
export interface Opinion {
  readonly findings: readonly Finding[];
  /** It gave nearly the same labels, so the data decide them. */
  readonly confirms?: boolean;
}

function disagreementOn(course: Course, ours: Float32Array, theirs: Float32Array): number {
  const names = new Set(claimedOf(course).flatMap(({ lowered }) => lowered.pfsa.names));
  return disagreementOf(course.design.vocabulary, ours, theirs, names);
}

function findDisagreement(share: number, isFatal: boolean): Finding[] {
  if (share < NOTABLE) return [];
  const message = `Two runs both fit the claims, and disagree on ${showShare(share)} of the labels that they give.`;
  const cure =
    "Add examples in other orders, claims about what does not occur, or a few labelled frames of each class.";
  return [finding("disagreement", isFatal ? "fatal" : "warning", message, cure)];
}

export function compareRestarts(course: Course, { restarts: [best, ...others] }: Search): Opinion {
  const shares = others
    .filter(({ earned }) => best.earned - earned <= TIE * Math.abs(best.earned))
    .map(({ logits }) => disagreementOn(course, best.logits.data as Float32Array, logits.data as Float32Array));
  const most = Math.max(0, ...shares);
  return { findings: findDisagreement(most, most >= FATAL_FOR_PIECES), confirms: most < NOTABLE };
}

function learnedQuickly({ position: { history, firstLoss } }: Run): boolean {
  const least = Math.min(...history.map(({ loss }) => loss));
  return history.slice(0, QUICK_EPOCHS).some(({ loss }) => loss < (firstLoss + least) / 2);
}

function joined(scored: readonly Scored[]): Float32Array {
  return concat(scored.map(({ logits }) => tensor(logits))).data as Float32Array;
}

/** When there is cause for doubt, trains again from another seed, with a third of the examples held out. */
export async function retrain(
  { run, classifier }: Trained,
  scored: readonly Scored[],
  found: readonly Finding[],
): Promise<Opinion> {
  const { course } = run;
  const claimed = claimedOf(course);
  // With nothing held out, only a looser claim than `completes` leaves a second run room to differ.
  const canDiffer = claimed.length >= LEAST_TO_SPLIT || claimed.some(({ lowered }) => lowered.kind !== "completes");
  const inDoubt =
    found.some(({ severity }) => severity !== "note") || (canDiffer && (claimed.length < FEW || !learnedQuickly(run)));
  if (!inDoubt || claimed.length === 0 || course.dataset.frameCount > MOST_FRAMES) return { findings: [] };

  const unseen = new Set<Recording>(claimed.length < LEAST_TO_SPLIT ? [] : someOf(claimed, claimed.length / 3));
  const isUnseen = ({ recording }: Scored): boolean => unseen.has(recording);
  const again = await score(course, await trainWithout(run, unseen), course.dataset.recordings);
  const [ours, theirs] = await Promise.all(
    [scored, again].map(async (all) => {
      const seen = all.filter((one) => !isUnseen(one));
      return quantile((await evaluateClaims(classifier, seen, course.pause))?.examples.map(gainOf) ?? [], 0.5);
    }),
  );
  const fitsAsWell = (share: number): boolean => theirs >= share * ours - SLACK;
  const [first, second] = [scored, again].map((all) => (unseen.size ? all.filter(isUnseen) : all));
  const share = disagreementOn(course, joined(first), joined(second));

  if (unseen.size && failsOn(course.design.vocabulary, second)) {
    const message = "A second run fitted the claims held out from it no better than chance.";
    const cure = "Check that each claim goes with its frames. If so, add examples, or features that show the classes.";
    // It may only have got stuck, unless it fitted the claims that it trained on.
    const severity = fitsAsWell(0.6) && share >= NOTABLE ? "fatal" : "warning";
    return { findings: [finding("memorised", severity, message, cure)] };
  }
  if (share < SLIGHT) return { findings: [], confirms: true };
  if (!fitsAsWell(0.6)) return { findings: [] };
  // With too few examples to hold some out, either run may be right by luck.
  const isTie = fitsAsWell(0.9) && ours >= 0.75 * theirs - SLACK;
  const isFatal = isTie && disagreementOn(course, joined(scored), joined(again)) >= FATAL_FOR_FRAMES;
  return { findings: findDisagreement(share, isFatal && unseen.size > 0) };
}

/** The same run from the next seed, for as many steps. */
async function trainWithout({ course, recipe, position }: Run, unseen: ReadonlySet<Recording>): Promise<Classifier> {
  const { design } = course;
  const dataset = new Dataset(
    course.dataset.recordings.filter((one) => !unseen.has(one)),
    design.preprocessor,
  );
  const options = { ...course.options, epochs: Math.ceil(position.step / batchCount(dataset, course.batchSize)) };
  const run = new Run(
    { ...course, options, dataset, validation: undefined },
    { ...recipe, seed: (recipe.seed + 1) % 2 ** 32 },
  );
  try {
    await run.train();
    return new Classifier(design, await run.weights());
  } finally {
    run.dispose();
  }
}

function failsOn(vocabulary: ResolvedVocabulary, held: readonly Scored[]): boolean {
  const { width } = vocabulary.layout;
  const data = joined(held);
  return failsOnUnseen(vocabulary, tensor({ data, shape: [data.length / width, width] }), {
    claims: held.map(({ recording }) => (recording as Claimed).claim),
    lengths: held.map(({ recording }) => recording.length),
  });
}
