import { expect } from "chai";
import fc from "fast-check";
import { check } from "../../src/check.ts";
import * as gltl from "../../src/gltl/public.ts";
import { traces } from "../../src/testing/index.ts";
import { refusal } from "./refusal.ts";

const { always, and, atLeast, eventually, exactly, next, not, or, parse, phases, until } = gltl;

describe("the formula builder", () => {
  it("builds what the parser reads", () => {
    const built = [
      [eventually(and("a", "b"), 0.01), "F_0.01(a & b)"],
      [always(gltl.implies("a", eventually("b", [2, 5]))), "G(a -> F[2..5] b)"],
      [or(next("a"), next("a", 3), gltl.weakNext(gltl.last()), and(), or()), "X a | X[3] a | WX last | true | false"],
      [until("a", gltl.release("b", gltl.weakUntil("c", gltl.strongRelease("d", "e"), 0.5))), "a U b R c W_0.5 d M e"],
      [phases(gltl.iff("a", "b"), gltl.xor("a", "b"), and("c")), "phases(a <-> b, a ^ b, c)"],
      [not('F "a") | true'), '!"F ""a"") | true"'],
    ];
    for (const [formula, text] of built) expect(formula).to.eql(parse(text));
  });

  it("gives each use of a formula its own clocks", () => {
    const goal = eventually("a", 0.3);
    expect(check({ satisfies: and(goal, goal) }, [[], ["a"]])).to.be.closeTo(0.49, 1e-15);
  });

  it("counts steps and runs", () => {
    const counts = fc.property(traces({ independent: ["tree"] }, { maxLength: 9 }), fc.nat(4), (trace, n) => {
      const marks = trace.map((step) => step.length).join("");
      for (const [counted, pattern] of Object.entries({ steps: /1/g, runs: /1+/g })) {
        const found = marks.match(pattern)?.length ?? 0;
        expect(check({ satisfies: atLeast(n, "tree", counted) }, trace)).to.equal(Number(found >= n));
        expect(check({ satisfies: exactly(n, "tree", counted) }, trace)).to.equal(Number(found === n));
      }
    });
    fc.assert(counts, { seed: 1 });
    expect(gltl.compile(exactly(100, "tree", "runs")).stateCount).to.equal(202);
  });

  it("refuses bad arguments", () => {
    for (const operand of [3, "", undefined, ["a"]]) refusal("bad-value", () => not(operand));
    for (const horizon of [1, -0.1, Number.NaN, [3, 2], [0.5, 2]])
      refusal("bad-option", () => eventually("a", horizon));
    refusal("limit", () => gltl.compile([...Array(60)].reduce((formula) => and(formula, formula), "a")));
  });
});
