import { expect } from "chai";
import { redundancyOf } from "../../src/learn/redundancy.ts";
import { fitScaling, scale } from "../../src/learn/scaling.ts";
import { Random } from "../../src/random.ts";

const random = new Random(1);
const frames = (count, make) => Array.from({ length: count }, () => Float64Array.from(make()));

describe("scaling", () => {
  it("leaves a sparse feature at 0 wherever it rests, and centres a dense one", () => {
    const spike = () => (random.below(4) ? 0 : random.uniform());
    const sample = frames(400, () => [255 * spike(), spike() - spike(), 1000 + spike(), 1000 + random.normal(), 7]);
    const scaling = fitScaling(sample, 5);
    expect([...scale(Float64Array.of(0, 0, 1000, 1000, 7), scaling)].map((x) => x === 0)).to.eql([
      true,
      true,
      true,
      false,
      true,
    ]);
    const scaled = sample.map((frame) => scale(frame, scaling));
    expect(scaled.reduce((total, frame) => total + frame[3], 0)).to.be.closeTo(0, 1e-3);
    expect(scaled.flatMap((frame) => [...frame]).reduce((total, x) => total + x * x, 0) / 2000).to.be.closeTo(1, 0.1);
  });

  it("stays finite for constant data and for values far beyond the sample", () => {
    const scaled = scale(
      Float64Array.of(3, 1e300, -1e300),
      fitScaling(
        frames(5, () => [3, 3, 3]),
        3,
      ),
    );
    expect([...scaled]).to.eql([0, 16, -16]);
  });
});

describe("redundancy", () => {
  it("counts the copies of each feature", () => {
    for (const copies of [1, 8]) {
      const make = () => Array.from({ length: 16 }, () => Array(copies).fill(5 + random.normal())).flat();
      expect(redundancyOf(frames(1000, make).map((frame) => Float32Array.from(frame)))).to.be.closeTo(
        copies,
        0.15 * copies,
      );
    }
  });
});
