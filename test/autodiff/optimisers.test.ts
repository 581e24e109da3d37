import { expect } from "chai";
import * as ad from "../../src/autodiff/index.ts";
import { reference } from "../../src/reference.ts";
import { expectClose } from "../kernels/suite.ts";
import { delayed } from "./backends.ts";

const { layers } = ad;
const quartic = (x) => ad.sum(ad.pow(x, 4));
const START = [1, -2, 0.5];
const ADAMW = [0.4704512977003806, -1.3479757460286956, 0.0761266159400821];
const SGD = [0.5867436942048694, 0.1780459833991768, 0.4385880590026927];

async function descend(optimiser, steps, loss = quartic) {
  for (let i = 0; i < steps; i++) await optimiser.step(loss);
  return await optimiser.parameters();
}

describe("optimisers", () => {
  for (const backend of [ad.wasm, reference, delayed]) {
    it(`take the five steps that PyTorch's AdamW and SGD take, on ${backend.name}`, async () => {
      const options = { backend, learningRate: 0.1, beta1: 0.8, beta2: 0.9, epsilon: 1e-3, weightDecay: 0.2 };
      expectClose((await descend(ad.adam(START, options), 5)).data, ADAMW, 1e-13);
      expectClose((await descend(ad.sgd(START, { backend, momentum: 0.9 }), 5)).data, SGD, 1e-13);
    });
  }

  it("take a rate for one step, decay weights, clip, and give outputs from before the update", () => {
    const optimiser = ad.sgd([3, 4], { clipNorm: 1, weightDecay: 0.2 });
    const { loss, x } = optimiser.step((x) => ({ loss: ad.sum(ad.square(x)), x }), { learningRate: 0.5 });
    expect([loss.item(), x.toArray()]).to.eql([25, [3, 4]]);
    expectClose(optimiser.parameters().data, [2.7 - 0.3, 3.6 - 0.4], 1e-15);
  });

  it("resume from a saved state with the same bits", async () => {
    const make = () => ad.adam({ x: Float32Array.from(START) }, { learningRate: 0.1 });
    const loss = ({ x }) => quartic(x);
    const [unbroken, resumed] = [make(), make()];
    await descend(unbroken, 3, loss);
    resumed.restore(ad.loadTensors(ad.saveTensors(unbroken.state())).tensors);
    expect(await descend(resumed, 4, loss)).to.eql(await descend(unbroken, 4, loss));
    expect(resumed.steps).to.equal(7);
  });

  it("change nothing when a step or a restore fails", async () => {
    const optimiser = ad.adam(START);
    await descend(optimiser, 1);
    const before = optimiser.state();
    expect(() => optimiser.step((x) => ad.add(quartic(x), ad.matmul(x, [1])))).to.throw("matmul");
    expect(() => optimiser.step(() => optimiser.hold([1]))).to.throw("inside the same object's step");
    expect(() => optimiser.restore({ ...before, weights: [0, 0, 0], square: [1] })).to.throw('"square" is [1]');
    expect(optimiser.state()).to.eql(before);
    expect(optimiser.step(quartic)).to.be.below(quartic(START).item());
  });

  it("keep their moments clear of the denormals", async () => {
    for (const optimiser of [ad.adam(ad.full([5], 1), { beta2: 0.8 }), ad.sgd(ad.full([5], 1), { momentum: 0.9 })]) {
      await descend(optimiser, 1);
      await descend(optimiser, 900, (x) => ad.mul(ad.sum(x), 0));
      const numbers = Object.values(optimiser.state()).flatMap(({ data }) => [...data]);
      expect(numbers.filter((x) => x !== 0 && Math.abs(x) < 2 ** -126)).to.eql([]);
    }
  });

  it("refuse bad options", () => {
    expect(() => ad.adam(START, { learningrate: 1 })).to.throw(ad.TempogradError, '"learningRate"');
    expect(() => ad.adam(START, { beta1: 1 })).to.throw(ad.TempogradError, "beta1 must be");
    expect(() => ad.sgd(START).step(quartic, { learningRate: NaN })).to.throw(ad.TempogradError, "learningRate");
  });

  it("hold memory flat over 10,000 steps", () => {
    const highest = [0, 0];
    const watched = {
      name: "watched",
      open(options) {
        const device = ad.wasm.open(options);
        const leave = () => {
          const half = +(optimiser.steps > 100);
          highest[half] = Math.max(highest[half], device.upload([0]).address);
          device.leave();
        };
        return { ...device, leave };
      },
    };
    const optimiser = ad.adam(ad.full([8, 4], 0.1), { backend: watched });
    const x = ad.randomNormal([16, 8], new ad.Random(1));
    for (let i = 0; i < 10_000; i++) optimiser.step((w) => ad.mean(ad.logSoftmax(ad.matmul(x, w))));
    expect(highest[0]).to.be.above(0);
    expect(highest[1]).to.equal(highest[0]);
  });
});

describe("resident parameters", () => {
  it("run on held data, take new values, and end with dispose", () => {
    const model = ad.resident({ w: [1, 10] });
    const table = model.hold([
      [1, 2],
      [3, 4],
    ]);
    const score = () => model.run(({ w }) => ({ y: ad.matmul(ad.gather(table, [1]), w) })).y.toArray();
    expect(score()).to.eql([43]);
    model.assign({ w: [0, -1] });
    expect(score()).to.eql([-4]);
    expect(ad.sum(table).item()).to.equal(10);
    model.dispose();
    expect(score).to.throw(ad.TempogradError, "disposed");
    expect(() => table.data).to.throw(ad.TempogradError, "dispose");
  });

  it("serve as a constant inside another's step", () => {
    const teacher = ad.resident([2, 3]);
    const student = ad.sgd([0, 0], { learningRate: 0.5 });
    student.step((x) => ad.sum(ad.square(ad.sub(x, teacher.run(ad.neg)))));
    expect(student.parameters().toArray()).to.eql([-2, -3]);
  });
});

describe("layers", () => {
  const network = layers.sequential(
    layers.reshape([-1, 4, 1]),
    layers.conv2d(6, 2, { activation: "relu", padding: "same" }),
    layers.maxPool(2),
    layers.reshape([4, 6]),
    layers.conv1d(5, 2, { activation: "tanh" }),
    layers.meanPool(1),
    layers.flatten(),
    layers.dropout(0.1),
    layers.dense(2),
  );

  it("work out their shapes, and start from the seed alone", () => {
    const parameters = network.init([16], new ad.Random(1));
    expect(parameters.map(({ weights }) => weights?.shape).filter(Boolean)).to.eql([
      [2, 2, 1, 6],
      [2, 6, 5],
      [15, 2],
    ]);
    expect(network.init([16], new ad.Random(1))).to.eql(parameters);
    expect(network.init([16], new ad.Random(2))).not.to.eql(parameters);
    expect(network.apply(parameters, ad.zeros([0, 16])).shape).to.eql([0, 2]);
    expect(() => network.init([4], new ad.Random(1))).to.throw(ad.TempogradError, "Layer 2: maxPool cannot take");
  });

  it("learn to tell rows from columns", () => {
    const bar = (i) => Array.from({ length: 16 }, (_, pixel) => +((i < 4 ? pixel >> 2 : pixel % 4) === i % 4));
    const images = Array.from({ length: 8 }, (_, i) => bar(i));
    const labels = images.map((_, i) => (i < 4 ? [1, 0] : [0, 1]));
    const random = new ad.Random(1);
    const optimiser = ad.adam(network.init([16], random), { learningRate: 0.03 });
    for (let i = 0; i < 100; i++) {
      optimiser.step((p) => ad.neg(ad.mean(ad.mul(labels, ad.logSoftmax(network.apply(p, images, random))))));
    }
    expectClose(optimiser.run((p) => ad.softmax(network.apply(p, images))).data, labels.flat(), 0.02);
  });
});
