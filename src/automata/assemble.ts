import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import type { Alphabet } from "./alphabet.ts";
import type { Automaton } from "./automaton.ts";
import { type Diagram, Diagrams, FALSE, LEAF_LEVEL, leaf } from "./diagrams.ts";
import { Distributions } from "./distributions.ts";
import type { Edge } from "./edges.ts";
import { Triples } from "./triples.ts";

/** How far from 1 a row may sum: enough for weights that were computed in float32. */
const ROW_TOLERANCE = 1e-6;
/** Rows nearer to 1 than this keep their weights to the bit. */
const ROUNDING = 1e-12;

/** The edges that can still be taken after some tests, each with what is left of its guard. */
interface Choice {
  readonly edges: readonly Edge[];
  readonly id: number;
  readonly level: number;
  low?: Diagram;
}

/** Joins each state's edges into one transition diagram, and checks that every row sums to 1. The inverse of `Edges`. */
export function assemble(
  alphabet: Alphabet,
  guards: Diagrams,
  rows: readonly (readonly Edge[])[],
  labels: readonly string[],
): Pick<Automaton, "transitions" | "diagrams" | "distributions"> {
  const { budget } = guards;
  const diagrams = new Diagrams(alphabet.familyEnds, budget);
  const distributions = new Distributions();
  const lists = new Triples(budget);
  const arcs = new Triples(budget);
  const weights = new Map<number, number>();
  const done = new Map<number, Diagram>();

  const choose = (all: readonly Edge[], narrow: (guard: Diagram) => Diagram): Choice => {
    const edges: Edge[] = [];
    let id = -1;
    let level = LEAF_LEVEL;
    budget.spend(all.length >> 1);
    for (const { to, weight, guard: whole } of all) {
      const guard = narrow(whole);
      if (guard === FALSE) continue;
      if (!weights.has(weight)) weights.set(weight, weights.size);
      id = lists.intern(arcs.intern(to, weights.get(weight) as number, 0), guard, id);
      level = Math.min(level, guards.level(guard));
      edges.push({ to, weight, guard });
    }
    return { edges, id, level };
  };

  const distribute = (state: number, { edges }: Choice, path: readonly Choice[]): Diagram => {
    const total = edges.reduce((sum, { weight }) => sum + weight, 0);
    if (Math.abs(total - 1) > ROW_TOLERANCE) {
      const tests = path.map(({ level, low }) => (low === undefined ? "not " : "") + show(alphabet.tested[level].name));
      const symbol = tests.length > 0 ? `with ${tests.slice(-12).join(", ")}` : "at all";
      const found = `The weights out of state ${show(labels[state])} sum to ${total} on a symbol ${symbol}.`;
      throw new TempogradError("bad-automaton", `${found} They must sum to 1 on every symbol.`);
    }
    const masses = new Map<number, number>();
    for (const { to, weight } of edges) masses.set(to, (masses.get(to) ?? 0) + weight);
    for (const [to, mass] of masses) distributions.push(to, Math.abs(total - 1) > ROUNDING ? mass / total : mass);
    return leaf(distributions.close());
  };

  const transitions = rows.map((row, state) => {
    const path: Choice[] = [];
    for (let choice = choose(row, Number); ; ) {
      let result = done.get(choice.id);
      if (result === undefined && choice.level < LEAF_LEVEL) {
        const { edges, level } = choice;
        path.push(choice);
        choice = choose(edges, (guard) => guards.whenFalse(guard, level));
        continue;
      }
      result ??= distribute(state, choice, path);
      done.set(choice.id, result);
      for (let above = path.at(-1); above?.low !== undefined; above = path.at(-1)) {
        result = diagrams.node(above.level, above.low, result);
        done.set(above.id, result);
        path.pop();
      }
      const above = path.at(-1);
      if (!above) return result;
      above.low = result;
      choice = choose(above.edges, (guard) => guards.whenTrue(guard, above.level));
    }
  });
  diagrams.seal();
  return { transitions, diagrams, distributions };
}
