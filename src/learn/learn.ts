import { TempogradError } from "../errors.ts";
import { encodeCheckpoint, resumeRun } from "./checkpoint.ts";
import { Classifier } from "./classifier.ts";
import { type Course, planCourse } from "./course.ts";
import { review } from "./diagnosis/after.ts";
import { findBefore } from "./diagnosis/before.ts";
import { fatalReasons, reportOf, UndeterminedError } from "./diagnosis/report.ts";
import type { Examples } from "./examples.ts";
import { Model } from "./model.ts";
import { checkOptions, type LearnOptions } from "./options.ts";
import { Run } from "./run.ts";
import { anchor } from "./signals/anchor.ts";

/** Trains a classifier of single frames from trajectories and the claims made about them. */
export async function learn(examples: Examples, options: LearnOptions): Promise<Model> {
  checkOptions(options);
  const course = await planCourse(examples, options);
  const foreseen = await findBefore(course);
  const misleading = foreseen.filter(({ code, severity }) => code === "lingering" && severity === "fatal");
  if (misleading.length > 0) throw new TempogradError("misleading-claim", fatalReasons(reportOf(misleading)));
  const { seed = 0, objective = "calibrated", resume, signal, onCheckpoint, metadata } = options;
  let run: Run | undefined;
  try {
    const search = await anchor(course);
    const taught = search?.course ?? course;
    run =
      (resume && resumeRun(course, resume, taught)) ??
      new Run(taught, { seed, objective: search?.objective ?? objective });
    await finish(course, run);
    const classifier = new Classifier(course.design, await run.weights());
    const report = await review({ run, classifier, search }, foreseen);
    const model = new Model(classifier, { history: run.position.history, report, metadata });
    if (report.verdict === "undetermined") throw new UndeterminedError(model);
    return model;
  } catch (error) {
    if (signal?.aborted && error === signal.reason) {
      // A stop before the run has been restored must not replace the checkpoint with an empty one.
      await onCheckpoint?.(resume && !run ? resume : await encodeCheckpoint(course, run));
    }
    throw error;
  } finally {
    run?.dispose();
  }
}

/** Trains the chosen run to its end, with progress and checkpoints. */
async function finish(course: Course, run: Run): Promise<void> {
  const { onProgress, onCheckpoint, checkpointSeconds = 60 } = course.options;
  run.onEpoch = (epoch) => onProgress?.({ ...epoch, epochs: run.position.epochs });
  let saved = performance.now();
  await run.train(Infinity, async () => {
    if (!onCheckpoint || performance.now() - saved < 1000 * checkpointSeconds) return;
    await onCheckpoint(await encodeCheckpoint(course, run));
    saved = performance.now();
  });
}
