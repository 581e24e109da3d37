import { expect } from "chai";
import fc from "fast-check";
import { Budget, DEFAULT_LIMITS } from "../../src/automata/limits.ts";
import { minimise } from "../../src/automata/minimise.ts";
import { Pfsa } from "../../src/automata/pfsa.ts";
import { check } from "../../src/check.ts";
import { automatonOf } from "../../src/gltl/compose.ts";
import { equivalent } from "../../src/gltl/equivalent.ts";
import { explorationOf } from "../../src/gltl/exploration.ts";
import { PAST } from "../../src/gltl/formula.ts";
import { always, and, compile, definePfsa, eventually, iff, loadPfsa, not, or, xor } from "../../src/gltl/public.ts";
import { DenseAutomaton } from "../../src/testing/dense.ts";
import { evaluateDirectly, formulas, traces, vocabularies } from "../../src/testing/index.ts";
import { refusal } from "./refusal.ts";

const each = (count, rule) => Array.from({ length: count }, (_, i) => rule(i)).join(" & ");

/** Boolean combinations with too many goals for progression to be tried first. */
function combinations(maxClocks) {
  const part = formulas({ maxSize: 4, maxClocks }).chain((formula) =>
    fc.constantFrom(eventually(formula), not(eventually(formula))),
  );
  const connective = fc.constantFrom(
    and,
    or,
    xor,
    iff,
    (a, b) => always(and(a, b)),
    (a, b) => not(eventually(or(a, b))),
  );
  const pair = fc.tuple(connective, part, part).map(([connect, a, b]) => connect(a, b));
  return fc
    .tuple(connective, connective, pair, pair, part)
    .map(([outer, inner, a, b, c]) => outer(a, not(inner(b, c))));
}

describe("compiling by parts", () => {
  it("gives the automaton that progression gives", () => {
    const agrees = fc.property(fc.oneof(combinations(0), combinations(1)), vocabularies(), (formula, vocabulary) => {
      const pfsa = compile(formula, vocabulary);
      const budget = new Budget(DEFAULT_LIMITS);
      const { automaton } = minimise(explorationOf(formula, pfsa.alphabet, budget).finish(), budget);
      expect(equivalent(pfsa, new Pfsa(automaton, pfsa.alphabet, pfsa.source))).to.be.true;
      expect(pfsa.stateCount).to.equal(automaton.accepting.length);
      if (pfsa.stateCount < 20) expect(new DenseAutomaton(pfsa).classCount()).to.equal(pfsa.stateCount);
    });
    fc.assert(agrees, { seed: 1, numRuns: 300 });
  });

  it("labels each state with the formula that remains", () => {
    const steps = traces({ independent: ["a", "b", "c"] }, { maxLength: 3 });
    const remains = fc.property(combinations(0), steps, steps, (formula, past, future) => {
      fc.pre(!(formula.features & PAST));
      const pfsa = compile(formula);
      let state = pfsa.start;
      for (const symbol of past)
        pfsa.step(state, pfsa.valuesOf(symbol), (to) => {
          state = to;
        });
      const label = pfsa.labels[state];
      fc.pre(!/…|^!?last$/.test(label));
      expect(evaluateDirectly(label, future), label).to.equal(evaluateDirectly(formula, [...past, ...future]));
    });
    fc.assert(remains, { seed: 1, numRuns: 200 });
  });

  it("finds a small automaton among many rules", () => {
    const rules = each(60, (i) => `G(a${i} -> F b${i})`);
    expect(compile(`${rules} & F(a7 & G !b7)`).stateCount).to.equal(1);
    expect(compile(`${rules} & ${each(59, (i) => `G !a${i}`)}`).stateCount).to.equal(3);
  });

  it("falls back on the whole when a part is too large", () => {
    const formula = `G(p <-> X[14] q) & G !p & ${each(5, (i) => `F r${i}`)}`;
    expect(compile(formula, undefined, { limits: { states: 2000 } }).stateCount).to.be.below(500);
  });

  it("finishes the whole before a part that is too large has used up the work", () => {
    const formula = compile(`G(p <-> X[30] q) & G !p & ${each(5, (i) => `F r${i}`)}`).source;
    const budget = formula.budget();
    const spend = budget.spend.bind(budget);
    let work = 0;
    budget.spend = (amount) => {
      work += amount;
      spend(amount);
    };
    automatonOf(formula.formula, formula.alphabet, budget);
    expect(work).to.be.below(DEFAULT_LIMITS.work / 10);
  });

  it("gives the same automaton however often progression is interrupted", () => {
    const agrees = fc.property(formulas(), fc.integer({ min: 20, max: 200 }), (formula, turn) => {
      const pfsa = compile(formula);
      const budget = new Budget(DEFAULT_LIMITS);
      const exploration = explorationOf(formula, pfsa.alphabet, budget);
      for (let allowance = turn; exploration.progress < 1; allowance++)
        budget.aside(allowance, () => exploration.finish());
      const { automaton } = minimise(exploration, budget);
      expect(equivalent(pfsa, new Pfsa(automaton, pfsa.alphabet, pfsa.source))).to.be.true;
      expect(automaton.accepting).to.have.length(pfsa.stateCount);
    });
    fc.assert(agrees, { seed: 1, numRuns: 500 });
  });

  it("takes connectives that nest deeply", () => {
    const nested = Array.from({ length: 3000 }).reduce(
      (inner, _, i) => (i % 2 ? or : and)(eventually("abc"[i % 3]), inner),
      always("a"),
    );
    expect(check({ satisfies: compile(nested) }, [["b"], ["c"]])).to.equal(
      check({ satisfies: nested }, [["b"], ["c"]]),
    );
  });
});

describe("an automaton as an operand", () => {
  const evenly = definePfsa({
    states: ["even", "odd"],
    start: "even",
    accepting: "even",
    edges: [
      { from: "even", to: "odd", guard: "tick", weight: 0.75 },
      { from: "even", to: "even", guard: "tick", weight: 0.25 },
      { from: "odd", to: "even", guard: "tick" },
      ...["even", "odd"].map((state) => ({ from: state, to: state, guard: "!tick" })),
    ],
  });

  it("has chances of its own", () => {
    const trace = [["tick"], ["a"]];
    for (const [formula, wanted] of [
      [not(evenly), 0.75],
      [and(evenly, evenly), 1 / 16],
      [or(evenly, eventually("a", 0.5)), 0.625],
    ]) {
      for (const satisfies of [formula, compile(formula), loadPfsa(JSON.stringify(compile(formula)))]) {
        expect(check({ satisfies }, trace)).to.be.closeTo(wanted, 1e-15);
      }
    }
    expect(compile(and(evenly, eventually("a"))).labels).to.include("odd & F a");
  });

  it("brings its vocabulary, and gives way to one that is given", () => {
    const either = compile("G(a | b)", { exclusive: ["a", "b"] });
    expect(compile(not(either)).failed).to.eql([true]);
    expect(check({ satisfies: not(either) }, [["c"]], { exclusive: ["a", "b", "c"] })).to.equal(1);
    expect(String(and(either, "a"))).to.equal("(G(a | b)) & a");
  });

  it("is refused under a temporal operator", () => {
    expect(refusal("bad-value", () => eventually(not(evenly)))).to.match(/and, or and not/);
  });
});
