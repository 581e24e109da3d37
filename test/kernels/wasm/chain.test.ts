import { expect } from "chai";
import fc from "fast-check";
import { chain } from "../../../src/autodiff/index.ts";
import { resolveVocabulary } from "../../../src/automata/vocabulary.ts";
import { reference } from "../../../src/kernels/reference/backend.ts";
import { TUNING } from "../../../src/kernels/wasm/chain-plan.ts";
import { Random } from "../../../src/random.ts";
import { score } from "../../../src/score.ts";
import { assertLogP, assertNear, readCases, TOLERANCES } from "../../conformance/suite.ts";

const RUNS = 120;
const check = (property, numRuns = RUNS) => fc.assert(property, { seed: 1, numRuns, endOnFailure: true });

const subjects = fc.constantFrom(...readCases("gltl").map(({ formula, vocabulary }) => ({ formula, vocabulary })));
const kinds = fc.constantFrom("satisfies", "violates", "completes");
const precisions = fc.constantFrom("f32", "f64");
const seeds = fc.nat().map((seed) => new Random(seed));

/** Rows that both precisions hold exactly. Some repeat, as a recording's do, and some entries tie. */
function drawLogits(random, vocabulary, steps, scale) {
  const { width } = resolveVocabulary(vocabulary).layout;
  const entry = () => Math.fround(scale * (random.below(4) ? 2 * random.uniform() - 1 : random.between(-1, 1)));
  const rows = [];
  for (let t = 0; t < steps; t++) rows.push(t && random.below(2) ? rows[t - 1] : Array.from({ length: width }, entry));
  return rows;
}

/** Multiples of 1/16, so that they sum to 1 exactly, with many zeros and ones. */
function drawProbs(random, vocabulary, steps) {
  const { variables } = resolveVocabulary(vocabulary).layout;
  const distribution = ({ size, kind }) => {
    const values = Array(size).fill(0);
    const parts = random.pick([1, 2, 16]);
    for (let i = 0; i < parts; i++) values[random.below(size)] += 1 / parts;
    return kind === "sigmoid" ? values[1] : values;
  };
  return Array.from({ length: steps }, () => variables.flatMap(distribution));
}

function assertMatchesReference(options, precision, relative = false) {
  const want = score({ ...options, gradient: true, precision: "f64", backend: reference });
  const got = score({ ...options, gradient: true, precision });
  assertLogP(got.logP[0], want.logP[0], precision, got.gradient.shape[0], "the trajectory");
  const scale = relative ? want.gradient.data.reduce((most, slope) => Math.max(most, Math.abs(slope)), 1) : 1;
  for (const [i, slope] of want.gradient.data.entries()) {
    assertNear(got.gradient.data[i], slope, TOLERANCES[precision].gradient * scale, `gradient ${i}`);
  }
}

function withTuning(changes, action) {
  const usual = { ...TUNING };
  Object.assign(TUNING, changes);
  try {
    return action();
  } finally {
    Object.assign(TUNING, usual);
  }
}

describe("the WebAssembly chain", () => {
  it("agrees with the reference on logits up to ±1,000, and on tiny expiries", () => {
    const scales = fc.constantFrom(1, 4, 10, 25, 40, 100, 400, 1000);
    const expiries = fc.constantFrom("$&", "$&", "_1e-12", "_1e-40", "_1e-90");
    check(
      fc.property(
        subjects,
        kinds,
        precisions,
        seeds,
        scales,
        expiries,
        (subject, kind, precision, random, scale, ε) => {
          const { formula, vocabulary } = subject;
          const logits = drawLogits(random, vocabulary, random.between(1, 60), scale);
          assertMatchesReference({ vocabulary, claims: { [kind]: formula.replace(/_[\d.]+/, ε) }, logits }, precision);
        },
      ),
      8 * RUNS,
    );
  });

  it("agrees with the reference on probabilities that are exactly 0 and 1", () => {
    check(
      fc.property(subjects, kinds, precisions, seeds, ({ formula, vocabulary }, kind, precision, random) => {
        const probs = drawProbs(random, vocabulary, random.between(1, 12));
        assertMatchesReference({ vocabulary, claims: { [kind]: formula }, probs }, precision, true);
      }),
      4 * RUNS,
    );
  });

  it("stays finite on huge logits, with the right log P", () => {
    const scales = fc.constantFrom(1e4, 1e7, 1e12, 1e25, 3e38, 1e200, 1.7e308);
    check(
      fc.property(
        subjects,
        kinds,
        precisions,
        seeds,
        scales,
        ({ formula, vocabulary }, kind, wanted, random, scale) => {
          const precision = scale > 3e38 ? "f64" : wanted;
          const small = drawLogits(random, vocabulary, 8, 1);
          const options = { vocabulary, claims: { [kind]: formula }, gradient: true, precision };
          const logits = small.map((row) => row.map((x) => (scale > 3e38 ? x * scale : Math.fround(x * scale))));
          const [want, got] = [reference, undefined].map((backend) => score({ ...options, logits, backend }));
          const possible = score({ ...options, logits: small }).logP[0] > -Infinity;
          expect([want, got].map(({ logP }) => Number.isFinite(logP[0]))).to.eql([possible, possible]);
          expect([...want.gradient.data, ...got.gradient.data].every(Number.isFinite)).to.equal(true);
          assertLogP(got.logP[0], want.logP[0], precision, 8, formula);
        },
      ),
      2 * RUNS,
    );
  });

  it("gives a trajectory the same bits alone, in any batch, unrolled or not, and without the gradient", () => {
    check(
      fc.property(subjects, precisions, seeds, fc.boolean(), ({ formula, vocabulary }, precision, random, asProbs) => {
        const lengths = Array.from({ length: random.between(2, 11) }, () => random.between(1, 16));
        const claims = lengths.map(() => ({ [random.pick(["satisfies", "satisfies", "violates"])]: formula }));
        const rows = lengths.map(() =>
          asProbs ? drawProbs(random, vocabulary, 16) : drawLogits(random, vocabulary, 16, random.pick([1, 30, 1e7])),
        );
        const input = asProbs ? "probs" : "logits";
        const options = { vocabulary, claims, [input]: rows, lengths, precision, gradient: true };
        const together = withTuning({ leastUse: 0 }, () => score(options));
        expect(score({ ...options, gradient: false }).logP).to.eql(together.logP);
        for (const [b, length] of lengths.entries()) {
          const own = { vocabulary, claims: claims[b], [input]: rows[b].slice(0, length), precision, gradient: true };
          const { logP, gradient } = withTuning({ leastUse: Infinity }, () => score(own));
          const from = together.gradient.index(b, 0, 0);
          expect(logP[0]).to.equal(together.logP[b]);
          expect(gradient.data).to.eql(together.gradient.data.slice(from, from + gradient.size));
        }
      }),
      RUNS / 3,
    );
  });

  it("keeps satisfies + violates = 1, and completes ≤ satisfies", () => {
    check(
      fc.property(subjects, seeds, ({ formula, vocabulary }, random) => {
        const logits = drawLogits(random, vocabulary, random.between(1, 30), 5);
        const logP = (kind) => score({ vocabulary, claims: { [kind]: formula }, logits }).logP[0];
        assertNear(Math.exp(logP("satisfies")) + Math.exp(logP("violates")), 1, 1e-12, "their sum");
        expect(logP("completes")).to.be.at.most(logP("satisfies") + 1e-12);
      }),
    );
  });

  it("has the gradient that central differences give, for logits and for probabilities", () => {
    check(
      fc.property(subjects, kinds, seeds, fc.boolean(), ({ formula, vocabulary }, kind, random, asProbs) => {
        const steps = random.between(1, 10);
        const sizes = resolveVocabulary(vocabulary).layout.variables.flatMap(({ size, kind }) =>
          kind === "sigmoid" ? size : Array(size).fill(size),
        );
        const rows = asProbs
          ? drawProbs(random, vocabulary, steps).map((row) => row.map((p, c) => (p + 1 / sizes[c]) / 2))
          : drawLogits(random, vocabulary, steps, 3);
        const direction = rows.map((row) => row.map(() => random.normal()));
        const at = (h) => {
          const moved = rows.map((row, t) => row.map((x, c) => x + h * direction[t][c]));
          return score({
            vocabulary,
            claims: { [kind]: formula },
            [asProbs ? "probs" : "logits"]: moved,
            gradient: true,
          });
        };
        fc.pre(at(0).logP[0] > -Infinity);
        const { data } = at(0).gradient;
        const slope = direction.flat().reduce((sum, d, i) => sum + d * data[i], 0);
        assertNear(slope, (at(1e-6).logP[0] - at(-1e-6).logP[0]) / 2e-6, 1e-6, "the slope");
      }),
    );
  });

  for (const precision of ["f32", "f64"]) {
    it(`aligns many phases over thousands of steps in ${precision}`, () => {
      const vocabulary = { exclusive: ["a", "b", "c", "d"] };
      const runs = Array.from({ length: 30 }, (_, k) => vocabulary.exclusive[((k * k + k) % 3) + (k % 2)]);
      const logits = drawLogits(new Random(1), vocabulary, 3000, 3);
      assertMatchesReference({ vocabulary, claims: { satisfies: `phases(${runs})` }, logits }, precision);
    });

    it(`settles a tie between paths that were e^10,000,000 apart in ${precision}`, () => {
      const logits = Array.from({ length: 20001 }, (_, t) => (t < 1e4 ? [1000, -1000] : [-1000, 1000])).fill(
        [1, 0],
        -1,
      );
      const options = { vocabulary: { independent: ["a", "b"] }, claims: { satisfies: "G a | G b" }, logits };
      const { logP, gradient } = score({ ...options, gradient: true, precision });
      const [a, b] = [1 / (1 + Math.exp(-1)), 0.5];
      assertLogP(logP[0], -1e7 + Math.log(a + b), precision, 0, "the tie");
      assertNear(gradient.get(0, 1), b / (a + b), TOLERANCES[precision].gradient, "the gradient");
    });
  }

  it("does not drift in f32 when every row is the same", () => {
    const [random, steps] = [new Random(1), 8000];
    const rows = Array.from({ length: 6 * 24 }, () => 2 * random.normal());
    const data = new Float32Array(24 * steps * 6).map((_, i) => rows[6 * Math.floor(i / 6 / steps) + (i % 6)]);
    const options = { vocabulary: { exclusive: [..."abcdef"] }, claims: { satisfies: "G(a -> F b)" } };
    const [got, want] = ["f32", "f64"].map((precision) =>
      score({ ...options, logits: { data, shape: [24, steps, 6] }, precision }),
    );
    for (const [b, logP] of want.logP.entries()) assertLogP(got.logP[b], logP, "f32", steps, `trajectory ${b}`);
  });

  it("does not let a floor, multiplied by a thousand pooled classes, stand in for a tiny probability", () => {
    const vocabulary = { exclusive: Array.from({ length: 1000 }, (_, k) => `c${k}`) };
    for (let gap = 25; gap < 70; gap += 3) {
      const logits = [vocabulary.exclusive.map((_, k) => (k ? -gap : 0))];
      assertMatchesReference({ vocabulary, claims: { violates: "c0" }, logits }, "f32");
    }
  });

  it("gives the chain op NaN for a trajectory of bad probabilities, and spares the others", () => {
    const probs = [[[0.5]], [[-0.1]], [[1.1]], [[NaN]], [[0.5]]];
    const { data } = chain({ vocabulary: { independent: ["a"] }, claims: { satisfies: "a" }, probs });
    expect([...data].map(Math.exp)).to.eql([0.5, NaN, NaN, NaN, 0.5]);
  });

  it("lets no floor stand in for a zero in the chain op's rows that sum to less than 1", () => {
    const { data } = chain({ vocabulary: { exclusive: ["a", "b"] }, claims: { satisfies: "a" }, probs: [[0, 0.01]] });
    expect(data[0]).to.equal(-Infinity);
  });

  it("gives the same bits on any number of threads, whatever an earlier call left in memory", () => {
    const [random, vocabulary] = [new Random(1), { exclusive: [..."abcdef"] }];
    const lengths = Array.from({ length: 203 }, () => random.between(1, 300));
    const claims = lengths.map((_, b) => ({ satisfies: `F_0.01 ${"abc"[b % 3]} & F_0.01 d & F_0.01 e & G_0.01 !f` }));
    const data = Float32Array.from(
      lengths.flatMap(() => drawLogits(random, vocabulary, 300, random.pick([1, 99]))).flat(),
    );
    const options = { vocabulary, claims, logits: { data, shape: [203, 300, 6] }, gradient: true };
    const bytesOf = ({ logP, gradient }) =>
      Buffer.concat([logP, gradient.data].map(({ buffer }) => Buffer.from(buffer)));
    const alone = bytesOf(score({ ...options, lengths, threads: 1 }));
    for (let i = 0; i < 8; i++) {
      score({ ...options, threads: 3 });
      expect(bytesOf(score({ ...options, lengths, threads: 3 })).equals(alone)).to.equal(true);
    }
  });

  it("agrees with the reference where a confident classifier errs", () => {
    const vocabulary = { exclusive: [..."abcd"] };
    check(
      fc.property(seeds, fc.integer({ min: 20, max: 45 }), (random, margin) => {
        const logits = Array.from({ length: 40 }, (_, t) => {
          const seen = random.below(12) ? Math.floor(t / 10) : random.below(4);
          return [0, 1, 2, 3].map((k) => (k === seen ? 0 : Math.fround(-margin - 3 * random.uniform())));
        });
        assertMatchesReference({ vocabulary, claims: { satisfies: "phases(a, b, c, d)" }, logits }, "f32");
      }),
    );
  });

  for (const scale of [1, 300]) {
    it(`gives the same bits through checkpoints, with logits of ${scale}`, () => {
      const [random, lengths] = [new Random(1), [50, 47, 9, 30, 1]];
      const vocabulary = [{ exclusive: [..."abcd"] }, { independent: ["e"] }];
      const logits = lengths.map(() => drawLogits(random, vocabulary, 50, scale));
      const options = { vocabulary, claims: { satisfies: "G(a -> F_0.01 (b & e))" }, logits, lengths, gradient: true };
      for (const precision of ["f32", "f64"]) {
        const run = () => score({ ...options, precision });
        expect(withTuning({ tapeBytes: 0 }, run)).to.eql(run());
      }
    });
  }
});
