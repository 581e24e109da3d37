import { expect } from "chai";
import { resolveVocabulary } from "../../src/automata/vocabulary.ts";
import { lowerClaim, whyImpossible } from "../../src/gltl/claim.ts";

const names = Array.from({ length: 1000 }, (_, i) => `c${i}`);
const classes = resolveVocabulary({ exclusive: names });

describe("lowerClaim", () => {
  const graphOf = (claim) => lowerClaim(claim, classes).program.graph;

  it("shares one graph between formulas that are equal up to renaming", () => {
    expect(graphOf({ completes: "F_0.1(c1 & F c2)" })).to.equal(graphOf({ completes: "◇_0.1 (c700 ∧ ◇c3)" }));
    expect(graphOf({ completes: "F_0.1(c1 & F c2)" }).key).not.to.equal(graphOf({ completes: "F_0.2(c1 & F c2)" }).key);
  });

  it("pays nothing for classes that it cannot tell apart", () => {
    expect([...graphOf({ satisfies: "F(c1 & F c2)" }).cellCounts]).to.eql([3]);
    expect([...graphOf({ satisfies: `G !(${names.slice(500).join(" | ")})` }).cellCounts]).to.eql([2]);
  });

  it("trims dead states", () => {
    const stateCounts = ["satisfies", "violates", "completes"].map((kind) => graphOf({ [kind]: "G !c1" }).stateCount);
    expect(stateCounts).to.eql([1, 2, 0]);
  });
});

describe("whyImpossible", () => {
  const why = (claim, length) =>
    whyImpossible(lowerClaim(claim, resolveVocabulary({ exclusive: ["a", "b", "c"] })), length);

  it("is silent when some labelling meets the claim", () => {
    expect(why({ satisfies: "phases(a, b, c)" }, 3)).to.be.undefined;
    expect(why({ completes: "G_0.01 a" }, 1_000_000)).to.be.undefined;
    expect(why({ completes: "true" }, 1)).to.be.undefined;
  });

  it("gives the reason otherwise", () => {
    expect(why({ satisfies: "phases(a, b, c)" }, 2)).to.match(/too short. It needs at least 3 steps/);
    expect(why({ completes: "F[0..4] a" }, 9)).to.match(/too long. It can have at most 5 steps/);
    expect(why({ completes: "true" }, 2)).to.match(/at most 1 step\./);
    expect(why({ satisfies: "a & G(a -> X b) & G(b -> WX a)" }, 5)).to.match(/nearest lengths .* 4 and 6/);
    expect(why({ completes: "G !a & F b" }, 5)).to.match(
      /never becomes certain.*completes: !a U b, or claim satisfies/,
    );
    expect(why({ satisfies: "F(a & b)" }, 5)).to.match(/no trajectory satisfies/);
    expect(why({ violates: "G(a | b | c)" }, 5)).to.match(/every trajectory satisfies/);
  });
});
