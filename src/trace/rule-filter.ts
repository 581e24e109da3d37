import { Budget, DEFAULT_LIMITS } from "../automata/limits.ts";
import type { Runner } from "../automata/runner.ts";
import { TempogradError } from "../errors.ts";
import type { FormulaSource } from "../gltl/compile.ts";
import { type Exploration, stateCopier } from "../gltl/exploration.ts";
import { AUTOMATON, namesOf } from "../gltl/formula.ts";
import { conjunctsIn, runnerOf } from "../gltl/parts.ts";
import type { Literal } from "../gltl/split.ts";
import { RuleGroup, type Weighted } from "./rule-group.ts";

/** For each group, the distribution over its conjuncts' states. It is never changed. */
export type Belief = readonly (readonly Weighted[])[];

export interface Following {
  readonly filter: RuleFilter;
  readonly belief: Belief;
}

const MOST_WORK = 3_000_000;
const ADVICE =
  "Too many rules that share names are in doubt at once. Watch fewer with each monitor, or push zeros and ones.";

/** Sorts conjuncts into groups that share no variable, and so are independent given the frames. */
function groupsOf(literals: readonly Literal[], { alphabet: { vocabulary } }: FormulaSource): Literal[][] {
  const parents = literals.map((_, i) => i);
  const rootOf = (i: number): number => {
    for (; parents[i] !== i; i = parents[i]) parents[i] = parents[parents[i]];
    return i;
  };
  const readers = new Map<number, number>();
  for (const [i, { formula }] of literals.entries()) {
    for (const name of namesOf(formula)) {
      const { variable } = vocabulary.get(name);
      parents[rootOf(readers.get(variable) ?? i)] = rootOf(i);
      readers.set(variable, i);
    }
  }
  const groups = new Map<number, Literal[]>();
  for (const [i, literal] of literals.entries())
    if (!groups.get(rootOf(i))?.push(literal)) groups.set(rootOf(i), [literal]);
  return [...groups.values()];
}

function massOf(entries: readonly Weighted[], test: (states: readonly number[]) => boolean): number {
  return Math.min(
    1,
    entries.reduce((sum, { tuple, mass }) => sum + (test(tuple) ? mass : 0), 0),
  );
}

/** Gives each state of one runner a number in another of the same conjunct. */
function moverOf(from: Runner, to: Runner): (state: number) => number {
  return from === to ? Number : stateCopier(from.automaton as Exploration, to.automaton as Exploration);
}

/** Follows a formula over frames without its whole automaton, as groups of conjuncts. */
export class RuleFilter {
  readonly #groups: RuleGroup[];
  readonly #source: FormulaSource;
  /** For the work of one frame or one search. */
  readonly #budget = new Budget({ ...DEFAULT_LIMITS, work: MOST_WORK }, () => ADVICE);
  /** For the conjuncts' own states, which last as long as the filter. */
  readonly #building: Budget;
  #leftAtFirst: number;

  /** Conjuncts that were compiled whole are shared with the groups of an `earlier` filter. */
  constructor(source: FormulaSource, earlier?: readonly RuleGroup[]) {
    const building = source.budget();
    const tried = new Int32Array(source.alphabet.vocabulary.layout.variables.length).fill(-1);
    this.#groups = groupsOf(conjunctsIn(source), source).map((group, g) => {
      const runners = group.map((literal, i) => {
        const known = earlier?.[g].runners[i];
        return known && literal.formula.features & AUTOMATON ? known : runnerOf(literal, source, building);
      });
      const names = group.map(({ formula }) => namesOf(formula));
      return new RuleGroup(runners, names, tried);
    });
    this.#source = source;
    this.#building = building;
    this.#leftAtFirst = building.left;
  }

  /** Whether the states built so far have taken half of the work that was left for them. */
  get isFull(): boolean {
    return this.#building.left < this.#leftAtFirst / 2;
  }

  /** A new filter that has built only the states of `belief`, and the same belief in its numbering. */
  compacted(belief: Belief): Following {
    const filter = new RuleFilter(this.#source, this.#groups);
    const moved = belief.map((entries, g) => {
      const movers = this.#groups[g].runners.map((runner, i) => moverOf(runner, filter.#groups[g].runners[i]));
      return entries.map(({ tuple, mass }) => ({ tuple: tuple.map((state, i) => movers[i](state)), mass }));
    });
    filter.#leftAtFirst = filter.#building.left;
    return { filter, belief: moved };
  }

  get start(): Belief {
    return this.#groups.map(({ start }) => start);
  }

  /** Takes each variable's log probabilities. */
  step(belief: Belief, logs: readonly Float64Array[]): Belief {
    const known = Int32Array.from(logs, (values) => {
      const first = values.findIndex((log) => log > -Infinity);
      return first === values.findLastIndex((log) => log > -Infinity) ? first : -1;
    });
    this.#budget.renew();
    return this.#groups.map((group, i) => group.step(belief[i], known, logs, this.#budget));
  }

  satisfied(belief: Belief): number {
    return this.#groups.reduce((all, group, i) => all * massOf(belief[i], (states) => group.accepts(states)), 1);
  }

  certainSuccess(belief: Belief): number {
    return this.#groups.reduce((all, group, i) => all * massOf(belief[i], (states) => group.isCertain(states)), 1);
  }

  /** Groups that can each hold at all great lengths can hold together, so failure is certain only if it is in one of them. */
  certainFailure(belief: Belief): number {
    const isAlone = this.#groups.length === 1;
    this.#budget.renew();
    return this.#groups.reduce((failed, group, i) => {
      const own = massOf(belief[i], (states) => {
        const prospect = group.prospectOf(states, isAlone, this.#budget);
        if (prospect !== "brief") return prospect === "never";
        const message =
          "certainFailure needs the whole automaton, since a rule limits the stream's length, and that is too large.";
        throw new TempogradError("limit", `${message} Watch that rule with a monitor of its own.`);
      });
      return failed + (1 - failed) * own;
    }, 0);
  }
}
