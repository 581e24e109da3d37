import { readFileSync } from "node:fs";
import { expect } from "chai";
import { env, InferenceSession, Tensor } from "onnxruntime-web";
import { PbfReader } from "pbf";
import { layers } from "../src/autodiff/index.ts";
import { learn, loadModel } from "../src/index.ts";
import { framesFrom } from "../src/learn/model/intervals.ts";
import { predictorOf } from "../src/learn/model/runtime-model.ts";
import { schemeOf } from "../src/learn/model/scheme.ts";
import { scoredOf } from "../src/learn/model/scorer.ts";
import { toOnnx } from "../src/onnx/index.ts";
import { expectRefusal } from "./learn/blobs.ts";
import { KINDS, modelOf, rowsFor } from "./learn/model/zoo.ts";
import { record, recordings, vocabulary } from "./learn/sensors.ts";

env.wasm.numThreads = 1;

/** ONNX Runtime's JavaScript interface does not show a file's metadata, which is its field 14. */
function metadataOf(bytes) {
  const readEntry = (field, entry, pbf) => entry.splice(field - 1, 0, pbf.readString());
  const entries = new PbfReader(bytes).readFields((field, all, pbf) => {
    if (field === 14) all.push(pbf.readMessage(readEntry, []));
  }, []);
  return JSON.parse(Object.fromEntries(entries).tempograd);
}

/** Each step's names by plain Viterbi, from the file alone. */
function decode({ transitions, symbols }, { data, dims: [steps, width] }) {
  const names = Array.from({ length: steps }, () => []);
  for (const { states, edges } of transitions) {
    let best = [{ score: 0 }];
    for (let t = 0; t < steps; t++) {
      const next = Array(states).fill(undefined);
      for (const [from, to, symbol, logWeight] of edges) {
        const score = best[from]?.score + logWeight + data[t * width + symbol];
        if (score > (next[to]?.score ?? -Infinity)) next[to] = { score, symbol, before: best[from] };
      }
      best = next;
    }
    let path = best.filter(Boolean).reduce((a, b) => (b.score > a.score ? b : a));
    for (let t = steps - 1; t >= 0; t--, path = path.before) names[t].push(...symbols[path.symbol]);
  }
  return names;
}

function largestGap(found, wanted) {
  expect(found.length).to.equal(wanted.length);
  return wanted.reduce((most, x, i) => Math.max(most, Math.abs(x - found[i])), 0);
}

async function expectToMatch(model, rows) {
  const bytes = toOnnx(model);
  const session = await InferenceSession.create(bytes);
  const { probabilities, scores } = await session.run({ rows: new Tensor("float32", rows.data, rows.shape) });
  await session.release();
  const predicted = model.predict(rows);
  expect(probabilities.dims).to.eql(predicted.shape);
  expect(largestGap(probabilities.data, predicted.data)).to.be.below(1e-4);
  const predictor = predictorOf(model);
  const frames = framesFrom(predictor.classifier.design.preprocessor, rows);
  expect(largestGap(scores.data, scoredOf(predictor.classifier, schemeOf(predictor), frames).scores)).to.be.below(1e-4);

  const metadata = metadataOf(bytes);
  const { window, stride, pool } = metadata;
  const intervals = model.segment(rows);
  const wanted = Array.from({ length: scores.dims[0] }, (_, step) => {
    const row = step * pool * stride + Math.max(0, Math.ceil((window - stride) / 2));
    return intervals.find(({ end }) => row < end).names;
  });
  expect(decode(metadata, scores)).to.eql(wanted);
}

describe("a model in ONNX Runtime", () => {
  for (const [name, kind] of Object.entries(KINDS)) {
    it(`predicts, scores and segments alike for ${name}`, () => expectToMatch(modelOf(kind), rowsFor(kind)));
  }

  it("does so for format version 1, for one window alone, for wild values and for a pure tone", async () => {
    const old = loadModel(readFileSync("test/learn/fixtures/model-1.safetensors"));
    await expectToMatch(old, rowsFor({ rowShape: [4] }));
    const sound = modelOf(KINDS.sound);
    await expectToMatch(sound, rowsFor({ ...KINDS.sound, length: 200 }));
    await expectToMatch(sound, {
      data: new Float32Array(4000).map((_, i) => Math.sin(0.1 * (i >> 1))),
      shape: [2000, 2],
    });
    const wild = rowsFor({});
    await expectToMatch(modelOf(KINDS["single rows"]), { ...wild, data: wild.data.map((x) => x ** 15) });
  });

  it("does so for a trained model", async () => {
    const { frames } = record(["sit", "run", "walk"], { seed: 8 });
    const rows = { data: Float32Array.from(frames.flat()), shape: [frames.length, 2] };
    await expectToMatch(await learn(recordings(), { vocabulary, window: 32 }), rows);
  });

  it("is refused for a user's own network, and for what is no model", async () => {
    await expectRefusal(() => toOnnx(modelOf({ own: layers.dense(3) })), "bad-use", /your own code/);
    await expectRefusal(() => toOnnx(new Uint8Array(3)), "bad-use", /must be a model/);
  });
});
