import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { checkInteger } from "../src/options.ts";
import { suggest } from "../src/text.ts";
import { FIGURES } from "./figures.ts";
import { mnist, type Splits } from "./images.ts";
import { overSeeds, type Settings, THESIS_METHOD } from "./measure.ts";
import { ROWS, type Row } from "./rows.ts";

/** Experiments with tables and options of their own. Each module exports `main(args)`. */
const OTHERS: Record<string, string> = {
  corpus: "./corpus.ts",
  questions: "./questions.ts",
  traps: "./traps.ts",
  runs: "./runs.ts",
  diagnosis: "./diagnosis.ts",
  lpp: "./lpp.ts",
};

const USAGE = `npm run reproduce -- [NAME...] [--out DIR] [--seeds N] [--held-out] [--data DIR]
npm run reproduce -- ${Object.keys(OTHERS).join("|")} [OPTION...]

NAME        a row or a figure, or parts of its name between hyphens: trial3, joint-200, figure
--out       where results.md and the figures go (default: out)
--seeds     the most seeds to run for a row
--held-out  test on the last 10,000 training pictures, as when choosing settings
--data      a folder of IDX files named like MNIST's, such as Fashion-MNIST`;

const HEADING = ["Experiment", "Seeds", "Thesis", "Likelihood, one pass", "Defaults: median", "Worst", "Seconds"];

function matches(name: string, part: string): boolean {
  return `-${name}-`.includes(`-${part}-`);
}

async function cellsOf(row: Row, pictures: Splits, mostSeeds: number): Promise<string[]> {
  const { title, thesis = "", network, measure: key = "accuracy" } = row;
  const seeds = Math.min(row.seeds, mostSeeds);
  const run = (settings: Settings): Promise<string[]> =>
    overSeeds(seeds, (seed) => row.task(seed, pictures), { network, ...settings }, key);
  const ours = await run({});
  return [title, String(seeds), thesis, (await run(THESIS_METHOD))[0], ...ours];
}

async function reproduce(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      out: { type: "string", default: "out" },
      seeds: { type: "string", default: "5" },
      "held-out": { type: "boolean" },
      data: { type: "string" },
      help: { type: "boolean" },
    },
  });
  const names = [...ROWS, ...FIGURES].map(({ name }) => name);
  if (values.help) return console.log(`${USAGE}\n\nNames: ${names.join(" ")}`);
  const unknown = positionals.find((part) => !names.some((name) => matches(name, part)));
  if (unknown) throw new Error(`No experiment is called ${unknown}. ${suggest(unknown, names)}`);
  const isChosen = ({ name }: { name: string }): boolean =>
    positionals.length === 0 || positionals.some((part) => matches(name, part));

  mkdirSync(values.out, { recursive: true });
  const pictures = mnist({ folder: values.data, heldOut: values["held-out"] });
  const lines: string[] = [];
  const addLine = (cells: string[]): void => {
    lines.push(`| ${cells.join(" | ")} |`);
    console.log(lines.at(-1));
    writeFileSync(join(values.out, "results.md"), `${lines.join("\n")}\n`);
  };
  for (const row of ROWS.filter(isChosen)) {
    if (lines.length === 0) for (const cells of [HEADING, HEADING.map(() => "---")]) addLine(cells);
    addLine(await cellsOf(row, pictures, checkInteger("--seeds", Number(values.seeds))));
  }
  for (const { name, draw } of FIGURES.filter(isChosen)) {
    const path = join(values.out, `${name}.svg`);
    writeFileSync(path, `${await draw(pictures)}\n`);
    console.log(`Wrote ${path}`);
  }
}

const args = process.argv.slice(2);
if (Object.hasOwn(OTHERS, args[0])) await (await import(OTHERS[args[0]])).main(args.slice(1));
else await reproduce(args);
