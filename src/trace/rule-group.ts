/** Conjuncts that read common variables, followed together through only the combinations of states that arise. */

import type { Automaton } from "../automata/automaton.ts";
import { type Diagram, LEAF_LEVEL } from "../automata/diagrams.ts";
import { Fold } from "../automata/folds.ts";
import type { Budget } from "../automata/limits.ts";
import { minimise } from "../automata/minimise.ts";
import { product } from "../automata/product.ts";
import type { Runner } from "../automata/runner.ts";

/** A state of each conjunct or, in the middle of a step, what is left of each one's transition diagram. */
type Tuple = readonly number[];

export interface Weighted {
  readonly tuple: Tuple;
  readonly mass: number;
}

/** Whether the conjuncts can still all hold: never, at every length from some length on, or only at some lengths. */
export type Prospect = "never" | "lasting" | "brief";

/** Stands for a number of steps that is infinite, among integers. */
const UNREACHABLE = 500_000_000;
/** Less mass than this is dropped, as in `Filter`. */
const NEGLIGIBLE = 1e-280;
/** The most conjuncts among which a conflict is looked for, and the most states of each. */
const MOST_NEAR = 64;
const MOST_SMALL = 256;
const MOST_REMEMBERED = 4096;
/** The work charged for making a tuple, beyond its entries. */
const TUPLE_COST = 10;
/** The work allowed for each conjunct in a search that may give up. */
const QUICK_SEARCH = 3000;

/** Adds up the masses of equal tuples. */
class Tally {
  readonly #entries = new Map<string, { tuple: Tuple; mass: number }>();

  add(tuple: Tuple, mass: number): void {
    if (mass < NEGLIGIBLE) return;
    const key = String(tuple);
    const known = this.#entries.get(key);
    if (known) known.mass += mass;
    else this.#entries.set(key, { tuple, mass });
  }

  list(): Weighted[] {
    return [...this.#entries.values()];
  }
}

export class RuleGroup {
  readonly runners: readonly Runner[];
  /** The names that each conjunct mentions. */
  readonly #names: readonly (readonly string[])[];
  /** For each conjunct and each of its diagrams, the fewest steps after this one in which it is known to be able to accept. */
  readonly #distances: Fold[];
  readonly #prospects = new Map<string, Prospect>();
  /** Each variable's value while one is tried, and otherwise −1. */
  readonly #tried: Int32Array;

  constructor(runners: readonly Runner[], names: readonly (readonly string[])[], tried: Int32Array) {
    this.#names = names;
    this.runners = runners;
    this.#tried = tried;
    this.#distances = runners.map((runner) => {
      const atLeaf = (end: Diagram): number => {
        let least = UNREACHABLE;
        runner.visitLeaf(end, (state) => {
          least = Math.min(least, runner.stepsTo(state, true));
        });
        return least;
      };
      return new Fold(runner.automaton.diagrams, LEAF_LEVEL, atLeaf, (_, low, high) => Math.min(low, high));
    });
  }

  get start(): Weighted[] {
    return [{ tuple: this.runners.map(({ automaton }) => automaton.start), mass: 1 }];
  }

  accepts(states: Tuple): boolean {
    return this.runners.every(({ automaton }, i) => automaton.accepting[states[i]]);
  }

  isCertain(states: Tuple): boolean {
    return this.accepts(states) && this.runners.every((runner, i) => runner.isCertain(states[i]));
  }

  /**
   * The distribution after a frame. `known` has the value of each variable that the frame leaves in no doubt, and −1 for
   * the others, which are summed over one at a time, in the order of the diagrams' levels.
   */
  step(now: readonly Weighted[], known: Int32Array, logs: readonly Float64Array[], budget: Budget): Weighted[] {
    const { runners } = this;
    let waiting = now.map(({ tuple, mass }) => ({
      tuple: runners.map((runner, i) => runner.descend(runner.transitionOf(tuple[i]), known)) as Tuple,
      mass,
    }));
    for (;;) {
      const level = waiting.reduce((least, { tuple }) => Math.min(least, this.#topLevel(tuple)), LEAF_LEVEL);
      if (level === LEAF_LEVEL) break;
      const { variable } = runners[0].alphabet.tested[level];
      const next = new Tally();
      for (const [value, log] of logs[variable].entries()) {
        if (log === -Infinity) continue;
        budget.spend(waiting.length * (TUPLE_COST + runners.length));
        for (const { tuple, mass } of waiting)
          next.add(this.#given(tuple, known, variable, value), mass * Math.exp(log));
      }
      waiting = next.list();
    }
    const after = new Tally();
    for (const { tuple, mass } of waiting)
      for (const outcome of this.#outcomes(tuple, budget)) after.add(outcome.tuple, mass * outcome.mass);
    const list = after.list();
    // Dividing keeps rounding from drifting, however long the stream.
    const total = list.reduce((sum, { mass }) => sum + mass, 0);
    return list.map(({ tuple, mass }) => ({ tuple, mass: mass / total }));
  }

  /** With `anyLength`, the search stops at the first way to hold, and calls it lasting. */
  prospectOf(states: Tuple, anyLength: boolean, budget: Budget): Prospect {
    const key = String(states);
    let prospect = this.#prospects.get(key);
    if (!prospect) {
      const search = (): Prospect => this.#search(states, anyLength, budget);
      prospect =
        budget.attempt(QUICK_SEARCH * states.length, search) ??
        (this.#hasConflict(states, budget) ? "never" : search());
      if (this.#prospects.size === MOST_REMEMBERED) this.#prospects.clear();
      this.#prospects.set(key, prospect);
    }
    return prospect;
  }

  /**
   * Whether a conjunct that does not yet accept cannot hold together with those near it. A search of all the conjuncts
   * would have to try every combination of the others' states to show that.
   */
  #hasConflict(states: Tuple, budget: Budget): boolean {
    const { runners } = this;
    const readers = new Map<string, number[]>();
    for (const [i, names] of this.#names.entries())
      for (const name of names) if (!readers.get(name)?.push(i)) readers.set(name, [i]);
    return runners.some(({ automaton }, pending) => {
      if (automaton.accepting[states[pending]]) return false;
      const near = new Set([pending]);
      for (const i of near) {
        if (near.size >= MOST_NEAR) break;
        for (const name of this.#names[i]) for (const other of readers.get(name) ?? []) near.add(other);
      }
      return budget.attempt(QUICK_SEARCH * MOST_NEAR, () => this.#isEmpty([...near], states, budget));
    });
  }

  /** Whether the product of the small ones among some conjuncts, from their present states, accepts nothing. */
  #isEmpty(chosen: readonly number[], states: Tuple, budget: Budget): boolean {
    let all: Automaton | undefined;
    for (const i of chosen) {
      const { accepting, transitions, diagrams, distributions } = this.runners[i].automaton;
      for (let state = 0; state < accepting.length && accepting.length <= MOST_SMALL; state++)
        this.runners[i].transitionOf(state);
      if (accepting.length > MOST_SMALL && !all) return false;
      if (accepting.length > MOST_SMALL) continue;
      const own = { start: states[i], accepting, transitions, diagrams, distributions };
      all = all ? minimise(product(all, own, "and", budget).automaton, budget).automaton : own;
      if (!all.accepting.includes(true)) return true;
    }
    return false;
  }

  /** Looks depth first for states that all accept and can stay as they are. */
  #search(from: Tuple, anyLength: boolean, budget: Budget): Prospect {
    if (this.runners.some((runner, i) => runner.stepsTo(from[i], true) === Infinity)) return "never";
    if (anyLength && from.length === 1) return "lasting";
    let hasAccepted = this.accepts(from);
    const seen = new Set([String(from)]);
    const path = [{ key: String(from), successors: this.#successors(from, budget) }];
    while (path.length > 0 && !(anyLength && hasAccepted)) {
      const last = path[path.length - 1];
      const { done, value } = last.successors.next();
      if (done) {
        path.pop();
        continue;
      }
      const key = String(value);
      if (this.accepts(value)) {
        if (key === last.key) return "lasting";
        hasAccepted = true;
      }
      if (!seen.has(key)) path.push({ key, successors: this.#successors(value, budget) });
      seen.add(key);
    }
    return !hasAccepted ? "never" : anyLength ? "lasting" : "brief";
  }

  /** The states that can follow, in which each conjunct alone could still hold. Those nearer to accepting come first. */
  *#successors(states: Tuple, budget: Budget): Generator<Tuple, void> {
    const { runners } = this;
    const { tested, vocabulary } = runners[0].alphabet;
    const seen = new Set<string>();
    const pending: Tuple[] = [runners.map((runner, i) => runner.transitionOf(states[i]))];
    for (let tuple = pending.pop(); tuple; tuple = pending.pop()) {
      const key = String(tuple);
      if (seen.has(key)) continue;
      seen.add(key);
      const level = this.#topLevel(tuple);
      if (level === LEAF_LEVEL) {
        for (const outcome of this.#outcomes(tuple, budget)) yield outcome.tuple;
        continue;
      }
      const { variable } = tested[level];
      const choices: { tuple: Tuple; distance: number }[] = [];
      for (let value = vocabulary.layout.variables[variable].size - 1; value >= 0; value--) {
        budget.spend(TUPLE_COST + runners.length);
        const next = this.#given(tuple, this.#tried, variable, value);
        const distance = next.reduce((sum, diagram, i) => sum + this.#distances[i].of(diagram), 0);
        if (distance < UNREACHABLE) choices.push({ tuple: next, distance });
      }
      for (const choice of choices.sort((a, b) => b.distance - a.distance)) pending.push(choice.tuple);
    }
  }

  #topLevel(diagrams: Tuple): number {
    return diagrams.reduce(
      (least, diagram, i) => Math.min(least, this.runners[i].automaton.diagrams.level(diagram)),
      LEAF_LEVEL,
    );
  }

  /** The diagrams once one more variable has a value. */
  #given(diagrams: Tuple, values: Int32Array, variable: number, value: number): Tuple {
    values[variable] = value;
    const next = diagrams.map((diagram, i) => this.runners[i].descend(diagram, values));
    values[variable] = -1;
    return next;
  }

  /** The combinations of states that a leaf of each conjunct leads to. Their clocks are independent. */
  #outcomes(leaves: Tuple, budget: Budget): Weighted[] {
    let outcomes = [{ tuple: [...leaves], mass: 1 }];
    for (const [i, runner] of this.runners.entries()) {
      const before = outcomes;
      const choices: [state: number, weight: number][] = [];
      runner.visitLeaf(leaves[i], (state, weight) => choices.push([state, weight]));
      if (choices.length === 1) for (const { tuple } of before) tuple[i] = choices[0][0];
      else {
        budget.spend(before.length * choices.length * (TUPLE_COST + leaves.length));
        outcomes = choices.flatMap(([state, weight]) =>
          before.map(({ tuple, mass }) => ({ tuple: tuple.with(i, state), mass: mass * weight })),
        );
      }
    }
    return outcomes;
  }
}
