import { expect } from "chai";
import { forwardBackward } from "../../../src/kernels/forward-backward.ts";
import { evenRuns, fitRuns } from "../../../src/learn/align/lengths.ts";
import { freeGraph } from "../../../src/learn/model/graphs.ts";
import { runsIn, trellisOf } from "../../../src/learn/model/runs.ts";
import { evaluateSegments } from "../../../src/learn/model/segments.ts";

const choose = (n, k) => (k === 0 ? 1 : (choose(n - 1, k - 1) * n) / k);

describe("a model of runs", () => {
  it("gives a run a negative binomial length", () => {
    const [mean, stages] = [10, 4];
    const trellis = trellisOf(freeGraph(2), evenRuns([mean, mean], stages));
    const p = stages / mean;
    for (const length of [4, 7, 10, 25]) {
      const likelihoods = Float32Array.from([...Array(length).fill([1, 0]).flat(), 0, 1]);
      const expected = 0.5 * choose(length - 1, stages - 1) * p ** stages * (1 - p) ** (length - stages);
      expect(Math.exp(forwardBackward(trellis, likelihoods, 2)) / expected).to.be.closeTo(1, 0.01);
    }
  });

  it("learns lengths, their spread and what follows what", () => {
    const cycle = (i) => [...Array(20).fill(0), ...Array(i % 5 ? 1 : 46).fill(1), ...Array(3).fill(2)];
    const { lengths, stages, transitions } = fitRuns(
      [runsIn(Array.from({ length: 200 }, (_, i) => cycle(i)).flat())],
      3,
    );
    for (const [k, mean] of [20, 10, 3].entries()) expect(lengths[k]).to.be.closeTo(mean, 0.1);
    expect(stages.slice(0, 2)).to.eql([4, 1]);
    expect(transitions[0][1]).to.be.within(0.99, 0.9999);
    for (const row of transitions) expect(row.reduce((a, b) => a + b)).to.be.closeTo(1, 1e-9);
  });
});

describe("the measures of segments", () => {
  const runs = (text) => runsIn([...text].map((letter) => letter.charCodeAt(0)));

  it("match a case worked by hand", () => {
    // Two runs too many in five. "a" and "c" overlap by half or more; the two halves of "b" do not.
    const { edit, f1 } = evaluateSegments([[runs("aaaabbbbbbcccc"), runs("aaaaabbdbccccc")]]);
    expect(edit).to.be.closeTo(1 - 2 / 5, 1e-12);
    expect(f1).to.be.closeTo((2 * 2) / (3 + 5), 1e-12);
  });

  it("count a true run once", () => {
    expect(evaluateSegments([[runs("aaaa"), [...runs("aa"), { start: 2, end: 4, symbol: 97 }]]]).f1).to.equal(2 / 3);
  });
});
