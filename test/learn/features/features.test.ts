import { expect } from "chai";
import { principalComponents } from "../../../src/learn/features/components.ts";
import { Context } from "../../../src/learn/features/context.ts";
import { melBands, windowSpectra } from "../../../src/learn/features/spectra.ts";
import { Random } from "../../../src/random.ts";

describe("log-mel spectra", () => {
  it("equal a direct Fourier sum", () => {
    const random = new Random(1);
    const samples = Float64Array.from({ length: 280 }, () => 5 + random.normal());
    const { data, shape } = windowSpectra({ data: samples, shape: [280, 1] }, 200, 80, 2, 8000);
    expect(shape).to.eql([2, 32]);
    const window = samples.subarray(80);
    const mean = window.reduce((a, b) => a + b) / 200;
    const part = (bin, wave) =>
      window.reduce(
        (sum, x, i) =>
          sum + (x - mean) * Math.sin((Math.PI * (i + 0.5)) / 200) ** 2 * wave((2 * Math.PI * bin * i) / 256),
        0,
      );
    for (const [band, { first, weights }] of melBands(200, 8000).entries()) {
      const power = weights.reduce(
        (sum, w, i) => sum + w * (part(first + i, Math.cos) ** 2 + part(first + i, Math.sin) ** 2),
        0,
      );
      expect(data[32 + band]).to.be.closeTo(Math.log(power), 1e-4);
    }
  });

  it("put 1,000 Hz in the band of 1,000 mels, and keep silence finite", () => {
    const tone = Float64Array.from({ length: 800 }, (_, i) => (i < 400 ? Math.sin((2 * Math.PI * i) / 16) : 0));
    const { data } = windowSpectra({ data: tone, shape: [800, 1] }, 400, 400, 2, 16000);
    // 8,000 Hz is 2,840 mels, and the 40 centres divide that into 41.
    expect(data.indexOf(Math.max(...data))).to.equal(Math.round((1000 * 41) / 2840) - 1);
    expect(data.every(Number.isFinite)).to.equal(true);
  });
});

describe("a step's context", () => {
  it("is the means of its neighbours, with its own recording's ends repeated", () => {
    const values = [9, 9, 1, 2, 4, 8, 16, 32, 7];
    const context = new Context({ data: Float32Array.from(values), shape: [9, 1] }, { features: 1, scales: 3 });
    for (let t = 2; t < 8; t++) {
      const at = (offset) => values[Math.max(2, Math.min(7, t + offset))];
      const meanOf = (offsets) => offsets.reduce((sum, offset) => sum + at(offset), 0) / offsets.length;
      const expected = [[1], [2, 3], [4, 5, 6, 7]].flatMap((far) => [meanOf(far.map((d) => -d)), meanOf(far)]);
      const found = new Float32Array(context.width);
      context.write(t, 2, 8, found, 0);
      expect([...found]).to.eql([values[t], ...expected]);
    }
  });
});

describe("principal components", () => {
  it("find planted directions, the widest first", () => {
    const random = new Random(1);
    const rows = Array.from({ length: 500 }, () => {
      const [wide, narrow] = [10 * random.normal(), 3 * random.normal()];
      return [50 + wide, wide, narrow, 0].map((x) => x + 0.1 * random.normal());
    });
    const { data } = principalComponents({ data: Float32Array.from(rows.flat()), shape: [500, 4] }, 2);
    for (const [i, size] of [Math.SQRT1_2, 0, Math.SQRT1_2, 0, 0, 1, 0, 0].entries())
      expect(Math.abs(data[i])).to.be.closeTo(size, 0.03);
  });
});
