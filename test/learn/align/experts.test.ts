import { expect } from "chai";
import { Gaussians } from "../../../src/learn/align/gaussians.ts";
import { joinForests, votesOf } from "../../../src/learn/model/forest.ts";
import { growForest, Quantised } from "../../../src/learn/train/forest.ts";
import { Random } from "../../../src/random.ts";

const all = (count) => Int32Array.from({ length: count }, (_, t) => t);

describe("Gaussians", () => {
  const random = new Random(1);
  const count = 40_000;
  const symbols = all(count).map((t) => t % 2);
  const posteriors = new Float32Array(2 * count).map((_, i) => Number(symbols[i >> 1] === i % 2));
  const fitted = (rowOf) => {
    const data = Float32Array.from(Array.from(symbols, rowOf).flat());
    return { data, gaussians: new Gaussians({ data, shape: [count, data.length / count] }, all(count), 2) };
  };

  it("with a shared covariance give the log odds of linear discriminant analysis", () => {
    // The covariance is [[1, 1], [1, 2]], and the means differ by [1, 0], so the log odds are 2x − y − 1.
    const { data, gaussians } = fitted((symbol) => {
      const shared = random.normal();
      return [symbol + shared, shared + random.normal()];
    });
    const scores = gaussians.scores(posteriors, "shared");
    for (let t = 0; t < 20; t++) {
      const expected = 2 * data[2 * t] - data[2 * t + 1] - 1;
      expect(scores[2 * t + 1] - scores[2 * t]).to.be.closeTo(expected, 0.1 + 0.15 * Math.abs(expected));
    }
    expect(gaussians.fit(symbols)).to.be.closeTo(0, 0.1);
  });

  it("with their own variances tell a narrow class from a wide one", () => {
    const { data, gaussians } = fitted((symbol) => [(1 + symbol) * random.normal()]);
    const scores = gaussians.scores(posteriors, "own");
    for (let t = 0; t < 20; t++) {
      const expected = (3 / 8) * data[t] ** 2 - Math.LN2;
      expect(scores[2 * t + 1] - scores[2 * t]).to.be.closeTo(expected, 0.05 + 0.04 * data[t] ** 2);
    }
  });
});

describe("a forest", () => {
  const random = new Random(1);
  const stepsOf = (count) => ({ data: new Float32Array(count * 6).map(() => random.uniform()), shape: [count, 6] });
  const rule = ({ data }, t) => (Math.min(data[6 * t], data[6 * t + 1]) < 0.2 ? 0 : data[6 * t + 2] < 0.7 ? 1 : 2);
  const [train, test] = [stepsOf(2000), stepsOf(500)];
  const draw = () => {
    const steps = all(2000).map(() => random.below(2000));
    return { steps, symbols: steps.map((t) => rule(train, t)) };
  };
  const [first, second] = [0, 1].map(() => growForest(new Quantised(train), 3, { trees: 6 }, draw, random));

  it("finds thresholds on a few features among others", () => {
    const votes = votesOf(first, test, all(500), 3);
    expect(all(500).filter((t) => votes[3 * t + rule(test, t)] > 0.5).length).to.be.above(490);
  });

  it("joined with another gives their mean vote", () => {
    const [a, b, both] = [first, second, joinForests([first, second])].map((forest) =>
      votesOf(forest, test, all(500), 3),
    );
    for (const [i, vote] of both.entries()) expect(vote).to.be.closeTo((a[i] + b[i]) / 2, 1e-6);
  });
});
