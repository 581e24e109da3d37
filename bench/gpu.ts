/**
 * `npm run bench -- --gpu`: the host's counts and times, and then each gpu.js mode that runs in Node, beside one CPU
 * core and the peers on the same card.
 */
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { mnist } from "../experiments/images.ts";
import { benchHost } from "./gpu/host.ts";
import { openMode } from "./gpu/open.ts";
import { nodeCommand, Runner } from "./harness/contestants.ts";
import { type Cell, type Result, race } from "./harness/race.ts";
import { showRatio, showSeconds, table } from "./harness/tables.ts";
import { chainCell, TASKS } from "./suites/chain.ts";
import { CONV, MLP, trainingCell } from "./suites/training.ts";

interface Options {
  python: string;
  quick: boolean;
  match: string;
  out: string;
}

interface Entrant {
  runner: Runner;
  adapter: string;
  /** Whether it runs on a real GPU. */
  onCard: boolean;
}

/** One job at growing sizes, to find where the GPU starts to win. */
type Series = (() => Cell)[];

const MODES = ["webgpu", "headlessgl", "webasm", "cpu"] as const;
const PEERS = [
  { name: "JAX", script: "run_jax.py", probe: "import jax; print(jax.devices('gpu')[0].device_kind)" },
  { name: "PyTorch", script: "run_torch.py", probe: "import torch; print(torch.cuda.get_device_name())" },
];

function allSeries(quick: boolean): Series[] {
  const data = mnist();
  const chains = (name: string, steps: number, batches: number[]): Series =>
    batches.map((batch) => () => chainCell(TASKS.find((task) => task.name === name) ?? TASKS[0], [batch, steps]));
  const steps = (name: string, layers: number[][]): Series =>
    [1, 8, 64, 512].map((size) => () => trainingCell(name, { layers }, size, data));
  const series = [
    chains("errands", 100, [16, 256, 1024, 4096, 16384, 65536]),
    chains("nested", 100, [4, 1024, 16384, 65536]),
    chains("two goals", 100, [16, 4096, 65536]),
    chains("two goals", 10_000, [1, 16, 256]),
    steps("784-128-16", MLP),
    steps("conv", CONV),
  ];
  return quick ? series.map((sizes) => sizes.slice(0, 2)) : series;
}

async function entrants(python: string): Promise<Entrant[]> {
  const command = nodeCommand("bench/gpu", "contestant");
  const found = [{ runner: new Runner("one core", "ours", command), adapter: "WebAssembly SIMD", onCard: false }];
  for (const mode of MODES) {
    const gpu = await openMode(mode).catch(() => console.log(`${mode}: not available`));
    if (!gpu) continue;
    const name = gpu.software ? `${mode} (no GPU)` : mode;
    found.push({ runner: new Runner(name, "ours", [...command, mode]), adapter: gpu.adapter, onCard: !gpu.software });
    await gpu.dispose();
  }
  // Otherwise JAX takes most of the card's memory from the others.
  process.env.XLA_PYTHON_CLIENT_PREALLOCATE = "false";
  for (const { name, script, probe } of python ? PEERS : []) {
    const { status, stdout } = spawnSync(python, ["-c", probe], { encoding: "utf8" });
    const runner = new Runner(name, "python", [python, `bench/peers/${script}`, "--card"]);
    if (status === 0) found.push({ runner, adapter: stdout.trim(), onCard: true });
    else console.log(`${name}: no GPU`);
  }
  return found;
}

export async function benchGpu({ python, quick, match, out }: Options): Promise<void> {
  await benchHost(match, quick);
  const all = await entrants(python);
  for (const { runner, adapter } of all) console.log(`${runner.name}: ${adapter}`);
  const [core] = all;
  const card = all.find(({ runner, onCard }) => onCard && runner.team === "ours");
  const rivals = card ? all.filter((one) => one === core || one.runner.team === "python") : [];

  const rows = [];
  const crossovers: string[] = [];
  const resultOf = (results: Result[], one?: Entrant): Result | undefined =>
    results.find(({ contestant }) => contestant === one?.runner.name);
  const lead = (results: Result[], rival: Entrant): number | undefined =>
    (resultOf(results, rival)?.seconds ?? Number.NaN) / (resultOf(results, card)?.seconds ?? Number.NaN) || undefined;
  for (const series of allSeries(quick)) {
    let winsFrom: string | undefined;
    for (const [size, make] of series.entries()) {
      const cell = make();
      if (!cell.name.includes(match)) continue;
      // gpu.js on the CPU would take minutes on all but the smallest.
      const runners = all
        .filter((one) => size === 0 || one.onCard || (one === core && card))
        .map(({ runner }) => runner);
      const results = await race(cell, runners, 0.6);
      rows.push({ name: cell.name, results });
      winsFrom = (lead(results, core) ?? 0) > 1 ? (winsFrom ?? cell.name) : undefined;
    }
    for (const { runner } of all) runner.stop();
    if (winsFrom) crossovers.push(winsFrom);
  }

  const time = (result?: Result): string =>
    result ? `${showSeconds(result.seconds)}${result.agrees ? "" : " †"}` : "";
  const times = rows
    .filter(({ results }) => results.length > 0)
    .map(({ name, results }) => [
      name,
      ...all.map((one) => time(resultOf(results, one))),
      ...rivals.map((rival) => showRatio(lead(results, rival))),
    ]);
  const header = ["", ...all.map(({ runner }) => runner.name), ...rivals.map(({ runner }) => `lead on ${runner.name}`)];
  console.log(
    "\nscore with its gradient, transfers included, or a training step. † marks values that differ from ours.",
  );
  console.log(`\n${table(header, times)}\n`);
  if (card) console.log(`The GPU beats one core from: ${crossovers.join("; ") || "no size here"}.`);
  else console.log("There is no GPU here, so none of these times says anything about one.");

  mkdirSync(out, { recursive: true });
  const adapters = Object.fromEntries(all.map(({ runner, adapter }) => [runner.name, adapter]));
  writeFileSync(`${out}/gpu.json`, JSON.stringify({ adapters, rows }, null, 2));
}
