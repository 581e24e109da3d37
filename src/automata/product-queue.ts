import type { Automaton } from "./automaton.ts";
import type { Budget } from "./limits.ts";
import { scratch } from "./scratch.ts";

interface Entry<Item> {
  readonly item: Item;
  /** The number of states and nodes. */
  readonly size: number;
  /** The levels that it tests. */
  readonly levels: readonly number[];
  /** How many items were added before it. */
  readonly age: number;
}

/** A partner is chosen among this many of the smallest, so that long lists do not take quadratic time. */
const MOST_CANDIDATES = 256;

/**
 * Chooses the order of products: the smallest automaton is joined to a small one that tests the same propositions.
 * Automata that share none multiply their states, while those that share many can exclude each other's.
 */
export class ProductQueue<Item extends { readonly automaton: Automaton }> {
  /** The largest first. */
  readonly #entries: Entry<Item>[] = [];
  readonly #budget: Budget;
  /** For each level, the latest stamp that it was marked with. */
  #marks: Int32Array | undefined;
  #stamp = 0;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  get isEmpty(): boolean {
    return this.#entries.length === 0;
  }

  add(item: Item): void {
    const { diagrams, transitions } = item.automaton;
    this.#marks ??= scratch(diagrams.familyEnds.length);
    const marks = this.#marks;
    const stamp = ++this.#stamp;
    const levels: number[] = [];
    for (let node = 0; node < diagrams.count; node++) {
      const level = diagrams.level(node);
      if (marks[level] !== stamp) levels.push(level);
      marks[level] = stamp;
    }
    const entries = this.#entries;
    const size = transitions.length + diagrams.count;
    let at = 0;
    for (let end = entries.length; at < end; ) {
      const middle = (at + end) >> 1;
      if (entries[middle].size > size) at = middle + 1;
      else end = middle;
    }
    entries.splice(at, 0, { item, size, levels, age: stamp });
  }

  /** Takes two items out, the older first. There must be two. */
  takePair(): [Item, Item] {
    const entries = this.#entries;
    const marks = this.#marks as Int32Array;
    const smallest = entries.pop() as Entry<Item>;
    const stamp = ++this.#stamp;
    for (const level of smallest.levels) marks[level] = stamp;
    let best = entries.length - 1;
    let bestScore = 0;
    let looked = 0;
    for (let i = best; i >= Math.max(0, entries.length - MOST_CANDIDATES) && bestScore * entries[i].size < 1; i--) {
      const { levels, size } = entries[i];
      let shared = 0.01;
      for (const level of levels) if (marks[level] === stamp) shared++;
      looked += levels.length;
      const score = shared / (smallest.levels.length + levels.length - shared + 0.02) / size;
      if (score > bestScore) [best, bestScore] = [i, score];
    }
    this.#budget.spend(looked >> 4);
    const [partner] = entries.splice(best, 1);
    return smallest.age < partner.age ? [smallest.item, partner.item] : [partner.item, smallest.item];
  }
}
