import { compile, explain } from "../src/index.ts";
import { Random } from "../src/random.ts";
import { drawAutomaton } from "../src/report/automaton.ts";
import { drawChart, type Series } from "../src/report/chart.ts";
import { element, type Markup } from "../src/report/markup.ts";
import { colour, FAINT, label, picture } from "../src/report/svg.ts";
import type { Splits } from "./images.ts";
import { measure, THESIS_METHOD } from "./measure.ts";
import { drawOverview } from "./overview.ts";
import { digitTask, figure6, trial2, trial3, trial4 } from "./tasks/digits.ts";
import { eventuallyAlwaysGreen, gridworld } from "./tasks/gridworld.ts";

/** The README's picture, and our versions of the thesis's figures under its numbers. */
export const FIGURES: readonly { name: string; draw: (pictures: Splits) => Markup | Promise<Markup> }[] = [
  { name: "overview", draw: drawOverview },
  { name: "figure-1", draw: () => drawAutomaton(compile("F_0.01(a & F_0.01 b)")) },
  { name: "figure-2", draw: drawGrids },
  { name: "figure-4", draw: drawLearningCurves },
  { name: "figure-6", draw: drawStateProbabilities },
];

function panels(parts: readonly Markup[], columns: number, width: number, height: number, margin = 0): Markup {
  const placed = parts.map((part, i) =>
    element("g", { transform: `translate(${(i % columns) * width} ${Math.floor(i / columns) * height})` }, part),
  );
  return picture(columns * width + margin, Math.ceil(parts.length / columns) * height, placed);
}

const LEGEND_WIDTH = 250;
const CELL = 44;
const PAINT: Record<string, string> = { g: "#3fbf8f", b: "#56a4e9" };

/** Each cell is as green or blue as the model finds it likely to be. */
async function drawGrids(): Promise<Markup> {
  const grids: Markup[] = [];
  for (const [title, task] of [
    ["Three walks", gridworld()],
    ["Eventually always green", eventuallyAlwaysGreen(0)],
    ["With one more walk", eventuallyAlwaysGreen(1)],
  ] as const) {
    const { model } = await measure(task, { seed: 1 });
    const probabilities = model.predict(task.test.frames);
    const cells = task.test.labels.map((_, cell) => {
      const square = { x: CELL * (0.5 + (cell % 4)), y: CELL * (0.75 + (cell >> 2)), width: CELL, height: CELL };
      return [
        model.names.map((name, i) =>
          element("rect", { ...square, fill: PAINT[name], "fill-opacity": probabilities.get(cell, i), stroke: FAINT }),
        ),
        label(square.x + CELL / 2, square.y + CELL / 2, String(cell)),
      ];
    });
    grids.push(element("g", {}, label(2.5 * CELL, 16, title, { "font-weight": 600 }), cells));
  }
  return panels(grids, grids.length, 5 * CELL, 5 * CELL);
}

async function drawLearningCurves(pictures: Splits): Promise<Markup> {
  const x = [16, 48, 96, 200, 400, 1000, 4000];
  const series: Series[] = [];
  for (const [method, settings, style] of [
    ["defaults", {}, "line"],
    ["likelihood, one pass", THESIS_METHOD, "dashed"],
  ] as const) {
    for (const [i, [name, trial]] of Object.entries({ eventually: trial2, always: trial3, both: trial4 }).entries()) {
      const y: number[] = [];
      for (const trajectories of x) {
        const task = digitTask(trial, pictures, { trajectories, seed: 1, kind: "joint" });
        y.push(100 * (await measure(task, { seed: 1, ...settings })).accuracy);
      }
      series.push({ name: `${name}: ${method}`, x, y, style, colour: colour(i) });
    }
  }
  return drawChart({
    title: "Trials 2 (eventually), 3 (always) and 4 (both)",
    x: { label: "trajectories", log: true },
    y: { label: "test accuracy, %", range: [0, 100] },
    series,
  });
}

/** The automaton's state along one trajectory of test digits, 1 1 1 1 1 0 0 0 0 0 1, as one pass of training goes on. */
async function drawStateProbabilities(pictures: Splits): Promise<Markup> {
  const { digits, claim } = figure6.sample(0, new Random(1));
  const frames = pictures.test.draw(digits, new Random(1));
  const charts: Markup[] = [];
  for (const trajectories of [1, 5, 20, 200]) {
    const task = digitTask(figure6, pictures, { trajectories, seed: 1, kind: "joint" });
    const { model } = await measure(task, { seed: 1, batchSize: 1, epochs: 1 });
    const { pfsa, states } = explain({ vocabulary: task.vocabulary, claim, logits: model.logits(frames) });
    const x = digits.map((_, t) => t + 1);
    charts.push(
      drawChart({
        title: `After ${trajectories} ${trajectories > 1 ? "trajectories" : "trajectory"}`,
        x: { label: `step of ${digits.join(" ")}` },
        y: { label: "probability of the state", range: [0, 1] },
        series: pfsa.labels.map((name, state) => ({ name, x, y: digits.map((_, t) => states.get(t, state)) })),
        width: 300,
        height: 160,
        legend: charts.length === 1,
      }),
    );
  }
  return panels(charts, 2, 384, 240, LEGEND_WIDTH);
}
