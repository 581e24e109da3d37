import { expect } from "chai";
import { GPU } from "gpu.js";
import * as ad from "../../src/autodiff/index.ts";
import { createGpuBackend } from "../../src/gpu.ts";
import { expectClose } from "../kernels/suite.ts";
import { SEQUENCE_CASES } from "./cases.ts";

const X = [
  [1, 5, 5],
  [4, 2, 3],
];
const sequence = (...values) => ({ data: values, shape: [1, values.length, 1] });
const taps = (...values) => ({ data: values, shape: [values.length, 1, 1] });
const normal = (shape, seed = 1) => ad.randomNormal(shape, new ad.Random(seed), 1, "f64");

describe("ops for sequences", () => {
  it("give the values worked out by hand", () => {
    const x = sequence(1, 2, 3, 4, 5);
    const cases = [
      [ad.unstack(X, 1)[2], [5, 3]],
      [ad.pad([1, 2], 1, 2, 0, -1), [-1, 1, 2, -1, -1]],
      [ad.argmax(X), [1, 0]],
      [ad.argmax(X, 0), [1, 0, 0]],
      [ad.argmax([-Infinity, -Infinity]), [0]],
      [ad.argmax([1, NaN, 7, NaN]), [1]],
      [ad.cumsum(X, -1), [1, 6, 11, 4, 6, 9]],
      [ad.cumsum([1, Infinity, 2]), [1, Infinity, Infinity]],
      [ad.conv1d(x, taps(10, 1), { dilation: 2 }), [13, 24, 35]],
      [ad.conv1d(x, taps(10, 1), { padding: "causal" }), [1, 12, 23, 34, 45]],
      [ad.conv1d(x, taps(100, 10, 1), { dilation: 2, stride: 2, padding: "causal" }), [1, 13, 135]],
      [ad.conv1d(x, taps(100, 10, 1), { dilation: 2, padding: "same" }), [13, 24, 135, 240, 350]],
      [ad.crossEntropy([[0, Math.log(3)]], [1]), [-Math.log(0.75)]],
      [ad.crossEntropy([0, Math.log(3), -Infinity], [0.5, 0.5, 0]), [-Math.log(3 / 16) / 2]],
      [ad.layers.layerNorm({ epsilon: 3 }).apply({ scale: [2, 4], bias: [0, 1] }, [[1, 3]]), [-1, 3]],
      [ad.layers.embedding(2, 3).apply({ weights: X }, [[1, 0]]), [4, 2, 3, 1, 5, 5]],
    ];
    for (const [i, [actual, expected]] of cases.entries()) expectClose(actual.data, expected, 1e-14, `case ${i}`);
  });

  it("sum any length cumulatively", () => {
    for (let length = 0; length < 20; length++) {
      const x = Float64Array.from({ length }, (_, i) => i + 1);
      expect(ad.cumsum(x).data).to.eql(x.map((n) => (n * (n + 1)) / 2));
    }
  });

  it("scan with a carry, in either direction, with or without outputs", () => {
    const step = (total, x) => [ad.add(total, x), total];
    const plain = (tree) => JSON.parse(JSON.stringify(tree));
    expect(plain(ad.scan(step, 0, [1, 2, 3]))).to.eql([6, [0, 1, 3]]);
    expect(plain(ad.scan(step, 0, [1, 2, 3], { reverse: true }))).to.eql([6, [5, 3, 0]]);
    expect(ad.scan((total, { a, b }) => [ad.add(total, ad.mul(a, b))], 0, { a: [1, 2], b: [3, 4] })[0].item()).to.equal(
      11,
    );
  });

  it("run a GRU as its equations say", () => {
    const layer = ad.layers.gru(4);
    const parameters = ad.mapTree(layer.init([6, 3], new ad.Random(1)), ({ shape }, name) =>
      normal(shape, name.length),
    );
    const thirds = (x, { weights, bias }) => ad.unstack(ad.reshape(ad.linear(x, weights, bias), [2, 3, 4]), 1);
    const step = (h, x) => {
      const [a, c] = [thirds(x, parameters.input), thirds(h, parameters.hidden)];
      const [r, z] = [0, 1].map((k) => ad.sigmoid(ad.add(a[k], c[k])));
      const next = ad.add(ad.mul(ad.sub(1, z), ad.tanh(ad.add(a[2], ad.mul(r, c[2])))), ad.mul(z, h));
      return [next, next];
    };
    const x = normal([2, 6, 3]);
    expectClose(layer.apply(parameters, x).data, ad.scan(step, ad.zeros([2, 4], "f64"), x, { axis: 1 })[1].data, 1e-13);
  });

  it("refuse what does not fit, and say why", () => {
    const cases = [
      [() => ad.crossEntropy(X, [0, 3]), "indices[1] is 3"],
      [() => ad.crossEntropy(X, [0, 1, 2]), "crossEntropy cannot take [2, 3] and [3]"],
      [() => ad.pad(X, -1, 0), "pad's before"],
      [() => ad.argmax([[], []]), "is empty"],
      [() => ad.scan((c) => c, 0, [1]), "must return [carry, output]"],
      [() => ad.scan((c) => [c], 0, { a: [1], b: [1, 2] }), "must be equal"],
      [() => ad.conv1d(sequence(1, 2), taps(1, 1), { dilation: 2 }), "shorter than the window of 3"],
      [() => ad.layers.embedding(2, 3).apply({ weights: X }, [0.5]), "whole number from 0 to 1"],
      [() => ad.layers.gru(2).apply(ad.layers.gru(2).init([3], new ad.Random(1)), X), "[batch, length, channels]"],
    ];
    for (const [action, message] of cases) expect(action).to.throw(ad.TempogradError, message);
  });
});

describe("a loop over steps", () => {
  /** How many numbers the kernels make, and are sent, in one gradient. */
  function numbersMade(f, parameters) {
    let total = 0;
    const counted =
      (kernel) =>
      (...args) => {
        const array = kernel(...args);
        total += array.length;
        return array;
      };
    const open = (options) => {
      const device = ad.wasm.open(options);
      const kernels = Object.entries(device.kernels).map(([name, kernel]) => [name, counted(kernel)]);
      return { ...device, upload: counted(device.upload), kernels: Object.fromEntries(kernels) };
    };
    ad.grad(f, { backend: { name: "counting", open } })(parameters);
    return total;
  }

  const host = ad.zeros([300, 300]);
  const LOOPS = {
    slice: (x, t) => ad.slice(x, t, t + 1, 1),
    gather: (x, t) => ad.gather(x, [t, 0]),
    "slice after reshape": (x, t) => ad.slice(ad.reshape(x, [-1]), t, t + 300),
    "slice of an array on the host": (x, t) => ad.mul(ad.slice(host, t, t + 1), ad.slice(x, 0, 1)),
    "product with weights": (x) => ad.matmul(ad.zeros([1, 300]), x),
  };
  for (const [name, part] of Object.entries(LOOPS)) {
    it(`takes linear memory with a ${name}`, () => {
      const loss = (x) => ad.sum(ad.stack(Array.from({ length: 300 }, (_, t) => part(x, t))));
      expect(numbersMade(loss, host)).to.be.within(host.size, 20 * host.size);
    });
  }
});

describe("ops for sequences on gpu.js", () => {
  for (const [name, [f, ...shapes]] of Object.entries(SEQUENCE_CASES)) {
    it(name, async () => {
      const point = shapes.map((shape, i) => ad.tensor(normal(shape, i), "f32"));
      const loss = (inputs) => ad.sum(ad.sigmoid(f(...inputs)));
      const backend = await createGpuBackend({ GPU, mode: "cpu" });
      const [actual, expected] = [await ad.valueAndGrad(loss, { backend })(point), ad.valueAndGrad(loss)(point)];
      await backend.dispose();
      const flat = ({ value, gradient }) => [value, ...gradient.flatMap(({ data }) => [...data])];
      expectClose(flat(actual), flat(expected), 1e-4);
    });
  }
});
