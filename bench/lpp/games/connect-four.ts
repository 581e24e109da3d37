// Connect Four, one move: complete a four of one's own, or else block the other's.
import { at, filled, plus } from "../../../src/lpp/games/board.ts";
import type { Cell, ReadonlyGrid } from "../../../src/lpp/language/grid.ts";
import { oneMove, type Trial } from "./trial.ts";

const LINES: readonly Cell[] = [
  [0, 1],
  [1, 0],
  [1, 1],
  [1, -1],
];

/** Where a disc would land in each column that has room. */
function landings(grid: ReadonlyGrid): Cell[] {
  return grid[0]
    .map((_, col): Cell => [grid.findLastIndex((cells) => cells[col] === "empty"), col])
    .filter(([row]) => row >= 0);
}

function completes(grid: ReadonlyGrid, cell: Cell, disc: string): boolean {
  const run = (from: Cell, step: Cell): number =>
    at(grid, plus(from, step)) === disc ? 1 + run(plus(from, step), step) : 0;
  return LINES.some(([down, right]) => run(cell, [down, right]) + run(cell, [-down, -right]) >= 3);
}

function fours(grid: ReadonlyGrid, disc: string): Cell[] {
  return landings(grid).filter((cell) => completes(grid, cell, disc));
}

function goodMoves(grid: ReadonlyGrid): Cell[] {
  const wins = fours(grid, "mine");
  return wins.length ? wins : fours(grid, "theirs");
}

/** Positions come from random play without fours, and have one good move. Half have a win, unless `blockingOnly`. */
export function connectFour(blockingOnly: boolean): Trial {
  return oneMove(blockingOnly ? 50 : 100, goodMoves, (random, large) => {
    const [rows, cols] = large ? [10, 12] : [6, 7];
    const hasWin = !blockingOnly && random.below(2) === 0;
    for (;;) {
      const grid = filled(rows, cols, "empty");
      for (let discs = random.between(6, Math.floor(0.6 * rows * cols)); discs > 0; discs--) {
        const disc = discs % 2 ? "theirs" : "mine";
        const cell = random.pick(landings(grid).filter((cell) => !completes(grid, cell, disc)));
        if (cell) grid[cell[0]][cell[1]] = disc;
      }
      if (goodMoves(grid).length === 1 && fours(grid, "mine").length === +hasWin) return grid;
    }
  });
}
