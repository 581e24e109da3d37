import type { Value } from "./dsl.ts";
import { type Cell, find, type ReadonlyGrid } from "./grid.ts";
import { SIDES } from "./symmetry.ts";

const STEPS = Object.values(SIDES);

/** The shortest paths from the first cell that holds a value, by steps up, down, left and right. */
export class Routes {
  readonly #cols: number;
  readonly #start?: Cell;
  /** The cells that a path can end on, nearest first, each as row × cols + col. */
  readonly #reached: Int32Array;
  /** For each cell, 16 × (its distance + 1), plus a bit for each of `STEPS` with which a shortest path to it begins. */
  readonly #marks: Int32Array;

  /** A path may end on a cell where `stops` holds, but does not go on from it. */
  constructor(grid: ReadonlyGrid, value: Value, stops: (row: number, col: number) => boolean) {
    const [rows, cols] = [grid.length, grid[0].length];
    const start = value === null ? undefined : find(grid, value);
    const marks = new Int32Array(2 * rows * cols);
    const queue = marks.subarray(rows * cols);
    let size = 0;
    if (start) {
      queue[size++] = start[0] * cols + start[1];
      marks[queue[0]] = 16;
    }
    for (let i = 0; i < size; i++) {
      const row = (queue[i] / cols) | 0;
      const col = queue[i] % cols;
      if (i && stops(row, col)) continue;
      for (let side = 0; side < STEPS.length; side++) {
        const nextRow = row + STEPS[side][0];
        const nextCol = col + STEPS[side][1];
        if (nextRow < 0 || nextRow >= rows || nextCol < 0 || nextCol >= cols) continue;
        const next = nextRow * cols + nextCol;
        const mark = (marks[queue[i]] + 16) | (i ? 0 : 1 << side);
        if (!marks[next]) queue[size++] = next;
        if (!marks[next] || marks[next] >> 4 === mark >> 4) marks[next] |= mark;
      }
    }
    this.#cols = cols;
    this.#start = start;
    this.#reached = queue.subarray(0, size);
    this.#marks = marks;
  }

  /** The first steps of the paths to the nearest goals; none if the start is itself a goal, or no goal can be reached. */
  toward(isGoal: (row: number, col: number) => boolean): Cell[] {
    const [start, cols, reached, marks] = [this.#start, this.#cols, this.#reached, this.#marks];
    let nearest = 0;
    for (let i = 0; i < reached.length; i++) {
      const cell = reached[i];
      if (nearest && marks[cell] >> 4 > nearest >> 4) break;
      if (isGoal((cell / cols) | 0, cell % cols)) nearest |= marks[cell];
    }
    if (!start) return [];
    return STEPS.filter((_, side) => nearest & (1 << side)).map(([down, right]) => [start[0] + down, start[1] + right]);
  }
}
