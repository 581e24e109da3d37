/** Second opinions: whether other runs, which fit as well, label the frames in the same way. */
import { concat, tensor } from "../../autodiff/index.ts";
import { batchCount } from "../batching.ts";
import { Classifier } from "../classifier.ts";
import type { Course } from "../course.ts";
import { Dataset } from "../dataset.ts";
import { evaluateClaims, type Scored } from "../evaluate.ts";
import { disagreementOf, failsOnUnseen, LEAST_TO_SPLIT } from "../evidence.ts";
import { Run } from "../run.ts";
import { quantile, someOf } from "../samples.ts";
import type { Search } from "../signals/anchor.ts";
import { gainOf, score, type Trained } from "./after.ts";
import { type Claimed, claimedOf } from "./before.ts";
import { type Finding, finding, showShare } from "./report.ts";

/** Restarts tie when they earn within this share of each other. */
const TIE = 0.02;
/** Disagreements. Good runs differ more over frames than over pieces, since they place boundaries differently. */
const NOTABLE = 0.4;
const FATAL_FOR_PIECES = 0.6;
const FATAL_FOR_FRAMES = 0.8;
/** More frames than this take too long to train on twice, and are too many to memorise by accident. */
const MOST_FRAMES = 50_000;
/** Real features are found in the first few passes, and memorising takes longer. */
const QUICK_EPOCHS = 3;
/** Fewer examples than this are memorised quickly too. */
const FEW = 64;

function findDisagreement(
  course: Course,
  ours: Float32Array,
  theirs: readonly Float32Array[],
  fatal: number,
): Finding[] {
  const { vocabulary } = course.design;
  const names = new Set(claimedOf(course).flatMap(({ lowered }) => lowered.pfsa.names));
  const most = Math.max(0, ...theirs.map((logits) => disagreementOf(vocabulary, ours, logits, names)));
  if (most < NOTABLE) return [];
  const message = `Two runs fit the claims equally well, and disagree on ${showShare(most)} of the labels that they give.`;
  const cure =
    "Add examples in other orders, claims about what does not occur, or a few labelled frames of each class.";
  return [finding("disagreement", most < fatal ? "warning" : "fatal", message, cure)];
}

export function compareRestarts(course: Course, { restarts: [best, ...others] }: Search): Finding[] {
  const rivals = others.filter(({ earned }) => best.earned - earned <= TIE * Math.abs(best.earned));
  return findDisagreement(
    course,
    best.logits.data as Float32Array,
    rivals.map(({ logits }) => logits.data as Float32Array),
    FATAL_FOR_PIECES,
  );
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
): Promise<Finding[]> {
  const { course, recipe, position } = run;
  const { dataset, design } = course;
  const claimed = claimedOf(course);
  const inDoubt =
    found.some(({ severity }) => severity === "warning") ||
    (claimed.length >= LEAST_TO_SPLIT && (claimed.length < FEW || !learnedQuickly(run)));
  if (!inDoubt || claimed.length === 0 || dataset.frameCount > MOST_FRAMES) return [];

  const unseen = new Set(claimed.length < LEAST_TO_SPLIT ? [] : someOf(claimed, claimed.length / 3));
  const isUnseen = ({ recording }: Scored): boolean => unseen.has(recording as Claimed);
  const seen = new Dataset(
    dataset.recordings.filter((one) => !unseen.has(one as Claimed)),
    design.preprocessor,
  );
  const options = { ...course.options, epochs: Math.ceil(position.step / batchCount(seen, course.batchSize)) };
  const second = new Run(
    { ...course, options, dataset: seen, validation: undefined },
    { ...recipe, seed: (recipe.seed + 1) % 2 ** 32 },
  );
  let again: Scored[];
  try {
    await second.train();
    again = await score(course, new Classifier(design, await second.weights()), dataset.recordings);
  } finally {
    second.dispose();
  }
  const [ours, theirs] = [scored, again].map((all) =>
    quantile(
      evaluateClaims(
        classifier,
        all.filter((one) => !isUnseen(one)),
      )?.examples.map(gainOf) ?? [],
      0.5,
    ),
  );
  // A second run that got stuck says nothing against the first.
  if (theirs < 0.6 * ours) return [];

  const held = again.filter(isUnseen);
  if (held.length > 0) {
    const claims = {
      claims: held.map(({ recording }) => (recording as Claimed).claim),
      lengths: held.map(({ recording }) => recording.length),
    };
    const { width } = design.vocabulary.layout;
    const data = joined(held);
    if (failsOnUnseen(design.vocabulary, tensor({ data, shape: [data.length / width, width] }), claims)) {
      const message = "A second run fitted the claims that it trained on, and those held out no better than chance.";
      const cure =
        "Check that each claim goes with its frames. If so, add examples, or features that show the classes.";
      return [finding("memorised", "fatal", message, cure)];
    }
  }
  return theirs < 0.9 * ours ? [] : findDisagreement(course, joined(scored), [joined(again)], FATAL_FOR_FRAMES);
}
