import { encodeCheckpoint, resumeRun } from "./checkpoint.ts";
import { Classifier } from "./classifier.ts";
import { type Course, planCourse } from "./course.ts";
import type { Examples } from "./examples.ts";
import { Model } from "./model.ts";
import { checkOptions, type LearnOptions } from "./options.ts";
import { Run } from "./run.ts";
import { anchor } from "./signals/anchor.ts";

/** Trains a classifier of single frames from trajectories and the claims made about them. */
export async function learn(examples: Examples, options: LearnOptions): Promise<Model> {
  checkOptions(options);
  const { course } = await anchor(await planCourse(examples, options));
  const { seed = 0, objective = "calibrated", resume, signal, onCheckpoint, metadata } = options;
  let run = resume && resumeRun(course, resume);
  try {
    run ??= new Run(course, { seed, objective });
    await finish(course, run);
    return new Model(new Classifier(course.design, await run.weights()), { history: run.position.history, metadata });
  } catch (error) {
    if (signal?.aborted && error === signal.reason) await onCheckpoint?.(await encodeCheckpoint(course, run));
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
