import { expect } from "chai";
import fc from "fast-check";
import { check } from "../src/check.ts";
import { compile } from "../src/gltl/public.ts";
import { formulas, traces } from "../src/testing/index.ts";
import { refusal } from "./gltl/refusal.ts";

describe("check", () => {
  it("gives each written operator a clock of its own", () => {
    expect(check({ satisfies: "F_0.3 a & F_0.3 a" }, [[], ["a"]])).to.be.closeTo(0.49, 1e-15);
    expect(check({ satisfies: "G[0..1] F_0.3 a" }, [[], [], ["a"]])).to.be.closeTo(0.49, 1e-15);
    expect(check({ satisfies: "a U F b" }, [[], ["b"]])).to.equal(1);
  });

  it("completes only on the step on which success becomes certain", () => {
    const completes = (formula, trace, vocabulary) => check({ completes: formula }, trace, vocabulary);
    expect([[["a"]], [[], ["a"]], [["a"], ["a"]], [[]]].map((trace) => completes("F a", trace))).to.eql([1, 1, 0, 0]);
    expect([completes("true", [[]]), completes("true", [[], []])]).to.eql([1, 0]);
    expect([completes("G(a | b)", [["a"]]), completes("G(a | b)", [["a"]], { exclusive: ["a", "b"] })]).to.eql([0, 1]);
  });

  it("agrees with the automaton on traces that outlast the step bounds", () => {
    const steps = traces({ independent: ["a", "b", "c"] }, { maxLength: 20 });
    const agrees = fc.property(formulas({ maxClocks: 0 }), steps, (formula, trace) => {
      expect(check({ satisfies: formula }, trace)).to.equal(check({ satisfies: compile(formula) }, trace));
    });
    fc.assert(agrees, { seed: 1, numRuns: 500 });
  });

  it("takes rules whose automaton is far too large, on a long trace", () => {
    const trace = Array.from({ length: 20_000 }, (_, t) => [t % 1000 === 999 ? "answer" : "ring"]);
    const answered = (bounds) => check({ satisfies: `G[0..15000](ring -> F[${bounds}] answer)` }, trace);
    expect(["250..1249", "250..1248", "0..1000000000"].map(answered)).to.eql([1, 0, 1]);
    const rules = Array.from({ length: 200 }, (_, i) => `(a${i} -> F b${i})`).join(" & ");
    const obeyed = (...steps) => check({ satisfies: `(${rules}) W stop` }, steps);
    expect([obeyed(["a7"], ["stop", "a8"], ["b7"]), obeyed(["a7"], ["stop"], ["b8"])]).to.eql([1, 0]);
  });

  it("ignores other names without a vocabulary, and holds each step to one that is given", () => {
    expect(check({ satisfies: "küche" }, [["zebra", "ku\u0308che"]])).to.equal(1);
    const over = (trace) => () => check({ satisfies: "F a" }, trace, { exclusive: ["a", "b"] });
    expect(refusal("unknown-name", over([["a"], ["c"]]))).to.match(/^trace\[1\]: "c" is not/);
    expect(refusal("bad-value", over([["a", "b"]]))).to.match(/exclusive/);
    expect(refusal("bad-value", over([[]]))).to.match(/none does/);
  });

  it("refuses bad claims, traces and vocabularies", () => {
    for (const claim of ["F a", {}, null, { satisfies: "a", violates: "a" }, { satisfies: 1 }, { satisfies: null }]) {
      refusal("bad-claim", () => check(claim, [[]]));
    }
    refusal("empty", () => check({ satisfies: "a" }, []));
    refusal("bad-shape", () => check({ satisfies: "a" }, "a"));
    for (const step of ["a", [0], null]) refusal("bad-value", () => check({ satisfies: "0" }, [step]));
    const bad = [
      [],
      ["a"],
      null,
      { exclusive: [] },
      { joint: [1] },
      { joint: ["a", "a"] },
      { joint: ["a"], exclusive: [] },
    ];
    for (const vocabulary of bad) refusal("bad-vocabulary", () => check({ satisfies: "a" }, [[]], vocabulary));
  });
});
