// Games outside the package, which test whether the learner carries over. Each has small and large levels.
import { at, cellsOf, filled, paint, plus, SIDES } from "../../../src/lpp/games/board.ts";
import { defineGame, type Game, type Rules } from "../../../src/lpp/games/game.ts";
import type { Cell, Grid, ReadonlyGrid } from "../../../src/lpp/language/grid.ts";
import type { Random } from "../../../src/random.ts";

/** One game with the levels that are demonstrated, and with the larger ones that are played. */
export interface Trial {
  readonly small: Game;
  readonly large: Game;
  readonly demonstrations: number;
}

export function defineTrial(
  demonstrations: number,
  rules: Omit<Rules, "draw"> & { draw(random: Random, large: boolean): Grid },
): Trial {
  const sized = (large: boolean): Game => defineGame({ ...rules, draw: (random) => rules.draw(random, large) });
  return { small: sized(false), large: sized(true), demonstrations };
}

/** A game of one click, which wins if it is among the good moves. The expert takes the first of them. */
export function oneMove(
  demonstrations: number,
  goodMoves: (grid: ReadonlyGrid) => Cell[],
  draw: (random: Random, large: boolean) => Grid,
): Trial {
  return defineTrial(demonstrations, {
    values: ["empty", "mine", "theirs"],
    click: (grid, row, col) => (goodMoves(grid).some((cell) => `${cell}` === `${row},${col}`) ? "win" : "loss"),
    expert: (grid) => goodMoves(grid)[0] ?? [0, 0],
    draw,
  });
}

/** An empty room with sides of 7 to 9, or of 12 to 16, counting its walls. */
export function room(random: Random, large: boolean): Grid {
  const [rows, cols] = [0, 1].map(() => (large ? random.between(12, 16) : random.between(7, 9)));
  const grid = filled(rows, cols, "wall");
  paint(grid, [1, 1], rows - 2, cols - 2, "empty");
  return grid;
}

/** Puts each value on an empty cell. */
export function scatter(grid: Grid, values: readonly string[], random: Random): Grid {
  const free = random.shuffle(cellsOf(grid).filter((cell) => at(grid, cell) === "empty"));
  for (const [i, value] of values.entries()) paint(grid, free[i], 1, 1, value);
  return grid;
}

export function isBeside(a: Cell, b: Cell): boolean {
  return Math.abs(a[0] - b[0]) + Math.abs(a[1] - b[1]) === 1;
}

/** The first step of a shortest path to a cell that `isEnd` accepts, over cells that hold one of `open`. */
export function firstStep(
  grid: ReadonlyGrid,
  from: Cell,
  isEnd: (cell: Cell) => boolean,
  open: readonly string[],
): Cell | undefined {
  const queue = SIDES.map((side) => [plus(from, side), plus(from, side)]);
  const seen = new Set<string>();
  for (const [cell, first] of queue) {
    if (isEnd(cell)) return first;
    if (!open.includes(at(grid, cell) ?? "") || seen.has(`${cell}`)) continue;
    seen.add(`${cell}`);
    for (const side of SIDES) queue.push([plus(cell, side), first]);
  }
  return undefined;
}
