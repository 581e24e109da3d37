import { expect } from "chai";
import { learn, loadModel } from "../../../src/index.ts";
import { assess } from "../../../src/learn/diagnose/accuracy.ts";
import { calibrated } from "../../../src/learn/model/confidence.ts";
import { Random } from "../../../src/random.ts";
import { blobs, NAMES, vocabulary } from "../blobs.ts";
import * as sensors from "../sensors.ts";

/** A model that is right with the probability `chanceAt` its confidence, and the moments that `choose` labels. */
function simulate(seed, { count = 40, chanceAt = (p) => p, choose = () => 1 } = {}) {
  const random = new Random(seed);
  const truth = Array.from({ length: 2000 }, (_, t) => t % 2);
  const probabilities = truth.map(() => 0.5 + 0.5 * random.uniform());
  const said = truth.map((symbol, t) => (random.uniform() < chanceAt(probabilities[t]) ? symbol : 1 - symbol));
  const asked = random.shuffle([...truth.keys()]).filter((t) => random.uniform() < choose(probabilities[t]));
  const stretches = asked.slice(0, count).map((t) => ({ start: t, end: t + 1, truth: truth[t] }));
  const actual = said.filter((symbol, t) => symbol === truth[t]).length / 2000;
  const plain = stretches.filter(({ start, truth }) => said[start] === truth).length / count;
  return { actual, plain, ...assess([{ classes: [["a"], ["b"]], said, probabilities, stretches }]) };
}

describe("the estimate of accuracy", () => {
  const seeds = Array.from({ length: 200 }, (_, seed) => seed);
  const meanOf = (numbers) => numbers.reduce((a, b) => a + b) / numbers.length;

  it("has an interval that holds the truth nine times in ten", () => {
    const holds = seeds
      .map((seed) => simulate(seed))
      .map(({ actual, accuracy }) => accuracy.low <= actual && actual <= accuracy.high);
    expect(meanOf(holds.map(Number))).to.be.within(0.85, 0.97);
  });

  it("is not biased by moments that were chosen for being hard", () => {
    const runs = seeds.map((seed) => simulate(seed, { count: 80, choose: (p) => (p < 0.67 ? 1 : 0.15) }));
    expect(meanOf(runs.map(({ plain, actual }) => plain - actual))).to.be.below(-0.08);
    expect(meanOf(runs.map(({ accuracy, actual }) => accuracy.estimate - actual))).to.be.closeTo(0, 0.02);
  });

  it("counts a labelled interval as one trial, and gives Wilson's published interval", () => {
    const said = Array.from({ length: 1000 }, (_, t) => Number(t >= 800));
    const stretches = Array.from({ length: 10 }, (_, i) => ({ start: 100 * i, end: 100 * i + 100, truth: 0 }));
    const { accuracy } = assess([{ classes: [["a"], ["b"]], said, probabilities: said.map(() => 0.9), stretches }]);
    expect(accuracy.count).to.equal(10);
    for (const [key, value] of Object.entries({ estimate: 0.8, low: 0.541, high: 0.931 }))
      expect(accuracy[key]).to.be.closeTo(value, 1e-3);
  });

  it("calibrates a model that is too sure", () => {
    const { calibration } = simulate(1, { count: 2000, chanceAt: (p) => 0.5 + (p - 0.5) / 2 });
    expect(calibrated(calibration, 0.9)).to.be.closeTo(0.7, 0.05);
  });
});

describe("a verdict from labels", () => {
  const { examples, test } = blobs();
  const labelled = (count, labels = test.labels) => ({
    frames: test.frames.slice(0, count),
    labels: labels.slice(0, count),
  });

  it("is sound when enough held-out ones confirm the model, and unchecked with too few", async () => {
    const { report } = await learn([...examples, labelled(45)], { vocabulary });
    expect(report.verdict).to.equal("sound");
    expect(report.accuracy.classes.map(({ names, count }) => `${names} ${count}`)).to.have.members(
      NAMES.map((name) => `${name} 7`),
    );
    const few = (await learn([...examples, labelled(6)], { vocabulary })).report;
    expect(few.verdict).to.equal("unchecked");
    expect(few.momentsNeeded).to.be.above(0);
  });

  it("is doubtful when they contradict it", async () => {
    const { report } = await learn([...examples, labelled(60, new Random(1).shuffle([...test.labels]))], {
      vocabulary,
    });
    expect(report.verdict).to.equal("doubtful");
    expect(report.findings.map(({ code }) => code)).to.include("inaccurate");
    expect(report.accuracy.high).to.be.below(0.7);
  });
});

describe("confidence", () => {
  it("is low on a recording in other units", async () => {
    const model = await learn(sensors.recordings(), { vocabulary: sensors.vocabulary, window: 16 });
    const surest = (unit) =>
      Math.max(...model.segment(sensors.record(["walk", "run"], { unit }).frames).map(({ confidence }) => confidence));
    expect(surest((x) => x)).to.be.above(0.8);
    expect(surest((x) => 9.81 * x)).to.be.below(0.2);
  });

  for (const width of [8, 100]) {
    it(`is low where ${width} channels that moved together no longer do, though each is in its range`, async () => {
      const random = new Random(1);
      // The first channel tells the class. The others are one signal, with every second one times `sign`.
      const record = (order, sign) =>
        [...order].flatMap((name) =>
          Array.from({ length: 60 }, () => {
            const shared = random.pick([-1, 1]);
            const channel = (i) => (i === 0 ? "ab".indexOf(name) : i % 2 ? sign * shared : shared);
            return Array.from({ length: width }, (_, i) => channel(i) + 0.05 * random.normal());
          }),
        );
      const examples = (sign) =>
        ["ab", "ba", "aba", "bab"].map((order) => ({
          frames: record(order, sign),
          labels: [...order].flatMap((name) => Array(60).fill(name)),
        }));
      const vocabulary = { exclusive: ["a", "b"] };
      const confidences = (model, sign) => model.segment(record("ab", sign)).map(({ confidence }) => confidence);
      const model = loadModel((await learn(examples(1), { vocabulary })).save());
      expect(Math.min(...confidences(model, 1))).to.be.above(0.9);
      expect(Math.max(...confidences(model, -1))).to.be.below(0.1);

      const continued = await learn(examples(-1), { from: model });
      for (const sign of [1, -1]) expect(Math.min(...confidences(continued, sign))).to.be.above(0.8);
    });
  }
});
