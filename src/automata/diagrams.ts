import type { Budget } from "./limits.ts";
import { grown, hash, NOTHING, scratch, Triples } from "./triples.ts";

/** A node's number or, if negative, a leaf. Equal functions have equal diagrams. */
export type Diagram = number;

export const FALSE = -1;
export const TRUE = -2;
/** Below every test. */
export const LEAF_LEVEL = 2 ** 30 - 1;

/** The leaf that carries an index and, being its own inverse, the index that a leaf carries. */
export function leaf(index: number): number {
  return -3 - index;
}

/** Stands for a result that is not known yet. */
const PENDING = LEAF_LEVEL;
const FRAME = 8;
const MOST_CACHED = 1 << 20;
/** The frames of `ite`, which cannot recurse: a diagram can be deeper than the call stack. */
let frames: Int32Array = new Int32Array(2 * FRAME);

/**
 * Reduced ordered decision diagrams (Bryant, 1986) over categorical variables, with any leaves.
 *
 * A node is a yes-or-no test, and lower levels are tested first. A variable is a *family* of neighbouring levels that
 * each ask for one value, so at most one holds. Its nodes form a chain through `low` that lists only the values that
 * matter, and ends in what happens for all the others. So a value that is never mentioned costs nothing.
 */
export class Diagrams extends Triples {
  /** For each level, the first level past its family. Levels past the end are families of one. */
  readonly familyEnds: readonly number[];
  /** Results of `ite`, as f + 1, g, h, result. A newer one overwrites an older. */
  #cache = NOTHING;
  #misses = 0;

  constructor(familyEnds: readonly number[], budget: Budget) {
    super(budget);
    this.familyEnds = familyEnds;
  }

  level(diagram: Diagram): number {
    return diagram < 0 ? LEAF_LEVEL : this.data[4 * diagram];
  }

  /** Where the node's test fails. */
  low(node: Diagram): Diagram {
    return this.data[4 * node + 1];
  }

  /** Where the node's test holds. */
  high(node: Diagram): Diagram {
    return this.data[4 * node + 2];
  }

  /** The end of the node's chain: where no test of its family holds. Only for levels that `familyEnds` lists. */
  otherwise(node: Diagram): Diagram {
    return this.data[4 * node + 3];
  }

  familyEnd(level: number): number {
    return level < this.familyEnds.length ? this.familyEnds[level] : level + 1;
  }

  /** The diagram where the test at `level` fails. Nothing above that level may be tested. */
  whenFalse(diagram: Diagram, level: number): Diagram {
    return this.level(diagram) === level ? this.low(diagram) : diagram;
  }

  /** The diagram where the test at `level` holds, and so the rest of its family fail. */
  whenTrue(diagram: Diagram, level: number): Diagram {
    const own = this.level(diagram);
    if (own === level) return this.high(diagram);
    return own < this.familyEnd(level) ? this.otherwise(diagram) : diagram;
  }

  /** `low` must lie below `level`, and `high` below its whole family. */
  node(level: number, low: Diagram, high: Diagram): Diagram {
    const otherwise = this.whenTrue(low, level);
    if (high === otherwise) return low;
    const node = this.intern(level, low, high);
    const continues = high < 0 && this.level(low) === level + 1 && this.high(low) === high;
    this.data[4 * node + 3] = level < this.familyEnds.length ? otherwise : continues ? this.data[4 * low + 3] : node;
    return node;
  }

  test(level: number): Diagram {
    return this.node(level, FALSE, TRUE);
  }

  /** Whether a diagram is one test, or its negation. */
  isTest(diagram: Diagram): boolean {
    return diagram >= 0 && this.low(diagram) < 0 && this.high(diagram) < 0;
  }

  not(f: Diagram): Diagram {
    return this.ite(f, FALSE, TRUE);
  }

  and(f: Diagram, g: Diagram): Diagram {
    return this.ite(f, g, FALSE);
  }

  or(f: Diagram, g: Diagram): Diagram {
    return this.ite(f, TRUE, g);
  }

  xor(f: Diagram, g: Diagram): Diagram {
    return this.ite(f, this.not(g), g);
  }

  implies(f: Diagram, g: Diagram): boolean {
    return this.ite(f, g, TRUE) === TRUE;
  }

  /**
   * Joins one or more diagrams. One at a time would rebuild a long chain for each, so single tests are stacked from the
   * bottom up, and the rest are joined in pairs.
   */
  join(operator: "and" | "or" | "xor", operands: readonly Diagram[]): Diagram {
    if (operands.length < 3) return operands.length === 1 ? operands[0] : this[operator](operands[0], operands[1]);
    const tests = operands.filter((operand) => this.isTest(operand)).sort((f, g) => this.level(g) - this.level(f));
    const parts = operands.filter((operand) => !this.isTest(operand));
    if (tests.length > 0) parts.push(tests.reduce((below, test) => this[operator](test, below)));
    for (let width = 1; width < parts.length; width *= 2) {
      for (let i = 0; i + width < parts.length; i += 2 * width) parts[i] = this[operator](parts[i], parts[i + width]);
    }
    return parts[0];
  }

  /** If `f` then `g` else `h`. Either all three are Boolean, or `g` and `h` have only other leaves. */
  ite(f: Diagram, g: Diagram, h: Diagram): Diagram {
    let top = 0;
    for (;;) {
      if (g === f) g = TRUE;
      if (h === f) h = FALSE;
      let result = f === TRUE || g === h ? g : f === FALSE ? h : g === TRUE && h === FALSE ? f : this.#recall(f, g, h);
      if (result === PENDING && (g === TRUE || h === FALSE)) result = this.#absorb(f, g === TRUE ? h : g, g === TRUE);
      if (result === PENDING) {
        const level = Math.min(this.level(f), this.level(g), this.level(h));
        if (top === frames.length) frames = grown(frames, 0);
        const stack = frames;
        stack[top] = f;
        stack[top + 1] = g;
        stack[top + 2] = h;
        stack[top + 3] = level;
        stack[top + 4] = PENDING;
        stack[top + 5] = this.whenTrue(f, level);
        stack[top + 6] = this.whenTrue(g, level);
        stack[top + 7] = this.whenTrue(h, level);
        top += FRAME;
        f = this.whenFalse(f, level);
        g = this.whenFalse(g, level);
        h = this.whenFalse(h, level);
        continue;
      }
      const stack = frames;
      while (top > 0 && stack[top - FRAME + 4] !== PENDING) {
        top -= FRAME;
        result = this.node(stack[top + 3], stack[top + 4], result);
        this.#remember(stack[top], stack[top + 1], stack[top + 2], result);
      }
      if (top === 0) return result;
      stack[top - FRAME + 4] = result;
      f = stack[top - FRAME + 5];
      g = stack[top - FRAME + 6];
      h = stack[top - FRAME + 7];
    }
  }

  /**
   * `f | g` or `f & g`, if both lie on one *run*: neighbouring tests that each decide the result in the same way, as
   * the deadlines of `F[0..n]` do. One then implies the other, and walking down to find that out would take time n
   * for each of n states. Below the families, a node's spare entry holds the last node of its run.
   */
  #absorb(f: Diagram, g: Diagram, or: boolean): Diagram {
    if (g < 0 || this.data[4 * f + 3] !== this.data[4 * g + 3]) return PENDING;
    if (Math.min(this.level(f), this.level(g)) < this.familyEnds.length) return PENDING;
    const longerWins = or === (this.high(f) === TRUE);
    return longerWins === f > g ? f : g;
  }

  #recall(f: Diagram, g: Diagram, h: Diagram): Diagram {
    const cache = this.#cache;
    const at = (hash(f, g, h) << 2) & (cache.length - 1);
    if (cache.length === 0 || cache[at] !== f + 1 || cache[at + 1] !== g || cache[at + 2] !== h) return PENDING;
    return cache[at + 3];
  }

  #remember(f: Diagram, g: Diagram, h: Diagram, result: Diagram): void {
    this.budget.spend(1);
    if (++this.#misses > this.#cache.length && this.#cache.length < MOST_CACHED) {
      this.#cache = scratch(Math.max(256, 4 * this.#cache.length));
    }
    const cache = this.#cache;
    const at = (hash(f, g, h) << 2) & (cache.length - 1);
    cache[at] = f + 1;
    cache[at + 1] = g;
    cache[at + 2] = h;
    cache[at + 3] = result;
  }
}

/** Computes an integer for each node from those of its two branches, once, however many diagrams share the node. */
export class Fold {
  readonly #diagrams: Diagrams;
  readonly #boundary: number;
  readonly #atBoundary: (diagram: Diagram) => number;
  readonly #combine: (level: number, low: number, high: number) => number;
  /** Each value is stored exclusive-or PENDING, so that a fresh entry reads as PENDING. */
  #values: Int32Array = new Int32Array(16);

  /** Diagrams at the level `boundary` or below are not opened, but given whole to `atBoundary`. */
  constructor(
    diagrams: Diagrams,
    boundary: number,
    atBoundary: (diagram: Diagram) => number,
    combine: (level: number, low: number, high: number) => number,
  ) {
    this.#diagrams = diagrams;
    this.#boundary = boundary;
    this.#atBoundary = atBoundary;
    this.#combine = combine;
  }

  set(node: Diagram, value: number): void {
    if (node >= this.#values.length) this.#values = grown(this.#values, this.#diagrams.count + 64);
    this.#values[node] = value ^ PENDING;
  }

  of(diagram: Diagram): number {
    let value = this.#peek(diagram);
    if (value !== PENDING) return value;
    const diagrams = this.#diagrams;
    const path = [diagram];
    while (path.length > 0) {
      const node = path[path.length - 1];
      const low = this.#peek(diagrams.low(node));
      const high = low === PENDING ? PENDING : this.#peek(diagrams.high(node));
      if (high === PENDING) {
        path.push(low === PENDING ? diagrams.low(node) : diagrams.high(node));
      } else {
        value = this.#combine(diagrams.level(node), low, high);
        this.set(node, value);
        path.pop();
      }
    }
    return value;
  }

  #peek(diagram: Diagram): number {
    if (diagram < 0) return this.#atBoundary(diagram);
    const known = diagram < this.#values.length ? this.#values[diagram] ^ PENDING : PENDING;
    if (known !== PENDING || this.#diagrams.level(diagram) < this.#boundary) return known;
    const value = this.#atBoundary(diagram);
    this.set(diagram, value);
    return value;
  }
}
