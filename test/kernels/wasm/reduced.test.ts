import { expect } from "chai";
import * as ad from "../../../src/autodiff/index.ts";
import { expectClose } from "../suite.ts";

const device = ad.wasm.open({ precision: "f32" });
const plain = { batch: 1, transposeA: false, transposeB: false };

function multiply(products, a, b, product, { bias, relu } = {}) {
  device.enter();
  const kernels = device.reduced[products] ?? device.kernels;
  const epilogue = { bias: bias && device.upload(bias), relu };
  const y = device.read(kernels.matmul(device.upload(a), device.upload(b), { ...plain, ...product }, epilogue));
  device.leave();
  return y;
}

const distance = (a, b) =>
  Math.sqrt(a.reduce((sum, x, i) => sum + (x - b[i]) ** 2, 0) / b.reduce((sum, x) => sum + x * x, 0));

describe("products in 8 bits", () => {
  const random = new ad.Random(1);
  const normal = (length) => ad.randomNormal([length], random).data;

  it("are exact on integers that fit, with any shape, layout and scale for each line", () => {
    for (let trial = 0; trial < 40; trial++) {
      const [batch, m, n] = [random.between(1, 2), random.between(16, 50), random.between(32, 60)];
      const k = random.between(16, trial % 4 ? 70 : 1200);
      const product = { batch, m, k, n, transposeA: !!(trial & 1), transposeB: trial % 3 === 0 };
      /** Every seventh number of a line is its largest, so each block's scale is the line's own power of two. */
      const operand = (lines, levels, linesLast) =>
        Float32Array.from({ length: batch * lines * k }, (_, i) => {
          const [line, place] = linesLast ? [i % lines, Math.floor(i / lines) % k] : [Math.floor(i / k), i % k];
          return 2 ** ((line % 9) - 9) * (place % 7 ? random.between(-levels, levels) : random.pick([-levels, levels]));
        });
      const [a, b] = [operand(m, 127, product.transposeA), operand(n, 63, !product.transposeB)];
      const epilogue = trial % 5 ? {} : { bias: normal(n).map(Math.round), relu: true };
      const [actual, expected] = ["int8", "exact"].map((products) => multiply(products, a, b, product, epilogue));
      expectClose(actual, expected, 1e-5, `trial ${trial}`);
    }
  });

  it("are off by about 1.5% on normal numbers, and exact on small products", () => {
    const errorAt = (m, k, n) => {
      const operands = [normal(m * k), normal(k * n), { m, k, n }];
      return distance(multiply("int8", ...operands), multiply("exact", ...operands));
    };
    expect(errorAt(100, 700, 64)).to.be.within(0.01, 0.02);
    expect(errorAt(100, 700, 10)).to.equal(0);
  });

  it("keep a NaN or an infinity visible, in its own row or column only, and a line of zeros at 0", () => {
    const [m, k, n] = [20, 21, 33];
    for (const fault of [NaN, Infinity]) {
      const [a, b] = [normal(m * k).fill(0, 0, k), normal(k * n)];
      [a[3 * k], b[5 * n + 32]] = [fault, -fault];
      const y = multiply("int8", a, b, { m, k, n });
      y.forEach((x, i) => {
        expect(Number.isFinite(x), `entry ${i}`).to.equal(Math.floor(i / n) !== 3 && i % n !== 32);
      });
      expect(y.subarray(0, 32).every((x) => x === 0)).to.equal(true);
    }
  });

  it("estimate a weight's gradient from a sample of rows without bias", () => {
    const [m, k, n] = [32, 256, 32];
    const product = { m, k, n, transposeA: true };
    const a = normal(k * m).map(Math.abs);
    // The small rows are many and agree, so leaving them out, or not reweighting them, would show.
    const draw = () => normal(k * n).map((x, i) => (Math.floor(i / n) % 16 ? 0.05 * Math.abs(x) : x));
    const totals = { sampled: new Float64Array(m * n), exact: new Float64Array(m * n) };
    for (let trial = 0; trial < 100; trial++) {
      const b = draw();
      if (trial === 0)
        expect(distance(multiply("sampled", a, b, product), multiply("exact", a, b, product))).to.be.above(0.04);
      for (const [products, total] of Object.entries(totals)) {
        for (const [i, x] of multiply(products, a, b, product).entries()) total[i] += x;
      }
    }
    expect(distance(totals.sampled, totals.exact)).to.be.below(0.025);
  });
});

describe("the option products", () => {
  const { dense, sequential } = ad.layers;
  const network = sequential(dense(64, { activation: "relu" }), dense(4));
  const random = new ad.Random(2);
  const x = ad.randomNormal([512, 200], random);
  const classes = ad.argmax(ad.slice(x, 0, 4, 1));
  const initial = network.init([200], random);
  const loss = (parameters) => ad.mean(ad.crossEntropy(network.apply(parameters, x), classes));
  const train = (options) => {
    const optimiser = ad.adam(initial, { learningRate: 0.01, ...options });
    const losses = Array.from({ length: 60 }, () => optimiser.step(loss));
    const [run, parameters] = [optimiser.run(loss).item(), optimiser.parameters()];
    optimiser.dispose();
    return { losses, run, parameters };
  };

  for (const products of ["int8", "sampled"]) {
    it(`${products} trains, with the same bits on any number of threads, and leaves run exact`, () => {
      const { losses, run, parameters } = train({ products, threads: 1 });
      expect(losses[0]).to.be.closeTo(loss(initial).item(), 0.01).and.not.equal(loss(initial).item());
      expect(losses.at(-1)).to.be.below(0.01);
      expect(train({ products, threads: 3 }).losses).to.eql(losses);
      expect(run).to.equal(loss(parameters).item());
    });
  }

  it("applies to grad, is ignored in f64, and is checked", () => {
    const slopes = (options) => ad.grad(loss, options)(initial)[0].weights.data;
    expect(distance(slopes({ products: "int8" }), slopes())).to.be.within(0.001, 0.1);
    expect(slopes({ products: "int8", precision: "f64" })).to.eql(slopes({ precision: "f64" }));
    expect(() => ad.adam(initial, { products: "int4" })).to.throw(ad.TempogradError, "int8");
  });
});
