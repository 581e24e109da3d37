import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import {
  type Demonstration,
  type GameName,
  games,
  type ImitateOptions,
  imitate,
  type Place,
  type Policy,
  TempogradError,
} from "tempograd/lpp";
import { printHeading, printRow } from "../../experiments/table.ts";
import { EXTENSIONS } from "../../src/lpp/features/extensions.ts";
import { checkChoice, checkInteger } from "../../src/options.ts";
import { Random } from "../../src/random.ts";
import { TRIALS } from "./games/index.ts";
import type { Trial } from "./games/trial.ts";
import { compareRecords, type Levels, PUBLISHED, readLevels } from "./levels.ts";
import type { Speed } from "./speed.ts";
import { countWins, DEMONSTRATIONS, GAME_NAMES, generatedLevels, playerOf, trialLevels } from "./trials.ts";

const USAGE = `npm run bench:lpp -- [wins] [slips] [speed] [carry] [extensions] [--levels DIR] [--draws N] [--game NAME]

--levels  a folder with the published levels and recorded cases; without it, every level is generated
--draws   how many sets of generated demonstrations to learn from (default 3)
--game    one game in place of all`;

const TEST_LEVELS = 200;
const SLIP_RATE = 0.05;
/** Numbers of demonstrations and of programs. */
const SIZES = [
  [DEMONSTRATIONS, 30_000],
  [DEMONSTRATIONS, 100_000],
  [10 * DEMONSTRATIONS, 30_000],
];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    levels: { type: "string" },
    draws: { type: "string", default: "3" },
    game: { type: "string" },
    help: { type: "boolean" },
  },
});
const folder = values.levels;
const only = values.game && checkChoice("--game", values.game, [...GAME_NAMES, ...Object.keys(TRIALS)]);
const names = GAME_NAMES.filter((name) => !only || name === only);
const trials = Object.entries(TRIALS).filter(([name]) => !only || name === only);
const draws = [...Array(checkInteger("--draws", Number(values.draws))).keys()];

async function policyOf(demonstrations: Demonstration[], options: ImitateOptions = {}): Promise<Policy | undefined> {
  try {
    return await imitate(demonstrations, { seed: 1, ...options });
  } catch (error) {
    if (error instanceof TempogradError && error.code === "no-policy") return undefined;
    throw error;
  }
}

async function winsOf(name: GameName, { demonstrations, tests }: Levels, count: number): Promise<number> {
  const policy = await policyOf(demonstrations.slice(0, count));
  return policy ? countWins(games[name], playerOf(policy), tests) : 0;
}

function meanAndWorst(wins: readonly number[]): string {
  const percent = (count: number): string => `${((100 * count) / TEST_LEVELS).toFixed(1)}%`;
  return `${percent(wins.reduce((a, b) => a + b) / wins.length)} (${percent(Math.min(...wins))})`;
}

async function publishedWins(folder: string): Promise<void> {
  for (const [kind, agreements] of Object.entries(compareRecords(folder))) {
    const mismatches = agreements.filter((agrees) => !agrees).length;
    console.log(`${mismatches} mismatches in ${agreements.length} ${kind}.`);
    if (mismatches) process.exitCode = 1;
  }
  const counts = [1, 2, 3, 5, DEMONSTRATIONS];
  console.log("\nWins on the published test levels, by the number of demonstrations\n");
  printHeading(["Game", ...counts.map(String), "Of"]);
  for (const name of names.filter((name) => PUBLISHED.includes(name))) {
    const [levels, cells] = [readLevels(folder, name), [name as string]];
    for (const count of counts) cells.push(String(await winsOf(name, levels, count)));
    printRow([...cells, String(levels.tests.length)]);
  }
}

async function wins(): Promise<void> {
  if (folder) await publishedWins(folder);
  console.log(`\nWins on ${TEST_LEVELS} generated levels: mean (worst) of ${draws.length} sets of demonstrations\n`);
  printHeading(["Game", "From 3", `From ${DEMONSTRATIONS}`]);
  for (const name of names) {
    const [few, all]: number[][] = [[], []];
    for (const draw of draws) {
      const levels = generatedLevels(name, TEST_LEVELS, draw);
      few.push(await winsOf(name, levels, 3));
      all.push(await winsOf(name, levels, DEMONSTRATIONS));
    }
    printRow([name, meanAndWorst(few), meanAndWorst(all)]);
  }
}

/** Moves some clicks to another cell, anywhere on the grid, and tells which. */
function spoil(demonstrations: Demonstration[], random: Random): Place[] {
  const places = demonstrations.flatMap((steps, demonstration) => steps.map((_, step) => ({ demonstration, step })));
  const spoilt = random.shuffle(places).slice(0, Math.ceil(SLIP_RATE * places.length));
  for (const { demonstration, step } of spoilt) {
    const { grid, action } = demonstrations[demonstration][step];
    const [cols, area] = [grid[0].length, grid.length * grid[0].length];
    const cell = (action[0] * cols + action[1] + random.between(1, area - 1)) % area;
    demonstrations[demonstration] = demonstrations[demonstration].with(step, {
      grid,
      action: [Math.floor(cell / cols), cell % cols],
    });
  }
  return spoilt;
}

async function slips(): Promise<void> {
  console.log(`\nThe same from ${DEMONSTRATIONS} demonstrations, with ${100 * SLIP_RATE}% of the clicks wrong\n`);
  printHeading(["Game", "Wins", "Wrong clicks", "Of them set aside", "Right clicks set aside"]);
  for (const name of names) {
    const won: number[] = [];
    let [wrong, named, accused] = [0, 0, 0];
    for (const draw of draws) {
      const { demonstrations, tests } = generatedLevels(name, TEST_LEVELS, draw);
      const spoilt = spoil(demonstrations, new Random(draw)).map((place) => JSON.stringify(place));
      const policy = await policyOf(demonstrations);
      won.push(policy ? await countWins(games[name], playerOf(policy), tests) : 0);
      wrong += spoilt.length;
      for (const place of policy?.setAside ?? []) spoilt.includes(JSON.stringify(place)) ? named++ : accused++;
    }
    printRow([name, meanAndWorst(won), ...[wrong, named, accused].map(String)]);
  }
}

/** For each set of demonstrations on small levels, the policy and its wins on large ones. A refusal wins none. */
async function carryOver(trial: Trial, options: ImitateOptions): Promise<{ policy?: Policy; won: number }[]> {
  const { tests } = trialLevels(trial, TEST_LEVELS, 0);
  const results = [];
  for (const draw of draws) {
    const policy = await policyOf(trialLevels(trial, 0, draw).demonstrations, options);
    results.push({ policy, won: policy ? await countWins(trial.large, playerOf(policy), tests) : 0 });
  }
  return results;
}

async function carry(): Promise<void> {
  console.log(
    `\nWins on ${TEST_LEVELS} large levels of other games: mean (worst) of ${draws.length} sets of small ones\n`,
  );
  printHeading(["Game", "Demonstrations", "Wins", "Held-out accuracy", "Refused"]);
  for (const [name, trial] of trials) {
    const results = await carryOver(trial, {});
    const accuracies = results.flatMap(({ policy }) => policy?.heldOut?.accuracy ?? []);
    const mean = accuracies.length
      ? `${((100 * accuracies.reduce((a, b) => a + b)) / accuracies.length).toFixed(0)}%`
      : "";
    const refused = String(draws.length - accuracies.length);
    printRow([name, String(trial.demonstrations), meanAndWorst(results.map(({ won }) => won)), mean, refused]);
  }
}

async function extensions(): Promise<void> {
  const choices = [...EXTENSIONS.map((left) => EXTENSIONS.filter((name) => name !== left)), []];
  console.log("\nThe same wins with fewer extensions\n");
  printHeading(["Game", ...EXTENSIONS.map((name) => `Without ${name}`), "With none"]);
  for (const [name, trial] of trials) {
    const cells = [name];
    for (const extensions of choices)
      cells.push(meanAndWorst((await carryOver(trial, { extensions })).map(({ won }) => won)));
    printRow(cells);
  }
}

function speed(): void {
  const script = fileURLToPath(new URL("speed.ts", import.meta.url));
  console.log(`\nLearning in a fresh process, and acting on 20 × 20 cells\n`);
  printHeading(["Game", "Demonstrations", "Programs", "Seconds", "CPU seconds", "Peak MB", "act, ms"]);
  for (const name of names) {
    for (const [count, programs] of SIZES) {
      const args = [...process.execArgv, script, name, String(count), String(programs), folder ?? ""];
      const run: Speed = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
      const [seconds, cpu, act] = [run.seconds, run.cpuSeconds, 1000 * run.actSeconds].map((x) => x.toFixed(2));
      printRow([name, String(count), String(programs), seconds, cpu, run.megabytes.toFixed(0), act]);
    }
  }
}

const PARTS = { wins, slips, speed, carry, extensions };
const all = Object.keys(PARTS) as (keyof typeof PARTS)[];
const chosen = positionals.map((part) => checkChoice("The part", part, all));
if (values.help) console.log(USAGE);
else for (const part of chosen.length ? chosen : all) await PARTS[part]();
