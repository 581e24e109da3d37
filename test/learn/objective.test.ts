import { expect } from "chai";
import { adam, layers, mean, neg } from "../../src/autodiff/index.ts";
import { learn, objective, score } from "../../src/index.ts";
import { Random } from "../../src/random.ts";
import { blobs, NAMES, vocabulary } from "./blobs.ts";

describe("the objective", () => {
  it("is the plain likelihood for examples for and against one formula", async () => {
    const examples = blobs().examples.map(({ frames, completes }) => ({
      frames: frames.slice(-1),
      [completes === "F a" ? "satisfies" : "violates"]: "F a",
    }));
    const model = await learn(examples, { vocabulary: { independent: ["a"] } });
    expect(model.plan.objective.value).to.equal("likelihood");
  });

  it("follows its formula, on a padded batch", () => {
    const random = new Random(1);
    const logits = Array.from({ length: 2 }, () => Array.from({ length: 3 }, () => NAMES.map(() => random.normal())));
    const batch = { vocabulary, claims: [{ satisfies: "F a" }, { satisfies: "phases(b, c)" }], lengths: [2, 3] };
    const rows = logits
      .flatMap((own, b) => own.slice(0, batch.lengths[b]))
      .map((row) => row.map((x) => Math.exp(x) / row.reduce((sum, y) => sum + Math.exp(y), 0)));
    const q = NAMES.map((_, k) => rows.reduce((sum, row) => sum + row[k], 0) / 5);
    const [own, chance] = [{ logits }, { probs: Array(5).fill(q) }].map((input) => score({ ...batch, ...input }).logP);
    for (const [b, value] of objective({ ...batch, logits }).data.entries()) {
      expect(value).to.be.closeTo(own[b] - 0.9 * chance[b] - 0.3 * Math.exp(chance[b]), 1e-9);
    }
  });

  it("trains a user's own loop", () => {
    const { examples, test } = blobs();
    const network = layers.dense(3);
    const batch = {
      vocabulary,
      claims: examples.map(({ completes }) => ({ completes })),
      lengths: examples.map(({ frames }) => frames.length),
    };
    const optimiser = adam(network.init([4], new Random(1)), { learningRate: 0.05 });
    const frames = examples.flatMap((example) => example.frames);
    for (let step = 0; step < 60; step++)
      optimiser.step((weights) => neg(mean(objective({ ...batch, logits: network.apply(weights, frames) }))));
    const { data } = network.apply(optimiser.parameters(), test.frames.slice(0, 3));
    expect([0, 1, 2].map((t) => data.indexOf(Math.max(...data.subarray(3 * t, 3 * t + 3))) % 3)).to.eql([0, 1, 2]);
  });
});
