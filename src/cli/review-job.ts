/** The process in which a review trains and predicts, so that its server stays quick and Stop is immediate. */
import { existsSync } from "node:fs";
import { TempogradError } from "../errors.ts";
import { learn, loadModel, type Model, type Stage, UndeterminedError } from "../learn/public.ts";
import type { Job, JobMessage } from "../review/session.ts";
import { ask, survey } from "../review/survey.ts";
import { Arguments } from "./command.ts";
import { answersPathOf, manifestsOf, REVIEW_SYNTAX, type ReviewFiles, readReviewFiles } from "./review/files.ts";
import { withFlagNames } from "./run.ts";
import { Terminal } from "./terminal.ts";
import { spellCures } from "./verdict.ts";

const STAGES: Record<Stage, string> = {
  aligning: "Aligning the recordings",
  training: "Training the network",
  checking: "Checking the model",
};

/** Resolves once the message has left, since the work that follows may hold up the event loop. */
function send(message: JobMessage): Promise<void> {
  return new Promise((resolve) => process.send?.(message, undefined, undefined, () => resolve()));
}

async function train({ examples, options }: ReviewFiles): Promise<Model> {
  if (examples.length === 0) throw new TempogradError("empty", "There is nothing to learn from yet. Give some labels.");
  await send({ kind: "progress", text: "Reading the recordings" });
  try {
    return await learn(examples, {
      ...options,
      onStage: (stage) => send({ kind: "progress", text: STAGES[stage] }),
      onProgress: ({ epoch, epochs }) =>
        send({
          kind: "progress",
          text: `Epoch ${epoch}${epochs ? ` of ${epochs}` : ""}`,
          share: epochs && epoch / epochs,
        }),
    });
  } catch (error) {
    if (error instanceof UndeterminedError) return error.model;
    throw error;
  }
}

async function work(job: Job): Promise<void> {
  const args = new Arguments(REVIEW_SYNTAX, process.argv.slice(2));
  const silent = { write: (): boolean => true };
  const manifests = [...manifestsOf(args), ...[answersPathOf(args)].filter((path) => existsSync(path))];
  const files = readReviewFiles(args, manifests, new Terminal({ stdout: silent, stderr: silent }));
  const model = job.model ? loadModel(job.model) : await train(files);
  if (job.surveys) {
    const readings = await survey(model, files.recordings, (share) =>
      send({ kind: "progress", text: "Cutting the recordings into intervals", share }),
    );
    await send({ kind: "outcome", model: job.model ?? model.save(), report: spellCures(model.report), readings });
  }
  await send({ kind: "progress", text: "Choosing questions" });
  await send({ kind: "questions", moments: await ask(model, files.recordings, job.questions) });
}

process.once("disconnect", () => process.exit());
process.once("message", (job: Job) =>
  withFlagNames(REVIEW_SYNTAX, () => work(job)).catch((error: Error) => {
    const fault = `This is a fault in tempograd, not in your input.\n${error.stack}`;
    return send({ kind: "error", message: error instanceof TempogradError ? error.message : fault });
  }),
);
