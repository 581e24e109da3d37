import type { Cell, Grid, ReadonlyGrid } from "../language/grid.ts";
import { filled, paint } from "./board.ts";
import { defineGame, type Game } from "./game.ts";

function height(grid: ReadonlyGrid, col: number): number {
  return grid.filter((row) => row[col] === "token").length;
}

/** Levels the piles or, if they are level, takes the left one's top token. */
function bestMove(grid: ReadonlyGrid): Cell {
  const [left, right] = [height(grid, 0), height(grid, 1)];
  if (left === right) return [grid.length - Math.max(left, 1), 0];
  return [grid.length - Math.min(left, right) - 1, left > right ? 0 : 1];
}

/** Takes a token and all above it, and tells whether the grid is then bare. */
function take(grid: Grid, [row, col]: Cell): boolean {
  paint(grid, [0, col], row + 1, 1, "empty");
  return !grid.some((cells) => cells.includes("token"));
}

/**
 * Two piles. A click takes a token and all above it, and whoever takes the last wins. The opponent levels the piles,
 * or else takes the left one's top token.
 */
export const nim: Game = defineGame({
  values: ["empty", "token"],
  click(grid, row, col) {
    if (grid[row][col] !== "token") return "ongoing";
    if (take(grid, [row, col])) return "win";
    return take(grid, bestMove(grid)) ? "loss" : "ongoing";
  },
  expert: bestMove,
  draw(random) {
    const rows = random.between(3, 19);
    const grid = filled(rows, 2, "empty");
    for (const col of [0, 1]) paint(grid, [random.between(1, rows - 1), col], rows, 1, "token");
    return grid;
  },
});
