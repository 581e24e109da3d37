import { expect } from "chai";
import { PNG } from "pngjs";
import { learn } from "../../src/index.ts";
import { htmlReport } from "../../src/node.ts";
import { barsIn, LANE_LEVELS } from "../../src/report/timeline/data.ts";
import { showTime, ticksOf } from "../../src/report/timeline/layout.ts";
import { paintOf } from "../../src/report/timeline/paint.ts";
import { Signal } from "../../src/report/timeline/signal.ts";

const pixelsOf = (url) => PNG.sync.read(Buffer.from(url.split(",")[1], "base64"));

/** The column and the band, from the bottom, of the lightest pixel. */
function lightest({ picture }) {
  const { data, width, height } = pixelsOf(picture);
  const greens = data.filter((_, i) => i % 4 === 1);
  const at = greens.indexOf(greens.reduce((a, b) => Math.max(a, b)));
  return { column: at % width, band: height - 1 - Math.floor(at / width), width, height };
}

describe("a timeline", () => {
  it("keeps a spike of one row, and a gap, at every zoom", () => {
    const data = new Float32Array(200_001);
    data[123_457] = 5;
    data.fill(Number.NaN, 150_000, 151_000);
    const signal = new Signal({ data, shape: [data.length, 1] });
    for (const reach of [50, 3000, 70_000]) {
      const { rows, lanes } = signal.draw(123_457 - reach, 123_457 + reach, 500);
      const [, points] = lanes[0].edges;
      expect(points.length).to.be.at.most(502);
      expect(rows[points.indexOf(LANE_LEVELS)]).to.be.closeTo(123_457.5, reach / 250);
      expect(points.includes(null)).to.equal(reach === 70_000);
    }
  });

  it("shows a brief tone in a long sound, at its time and pitch", () => {
    const [rate, data] = [8000, new Float32Array(2 ** 20)];
    for (let i = 700_000; i < 700_400; i++) data[i] = Math.sin((2 * Math.PI * 1000 * i) / rate);
    const drawing = new Signal({ data, shape: [data.length, 1] }, { rate, audio: true }).draw(0, data.length, 128);
    const { column, band, width, height } = lightest(drawing);
    expect(column).to.equal(Math.floor((700_000 / data.length) * width));
    // 1 kHz is 1,000 mels, and 4 kHz is 2,146.
    expect(band + 1).to.be.closeTo(((height + 1) * 1000) / 2146, 1.5);
  });

  it("draws wide rows as a spectrogram, and pictures as thumbnails", () => {
    const data = new Float32Array(50 * 256);
    data[20 * 256 + 201] = 1;
    expect(lightest(new Signal({ data, shape: [50, 256] }).draw(0, 50, 500))).to.include({ column: 20, band: 100 });
    const { frames } = new Signal({ data, shape: [50, 16, 16] }).draw(18, 22, 500);
    expect(frames.map(({ row }) => row)).to.eql([18, 19, 20, 21]);
    expect(frames.map(({ picture }) => pixelsOf(picture).data[4 * 201])).to.eql([0, 0, 255, 0]);
  });

  it("thins crowded bars, and keeps each class's share", () => {
    const bars = Array.from({ length: 60_000 }, (_, i) => {
      const start = 7 * (i >> 1);
      return i % 2 ? { start: start + 2, end: start + 7, names: ["b"] } : { start, end: start + 2, names: ["a"] };
    });
    const thinned = barsIn(bars, 0, 210_000, 211);
    const share =
      thinned.reduce((sum, { start, end, names }) => sum + (names[0] === "a" ? end - start : 0), 0) / 210_000;
    expect(thinned.length).to.be.below(2000);
    expect(share).to.be.closeTo(2 / 7, 0.05);
    expect(barsIn(bars, 8, 15, 0.1)).to.eql(bars.slice(2, 5));
  });

  it("has round times, and a different paint for each of 48 classes", () => {
    expect(ticksOf(0, 36_000, 500, true).map(({ text }) => text)).to.include.members(["0 s", "2:00:00", "10:00:00"]);
    expect([showTime(59.999, 0.01), showTime(65.25, 0.05)]).to.eql(["1:00.00", "1:05.25"]);
    expect(new Set(Array.from({ length: 48 }, (_, i) => JSON.stringify(paintOf(i)))).size).to.equal(48);
  });

  it("stands in the report, for claims about spans and times and for labels alone", async () => {
    const frames = Array.from({ length: 40 }, (_, i) => [Number(i >= 20), Math.sin(i)]);
    const labels = frames.map(([high]) => (high ? "high" : "low"));
    const model = await learn([{ frames, labels }], { vocabulary: { exclusive: ["low", "high"] }, rate: 10 });
    const claims = [{ satisfies: "phases(low[500ms..], high)", startTime: 1 }];
    expect(await htmlReport(model, [{ frames, claims }])).to.match(/>high \d+%<.*>claim, aligned</s);
    expect(await htmlReport(model, [{ frames, labels }])).to.match(/>low \d+%<.*>given labels</s);
  });
});
