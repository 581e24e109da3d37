import { type Cell, find, type Grid, type ReadonlyGrid } from "../language/grid.ts";
import { at, filled, move, plus } from "./board.ts";
import { defineGame, type Game, locate, type Outcome } from "./game.ts";

/** In the order that Black tries them. */
const DIRECTIONS: readonly Cell[] = [
  [-1, -1],
  [-1, 0],
  [-1, 1],
  [0, -1],
  [0, 1],
  [1, -1],
  [1, 0],
  [1, 1],
];
const HIGHLIGHTED = "highlighted_";

function distance(a: Cell, b: Cell): number {
  return Math.max(Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1]));
}

/** Only the white king blocks the queen's lines. */
function queenReaches(grid: ReadonlyGrid, queen: Cell | undefined, to: Cell): boolean {
  if (!queen || distance(queen, to) === 0) return false;
  const direction: Cell = [Math.sign(to[0] - queen[0]), Math.sign(to[1] - queen[1])];
  let cell = queen;
  for (let steps = distance(queen, to); steps > 0; steps--) {
    cell = plus(cell, direction);
    if (at(grid, cell) === "white_king") return false;
  }
  return distance(cell, to) === 0;
}

function blackReplies(grid: Grid): Outcome {
  const [black, white, queen] = [find(grid, "black_king"), find(grid, "white_king"), find(grid, "white_queen")];
  if (!black) return "ongoing";
  const attacked = (cell: Cell): boolean => (!!white && distance(cell, white) <= 1) || queenReaches(grid, queen, cell);
  const refuge = DIRECTIONS.map((step) => plus(black, step)).find((cell) => at(grid, cell) && !attacked(cell));
  if (!refuge) return attacked(black) ? "win" : "ongoing";
  move(grid, black, refuge);
  return "ongoing";
}

function kingReaches(grid: ReadonlyGrid, king: Cell, to: Cell): boolean {
  const black = find(grid, "black_king");
  return distance(king, to) === 1 && at(grid, to) === "empty" && (!black || distance(black, to) > 1);
}

function quarterTurn(grid: Grid): Grid {
  return grid[0].map((_, col) => grid.map((row) => row[col]).reverse());
}

/**
 * King and queen against king, with a mate in one. One click selects a piece for good, and another moves it. Black
 * takes his first safe step in reading order, and passes in stalemate.
 */
export const checkmateTactic: Game = defineGame({
  values: ["empty", "black_king", "white_king", "white_queen", "highlighted_white_king", "highlighted_white_queen"],
  click(grid, row, col) {
    const [queen, king] = [find(grid, "highlighted_white_queen"), find(grid, "highlighted_white_king")];
    const chosen = queen ?? king;
    if (!chosen) {
      if (["white_king", "white_queen"].includes(grid[row][col])) grid[row][col] = HIGHLIGHTED + grid[row][col];
      return "ongoing";
    }
    if (!(queen ? queenReaches : kingReaches)(grid, chosen, [row, col])) return "ongoing";
    move(grid, chosen, [row, col]);
    grid[row][col] = grid[row][col].slice(HIGHLIGHTED.length);
    return blackReplies(grid);
  },
  expert(grid) {
    if (!find(grid, "highlighted_white_queen")) return locate(grid, "white_queen");
    const [row, col] = plus(locate(grid, "black_king"), locate(grid, "white_king"));
    return [row >> 1, col >> 1];
  },
  draw(random) {
    const [rows, cols] = [random.between(5, 19), random.between(5, 19)];
    let grid = filled(rows, cols, "empty");
    const file = random.between(2, cols - 3);
    const [down, side] = [random.below(2), random.pick([-1, 1])];
    const room = Math.min(side < 0 ? file : cols - 1 - file, down ? rows - 2 : cols);
    const away = random.between(2, room);
    grid[0][file] = "black_king";
    grid[2][file] = "white_king";
    grid[1 + down * away][file + side * away] = "white_queen";
    for (let turns = random.below(4); turns > 0; turns--) grid = quarterTurn(grid);
    return grid;
  },
});
