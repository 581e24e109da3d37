import { expect } from "chai";
import { Aligner } from "../../../src/learn/align/aligner.ts";
import { Gaussians } from "../../../src/learn/align/gaussians.ts";
import { evenRuns } from "../../../src/learn/align/lengths.ts";
import { selectTrees } from "../../../src/learn/align/tree-selection.ts";
import { forestOf, joinForests, votesOf } from "../../../src/learn/model/forest.ts";
import { explore } from "../../../src/learn/model/graphs.ts";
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

  it("give a discriminant for steps that are not centred, with the classes' sizes as its prior", () => {
    // Unit variances about 10 and 11, and three times as many of the second: the log odds are x − 10.5 + log 3.
    const isSecond = (t) => Number(t % 4 > 0);
    const data = new Float32Array(count).map((_, t) => 10 + isSecond(t) + random.normal());
    const targets = new Float32Array(2 * count).map((_, i) => Number(isSecond(i >> 1) === i % 2));
    const { weights, bias } = new Gaussians({ data, shape: [count, 1] }, all(count), 2).discriminant(targets);
    for (const x of [9, 10.5, 12]) {
      const odds = (weights.data[1] - weights.data[0]) * x + bias.data[1] - bias.data[0];
      expect(odds).to.be.closeTo(x - 10.5 + Math.log(3), 0.1);
    }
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

  it("is selected by the claims from trees that split on any feature", async () => {
    // Feature 4 alone follows the order of the runs.
    const symbolAt = (t) => Math.floor(t / 10) % 2;
    const steps = stepsOf(200);
    for (const t of all(200)) steps.data[6 * t + 4] = symbolAt(t);
    const next = (run, symbol) =>
      [run, run + 1]
        .filter((key) => key >= 0 && key < 20)
        .map((key) => ({ key, symbol: key % 2, weight: 1, begins: key % 2 !== symbol }));
    const claims = [{ start: 0, end: 200, weight: 1, graph: explore(2, next, (run) => run === 19) }];
    const sequences = { steps, symbolCount: 2, recordings: claims, claims, hints: [], labelled: [], labels: [] };
    const stump = () =>
      forestOf({ roots: [0], feature: [random.below(6), -1, -1], threshold: [0.5, 0, 0], right: [2, 0, 1] });
    const forest = await selectTrees(new Aligner(sequences, 10, async () => {}), evenRuns([10, 10]), stump);
    expect([...new Set([...forest.roots].map((root) => forest.feature[root]))]).to.eql([4]);
  });

  it("joined with another gives their mean vote", () => {
    const [a, b, both] = [first, second, joinForests([first, second])].map((forest) =>
      votesOf(forest, test, all(500), 3),
    );
    for (const [i, vote] of both.entries()) expect(vote).to.be.closeTo((a[i] + b[i]) / 2, 1e-6);
  });
});
