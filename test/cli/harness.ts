import { expect } from "chai";
import { scratchFolder } from "../io/scratch.ts";

/** Runs a command line in this process. `onMessage` makes stderr a terminal, and sees what is written to it. */
export async function tempograd(line, onMessage) {
  const words = [...line.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
  const result = { out: "", err: "" };
  const stdout = { write: (text) => (result.out += text) };
  const stderr = {
    isTTY: onMessage !== undefined,
    write(text) {
      result.err += text;
      onMessage?.(text);
    },
  };
  // The commands are imported dynamically, and under mocha a static import here would get a second copy of the source.
  const { run } = await import("../../src/cli/run.ts");
  const code = await run(words, { stdout, stderr });
  return { ...result, code };
}

export async function succeed(line) {
  const { code, out, err } = await tempograd(line);
  expect(code, `${line}\n${err}`).to.equal(0);
  return line.includes("--json") ? JSON.parse(out) : out;
}

/** A scratch folder that is the working directory during the enclosing suite. */
export function workingFolder() {
  const home = process.cwd();
  after(() => process.chdir(home));
  const folder = scratchFolder();
  before(() => process.chdir(folder.path()));
  return folder;
}
