import { readFileSync } from "node:fs";
import { expect } from "chai";
import { check } from "../../src/check.ts";
import { equivalent } from "../../src/gltl/equivalent.ts";
import { compile, definePfsa, loadPfsa } from "../../src/gltl/public.ts";
import { score } from "../../src/score.ts";
import { refusal } from "./refusal.ts";

/** `F_0.1 a`, with a start that is not first and a state to spare. */
const GOAL = {
  states: ["won", "waiting", "lost", "also won"],
  start: "waiting",
  accepting: ["won", "also won"],
  edges: [
    { from: "waiting", to: "won", guard: "a", weight: 0.5 },
    { from: "waiting", to: "also won", guard: "a", weight: 0.5 },
    { from: "waiting", to: "waiting", guard: "!a", weight: 0.9 },
    { from: "waiting", to: "lost", guard: "!a", weight: 0.1 },
    { from: "won", to: "also won" },
    { from: 3, to: 0 },
    { from: "lost", to: "lost" },
  ],
};

describe("definePfsa", () => {
  it("keeps the states that it is given", () => {
    const { labels, start, certain, failed } = definePfsa(GOAL);
    expect({ labels, start, certain, failed }).to.eql({
      labels: GOAL.states,
      start: 1,
      certain: [true, false, false, true],
      failed: [false, false, true, false],
    });
  });

  it("goes wherever a formula does, under any vocabulary", () => {
    const request = { vocabulary: { exclusive: ["b", "a", "c"] }, logits: [1, -2, 0.5].map((x) => [0, x, 1]) };
    for (const kind of ["satisfies", "violates", "completes"]) {
      const [byHand, compiled] = [definePfsa(GOAL), "F_0.1 a"].map((subject) => ({ [kind]: subject }));
      expect(check(byHand, [[], ["a"]])).to.be.closeTo(check(compiled, [[], ["a"]]), 1e-15);
      expect(score({ ...request, claims: byHand }).logP[0]).to.be.closeTo(
        score({ ...request, claims: compiled }).logP[0],
        1e-12,
      );
    }
  });

  it("takes Δ as a function, such as one that reads float32 matrices", () => {
    const vocabulary = [{ exclusive: ["a", "c"] }, { joint: ["b", "d"] }];
    const pfsa = compile("F_0.5(a & F_0.25 b)", vocabulary);
    const accepting = pfsa.certain.indexOf(true);
    const edges = (from, symbol, to) => pfsa.matrix(symbol).get(from, to);
    expect(equivalent(definePfsa({ states: 5, vocabulary, start: 0, accepting, edges }), pfsa)).to.be.true;
    const thirds = definePfsa({ states: 3, vocabulary, start: 0, accepting: 0, edges: () => Math.fround(1 / 3) });
    expect(thirds.matrix(["a"]).get(0, 0)).to.be.closeTo(1 / 3, 1e-15);
  });

  it("names the state and the symbol of a row that does not sum to 1", () => {
    const edges = GOAL.edges.with(3, { ...GOAL.edges[3], guard: "!a & !b" });
    expect(refusal("bad-automaton", () => definePfsa({ ...GOAL, edges }))).to.match(
      /state "waiting" sum to 0.9 on a symbol with not "a", "b"/,
    );
  });

  it("refuses other faults", () => {
    const withEdge = (edge) => () => definePfsa({ ...GOAL, edges: GOAL.edges.with(0, { ...GOAL.edges[0], ...edge }) });
    expect(refusal("bad-automaton", withEdge({ to: "wno" }))).to.match(/edges\[0\].to .* Did you mean "won"/);
    expect(refusal("bad-automaton", withEdge({ weight: -0.5 }))).to.match(/from 0 to 1/);
    expect(refusal("bad-automaton", withEdge({ guard: "F a" }))).to.match(/temporal operator/);
    expect(refusal("syntax", withEdge({ guard: "a &" }))).to.match(/^edges\[0\].guard: /);
    expect(refusal("bad-option", withEdge({ wieght: 1 }))).to.match(/"weight"/);
    expect(refusal("bad-automaton", () => definePfsa({ ...GOAL, states: [...GOAL.states, "won"] }))).to.match(
      /several/,
    );
    refusal("limit", () => definePfsa({ ...GOAL, states: 1e9 }));
  });
});

describe("loadPfsa", () => {
  const saved = readFileSync("test/gltl/pfsa-v1.json", "utf8");

  it("opens format version 1", () => {
    const pfsa = loadPfsa(saved);
    expect(check({ completes: pfsa }, [["a"], ["other"], ["b"]])).to.be.closeTo(0.9801, 1e-15);
    expect(JSON.parse(JSON.stringify(pfsa))).to.eql(JSON.parse(saved));
    expect(loadPfsa(`\ufeff${saved.replaceAll("\n", "\r\n")}`).edges).to.eql(pfsa.edges);
  });

  it("reads back names that are keywords", () => {
    const pfsa = compile('eventually "true"', { exclusive: ["true", "false", "F"] });
    expect(loadPfsa(JSON.stringify(pfsa)).edges).to.eql(pfsa.edges);
  });

  it("refuses what is cut short, foreign or newer", () => {
    expect(refusal("bad-file", () => loadPfsa(saved.slice(0, 200)))).to.match(/not valid JSON/);
    expect(refusal("bad-file", () => loadPfsa("null"))).to.match(/not a saved automaton/);
    expect(refusal("bad-file", () => loadPfsa({ ...JSON.parse(saved), version: 2 }))).to.match(/upgrade/);
  });
});
