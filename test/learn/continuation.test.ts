import { readFileSync } from "node:fs";
import { expect } from "chai";
import { flattenTree } from "../../src/autodiff/index.ts";
import { learn, loadModel } from "../../src/index.ts";
import { predictorOf } from "../../src/learn/model/runtime-model.ts";
import { expectRefusal } from "./blobs.ts";
import { KINDS, modelOf, rowsFor } from "./model/zoo.ts";
import { accuracyOn, record, recordings, vocabulary } from "./sensors.ts";

describe("learning from an earlier model", () => {
  const claimed = (order, seed) => ({ frames: record(order, { seed }).frames, satisfies: `phases(${order})` });
  const test = record(["sit", "walk", "run"], { seed: 20 });
  let earlier: Awaited<ReturnType<typeof learn>>;
  before(async () => {
    const examples = [claimed(["walk", "sit"], 1), claimed(["sit", "walk"], 2), claimed(["walk", "sit", "walk"], 3)];
    earlier = await learn(examples, {
      vocabulary: { exclusive: ["sit", "walk"] },
      window: 16,
      metadata: { unit: "g" },
    });
  });

  it("adds a name, in any place, and keeps the preprocessing and the earlier model as they were", async () => {
    const saved = earlier.save();
    const model = await learn(recordings(), { from: earlier, vocabulary });
    expect(await accuracyOn(model, test)).to.be.above(0.9);
    expect(model.inputs(test.frames).data).to.eql(earlier.inputs(test.frames).data);
    expect([model.plan.start.value, model.metadata]).to.eql(["the earlier model", { unit: "g" }]);
    expect(
      loadModel(model.save())
        .segment(test.frames)
        .map(({ names }) => `${names}`),
    ).to.eql(["sit", "walk", "run"]);
    expect(earlier.save()).to.eql(saved);
  });

  it("learns from claims that could not tell the names apart alone", async () => {
    const examples = [4, 5, 6].map((seed) => ({
      frames: record(["walk", "sit"], { seed }).frames,
      satisfies: "F walk & F sit",
    }));
    await expectRefusal(
      () => learn(examples, { vocabulary: earlier.vocabulary, window: 16 }),
      "undetermined",
      /Swapping/,
    );
    expect(
      await accuracyOn(await learn(examples, { from: earlier }), record(["sit", "walk"], { seed: 21 })),
    ).to.be.above(0.9);
  });

  it("keeps the earlier experts beside the new ones when the names are the same", async () => {
    const model = loadModel((await learn([claimed(["sit", "walk", "sit"], 7)], { from: earlier })).save());
    const [before, after] = [earlier, model].map((one) => predictorOf(one).decoder.experts);
    expect(after.embedding.scaling).to.eql(before.embedding.scaling);
    expect(after.network.hidden.bias.data.slice(0, before.network.hidden.bias.size)).to.eql(
      before.network.hidden.bias.data,
    );
    expect(model.segment(record(["walk", "sit"], { seed: 22 }).frames).map(({ names }) => `${names}`)).to.eql([
      "walk",
      "sit",
    ]);
  });

  it("begins with the earlier model's logits for the old names, in every kind of group", async () => {
    const kind = { vocabulary: KINDS["a fixed cost"].vocabulary };
    const [from, frames] = [modelOf(kind), rowsFor({ length: 2 })];
    const wider = [{ independent: ["x", "c"] }, { joint: ["e", "y", "d"] }, { exclusive: ["b", "a"] }];
    const options = { from, vocabulary: wider, epochs: 1, learningRate: 1e-12, insist: true };
    const model = await learn(
      [
        {
          frames,
          labels: [
            ["a", "c"],
            ["b", "d", "e"],
          ],
        },
      ],
      options,
    );
    const [before, after] = [from, model].map((one) => one.predict(frames));
    for (const [i, name] of from.names.entries())
      expect(after.get(0, model.names.indexOf(name))).to.be.closeTo(before.get(0, i), 1e-5);
  });

  it("refuses to forget a class in silence, or to change what it keeps", async () => {
    const from = loadModel(readFileSync("test/learn/fixtures/model-1.safetensors"));
    const examples = [
      {
        frames: [
          [6, 0, 0, 0],
          [0, 6, 0, 0],
        ],
        labels: ["a", "b"],
      },
    ];
    await expectRefusal(() => learn(examples, { from }), "undetermined", /never show "c"/);
    await expectRefusal(() => learn(examples, { from, window: 2 }), "bad-option", /earlier model's is 1/);
    await expectRefusal(
      () => learn(examples, { from, vocabulary: { exclusive: ["a", "b"] } }),
      "bad-option",
      /must keep/,
    );
    await expectRefusal(() => learn(examples, { from: earlier }), "bad-shape", /\[steps, 2\]/);
    await expectRefusal(() => learn(examples, { from: from.save() }), "bad-option", /must be a model/);
  });

  it("gives its network, and a copy of its parameters", () => {
    const logits = earlier.logits(test.frames).data;
    const parameters = earlier.parameters();
    expect(earlier.network.apply(parameters, earlier.inputs(test.frames)).data).to.eql(logits);
    for (const { data } of Object.values(flattenTree(parameters))) data.fill(0);
    expect(loadModel(earlier.save()).logits(test.frames).data).to.eql(logits);
  });
});
