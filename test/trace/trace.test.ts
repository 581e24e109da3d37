import { expect } from "chai";
import fc from "fast-check";
import { check, compile, explain, monitor, sampleTraces, sampleTrajectories, TempogradError } from "../../src/index.ts";

// Two joint names, an independent one and an exclusive pair: every kind of group in one row of 7 columns.
const vocabulary = [{ joint: ["a", "b"] }, { independent: ["c"] }, { exclusive: ["d", "e"] }];
const NAMES = ["a", "b", "c", "d", "e"];
const SYMBOLS = [[], ["b"], ["a"], ["a", "b"]].flatMap((joint, j) =>
  [[], ["c"]].flatMap((c, i) => ["d", "e"].map((x, k) => ({ names: [...joint, ...c, x], j, i, k }))),
);
const FORMULAS = [
  "F_0.2(a & F_0.1 d)",
  "G_0.3(a | c) & F b",
  "(a ^ b) U_0.25 (c & e)",
  "G(c -> X d)",
  "phases(a, d)",
  "F c",
];

function probsOf(row) {
  const softmax = (zs) => zs.map((z) => Math.exp(z) / zs.reduce((sum, y) => sum + Math.exp(y), 0));
  return [...softmax(row.slice(0, 4)), softmax([0, row[4]])[1], ...softmax(row.slice(5))];
}

/** Every trace, with its probability under the rows. */
function enumerate(probs) {
  const chance = (p, { j, i, k }) => p[j] * (i ? p[4] : 1 - p[4]) * p[5 + k];
  return probs.reduce(
    (all, p) =>
      all.flatMap(({ trace, weight }) =>
        SYMBOLS.map((s) => ({ trace: [...trace, s.names], weight: weight * chance(p, s) })),
      ),
    [{ trace: [], weight: 1 }],
  );
}

const total = (items, of) => items.reduce((sum, item) => sum + of(item), 0);
const cases = fc.record({
  formula: fc.constantFrom(...FORMULAS),
  logits: fc.array(
    fc.array(
      fc.integer({ min: -30, max: 30 }).map((z) => z / 10),
      { minLength: 7, maxLength: 7 },
    ),
    { minLength: 2, maxLength: 3 },
  ),
});
const settings = { seed: 1, numRuns: 15 };

describe("explain", () => {
  it("gives the posteriors that enumerating every trace gives, from logits and from probs", () => {
    const property = fc.property(cases, fc.constantFrom("satisfies", "violates"), ({ formula, logits }, kind) => {
      const [claim, probs] = [{ [kind]: formula }, logits.map(probsOf)];
      const traces = enumerate(probs).map(({ trace, weight }) => ({
        trace,
        weight: weight * check(claim, trace, vocabulary),
      }));
      const all = total(traces, ({ weight }) => weight);
      for (const input of [{ logits }, { probs }]) {
        const { logP, posteriors } = explain({ vocabulary, claim, ...input });
        expect(logP).to.be.closeTo(Math.log(all), 1e-9);
        for (const t of logits.keys()) {
          for (const [k, name] of NAMES.entries()) {
            expect(posteriors.get(t, k)).to.be.closeTo(
              total(traces, ({ trace, weight }) => weight * trace[t].includes(name)) / all,
              1e-8,
            );
          }
        }
      }
    });
    fc.assert(property, settings);
  });

  it("finds the best of all paths", () => {
    const property = fc.property(cases, ({ formula, logits }) => {
      const pfsa = compile(formula, vocabulary);
      const matrices = new Map(SYMBOLS.map(({ names }) => [`${names}`, pfsa.matrix(names)]));
      const best = (state, [symbol, ...rest]) =>
        symbol
          ? Math.max(
              ...pfsa.accepting
                .map((_, to) => matrices.get(`${symbol}`).get(state, to))
                .map((p, to) => p && p * best(to, rest)),
            )
          : +pfsa.accepting[state];
      const traces = enumerate(logits.map(probsOf));
      const want = Math.log(Math.max(...traces.map(({ trace, weight }) => weight * best(pfsa.start, trace))));
      const { trace, states, logP } = explain({ vocabulary, claim: { satisfies: formula }, logits }).viterbi;
      const { weight } = traces.find((one) => `${one.trace}` === `${trace}`);
      const steps = total([...trace.keys()], (t) =>
        Math.log(matrices.get(`${trace[t]}`).get(states[t - 1] ?? pfsa.start, states[t])),
      );
      expect(logP).to.be.closeTo(want, 1e-9);
      expect(Math.log(weight) + steps).to.be.closeTo(want, 1e-9);
      expect(pfsa.accepting[states.at(-1)]).to.equal(true);
    });
    fc.assert(property, settings);
  });

  it("follows the states of the thesis's Figure 1", () => {
    const probs = [
      [0, 0],
      [1, 0],
      [0, 1],
    ];
    const { states, pfsa } = explain({
      vocabulary: { independent: ["a", "b"] },
      claim: { completes: "F_0.01(a & F_0.01 b)" },
      probs,
    });
    expect(states.get(0, pfsa.start)).to.be.closeTo(0.99, 1e-12);
    expect(states.get(2, pfsa.certain.indexOf(true))).to.be.closeTo(0.99 * 0.99, 1e-12);
  });

  it("labels a long trajectory against a confidently wrong classifier", () => {
    const logits = Array.from({ length: 2000 }, (_, t) => (t < 1200 ? [0, -900] : [-900, 0]));
    logits[7] = [-1000, 0];
    const { viterbi, posteriors } = explain({
      vocabulary: { exclusive: ["a", "b"] },
      claim: { satisfies: "phases(a, b)" },
      logits,
    });
    expect(viterbi.trace.findIndex(([name]) => name === "b")).to.equal(1200);
    expect(posteriors.get(7, 0)).to.be.closeTo(1, 1e-8);
  });

  it("gives a long trajectory's results however late they are read", () => {
    const data = Float64Array.from({ length: 4000 }, (_, i) => Math.sin(i * i));
    const options = { vocabulary: { independent: ["a", "b"] }, claim: { satisfies: "G(a -> F b)" } };
    const late = explain({ ...options, logits: { data, shape: [2000, 2] } });
    const atOnce = { ...explain({ ...options, logits: { data, shape: [2000, 2] } }) };
    const short = explain({ ...options, logits: { data: data.slice(0, 20), shape: [10, 2] } });
    data.fill(0);
    expect(late.viterbi).to.eql(atOnce.viterbi).and.equal(late.viterbi);
    expect(late.states.data).to.eql(atOnce.states.data);
    expect(late.states.data.slice(0, short.states.size)).to.eql(short.states.data);
  });

  it("refuses a table of states that is too large, but still gives the posteriors", () => {
    const logits = { data: new Float64Array(140_000), shape: [140_000, 1] };
    const long = explain({
      vocabulary: { independent: ["a"] },
      claim: { completes: "(a & F !a) | (!a & X[2000] G a)" },
      logits,
    });
    expect(long.posteriors.get(0, 0)).to.be.closeTo(1, 1e-8);
    expect(() => long.states).to.throw(TempogradError, /140000 steps × \d+ states/);
  });

  it("says why a claim cannot be met", () => {
    const of = (satisfies) => () => explain({ vocabulary: { independent: ["a"] }, claim: { satisfies }, probs: [[0]] });
    expect(of("X a")).to.throw(TempogradError, "too short");
    expect(of("F a")).to.throw(TempogradError, "rule out");
  });
});

describe("monitor", () => {
  it("reads what enumeration gives after every frame", () => {
    const property = fc.property(cases, ({ formula, logits }) => {
      const watcher = monitor(formula, { vocabulary, input: "logits" });
      let completed = 0;
      for (const [t, row] of logits.entries()) {
        const traces = enumerate(logits.slice(0, t + 1).map(probsOf));
        const chance = (claim) => total(traces, ({ trace, weight }) => weight * check(claim, trace, vocabulary));
        completed += chance({ completes: formula });
        const { satisfied, certainSuccess } = watcher.push(row);
        expect(satisfied).to.be.closeTo(chance({ satisfies: formula }), 1e-12);
        expect(certainSuccess).to.be.closeTo(completed, 1e-12);
      }
    });
    fc.assert(property, settings);
  });

  it("reads certain failure, survives a refused frame, and resets", () => {
    const watcher = monitor("G a");
    expect(watcher.push([0.5]).certainFailure).to.be.closeTo(0.5, 1e-15);
    expect(() => watcher.push([Number.NaN])).to.throw(TempogradError, "NaN");
    expect(() => watcher.push([1, 1])).to.throw(TempogradError, "1 columns");
    expect(watcher.push([0.5]).certainFailure).to.be.closeTo(0.75, 1e-15);
    watcher.reset();
    expect(watcher.push([1])).to.eql({ satisfied: 1, certainSuccess: 0, certainFailure: 0 });
  });

  it("does not drift over a long stream", () => {
    const watcher = monitor("G(a -> F b)");
    for (let t = 0; t < 100_000; t++) watcher.push([0.3, 0.1]);
    // The two-state chain's stationary distribution.
    expect(watcher.push([0.3, 0.1]).satisfied).to.be.closeTo(0.1 / (0.1 + 0.27), 1e-12);
  });
});

describe("sampling", () => {
  const classes = { exclusive: ["a", "b", "c"] };

  it("draws each trace that meets the claim equally often, and no other", () => {
    const counts = {};
    for (const trace of sampleTraces({ satisfies: "F(a & F b)" }, { vocabulary: classes, length: 3, count: 7000 })) {
      counts[trace.join("")] = (counts[trace.join("")] ?? 0) + 1;
    }
    expect(counts).to.have.all.keys("aab", "aba", "abb", "abc", "acb", "bab", "cab");
    for (const count of Object.values(counts)) expect(count).to.be.within(880, 1120);
  });

  it("does not lean on an early expiry", () => {
    for (const kind of ["satisfies", "completes"]) {
      const traces = sampleTraces({ [kind]: "G_0.01(a | b)" }, { vocabulary: classes, length: 200, count: 5 });
      expect([...new Set(traces.flat(2))].sort()).to.eql(["a", "b"]);
    }
  });

  it("follows its seed, and refuses an impossible length", () => {
    const draw = (seed) => sampleTraces({ violates: "G a" }, { length: 30, seed });
    expect(draw(1)).to.eql(draw(1)).and.not.eql(draw(2));
    expect(() => sampleTraces({ satisfies: "X X a" }, { length: 2 })).to.throw(TempogradError, "at least 3");
  });

  it("builds trajectories from the labels that a pool has", () => {
    const pool = { frames: [[1], [2], [1.5]], labels: ["a", ["b"], "a"] };
    const options = { vocabulary: classes, length: 12, count: 4 };
    for (const { frames, trace } of sampleTrajectories({ completes: "F(a & F b)" }, pool, options)) {
      expect([...frames.data].map((x) => [x < 2 ? "a" : "b"])).to.eql(trace);
      expect(check({ completes: "F(a & F b)" }, trace, classes)).to.equal(1);
    }
    expect(() => sampleTrajectories({ satisfies: "F c" }, pool, options)).to.throw(TempogradError, "missing classes");
  });
});
