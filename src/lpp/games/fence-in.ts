// Our own design: the published work names a Fence In, but gives no rules or levels for it.
import { type Cell, find, type ReadonlyGrid } from "../language/grid.ts";
import { at, cellsOf, filled, paint, plus, SIDES } from "./board.ts";
import { defineGame, type Game, locate } from "./game.ts";

/** Whether the sheep can walk off the grid. */
function escapes(grid: ReadonlyGrid): boolean {
  const reached = [locate(grid, "sheep")];
  const seen = new Set<string>();
  for (const cell of reached) {
    for (const next of SIDES.map((side) => plus(cell, side))) {
      const value = at(grid, next);
      if (value === undefined) return true;
      if (value === "fence" || seen.has(String(next))) continue;
      seen.add(String(next));
      reached.push(next);
    }
  }
  return false;
}

function bordersMeadow(grid: ReadonlyGrid, cell: Cell): boolean {
  return SIDES.some((side) => ["grass", "sheep"].includes(at(grid, plus(cell, side)) ?? ""));
}

/**
 * A click on an empty cell spends a post to build a fence. The game is won when the sheep cannot walk off the grid,
 * and lost if the posts run out first.
 */
export const fenceIn: Game = defineGame({
  values: ["empty", "sheep", "grass", "fence", "post"],
  click(grid, row, col) {
    const post = find(grid, "post");
    if (post && grid[row][col] === "empty") {
      grid[row][col] = "fence";
      paint(grid, post, 1, 1, "empty");
    }
    if (!escapes(grid)) return "win";
    return find(grid, "post") ? "ongoing" : "loss";
  },
  expert: (grid) => cellsOf(grid).find((cell) => at(grid, cell) === "empty" && bordersMeadow(grid, cell)) ?? [0, 0],
  draw(random) {
    const [height, width] = [random.between(3, 9), random.between(3, 9)];
    const [top, left] = [random.between(1, 4), random.between(2, 5)];
    const [rows, cols] = [top + height + random.between(2, 5), left + width + random.between(3, 5)];
    const grid = filled(rows, cols, "empty");
    for (let strays = random.below(8); strays > 0; strays--) grid[random.below(rows)][random.below(cols)] = "fence";
    paint(grid, [top - 1, left - 1], height + 2, width + 2, "fence");
    paint(grid, [top, left], height, width, "grass");
    grid[top + random.between(1, height - 2)][left + random.between(1, width - 2)] = "sheep";
    const ring = cellsOf(grid).filter((cell) => at(grid, cell) === "fence" && bordersMeadow(grid, cell));
    const gaps = random.shuffle(ring).slice(0, random.between(2, 7));
    for (const gap of gaps) paint(grid, gap, 1, 1, "empty");
    paint(grid, [rows - 1, 0], 1, gaps.length + random.below(2), "post");
    return grid;
  },
});
