import { TempogradError } from "../../errors.ts";
import { show } from "../../text.ts";

/** A value's name in each cell. Row 0 is the top, and column 0 the left. */
export type Grid = string[][];
export type ReadonlyGrid = readonly (readonly string[])[];
/** A cell, and so also a click on it. */
export type Cell = [row: number, col: number];
/** A cell as callers may give it; JSON types it as a plain array. */
export type CellInput = readonly number[];

export const MOST_CELLS = 1 << 20;

/** Refuses anything but a rectangle of strings, and gives its size. */
export function checkGrid(grid: ReadonlyGrid): [rows: number, cols: number] {
  if (!Array.isArray(grid)) throw new TempogradError("bad-shape", `A grid is an array of rows, not ${show(grid)}.`);
  const cols = grid[0]?.length;
  if (grid.length * cols > MOST_CELLS) {
    throw new TempogradError("limit", `The grid is ${grid.length} × ${cols}; the limit is ${MOST_CELLS} cells.`);
  }
  for (let row = 0; row < grid.length; row++) {
    const cells = grid[row];
    if (!Array.isArray(cells)) {
      throw new TempogradError("bad-shape", `Row ${row} must be an array of value names, not ${show(cells)}.`);
    }
    if (cells.length !== cols) {
      throw new TempogradError(
        "bad-shape",
        `The grid is ragged: row ${row} has ${cells.length} cells, and row 0 has ${cols}.`,
      );
    }
    for (let col = 0; col < cols; col++) {
      if (typeof cells[col] === "string") continue;
      throw new TempogradError(
        "bad-value",
        `Cell [${row}, ${col}] must be a value's name, a string, not ${show(cells[col])}.`,
      );
    }
  }
  if (!cols) throw new TempogradError("empty", "The grid is empty; it needs at least one row and one column.");
  return [grid.length, cols];
}

/** Checks a grid and a click on it. */
export function checkClick(grid: ReadonlyGrid, action: CellInput): Cell {
  const [rows, cols] = checkGrid(grid);
  const isPair = Array.isArray(action) && action.length === 2;
  if (!isPair || !Number.isInteger(action[0]) || !Number.isInteger(action[1])) {
    const given = isPair ? `[${action.map(show).join(", ")}]` : show(action);
    throw new TempogradError("bad-value", `A click is [row, col], two whole numbers, not ${given}.`);
  }
  const [row, col] = action;
  if (row < 0 || row >= rows || col < 0 || col >= cols) {
    throw new TempogradError(
      "bad-value",
      `The click [${row}, ${col}] is off the ${rows} × ${cols} grid; rows and columns count from 0.`,
    );
  }
  return [row, col];
}

/** The first cell that holds `value`, in row-major order. */
export function find(grid: ReadonlyGrid, value: string): Cell | undefined {
  for (let row = 0; row < grid.length; row++) {
    const col = grid[row].indexOf(value);
    if (col >= 0) return [row, col];
  }
  return undefined;
}
