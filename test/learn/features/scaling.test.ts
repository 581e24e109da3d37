import { expect } from "chai";
import { fitScaling, scale } from "../../../src/learn/features/scaling.ts";
import { redundancyOf } from "../../../src/learn/train/regularisation.ts";
import { Random } from "../../../src/random.ts";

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

  it("sees the real readings past glitches and codes, and keeps rare events", () => {
    const now = (share, value, usual) => (random.uniform() < share ? value : usual);
    const sample = frames(4000, () => [
      now(0.002, 1e9 * random.uniform(), random.normal()),
      now(0.05, -9999, random.normal()),
      now(0.2, 0, 1013 + random.normal()),
      now(0.03, 1000 + random.normal(), random.normal()),
    ]);
    const scaling = fitScaling(sample, 4);
    const [low, high] = [-1, 1].map((x) => scale(Float64Array.of(x, x, 1013 + x, x), scaling));
    for (const feature of [0, 1, 2]) expect(high[feature] - low[feature]).to.be.within(1, 4);
    expect(high[3] - low[3]).to.be.below(0.1);
  });

  it("scales a frame the same wherever it lies in a long array", () => {
    const sample = frames(1000, () => [random.normal(), 50 * random.normal(), 3 + random.normal()]);
    const scaling = fitScaling(sample, 3);
    const whole = scale(Float64Array.from(sample.flatMap((frame) => [...frame])), scaling);
    expect([...whole]).to.eql(sample.flatMap((frame) => [...scale(frame, scaling)]));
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
    const tiny = [Float64Array.of(0), Float64Array.of(1e-320)];
    expect(scale(tiny[0], fitScaling(tiny, 1))[0]).to.equal(0);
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
