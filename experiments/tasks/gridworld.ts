import { CELLS, walk } from "../../src/cli/gridworld.ts";
import { repeat, type Task } from "./task.ts";

export { gridworld } from "../../src/cli/gridworld.ts";

const QUADRANT = [10, 11, 14, 15];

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
