import { readFileSync } from "node:fs";
import { expect } from "chai";
import fc from "fast-check";
import { check } from "../../src/check.ts";
import { compile } from "../../src/gltl/compile.ts";
import { evaluateDirectly, formulas, laws } from "../../src/testing/index.ts";

describe("the compiler's laws", () => {
  for (const [name, law] of Object.entries(laws())) it(name, () => fc.assert(law, { seed: 1, numRuns: 200 }));
});

describe("tempograd/testing", () => {
  it("evaluates directly as the conformance cases do", () => {
    for (const line of readFileSync("test/conformance/syntax.jsonl", "utf8").trim().split("\n")) {
      const { text, traces } = JSON.parse(line);
      const [trace, probability] = traces.reduce((best, one) => (one[0].length === 2 ? one : best));
      expect(evaluateDirectly(text, trace), text).to.be.closeTo(probability, 1e-12);
    }
    expect(evaluateDirectly("F_0.3 a & F_0.3 a", [[], ["a"]])).to.be.closeTo(0.49, 1e-15);
    expect(() => evaluateDirectly("F_0.3 a", Array(21).fill([]))).to.throw(/at most 20/);
  });

  it("catches a weak next in place of a strong one, and shrinks the case", () => {
    const weakened = (claim, ...rest) => check({ satisfies: claim.satisfies.replace(/\bX\b/g, "WX") }, ...rest);
    const law = laws({ check: weakened })["the automaton agrees with enumerating the clocks"];
    const [{ formula, trace }] = fc.check(law, { seed: 1 }).counterexample;
    expect(String(formula)).to.equal("X a");
    expect(trace).to.have.length(1);
  });

  it("catches an automaton that calls every accepting state certain", () => {
    const careless = (text, vocabulary) => {
      const pfsa = compile(text, vocabulary);
      return Object.create(pfsa, { certain: { value: pfsa.accepting }, dense: { value: () => pfsa.dense() } });
    };
    expect(fc.check(laws({ compile: careless })["certainty holds on every continuation"], { seed: 1 }).failed).to.be
      .true;
  });

  it("draws every operator, within the number of clocks asked for", () => {
    const texts = fc.sample(formulas({ maxClocks: 1 }), { seed: 1, numRuns: 300 }).map(String);
    for (const part of ["WX", "F[", "G[", "X[", " M", " W", " R", "^", "<->", "phases(", "last", "_0.5"]) {
      expect(texts.join(), part).to.include(part);
    }
    expect(Math.max(...texts.map((text) => text.split("_").length - 1))).to.equal(1);
  });
});
