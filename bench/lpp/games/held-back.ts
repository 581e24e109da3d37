// Games that played no part in choosing the learner's language.
import { at, cellsOf, filled, move, plus, SIDES } from "../../../src/lpp/games/board.ts";
import { locate } from "../../../src/lpp/games/game.ts";
import type { Cell, ReadonlyGrid } from "../../../src/lpp/language/grid.ts";
import { defineTrial, isBeside, oneMove, room, scatter, type Trial } from "./trial.ts";

const AROUND: readonly Cell[] = [...SIDES, [1, 1], [1, -1], [-1, 1], [-1, -1]];

function cellsWith(grid: ReadonlyGrid, value: string): Cell[] {
  return cellsOf(grid).filter((cell) => at(grid, cell) === value);
}

/** Reversi, one move: take a cell that flanks the other's discs, on the edge of the board if there is such a move. */
export const reversi: Trial = oneMove(
  100,
  (grid) => {
    const flanks = (cell: Cell, step: Cell): boolean =>
      at(grid, plus(cell, step)) === "theirs" &&
      (at(grid, plus(plus(cell, step), step)) === "mine" || flanks(plus(cell, step), step));
    const legal = cellsWith(grid, "empty").filter((cell) => AROUND.some((step) => flanks(cell, step)));
    const onEdge = legal.filter((cell) => SIDES.some((side) => !at(grid, plus(cell, side))));
    return onEdge.length ? onEdge : legal;
  },
  (random, large) => {
    const side = large ? 10 : 6;
    const discs = Array.from({ length: side * 2 }, () => random.pick(["mine", "theirs"]));
    return scatter(filled(side, side, "empty"), discs, random);
  },
);

/** Draughts, one move: choose a man that can jump, or if none can, one that can step. */
export const draughts: Trial = oneMove(
  100,
  (grid) => {
    const able = (ahead: readonly string[]): Cell[] =>
      cellsWith(grid, "mine").filter((man) =>
        [-1, 1].some((side) => ahead.every((value, i) => at(grid, plus(man, [-1 - i, side * (1 + i)])) === value)),
      );
    return able(["theirs", "empty"]).length ? able(["theirs", "empty"]) : able(["empty"]);
  },
  (random, large) => {
    const side = large ? 12 : 8;
    const grid = filled(side, side, "empty");
    const dark = random.shuffle(cellsOf(grid).filter(([row, col]) => (row + col) % 2));
    for (const [i, [row, col]] of dark.slice(0, side + 2).entries()) grid[row][col] = i % 2 ? "mine" : "theirs";
    return grid;
  },
);

function distance(a: Cell, b: Cell): number {
  return Math.abs(a[0] - b[0]) + Math.abs(a[1] - b[1]);
}

/** The empty or `also` cell beside a piece that is nearest to a goal, of those that `isSafe` allows. */
function stepToward(grid: ReadonlyGrid, from: Cell, goal: Cell, also: string, isSafe: (cell: Cell) => boolean): Cell {
  const steps = SIDES.map((side) => plus(from, side)).filter((cell) => ["empty", also].includes(at(grid, cell) ?? ""));
  return steps.filter(isSafe).sort((a, b) => distance(a, goal) - distance(b, goal))[0] ?? from;
}

/** Walk to the food, but never step beside the ghost, who takes a step toward the player after each click. */
export const ghost: Trial = defineTrial(30, {
  values: ["empty", "wall", "player", "food", "ghost"],
  click(grid, row, col) {
    const [player, hunter] = [locate(grid, "player"), locate(grid, "ghost")];
    if (!isBeside(player, [row, col]) || !["empty", "food"].includes(grid[row][col])) return "loss";
    if (grid[row][col] === "food") return "win";
    move(grid, player, [row, col]);
    if (isBeside(hunter, [row, col])) return "loss";
    move(
      grid,
      hunter,
      stepToward(grid, hunter, [row, col], "empty", () => true),
    );
    return "ongoing";
  },
  expert(grid) {
    const [food, hunter] = [locate(grid, "food"), locate(grid, "ghost")];
    const isSafe = (cell: Cell): boolean => `${cell}` === `${food}` || !isBeside(cell, hunter);
    return stepToward(grid, locate(grid, "player"), food, "food", isSafe);
  },
  draw: (random, large) => scatter(room(random, large), ["player", "food", "ghost"], random),
});
