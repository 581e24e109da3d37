// The matrix chain through the autodiff: beside the float64 reference, and where a state underflows.
import { expect } from "chai";
import * as ad from "../../../src/autodiff/index.ts";
import { reference } from "../../../src/reference.ts";
import { expectClose } from "../suite.ts";
import { numbers } from "./chain-suite.ts";

const diagonal = (a, b) => [
  [a, 0],
  [0, b],
];

export function matrixChainSuite(backend) {
  async function expectReference(loss, point) {
    const actual = await ad.valueAndGrad(loss, { backend: backend() })(point);
    const expected = ad.valueAndGrad(loss, { backend: reference, precision: "f64" })(point);
    expectClose([actual.value], [expected.value], 1e-5);
    for (const [i, { data }] of expected.gradient.entries()) {
      expectClose(actual.gradient[i].data, data, 2e-5, `operand ${i}`);
    }
  }
  const positive = (...shape) => numbers(shape, (random) => 0.5 * random.uniform());

  describe("the matrix chain", () => {
    it("has the reference's gradient", () =>
      expectReference(
        ([v, matrices, w]) => ad.sum(ad.add(ad.logMatrixChain(v, matrices, w), ad.matrixChain(v, matrices, w))),
        [positive(3, 4), positive(3, 50, 4, 4), positive(4)],
      ));

    for (const [batch, steps, size] of [
      [5, 40, 5],
      [1, 300, 2],
      [2, 0, 3],
    ]) {
      it(`shares one matrix between ${batch} × ${steps} steps`, () =>
        expectReference(
          ([v, matrix, w, emissions]) => {
            const [logs, plain] = [ad.logMatrixChain, ad.matrixChain].map((f) => f(v, matrix, w, { emissions }));
            return ad.sum(ad.mul(ad.add(logs, plain), positive(batch)));
          },
          [positive(batch, size), positive(size, size), positive(size), positive(batch, steps, size)],
        ));
    }

    it("keeps a state that underflows in both sweeps and decides the result", async () => {
      const runs = [Array(60).fill([1, 1e-3]), Array(130).fill([1e-3, 1]), Array(60).fill([1, 1e-3])].flat();
      const matrices = runs.map(([a, b]) => diagonal(a, b));
      for (const logP of [
        (v) => ad.logMatrixChain(v, matrices, [1, 1]),
        (v) => ad.logMatrixChain(v, diagonal(1, 1), [1, 1], { emissions: runs }),
      ]) {
        const { value, gradient } = await ad.valueAndGrad(logP, { backend: backend() })([1, 1]);
        expectClose([value, ...gradient.data], [120 * Math.log(1e-3), 0, 1], 1e-5);
      }
    });

    it("keeps such a state without the logarithm too", async () => {
      const matrices = [...Array(20).fill(diagonal(1, 2 ** -60)), ...Array(20).fill(diagonal(1, -(2 ** 60)))];
      const product = (v) => ad.matrixChain(v, matrices, [1, 3]);
      const { value, gradient } = await ad.valueAndGrad(product, { backend: backend() })([1, 2]);
      expect([value, ...gradient.data]).to.eql([7, 1, 3]);
    });

    it("gives a finite gradient to masked transitions, however much they would help", async () => {
      const emissions = Array(40).fill([1e-3, 1]);
      for (const logP of [
        (a) => ad.logMatrixChain([1, 0], a, [1, 1], { emissions }),
        (a) => ad.logMatrixChain([1, 0], ad.mul(a, ad.reshape(emissions, [40, 1, 2])), [1, 1]),
      ]) {
        const masked = (logits) => logP(ad.softmax(logits));
        const gradient = await ad.grad(masked, { backend: backend() })([
          [0, -1e4],
          [0, 0],
        ]);
        expectClose(gradient.data, [0, 0, 0, 0], 1e-3);
      }
    });
  });
}
