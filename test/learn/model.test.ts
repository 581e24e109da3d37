import { expect } from "chai";
import fc from "fast-check";
import * as layers from "../../src/autodiff/layers.ts";
import { learn, loadModel, type Model, score, TempogradError } from "../../src/index.ts";
import { accuracy, blobs, expectRefusal, vocabulary } from "./blobs.ts";

describe("a model", () => {
  const { examples, test } = blobs();
  let model: Model;
  before(async () => {
    model = await learn(examples, { vocabulary, epochs: 3, learningRate: 5e-4, metadata: { columns: ["x", "é"] } });
  });

  it("predicts what score gives each proposition, and classifies by the likeliest symbol", async () => {
    const groups = [{ joint: ["a", "b"] }, { independent: ["c"] }, { exclusive: ["d", "e"] }];
    const pinned = { frames: test.frames, labels: test.labels.map((name) => [name, name === "a" ? "d" : "e"]) };
    const mixed = await learn([pinned], { vocabulary: groups, epochs: 2 });
    const frames = test.frames.slice(0, 12);
    const [predicted, classified] = [mixed.predict(frames), mixed.classify(frames)];
    expect(predicted.shape).to.eql([12, 5]);
    for (const [t, frame] of frames.entries()) {
      const logits = mixed.logits([frame]);
      const chance = (satisfies) => Math.exp(score({ vocabulary: groups, claims: { satisfies }, logits }).logP[0]);
      for (const [i, name] of mixed.names.entries()) expect(predicted.get(t, i)).to.be.closeTo(chance(name), 1e-5);
      const symbol = (names) => mixed.names.map((name) => (names.includes(name) ? name : `!${name}`)).join(" & ");
      for (const other of classified) expect(chance(symbol(classified[t]))).to.be.at.least(chance(symbol(other)));
    }
  });

  it("gives a frame the same prediction alone and among thousands", () => {
    const many = model.predict(Array.from({ length: 2500 }, (_, t) => test.frames[t % 300]));
    expect(many.get(2407, 1)).to.be.closeTo(model.predict([test.frames[7]]).get(0, 1), 1e-6);
    expect(model.predict([]).shape).to.eql([0, 3]);
  });

  it("refuses frames that it cannot read", async () => {
    await expectRefusal(() => model.predict([1, 2, 3, 4]), "bad-shape", /Wrap a single frame/);
    await expectRefusal(() => model.classify([[1, 2, NaN, 4]]), "bad-value", /frames\[0, 2\]/);
  });

  it("evaluates claims and labels", async () => {
    const { claims, labels } = await model.evaluate([test, ...examples]);
    const { frames, completes } = examples[4];
    const { logP } = score({ vocabulary, claims: { completes }, logits: model.logits(frames) });
    expect(claims.examples[4].index).to.equal(5);
    expect(claims.examples[4].logP).to.be.closeTo(logP[0], 1e-4);
    expect(labels.accuracy).to.equal(accuracy(model, test));
    const mistaken = model.classify(test.frames).filter(([name], t) => test.labels[t] === "b" && name === "c");
    expect(labels.confusion[1][2]).to.equal(mistaken.length);
  });

  it("weighs each true symbol alike in its balanced accuracy", async () => {
    const [[given]] = model.classify([test.frames[0]]);
    const wrong = given === "a" ? "b" : "a";
    const { labels } = await model.evaluate([
      { frames: Array(5).fill(test.frames[0]), labels: [given, given, null, given, wrong] },
    ]);
    expect(labels).to.deep.include({ count: 4, accuracy: 0.75, balancedAccuracy: 0.5 });
  });

  it("opens again whole", () => {
    const opened = loadModel(model.save());
    expect(opened.predict(test.frames).data).to.eql(model.predict(test.frames).data);
    expect(opened.metadata).to.eql({ columns: ["x", "é"] });
    expect(opened.save()).to.eql(model.save());
  });

  it("needs the user's own network to open", async () => {
    const network = layers.dense(3);
    const own = await learn(examples, { vocabulary, network, normalize: false });
    expect(loadModel(own.save(), { network }).predict(test.frames).data).to.eql(own.predict(test.frames).data);
    await expectRefusal(() => loadModel(own.save()), "bad-use", /\{ network \}/);
    await expectRefusal(() => loadModel(own.save(), { network: layers.dense(4) }), "bad-use", /same/);
  });

  it("refuses a file that is cut short or from a later release", async () => {
    const bytes = model.save();
    for (const length of [0, 5, 100, bytes.length - 1]) {
      await expectRefusal(() => loadModel(bytes.subarray(0, length)), "bad-file", /./);
    }
    const later = Buffer.from(
      Buffer.from(bytes).toString("latin1").replace('"version":"2"', '"version":"7"'),
      "latin1",
    );
    await expectRefusal(() => loadModel(later), "bad-file", /version "7".*Upgrade/);
  });

  it("refuses a file with any one bit flipped", () => {
    const bytes = model.save();
    const headerEnd = 8 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
    const places = fc.oneof(fc.nat(headerEnd), fc.nat(bytes.length - 1));
    const property = fc.property(places, fc.nat(7), (at, bit) => {
      expect(() => loadModel(bytes.with(at, bytes[at] ^ (1 << bit)))).to.throw(TempogradError);
    });
    fc.assert(property, { seed: 1, numRuns: 400 });
  });

  it("scores a claim on a new recording as the function score does", () => {
    const claims = { violates: "F(a & X b)" };
    const frames = test.frames.slice(1, 4);
    const { logP } = score({ vocabulary, claims, logits: model.logits(frames) });
    expect(model.score(frames, claims)).to.be.closeTo(logP[0], 1e-5);
  });
});
