import { expect } from "chai";
import fc from "fast-check";
import { wasm } from "../../../src/kernels/wasm/backend.ts";
import { checkKernels, kernelSuite, sweepOf } from "../suite.ts";

kernelSuite("WebAssembly", () => wasm);

describe("WebAssembly's blocked kernels", () => {
  const devices = fc.constantFrom("f32", "f64").map((precision) => wasm.open({ precision }));
  const density = fc.constantFrom(1, 0.4, 0.03);
  const upTo = (max) => fc.integer({ min: 1, max });

  it("multiply matrices of any shape and density", async () => {
    // One side at a time is long enough to cross a block.
    const sides = fc
      .tuple(upTo(20), upTo(20), upTo(1100))
      .chain((sides) => fc.shuffledSubarray(sides, { minLength: 3 }));
    const flags = fc.record({ transposeA: fc.boolean(), transposeB: fc.boolean() });
    const property = fc.asyncProperty(
      devices,
      sides,
      flags,
      density,
      density,
      fc.boolean(),
      async (device, [m, k, n], form, left, right, relu) => {
        await checkKernels(device, (kernels, draw) => [
          kernels.matmul(
            draw(m * k, left),
            draw(k * n, right),
            { batch: 1, m, k, n, ...form },
            relu ? { bias: draw(n), relu } : {},
          ),
        ]);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });

  it("convolve across blocks of images, of rows and within a row", async () => {
    for (const shape of [
      { batch: 19, rows: sweepOf(9, 3), columns: sweepOf(9, 3, 1, 1), channels: 9, filters: 3 },
      { batch: 2, rows: sweepOf(40, 5, 1, 2), columns: sweepOf(30, 5, 2), channels: 3, filters: 2 },
      { batch: 1, rows: sweepOf(2, 1), columns: sweepOf(700, 9), channels: 7, filters: 2 },
    ]) {
      const { batch, rows, columns, channels, filters } = shape;
      await checkKernels(wasm.open({ precision: "f64" }), (k, draw) => {
        const x = draw(batch * rows.input * columns.input * channels);
        const g = draw(batch * rows.output * columns.output * filters, 0.3);
        const weights = draw(rows.window * columns.window * channels * filters);
        return [
          k.convolve(x, weights, shape),
          k.convolveInputGradient(g, weights, shape),
          k.convolveWeightGradient(x, g, shape),
        ];
      });
    }
  });

  it("convolve and pool images of any shape and density", async () => {
    const axis = fc
      .tuple(upTo(4), upTo(12), upTo(3), fc.nat(1))
      .map(([window, more, stride, padding]) => [window + more - 1, window, stride, padding]);
    const sizes = fc.record({ batch: upTo(9), channels: upTo(9), filters: upTo(40) });
    const property = fc.asyncProperty(
      devices,
      axis,
      axis,
      sizes,
      density,
      async (device, down, across, sizes, share) => {
        const { batch, channels, filters } = sizes;
        const shape = { ...sizes, rows: sweepOf(...down), columns: sweepOf(...across) };
        const pool = { ...sizes, rows: sweepOf(...down.with(3, 0)), columns: sweepOf(...across.with(3, 0)) };
        await checkKernels(device, (k, draw) => {
          const x = draw(batch * down[0] * across[0] * channels, share);
          const upstream = ({ rows, columns }, width) => draw(batch * rows.output * columns.output * width, share);
          return [
            k.convolve(x, draw(down[1] * across[1] * channels * filters), shape),
            k.convolveWeightGradient(x, upstream(shape, filters), shape),
            k.pool("max", x, pool),
            k.poolGradient("max", x, upstream(pool, channels), pool),
          ];
        });
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it("give a row of a product the same bits whether or not its neighbours' zeros are skipped", () => {
    const { kernels, upload, read } = wasm.open({ precision: "f32" });
    const [m, k, n] = [40, 300, 64];
    const waves = (length) => Float32Array.from({ length }, (_, i) => Math.sin(i));
    const product = { batch: 1, m, k, n, transposeA: false, transposeB: false };
    const firstRow = (a) => read(kernels.matmul(upload(a), upload(waves(k * n)), product)).slice(0, n);
    expect(firstRow(waves(m * k).fill(0, k))).to.eql(firstRow(waves(m * k)));
  });
});
