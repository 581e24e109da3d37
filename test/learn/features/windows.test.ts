import { expect } from "chai";
import { learn, loadModel, type Model } from "../../../src/index.ts";
import { createFraming } from "../../../src/learn/features/framing.ts";
import { interpolate } from "../../../src/learn/features/missing.ts";
import { windowStatistics } from "../../../src/learn/features/statistics.ts";
import { expectRefusal } from "../blobs.ts";
import { accuracyOn, MOTIONS, record, recordings, vocabulary } from "../sensors.ts";

const options = { vocabulary, window: 16, seed: 1 };
const fresh = record(MOTIONS, { seed: 20 });
const dense = (rows) => ({ data: Float64Array.from(rows.flat()), shape: [rows.length, rows[0].length] });

describe("windows", () => {
  let model: Model;
  before(async () => {
    model = await learn(recordings(), options);
  });

  it("learn rhythms from raw rows and their order alone", async () => {
    expect(await accuracyOn(model, fresh)).to.be.above(0.93);
    expect(model.report.verdict).to.equal("unchecked");
    expect([model.window, model.stride, model.featureShape]).to.eql([16, 8, [2]]);
  });

  it("hold the rows that their spans name, and drop a last partial window", () => {
    const rows = dense([0, 1, 2, 3, 4, 5, 6, 7].map((x) => [x]));
    const { data, shape } = createFraming({ window: 3, stride: 2 }).frames(rows, "frames");
    expect([shape, [...data]]).to.eql([
      [3, 3, 1],
      [0, 1, 2, 2, 3, 4, 4, 5, 6],
    ]);

    const spans = model.spans(fresh.frames.length);
    const all = model.predict(fresh.frames);
    expect(all.shape).to.eql([spans.length, 3]);
    for (const t of [0, 7, spans.length - 1]) {
      const alone = model.predict(fresh.frames.slice(spans[t].start, spans[t].end));
      for (let k = 0; k < 3; k++) expect(alone.get(0, k)).to.be.closeTo(all.get(t, k), 1e-6);
    }
  });

  it("map back to times, from a rate or from each row's time", () => {
    expect(model.spans(31, { rate: 8 })).to.eql([
      { start: 0, end: 16, startTime: 0, endTime: 2 },
      { start: 8, end: 24, startTime: 1, endTime: 3 },
    ]);
    const times = Array.from({ length: 24 }, (_, row) => row * row);
    // The last row, at 529, lasts 45 like the one before it.
    expect(model.spans(24, { times }).map(({ startTime, endTime }) => [startTime, endTime])).to.eql([
      [0, 256],
      [64, 574],
    ]);
    expect(model.spans(15)).to.eql([]);
  });

  it("refuse times that do not fit, and recordings shorter than one window", async () => {
    await expectRefusal(() => model.spans(3, { times: [0, 1] }), "bad-shape", /2 entries.*3 rows/);
    await expectRefusal(() => model.spans(3, { times: [0, 2, 1] }), "bad-value", /times\[2\] is 1/);
    await expectRefusal(() => model.spans(2, { times: [0, 1], rate: 1 }), "bad-option", /not both/);
    await expectRefusal(() => model.spans(2, { rate: 0 }), "bad-option", /rate/);
    await expectRefusal(() => model.predict(fresh.frames.slice(0, 9)), "bad-shape", /9 rows, and one window needs 16/);
    await expectRefusal(() => learn(recordings(), { ...options, stride: 0 }), "bad-option", /stride/);
  });

  it("give the same predictions in any units", async () => {
    const unit = (x, channel) => (channel ? 1e5 * x - 3e6 : 1e-4 * x + 9.81);
    const other = await learn(recordings({ unit }), options);
    const theirs = other.predict(record(MOTIONS, { seed: 20, unit }).frames).data;
    for (const [i, p] of model.predict(fresh.frames).data.entries()) expect(theirs[i]).to.be.closeTo(p, 0.02);
  });

  it("take each label from the row at their centre", async () => {
    const labelled = await learn([record(MOTIONS), record(MOTIONS, { seed: 2 })], options);
    expect(await accuracyOn(labelled, fresh)).to.be.above(0.93);
    const labels = Array.from({ length: 24 }, (_, row) => (row === 16 ? "sit" : null));
    const { count, symbols } = (await model.evaluate([{ frames: fresh.frames.slice(0, 24), labels }])).labels;
    expect([count, symbols[0]]).to.eql([1, ["sit"]]);
  });

  for (const network of ["mlp", "conv"]) {
    it(`are saved with all the preprocessing, under "${network}"`, async () => {
      const unit = (x) => 100 * x + 7;
      const settings = { ...options, network, stride: 5, missing: "interpolate" };
      const trained = await learn(recordings({ unit }), settings);
      const loaded = loadModel(trained.save());
      const gappy = record(MOTIONS, { seed: 20, unit });
      gappy.frames[40][1] = NaN;
      expect([loaded.window, loaded.stride, loaded.missing]).to.eql([16, 5, "interpolate"]);
      expect(loaded.predict(gappy.frames).data).to.eql(trained.predict(gappy.frames).data);
      expect(await accuracyOn(loaded, gappy)).to.be.above(0.9);
    });
  }

  it("have the statistics of a known wave, and finite ones for a constant", () => {
    const wave = dense(Array.from({ length: 32 }, (_, t) => [5 + (t % 2 ? -16 : 16), 3]));
    const { data } = windowStatistics(wave, 32, 32, 1);
    const [mean, root, , least, most, skew, peak] = data;
    expect([mean, root, least, most, skew, peak]).to.eql([5, 2, -11, 21, 0, 1]);
    expect([...data.subarray(9, 14)], "autocorrelations").to.eql([-1, 1, 1, 1, 1]);
    expect(data.every(Number.isFinite)).to.equal(true);
  });
});

describe("missing values", () => {
  const gappy = (value) => {
    const examples = recordings();
    examples[2].frames[70][1] = value;
    return examples;
  };

  it("are refused with their place, and the way to fill them", () =>
    expectRefusal(() => learn(gappy(NaN), options), "bad-value", /example 2.*70.*1.*missing: "interpolate"/));

  it("are filled along a line, or from the nearest reading at either end", () => {
    const rows = dense([
      [NaN, 1],
      [2, NaN],
      [NaN, 3],
      [NaN, NaN],
      [8, NaN],
    ]);
    expect([...interpolate(rows, "frames").data]).to.eql([2, 1, 2, 2, 4, 3, 6, 3, 8, 3]);
    expect(rows.data[0], "the caller's array").to.be.NaN;
  });

  it("are learned through when the user chooses", async () => {
    const examples = recordings();
    for (const { frames } of examples) for (let row = 3; row < frames.length; row += 23) frames[row][row % 2] = NaN;
    const model = await learn(examples, { ...options, missing: "interpolate" });
    expect(await accuracyOn(model, fresh)).to.be.above(0.9);
  });

  it("cannot be filled in a channel without readings, and an infinity is not a gap", async () => {
    const filling = { ...options, missing: "interpolate" };
    await expectRefusal(() => learn(gappy(Infinity), filling), "bad-value", /example 2.*70.*Infinity/);
    const dead = recordings({ unit: (x, channel) => (channel ? NaN : x) });
    await expectRefusal(() => learn(dead, filling), "bad-value", /Channel \[1\].*missing in every row/);
  });
});
