import { readFileSync } from "node:fs";
import { expect } from "chai";
import { check } from "../../src/check.ts";
import { compile } from "../../src/gltl/compile.ts";
import { parse } from "../../src/gltl/parse.ts";

const read = (name) =>
  readFileSync(`test/conformance/${name}.jsonl`, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

describe("the compiler on the conformance cases", () => {
  it("agrees with Spot on formulas without expiry", () => {
    for (const { formula, satisfying, violating } of read("ltlf")) {
      for (const satisfies of [formula, compile(formula)]) {
        for (const trace of satisfying) expect(check({ satisfies }, trace), formula).to.equal(1);
        for (const trace of violating) expect(check({ satisfies }, trace), formula).to.equal(0);
      }
    }
  });

  it("reads every spelling, and prints what it read", () => {
    for (const { text, traces } of read("syntax")) {
      for (const [trace, probability] of traces) {
        expect(check({ satisfies: text }, trace), text).to.be.closeTo(probability, 1e-12);
      }
      expect(parse(String(parse(text))), text).to.eql(parse(text));
    }
  });

  it("finds exactly the fewest states", () => {
    for (const { formula, vocabulary, states } of read("gltl")) {
      expect(compile(formula, vocabulary).stateCount, formula).to.equal(states);
    }
  });
});
