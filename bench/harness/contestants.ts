import { type ChildProcessWithoutNullStreams, execFileSync, execSync, spawn } from "node:child_process";
import { copyFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { buildSync } from "esbuild";
import { encode, type Request } from "./protocol.ts";

export type Team = "ours" | "python" | "javascript";

/** PyTorch's threads go on spinning for this long, on a core that the next contestant needs. */
const OPENMP_SPIN_MS = 200;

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
  isWarm = false;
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
      this.isWarm = false;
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
    if (this.library === "pytorch" && request.action === "time") await sleep(OPENMP_SPIN_MS);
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

export interface Entrants {
  python?: string;
  /** Another Node, to run tempograd on as well. */
  node?: string;
  /** The folder of another built version of the package. */
  release?: string;
  /** Whether a peer takes part, or tempograd with a value of the option `products`. */
  wanted(name: string): boolean;
}

function ourRunners({ node, release, wanted }: Entrants): Runner[] {
  const [, bundle] = nodeCommand("bench", "ours");
  const nodes = [["", process.execPath]];
  if (node) nodes.push([`, Node ${execFileSync(node, ["-p", "parseInt(process.versions.node)"])}`.trim(), node]);
  const runners = nodes.flatMap(([label, path]) => [
    new Runner(`tempograd${label}`, "ours", [path, bundle]),
    ...["int8", "sampled"]
      .filter(wanted)
      .map((products) => new Runner(`tempograd${label}, ${products}`, "ours", [path, bundle, products])),
  ]);
  if (release) {
    // The bundle imports whichever package it lies in.
    const copy = join(release, "dist/contestant.mjs");
    copyFileSync(bundle, copy);
    runners.push(new Runner("tempograd, release", "ours", [process.execPath, copy]));
  }
  return runners;
}

/** Ours first, and then the peers. */
export function contestants(entrants: Entrants): Runner[] {
  const { python, wanted } = entrants;
  const runners = ourRunners(entrants);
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
