// Two games in which one wrong click loses, so that a policy can predict most clicks and still win little.
import { at, cellsOf, filled, paint, plus } from "../../../src/lpp/games/board.ts";
import { locate } from "../../../src/lpp/games/game.ts";
import type { Cell, Grid, ReadonlyGrid } from "../../../src/lpp/language/grid.ts";
import { defineTrial, scatter, type Trial } from "./trial.ts";

function around(cell: Cell): Cell[] {
  return [-1, 0, 1].flatMap((down) =>
    [-1, 0, 1].flatMap((right) => (down || right ? [plus(cell, [down, right])] : [])),
  );
}

function countAround(grid: ReadonlyGrid, cell: Cell, values: readonly string[]): number {
  return around(cell).filter((other) => values.includes(at(grid, other) ?? "")).length;
}

/** The covered cells beside a number that has just as many covered or flagged neighbours. */
function sureMines(grid: ReadonlyGrid): Cell[] {
  const isFull = (cell: Cell): boolean => at(grid, cell) === `${countAround(grid, cell, ["covered", "flag"])}`;
  return cellsOf(grid).filter((cell) => at(grid, cell) === "covered" && around(cell).some(isFull));
}

/** Flag every cell of a Minesweeper board that one number proves to be a mine. */
export const mines: Trial = defineTrial(30, {
  values: ["covered", "flag", "0", "1", "2", "3", "4"],
  click(grid, row, col) {
    if (!sureMines(grid).some((cell) => `${cell}` === `${row},${col}`)) return "loss";
    grid[row][col] = "flag";
    return sureMines(grid).length ? "ongoing" : "win";
  },
  expert: (grid) => sureMines(grid)[0] ?? [0, 0],
  draw(random, large) {
    const [side, count] = large ? [12, 14] : [7, 5];
    const hidden = ["mine", "safe"].flatMap((value) => new Array<string>(count).fill(value));
    const truth = scatter(filled(side, side, "empty"), hidden, random);
    return truth.map((cells, row) =>
      cells.map((value, col) => (value === "empty" ? `${countAround(truth, [row, col], ["mine"])}` : "covered")),
    );
  },
});

/** Whether a car will be in a cell after the next click. Each row's cars drive one way, and wrap round. */
function isHit(grid: ReadonlyGrid, [row, col]: Cell): boolean {
  const cols = grid[0].length;
  return grid[row][(col + 1) % cols] === "westbound" || grid[row][(col + cols - 1) % cols] === "eastbound";
}

/** Cross a road by keys: forward if that cell will be free, or else wait if this one will, or else step back. */
export const crossing: Trial = defineTrial(20, {
  values: ["empty", "frog", "eastbound", "westbound", "forward", "wait", "back"],
  click(grid, row, col) {
    const [frog, cols] = [locate(grid, "frog"), grid[0].length];
    const to = plus(frog, [{ forward: -1, back: 1 }[grid[row][col]] ?? 0, 0]);
    if (to[0] === grid.length - 1 || isHit(grid, to)) return "loss";
    paint(grid, frog, 1, 1, "empty");
    for (const cells of grid) {
      const shift = cells.includes("eastbound") ? cols - 1 : +cells.includes("westbound");
      cells.push(...cells.splice(0, shift));
    }
    paint(grid, to, 1, 1, "frog");
    return to[0] ? "ongoing" : "win";
  },
  expert(grid) {
    const frog = locate(grid, "frog");
    return locate(grid, !isHit(grid, plus(frog, [-1, 0])) ? "forward" : isHit(grid, frog) ? "back" : "wait");
  },
  draw(random, large) {
    const [rows, cols] = [0, 1].map(() => (large ? random.between(12, 16) : random.between(7, 9)));
    const grid: Grid = filled(rows, cols, "empty");
    for (const cells of grid.slice(1, -2)) {
      const car = random.pick(["eastbound", "westbound"]);
      for (const col of cells.keys()) if (random.uniform() < 0.3) cells[col] = car;
    }
    grid[rows - 2][random.between(1, cols - 2)] = "frog";
    grid[rows - 1].splice(0, 3, "forward", "wait", "back");
    return grid;
  },
});
