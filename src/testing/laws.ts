import fc from "fast-check";
import { footprint } from "../automata/automaton.ts";
import { isPastLimit } from "../automata/limits.ts";
import { CLAIM_KINDS, type ClaimKind } from "../automata/lower.ts";
import type { Group } from "../automata/vocabulary.ts";
import { check, type Trace } from "../check.ts";
import { and, eventually, not, or, xor } from "../gltl/build.ts";
import type { Claim } from "../gltl/claim.ts";
import { compile } from "../gltl/compile.ts";
import { loadPfsa } from "../gltl/define.ts";
import { equivalent } from "../gltl/equivalent.ts";
import { type Duration, Formula } from "../gltl/formula.ts";
import { parse } from "../gltl/parse.ts";
import { score } from "../score.ts";
import { type FormulaOptions, formulas, logits, traces, vocabularies } from "./arbitraries.ts";
import { DenseAutomaton, sum } from "./dense.ts";
import { clockCount, evaluateDirectly } from "./evaluate.ts";

export interface LawOptions extends FormulaOptions {
  /** Functions to hold to the laws in place of tempograd's own, such as `score` on another back end. */
  readonly compile?: typeof compile;
  readonly check?: typeof check;
  readonly score?: (options: Parameters<typeof score>[0]) => ReturnType<typeof score>;
}

/** What every law is given. */
export interface LawCase {
  readonly formula: Formula;
  readonly vocabulary: Group[];
  readonly trace: Trace;
  readonly logits: number[][];
}

/** The most clocks × steps that a law enumerates. */
const MOST_TICKS = 8;
/** Past this many states, dense matrices are too slow to check against. */
const MOST_DENSE_STATES = 40;
/** Cases past these are skipped. One law squares the automaton. */
const MOST_WORK = 200_000;
const MOST_BYTES = 60_000;

function expectNear(what: string, got: number, wanted: number, tolerance = 1e-12): void {
  if (got !== wanted && !(Math.abs(got - wanted) <= tolerance)) throw new Error(`${what} is ${got}, not ${wanted}`);
}

function expectSame(what: string, got: unknown, wanted: unknown): void {
  const [text, wantedText] = [JSON.stringify(got), JSON.stringify(wanted)];
  if (text !== wantedText) throw new Error(`${what} is ${text}, not ${wantedText}`);
}

/** A few random formulas have vast automata, which would be refused, or take minutes. */
function isSmall({ formula, vocabulary }: LawCase): boolean {
  try {
    return footprint(compile(formula, vocabulary, { limits: { work: MOST_WORK } }).automaton) <= MOST_BYTES;
  } catch (error) {
    if (isPastLimit(error)) return false;
    throw error;
  }
}

function claimOf(kind: ClaimKind, formula: Formula): Claim {
  return { [kind]: String(formula) } as Claim;
}

function withHalvedExpiries(formula: Formula): Formula {
  return formula.fold((part, operands) => new Formula(part.op, operands, { ...part, expiry: part.expiry / 2 }));
}

function inQuarterSeconds(formula: Formula): Formula {
  const time = (steps: number): Duration => (steps < Infinity ? `${250 * steps}ms` : steps);
  return formula.fold((part, operands) => {
    const { op, bounds, counted } = part;
    const isInSteps = bounds && op !== "repeat" && counted !== "runs";
    return new Formula(op, operands, isInSteps ? { counted, times: [time(bounds[0]), time(bounds[1])] } : part);
  });
}

/** The compiler's laws by name, each a property to pass to `fc.assert`. */
export function laws(options: LawOptions = {}): Record<string, fc.IProperty<[LawCase]>> {
  const tested = { compile, check, score, ...options };
  const inputs = vocabularies(options.names).chain((vocabulary) =>
    fc.record({ vocabulary: fc.constant(vocabulary), trace: traces(vocabulary), logits: logits(vocabulary) }),
  );
  const cases = fc.tuple(inputs, formulas(options)).map(([input, formula]): LawCase => ({ formula, ...input }));
  const law = (holds: (given: LawCase) => void): fc.IProperty<[LawCase]> =>
    fc.property(cases, (given) => {
      fc.pre(isSmall(given));
      holds(given);
    });
  const denseLaw = (holds: (dense: DenseAutomaton, given: LawCase) => void): fc.IProperty<[LawCase]> =>
    law((given) => {
      const pfsa = tested.compile(String(given.formula), given.vocabulary);
      fc.pre(pfsa.stateCount <= MOST_DENSE_STATES);
      holds(new DenseAutomaton(pfsa), given);
    });
  const checked = (kind: ClaimKind, { formula, trace, vocabulary }: LawCase): number =>
    tested.check(claimOf(kind, formula), trace, vocabulary);

  return {
    "rows are distributions": denseLaw(({ delta }) => {
      for (const row of delta.flat()) {
        expectNear("A row's least weight", Math.min(0, ...row), 0, 0);
        expectNear("A row's sum", sum(row), 1);
      }
    }),

    "satisfies + violates = 1": law((given) =>
      expectNear("The sum", checked("satisfies", given) + checked("violates", given), 1),
    ),

    "completes ≤ satisfies": law((given) =>
      expectNear("The excess", Math.max(0, checked("completes", given) - checked("satisfies", given)), 0),
    ),

    "the automaton agrees with enumerating the clocks": law((given) => {
      const trace = given.trace.slice(0, Math.max(1, MOST_TICKS / clockCount(given.formula)));
      const wanted = evaluateDirectly(given.formula, trace);
      const pfsa = tested.compile(String(given.formula), given.vocabulary);
      expectNear("P(satisfies)", checked("satisfies", { ...given, trace }), wanted);
      expectNear("P(satisfies) by the whole automaton", check({ satisfies: pfsa }, trace), wanted);
    }),

    "operands have their own clocks": law((given) => {
      const p = checked("satisfies", given);
      for (const other of [given.formula, withHalvedExpiries(given.formula)]) {
        const q = checked("satisfies", { ...given, formula: other });
        const formula = new Formula("xor", [given.formula, other]);
        expectNear(`P(${formula})`, checked("satisfies", { ...given, formula }), p + q - 2 * p * q);
        expectNear(
          `P(${formula}), compiled`,
          check({ satisfies: tested.compile(formula, given.vocabulary) }, given.trace),
          p + q - 2 * p * q,
        );
      }
    }),

    "an automaton as an operand acts as its formula does": law(({ formula, vocabulary }) => {
      const pfsa = tested.compile(String(formula), vocabulary);
      const other = eventually(pfsa.vocabulary.names[0], 0.5);
      for (const connect of [and, or, xor]) {
        const composed = tested.compile(connect(not(loadPfsa(pfsa.toJSON())), other));
        expectSame(
          `Equivalence under ${connect.name}`,
          equivalent(composed, tested.compile(connect(not(formula), other), vocabulary)),
          true,
        );
      }
    }),

    "a time is its number of steps": law(({ formula }) =>
      expectSame(
        "The formula at 4 steps a second",
        parse(String(inQuarterSeconds(formula)), undefined, { rate: 4 }),
        formula,
      ),
    ),

    "the automaton is minimal": denseLaw((dense) =>
      expectSame("The number of states", dense.delta[0].length, dense.classCount()),
    ),

    "certainty holds on every continuation": denseLaw((dense, given) => {
      const { certain, failed } = tested.compile(String(given.formula), given.vocabulary);
      expectSame("certain", certain, dense.settled(true));
      expectSame("failed", failed, dense.settled(false));
      const chances = given.trace.map((step) => dense.symbols.map((symbol) => Number(`${symbol}` === `${step}`)));
      expectNear("P(completes)", checked("completes", given), dense.probability("completes", chances));
    }),

    "score agrees with the dense matrices": denseLaw((dense, { formula, vocabulary, logits: rows }) => {
      const chances = rows.map((row) => dense.chancesOf(row));
      for (const kind of CLAIM_KINDS) {
        const { logP } = tested.score({ vocabulary, claims: claimOf(kind, formula), logits: rows });
        expectNear(`log P(${kind})`, logP[0], Math.log(dense.probability(kind, chances)), 1e-9);
      }
    }),

    "a score does not depend on the rest of its batch": law(({ formula, vocabulary, logits: rows }) => {
      const claims = CLAIM_KINDS.map((kind) => claimOf(kind, formula));
      const lengths = claims.map((_, b) => Math.max(1, rows.length - b));
      const { logP } = tested.score({ vocabulary, claims, lengths, logits: claims.map(() => rows) });
      claims.forEach((claim, b) => {
        const alone = tested.score({ vocabulary, claims: claim, logits: rows.slice(0, lengths[b]) });
        expectNear(`logP[${b}]`, logP[b], alone.logP[0], 1e-9);
      });
    }),

    "print then parse changes nothing": law(({ formula }) =>
      expectSame("The formula read back", parse(String(formula)), formula),
    ),

    "save then load changes nothing": law(({ formula, vocabulary }) => {
      const pfsa = tested.compile(String(formula), vocabulary);
      const loaded = loadPfsa(JSON.stringify(pfsa));
      expectSame("The accepting states", loaded.accepting, pfsa.accepting);
      expectSame("Equivalence", equivalent(loaded, pfsa), true);
    }),
  };
}
