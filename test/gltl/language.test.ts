import { expect } from "chai";
import { check } from "../../src/check.ts";
import { equivalent } from "../../src/gltl/equivalent.ts";
import * as gltl from "../../src/gltl/public.ts";
import { score } from "../../src/score.ts";
import { refusal } from "./refusal.ts";

const { and, compile, eventually, parse, proposition } = gltl;
const same = (first, second) => {
  const over = (text) => compile(text, { independent: ["a", "b", "c"] });
  expect(equivalent(over(first), over(second)), `${first} and ${second}`).to.be.true;
};

describe("past operators", () => {
  it("mean what future formulas say at greater length", () => {
    same("G(b -> O a)", "!b W a");
    same("G(b -> Y a)", "!b & G(X b -> a)");
    same("G(b -> WY a)", "G(X b -> a)");
    same("F(last & H a)", "G a");
    same("F(last & (a S b))", "F(b & WX G a)");
    same("F(c & Y(a & X X b))", "F(a & X(c & X b))");
    same("G(a T b)", "G b");
    same("X[3] O[1..2] a", "X a & X[3] true | X[2](a & X true)");
    same("Y true", "false");
  });

  it("take one state for each step of a window", () => {
    expect(compile("G(b -> O[0..3000] a)").stateCount).to.equal(3002);
    same("G(a S[1..6] F b -> c)", "G(a & Y(F b | a & Y(F b | a & Y(F b | a & Y(F b | a & Y(F b | a & Y F b))))) -> c)");
  });

  it("leave names their meaning", () => {
    const readings = {
      "H & O | Y U S": "(H & O) | (Y U S)",
      "phases(H[2..3], O?, once, exactly)": "phases(H[2..3], O?, once, exactly)",
      "H S O": '"H" S "O"',
      "H S & Y(T)": 'H "S" & Y "T"',
      "H[0..3] O Z a since[1..] b": "H[0..3] O WY a S[1..] b",
      "Y S[1..2] a": '"Y" S[1..2] a',
      "H!a T O[]b": "H !a T O G b",
    };
    for (const [text, printed] of Object.entries(readings)) {
      expect(String(parse(text))).to.equal(printed);
      expect(parse(printed)).to.eql(parse(text));
    }
    expect(compile("G(H -> O S)", { independent: ["H", "S"] }).names).to.eql(["H", "S"]);
  });

  it("are built as they are read", () => {
    const built = gltl.since(
      gltl.yesterday(gltl.once("a", [0, "1s"])),
      gltl.triggered(gltl.weakYesterday("b", 2), gltl.historically("c")),
      [1, Infinity],
    );
    expect(built).to.eql(parse("Y O[0..1s] a S[1..] WY[2] b T H c"));
  });
});

describe("bounds and counts", () => {
  it("bound until and release", () => {
    same("a U[1..2] b", "a & X(b | a & X b)");
    same("a R[1..2] b", "!(!a U[1..2] !b)");
    same("a U[2..] b", "a & X(a & X(a U b))");
    same("F[..2] a", "F[0..2] a");
    expect(gltl.until("a", gltl.release("b", "c", [0, 3]), [1, "2s"])).to.eql(parse("a U[1 step..2s] b R[0..3] c"));
  });

  it("count in text", () => {
    expect(compile("exactly(3000, a)").stateCount).to.equal(3002);
    same("atMost(1, a)", "!F(a & X F a)");
    same("exactly(1, a | b, runs)", "phases(!(a | b)?, a | b, !(a | b)?)");
    expect(parse('at_least(2, a, "runs") & atMost(1s, b, steps)')).to.eql(
      and(gltl.atLeast(2, "a", "runs"), gltl.atMost("1s", "b")),
    );
    for (const text of ["exactly(a, 2)", "exactly(2, a, b)", "exactly(2s, a, runs)"])
      refusal("syntax", () => parse(text));
  });
});

describe("times with units", () => {
  it("round to the nearest step", () => {
    const inSteps = (text, rate) => String(parse(text, undefined, { rate }));
    expect(inSteps("F[0..500ms] X[.29s] a U[1min..1.5h] b", 50)).to.equal("F[0..25] X[15] a U[3000..270000] b");
    expect(inSteps("phases(a[1ms..2ms], b[0s..1s])", 10)).to.equal("phases(a[1], b[0..10])");
  });

  it("refuse a range whose first end may have been meant in the unit of the second", () => {
    expect(refusal("syntax", () => parse("F[100..140s] sit"))).to.include("[100s..140s], or [100 steps..140s]");
    refusal("syntax", () => parse("phases(walk[1..2min])"));
    for (const formula of [parse("phases(walk[..5s])"), eventually("a", [3, "5s"]), parse("F[0..5s] F[30..5s] a")]) {
      expect(parse(String(formula))).to.eql(formula);
    }
  });

  it("keep rates apart in the caches", () => {
    for (const formula of ["F[0..1s] a", eventually("a", [0, "1s"])]) {
      expect([2, 5, 2].map((rate) => compile(formula, undefined, { rate }).stateCount)).to.eql([5, 8, 5]);
      expect(refusal("bad-option", () => compile(formula))).to.match(/the time 1s, but there is no rate/);
    }
    const options = {
      vocabulary: { independent: ["a"] },
      claims: { satisfies: "X[1s] a" },
      probs: [[0.1], [0.2], [0.3]],
    };
    expect(Math.exp(score({ ...options, rate: 2 }).logP[0])).to.be.closeTo(0.3, 1e-12);
    refusal("bad-option", () => score({ ...options, rate: 0 }));
    refusal("bad-value", () => compile("F[30..1s] a", undefined, { rate: 10 }));
  });
});

describe("names that are not one word", () => {
  it("get the advice to quote them", () => {
    const vocabulary = { exclusive: ["walk", "walk fast", "living room", "sit-to-stand", "R&D", "not sure"] };
    for (const name of vocabulary.exclusive.slice(1)) {
      expect(() => parse(`phases(walk, ${name})`, vocabulary)).to.throw(`Put it in quotes: "${name}"`);
    }
    expect(refusal("syntax", () => parse('walk "walk fast"', vocabulary))).to.match(/Expected an operator/);
  });

  it("are refused as operands if they read as formulas and are not declared", () => {
    const mistake = and("F a", "G !b");
    expect(refusal("unknown-name", () => check({ satisfies: mistake }, [["a"]]))).to.include('parse("F a")');
    expect(refusal("unknown-name", () => compile(mistake, { independent: ["a", "b"] }))).to.include('parse("F a")');
    for (const run of ["pause?", "walk[2..5]", "walk, sit"]) {
      expect(refusal("unknown-name", () => compile(gltl.phases(run, "two")))).to.include(`parse("phases(${run})")`);
    }
    expect(compile(eventually("R&D"), { independent: ["R&D"] }).names).to.eql(["R&D"]);
    expect(compile(and(proposition("R&D"), "front door")).names).to.eql(["R&D", "front door"]);
  });
});
