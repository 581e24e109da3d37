import { type Condition, type Offset, type Program, SCAN_STEPS, type Value } from "./dsl.ts";
import { find } from "./grid.ts";
import { holdsNowhere } from "./interpreter.ts";
import type { Block, Table } from "./table.ts";

/** A block with a margin of off-grid cells around it. */
interface Frame extends Block {
  /** Its words in a plane run from `from` up to `to`. */
  readonly from: number;
  readonly to: number;
  readonly width: number;
  /** Index of cell [0, 0]. */
  readonly origin: number;
}

/** How far off the grid a condition can look, from a focus on it. */
function reachOf(condition: Condition): number {
  if (condition.form === "cell_is_value") return 0;
  const own = Math.max(Math.abs(condition.offset[0]), Math.abs(condition.offset[1]));
  if (condition.form === "shifted") return own + reachOf(condition.condition);
  return own + Math.max(reachOf(condition.goal), reachOf(condition.stop));
}

/** The condition under any shifts. */
export function baseOf(condition: Condition): Condition {
  return condition.form === "shifted" ? baseOf(condition.condition) : condition;
}

function strideOf([down, right]: Offset, width: number): number {
  return down * width + right;
}

/** A shift costs nothing: it only moves where its base's plane is read. */
function shiftOf(condition: Condition, width: number): number {
  return condition.form === "shifted" ? strideOf(condition.offset, width) + shiftOf(condition.condition, width) : 0;
}

/**
 * Evaluates conditions at every focus of every step at once, 32 steps to a word. The margin is as wide as the
 * programs reach, so the words at its edge, which wrap into the next row and are wrong, never reach a result.
 */
export class Planes {
  readonly #table: Table;
  readonly #frames: Frame[] = [];
  readonly #size: number;
  readonly #values = new Map<Value, Int32Array>();
  readonly #offGrid: Int32Array;
  /** Planes of the scans that other scans contain. */
  readonly #parts = new Map<Condition, Int32Array>();
  readonly #anchors = new Map<Value | undefined, Int32Array[]>();
  readonly #scratch: Int32Array;
  #inScratch?: Condition;

  constructor(table: Table, programs: readonly Program[]) {
    const margin = programs.reduce((most, { condition }) => Math.max(most, reachOf(condition)), 0);
    let from = 0;
    for (const block of table.blocks) {
      const width = block.cols + 2 * margin;
      const to = from + (block.rows + 2 * margin) * width;
      this.#frames.push({ ...block, from, to, width, origin: from + margin * width + margin });
      from = to;
    }
    this.#table = table;
    this.#size = from;
    this.#scratch = new Int32Array(from);
    this.#offGrid = this.#valuePlane(null).fill(-1);
    for (const { steps, origin, width } of this.#frames) {
      steps.forEach(({ grid }, lane) => {
        for (let row = 0; row < grid.length; row++) {
          for (let col = 0; col < grid[row].length; col++) {
            this.#valuePlane(grid[row][col])[origin + row * width + col] |= 1 << lane;
            this.#offGrid[origin + row * width + col] &= ~(1 << lane);
          }
        }
      });
    }
  }

  /** Writes the condition's truth at each step's click, or else at its first cell with `anchor`: a word a block. */
  atPoints(condition: Condition, anchor: Value | undefined, out: Int32Array): void {
    const plane = this.#planeOf(condition);
    const nowhere = holdsNowhere(condition) ? -1 : 0;
    this.#pointsOf(anchor).forEach((points, block) => {
      const shift = shiftOf(condition, this.#frames[block].width);
      let word = 0;
      for (let lane = 0; lane < points.length; lane++) {
        word |= (points[lane] < 0 ? nowhere : plane[points[lane] + shift]) & (1 << lane);
      }
      out[block] = word;
    });
  }

  /** Writes the condition's truth at every cell, in the table's layout, inverted if `flip` is −1. */
  atCells(condition: Condition, flip: number, out: Int32Array): void {
    const plane = this.#planeOf(condition);
    const { cells } = this.#table;
    for (const { rows, cols, start, origin, width } of this.#frames) {
      const first = origin + shiftOf(condition, width);
      for (let row = 0, word = start; row < rows; row++) {
        for (let i = first + row * width, end = i + cols; i < end; i++, word++)
          out[word] = (plane[i] ^ flip) & cells[word];
      }
    }
  }

  #pointsOf(anchor: Value | undefined): Int32Array[] {
    const points =
      this.#anchors.get(anchor) ??
      this.#frames.map(({ steps, origin, width }) =>
        Int32Array.from(steps, ({ grid, action }) => {
          const cell = anchor === undefined ? action : anchor !== null && find(grid, anchor);
          return cell ? origin + strideOf(cell, width) : -1;
        }),
      );
    this.#anchors.set(anchor, points);
    return points;
  }

  #valuePlane(value: Value): Int32Array {
    const plane = this.#values.get(value) ?? new Int32Array(this.#size);
    this.#values.set(value, plane);
    return plane;
  }

  /** The plane of the condition's base. Only the latest is kept, so ask for those that share a base together. */
  #planeOf(condition: Condition): Int32Array {
    const base = baseOf(condition);
    if (base.form !== "scanning") return this.#partOf(base);
    if (base !== this.#inScratch) this.#scan(base, this.#scratch);
    this.#inScratch = base;
    return this.#scratch;
  }

  #partOf(condition: Condition): Int32Array {
    if (condition.form === "cell_is_value") return this.#valuePlane(condition.value);
    if (condition.form === "shifted") return this.#partOf(condition.condition);
    const plane = this.#parts.get(condition) ?? this.#scan(condition, new Int32Array(this.#size));
    this.#parts.set(condition, plane);
    return plane;
  }

  /** One sweep against the scan's direction: it holds if the next focus is its goal, or is open and the scan holds there. */
  #scan({ offset, goal, stop }: Condition & { form: "scanning" }, out: Int32Array): Int32Array {
    const [goals, stops, offGrid] = [this.#partOf(goal), this.#partOf(stop), this.#offGrid];
    for (const { from, to, width, rows, cols } of this.#frames) {
      const next = strideOf(offset, width);
      const [toGoal, toStop] = [next + shiftOf(goal, width), next + shiftOf(stop, width)];
      const [low, high] = [from - Math.min(0, next, toGoal, toStop), to - Math.max(0, next, toGoal, toStop)];
      const step = next > 0 ? -1 : 1;
      for (let i = next > 0 ? high - 1 : low, left = high - low; left > 0; left--, i += step) {
        out[i] = goals[i + toGoal] | (out[i + next] & ~(stops[i + toStop] | offGrid[i + next]));
      }
      if (Math.max(rows, cols) < SCAN_STEPS) continue;
      const near = withinScan(goals.slice(low + toGoal, high + toGoal), next);
      for (let i = low; i < high; i++) out[i] &= near[i - low];
    }
    return out;
  }
}

/** Spreads each bit back over the foci from which a scan with this stride meets it in time, by doubling. */
function withinScan(words: Int32Array, stride: number): Int32Array {
  if (stride < 0) return withinScan(words.reverse(), -stride).reverse();
  for (let covered = 1; covered < SCAN_STEPS; covered *= 2) {
    const jump = Math.min(covered, SCAN_STEPS - covered) * stride;
    for (let i = 0; i + jump < words.length; i++) words[i] |= words[i + jump];
  }
  return words;
}
