import { expect } from "chai";
import * as layers from "../../src/autodiff/layers.ts";
import { learn } from "../../src/index.ts";
import { wasm } from "../../src/kernels/wasm/backend.ts";
import { Random } from "../../src/random.ts";
import { accuracy, blobs, failure, NAMES, vocabulary } from "./blobs.ts";

describe("learn", () => {
  const { examples, test } = blobs();

  for (const kind of ["exclusive", "independent", "joint"]) {
    it(`learns a vocabulary that is ${kind}`, async () => {
      expect(accuracy(await learn(examples, { vocabulary: { [kind]: NAMES } }), test)).to.be.above(0.95);
    });
  }

  it("learns a vocabulary of several groups", async () => {
    const groups = [{ independent: ["a"] }, { joint: ["b", "c"] }];
    expect(accuracy(await learn(examples, { vocabulary: groups }), test)).to.be.above(0.95);
  });

  for (const [name, options] of Object.entries({
    "a linear network": { network: "linear" },
    "the user's network": { network: layers.sequential(layers.dense(16, { activation: "tanh" }), layers.dense(3)) },
    "the plain likelihood": { objective: "likelihood" },
    "one trajectory a step": { batchSize: 1, epochs: 6 },
  })) {
    it(`learns with ${name}`, async () => {
      expect(accuracy(await learn(examples, { vocabulary, ...options }), test)).to.be.above(0.95);
    });
  }

  it("gives the same predictions whatever each feature's unit and offset", async () => {
    const odd = blobs({ unit: (x, feature) => x * [1e-9, 255, 1e60, 1][feature] + [0, 1e9, 0, -40][feature] });
    const [plain, other] = await Promise.all([examples, odd.examples].map((e) => learn(e, { vocabulary, epochs: 5 })));
    const expected = plain.predict(test.frames).data;
    for (const [i, p] of other.predict(odd.test.frames).data.entries()) expect(p).to.be.closeTo(expected[i], 0.01);
  });

  it("finds the few features that matter among many that do not", async () => {
    const random = new Random(1);
    const widen = (frames) => frames.map((frame) => [...frame, ...Array.from({ length: 96 }, () => random.normal())]);
    const wide = examples.map((example) => ({ ...example, frames: widen(example.frames) }));
    const model = await learn(wide, { vocabulary });
    expect(accuracy(model, { ...test, frames: widen(test.frames) })).to.be.above(0.95);
  });

  it("does not memorise the frames that a claim leaves open, among hundreds of noisy features", async () => {
    const random = new Random(1);
    const frame = (name) => Array.from({ length: 256 }, (_, i) => random.normal() + (NAMES[i % 3] === name ? 0.6 : 0));
    const ordered = Array.from({ length: 60 }, (_, i) => {
      const [first, last] = i % 2 ? ["a", "b"] : ["b", "a"];
      const some = (name) => Array.from({ length: 9 }, () => random.pick([name, "c"]));
      return { frames: [...some(last), first, ...some(first), last].map(frame), completes: `F(${first} & F ${last})` };
    });
    const model = await learn(ordered, { vocabulary });
    expect(accuracy(model, { ...test, frames: test.labels.map(frame) })).to.be.above(0.95);
  });

  it("learns in spite of a code for missing readings", async () => {
    const random = new Random(1);
    const coded = blobs({ count: 96, unit: (x) => (random.uniform() < 0.02 ? -9999 : x) });
    expect(accuracy(await learn(coded.examples, { vocabulary }), test)).to.be.above(0.95);
  });

  it("learns independent names from a G with an expiry, also where some have lapsed", async () => {
    const random = new Random(1);
    const pick = (names) => test.frames[3 * random.below(100) + NAMES.indexOf(random.pick(names))];
    const always = Array.from({ length: 90 }, (_, i) => {
      const pair = NAMES.toSpliced(i % 3, 1);
      const frames = Array.from({ length: 30 }, (_, t) => pick(i % 10 === 0 && t > 10 ? NAMES : pair));
      return { frames, satisfies: `G_0.01(${pair.join(" | ")})` };
    });
    const model = await learn(always, { vocabulary: { independent: NAMES } });
    expect(accuracy(model, blobs({ seed: 2 }).test)).to.be.above(0.95);
  });

  it("takes a claim that only an expiry can meet", async () => {
    const lapsed = { frames: test.frames.slice(0, 2), satisfies: "G_0.5 a & X b" };
    expect(accuracy(await learn([...examples, lapsed], { vocabulary }), test)).to.be.above(0.95);
  });

  it("gives the same bytes for the same seed, however the examples come", async () => {
    const save = async (given, options) => (await learn(given, { vocabulary, epochs: 5, seed: 7, ...options })).save();
    async function* lazily() {
      for (const example of examples) yield { ...example, frames: async () => example.frames };
    }
    const first = await save(examples);
    expect(await save(lazily())).to.eql(first);
    expect(await save(examples, { threads: 2 })).to.eql(first);
    expect(await save(examples, { seed: 8 })).not.to.eql(first);
  });

  it("reads only the loss at each step of an asynchronous back end, and closes its devices", async () => {
    const reads = [];
    let open = 0;
    const backend = {
      name: "slow",
      open(options) {
        const device = wasm.open(options);
        const [read, dispose] = [device.read.bind(device), device.dispose.bind(device)];
        open++;
        device.read = async (array) => reads.push(array.length) && read(array);
        device.dispose = () => open-- && dispose();
        return device;
      },
    };
    const model = await learn(examples, { vocabulary, epochs: 20, backend });
    expect(model.save()).to.eql((await learn(examples, { vocabulary, epochs: 20 })).save());
    expect(reads.filter((length) => length === 1).length).to.be.at.least(model.history.at(-1).step);
    expect(reads.filter((length) => length > 1).length).to.be.below(20);
    expect(open).to.equal(0);
  });

  it("learns from labelled frames alone, and from a few that settle what the claims leave open", async () => {
    const { test: labelled } = blobs({ seed: 2 });
    expect(accuracy(await learn([labelled], { vocabulary }), test)).to.be.above(0.95);
    const aboutA = examples.filter(({ completes }) => completes === "F a");
    const few = { ...labelled, labels: labelled.labels.map((name, t) => (t < 30 && name !== "a" ? name : null)) };
    expect(accuracy(await learn([...aboutA, few], { vocabulary }), test)).to.be.above(0.9);
  });

  it("reports each epoch, and stops by itself once the loss is flat", async () => {
    const seen = [];
    const { history } = await learn(examples, { vocabulary, onProgress: (progress) => seen.push(progress) });
    expect(seen.map(({ epochs, ...epoch }) => epoch)).to.eql(history);
    expect(seen[0].epochs).to.equal(undefined);
    expect(seen.at(-1).epochs).to.equal(history.length).and.be.below(200);
    expect(history.at(-1).loss).to.be.below(history[0].loss);
  });

  it("names its stages around the epochs, and no alignment where the runs are short", async () => {
    const seen = [];
    const onProgress = ({ epoch }) => seen.push(epoch);
    await learn(examples, { vocabulary, epochs: 2, onStage: (stage) => seen.push(stage), onProgress });
    expect(seen).to.eql(["training", 1, 2, "checking"]);
  });

  it("keeps the weights that fit the validation examples best", async () => {
    // These contradict the training examples, so the first epoch is the best.
    const validation = examples.map((example, i) => ({ ...example, completes: `F ${NAMES[(i + 1) % 3]}` }));
    const options = { vocabulary, validation, epochs: 8, objective: "likelihood", learningRate: 1e-3 };
    const model = await learn(examples, options);
    const losses = model.history.map(({ validationLoss }) => validationLoss);
    expect(losses.at(-1)).to.be.above(losses[0]);
    expect(-(await model.evaluate(validation)).claims.meanLogP).to.be.closeTo(Math.min(...losses), 1e-3);
  });

  it("lets a timer run, and stops with the reason of its signal", async () => {
    const signal = AbortSignal.timeout(30);
    expect(await failure(() => learn(examples, { vocabulary, epochs: 1e9, signal }))).to.equal(signal.reason);
  });
});
