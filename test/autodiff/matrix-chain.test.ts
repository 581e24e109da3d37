import { expect } from "chai";
import * as ad from "../../src/autodiff/index.ts";
import { reference } from "../../src/reference.ts";
import { expectClose } from "../kernels/suite.ts";
import { composed } from "./backends.ts";

const logAdd = (a, b) => (a === -Infinity ? b : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b))));
const logSum = (terms) => terms.reduce(logAdd, -Infinity);
const listOf = (length, make) => Array.from({ length }, (_, i) => make(i));

/** The forward-backward algorithm on logarithms, for one chain of numbers that are not negative. */
function inLogs(v, matrices, w) {
  const [alphas, betas] = [[v.map(Math.log)], [w.map(Math.log)]];
  for (const m of matrices) alphas.push(v.map((_, j) => logSum(alphas.at(-1).map((a, i) => a + Math.log(m[i][j])))));
  for (const m of matrices.toReversed()) {
    betas.unshift(m.map((row) => logSum(betas[0].map((b, j) => b + Math.log(row[j])))));
  }
  const value = logSum(alphas[0].map((a, i) => a + betas[0][i]));
  const slope = (x) => (value === -Infinity ? 0 : Math.exp(x - value));
  const middle = matrices.map((_, t) => alphas[t].map((a) => betas[t + 1].map((b) => slope(a + b))));
  return { value, gradient: [betas[0].map(slope), middle, alphas.at(-1).map(slope)] };
}

const TOLERANCE = { f32: 1e-4, f64: 1e-9 };
const diagonal = (a, b) => [
  [a, 0],
  [0, b],
];

for (const backend of [ad.wasm, reference]) {
  for (const precision of ["f32", "f64"]) {
    describe(`the matrix chain on ${backend.name} in ${precision}`, () => {
      const options = { backend, precision };
      const rounded = (x) => ad.tensor(x, precision).toArray();

      it("keeps a state that underflows and then decides the result", () => {
        // The second state falls far behind, leads by far, and falls again: both sweeps would lose it.
        const matrices = [...Array(150).fill(diagonal(1, 1e-3)), ...Array(310).fill(diagonal(1e-3, 1))];
        matrices.push(...Array(150).fill(diagonal(1, 1e-3)));
        const { value, gradient } = ad.valueAndGrad((v) => ad.logMatrixChain(v, matrices, [1, 1]), options)([1, 1]);
        expectClose([value], [300 * Math.log(1e-3)], TOLERANCE[precision]);
        expectClose(gradient.data, [0, 1], TOLERANCE[precision]);
      });

      it("keeps such a state without the logarithm too", () => {
        const matrices = [...Array(20).fill(diagonal(1, 2 ** -60)), ...Array(20).fill(diagonal(1, -(2 ** 60)))];
        const { value, gradient } = ad.valueAndGrad((v) => ad.matrixChain(v, matrices, [1, 3]), options)([1, 2]);
        expect([value, ...gradient.data]).to.eql([7, 1, 3]);
      });

      it("agrees with logarithms on sparse chains of every range", () => {
        const random = new ad.Random(1);
        for (let trial = 0; trial < 150; trial++) {
          const [size, steps] = [random.between(1, 9), random.between(1, 12)];
          const spread = random.pick([1, 8, 25, 60]) * (precision === "f32" ? 1 : random.pick([1, 10]));
          const density = random.pick([1, 0.7, 0.3]);
          const draw = () => (random.uniform() < density ? Math.exp(spread * (1.2 * random.uniform() - 1)) : 0);
          const vector = () => listOf(size, draw);
          const point = [vector(), listOf(steps, () => listOf(size, vector)), vector()].map(rounded);
          const expected = inLogs(...point);
          const f = ad.valueAndGrad(([v, m, w]) => ad.logMatrixChain(v, m, w), options);
          const { value, gradient } = f(point.map((x) => ad.tensor(x)));
          expectClose([value], [expected.value], TOLERANCE[precision], `trial ${trial}`);
          const most = 2 ** (precision === "f32" ? 99 : 899);
          const cut = (slopes) => [...slopes].map((x) => Math.min(x, most));
          gradient.forEach(({ data }, i) => {
            expectClose(cut(data), cut(expected.gradient[i].flat(2)), TOLERANCE[precision], `trial ${trial}, ${i}`);
          });
        }
      });

      it("gives with a shared transition matrix what it gives with each step's own", () => {
        const random = new ad.Random(2);
        for (let trial = 0; trial < 60; trial++) {
          const [batch, size, steps] = [random.between(1, 5), random.between(1, 11), random.between(0, 9)];
          const [spread, density] = [random.pick([1, 20, 80]), random.pick([1, 0.4])];
          const draw = (shape, entry) => ({ data: ad.zeros(shape).data.map(entry), shape });
          const positive = () => 0.1 + random.uniform();
          const point = [
            draw([batch, size], positive),
            draw([size, size], () => (random.uniform() < density ? positive() : 0)),
            draw([size], positive),
            draw([batch, steps, size], () => Math.exp(-spread * random.uniform())),
          ];
          const chain = spread === 1 && trial % 2 ? ad.matrixChain : ad.logMatrixChain;
          const weights = listOf(batch, (b) => b + 1);
          const f = ([v, a, w, emissions]) => ad.sum(ad.mul(chain(v, a, w, { emissions }), weights));
          const actual = ad.valueAndGrad(f, options)(point);
          const expected = ad.valueAndGrad(f, { backend: composed, precision: "f64" })(point);
          expectClose([actual.value], [expected.value], TOLERANCE[precision], `trial ${trial}`);
          const cut = ({ data }) => [...data].map((x) => Math.min(x, 2 ** 99));
          actual.gradient.forEach((slopes, i) => {
            expectClose(cut(slopes), cut(expected.gradient[i]), TOLERANCE[precision], `trial ${trial}, ${i}`);
          });
        }
      });
    });
  }
}

describe("the matrix chain", () => {
  it("gives a finite gradient to masked transitions, however much they would help", () => {
    const emissions = listOf(200, () => [1e-3, 1]);
    const logP = (logits) => ad.logMatrixChain([1, 0], ad.softmax(logits), [1, 1], { emissions });
    const logits = { data: Float32Array.of(0, -Infinity, 0, 0), shape: [2, 2] };
    expectClose(ad.grad(logP)(logits).data, [0, 0, 0, 0], 1e-3);
  });

  it("survives a run of emissions that are all nearly 0", () => {
    const emissions = ad.tensor([...Array(5).fill([2 ** -145, 2 ** -146]), [1, 1]], "f32");
    const logP = ad.logMatrixChain([1, 0], ad.full([2, 2], 0.3), [1, 1], { emissions });
    expectClose(logP.data, [5 * Math.log(0.45 * 2 ** -145) + Math.log(0.6)], 1e-6);
  });

  it("runs a hidden Markov model of 128 states on 32 × 1,000 steps", () => {
    const [transition, start] = [ad.full([128, 128], 1 / 128), ad.full([128], 1 / 128)];
    const emissions = ad.full([32, 1000, 128], 0.5);
    const logP = (a) => ad.mean(ad.logMatrixChain(start, a, ad.full([128], 1), { emissions }));
    const { value, gradient } = ad.valueAndGrad(logP)(transition);
    expectClose([value], [1000 * Math.log(0.5)], 1e-6);
    expectClose(gradient.data, Array(128 * 128).fill(1000 / 128), 1e-4);
  });
});
