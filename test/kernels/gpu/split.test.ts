import { expect } from "chai";
import fc from "fast-check";
import { GPU } from "gpu.js";
import { chain, sum, valueAndGrad } from "../../../src/autodiff/index.ts";
import { score } from "../../../src/score.ts";
import { checkKernels, expectClose, sweepOf } from "../suite.ts";
import { numbers } from "./chain-suite.ts";
import { useBackend } from "./suite.ts";

const upTo = (max, min = 1) => fc.integer({ min, max });

describe("the gpu.js chain over many tiles", () => {
  // Short loops and huge logits stand for a million steps at ±1,000.
  const backend = useBackend(GPU, "cpu", { loop: 4 });

  it("keeps its gradient where log P is past the exact range of an exponent", async () => {
    const request = { vocabulary: { independent: ["a", "b"] }, claims: { satisfies: "G a & F(b & X b)" } };
    const logits = numbers([1000, 2], (random, i) => (i % 2 ? random.normal() - 3 : -2e6));
    const loss = (logits) => sum(chain({ ...request, logits }));
    const { value, gradient } = await valueAndGrad(loss, { backend: backend() })(logits);
    const expected = score({ ...request, logits, gradient: true, precision: "f64" });
    expectClose([value], expected.logP, 1e-6);
    expectClose(gradient.data, expected.gradient.data, 1e-4);
  });
});

describe("gpu.js kernels on work that is many times a page", () => {
  const backend = useBackend(GPU, "cpu", { page: 50, loop: 4, launchCost: 64 });
  const agrees = (shapes, run) => () =>
    fc.assert(
      fc.asyncProperty(fc.record(shapes), async (shape) => {
        await checkKernels(backend().open({ precision: "f32" }), (kernels, draw) => run(kernels, draw, shape));
      }),
      { seed: 7, numRuns: 15 },
    );

  it(
    "moves, broadcasts and reduces",
    agrees({ outer: upTo(5), size: upTo(14), inner: upTo(70) }, (k, draw, axis) => {
      const { outer, size, inner } = axis;
      const x = draw(outer * size * inner);
      return [
        k.copy(x, { shape: [inner, outer, size], strides: [1, size * inner, inner], offset: 0 }),
        k.concat([x, ...Array.from({ length: 9 }, (_, width) => draw(outer * width))], outer),
        k.binary("mul", x, draw(size), {
          shape: [outer, size, inner],
          aStrides: [size * inner, inner, 1],
          bStrides: [0, 1, 0],
        }),
        k.reduce("sum", x, axis),
        k.reduce("max", x, axis),
        k.softmax(x, inner, true),
      ];
    }),
  );

  it(
    "gathers and scatters",
    agrees(
      { outer: upTo(3), size: upTo(60), inner: upTo(4), picks: fc.array(fc.nat(), { maxLength: 70, size: "max" }) },
      (k, draw, shape) => {
        const { picks, ...axis } = shape;
        const indices = Int32Array.from(picks, (pick) => pick % axis.size);
        const [x, g] = [axis.size, picks.length].map((size) => draw(axis.outer * size * axis.inner));
        return [k.gather(x, indices, axis), k.scatter(g, indices, axis)];
      },
    ),
  );

  it(
    "multiplies",
    agrees(
      { batch: upTo(2), m: upTo(9), k: upTo(60), n: upTo(9), transposeA: fc.boolean(), transposeB: fc.boolean() },
      (k, draw, p) => [
        k.matmul(draw(p.batch * p.m * p.k), draw(p.batch * p.k * p.n), p, { bias: draw(p.n), relu: true }),
      ],
    ),
  );

  it(
    "convolves and pools",
    agrees(
      { batch: upTo(3), side: upTo(6, 3), stride: upTo(2), channels: upTo(6), filters: upTo(6) },
      (k, draw, sizes) => {
        const { batch, side, stride, channels, filters } = sizes;
        const shape = { batch, rows: sweepOf(side, 3, stride), columns: sweepOf(side, 2, stride), channels, filters };
        const positions = batch * shape.rows.output * shape.columns.output;
        const [x, weights, g] = [batch * side * side * channels, 6 * channels * filters, positions * filters].map((n) =>
          draw(n),
        );
        return [
          k.convolve(x, weights, shape, { bias: draw(filters), relu: true }),
          k.convolveInputGradient(g, weights, shape),
          k.convolveWeightGradient(x, g, shape),
          k.pool("mean", x, shape),
          k.poolGradient("max", x, draw(positions * channels), shape),
        ];
      },
    ),
  );

  it(
    "runs matrix chains",
    agrees({ batch: upTo(7), steps: upTo(40), size: upTo(3) }, (k, draw, { batch, steps, size }) => {
      const [start, matrices, end] = [1, steps * size, 1].map((count) => k.unary("abs", draw(batch * count * size)));
      const { value, gradient } = k.matrixChain({ start, matrices, end }, { batch, steps, size, log: true });
      const slopes = gradient(draw(batch));
      return [value, slopes.start, slopes.matrices, slopes.end];
    }),
  );

  it("refuses what it cannot split, and leaves nothing behind", () => {
    const device = backend().open({ precision: "f32" });
    const image = device.upload(new Float32Array(64));
    const shape = { batch: 1, rows: sweepOf(8, 2), columns: sweepOf(8, 2), channels: 1 };
    expect(() => device.kernels.pool("max", image, shape))
      .to.throw(/64 numbers.*limit is 50/)
      .with.property("code", "limit");
    device.dispose();
  });
});
