import type { Dense } from "../src/arrays.ts";
import { encodePng } from "../src/io/images.ts";
import { Random } from "../src/random.ts";
import { element, type Markup } from "../src/report/markup.ts";
import { colour, label, picture } from "../src/report/svg.ts";
import type { Splits } from "./images.ts";
import { measure } from "./measure.ts";
import { digitTask, trial1 } from "./tasks/digits.ts";

const SIDE = 28;
const PITCH = 30;
const LEFT = 12;
const CAPTION = { "text-anchor": "start" };

/** One trajectory's digits side by side, dark on light. */
function strip({ data, shape: [steps] }: Dense, y: number): Markup {
  const width = steps * PITCH;
  const brightest = Math.max(...data);
  const pixels = new Uint8Array(SIDE * width).map((_, i) => {
    const [row, step, column] = [Math.floor(i / width), Math.floor((i % width) / PITCH), i % PITCH];
    return column < SIDE ? 236 * (1 - data[(step * SIDE + row) * SIDE + column] / brightest) : 255;
  });
  const href = `data:image/png;base64,${encodePng(pixels, [SIDE, width, 1]).toString("base64")}`;
  return element("image", { x: LEFT, y, width, height: SIDE, href });
}

/** The README's picture: two of Trial 1's examples, and what its model makes of test digits. */
export async function drawOverview(pictures: Splits): Promise<Markup> {
  const task = digitTask(trial1, pictures, { trajectories: 200, seed: 1, kind: "joint" });
  const { model } = await measure(task, { seed: 1 });
  const given = task.examples.slice(0, 2).map(({ frames, completes }, i) => {
    const y = 38 + 38 * i;
    return [strip(frames as Dense, y), label(LEFT + 20 * PITCH + 8, y + SIDE / 2, `completes: ${completes}`, CAPTION)];
  });
  const random = new Random(1);
  const unseen = pictures.test.draw(
    Array.from({ length: 20 }, () => random.below(3)),
    random,
  );
  const answers = model.classify(unseen).map((names, step) => {
    const style = { "font-weight": 600, fill: names.length ? colour(model.names.indexOf(names[0])) : colour(6) };
    return label(LEFT + step * PITCH + SIDE / 2, 192, names.join() || "–", style);
  });
  const heading = (y: number, text: string): Markup => label(LEFT, y, text, { ...CAPTION, "font-weight": 600 });
  return picture(
    840,
    208,
    heading(20, "Given: 200 sequences, each with one claim and no labels"),
    given,
    heading(134, "Learned: which name holds in a single new frame"),
    strip(unseen, 152),
    answers,
  );
}
