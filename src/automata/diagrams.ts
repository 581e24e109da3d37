import type { Budget } from "./limits.ts";
import { grown, NOTHING, scratch } from "./scratch.ts";
import { hash, STORAGE_COST, Triples } from "./triples.ts";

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
export const PENDING: number = LEAF_LEVEL;
const ABOVE_ALL = -1;
/** The most calls of `ite` inside one another. */
const MOST_DEPTH = 800;
/** The work charged for a step of `ite`, which looks in two tables. */
const STEP_COST = 2;
const MOST_CACHED = 1 << 20;
/** A cache that knows nothing, and is never written to. */
const NO_CACHE = new Int32Array(4);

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
  #cache: Int32Array = NO_CACHE;
  #misses = 0;
  /** The misses after which the cache is replaced by a larger one. */
  #cacheLife = 0;
  #stoppedAt: number[] = [];
  #deepResults: Map<string, Diagram> | undefined;
  /** From this level down, `ite` notes the operands that first gave each of its results. See `originOf`. */
  notedFrom: number = LEAF_LEVEL;
  #origins = NOTHING;
  /** For each node, the first node whose newer branch it is, or 0. See `node`. */
  #parents = NOTHING;

  constructor(familyEnds: readonly number[], budget: Budget, expected = 0) {
    super(budget, expected);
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

  /**
   * `low` must lie below `level`, and `high` below its whole family. Most nodes are the first above their newer branch.
   * Those are found through that branch and stay out of the hash table, where each look is a miss in the processor's cache.
   */
  node(level: number, low: Diagram, high: Diagram): Diagram {
    const { familyEnds, count } = this;
    const isListed = level < familyEnds.length;
    const otherwise = isListed && familyEnds[level] > level + 1 ? this.whenTrue(low, level) : low;
    if (high === otherwise) return low;
    const newer = low > high ? low : high;
    if (newer >= this.#parents.length) this.#parents = grown(this.#parents, this.data.length / 4);
    const parent = newer < 0 ? 0 : this.#parents[newer];
    let node = count;
    if (newer >= 0 && parent === 0) {
      this.budget.spend(STORAGE_COST);
      this.#parents[newer] = node;
      this.add(level, low, high);
    } else {
      const { data } = this;
      if (data[4 * parent + 1] === low && data[4 * parent + 2] === high && data[4 * parent] === level && parent > 0)
        return parent;
      node = this.intern(level, low, high);
      if (node < count) return node;
    }
    const continues = !isListed && high < 0 && this.level(low) === level + 1 && this.high(low) === high;
    this.data[4 * node + 3] = isListed ? otherwise : continues ? this.data[4 * low + 3] : node;
    return node;
  }

  /** As `node`, but it does not look for an equal node. Such diagrams are fit only to be minimised. */
  append(level: number, low: Diagram, high: Diagram): Diagram {
    const otherwise = this.familyEnds[level] > level + 1 ? this.whenTrue(low, level) : low;
    if (high === otherwise) return low;
    const node = this.add(level, low, high);
    this.data[4 * node + 3] = otherwise;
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
   * bottom up, and the rest are added in batches. A batch is closed once it has cost as much as adding the last one did,
   * since it can grow exponentially without the earlier operands to constrain it.
   */
  join(operator: "and" | "or" | "xor", operands: readonly Diagram[]): Diagram {
    if (operands.length < 3) return operands.length === 1 ? operands[0] : this[operator](operands[0], operands[1]);
    const tests = operands.filter((operand) => this.isTest(operand)).sort((f, g) => this.level(g) - this.level(f));
    const parts = operands.filter((operand) => !this.isTest(operand));
    if (tests.length > 0) parts.unshift(tests.reduce((below, test) => this[operator](test, below)));
    const { budget } = this;
    let whole = parts[0];
    let cost = 0;
    for (let i = 1; i < parts.length; ) {
      let batch = parts[i++];
      for (const enough = budget.left - cost; i < parts.length && budget.left > enough; i++)
        batch = this[operator](batch, parts[i]);
      const before = budget.left;
      whole = this[operator](whole, batch);
      cost = before - budget.left;
    }
    return whole;
  }

  /** If `f` then `g` else `h`. Either all three are Boolean, or `g` and `h` have only other leaves. */
  ite(f: Diagram, g: Diagram, h: Diagram): Diagram {
    const result = this.#choose(f, g, h, ABOVE_ALL, 0);
    return result === PENDING ? this.#chooseDeeply(f, g, h) : result;
  }

  /** A diagram can be deeper than the call stack. Then the call at which `#choose` stopped is made first, and it starts again. */
  #chooseDeeply(f: Diagram, g: Diagram, h: Diagram): Diagram {
    const calls = [[f, g, h], this.#stoppedAt];
    this.#deepResults ??= new Map();
    for (;;) {
      const call = calls[calls.length - 1];
      const result = this.#choose(call[0], call[1], call[2], ABOVE_ALL, 0);
      if (result === PENDING) {
        this.budget.spend(MOST_DEPTH >> 2);
        calls.push(this.#stoppedAt);
      } else if (calls.length === 1) return result;
      else this.#deepResults.set(String(calls.pop()), result);
    }
  }

  /** `above` is the level of the calling step. The result is PENDING if the calls went too deep. */
  #choose(f: Diagram, g: Diagram, h: Diagram, above: number, depth: number): Diagram {
    if (f < 0) return f === TRUE ? g : h;
    if (g === f) g = TRUE;
    if (h === f) h = FALSE;
    if (g === h) return g;
    if (g === TRUE && h === FALSE) return f;
    // A conjunction or a disjunction takes its newer operand first, so that the cache knows it either way round.
    let other = g === TRUE ? h : h === FALSE ? g : FALSE;
    if (other > f) {
      const newer = other;
      other = f;
      f = newer;
      if (g === TRUE) h = other;
      else g = other;
    }
    const key = hash(f, g, h) << 2;
    let cache = this.#cache;
    let at = key & (cache.length - 1);
    if (cache[at] === f + 1 && cache[at + 1] === g && cache[at + 2] === h) return cache[at + 3];
    if (depth === MOST_DEPTH) return this.#stop([f, g, h]);

    const { data, familyEnds } = this;
    const levelF = data[4 * f];
    const levelG = g < 0 ? LEAF_LEVEL : data[4 * g];
    const levelH = h < 0 ? LEAF_LEVEL : data[4 * h];
    const level = Math.min(levelF, levelG, levelH);
    const end = level < familyEnds.length ? familyEnds[level] : level + 1;
    // A *run* is neighbouring tests that each decide the result in the same way, as the deadlines of `F[0..n]` do. Of two
    // nodes on one run, one implies the other, and walking down to find that out would take time n for each of n states.
    // Below the families, a node's spare entry holds the last node of its run.
    if (other >= 0 && level >= familyEnds.length && data[4 * f + 3] === data[4 * other + 3]) {
      return (g === TRUE) === (data[4 * f + 2] === TRUE) ? f : other;
    }
    const low = this.#choose(
      levelF === level ? data[4 * f + 1] : f,
      levelG === level ? data[4 * g + 1] : g,
      levelH === level ? data[4 * h + 1] : h,
      level,
      depth + 1,
    );
    if (low === PENDING) return low;
    const high = this.#choose(
      levelF >= end ? f : data[4 * f + (levelF === level ? 2 : 3)],
      levelG >= end ? g : data[4 * g + (levelG === level ? 2 : 3)],
      levelH >= end ? h : data[4 * h + (levelH === level ? 2 : 3)],
      level,
      depth + 1,
    );
    if (high === PENDING) return high;
    const result = this.node(level, low, high);
    this.budget.spend(STEP_COST);
    if (++this.#misses > this.#cacheLife) this.#growCache();
    cache = this.#cache;
    at = key & (cache.length - 1);
    cache[at] = f + 1;
    cache[at + 1] = g;
    cache[at + 2] = h;
    cache[at + 3] = result;
    if (level >= this.notedFrom && above < this.notedFrom) this.#note(result, f, g, h);
    return result;
  }

  #stop(call: number[]): Diagram {
    this.#stoppedAt = call;
    return this.#deepResults?.get(String(call)) ?? PENDING;
  }

  override seal(): void {
    super.seal();
    this.#parents = NOTHING;
  }

  #growCache(): void {
    this.#cache = scratch(Math.min(MOST_CACHED, Math.max(512, 4 * this.#cache.length)));
    this.#cacheLife = this.#cache.length < MOST_CACHED ? this.#cache.length >> 1 : LEAF_LEVEL;
    this.#misses = 0;
  }

  /** Whether a node is known as the `ite` of three older diagrams. */
  hasOrigin(node: Diagram): boolean {
    return 3 * node < this.#origins.length && this.#origins[3 * node] !== 0;
  }

  /** Operand 0, 1 or 2 of that `ite`. */
  originOf(node: Diagram, operand: number): Diagram {
    return this.#origins[3 * node + operand] - 1;
  }

  #note(result: Diagram, f: Diagram, g: Diagram, h: Diagram): void {
    if (result <= Math.max(f, g, h) || this.hasOrigin(result)) return;
    if (3 * result + 3 > this.#origins.length) this.#origins = grown(this.#origins, (3 * this.data.length) / 4);
    const origins = this.#origins;
    origins[3 * result] = f + 1;
    origins[3 * result + 1] = g + 1;
    origins[3 * result + 2] = h + 1;
  }
}
