import type { Example } from "./demonstrations.ts";
import type { Enumeration } from "./grammar.ts";
import type { Cell, ReadonlyGrid } from "./grid.ts";

/** For each value of a grid, where it is if it occurs just once. */
export type Pieces = Map<string, Cell | undefined>;

/** Taken off the −log prior of a program that looks around a piece. */
const PIECE_CREDIT = 2;

export function piecesOf(grid: ReadonlyGrid): Pieces {
  const pieces: Pieces = new Map();
  grid.forEach((cells, row) => {
    for (const [col, value] of cells.entries()) pieces.set(value, pieces.has(value) ? undefined : [row, col]);
  });
  return pieces;
}

/** The first of many cells with a value is an accident of reading order, so favour the values that every grid has once. */
export function favourPieces(enumeration: Enumeration, examples: readonly Example[]): Enumeration {
  const always = new Set<string>(piecesOf(examples[0].grid).keys());
  for (const { grid } of examples) {
    const pieces = piecesOf(grid);
    for (const value of always) if (!pieces.get(value)) always.delete(value);
  }
  const costs = enumeration.costs.map((cost, rank) => {
    const program = enumeration.programs[rank];
    return program.form === "at_cell_with_value" && always.has(program.value as string) ? cost - PIECE_CREDIT : cost;
  });
  return { ...enumeration, costs };
}
