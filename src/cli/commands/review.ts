import { placeOf } from "../../io/files.ts";
import { checkInteger } from "../../options.ts";
import { serve } from "../../review/server.ts";
import { Session } from "../../review/session.ts";
import type { Command } from "../command.ts";
import { REVIEW_SYNTAX } from "../review/files.ts";
import { openProject } from "../review/project.ts";
import { counted } from "../terminal.ts";
import { SIGNALS } from "./train.ts";

function untilSignal(): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      for (const signal of SIGNALS) process.off(signal, end);
      resolve();
    };
    for (const signal of SIGNALS) process.on(signal, end);
  });
}

export const review: Command = {
  ...REVIEW_SYNTAX,
  summary: "Serve a page on which to see what a model did, answer its questions and retrain.",
  examples: ["claims.csv --exclusive walk,sit,stand --window auto", "claims.csv --model model.safetensors"],
  async run(args, terminal) {
    const port = checkInteger("--port", args.integer("port", 0) ?? 0, 0, 65_535);
    const project = openProject(args, terminal);
    const session = new Session(project);
    try {
      const { address, close } = await serve(session, port);
      const [ended, answers] = [untilSignal(), project.answers.path];
      terminal.note("Open this address in a browser. Ctrl-C ends the review.");
      terminal.print(args.has("json") ? JSON.stringify({ address, answers }) : address);
      await ended;
      await close();
    } finally {
      session.stop();
    }
    const count = session.status.answers;
    const kept = `${placeOf(project.answers.path)} holds ${counted(count, "answer")}.`;
    if (count > 0) terminal.note(`${kept} To train with it, give it to "tempograd train" as a further manifest.`);
    return undefined;
  },
};
