import type { Course } from "./course.ts";
import { Run } from "./run.ts";

/** The run to train to the end. */
export async function chooseRun(course: Course): Promise<Run> {
  const { seed = 0, objective = "calibrated" } = course.options;
  return new Run(course, { seed, objective });
}
