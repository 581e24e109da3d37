import { mkdirSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { checkChoice } from "../src/options.ts";
import { contestants } from "./harness/contestants.ts";
import { race, raceFromStart, type Suite } from "./harness/race.ts";
import { Shortlist } from "./harness/shortlist.ts";
import { type Row, racePlot, raceTable } from "./harness/tables.ts";
import { chain, chainInDoubles, matrixChain } from "./suites/chain.ts";
import { learning } from "./suites/learning.ts";
import { sequences } from "./suites/sequences.ts";
import { training } from "./suites/training.ts";

const SUITES: Record<string, Suite> = {
  chain,
  f64: chainInDoubles,
  "matrix-chain": matrixChain,
  training,
  learning,
  sequences,
};
/** Benchmarks without peers in the race, each a script in this folder. */
const SCRIPTS = ["interfaces", "formulas", "matmul", "threads", "ops", "accuracy"];
/** The last two are tempograd with that value of the option `products`, in the training race. */
const PEERS = ["jax", "pytorch", "jax-js", "tfjs", "int8", "sampled"];
const USAGE = `npm run bench -- [${Object.keys(SUITES).join("|")}]... [options]
npm run bench -- ${SCRIPTS.join("|")}

  --quick         a few cells, in under a minute
  --python PATH   a Python with JAX and PyTorch (bench/peers/environment.yml); also read from $PYTHON
  --peers LIST    some of ${PEERS}, or none
  --node PATH     another Node, to run tempograd on as well
  --release DIR   another built version of the package, to race as well
  --set DIR       a folder of labelled recordings, as one more row of the learning race
  --match REGEX   only the rows whose name matches
  --seconds S     how long to time each contestant on each row (default: 0.3)
  --shortlist     remember the peers' formulations that could win, and try only those from then on
  --out FOLDER    for the JSON and the plots (default: out/bench)
  --gpu           time the gpu.js modes instead`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    quick: { type: "boolean", default: false },
    python: { type: "string", default: process.env.PYTHON ?? "" },
    peers: { type: "string", default: `${PEERS}` },
    node: { type: "string" },
    release: { type: "string" },
    set: { type: "string" },
    shortlist: { type: "boolean", default: false },
    seconds: { type: "string", default: "0.3" },
    match: { type: "string", default: "" },
    out: { type: "string", default: "out/bench" },
    gpu: { type: "boolean", default: false },
    help: { type: "boolean", default: false },
  },
});

async function runSuites(names: readonly string[]): Promise<void> {
  const peers = options.peers.split(",").map((name) => checkChoice("--peers", name, [...PEERS, "none"]));
  const runners = contestants({ ...options, wanted: (name) => peers.includes(name) });
  const machine = { processor: cpus()[0].model, cores: availableParallelism(), node: process.version };
  console.log(
    `${machine.processor}, ${machine.cores} cores, Node ${machine.node}. Medians ± half the interquartile range.`,
  );
  if (!options.python) console.log("Pass --python to add JAX and PyTorch.");
  mkdirSync(options.out, { recursive: true });

  for (const name of names) {
    const { title, groups, fromStart } = SUITES[checkChoice("The suite", name, Object.keys(SUITES))];
    const shortlist = options.shortlist ? new Shortlist(`${options.out}/${name}.shortlist.json`) : undefined;
    const rows: Row[] = [];
    for (const cells of groups(options.quick, options.set)) {
      for (const cell of cells.filter((one) => new RegExp(options.match).test(one.name))) {
        if (process.stderr.isTTY) console.error(`  ${cell.name}`);
        rows.push({
          name: cell.name,
          results: await (fromStart
            ? raceFromStart(cell, runners, shortlist)
            : race(cell, runners, Number(options.seconds), shortlist)),
        });
        // After each row, so that a run that is cut short keeps what it has.
        writeFileSync(`${options.out}/${name}.json`, JSON.stringify({ title, machine, rows }, null, 2));
      }
      for (const runner of runners) runner.stop();
    }
    if (rows.length === 0) continue;
    console.log(`\n${title}\n\n${raceTable(rows)}`);
    writeFileSync(`${options.out}/${name}.svg`, racePlot(title, rows));
  }
  console.log(`\nJSON and plots are in ${options.out}.`);
}

if (options.help) console.log(USAGE);
else if (options.gpu) await (await import("./gpu.ts")).benchGpu(options);
else if (SCRIPTS.includes(positionals[0])) await import(`./${positionals[0]}.ts`);
else await runSuites(positionals.length ? positionals : Object.keys(SUITES));
