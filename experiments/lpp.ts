/** The experiments of Silver et al. (2020): success against the number of demonstrations, and the ablation table. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { flatPrior, lpp, vanillaInduction } from "../bench/lpp/logical.ts";
import { cnn, featureNetwork, fullyConvolutional, localLinear } from "../bench/lpp/networks.ts";
import { countWins, DEMONSTRATIONS, GAME_NAMES, type Learner, levelsOf } from "../bench/lpp/trials.ts";
import { type GameName, games } from "../src/lpp/index.ts";
import { checkInteger } from "../src/options.ts";
import { drawChart, type Series } from "../src/report/chart.ts";
import { element } from "../src/report/markup.ts";
import { colour, picture } from "../src/report/svg.ts";

const USAGE = `npm run reproduce -- lpp [--levels DIR] [--out DIR] [--seeds N] [--only TEXT]

--levels  a folder with the published levels; without it, and for Fence In, levels are generated
--out     where lpp.md and lpp-curves.svg go (default: out)
--seeds   how many runs to average (default 1)
--only    the methods whose names hold this text`;

interface Method {
  readonly name: string;
  readonly learn: Learner;
  /** Whether it is drawn, and so also run on fewer demonstrations. */
  readonly curve?: boolean;
  /** The published success rates, in the order of the games. */
  readonly published?: readonly number[];
}

const METHODS: readonly Method[] = [
  { name: "LPP", learn: lpp(true), curve: true, published: [1, 1, 1, 1, 1, 1] },
  { name: "LPP without symmetry", learn: lpp(false), curve: true },
  { name: "Features + NN", learn: featureNetwork(0), published: [1, 0.67, 0, 0, 0.22, 0.67] },
  { name: "Features + NN + L1", learn: featureNetwork(1e-4), published: [1, 0.11, 0, 0, 0, 0] },
  { name: "No prior", learn: flatPrior(0), published: [1, 0.44, 0.78, 1, 1, 1] },
  // A test costs about what a typical one does under the grammar, so that slips keep their price.
  { name: "Sparsity prior", learn: flatPrior(7), published: [1, 0.78, 1, 0.78, 1, 1] },
  { name: "Local linear network", learn: localLinear, curve: true },
  { name: "Fully convolutional network", learn: fullyConvolutional, curve: true },
  { name: "CNN", learn: cnn, curve: true },
  { name: "Vanilla program induction", learn: vanillaInduction, curve: true },
];
const COUNTS = [1, 2, 3, 5, DEMONSTRATIONS];
const TEST_LEVELS = 32;
const PANEL = { width: 220, height: 150, across: 304, down: 230, legend: 220 };

async function successOf(
  { learn }: Method,
  name: GameName,
  count: number,
  seeds: number,
  folder?: string,
): Promise<number> {
  let total = 0;
  for (let seed = 0; seed < seeds; seed++) {
    const { demonstrations, tests } = levelsOf(name, folder, TEST_LEVELS, seed);
    total += (await countWins(games[name], await learn(demonstrations.slice(0, count), seed), tests)) / tests.length;
  }
  return total / seeds;
}

/** A panel for each game, three to a row. */
function drawCurves(curves: readonly Series[][]): string {
  const { width, height, across, down, legend } = PANEL;
  const panels = curves.map((series, i) => {
    const chart = drawChart({
      title: GAME_NAMES[i] === "fence-in" ? "fence-in (our own design)" : GAME_NAMES[i],
      x: { label: "demonstrations" },
      y: { label: "share of test levels won", range: [-0.03, 1.03] },
      // The first method is drawn last, lest another hide it.
      series: series.toReversed(),
      width,
      height,
      legend: i === 2,
    });
    return element("g", { transform: `translate(${(i % 3) * across} ${Math.floor(i / 3) * down})` }, chart);
  });
  return `${picture(3 * across + legend, 2 * down, panels)}\n`;
}

export async function main(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      levels: { type: "string" },
      out: { type: "string", default: "out" },
      seeds: { type: "string", default: "1" },
      only: { type: "string", default: "" },
      help: { type: "boolean" },
    },
  });
  if (values.help) return console.log(USAGE);
  const seeds = checkInteger("--seeds", Number(values.seeds));
  const [table, figure] = ["lpp.md", "lpp-curves.svg"].map((file) => join(values.out, file));
  const curves = GAME_NAMES.map((): Series[] => []);
  const lines: string[] = [];
  const addLine = (cells: string[]): void => {
    lines.push(`| ${cells.join(" | ")} |`);
    console.log(lines.at(-1));
    writeFileSync(table, `${lines.join("\n")}\n`);
  };
  mkdirSync(values.out, { recursive: true });
  const heading = [`Wins from ${DEMONSTRATIONS} demonstrations (published)`, ...GAME_NAMES];
  for (const cells of [heading, heading.map(() => "---")]) addLine(cells);
  for (const method of METHODS.filter(({ name }) => name.includes(values.only))) {
    const cells = [method.name];
    for (const [game, name] of GAME_NAMES.entries()) {
      const x = method.curve ? COUNTS : [DEMONSTRATIONS];
      const y: number[] = [];
      for (const count of x) y.push(await successOf(method, name, count, seeds, values.levels));
      if (method.curve) curves[game].push({ name: method.name, x, y, colour: colour(curves[game].length) });
      cells.push(y[y.length - 1].toFixed(2) + (method.published ? ` (${method.published[game].toFixed(2)})` : ""));
    }
    addLine(cells);
  }
  writeFileSync(figure, drawCurves(curves));
  console.log(`\nWrote ${table} and ${figure}`);
}
