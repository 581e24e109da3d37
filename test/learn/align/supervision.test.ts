import { expect } from "chai";
import { concat, layers, pad, slice, sub } from "../../../src/autodiff/index.ts";
import { diagnose, learn, loadModel } from "../../../src/index.ts";
import { Random } from "../../../src/random.ts";
import { record, recordings, vocabulary } from "../sensors.ts";

const namesIn = (intervals) => intervals.map(({ names }) => `${names}`);
const segmentAccuracy = async (model, example) => (await model.evaluate([example])).labels.segments.accuracy;

/** Runs of one-hot frames with noise. */
function runsOf(random, names, order, lengthOf = () => random.between(10, 20)) {
  const labels = order.flatMap((name) => Array(lengthOf(name)).fill(name));
  return { frames: labels.map((label) => names.map((name) => 4 * (name === label) + random.normal())), labels };
}

describe("labels beside claims", () => {
  it("decide what the claims leave open, and make the model sound", async () => {
    const random = new Random(1);
    const names = ["a", "b"];
    const made = Array.from({ length: 12 }, (_, i) => runsOf(random, names, i % 2 ? ["a", "b", "a"] : ["b", "a", "b"]));
    const claimed = made.map(({ frames }) => ({ frames, satisfies: "phases(a, b, a) | phases(b, a, b)" }));
    const options = { vocabulary: { exclusive: names } };
    expect((await diagnose(claimed, options)).verdict).to.equal("undetermined");
    const pinned = claimed.map((one, i) => ({ ...one, labels: [{ start: 5, end: 6, names: made[i].labels[5] }] }));
    const model = await learn(pinned, options);
    expect(await segmentAccuracy(model, runsOf(random, names, [..."abab"]))).to.be.above(0.95);
    expect(model.report.verdict).to.equal("sound");
    expect(model.report.accuracy).to.include({ count: 12 });
  });

  it("do not replace what the orders teach with a reading that explains only them", async () => {
    const random = new Random(3);
    const names = [..."abc"];
    const orders = Array.from({ length: 12 }, () => random.shuffle([...names]));
    const examples = orders.map((order, i) => {
      const { frames, labels } = runsOf(random, names, order);
      // Each moment is marked just after its run has ended.
      const start = labels.indexOf(order[1]) + 3;
      return {
        frames,
        satisfies: `phases(${order})`,
        labels: i < 6 ? [{ start, end: start + 1, names: order[0] }] : [],
      };
    });
    const model = await learn(examples, { vocabulary: { exclusive: names } });
    expect(await segmentAccuracy(model, runsOf(random, names, [..."abcbacab"]))).to.be.above(0.95);
    expect(model.report.verdict).to.equal("doubtful");
  });

  it("are all used, wherever they lie in a window, as rows or as times", async () => {
    const order = ["walk", "run", "sit"];
    const { frames, labels } = record(order, { rows: 400 });
    const rows = Array.from({ length: 30 }, (_, i) => 3 + 40 * i);
    const options = { vocabulary, window: 16, rate: 50 };
    const byRow = await learn([{ frames, labels: labels.map((name, t) => (rows.includes(t) ? name : null)) }], options);
    expect(byRow.report.accuracy.count).to.equal(30);
    const moments = rows.map((row) => ({ startTime: row / 50, endTime: row / 50, names: [labels[row]] }));
    expect((await learn([{ frames, labels: moments }], options)).save()).to.eql(byRow.save());
    expect(await segmentAccuracy(byRow, record(order, { seed: 2 }))).to.be.above(0.9);
  });

  it("may be what segment gave", async () => {
    const model = await learn(recordings(), { vocabulary, window: 16, rate: 50 });
    const labelled = recordings().map(({ frames }) => ({ frames, labels: model.segment(frames) }));
    const again = await learn(labelled, { vocabulary, window: 16, rate: 50 });
    expect(again.plan.method.value).to.equal("labels");
    expect(await segmentAccuracy(again, record(["sit", "run", "walk"], { seed: 9 }))).to.be.above(0.93);
  });
});

describe("several claims about a recording", () => {
  const names = ["a", "b", "c"];
  const options = { vocabulary: { exclusive: names } };

  it("each hold on their own span", async () => {
    const random = new Random(1);
    const { frames } = runsOf(random, names, [..."abcbacab"], () => 30);
    const claims = [
      { satisfies: "phases(a, b, c)", endTime: 9 },
      { satisfies: "phases(b, a)", startTime: 9, endTime: 15 },
      { satisfies: "G c", start: 155, end: 175 },
    ];
    const model = await learn([{ frames, claims }], { ...options, rate: 10 });
    expect(await segmentAccuracy(model, runsOf(random, names, [..."cab"]))).to.be.above(0.9);
  });

  it("count by their weights", async () => {
    const claims = (weight) => [{ satisfies: "a" }, { satisfies: "b", weight }];
    for (const weight of [0.25, 3]) {
      const settings = { vocabulary: { exclusive: ["a", "b"] }, objective: "likelihood", epochs: 400, insist: true };
      const model = await learn([{ frames: [[1]], claims: claims(weight) }], settings);
      expect(model.predict([[1]]).get(0, 1)).to.be.closeTo(weight / (1 + weight), 0.03);
    }
  });

  it("are trained on one by one where their conjunction is too large", async () => {
    const many = Array.from({ length: 40 }, (_, i) => `p${i}`);
    const example = { frames: many.map((_, i) => [i]), satisfies: many.map((name) => `F ${name}`).join(" & ") };
    const { plan, findings } = await diagnose([example], { vocabulary: { independent: many } });
    expect(plan.conjuncts.value).to.equal(40);
    expect(findings[0]).to.deep.include({ code: "swappable", names: many });
  });

  it("may be patterns, of which align gives each run its own interval", async () => {
    const random = new Random(1);
    const words = () => Array.from({ length: 4 }, () => random.pick(["a", "b"]));
    const examples = Array.from({ length: 24 }, words).map((said) => ({
      frames: runsOf(
        random,
        names,
        said.flatMap((word) => (random.below(2) ? [word] : [word, "c"])),
      ).frames,
      satisfies: `phases(${said.map((word) => `${word}, c?`)})`,
    }));
    const model = await learn(examples, options);
    const { frames } = runsOf(random, names, [..."aacb"]);
    expect(namesIn(model.segment(frames))).to.eql([..."acb"]);
    expect(namesIn(model.align(frames, { satisfies: "phases(a{2}, c?, b)" }))).to.eql([..."aacb"]);
    for (const options of [{}, { switchCost: 2 }]) {
      const runsUnder = (satisfies) => namesIn(model.align(frames, { satisfies }, options));
      expect(runsUnder("F c & phases(a{2}, c?, b)")).to.eql([..."aacb"]);
      expect(runsUnder("phases(a{2}, c?, b) & G !c")).to.eql([..."aab"]);
    }
    expect(model.align(frames, { satisfies: "phases(a[3..3], a, c, b)" })[0].end).to.equal(3);
  });
});

describe("context", () => {
  /** A tick, and then 8 silent frames that are "after" it. No single frame tells those from the other silent ones. */
  function ticks(random) {
    const labels = Array.from({ length: 8 }, () => [
      ...Array(random.between(10, 25)).fill("rest"),
      "tick",
      ...Array(8).fill("after"),
    ]).flat();
    return { frames: labels.map((label) => [3 * (label === "tick") + 0.2 * random.normal()]), labels };
  }

  it("lets segment find what no single frame shows, and keep runs of one frame", async () => {
    const random = new Random(1);
    const model = await learn(
      Array.from({ length: 8 }, () => ticks(random)),
      { vocabulary: { exclusive: ["rest", "tick", "after"] } },
    );
    const test = ticks(random);
    const { accuracy, segments } = (await model.evaluate([test])).labels;
    expect(accuracy).to.be.below(0.75);
    expect(segments.accuracy).to.be.above(0.95);
    expect(Math.min(segments.edit, segments.f1)).to.be.above(0.9);
    expect(model.predict(test.frames).get(40, 0)).to.equal(model.predict([test.frames[40]]).get(0, 0));
    expect(loadModel(model.save()).segment(test.frames)).to.eql(model.segment(test.frames));
  });

  for (const [context, persistence] of [
    [1, false],
    [1, true],
    [Infinity, true],
  ]) {
    it(`of ${context} reaches a user's network, however the frames are chunked, with persistence ${persistence}`, async () => {
      const dense = layers.dense(2);
      const network = {
        context,
        init: (_, random) => dense.init([1], random),
        apply(parameters, x, _random, lengths = [x.shape[0]]) {
          let end = 0;
          const changes = lengths.map((length) => {
            const own = slice(x, end, end + length);
            end += length;
            return sub(own, slice(pad(own, 1, 0), 0, length));
          });
          return dense.apply(parameters, concat(changes));
        },
      };
      const random = new Random(1);
      const walk = (length) => {
        const labels = Array.from({ length }, (_, t) => (t % 20 < 10 ? "up" : "down"));
        let level = random.normal();
        const frames = labels.map((label) => {
          level += label === "up" ? 1 : -1;
          return [level];
        });
        return { frames, labels };
      };
      const examples = Array.from({ length: 6 }, () => walk(60));
      const model = await learn(examples, { vocabulary: { exclusive: ["up", "down"] }, network, persistence });
      const { frames, labels } = walk(2500);
      expect(model.classify(frames).slice(1).map(String)).to.eql(labels.slice(1));
      expect(model.logits(frames).get(1024, 0)).to.be.closeTo(model.logits(frames.slice(1023, 1025)).get(1, 0), 1e-5);
    });
  }
});

describe("sound and rates", () => {
  const PITCHES = { low: 300, high: 1700, quiet: 0 };
  const sing = (order, rate, random) => ({
    data: Float32Array.from(
      order.flatMap((name) =>
        Array.from(
          { length: Math.round(rate * (0.2 + 0.2 * random.uniform())) },
          (_, i) => Math.sin((2 * Math.PI * PITCHES[name] * i) / rate) + 0.02 * random.normal(),
        ),
      ),
    ),
    get shape() {
      return [this.data.length];
    },
  });

  it("are learned from log-mel frames, and heard at another rate", async () => {
    const random = new Random(1);
    const orders = ["low high quiet", "high quiet low", "quiet high low", "low quiet high"].map((text) =>
      text.split(" "),
    );
    const examples = orders.map((order) => ({ frames: sing(order, 8000, random), satisfies: `phases(${order})` }));
    const model = loadModel(
      (await learn(examples, { vocabulary: { exclusive: Object.keys(PITCHES) }, rate: 8000, audio: true })).save(),
    );
    expect(model).to.include({ rate: 8000, audio: true, window: 200, stride: 80 });
    const order = ["high", "low", "quiet", "high"];
    const fast = sing(order, 12000, random);
    const intervals = model.segment(fast, { rate: 12000 });
    expect(namesIn(intervals)).to.eql(order);
    expect(intervals.at(-1)).to.include({ end: fast.data.length, endTime: fast.data.length / 12000 });
    expect(model.spans(fast.data.length, { rate: 12000 })).to.have.length(model.classify(fast, { rate: 12000 }).length);
  });

  it("get a window from the length of the runs", async () => {
    const model = await learn(recordings(), { vocabulary, window: "auto" });
    expect(model.window).to.be.within(20, 26);
    expect(model.plan.window.reason).to.match(/about 18\d rows/);
    expect(await segmentAccuracy(model, record(["sit", "run", "walk"], { seed: 9 }))).to.be.above(0.9);
  });

  it("get a short window if they change slowly, and none if their runs are short", async () => {
    const windowFor = async (run, signal) => {
      const frames = Array.from({ length: 2 * run }, (_, t) => [signal(t), t === 3 ? Number.NaN : 1]);
      const examples = ["phases(walk, sit)", "phases(run, walk)"].map((satisfies) => ({ frames, satisfies }));
      return (await diagnose(examples, { vocabulary, window: "auto", missing: "interpolate" })).plan.window.value;
    };
    expect(await windowFor(400, (t) => Math.sin(t * t))).to.equal(50);
    expect(await windowFor(400, (t) => Math.sin(t / 200))).to.equal(4);
    expect(await windowFor(24, (t) => Math.sin(t * t))).to.equal(4);
    expect(await windowFor(12, (t) => Math.sin(t * t))).to.equal(1);
  });
});

describe("an aligned training", () => {
  const options = { vocabulary, window: 16, validation: recordings({ rows: 100 }).slice(0, 2) };

  it("resumes to the same bytes, and is the same for lazy frames and any number of threads", async () => {
    const saved = [];
    const whole = await learn(recordings(), {
      ...options,
      onCheckpoint: (bytes) => saved.push(bytes),
      checkpointSeconds: 0,
    });
    expect((await learn(recordings(), { ...options, resume: saved[5], threads: 1 })).save()).to.eql(whole.save());
    const lazy = await learn(
      recordings().map((one) => ({ ...one, frames: () => one.frames })),
      options,
    );
    const { frames } = record(["sit", "run", "walk"], { seed: 9 });
    expect(lazy.segment(frames)).to.eql(whole.segment(frames));
  });
});
