import { readFileSync } from "node:fs";
import { expect } from "chai";
import { learn, loadModel } from "../../src/index.ts";
import { accuracy, blobs, vocabulary } from "./blobs.ts";
import { record } from "./sensors.ts";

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

  it("segment as they did, at a fixed cost for each change", () => {
    const { frames } = record(["sit", "walk", "run", "sit"], { seed: 30 });
    const intervals = loadModel(loadModel(read("windows")).save()).segment(frames);
    expect(intervals.map(({ end, names }) => `${names} ${end}`)).to.eql(["sit 156", "walk 340", "run 548", "sit 712"]);
    for (const [i, p] of [0.992994, 0.975886, 0.986325, 0.99073].entries())
      expect(intervals[i].confidence).to.be.closeTo(p, 1e-5);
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
