import { type Cell, find, type Grid } from "../language/grid.ts";
import { at, cellsOf, filled, move, paint, plus, SIDES } from "./board.ts";
import { defineGame, type Game, locate } from "./game.ts";

/** In the order of `SIDES`, which is also the order in which the rabbit tries to flee. */
const ARROWS = ["right_arrow", "left_arrow", "up_arrow", "down_arrow"];
const CORNERS: readonly Cell[] = [
  [-1, -1],
  [-1, 1],
  [1, -1],
  [1, 1],
];

function flee(grid: Grid): void {
  const [rabbit, agent] = [find(grid, "target"), find(grid, "agent")];
  if (!rabbit || !agent) return;
  const distance = ([row, col]: Cell): number => Math.abs(row - agent[0]) + Math.abs(col - agent[1]);
  const steps = SIDES.map((side) => plus(rabbit, side));
  const to = steps.find((cell) => at(grid, cell) === "empty" && distance(cell) > distance(rabbit));
  if (to) move(grid, rabbit, to);
}

/**
 * Arrows move the agent, who wins by stepping on the rabbit, and a click on an empty cell draws a block. After each
 * click the rabbit takes the first step, of right, left, up and down, that leads away from the agent.
 */
export const chase: Game = defineGame({
  values: ["empty", "target", "agent", "wall", "drawn", ...ARROWS],
  click(grid, row, col) {
    const side = SIDES[ARROWS.indexOf(grid[row][col])];
    if (grid[row][col] === "empty") grid[row][col] = "drawn";
    else if (side) {
      const agent = locate(grid, "agent");
      const ahead = at(grid, plus(agent, side));
      if (ahead === "empty" || ahead === "target") move(grid, agent, plus(agent, side));
      if (ahead === "target") return "win";
    }
    flee(grid);
    return "ongoing";
  },
  expert(grid) {
    const [rabbit, agent] = [locate(grid, "target"), locate(grid, "agent")];
    const walled = (side: Cell): boolean => at(grid, plus(rabbit, side)) === "wall";
    const corner = CORNERS.find(([down, right]) => walled([down, 0]) && walled([0, right]));
    if (!corner) return [0, 0];
    const [down, right] = corner;
    const exit = plus(rabbit, [0, -right]);
    if (at(grid, exit) === "empty") return exit;
    if (at(grid, plus(agent, [0, right])) === "empty") return locate(grid, right < 0 ? "left_arrow" : "right_arrow");
    return locate(grid, down < 0 ? "up_arrow" : "down_arrow");
  },
  draw(random) {
    const [height, width] = [random.between(3, 13), random.between(3, 13)];
    const [top, left] = [random.between(1, 4), random.between(1, 4)];
    const [rows, cols] = [top + height + random.between(2, 4), left + width + random.between(1, 3)];
    const grid = filled(rows, cols, "wall");
    // Open ground outside the room shows that not every wall matters.
    if (random.below(2))
      paint(
        grid,
        [random.between(1, rows - 2), random.between(1, cols - 2)],
        random.between(1, rows),
        random.between(1, cols),
        "empty",
      );
    paint(grid, [top - 1, left - 1], height + 2, width + 2, "wall");
    paint(grid, [top, left], height, width, "empty");
    const inRoom =
      (margin: number) =>
      ([row, col]: Cell): boolean =>
        row >= top - margin && row < top + height + margin && col >= left - margin && col < left + width + margin;
    const cells = random.shuffle(cellsOf(grid).slice(1));
    const [floor, outside] = [cells.filter(inRoom(0)), cells.filter((cell) => !inRoom(1)(cell))];
    for (const [i, piece] of ["target", "agent"].entries()) paint(grid, floor[i], 1, 1, piece);
    const together = random.below(3) > 0;
    for (const [i, arrow] of random.shuffle([...ARROWS]).entries()) {
      paint(grid, together ? [rows - 1, cols - 1 - i] : outside[i], 1, 1, arrow);
    }
    return grid;
  },
});
