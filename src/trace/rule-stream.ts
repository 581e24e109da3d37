/** Follows a formula's conjuncts over a stream in bounded memory, by moving on to a new filter whenever one is full. */
import { isPastLimit } from "../automata/limits.ts";
import type { FormulaSource } from "../gltl/compile.ts";
import { type Belief, type Following, RuleFilter } from "./rule-filter.ts";

/** Gives each variable's log probabilities in a row. */
export type LogsOf = (row: Float64Array) => readonly Float64Array[];

/**
 * The frames that one filter followed. Callers keep readings, and each may yet be asked for its `certainFailure`. So
 * that they do not keep every full filter alive, a stretch that has ended holds only what it takes to follow it again.
 */
interface Stretch {
  filter?: RuleFilter;
  /** A filter with no states but those before the first row. The first stretch needs none. */
  readonly origin?: Following;
  /** Undefined stands for a reset. A stretch that grows too long drops its rows, and keeps its filter for good. */
  rows?: (Float64Array | undefined)[];
}

/** Runs `action` on a filter with room for more states: the given one, or a compacted one if that is or becomes full. */
function withRoom<T>(following: Following, action: (following: Following) => T): T {
  const { filter, belief } = following;
  try {
    if (!filter.isFull) return action(following);
  } catch (error) {
    if (!isPastLimit(error) || !filter.isFull) throw error;
  }
  return action(filter.compacted(belief));
}

const startOf = (filter: RuleFilter): Following => ({ filter, belief: filter.start });

function failureOf(following: Following): Following & { readonly failure: number } {
  return withRoom(following, (own) => ({ ...own, failure: own.filter.certainFailure(own.belief) }));
}

export class RuleStream {
  readonly #source: FormulaSource;
  readonly #logsOf: LogsOf;
  readonly #mostRows: number;
  #now: Following;
  #stretch: Stretch;
  /** Where an earlier stretch was last followed to, since kept readings are mostly read in order. */
  #replay: { readonly stretch: Stretch; readonly count: number; readonly following: Following } | undefined;

  constructor(source: FormulaSource, logsOf: LogsOf, mostRows: number) {
    this.#source = source;
    this.#logsOf = logsOf;
    this.#mostRows = mostRows;
    this.#now = startOf(new RuleFilter(source));
    this.#stretch = { filter: this.#now.filter, rows: [] };
  }

  get belief(): Belief {
    return this.#now.belief;
  }

  /** It keeps the row, which must not change afterwards. A refusal changes nothing. */
  push(row: Float64Array): { satisfied: number; certainSuccess: number; findFailure: () => number } {
    const { filter, belief, certainSuccess } = this.#after(this.#now, row);
    if (filter === this.#now.filter) this.#keep(row);
    else {
      const origin = filter.compacted(belief);
      if (this.#stretch.rows) this.#stretch.filter = undefined;
      this.#stretch = { filter, origin, rows: [] };
    }
    this.#now = { filter, belief };
    const findFailure = this.#failureAt.bind(this, this.#stretch, this.#stretch.rows?.length ?? 0, belief);
    return { satisfied: filter.satisfied(belief), certainSuccess, findFailure };
  }

  reset(): void {
    this.#now = startOf(this.#now.filter);
    this.#keep(undefined);
  }

  #keep(row: Float64Array | undefined): void {
    if ((this.#stretch.rows?.push(row) ?? 0) > this.#mostRows) this.#stretch.rows = undefined;
  }

  #after(following: Following, row: Float64Array): Following & { readonly certainSuccess: number } {
    return withRoom(following, ({ filter, belief: before }) => {
      const belief = filter.step(before, this.#logsOf(row));
      return { filter, belief, certainSuccess: filter.certainSuccess(belief) };
    });
  }

  /** `certainFailure` after `count` rows of a stretch, when its own filter had `belief`. */
  #failureAt(stretch: Stretch, count: number, belief: Belief): number {
    const { filter, origin, rows = [] } = stretch;
    if (filter && (!filter.isFull || count >= rows.length)) return failureOf({ filter, belief }).failure;
    const known = this.#replay?.stretch === stretch && this.#replay.count <= count ? this.#replay : undefined;
    let following =
      known?.following ?? origin?.filter.compacted(origin.belief) ?? startOf(new RuleFilter(this.#source));
    for (const row of rows.slice(known?.count, count))
      following = row ? this.#after(following, row) : startOf(following.filter);
    const found = failureOf(following);
    this.#replay = { stretch, count, following: found };
    return found.failure;
  }
}
