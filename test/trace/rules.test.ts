import { expect } from "chai";
import fc from "fast-check";
import { DEFAULT_LIMITS, isPastLimit } from "../../src/automata/limits.ts";
import { resolveVocabulary } from "../../src/automata/vocabulary.ts";
import { check } from "../../src/check.ts";
import { FormulaSource } from "../../src/gltl/compile.ts";
import { and, compile } from "../../src/gltl/public.ts";
import { logProbabilitiesOf } from "../../src/kernels/paths.ts";
import { Random } from "../../src/random.ts";
import { formulas, logits, vocabularies } from "../../src/testing/index.ts";
import { monitor } from "../../src/trace/monitor.ts";
import { RuleFilter } from "../../src/trace/rule-filter.ts";
import { RuleStream } from "../../src/trace/rule-stream.ts";
import { refusal } from "../gltl/refusal.ts";

const each = (count, rule) => Array.from({ length: count }, (_, i) => rule(i)).join(" & ");
const chain = each(200, (i) => `G(p${i} -> F p${i + 1})`);
const rowOf = (width, ...ones) => Array.from({ length: width }, (_, i) => Number(ones.includes(i)));

describe("check, on formulas with no small automaton", () => {
  it("splits connectives", () => {
    const answered = [["p198"], [], ["p199"], ["p200"]];
    for (const satisfies of [chain, `G(${chain.replaceAll("G", "")})`, `F q | ${chain}`]) {
      expect([answered, answered.slice(0, 3)].map((trace) => check({ satisfies }, trace))).to.eql([1, 0]);
    }
    const goals = each(40, (i) => `F_0.5 p${i}`);
    const all = Array.from({ length: 40 }, (_, i) => `p${i}`);
    expect(check({ completes: goals }, [all.slice(2), [], all])).to.equal(1 / 16);
    expect(check({ completes: goals }, [all, all])).to.equal(0);
    expect(check({ violates: each(40, (i) => `F_1e-30 p${i}`) }, [[], all])).to.be.closeTo(4e-29, 1e-40);
  });

  it("builds only the states that the trace reaches", () => {
    const trace = Array.from({ length: 60 }, (_, t) => (t === 3 ? ["p"] : t === 43 ? ["q"] : []));
    expect([40, 41].map((steps) => check({ satisfies: `G(p <-> X[${steps}] q)` }, trace))).to.eql([1, 0]);
    expect(check({ satisfies: "G(q <-> Y[4s] p)" }, trace, undefined, { rate: 10 })).to.equal(1);
    expect(check({ completes: "G(p <-> X[40] q)" }, trace)).to.equal(0);
  });
});

describe("monitor, on formulas with no small automaton", () => {
  it("reads what the whole automaton reads", () => {
    const rules = fc.tuple(...[["a"], ["a", "b"], ["c"]].map((names) => formulas({ names, maxSize: 4, maxClocks: 1 })));
    const frames = vocabularies().chain((vocabulary) =>
      fc.tuple(fc.constant(vocabulary), logits(vocabulary), fc.boolean()),
    );
    let failures = 0;
    const agrees = fc.property(rules, frames, (parts, [vocabulary, given, isSharp]) => {
      const resolved = resolveVocabulary(vocabulary);
      const whole = monitor(compile(and(...parts), vocabulary), { input: "logits" });
      let filter = new RuleFilter(new FormulaSource(and(...parts), resolved, DEFAULT_LIMITS));
      let belief = filter.start;
      for (const row of given.map((one) => one.map((logit) => (isSharp ? 1e6 * logit : logit)))) {
        const logs = logProbabilitiesOf(resolved.layout, row, "logits")(0);
        belief = filter.step(
          belief,
          logs.map((values) => values.map((log) => (log < -900 ? -Infinity : log))),
        );
        if (given.length % 2 === 1) ({ filter, belief } = filter.compacted(belief));
        for (const [name, wanted] of Object.entries(whole.push(row))) {
          try {
            expect(filter[name](belief), name).to.be.closeTo(wanted, 1e-12);
            if (name === "certainFailure" && wanted > 0 && wanted < 1) failures++;
          } catch (error) {
            if (!isPastLimit(error)) throw error;
          }
        }
      }
    });
    fc.assert(agrees, { seed: 1, numRuns: 400 });
    expect(failures).to.be.above(100);
  });

  it("follows a delay rule through many filters, and answers for earlier frames afterwards", () => {
    const satisfies = "G(a -> F[20..40] b)";
    const source = new FormulaSource(satisfies, undefined, { ...DEFAULT_LIMITS, work: 100_000 });
    const logsOf = (row) => logProbabilitiesOf(source.alphabet.vocabulary.layout, row, "probs")(0);
    const random = new Random(1);
    // The rule fails for good in the silence of the first trace, and holds in the pauses of the second.
    const traces = [350, Infinity].map((silence) =>
      Array.from({ length: 600 }, (_, t) => [
        ...(t % 150 < 100 && random.between(0, 1) ? ["a"] : []),
        ...(t % 15 === 0 && (t < silence || t > silence + 60) ? ["b"] : []),
      ]),
    );
    for (const mostRows of [Infinity, 3]) {
      const stream = new RuleStream(source, logsOf, mostRows);
      const kept = traces.flatMap((trace) => {
        stream.reset();
        return trace.map((names, t) => {
          const reading = stream.push(Float64Array.from("ab", (name) => Number(names.includes(name))));
          const past = trace.slice(0, t + 1);
          expect(reading.satisfied).to.equal(check({ satisfies }, past));
          return [reading, check({ violates: satisfies }, [...past, ...Array(40).fill(["b"])])];
        });
      });
      expect(new Set(kept.map(([{ satisfied }, failure]) => satisfied + 2 * failure)).size).to.equal(3);
      for (const [reading, failure] of [...kept, ...kept.filter((_, i) => i % 50 === 0).reverse()])
        expect(reading.findFailure()).to.equal(failure);
    }
    const single = new RuleFilter(source);
    const rows = traces[1].map((names) => ["a", "b"].map((name) => Number(names.includes(name))));
    refusal("limit", () => rows.reduce((belief, row) => single.step(belief, logsOf(row)), single.start));
  });

  it("follows rules that share names, on frames of zeros and ones", () => {
    const watch = monitor(`${chain} & G(stop -> G !p200)`);
    expect(watch.push(rowOf(202))).to.eql({ satisfied: 1, certainSuccess: 0, certainFailure: 0 });
    expect(watch.push(rowOf(202, 197))).to.eql({ satisfied: 0, certainSuccess: 0, certainFailure: 0 });
    watch.reset();
    expect(watch.push(rowOf(202, 197, 201)).certainFailure).to.equal(1);
  });

  it("multiplies the chances of rules that share none", () => {
    const watch = monitor(each(200, (i) => `G(a${i} -> F b${i})`));
    watch.push(Array(400).fill(0.1));
    const pending = (0.09 + 0.91 * 0.1) * 0.9;
    expect(watch.push(Array(400).fill(0.1)).satisfied / (1 - pending) ** 200).to.be.closeTo(1, 1e-12);
  });

  it("catches up with the whole automaton when it is needed", () => {
    const formula = `${each(11, (i) => `F p${i}`)} & X last & F(q & X X q | p0)`;
    const [apart, whole] = [monitor(formula), monitor(compile(formula))];
    const rows = [0.3, 0.9, 0.5].map((p) => Array(12).fill(p));
    const readings = rows.map((row) => [apart.push(row), whole.push(row)]);
    for (const [got, wanted] of readings) expect(got.certainFailure).to.be.closeTo(wanted.certainFailure, 1e-12);
    expect(apart.states()).to.eql(whole.states());
  });

  it("refuses a frame that leaves too much in doubt, and changes nothing", () => {
    const watch = monitor(each(40, (i) => `G(p${i} -> X(q U p${(i + 1) % 40}))`));
    expect(refusal("limit", () => watch.push(Array(41).fill(0.5)))).to.match(/in doubt at once/);
    expect(watch.push(rowOf(41)).satisfied).to.equal(1);
    refusal("limit", () => watch.pfsa);
  });
});
