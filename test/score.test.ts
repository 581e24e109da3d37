import { expect } from "chai";
import ndarray from "ndarray";
import { TempogradError } from "../src/errors.ts";
import { score } from "../src/score.ts";

const vocabulary = [{ independent: ["a"] }, { exclusive: ["x", "y"] }];
const claims = { satisfies: "F(a & x)" };
const logits = [
  [0.5, 1, -1],
  [-2, 0, 3],
];
const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const logP = Math.log(1 - (1 - sigmoid(0.5) * sigmoid(2)) * (1 - sigmoid(-2) * sigmoid(-3)));

function expectRefusal(options, code, text) {
  expect(() => score({ vocabulary, claims, ...options }))
    .to.throw(TempogradError, text)
    .with.property("code", code);
}

describe("score", () => {
  it("takes every form of array, and leaves it as it was", () => {
    const data = Float64Array.from(logits.flat());
    const transposed = ndarray(Float64Array.of(0.5, -2, 1, 0, -1, 3), [3, 2]).transpose(1, 0);
    for (const form of [logits, [logits], { data, shape: [2, 3] }, transposed]) {
      expect(score({ vocabulary, claims, logits: form, gradient: true }).logP[0]).to.be.closeTo(logP, 1e-14);
    }
    expect([...data]).to.eql(logits.flat());
  });

  it("takes its precision from the input, and gives results that later calls leave alone", () => {
    const single = { data: Float32Array.from(logits.flat()), shape: [1, 2, 3] };
    const first = score({ vocabulary, claims, logits: single, gradient: true });
    const kept = [...first.logP, ...first.gradient.data];
    expect(first.logP).to.be.instanceOf(Float32Array);
    expect(first.gradient.shape).to.eql([1, 2, 3]);
    expect(score({ vocabulary, claims, logits: single, precision: "f64" })).to.have.keys("logP");
    score({ vocabulary, claims: { violates: "F a" }, logits: single, gradient: true });
    expect([...first.logP, ...first.gradient.data]).to.eql(kept);
  });

  it("takes trajectories back to back, or padded with anything", () => {
    const lengths = [1, 2];
    const ragged = score({ vocabulary, claims, logits: [logits[0], ...logits], lengths, gradient: true });
    const padded = score({ vocabulary, claims, logits: [[logits[0], [NaN, Infinity, 0]], logits], lengths });
    expect(ragged.logP).to.eql(padded.logP);
    expect(ragged.logP[1]).to.be.closeTo(logP, 1e-14);
  });

  it("gives an impossible claim −∞ and no gradient, and leaves the rest of the batch alone", () => {
    const mixed = [{ satisfies: "x & y" }, claims, { satisfies: "X X a" }, { completes: "G a" }];
    const result = score({ vocabulary, claims: mixed, logits: mixed.map(() => logits), gradient: true });
    const alone = score({ vocabulary, claims, logits, gradient: true });
    expect([...result.logP]).to.eql([-Infinity, alone.logP[0], -Infinity, -Infinity]);
    expect([...result.gradient.data]).to.eql([...Array(6).fill(0), ...alone.gradient.data, ...Array(12).fill(0)]);
  });

  it("scores claims that read no proposition", () => {
    const constant = [{ satisfies: "true" }, { satisfies: "X last" }, { completes: "G_0.25 true" }];
    const result = score({ vocabulary, claims: constant, logits: constant.map(() => logits), gradient: true });
    expect([...result.logP]).to.eql([0, 0, -Infinity]);
    expect([...result.gradient.data]).to.eql(Array(18).fill(0));
  });

  it("names the place of a bad number, even in a column that the claim ignores", () => {
    const withEntry = (x) => [logits, [logits[0], [0, 0, x]]];
    const place = "logits[1, 1, 2] (trajectory 1, step 1) is";
    expectRefusal({ logits: withEntry(NaN), claims: { satisfies: "F a" } }, "bad-value", `${place} NaN`);
    expectRefusal({ logits: withEntry(NaN), claims: { satisfies: "false" } }, "bad-value", `${place} NaN`);
    expectRefusal({ logits: withEntry(-Infinity) }, "bad-value", "or pass probs");
    expectRefusal({ logits: withEntry(1e39), precision: "f32" }, "bad-value", "too large for f32");
    expectRefusal({ logits: withEntry(NaN).flat(), lengths: [1, 3] }, "bad-value", "[3, 2] (trajectory 1, step 2)");
    expectRefusal({ probs: [[1.5, 0.5, 0.5]] }, "bad-value", "probs[0, 0] (trajectory 0, step 0) is 1.5");
    expectRefusal({ probs: [[0.5, -0.1, 1.1]] }, "bad-value", "probs[0, 1] (trajectory 0, step 0) is -0.1");
    expectRefusal({ probs: [[0.5, 0.5, 0.6]] }, "bad-value", "probs[0, 1…2] (trajectory 0, step 0) sum to 1.1");
  });

  it("refuses options that do not fit together", () => {
    expectRefusal({}, "bad-option", "either logits or probs");
    expectRefusal({ logits, probs: logits }, "bad-option", "exactly one");
    expectRefusal({ logits, gradients: true }, "bad-option", 'Did you mean "gradient"?');
    expectRefusal({ logits, gradient: "yes" }, "bad-option", "true or false");
    expectRefusal({ logits, precision: "f16" }, "bad-option", "precision");
    expectRefusal({ logits, backend: "wasm" }, "bad-option", "CPU back end");
    expectRefusal({ logits: [] }, "empty", "at least one step");
    expectRefusal({ logits: [[0, 0]] }, "bad-shape", "[steps, 3]");
    expectRefusal({ logits: [logits, logits], lengths: [2] }, "bad-shape", "each of the 2 trajectories");
    expectRefusal({ logits: [logits, logits], lengths: [2, 3] }, "bad-value", "trajectory 1");
    expectRefusal({ logits: [logits, logits], lengths: [2, 0] }, "empty", "trajectory 1");
    expectRefusal({ logits: [logits, logits], claims: [claims] }, "bad-shape", "1 claims for 2 trajectories");
    expectRefusal({ logits: [logits, logits], claims: [claims, { violates: "F z" }] }, "unknown-name", "trajectory 1");
  });
});
