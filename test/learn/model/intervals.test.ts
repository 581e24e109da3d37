import { expect } from "chai";
import fc from "fast-check";
import { resolveVocabulary } from "../../../src/automata/vocabulary.ts";
import { lowerClaim } from "../../../src/gltl/claim.ts";
import { check, learn, type Model } from "../../../src/index.ts";
import { combinations } from "../../../src/kernels/guards.ts";
import { createFraming } from "../../../src/learn/features/framing.ts";
import { decodeFixed } from "../../../src/learn/model/decode.ts";
import { Random } from "../../../src/random.ts";
import { expectRefusal } from "../blobs.ts";
import { record, recordings, vocabulary } from "../sensors.ts";

/** Decodes with a classifier that gives these logits. */
function decode(vocabulary, lowered, rows, cost) {
  const logits = Float32Array.from(rows);
  const classifier = { design: { vocabulary, preprocessor: { framing: createFraming({}) } }, logits: () => logits };
  const { runs, symbols } = decodeFixed(classifier, { shape: [rows.length / vocabulary.layout.width] }, lowered, cost);
  return runs.map((run) => ({ ...run, values: symbols[run.symbol] }));
}

describe("decoding at a fixed cost", () => {
  const CLAIMS = [
    { satisfies: "true" },
    { satisfies: "phases(a, b, a)" },
    { satisfies: "F(a & X X b) & G(b -> !X b)" },
    { violates: "a U b" },
    { completes: "F(a & X F b)" },
  ];
  const softmax = (row) => row.map((x) => Math.exp(x) / row.reduce((total, y) => total + Math.exp(y), 0));
  const KINDS = [
    [{ exclusive: ["a", "b", "c"] }, (row) => [softmax(row)]],
    [{ joint: ["a", "b"] }, (row) => [softmax(row)]],
    [{ independent: ["a", "b"] }, (row) => row.map((x) => softmax([0, x]))],
  ];

  it("finds the best of all the labellings that meet the claim", () => {
    const choices = [fc.constantFrom(...KINDS), fc.constantFrom(...CLAIMS), fc.constantFrom(0, 0.7, 6, 5000), fc.nat()];
    const property = fc.property(...choices, ([group, distributionsOf], claim, cost, seed) => {
      const resolved = resolveVocabulary(group);
      const random = new Random(seed);
      const rows = Array.from({ length: random.between(3, 5) }, () =>
        Array.from({ length: resolved.layout.width }, () => 3 * random.normal()),
      );
      const worth = (path) => {
        if (
          check(
            claim,
            path.map((values) => resolved.namesOf(values)),
            group,
          ) === 0
        )
          return -Infinity;
        const logs = path.flatMap((values, t) => distributionsOf(rows[t]).map((p, v) => Math.log(p[values[v]] + 0.01)));
        const switches = path.filter((values, t) => t > 0 && `${values}` !== `${path[t - 1]}`).length;
        return logs.reduce((a, b) => a + b) - cost * switches;
      };
      const symbols = combinations(resolved.layout.variables.map(({ size }) => size));
      const all = combinations(rows.map(() => symbols.length)).map((path) => worth(path.map((i) => symbols[i])));
      const stretches = decode(resolved, lowerClaim(claim, resolved), rows.flat(), cost);
      const path = stretches.flatMap(({ start, end, values }) => Array(end - start).fill(values));
      expect(path).to.have.length(rows.length);
      expect(worth(path)).to.be.closeTo(Math.max(...all), 1e-5);
    });
    fc.assert(property, { seed: 1, numRuns: 90 });
  });

  it("meets a claim over more symbols than can be listed", () => {
    const names = Array.from({ length: 30 }, (_, i) => `p${i}`);
    const resolved = resolveVocabulary({ independent: names });
    const logits = Array.from({ length: 20 * 30 }, (_, i) => (i % 30 === (i < 300 ? 4 : 9) ? 5 : -5));
    const found = decode(resolved, lowerClaim({ satisfies: "F(last & p0)" }, resolved), logits, 6);
    expect(found.map(({ end, values }) => [end, resolved.namesOf(values)])).to.eql([
      [10, ["p4"]],
      [19, ["p9"]],
      [20, ["p0", "p9"]],
    ]);
  });
});

describe("segment and align", () => {
  const { frames, labels } = record(["sit", "walk", "run", "sit"], { seed: 30 });
  const namesIn = (intervals) => intervals.map(({ names }) => `${names}`);
  let model: Model;
  before(async () => {
    model = await learn(recordings(), { vocabulary, window: 16, seed: 1 });
  });

  it("cover every row, and change within a window of the truth", () => {
    const intervals = model.segment(frames, { rate: 50 });
    expect(namesIn(intervals)).to.eql(["sit", "walk", "run", "sit"]);
    const changes = [...labels.keys()].filter((row) => labels[row] !== labels[row - 1]);
    for (const [i, { start, end, startTime, endTime, confidence }] of intervals.entries()) {
      expect(start).to.be.closeTo(changes[i], i && 16);
      expect(end).to.equal(intervals[i + 1]?.start ?? frames.length);
      expect([startTime, endTime]).to.eql([start / 50, end / 50]);
      expect(confidence).to.be.within(0.8, 1);
    }
  });

  it("pass over a glitch that single frames show, unless changes are free", () => {
    const glitched = frames.map((row, t) => (t >= 78 && t < 90 ? [Math.sin(1.3 * t), row[1]] : row));
    const frameByFrame = model.classify(glitched).map(String);
    const runs = frameByFrame.filter((name, t) => name !== frameByFrame[t - 1]);
    expect(runs.length).to.be.above(4);
    expect(namesIn(model.segment(glitched))).to.eql(["sit", "walk", "run", "sit"]);
    expect(namesIn(model.segment(glitched, { switchCost: 0 }))).to.eql(runs);
  });

  it("follow the claim even against the frames, and show that in the confidence", () => {
    expect(model.align(frames, { satisfies: "phases(sit, walk, run, sit)" })).to.eql(model.segment(frames));
    const forced = model.align(frames, { satisfies: "phases(sit, walk, run, sit, run)" });
    expect(namesIn(forced)).to.eql(["sit", "walk", "run", "sit", "run"]);
    expect(forced.at(-1).confidence).to.be.below(0.2);
  });

  it("refuse a claim that the recording is too short for, and bad options", async () => {
    const short = frames.slice(0, 24);
    await expectRefusal(() => model.align(short, { satisfies: "phases(sit, walk, run)" }), "impossible-claim", /2/);
    await expectRefusal(() => model.segment(short, { switchCost: -1 }), "bad-option", /switchCost/);
    await expectRefusal(() => model.segment(short, { hertz: 50 }), "bad-option", /hertz/);
    expect(model.segment([])).to.eql([]);
  });
});
