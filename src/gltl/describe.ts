import type { Alphabet } from "../automata/alphabet.ts";
import { type Diagram, type Diagrams, FALSE, TRUE } from "../automata/diagrams.ts";
import { Edges } from "../automata/edges.ts";
import type { Pfsa, PfsaEdge } from "../automata/pfsa.ts";
import { connect, Formula, negated } from "./formula.ts";
import type { Obligation, Progression } from "./progression.ts";

/** The most operators and names in a state's label. */
const LONGEST_LABEL = 60;
/** The work charged for each step of the search for a cover, beyond its diagrams. */
const COVER_COST = 20;
const MOST_LABEL_WORK = 200_000;

/** A formula, and the diagram that it stands for. */
interface Cover {
  readonly formula: Formula;
  readonly diagram: Diagram;
}

/** Asks for a cover that holds wherever `least` does, and only where `most` does. */
type Interval = readonly [least: Diagram, most: Diagram];

function constant(diagram: Diagram): Cover {
  return { formula: new Formula(diagram === TRUE ? "true" : "false"), diagram };
}

/** The negation of a cover, by De Morgan's laws. Recursion stops at `depth`, below which a plain `!` serves. */
function dual(formula: Formula, depth = 3): Formula {
  if (depth === 0 || (formula.op !== "and" && formula.op !== "or")) return negated(formula);
  const operands = formula.operands.map((operand) => dual(operand, depth - 1));
  return new Formula(formula.op === "and" ? "or" : "and", operands);
}

/** Writes diagrams as short formulas: Minato's irredundant sum of products, factored, over categorical variables. */
class Describer {
  readonly #diagrams: Diagrams;
  readonly #alphabet: Alphabet;
  readonly #progression: Progression | undefined;
  readonly #covers = new Map<string, Cover>();

  constructor(diagrams: Diagrams, alphabet: Alphabet, progression?: Progression) {
    this.#diagrams = diagrams;
    this.#alphabet = alphabet;
    this.#progression = progression;
  }

  /** A sum of products or a product of sums, whichever is shorter. */
  describe(diagram: Diagram): Formula {
    const direct = this.#cover([diagram, diagram]).formula;
    if (direct.op !== "or" && !direct.operands.some(({ op }) => op === "or")) return direct;
    const opposite = this.#diagrams.not(diagram);
    const other = this.#cover([opposite, opposite]).formula;
    return other.size > direct.size ? direct : [direct, dual(other)].sort((a, b) => a.size - b.size)[0];
  }

  /** Runs `#search` on a stack of its own, since a diagram can be deeper than the call stack. */
  #cover(interval: Interval): Cover {
    const calls: [key: string, search: Generator<Interval, Cover, Cover>][] = [];
    let step: IteratorResult<Interval, Cover> = { done: false, value: interval };
    for (;;) {
      let cover: Cover | undefined;
      if (step.done) {
        cover = step.value;
        this.#covers.set(calls.pop()?.[0] as string, cover);
      } else {
        const [least, most] = step.value;
        const key = `${least} ${most}`;
        cover = least === FALSE ? constant(FALSE) : most === TRUE ? constant(TRUE) : this.#covers.get(key);
        if (!cover) calls.push([key, this.#search(least, most)]);
      }
      if (calls.length === 0) return cover as Cover;
      step = calls[calls.length - 1][1].next(cover as Cover);
    }
  }

  *#search(least: Diagram, most: Diagram): Generator<Interval, Cover, Cover> {
    const d = this.#diagrams;
    const [levels, branches] = this.#split(least, most);
    const top = levels[0];
    const obligation = this.#obligationAt(top);
    d.budget.spend(COVER_COST * levels.length);
    if (obligation) {
      // An obligation's test never holds without what it implies, nor fails along with what implies it.
      const impossible = [d.not(d.whenTrue(obligation.diagram, top)), d.whenFalse(obligation.diagram, top)];
      impossible.forEach((never, i) => {
        branches[i] = [d.ite(never, FALSE, branches[i][0]), d.or(never, branches[i][1])];
      });
    } else if (least === most && levels.length === 1 && d.low(least) >= 0 && d.low(least) === d.not(d.high(least))) {
      // Parity has no short sum of products.
      const { formula } = yield branches[1];
      const rest = formula.op === "xor" ? formula.operands : [formula];
      return { formula: new Formula("xor", [this.#literal(levels, [0]), ...rest]), diagram: least };
    }

    const anywhere = d.join(
      "and",
      branches.map(([, allowed]) => allowed),
    );
    const covers: Cover[] = [];
    for (const [needed, allowed] of branches) covers.push(yield [d.ite(anywhere, FALSE, needed), allowed]);
    const uncovered = covers.map(({ diagram }, i) => d.ite(diagram, FALSE, branches[i][0]));
    const common = yield [d.join("or", uncovered), anywhere];

    const alike = new Map<Diagram, number[]>();
    covers.forEach(({ diagram }, i) => {
      if (diagram !== FALSE && !alike.get(diagram)?.push(i)) alike.set(diagram, [i]);
    });
    const terms = [...alike.values()].map((ways) =>
      connect("and", [this.#literal(levels, ways), covers[ways[0]].formula]),
    );
    const diagram = levels.reduceRight(
      (low, level, i) => d.ite(obligation?.diagram ?? d.test(level), covers[i].diagram, low),
      covers[levels.length].diagram,
    );
    const formula = connect("or", [...terms, common.formula]);
    d.budget.spend(formula.operands.length >> 1);
    return { formula, diagram: d.or(diagram, common.diagram) };
  }

  /** The levels of the top variable that matter, and what is left of the interval at each and then at none of them. */
  #split(least: Diagram, most: Diagram): [number[], Interval[]] {
    const d = this.#diagrams;
    const levels: number[] = [];
    const branches: Interval[] = [];
    let level = Math.min(d.level(least), d.level(most));
    for (const end = d.familyEnd(level); level < end; level = Math.min(d.level(least), d.level(most))) {
      levels.push(level);
      branches.push([d.whenTrue(least, level), d.whenTrue(most, level)]);
      least = d.whenFalse(least, level);
      most = d.whenFalse(most, level);
    }
    return [levels, [...branches, [least, most]]];
  }

  #obligationAt(level: number): Obligation | undefined {
    return level < this.#diagrams.familyEnds.length ? undefined : this.#progression?.obligationAt(level);
  }

  /** That one of `ways` is taken, where way i is `levels[i]`, and the way past the last is none of them. */
  #literal(levels: readonly number[], ways: readonly number[]): Formula {
    const label = this.#obligationAt(levels[0])?.label();
    if (label) return ways.length > 1 ? new Formula("true") : ways[0] === 0 ? label : negated(label);
    const { tested, vocabulary } = this.#alphabet;
    const offset = this.#progression?.firstProposition ?? 0;
    const listed = levels.map((level) => tested[level - offset]);
    const anyOf = (propositions: readonly { name: string }[]): Formula =>
      connect(
        "or",
        propositions.map(({ name }) => new Formula("name", [], { name: name.normalize() })),
      );
    if (ways.at(-1) !== levels.length) return anyOf(ways.map((way) => listed[way]));
    const taken = new Set(ways);
    const barred = new Set(listed.filter((_, way) => !taken.has(way)));
    if (barred.size === 0) return new Formula("true");
    const { kind, variable } = listed[0];
    if (kind !== "exclusive" || vocabulary.layout.variables[variable].size > 2 * barred.size) {
      return negated(anyOf([...barred]));
    }
    return anyOf(vocabulary.propositions.filter((other) => other.variable === variable && !barred.has(other)));
  }
}

/** The formula with an ellipsis, which is the empty name, in place of whatever lies past its first `room` parts. */
function abridge(whole: Formula, room: number): Formula {
  const keep = (formula: Formula): Formula => {
    if (formula.size <= room) {
      room -= formula.size;
      return formula;
    }
    if (room-- <= 0) return new Formula("name");
    const operands: Formula[] = [];
    for (const operand of formula.operands) {
      const full = room <= 0;
      operands.push(keep(operand));
      if (full && operands.length > 1) break;
    }
    return new Formula(formula.op, operands, formula);
  };
  return keep(whole);
}

/** Each of a progression's diagrams as a formula, or as an ellipsis once that has cost too much. */
export function describeOwed(progression: Progression, owed: readonly Diagram[]): Formula[] {
  const { diagrams, alphabet } = progression;
  const { budget } = diagrams;
  const describer = new Describer(diagrams, alphabet, progression);
  return owed.map((diagram) => {
    const formula =
      budget.left > 2 * MOST_LABEL_WORK && budget.attempt(MOST_LABEL_WORK, () => describer.describe(diagram));
    return formula || new Formula("name");
  });
}

/** A formula that is short enough for a label. */
export function abridged(formula: Formula): Formula {
  return abridge(formula, LONGEST_LABEL);
}

/** For each state of a compiled formula, the text of what it still owes. */
export function labelStates(pfsa: Pfsa, whole: Formula, owed: readonly Formula[]): string[] {
  return owed.map((formula, state) => {
    if (pfsa.certain[state] || pfsa.failed[state]) return String(pfsa.certain[state]);
    if (formula.op === "false" || formula.op === "true") return formula.op === "false" ? "last" : "!last";
    return String(abridged(state === pfsa.start ? whole : formula));
  });
}

/** Every edge, with its guard as text. */
export function describeEdges(pfsa: Pfsa): PfsaEdge[] {
  const budget = pfsa.source.budget();
  const edges = new Edges(pfsa.automaton, budget);
  const describer = new Describer(edges.guards, pfsa.alphabet);
  const texts = new Map<Diagram, string>();
  const described: PfsaEdge[] = [];
  for (let from = 0; from < pfsa.stateCount; from++) {
    for (const { to, weight, guard } of edges.from(from).sort((a, b) => a.to - b.to || b.weight - a.weight)) {
      if (!texts.has(guard)) {
        const formula = describer.describe(guard);
        budget.spend(formula.size);
        texts.set(guard, String(formula));
      }
      described.push(Object.freeze({ from, to, guard: texts.get(guard) as string, weight }));
    }
    budget.check("edges", described.length);
  }
  return described;
}
