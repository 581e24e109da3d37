import { oneHot } from "../images.ts";
import { repeat, type Task } from "./task.ts";

const CELLS = repeat(16, (cell) => cell);
const QUADRANT = [10, 11, 14, 15];

function walk(...cells: number[]): Task["test"]["frames"] {
  return oneHot(cells, CELLS.length);
}

/** §6.1: three walks over a 4 × 4 grid, whose bottom corners are green and blue. */
export function gridworld(): Task {
  const colours: Record<number, string[]> = { 12: ["g"], 15: ["b"] };
  return {
    vocabulary: { joint: ["g", "b"] },
    examples: [
      { frames: walk(13, 14, 15), completes: "G_0.01 !g & F_0.01 b" },
      { frames: walk(14, 13, 12), completes: "G_0.01 !b & F_0.01 g" },
      { frames: walk(0, 1, 2, 3, 7, 6, 5, 4, 8, 9, 10, 11), completes: "G_0.01 !(g | b)" },
    ],
    test: { frames: walk(...CELLS), labels: CELLS.map((cell) => colours[cell] ?? []) },
  };
}

/**
 * §6.1: "eventually always green", where the bottom right quadrant is green. The thesis's one walk fits any colouring
 * in which its last cells are green. `added` examples say more: one, a walk through the other twelve cells.
 */
export function eventuallyAlwaysGreen(added: 0 | 1): Task {
  const circling = repeat(3, () => [10, 11, 15, 14]).flat();
  const examples: Task["examples"] = [
    { frames: walk(0, 1, 5, 6, ...circling), completes: "F_0.01 G_0.01 g" },
    { frames: walk(3, 7, 6, 2, 1, 0, 4, 5, 9, 8, 12, 13), satisfies: "G !g" },
  ];
  return {
    vocabulary: { joint: ["g"] },
    examples: examples.slice(0, 1 + added),
    test: { frames: walk(...CELLS), labels: CELLS.map((cell) => (QUADRANT.includes(cell) ? ["g"] : [])) },
  };
}
