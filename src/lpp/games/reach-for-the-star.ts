import type { Cell } from "../language/grid.ts";
import { at, filled, move, paint, plus, settle } from "./board.ts";
import { defineGame, type Game, locate } from "./game.ts";

const FLOOR_ROWS = 2;

/** Clicks drop blocks, and arrows move the agent, who can climb one block at a time and must enter the star's cell. */
export const reachForTheStar: Game = defineGame({
  values: ["empty", "agent", "star", "drawn", "left_arrow", "right_arrow"],
  click(grid, row, col) {
    const clicked = grid[row][col];
    if (clicked === "empty") grid[row][col] = "drawn";
    else if (clicked === "left_arrow" || clicked === "right_arrow") {
      const agent = locate(grid, "agent");
      const beside = plus(agent, [0, clicked === "left_arrow" ? -1 : 1]);
      const to = at(grid, beside) === "drawn" ? plus(beside, [-1, 0]) : beside;
      if (at(grid, to) === "empty" || at(grid, to) === "star") move(grid, agent, to);
    } else return "ongoing";
    settle(grid, ["agent", "drawn"]);
    return grid.some((cells) => cells.includes("star")) ? "ongoing" : "win";
  },
  expert(grid) {
    const [agent, star] = [locate(grid, "agent"), locate(grid, "star")];
    const side = agent[1] <= star[1] ? -1 : 1;
    const arrow = (direction: number): Cell => locate(grid, direction < 0 ? "left_arrow" : "right_arrow");
    if (Math.abs(agent[1] - star[1]) < agent[0] - star[0]) return arrow(side);
    let stair = plus(star, [1, 0]);
    for (; stair[1] !== agent[1] && stair[0] < grid.length - FLOOR_ROWS; stair = plus(stair, [1, side])) {
      if (at(grid, stair) !== "drawn") return stair;
    }
    return arrow(-side);
  },
  draw(random) {
    const size = random.between(2, 10);
    const [right, top, gap, left] = Array.from({ length: 4 }, () => random.between(0, 4));
    const [rows, cols] = [size + top + FLOOR_ROWS, 2 * size + right + gap + left];
    const grid = filled(rows, cols, "empty");
    grid[top][left + gap + size] = "star";
    grid[rows - FLOOR_ROWS - 1][left] = "agent";
    if (random.below(2)) for (const cells of grid) cells.reverse();
    paint(grid, [rows - FLOOR_ROWS, 0], FLOOR_ROWS, cols, "drawn");
    grid[rows - 1].splice(-2, 2, "left_arrow", "right_arrow");
    return grid;
  },
});
