import { existsSync } from "node:fs";
import { badFile, placeOf, readBytes } from "../../io/files.ts";
import { writeAtomically } from "../../io/write.ts";
import {
  type Example,
  type LearnOptions,
  learn,
  type Model,
  type Progress,
  UndeterminedError,
} from "../../learn/public.ts";
import { type Arguments, type Command, EXIT, usageError } from "../command.ts";
import { readTrainingFiles } from "../data.ts";
import { checkOutputs, inputsOf, Output, outputPath } from "../outputs.ts";
import { counted, rounded, type Terminal } from "../terminal.ts";
import { learnOptions, TRAINING_FLAGS, undeterminedOutput } from "../training.ts";
import { describeReport, exitOf } from "../verdict.ts";

export const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** npx passes on a signal that the terminal has sent already, so only a later one means "stop at once". */
const ECHO_MS = 1000;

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
  summary: "Learn a classifier from recordings, and claims, labels or transcripts about them.",
  operands: ["MANIFEST..."],
  flags: {
    ...TRAINING_FLAGS,
    from: ["MODEL", "continue from this model, with its columns, windows and rate; the vocabulary may add names"],
    report: ["FILE", "also write an HTML report"],
    resume: ["", "continue the same command from the checkpoint that Ctrl-C left"],
  },
  examples: [
    "claims.csv --exclusive walk,sit,stand --features ax,ay,az --window 100 --stride 50 --report report.html",
    "clips.jsonl --independent door,person --resize 32x24 --out camera.safetensors",
    "claims.csv answers.csv --exclusive walk,sit,stand --window auto",
    "old.csv new.csv --from model.safetensors --out continued.safetensors",
    "folder-of-wav-and-txt",
  ],
  async run(args, terminal) {
    const [settings, page] = [learnOptions(args), args.text("report")];
    const out = outputPath(args, "model.safetensors");
    const outputs = [out, `${out}.checkpoint`, page];
    checkOutputs(outputs, inputsOf(args));
    const [wanted, checkpoint] = [
      new Output(out, args.has("out")),
      new Output(`${out}.checkpoint`, args.has("resume")),
    ];
    const resume = readCheckpoint(args, checkpoint.path);
    const { examples, options, reader } = readTrainingFiles(args, terminal);
    checkOutputs(outputs, reader.paths);

    const started = performance.now();
    terminal.progress("preparing");
    const model = await learnUntilStopped(examples, {
      ...options,
      ...settings,
      resume,
      onFinding: ({ message }) => terminal.note(message),
      onStage: (stage) => terminal.progress(stage),
      onProgress: (progress) => showProgress(terminal, progress),
      onCheckpoint: (bytes) => checkpoint.write(bytes),
    });
    if (!model) {
      const renaming = checkpoint.path === outputs[1] ? "" : `, once it is renamed to ${placeOf(`${out}.checkpoint`)}`;
      const advice = `Add --resume to the same command to continue from ${placeOf(checkpoint.path)}${renaming}.`;
      terminal.note(`Stopped. ${checkpoint.isOwn ? advice : "Training had not begun."}`);
      return undefined;
    }
    const seconds = rounded((performance.now() - started) / 1000, 3);
    const { report, history, plan } = model;
    const exit = exitOf(report);
    // Nothing that expects a working model should find this one, and yet the work is not thrown away.
    const saved = exit === EXIT.done ? wanted : undeterminedOutput(out);
    saved.write(model.save());
    checkpoint.remove();
    if (saved === wanted && saved.path !== out)
      terminal.note(`Another run wrote ${placeOf(out)} meanwhile, so that is kept.`);
    terminal.note(`Trained for ${counted(history.length, "epoch")} in ${seconds} s. Saved ${placeOf(saved.path)}.`);
    if (page !== undefined) {
      const { htmlReport } = await import("../../report/report.ts");
      writeAtomically(page, await htmlReport(model, examples, { title: `Training on ${args.operands[0]}` }));
      terminal.note(`Saved ${placeOf(page)}.`);
    }
    const { features, leftOut } = reader.columns ?? {};
    return {
      text: () => describeReport(report, plan),
      json: () => ({ model: saved.path, features, leftOut, plan, history, report }),
      exit,
    };
  },
};
