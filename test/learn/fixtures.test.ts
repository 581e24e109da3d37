import { readFileSync } from "node:fs";
import { expect } from "chai";
import { learn, loadModel } from "../../src/index.ts";
import { accuracy, blobs, vocabulary } from "./blobs.ts";

describe("files of format version 1", () => {
  const read = (name) => readFileSync(`test/learn/fixtures/${name}-1.safetensors`);

  it("open as a model that predicts what NumPy computes from the same tensors", () => {
    const model = loadModel(read("model"));
    const { data } = model.predict([[2, 2, 1, 0]]);
    for (const [i, p] of [0.47712772, 0.2621887, 0.26068358].entries()) expect(data[i]).to.be.closeTo(p, 1e-6);
    expect(model.metadata).to.eql({ unit: "cm" });
    expect(model.history).to.have.length(12);
    expect(model.report.verdict).to.equal("sound");
  });

  it("resume from the weights of a checkpoint", async () => {
    const { examples, test } = blobs();
    const epochs = [];
    const options = { vocabulary, network: "linear", epochs: 6, batchSize: 8, learningRate: 0.1 };
    const onProgress = ({ epoch }) => epochs.push(epoch);
    const model = await learn(examples, { ...options, resume: read("checkpoint"), onProgress });
    const afresh = await learn(examples, options);
    expect(epochs).to.have.length(6);
    expect(model.history[0].loss).to.be.below(afresh.history[1].loss);
    expect(accuracy(model, test)).to.be.above(0.95);
  });
});
