import { expect } from "chai";
import { check } from "../src/check.ts";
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
