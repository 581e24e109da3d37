import { type Cell, find } from "../language/grid.ts";
import { at, filled, paint, plus, SIDES, settle } from "./board.ts";
import { defineGame, type Game, locate } from "./game.ts";

/**
 * Clicks draw blocks. The button turns on gravity once, and the parachutist must come to rest with no fire beside,
 * above or below him.
 */
export const stopTheFall: Game = defineGame({
  values: ["empty", "falling_token", "red_token", "static_token", "advance_token", "drawn_token"],
  click(grid, row, col) {
    if (grid[row][col] === "empty") grid[row][col] = "drawn_token";
    else if (grid[row][col] === "advance_token") {
      grid[row][col] = "static_token";
      settle(grid, ["falling_token", "drawn_token"]);
    }
    if (find(grid, "advance_token")) return "ongoing";
    const parachutist = locate(grid, "falling_token");
    return SIDES.some((side) => at(grid, plus(parachutist, side)) === "red_token") ? "ongoing" : "win";
  },
  expert(grid) {
    let [row, col] = locate(grid, "falling_token");
    while (row + 1 < grid.length && !["static_token", "drawn_token"].includes(grid[row + 1][col])) row++;
    const burns = grid[row][col - 1] === "red_token" || grid[row][col + 1] === "red_token";
    return burns ? [row, col] : locate(grid, "advance_token");
  },
  draw(random) {
    const [rows, cols] = [random.between(8, 24), random.between(5, 17)];
    const grid = filled(rows, cols, "empty");
    const ground = random.between(Math.max(6, rows - 8), rows - 2);
    const [start, col] = [random.between(0, ground - 4), random.between(1, cols - 2)];
    const anywhere = (): Cell => [random.between(1, ground - 1), random.below(cols)];
    for (let clutter = random.below(6); clutter > 0; clutter--) {
      paint(grid, anywhere(), random.between(1, 3), random.between(1, 3), random.pick(["red_token", "static_token"]));
    }
    for (const side of random.pick([[-1], [1], [-1, 1]])) {
      const [height, width] = [random.between(1, Math.min(7, ground - start - 2)), random.between(1, 4)];
      paint(grid, [ground - height, side < 0 ? col - width : col + 1], height, width, "red_token");
    }
    paint(grid, [0, col], ground, 1, "empty");
    paint(grid, [ground, 0], random.between(1, 4), cols, "static_token");
    paint(grid, [rows - 1, 0], 1, cols, "static_token");
    grid[start][col] = "falling_token";
    const onTop = start > 1 && random.below(4) === 0;
    if (onTop) paint(grid, [1, 0], 1, cols, "static_token");
    grid[onTop ? 0 : rows - 1][random.pick([cols - 1, random.below(cols)])] = "advance_token";
    return grid;
  },
});
