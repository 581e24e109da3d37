import type { Cell, Grid, ReadonlyGrid } from "../language/grid.ts";

export const SIDES: readonly Cell[] = [
  [0, 1],
  [0, -1],
  [-1, 0],
  [1, 0],
];

export function filled(rows: number, cols: number, value: string): Grid {
  return Array.from({ length: rows }, () => new Array<string>(cols).fill(value));
}

/** Fills a rectangle, as far as it lies on the grid. */
export function paint(grid: Grid, [top, left]: Cell, rows: number, cols: number, value: string): void {
  for (let row = Math.max(top, 0); row < top + rows; row++)
    grid[row]?.fill(value, Math.max(left, 0), Math.max(left + cols, 0));
}

/** Undefined off the grid. */
export function at(grid: ReadonlyGrid, [row, col]: Cell): string | undefined {
  return grid[row]?.[col];
}

export function plus([row, col]: Cell, [down, right]: Cell): Cell {
  return [row + down, col + right];
}

export function cellsOf(grid: ReadonlyGrid): Cell[] {
  return grid.flatMap((cells, row) => cells.map((_, col): Cell => [row, col]));
}

/** Moves a piece, leaving its cell empty and replacing whatever was at `to`. */
export function move(grid: Grid, from: Cell, to: Cell): void {
  const piece = grid[from[0]][from[1]];
  grid[from[0]][from[1]] = "empty";
  grid[to[0]][to[1]] = piece;
}

/** Drops the `loose` values through empty cells until they rest. */
export function settle(grid: Grid, loose: readonly string[]): void {
  for (let row = grid.length - 2; row >= 0; row--) {
    grid[row].forEach((value, col) => {
      if (!loose.includes(value)) return;
      let rest = row;
      while (grid[rest + 1]?.[col] === "empty") rest++;
      move(grid, [row, col], [rest, col]);
    });
  }
}
