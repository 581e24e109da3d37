import { expect } from "chai";
import * as ad from "../../src/autodiff/index.ts";
import { reference } from "../../src/reference.ts";
import { expectClose } from "../kernels/suite.ts";

const OPS = { ...ad };
const positive = (x) => ad.add(ad.square(x), 0.5);
const VOCABULARY = [{ exclusive: ["a", "b", "c"] }, { independent: ["d"] }];
const CLAIMS = [{ completes: "F_0.1(a & F b)" }, { violates: "G(d -> X a)" }];

/** A function, then the shapes of its arguments. */
const CASES = {
  ...Object.fromEntries(
    ["neg", "abs", "exp", "relu", "tanh", "sigmoid", "softplus", "logSigmoid", "square"].map((name) => [
      name,
      [OPS[name], [3, 3]],
    ]),
  ),
  ...Object.fromEntries(
    ["add", "sub", "mul", "maximum", "minimum"].map((name) => [name, [OPS[name], [2, 1, 3], [4, 1]]]),
  ),
  ...Object.fromEntries(
    ["sum", "mean", "max", "min", "logsumexp"].flatMap((name) => [
      [`${name} of all`, [(x) => OPS[name](x), [2, 3]]],
      [`${name} over axes apart`, [(x) => OPS[name](x, [0, -1]), [2, 3, 4]]],
      [`${name} keeping an axis`, [(x) => OPS[name](x, 1, { keepDims: true }), [2, 3, 4]]],
    ]),
  ),
  ...Object.fromEntries([-2, 0, 1, 3, 0.3].map((p) => [`pow ${p}`, [(x) => ad.pow(p % 1 ? positive(x) : x, p), [4]]])),
  log: [(x) => ad.log(positive(x)), [5]],
  sqrt: [(x) => ad.sqrt(positive(x)), [5]],
  div: [(a, b) => ad.div(a, positive(b)), [], [2, 3]],
  clip: [(x, most) => ad.clip(x, -0.5, positive(most)), [20], []],
  where: [(a, b) => ad.where(ad.greater(a, b), ad.exp(a), b), [3, 4], [4]],
  softmax: [(x) => ad.softmax(x), [3, 5]],
  logSoftmax: [(x) => ad.logSoftmax(x, 0), [3, 2, 2]],
  reshape: [(x) => ad.reshape(x, [-1, 2]), [2, 3]],
  transpose: [(x) => ad.transpose(x, [1, 2, 0]), [2, 3, 4]],
  broadcastTo: [(x) => ad.broadcastTo(x, [2, 3, 4]), [3, 1]],
  slice: [(x) => ad.slice(x, 1, -1, 1), [2, 5, 3]],
  gather: [(x) => ad.gather(x, [2, 0, 2], 1), [2, 4, 3]],
  scatterAdd: [(x) => ad.scatterAdd(x, [2, 0, 2], 4), [3, 2]],
  concat: [(a, b) => ad.concat([a, b, a], -1), [2, 3], [2, 1]],
  stack: [(a, b) => ad.stack([a, b], 1), [2, 3], [2, 3]],
  matmul: [ad.matmul, [2, 3, 4], [4, 5]],
  "batched matmul": [ad.matmul, [2, 1, 3, 4], [3, 4, 2]],
  "matmul of a vector and matrices": [ad.matmul, [4], [2, 4, 3]],
  "matmul of a matrix and a vector": [ad.matmul, [3, 4], [4]],
  linear: [(x, w, b) => ad.linear(x, w, b, { relu: true }), [5, 4], [4, 3], [3]],
  conv1d: [(x, w, bias) => ad.conv1d(x, w, { bias, padding: "same" }), [2, 6, 3], [4, 3, 2], [2]],
  conv2d: [(x, w, bias) => ad.conv2d(x, w, { bias, relu: true, stride: [2, 1] }), [2, 6, 4, 2], [3, 2, 2, 3], [3]],
  maxPool: [(x) => ad.maxPool(x, 2, { stride: 1 }), [2, 4, 3, 2]],
  meanPool: [(x) => ad.meanPool(x, 3), [2, 7, 2]],
  matrixChain: [ad.matrixChain, [3], [2, 4, 3, 3], [2, 3]],
  logMatrixChain: [ad.logMatrixChain, [2], [5, 2, 2], [2]],
  "logMatrixChain with emissions": [
    (v, a, w, emissions) => ad.logMatrixChain(v, a, w, { emissions }),
    [2, 3],
    [3, 3],
    [3],
    [2, 4, 3],
  ],
  "chain, padded": [
    (logits) => ad.chain({ vocabulary: VOCABULARY, claims: CLAIMS, logits, lengths: [3, 4] }),
    [2, 4, 4],
  ],
  "chain, ragged": [(logits) => ad.chain({ vocabulary: VOCABULARY, claims: CLAIMS, logits, lengths: [5, 2] }), [7, 4]],
  "chain on probabilities": [
    (x) => ad.chain({ vocabulary: VOCABULARY[0], claims: CLAIMS[0], probs: ad.softmax(x) }),
    [4, 3],
  ],
  "a value used many times": [(x) => ad.mul(ad.add(x, ad.tanh(x)), ad.sum(x)), [4]],
};

function checkGradient(f, shapes, backend) {
  const random = new ad.Random(3);
  const draw = (shape) => ad.randomNormal(shape, random, 1, "f64");
  const point = shapes.map(draw);
  const weights = draw(f(...point).shape);
  const evaluate = ad.valueAndGrad((inputs) => ad.sum(ad.mul(f(...inputs), weights)), { backend });
  const { value, gradient } = evaluate(point);
  point.forEach((x, i) => {
    const direction = draw(x.shape);
    const at = (step) => evaluate(point.with(i, ad.add(x, ad.mul(direction, step)))).value;
    expect(gradient[i].shape).to.eql(x.shape);
    expectClose([ad.sum(ad.mul(gradient[i], direction)).item()], [(at(1e-6) - at(-1e-6)) / 2e-6], 1e-6, `input ${i}`);
  });
  return { value, eager: ad.sum(ad.mul(f(...point), weights)).item() };
}

for (const backend of [ad.wasm, reference]) {
  describe(`gradients on ${backend.name}, against central differences`, () => {
    for (const [name, [f, ...shapes]] of Object.entries(CASES)) {
      it(name, () => {
        const { value, eager } = checkGradient(f, shapes, backend);
        expectClose([value], [eager], 1e-12);
      });
    }
    it("dropout", () => checkGradient((x) => ad.dropout(x, 0.4, new ad.Random(1)), [[30]], backend));
  });
}

describe("gradients where differences cannot go", () => {
  const gradientOf = (f, x) =>
    ad
      .grad((x) => ad.sum(f(x)))(x)
      .toArray();

  it("shares a maximum's gradient among equals", () => {
    expect(gradientOf(ad.max, [1, 3, 3])).to.eql([0, 0.5, 0.5]);
    expect(gradientOf((x) => ad.maximum(x, 2), [1, 2, 3])).to.eql([0, 0.5, 1]);
  });

  it("treats −∞ as a probability of 0 in logsumexp", () => {
    const x = [
      [-Infinity, -Infinity],
      [-Infinity, 1000],
    ];
    expect(ad.logsumexp(x, 1).toArray()).to.eql([-Infinity, 1000]);
    expect(gradientOf((x) => ad.logsumexp(x, 1), x)).to.eql([
      [0, 0],
      [0, 1],
    ]);
  });

  it("stops at stopGradient and at comparisons", () => {
    expect(gradientOf((x) => ad.mul(x, ad.stopGradient(x)), [2, 3])).to.eql([2, 3]);
    expect(gradientOf((x) => ad.equal(x, 2), [2, 3])).to.eql([0, 0]);
  });

  it("gives an impossible claim −∞ and no gradient, and leaves its batch alone", () => {
    const logits = ad.zeros([2, 1, 1], "f64");
    const logP = (logits) =>
      ad.chain({ vocabulary: { independent: ["a"] }, claims: [{ satisfies: "X a" }, { satisfies: "a" }], logits });
    expectClose(logP(logits).data, [-Infinity, Math.log(0.5)], 1e-15);
    expect(gradientOf(logP, logits)).to.eql([[[0]], [[0.5]]]);
  });

  it("follows a tape of 100,000 ops", () => {
    const long = (x) => Array.from({ length: 100_000 }).reduce((y) => ad.add(y, x), x);
    expect(ad.grad(long)(1).item()).to.equal(100_001);
  });

  it("carries a matrix chain of 100,000 steps in logs", () => {
    // Every row sums to 0.3, so the product is 0.3^T, and an unreachable third state grows without bound.
    const steps = 100_000;
    const matrices = ad.broadcastTo(
      ad.tensor(
        [
          [0.1, 0.2, 0],
          [0.25, 0.05, 0],
          [0, 0, 1],
        ],
        "f32",
      ),
      [steps, 3, 3],
    );
    const { value, gradient } = ad.valueAndGrad((v) => ad.logMatrixChain(v, matrices, [1, 1, 1]))(
      Float32Array.of(1, 0, 0),
    );
    expectClose([value], [steps * Math.log(0.3)], 1e-5);
    expectClose(gradient.data.subarray(0, 2), [1, 1], 1e-3);
  });
});
