import { existsSync, rmSync } from "node:fs";
import { badFile, placeOf, readBytes, writeAtomically } from "../../io/files.ts";
import { toExamples } from "../../io/recordings.ts";
import { NETWORKS } from "../../learn/architecture.ts";
import { UndeterminedError } from "../../learn/diagnosis/report.ts";
import type { Example } from "../../learn/examples.ts";
import { learn } from "../../learn/learn.ts";
import type { Model } from "../../learn/model.ts";
import { OBJECTIVES } from "../../learn/objective.ts";
import type { LearnOptions, Progress } from "../../learn/options.ts";
import { type Arguments, type Command, EXIT, usageError } from "../command.ts";
import { FRAME_FLAGS, MANIFEST_FLAGS, readTrainingFiles, signalOptions } from "../data.ts";
import { requireVocabulary, VOCABULARY_FLAGS } from "../logic-flags.ts";
import { checkOutputs, outputPath } from "../outputs.ts";
import { counted, rounded, type Terminal } from "../terminal.ts";
import { describeReport, exitOf } from "../verdict.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** npx passes on a signal that the terminal has sent already, so only a later one means "stop at once". */
const ECHO_MS = 1000;

function learnOptions(args: Arguments): LearnOptions {
  return {
    vocabulary: requireVocabulary(args),
    ...signalOptions(args),
    seed: args.integer("seed", 0),
    network: args.choice("network", NETWORKS),
    objective: args.choice("objective", OBJECTIVES),
    epochs: args.integer("epochs"),
    batchSize: args.integer("batch-size"),
    learningRate: args.positive("learning-rate"),
    threads: args.integer("threads"),
    insist: args.has("insist") || undefined,
  };
}

/** The checkpoint to continue from. One that is there is never overwritten by a fresh start. */
function readCheckpoint(args: Arguments, path: string): Uint8Array | undefined {
  const [exists, resumes] = [existsSync(path), args.has("resume")];
  if (exists && !resumes) throw usageError(`${placeOf(path)} is an unfinished run. Add --resume, or delete it.`);
  if (resumes && !exists) throw badFile(placeOf(path), "There is no such checkpoint. Train without --resume.");
  return exists ? readBytes(path) : undefined;
}

/** Gives an undetermined model too, and nothing if a signal stopped it. */
async function learnUntilStopped(examples: Example[], options: LearnOptions): Promise<Model | undefined> {
  const controller = new AbortController();
  const listen = (method: "on" | "off"): void => {
    for (const signal of SIGNALS) process[method](signal, stop);
  };
  const stop = (): void => {
    controller.abort();
    setTimeout(listen, ECHO_MS, "off").unref();
  };
  listen("on");
  try {
    return await learn(examples, { ...options, signal: controller.signal });
  } catch (error) {
    if (error instanceof UndeterminedError) return error.model;
    if (error === controller.signal.reason) return undefined;
    throw error;
  } finally {
    if (!controller.signal.aborted) listen("off");
  }
}

function showProgress(terminal: Terminal, { epoch, epochs, loss }: Progress): void {
  terminal.progress(`epoch ${epoch}${epochs ? ` of ${epochs}` : ""}, loss ${rounded(loss)}`, epochs && epoch / epochs);
}

export const train: Command = {
  summary: "Learn a classifier from a manifest of recordings and their claims.",
  operands: ["MANIFEST"],
  flags: {
    ...VOCABULARY_FLAGS,
    ...FRAME_FLAGS,
    ...MANIFEST_FLAGS,
    out: ["FILE", "where to save the model (default model.safetensors)"],
    report: ["FILE", "also write an HTML report"],
    resume: ["", "continue the same command from the checkpoint that Ctrl-C left"],
    validation: ["MANIFEST", "held-out examples, which decide when to stop"],
    network: ["NAME", `${NETWORKS.join(", ")} (default mlp)`],
    objective: ["NAME", `${OBJECTIVES.join(", ")} (default calibrated)`],
    epochs: ["N", "passes over the examples (default: until the loss converges)"],
    "batch-size": ["N", "trajectories a step"],
    "learning-rate": ["X", "Adam's rate"],
    insist: ["", "train on completes claims even where the recordings linger in their last state"],
    threads: ["N", "the most threads to use"],
  },
  examples: [
    "claims.csv --exclusive walk,sit,stand --features ax,ay,az --window 100 --stride 50 --report report.html",
    "clips.jsonl --independent door,person --resize 32x24 --out camera.safetensors",
  ],
  async run(args, terminal) {
    const options = learnOptions(args);
    const [out, page, held] = [outputPath(args, "model.safetensors"), args.text("report"), args.text("validation")];
    const checkpoint = `${out}.checkpoint`;
    const outputs = [out, checkpoint, page];
    checkOutputs(outputs, [args.operands[0], held]);
    const resume = readCheckpoint(args, checkpoint);
    const { files, listed, note } = readTrainingFiles(args, options.vocabulary);
    const examples = toExamples(listed);
    const validation = held === undefined ? undefined : toExamples(files.manifest(held, options.vocabulary));
    checkOutputs(outputs, files.reader.paths);
    terminal.note(note);

    const started = performance.now();
    terminal.progress("preparing");
    const model = await learnUntilStopped(examples, {
      ...options,
      validation,
      resume,
      metadata: { files: files.remembered() },
      onProgress: (progress) => showProgress(terminal, progress),
      onCheckpoint: (bytes) => writeAtomically(checkpoint, bytes),
    });
    if (!model) {
      const advice = `Add --resume to the same command to continue from ${placeOf(checkpoint)}.`;
      terminal.note(`Stopped. ${existsSync(checkpoint) ? advice : "Training had not begun."}`);
      return undefined;
    }
    const seconds = rounded((performance.now() - started) / 1000, 3);
    const { report, history } = model;
    const exit = exitOf(report);
    // Nothing that expects a working model should find this one, and yet the work is not thrown away.
    const saved = exit === EXIT.done ? out : out.replace(/(\.safetensors)?$/, ".undetermined$&");
    writeAtomically(saved, model.save());
    rmSync(checkpoint, { force: true });
    terminal.note(`Trained for ${counted(history.length, "epoch")} in ${seconds} s. Saved ${placeOf(saved)}.`);
    if (page !== undefined) {
      const { htmlReport } = await import("../../report/report.ts");
      writeAtomically(page, await htmlReport(model, examples, { title: `Training on ${args.operands[0]}` }));
      terminal.note(`Saved ${placeOf(page)}.`);
    }
    const { features } = files.remembered();
    return { text: () => describeReport(report), json: () => ({ model: saved, features, history, report }), exit };
  },
};
