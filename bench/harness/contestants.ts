import { type ChildProcessWithoutNullStreams, execSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buildSync } from "esbuild";
import { encode, type Request } from "./protocol.ts";

export type Team = "ours" | "python" | "javascript";

const scratch = mkdtempSync(join(tmpdir(), "tempograd-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export function scratchFile(name: string): string {
  return join(scratch, name);
}

/** A contestant's process, started when it is first asked and again after `stop`. */
export class Runner {
  readonly name: string;
  /** The name without its settings, which follow a comma. */
  readonly library: string;
  readonly team: Team;
  startedAt = 0;
  readonly #command: string[];
  #running?: { child: ChildProcessWithoutNullStreams; lines: AsyncIterator<string>; errors: string[] };

  constructor(name: string, team: Team, command: string[]) {
    this.name = name;
    this.library = name.split(",")[0];
    this.team = team;
    this.#command = command;
  }

  async ask<Answer>(request: Request, patienceSeconds = 120): Promise<Answer> {
    let files = 0;
    const line = encode(request, () => scratchFile(`input-${files++}`));
    if (!this.#running) {
      this.startedAt = performance.now();
      const child = spawn(this.#command[0], this.#command.slice(1));
      const errors: string[] = [];
      child.stderr.on("data", (text) => errors.push(text));
      child.on("error", (error) => errors.push(error.message));
      this.#running = { child, lines: createInterface({ input: child.stdout })[Symbol.asyncIterator](), errors };
    }
    const { child, lines, errors } = this.#running;
    child.stdin.write(`${line}\n`);
    const timer = setTimeout(() => child.kill("SIGKILL"), patienceSeconds * 1000);
    const { done, value } = await lines.next();
    clearTimeout(timer);
    if (!done) return JSON.parse(value);
    this.#running = undefined;
    throw new Error(child.killed ? `It took over ${patienceSeconds} s.` : `${this.name} failed:\n${errors.join("")}`);
  }

  stop(): void {
    this.#running?.child.kill("SIGKILL");
    this.#running = undefined;
  }
}

/** Bundled ahead, so that no TypeScript loader counts towards start-up time or memory. `tempograd` is the built package. */
export function nodeCommand(folder: string, name: string): string[] {
  const outfile = `${folder}/out/${name}.mjs`;
  const entryPoints = [`${folder}/${name}.ts`];
  buildSync({
    entryPoints,
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    packages: "external",
    tsconfigRaw: {},
  });
  return [process.execPath, outfile];
}

const PYTHON_PEERS = {
  "jax, 1 thread": ["run_jax.py", "--one-thread"],
  jax: ["run_jax.py"],
  pytorch: ["run_torch.py"],
};

/** Ours first, and then the peers that `wanted` lets through. */
export function contestants(python: string | undefined, wanted: (name: string) => boolean): Runner[] {
  const runners = [new Runner("tempograd", "ours", nodeCommand("bench", "ours"))];
  for (const [name, [script, ...flags]] of Object.entries(PYTHON_PEERS)) {
    const runner = new Runner(name, "python", [python ?? "", `bench/peers/${script}`, ...flags]);
    if (python && wanted(runner.library)) runners.push(runner);
  }
  for (const name of ["jax-js", "tfjs"].filter(wanted)) {
    if (!existsSync("bench/peers/node_modules"))
      execSync("npm ci --ignore-scripts", { cwd: "bench/peers", stdio: ["ignore", 2, 2] });
    runners.push(new Runner(name, "javascript", nodeCommand("bench/peers", name)));
  }
  return runners;
}
