import { expect } from "chai";
import { layers, reshape } from "../../../src/autodiff/index.ts";
import { diagnose, learn } from "../../../src/index.ts";
import { failure } from "../blobs.ts";

describe("a symmetry of the claims", () => {
  const groups = [{ exclusive: ["a", "b"] }, { exclusive: ["c", "d"] }];
  const examples = [
    {
      frames: [
        [[1], [0]],
        [[0], [1]],
      ],
      satisfies: "F a & F b & phases(c, d)",
    },
    { frames: [[[0], [0]]], satisfies: "G d" },
  ];
  const dense = layers.dense(2);
  const shared = {
    init: (_, random) => dense.init([1], random),
    apply: (weights, x) => reshape(dense.apply(weights, x), [-1, 4]),
  };

  it("is raised before training, and refused after it unless you insist", async () => {
    const events = [];
    const options = {
      vocabulary: groups,
      onFinding: ({ code }) => events.push(code),
      onProgress: () => events.push("epoch"),
    };
    expect((await failure(() => learn(examples, options))).code).to.equal("undetermined");
    expect(events.slice(0, 2)).to.eql(["swappable", "epoch"]);
    expect((await learn(examples, { ...options, insist: true })).report.verdict).to.equal("undetermined");
  });

  it("is only a note if the network shares those names' weights", async () => {
    const severityUnder = async (network) =>
      (await diagnose(examples, { vocabulary: groups, network })).findings[0].severity;
    expect(await severityUnder(shared)).to.equal("note");
    expect(await severityUnder(layers.sequential(layers.flatten(), layers.dense(4)))).to.equal("fatal");
  });
});
