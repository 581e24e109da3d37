import { expect } from "chai";
import { resample } from "../src/resample.ts";

const tone = (hertz, rate, length) =>
  Float64Array.from({ length }, (_, i) => Math.sin((2 * Math.PI * hertz * i) / rate));
/** The largest error away from the ends. */
const worst = (data, truth) => Math.max(...data.map((x, i) => Math.abs(x - truth[i])).slice(200, -200));

describe("resample", () => {
  for (const [from, to] of [
    [44100, 8000],
    [8000, 22050],
    [100, 50],
    [49.7, 50],
  ]) {
    const convert = (hertz) => resample({ data: tone(hertz, from, 6000), shape: [6000] }, from, to).data;

    it(`keeps the tones that both ${from} Hz and ${to} Hz can hold`, () => {
      for (const hertz of [0.01, 0.2, 0.41].map((share) => share * Math.min(from, to))) {
        const data = convert(hertz);
        expect(data.length).to.equal(Math.round((6000 * to) / from));
        expect(worst(data, tone(hertz, to, data.length))).to.be.below(4e-4);
      }
    });

    if (from > to) {
      it(`takes 78 dB off the tones that ${to} Hz cannot hold`, () => {
        for (const share of [0.502, 0.6, 0.93]) {
          expect(worst(convert(share * to), new Float64Array(6000))).to.be.below(10 ** (-78 / 20));
        }
      });
    }
  }

  it("keeps constants to the very ends, channels apart, and a missing value in its place", () => {
    const data = Float32Array.from({ length: 12 }, (_, i) => (i === 5 ? Number.NaN : i % 2 ? 9.75 : -1));
    const halved = resample({ data, shape: [6, 2] }, 2, 1);
    expect([halved.shape, [...halved.data]]).to.eql([
      [3, 2],
      [-1, 9.75, -1, Number.NaN, -1, 9.75],
    ]);
  });

  it("refuses rates that make no sense", () => {
    const rows = { data: Float32Array.of(1, 2), shape: [2] };
    expect(() => resample(rows, 0, 1)).to.throw(/rate must be a positive/);
    for (const to of [1e-12, 1e12]) expect(() => resample(rows, 1, to)).to.throw(/Check both rates/);
  });
});
