import { expect } from "chai";
import fc from "fast-check";
import { CLAIM_KINDS } from "../src/automata/lower.ts";
import { compile, loadPfsa } from "../src/gltl/public.ts";
import { score } from "../src/score.ts";
import { formulas, logits, vocabularies } from "../src/testing/index.ts";
import { refusal } from "./gltl/refusal.ts";

/** The same automaton, under a limit that lowering it must pass. */
function unlowerable(pfsa) {
  const copy = loadPfsa(JSON.stringify(pfsa));
  const roomy = copy.source.budget;
  copy.source.budget = () => {
    copy.source.budget = roomy;
    return compile("a", undefined, { limits: { edges: 1, work: 999 } }).source.budget();
  };
  return copy;
}

describe("score, on automata with too many edges for the kernels", () => {
  it("agrees with the kernels", () => {
    const frames = vocabularies().chain((vocabulary) =>
      fc.tuple(fc.constant(vocabulary), logits(vocabulary, { most: 40 })),
    );
    const agrees = fc.property(
      formulas(),
      frames,
      fc.constantFrom(...CLAIM_KINDS),
      (formula, [vocabulary, rows], kind) => {
        const pfsa = compile(formula, vocabulary);
        // Probabilities with exact zeros, in groups that sum to a little more than 1.
        const probs = rows.map((row) =>
          pfsa.vocabulary.layout.variables.flatMap(({ column, size, kind }) => {
            if (kind === "sigmoid") return [Math.max(0, row[column] / 40)];
            const odds = row.slice(column, column + size).map((logit, value) => Math.max(value === 0 ? 1 : 0, logit));
            return odds.map((odd) => (1.0005 * odd) / odds.reduce((a, b) => a + b));
          }),
        );
        for (const input of [{ logits: rows }, { probs }]) {
          const [got, wanted] = [unlowerable(pfsa), pfsa].map((one) =>
            score({ vocabulary, claims: { [kind]: one }, ...input, gradient: true }),
          );
          const [numbers, expected] = [got, wanted].map(({ logP, gradient }) => [
            Math.max(logP[0], -1e300),
            ...gradient.data,
          ]);
          for (const [i, x] of expected.entries()) expect(numbers[i]).to.be.closeTo(x, 1e-8 * Math.max(1, Math.abs(x)));
        }
      },
    );
    fc.assert(agrees, { seed: 1, numRuns: 300 });
  });

  it("scores fifteen independent goals, beside a small claim", () => {
    const names = Array.from({ length: 15 }, (_, i) => `p${i}`);
    const goals = {
      satisfies: `G p0 & ${names
        .slice(1)
        .map((name) => `F ${name}`)
        .join(" & ")}`,
    };
    const options = { vocabulary: { independent: names }, claims: [{ satisfies: "p0" }, goals], lengths: [1, 3] };
    const { logP, gradient } = score({ ...options, probs: Array(4).fill(Array(15).fill(0.5)), gradient: true });
    expect(logP[0]).to.be.closeTo(Math.log(0.5), 1e-12);
    expect(logP[1]).to.be.closeTo(3 * Math.log(0.5) + 14 * Math.log(7 / 8), 1e-12);
    expect(gradient.get(2, 0)).to.be.closeTo(2, 1e-12);
    expect(gradient.get(3, 9)).to.be.closeTo(2 / 7, 1e-12);
    refusal("bad-value", () => score({ ...options, logits: [0, 0, 0, Number.NaN].map((x) => Array(15).fill(x)) }));
  });
});
