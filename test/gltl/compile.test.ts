import { expect } from "chai";
import fc from "fast-check";
import { check } from "../../src/check.ts";
import { not, proposition } from "../../src/gltl/build.ts";
import { compile } from "../../src/gltl/compile.ts";
import { equivalent } from "../../src/gltl/equivalent.ts";
import { PAST } from "../../src/gltl/formula.ts";
import { evaluateDirectly, formulas, traces } from "../../src/testing/index.ts";
import { refusal } from "./refusal.ts";

const names = (count) => Array.from({ length: count }, (_, i) => `p${i}`);
const classes = (count) => ({ exclusive: [...names(count), "other"] });
const each = (count, rule) => names(count).map(rule).join(" & ");
const stops = (count, eventually) => each(count, (name) => `${eventually}(${name}`) + ")".repeat(count);

describe("compile", () => {
  it("gives the thesis's Figure 1", () => {
    const pfsa = compile("F_0.01(a & F_0.01 b)");
    const [start, waiting, inner, reject, accept] = [
      "F_0.01(a & F_0.01 b)",
      "F_0.01(a & F_0.01 b) | F_0.01 b",
      "F_0.01 b",
      "false",
      "true",
    ].map((label) => pfsa.labels.indexOf(label));
    const row = (from, symbol) =>
      [start, waiting, inner, reject, accept].map((to) => +pfsa.matrix(symbol).get(from, to).toFixed(12));
    expect([pfsa.stateCount, pfsa.start]).to.eql([5, start]);
    expect(row(start, [])).to.eql([0.99, 0, 0, 0.01, 0]);
    expect(row(start, ["a"])).to.eql([0.0099, 0.9801, 0.0099, 0.0001, 0]);
    expect(row(start, ["a", "b"])).to.eql([0, 0, 0, 0, 1]);
    expect(row(inner, ["a"])).to.eql([0, 0, 0.99, 0.01, 0]);
    expect([pfsa.certain.indexOf(true), pfsa.failed.indexOf(true)]).to.eql([accept, reject]);
  });

  const sizes = [
    ["40 ordered stops", stops(40, "F"), 41, classes(40)],
    ["40 ordered stops over independent names", stops(40, "F"), 41],
    ["200 forbidden names", `G !(${names(200).join(" | ")})`, 2],
    ["a rule for each of 300 classes", each(300, (name, i) => `G(${name} -> WX p${(i + 1) % 300})`), 302, classes(300)],
    ["10 conjoined expiries", each(10, (name) => `F_0.01 ${name}`), 2 ** 10 + 1],
    ["8 nested expiries", stops(8, "F_0.01"), 2 ** 8 + 1],
    ["a deadline", "G(a -> F[0..6000] b)", 6002],
    ["a hold", "G(a -> G[0..6000] b)", 6002],
    ["a deadline written out", `G(a -> ${"(b | X".repeat(60)} b${")".repeat(61)}`, 62],
    ["200 phases", `phases(${names(200)})`, 202, classes(200)],
    ["an echo", "G(p <-> X[10] q)", 2048],
    ["60 nested untils", names(60).join(" U "), 61],
    ["30 recurrences", each(30, (name) => `G F ${name}`), 2],
  ];
  for (const [what, formula, states, vocabulary] of sizes) {
    it(`compiles ${what}`, () => expect(compile(formula, vocabulary).stateCount).to.equal(states));
  }

  it("absorbs long step bounds without changing their meaning", () => {
    const bounded = fc.tuple(fc.constantFrom("F", "G"), fc.nat(2), fc.nat(7), fc.constantFrom("a", "!b", "F c", "X b"));
    const part = bounded.map(([op, from, more, body]) => `${op}[${from}..${from + more}] ${body}`);
    const joiner = fc.constantFrom("&", "|", "->", "U");
    const steps = traces({ independent: ["a", "b", "c"] }, { maxLength: 14 });
    const agrees = fc.property(fc.constantFrom("F", "G"), part, joiner, part, steps, (outer, x, op, y, trace) => {
      const formula = `${outer}(c ${op} (${x} ${op} ${y}))`;
      expect(check({ satisfies: compile(formula) }, trace)).to.equal(evaluateDirectly(formula, trace));
    });
    fc.assert(agrees, { seed: 1, numRuns: 150 });
  });

  it("labels each state with the formula that remains", () => {
    const steps = traces({ independent: ["a", "b", "c"] }, { maxLength: 4 });
    const remains = fc.property(formulas({ maxClocks: 0 }), steps, steps, (formula, past, future) => {
      fc.pre(!(formula.features & PAST));
      const pfsa = compile(formula);
      const state = past.reduce(
        (from, symbol) => pfsa.accepting.findIndex((_, to) => pfsa.matrix(symbol).get(from, to) === 1),
        pfsa.start,
      );
      const label = pfsa.labels[state];
      fc.pre(!/…|^!?last$/.test(label));
      expect(evaluateDirectly(label, future), label).to.equal(evaluateDirectly(formula, [...past, ...future]));
    });
    fc.assert(remains, { seed: 1, numRuns: 1000 });
  });

  it("keeps labels and guards short", () => {
    expect(compile(stops(3, "F"), classes(3)).labels).to.eql(["F(p0 & F(p1 & F p2))", "F(p1 & F p2)", "F p2", "true"]);
    expect(compile(`phases(${names(200)})`, classes(200)).labels[2]).to.match(/^p0 U phases\(p1, p2, .{200,300}, …\)$/);
    const guardOf = (text, vocabulary) => {
      const pfsa = compile(`F(${text})`, vocabulary);
      return pfsa.edges.find(({ from, to }) => from === pfsa.start && pfsa.certain[to]).guard;
    };
    for (const text of ["(a | b) & (c | d) & (e | f)", "(a & b) | (c & d)", names(40).join(" ^ ")]) {
      expect(guardOf(text)).to.equal(text);
    }
    expect(guardOf("!a & !b", { exclusive: ["a", "b", "c"] })).to.equal("c");
    expect(guardOf("!p3", classes(1000))).to.equal("!p3");
  });

  it("tells tiny expiries from none", () => {
    expect(check({ violates: "F_1e-30 a" }, [[], ["a"]])).to.equal(1e-30);
    expect(check({ completes: "F_1e-200 X true | F_1e-200 X true" }, [[], []])).to.equal(1);
    expect(compile("F_1e-200 a | F_1e-200 b").failed).to.include(true);
  });

  it("keeps vocabularies apart in its cache", () => {
    const vocabularies = [undefined, { exclusive: ["a", "b"] }, { joint: ["a", "b"] }, { exclusive: ["a", "b", "c"] }];
    for (const _ of [1, 2]) {
      expect(vocabularies.map((one) => compile("F(a <-> b)", one).stateCount)).to.eql([2, 1, 2, 2]);
    }
    const changing = { exclusive: ["a", "b"] };
    expect(compile("G(a | b)", changing).stateCount).to.equal(1);
    changing.exclusive.push("c");
    expect(compile("G(a | b)", changing).stateCount).to.equal(2);
    expect(compile(compile("G(a | b)", { exclusive: ["a", "b"] }), changing).stateCount).to.equal(2);
  });
});

describe("the compiler's limits", () => {
  it("say what grew, and what would shrink it", () => {
    const past = (formula, limits) => refusal("limit", () => compile(formula, undefined, { limits }));
    expect(past(stops(7, "F_0.01"), { states: 100 })).to.match(/past 100 states.*nests 7 operators with an expiry/);
    expect(past("G(p <-> X[10] q)", { states: 100 })).to.match(/look 10 steps ahead/);
    expect(past(`phases(${names(50)})`, { work: 1e5 })).to.match(/declare them exclusive.*limits: { work/);
    expect(past(stops(6, "F_0.01"), { edges: 100 })).to.match(/past 100 edges/);
    expect(past("!!!a", { nesting: 2 })).to.match(/nested more than 2/);
    expect(past("a & b", { size: 4 })).to.match(/longer than 4/);
    expect(refusal("bad-option", () => compile("a", undefined, { limits: { sates: 1 } }))).to.match(/"states"/);
  });

  it("hold by default", () => {
    refusal("limit", () => compile("G(p <-> X[30] q)"));
    refusal("limit", () => compile("X[1000000000] a"));
    refusal("limit", () => compile("(".repeat(20_000)));
    refusal("limit", () => compile("a".repeat(2_000_000)));
    refusal("limit", () => compile(names(20_000).reduce((formula) => not(formula), proposition("a"))));
  });

  it("can be raised, and nothing overflows the stack", () => {
    const deep = compile(`${"!(".repeat(15_000)}a${")".repeat(15_000)}`, undefined, { limits: { nesting: 1e5 } });
    expect([deep.stateCount, deep.formula.length, deep.labels.length]).to.eql([3, 15_001, 3]);
    const wide = compile(`G !(${names(15_000).join(" | ")})`);
    expect(check({ satisfies: wide }, [["p14999"]])).to.equal(0);
  });
});

describe("equivalent", () => {
  it("compares meanings, under a renaming", () => {
    const over = (text) => compile(text, { independent: ["a", "b"] });
    const swap = new Map(Object.entries({ a: { name: "b" }, b: { name: "a" } }));
    expect(equivalent(over("!(a U_0.1 b)"), over("!a R_0.1 !b"))).to.be.true;
    expect(equivalent(over("F_0.1 a"), over("F_0.2 a"))).to.be.false;
    expect(equivalent(over("F a & F b"), over("F a & F b"), swap)).to.be.true;
    expect(equivalent(over("F(a & F b)"), over("F(a & F b)"), swap)).to.be.false;
    expect(equivalent(over("G a"), over("G !a"), new Map([["a", { name: "a", negated: true }]]))).to.be.true;
  });
});
