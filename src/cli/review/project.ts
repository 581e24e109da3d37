/** Gives a review its files, its jobs and its outputs. */
import { fork } from "node:child_process";
import { createRequire } from "node:module";
import { basename, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { labelOf } from "../../io/annotations/entry.ts";
import type { Annotated } from "../../io/dataset.ts";
import { Excerpt } from "../../io/excerpt.ts";
import { formatCsv } from "../../io/table.ts";
import { AnswerFile } from "../../review/answers.ts";
import { IS_SOURCE } from "../../review/assets.ts";
import type { Job, JobMessage, Project } from "../../review/session.ts";
import type { Reading } from "../../review/survey.ts";
import { type Arguments, EXIT } from "../command.ts";
import { checkOutputs, inputsOf, Output } from "../outputs.ts";
import { isTimed, placeSpan, spanColumns } from "../spans.ts";
import { rounded, type Terminal } from "../terminal.ts";
import { undeterminedOutput } from "../training.ts";
import { exitOf } from "../verdict.ts";
import { answersPathOf, manifestsOf, readReviewFiles, wordsOf } from "./files.ts";

function startJob(words: readonly string[], job: Job, listen: (message: JobMessage) => void): () => void {
  const program = fileURLToPath(new URL(IS_SOURCE ? "../review-job.ts" : "review-job.js", import.meta.url));
  const execArgv = IS_SOURCE ? ["--import", pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href] : [];
  const child = fork(program, words, {
    execArgv,
    serialization: "advanced",
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const fail = (cause: string): void =>
    listen({ kind: "error", message: `The work ended early (${cause}). If memory ran out, review fewer recordings.` });
  child.on("message", listen);
  child.on("error", ({ message }) => fail(message));
  child.on("close", (code, signal) => fail(signal ?? `exit code ${code}`));
  child.send(job);
  return () => child.kill("SIGKILL");
}

/** The table that `segment` gives. */
function* intervalsTable(recordings: readonly Annotated[], readings: readonly Reading[]): Generator<string> {
  const { header, cells } = spanColumns(recordings.some(({ excerpt }) => isTimed(excerpt)));
  const byName = new Map(readings.map(({ name, predicted }) => [name, predicted]));
  yield formatCsv([["recording", ...header, "label", "confidence"]]);
  for (const { excerpt } of recordings) {
    // The intervals are on the file's own rows already.
    const own = new Excerpt(excerpt.series, { rate: excerpt.series.rate ? undefined : excerpt.rate });
    const rows = (byName.get(own.name) ?? []).flatMap(({ names, confidence, ...span }) =>
      placeSpan(span, own).map((placed) => [
        own.name,
        ...cells(placed),
        labelOf(names ?? []),
        rounded(confidence ?? 0),
      ]),
    );
    if (rows.length > 0) yield formatCsv(rows);
  }
}

export function openProject(args: Arguments, terminal: Terminal): Project {
  const [manifests, answersPath] = [manifestsOf(args), answersPathOf(args)];
  const out = args.text("out") ?? "model.safetensors";
  const { recordings, options, reader, model } = readReviewFiles(args, manifests, terminal);
  const inputs = inputsOf(args).filter((path) => !args.operands.includes(path));
  checkOutputs([answersPath, args.text("out")], [...inputs, ...reader.paths, ...recordings.map(({ video }) => video)]);
  const outputs = {
    model: new Output(out, args.has("out")),
    undetermined: undeterminedOutput(out),
    intervals: new Output(out.replace(/(\.safetensors)?$/, ".intervals.csv"), false),
  };
  const series = recordings.map(({ excerpt }) => excerpt.series);
  return {
    ...{
      title: manifests.map((path) => basename(resolve(path))).join(", "),
      vocabulary: options.vocabulary,
      audio: options.audio ?? false,
      recordings,
    },
    answers: new AnswerFile(answersPath, series, options.vocabulary, reader.options.trajectory),
    model: model?.save(),
    start: (job, listen) => startJob(wordsOf(args, args.operands), job, listen),
    save(what, { model: bytes, report, readings }) {
      const output = outputs[what === "model" && exitOf(report) !== EXIT.done ? "undetermined" : what];
      output.write(what === "model" ? bytes : intervalsTable(recordings, readings));
      return output.path;
    },
  };
}
