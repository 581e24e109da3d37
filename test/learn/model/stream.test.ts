import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect } from "chai";
import { add, concat, layers, slice } from "../../../src/autodiff/index.ts";
import { learn, loadModel, monitor, watch } from "../../../src/index.ts";
import { Random } from "../../../src/random.ts";
import * as runtime from "../../../src/runtime.ts";
import { expectRefusal } from "../blobs.ts";
import { record, recordings, vocabulary } from "../sensors.ts";
import { KINDS, modelOf, rowsFor } from "./zoo.ts";

function part({ data, shape: [length, ...rest] }, start, end) {
  const width = data.length / length;
  return { data: data.slice(start * width, end * width), shape: [Math.min(end, length) - start, ...rest] };
}

function expectSame(found, wanted) {
  const bare = ({ confidence, ...rest }) => rest;
  expect(found.map(bare)).to.eql(wanted.map(bare));
  for (const [i, { confidence }] of found.entries()) expect(confidence).to.be.closeTo(wanted[i].confidence, 1e-4);
}

/** Pushes pieces of up to `most` rows. `after` sees the intervals so far, and those that are new. */
function follow(live, rows, most, after) {
  const [random, intervals] = [new Random(most), []];
  while (live.rows < rows.shape[0]) {
    const fresh = live.push(part(rows, live.rows, live.rows + random.between(0, most)));
    intervals.push(...fresh);
    after?.(intervals, fresh);
  }
  return [...intervals, ...live.end()];
}

describe("a stream", () => {
  const dense = layers.dense(3);
  const previous = (x) => concat([slice(x, 0, 1), slice(x, 0, x.shape[0] - 1)], 0);
  const own = { context: 1, init: dense.init, apply: (weights, x) => dense.apply(weights, add(x, previous(x))) };
  const all = { ...KINDS, "a network with context": { own, pool: 2, frameWeight: 1 } };

  for (const [name, kind] of Object.entries(all)) {
    it(`gives the intervals of segment for ${name}`, () => {
      const [model, rows] = [modelOf(kind), rowsFor(kind)];
      const whole = model.segment(rows);
      // Aligning is a search of its own, over stored back pointers.
      if (name !== "a large vocabulary") expectSame(whole, model.align(rows, { satisfies: "true" }));
      for (const most of [3 * model.stride, rows.shape[0]]) expectSame(follow(model.stream(), rows, most), whole);
      const restless = model.segment(rows, { switchCost: 0.01 });
      expectSame(follow(model.stream({ switchCost: 0.01 }), rows, 50), restless);
      if (!kind.own) expect(runtime.loadModel(model.save()).segment(rows)).to.eql(whole);
    });
  }

  it("does so for a model of format version 1", () => {
    const model = loadModel(readFileSync("test/learn/fixtures/model-1.safetensors"));
    const rows = rowsFor({ rowShape: [4] });
    expect(model.segment(rows).length).to.be.above(2);
    expectSame(follow(model.stream(), rows, 3), model.align(rows, { satisfies: "true" }));
  });

  it("smooths each variable of a large vocabulary by itself", () => {
    const kind = KINDS["a large vocabulary"];
    const [model, rows] = [modelOf(kind), rowsFor(kind)];
    const spread = (options) =>
      model.segment(rows, options).flatMap(({ start, end, names }) => Array(end - start).fill(names));
    expect(spread({ switchCost: 0 })).to.eql(model.classify(rows));
    expect(model.segment(rows, { switchCost: 1e6 })).to.have.length(1);
  });

  it("resamples rows of another rate as segment does", () => {
    for (const name of ["sound", "pooled rows with gaps"]) {
      const [model, rows] = [modelOf(KINDS[name]), rowsFor(KINDS[name])];
      for (const rate of [0.7 * model.rate, 2.205 * model.rate]) {
        expectSame(follow(model.stream({ rate }), rows, 40), model.segment(rows, { rate }));
      }
    }
  });

  it("guesses what segment would give for the rows so far, and is not changed by guessing", () => {
    for (const name of ["pooled rows with gaps", "a barometer's statistics", "a large vocabulary"]) {
      const [model, rows] = [modelOf(KINDS[name]), rowsFor(KINDS[name])];
      const live = model.stream();
      expect(model.stream().push(rows).length).to.be.above(model.segment(rows).length / 2 - 1);
      expect(live.current()).to.eql([]);
      const intervals = follow(live, rows, 30, (done) => {
        const guess = live.current();
        if (live.rows > 30) expectSame([...done, ...guess], model.segment(part(rows, 0, live.rows)));
      });
      expectSame(intervals, model.segment(rows));
    }
  });

  it("gives each interval within maxDelay, however the rows are cut", () => {
    const cases = [
      ["single rows", { maxDelay: 1 }],
      ["single rows", { maxDelay: 6 }],
      ["a barometer's statistics", { maxDelay: 30 }],
      ["a barometer's statistics", { maxDelay: 120, rate: 80 }],
      ["short windows of many channels", { maxDelay: 25 }],
      ["a large vocabulary", { maxDelay: 2 }],
    ];
    for (const [name, options] of cases) {
      const [model, rows] = [modelOf(KINDS[name]), rowsFor(KINDS[name])];
      const live = model.stream(options);
      const intervals = follow(live, rows, 1, (_, fresh) => {
        for (const { end } of fresh) expect(live.rows - end, name).to.be.at.most(options.maxDelay);
      });
      expect(intervals.length).to.be.above(2);
      expect([0, ...intervals.map(({ end }) => end)]).to.eql([...intervals.map(({ start }) => start), live.rows]);
      expectSame(follow(model.stream(options), rows, 70), intervals);
      expectSame(
        follow(model.stream({ ...options, maxDelay: 1e6 }), rows, 70),
        model.segment(rows, { rate: options.rate }),
      );
    }
  });

  it("keeps constant memory, through one endless run and through many", () => {
    setFlagsFromString("--expose-gc");
    const collect = runInNewContext("gc");
    const used = () => {
      collect();
      collect();
      const { heapUsed, arrayBuffers } = process.memoryUsage();
      return heapUsed + arrayBuffers;
    };
    const model = modelOf(KINDS["single rows"]);
    for (const rows of [rowsFor({}), { data: new Float32Array(1800), shape: [600, 3] }]) {
      const live = model.stream();
      // Where the paths never agree, 16,384 undecided steps take up to 1.8 MB. A leak of 8 bytes a step would take more.
      const [before, after] = [20, 460].map((pushes) => {
        for (let i = 0; i < pushes; i++) live.push(rows);
        return used();
      });
      expect(after - before).to.be.below(2_100_000);
      expect(live.end().at(-1).end).to.equal(480 * 600);
    }
  });

  it("refuses bad rows and goes on, and refuses bad options and a use after its end", async () => {
    const kind = KINDS["a barometer's statistics"];
    const [model, rows] = [modelOf(kind), rowsFor(kind)];
    const live = model.stream();
    const early = live.push(part(rows, 0, 300));
    await expectRefusal(() => live.push([[1, Number.NaN, 3]]), "bad-value", /rows\[0, 1\] is NaN/);
    await expectRefusal(() => live.push([1, 2, 3]), "bad-shape", /Wrap a single frame/);
    expectSame([...early, ...follow(live, rows, 9)], model.segment(rows));
    await expectRefusal(() => live.push([]), "bad-use", /has ended/);
    await expectRefusal(() => model.stream({ maxDelay: 3 }), "bad-option", /at least 13/);
    await expectRefusal(() => follow(model.stream(), part(rows, 0, 5), 2), "bad-shape", /one window needs 20/);
    expect(model.stream().end()).to.eql([]);
    await expectRefusal(() => modelOf({ own: { ...own, context: Infinity } }).stream(), "bad-use", /cannot stream/);
    const silent = { data: new Float32Array(4.5e6).fill(Number.NaN), shape: [1.5e6, 3] };
    await expectRefusal(() => modelOf(KINDS["pooled rows with gaps"]).stream().push(silent), "limit", /Channel 0/);
  });

  it("watches a rule on its labels, which holds where it decays on probabilities", async () => {
    const model = await learn(recordings(), { vocabulary, window: 32, rate: 50 });
    const live = model.stream();
    const [rule, raw] = [watch(live, "G !run"), monitor("G !run", { vocabulary })];
    const { frames } = record(["walk", "sit", "walk"], { rows: 5000, seed: 9 });
    expect(live.push(frames).map(({ names }) => `${names}`)).to.eql(["walk", "sit"]);
    expect(rule.reading).to.eql({ satisfied: 1, certainSuccess: 0, certainFailure: 0 });
    const probabilities = model.predict(frames);
    const readings = model.spans(frames.length).map((_, t) => raw.push(probabilities.pick(t)));
    expect(readings.at(-1).satisfied).to.be.below(0.9);
    live.push(record(["run"], { rows: 2000 }).frames);
    expect(rule.reading.certainFailure).to.equal(1);
    live.end();
    expect(rule.frames).to.equal(model.spans(live.rows).length);
  });
});
