import { expect } from "chai";
import fc from "fast-check";
import { forwardBackward } from "../../src/kernels/forward-backward.ts";
import { Trellis } from "../../src/kernels/trellis.ts";
import { viterbi } from "../../src/kernels/viterbi.ts";
import { Random } from "../../src/random.ts";

const WIDTH = 3;

function graphOf(stateCount, edges, finals) {
  const column = (i) => Int32Array.from(edges, (edge) => edge[i]);
  const final = Uint8Array.from({ length: stateCount }, (_, state) => Number(finals.includes(state)));
  const edgeWeight = Float64Array.from(edges, (edge) => edge[3]);
  return { stateCount, edgeFrom: column(0), edgeTo: column(1), edgeGuard: column(2), edgeWeight, final };
}

function randomCase(seed) {
  const random = new Random(seed);
  const [states, steps] = [random.between(1, 5), random.between(1, 5)];
  const edges = Array.from({ length: random.between(1, 10) }, () => [
    ...[states, states, WIDTH].map((count) => random.below(count)),
    0.1 + random.uniform(),
  ]);
  const graph = graphOf(states, edges, [random.below(states), random.below(states)]);
  const likelihoods = new Float32Array(steps * WIDTH).map(() => 0.01 + random.uniform());
  let paths = [{ state: 0, edges: [], weight: 1 }];
  for (let t = 0; t < steps; t++) {
    paths = paths.flatMap((path) =>
      edges.flatMap(([from, to, column, weight], edge) =>
        from === path.state
          ? { state: to, edges: [...path.edges, edge], weight: path.weight * weight * likelihoods[t * WIDTH + column] }
          : [],
      ),
    );
  }
  return { graph, steps, likelihoods, paths: paths.filter(({ state }) => graph.final[state]) };
}

/** A row of states, each with a loop, whose columns take turns. */
function chainOf(runs) {
  const edges = Array.from({ length: runs }, (_, i) => [
    [i, i + 1, i % WIDTH, 0.5],
    [i + 1, i + 1, i % WIDTH, 0.5],
  ]);
  return graphOf(runs + 1, edges.flat(), [runs]);
}

describe("a trellis", () => {
  it("gives the total and the posteriors of all paths", () => {
    const property = fc.property(fc.nat(), (seed) => {
      const { graph, likelihoods, paths } = randomCase(seed);
      const posteriors = new Float32Array(likelihoods.length);
      const logTotal = forwardBackward(new Trellis(graph), likelihoods, WIDTH, posteriors);
      const total = paths.reduce((sum, { weight }) => sum + weight, 0);
      expect(Math.exp(logTotal)).to.be.closeTo(total, 1e-9 * total);
      expect(forwardBackward(new Trellis(graph), likelihoods, WIDTH)).to.equal(logTotal);
      const expected = new Float64Array(likelihoods.length);
      for (const { edges, weight } of paths) {
        for (const [t, edge] of edges.entries()) expected[t * WIDTH + graph.edgeGuard[edge]] += weight / total;
      }
      for (const [i, share] of expected.entries()) expect(posteriors[i]).to.be.closeTo(share, 1e-6);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("finds the best of all paths, or none", () => {
    const property = fc.property(fc.nat(), (seed) => {
      const { graph, steps, likelihoods, paths } = randomCase(seed);
      const scoresAt = (t) => Float64Array.from(likelihoods.subarray(t * WIDTH, (t + 1) * WIDTH), Math.log);
      const found = viterbi(new Trellis(graph), steps, scoresAt);
      if (paths.length === 0) return void expect(found).to.equal(undefined);
      const { weight } = paths.find(({ edges }) => `${edges}` === `${found}`);
      expect(weight).to.be.closeTo(Math.max(...paths.map((path) => path.weight)), 1e-12);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("recovers planted runs when there are too many states to keep for every step", () => {
    const random = new Random(1);
    const planted = Array.from({ length: 2400 }, (_, run) => Array(random.between(1, 6)).fill(run % WIDTH)).flat();
    const graph = chainOf(2400);
    const trellis = new Trellis(graph);
    const path = viterbi(trellis, planted.length, (t) =>
      Float64Array.of(-4, -4, -4).fill(0, planted[t], planted[t] + 1),
    );
    expect([...path.map((edge) => graph.edgeGuard[edge])]).to.eql(planted);

    const likelihoods = new Float32Array(planted.length * WIDTH).fill(1e-4);
    for (const [t, column] of planted.entries()) likelihoods[t * WIDTH + column] = 1;
    const posteriors = new Float32Array(likelihoods.length);
    forwardBackward(trellis, likelihoods, WIDTH, posteriors);
    expect(Math.min(...planted.map((column, t) => posteriors[t * WIDTH + column]))).to.be.above(0.99);
  });
});
