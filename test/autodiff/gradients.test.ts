import { expect } from "chai";
import * as ad from "../../src/autodiff/index.ts";
import { reference } from "../../src/reference.ts";
import { expectClose } from "../kernels/suite.ts";
import { CASES, SEQUENCE_CASES } from "./cases.ts";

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
    for (const [name, [f, ...shapes]] of Object.entries({ ...CASES, ...SEQUENCE_CASES })) {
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
