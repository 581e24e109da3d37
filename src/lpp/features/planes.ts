import { type Condition, type Offset, partsOf, SCAN_STEPS, type Value } from "../language/dsl.ts";
import { find } from "../language/grid.ts";
import { axisOf, holdsNowhere, quorumOf } from "../language/interpreter.ts";
import { Routes } from "../language/routes.ts";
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
export function reachOf(condition: Condition): number {
  if (condition.form === "cell_is_value") return 0;
  const moves = condition.form === "shifted" || condition.form === "scanning";
  let inner = 0;
  for (const part of partsOf(condition)) inner = Math.max(inner, reachOf(part));
  return inner + (moves ? Math.max(Math.abs(condition.offset[0]), Math.abs(condition.offset[1])) : 0);
}

/** The condition under any shifts. */
export function baseOf(condition: Condition): Condition {
  return condition.form === "shifted" ? baseOf(condition.condition) : condition;
}

function strideOf(offset: Offset, width: number): number {
  return offset[0] * width + offset[1];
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
  /** Planes of the conditions that others contain. */
  readonly #parts = new WeakMap<Condition, Int32Array>();
  readonly #margin: number;
  /** The latest routes, for each block and step. Conditions that follow one another often share them. */
  #routes?: { value: Value; stop: Condition; found: Routes[][] };
  readonly #anchors = new Map<Value | undefined, Int32Array[]>();
  readonly #scratch: Int32Array;
  #inScratch?: Condition;

  /** No condition may reach further than `margin`. */
  constructor(table: Table, margin: number) {
    let from = 0;
    for (const block of table.blocks) {
      const width = block.cols + 2 * margin;
      const to = from + (block.rows + 2 * margin) * width;
      this.#frames.push({ ...block, from, to, width, origin: from + margin * width + margin });
      from = to;
    }
    this.#table = table;
    this.#margin = margin;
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
    const anchors = this.#pointsOf(anchor);
    for (let block = 0; block < anchors.length; block++) {
      const points = anchors[block];
      const shift = shiftOf(condition, this.#frames[block].width);
      let word = 0;
      for (let lane = 0; lane < points.length; lane++) {
        word |= (points[lane] < 0 ? nowhere : plane[points[lane] + shift]) & (1 << lane);
      }
      out[block] = word;
    }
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
    const known = this.#anchors.get(anchor);
    if (known) return known;
    const points = this.#frames.map(({ steps, origin, width }) =>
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
    if (base.form === "cell_is_value" || this.#parts.has(base)) return this.#partOf(base);
    if (base !== this.#inScratch) this.#compute(base, this.#scratch);
    this.#inScratch = base;
    return this.#scratch;
  }

  #partOf(condition: Condition): Int32Array {
    if (condition.form === "cell_is_value") return this.#valuePlane(condition.value);
    if (condition.form === "shifted") return this.#partOf(condition.condition);
    const plane = this.#parts.get(condition) ?? this.#compute(condition, new Int32Array(this.#size));
    this.#parts.set(condition, plane);
    return plane;
  }

  #compute(condition: Condition, out: Int32Array): Int32Array {
    switch (condition.form) {
      case "scanning":
        return this.#scan(condition, out);
      case "lies":
      case "in_line":
        return this.#relate(condition, out);
      case "next_step":
        return this.#route(condition, out);
      case "all":
      case "any":
      case "in_directions":
        return this.#count(quorumOf(condition), out);
      case "not":
        return this.#count({ least: 1, parts: [condition.condition] }, out, -1);
      default:
        return this.#count({ least: 1, parts: [condition] }, out);
    }
  }

  /** Where at least `least` of the parts hold, or with a `flip` of −1 fail. */
  #count({ least, parts }: { least: number; parts: readonly Condition[] }, out: Int32Array, flip = 0): Int32Array {
    // Plane n has the foci where more than n of the parts so far hold.
    const more = Array.from({ length: least }, (_, n) => (n === least - 1 ? out.fill(0) : new Int32Array(this.#size)));
    for (const [index, part] of parts.entries()) {
      const plane = this.#partOf(part);
      // Higher planes are still empty, and lower ones can no longer lead to the last.
      const [top, bottom] = [Math.min(index, least - 1), Math.max(0, least - parts.length + index)];
      for (const { from, to, width } of this.#frames) {
        const shift = shiftOf(part, width);
        const [low, high] = [from - Math.min(0, shift), to - Math.max(0, shift)];
        for (let n = top; n >= bottom; n--) {
          const [counted, fewer] = [more[n], more[n - 1]];
          for (let i = low; i < high; i++) counted[i] |= (plane[i + shift] ^ flip) & (n ? fewer[i] : -1);
        }
      }
    }
    return out;
  }

  /** Projects the value's cells on the relation's axis, and reads each focus from the projection. */
  #relate(condition: Condition & { form: "lies" | "in_line" }, out: Int32Array): Int32Array {
    if (condition.value === null) return out.fill(0);
    const [plane, [down, right]] = [this.#valuePlane(condition.value), axisOf(condition)];
    for (const { from, rows, width } of this.#frames) {
      const height = rows + 2 * this.#margin;
      const span = Math.abs(down) * height + Math.abs(right) * width;
      const seen = new Int32Array(2 * span + 2);
      for (let row = 0, i = from; row < height; row++)
        for (let col = 0; col < width; col++) seen[span + row * down + col * right] |= plane[i++];
      const ahead = +(condition.form === "lies");
      if (ahead) for (let position = 2 * span; position >= 0; position--) seen[position] |= seen[position + 1];
      for (let row = 0, i = from; row < height; row++)
        for (let col = 0; col < width; col++) out[i++] = seen[span + row * down + col * right + ahead];
    }
    return out;
  }

  #route({ value, goal, stop }: Condition & { form: "next_step" }, out: Int32Array): Int32Array {
    const testOf = (condition: Condition, { origin, width }: Frame, lane: number) => {
      const [plane, first] = [this.#partOf(condition), origin + shiftOf(condition, width)];
      return (row: number, col: number): boolean => !!((plane[first + row * width + col] >>> lane) & 1);
    };
    if (this.#routes?.value !== value || this.#routes.stop !== stop) {
      const found = this.#frames.map((frame) =>
        frame.steps.map(({ grid }, lane) => new Routes(grid, value, testOf(stop, frame, lane))),
      );
      this.#routes = { value, stop, found };
    }
    const { found } = this.#routes;
    const steps = this.#frames.map((frame, block) =>
      found[block].map((routes, lane) => routes.toward(testOf(goal, frame, lane))),
    );
    out.fill(0);
    this.#frames.forEach(({ origin, width }, block) => {
      steps[block].forEach((cells, lane) => {
        for (const cell of cells) out[origin + strideOf(cell, width)] |= 1 << lane;
      });
    });
    return out;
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
