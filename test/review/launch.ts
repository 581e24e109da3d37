import { spawn } from "node:child_process";
import { once } from "node:events";

const FROM_SOURCE = [process.execPath, "--import", "tsx", "src/cli/main.ts"];

/** Runs a command that serves a review, and gives the address that it prints. */
export async function launch(words, [program, ...before] = FROM_SOURCE) {
  const child = spawn(program, [...before, ...words], { stdio: ["ignore", "pipe", "pipe"] });
  let errors = "";
  child.stderr.on("data", (text) => (errors += text));
  const exited = once(child, "exit");
  const early = exited.then(() => Promise.reject(new Error(errors)));
  const [printed] = await Promise.race([once(child.stdout, "data"), early]);
  return {
    address: `${printed}`.trim(),
    async end(signal = "SIGINT") {
      child.kill(signal);
      await exited;
    },
  };
}
