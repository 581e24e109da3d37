import { expect } from "chai";
import { readManifest, readRecordings } from "../../src/node.ts";
import { Random } from "../../src/random.ts";
import { expectAdvice, expectRefusal, scratchFolder } from "./scratch.ts";

const range = (length, of = (i) => i) => Array.from({ length }, (_, i) => of(i));
const wave = (t) => Math.sin(2 * Math.PI * t);
const iso = (i, start = Date.UTC(2026, 2, 5, 23, 59, 59)) => new Date(start + 20 * i).toISOString();

describe("a log's times", () => {
  const { write } = scratchFolder();
  const log = (times, { name = "time", of = (i) => Math.sin(i), file = "log.csv" } = {}) =>
    write(file, `${name},x\n${times.map((time, i) => `${time},${of(i)}`).join("\n")}`);
  const read = (times, form, options) => readRecordings(log(times, form), options);

  it("asks whether numbers are a spreadsheet's days", () => {
    const days = range(40, (i) => 46_096.5 + i / 86_400);
    expectAdvice(() => read(days), "timeUnit");
    expect(read(days, {}, { timeUnit: "d" })[0].rate).to.equal(1);
    expect(read(range(40, (i) => 46_096.5 + i / 50))[0].rate).to.equal(50);
  });

  // Each crosses midnight.
  for (const [form, timeOf, name, options] of [
    ["seconds", (i) => 7 + i / 50],
    ["seconds under a German name", (i) => 7 + i / 50, "Zeit [s]"],
    ["ISO's basic form", (i) => iso(i).replace(/[-:]/g, "")],
    ["digits alone", (i) => iso(i).replace(/[-:TZ]/g, "")],
    ["points between hours and minutes", (i) => iso(i).replaceAll(":", ".")],
    ["the form that date prints", (i) => iso(i).replace(/.*-0(\d)T(.*)Z/, "Thu Mar  $1 $2 CET 2026")],
    ["milliseconds, by name", (i) => 20 * i, "Time (ms)"],
    ["microseconds, by name", (i) => 20000 * i, "elapsedMicros"],
    ["milliseconds, by option", (i) => 20 * i, "time", { timeUnit: "ms" }],
    ["milliseconds since 1970", (i) => 1772755199000 + 20 * i],
    ["nanoseconds since 1970", (i) => 1772755199000000000n + 20000000n * BigInt(i)],
    ["ISO dates", iso],
    ["dates with a zone", (i) => iso(i).replace("T", " ").replace("Z", "+05:30")],
    ["dates under any name", iso, "Zeit"],
    ["times of day", (i) => iso(i).slice(11, 23)],
    ["minutes and seconds", (i) => iso(i, 59_000).slice(14, 23)],
    ["the day first", (i) => iso(i).replace(/(\d+)-(\d+)-(\d+)T(.*)Z/, "$3.$2.$1 $4")],
    ["the month first", (i) => iso(i).replace(/20(\d+)-0(\d)-0(\d)T(.*)Z/, "$2/$3/$1 $4")],
    [
      "AM and PM",
      (i) =>
        iso(i).replace(
          /.*0(\d)T(\d+)(.*)Z/,
          (_, d, h, rest) => `${d}-Mar-2026 ${h > 0 ? `11${rest} PM` : `12${rest} AM`}`,
        ),
    ],
    ["days and times", (i) => iso(i).replace(/.*0(\d)T(.*)Z/, "$1 days $2")],
    ["dates and times apart", (i) => iso(i).replace("T", ",").slice(0, -1), "Date,Time"],
  ]) {
    it(`takes 50 Hz from ${form}, whichever row comes first`, () => {
      for (const rowOf of [(i) => i, (i) => 99 - i]) {
        const [{ rate, frames }, ...others] = read(
          range(100, rowOf).map((i) => timeOf(i)),
          { name, of: (i) => Math.sin(rowOf(i)) },
          options,
        );
        expect([rate, others, [...frames.data]]).to.eql([50, [], range(100, Math.sin)]);
      }
    });
  }

  it("asks which comes first where dates leave it open", () => {
    const days = ["01/01/2026", "02/01/2026", "03/01/2026"];
    expectAdvice(() => read(days), "dateOrder");
    expect(1 / read(days, {}, { dateOrder: "dmy" })[0].rate).to.be.closeTo(86400, 1);
    expect(1 / read(range(13, (i) => `1/${i + 1}/2026`))[0].rate).to.be.closeTo(86400, 1);
  });

  it("leaves even rows alone when their stamps are rounded, coarse or come in bursts", () => {
    for (const timeOf of [
      (i) => (i / 80).toFixed(2),
      (i) => Math.floor((i + 33) / 80),
      (i) => (i - (i % 16)) / 80 + (i % 16) / 2000,
    ]) {
      const [{ frames }, ...others] = read(range(4000, timeOf), {}, { rate: 80 });
      expect([others, [...frames.data]]).to.eql([[], range(4000, Math.sin)]);
    }
  });

  it("resamples other rates, jitter and lost rows to the signal's own values", () => {
    const random = new Random(1);
    for (const times of [
      range(1000, (i) => i / 100),
      range(200, (i) => i / 20),
      range(500, (i) => (i + (i && i < 499 ? 0.9 * (random.uniform() - 0.5) : 0)) / 50),
      range(1000, (i) => i / 100).filter((_, i) => i % 17 !== 5),
      [...range(250, (i) => i / 50), ...range(500, (i) => 5 + i / 100)],
    ]) {
      const [{ frames, rate }] = read(times, { of: (i) => wave(times[i]) }, { rate: 50 });
      expect([rate, frames.shape]).to.eql([50, [500, 1]]);
      for (let i = 30; i < 470; i++) expect(frames.data[i]).to.be.closeTo(wave(i / 50), 0.01);
    }
  });

  it("sorts a row that came late, and splits where the clock starts again", () => {
    const times = [0, 1, 2, 4, 3, 5, 6, 7, 0, 1, 2];
    expect(read(times, { of: (i) => i }).map(({ frames }) => [...frames.data])).to.eql([
      [0, 1, 2, 4, 3, 5, 6, 7],
      [8, 9, 10],
    ]);
  });

  it("keeps every row of a log of events", () => {
    const random = new Random(2);
    let time = 0;
    const path = log(range(300, () => (time -= Math.log(random.uniform()))));
    const { examples, rate } = readManifest(write("m.csv", "satisfies\nF a"), { data: path });
    expect([rate, [...examples[0].frames.data]]).to.eql([undefined, range(300, Math.sin)]);
  });

  it("brings a manifest's recordings, and their labels, to one rate", () => {
    for (const [file, rate] of [
      ["a.csv", 10],
      ["b.csv", 10],
      ["c.csv", 20],
    ])
      log(
        range(4 * rate, (i) => i / rate),
        { file },
      );
    const { examples, rate, notes } = readManifest(
      write("m.csv", "file,start,end,label\na.csv,0,10,p\nb.csv,0,10,p\nc.csv,21,22,q\nc.csv,40,80,p"),
    );
    expect([rate, examples[2].labels.map((names) => names ?? ".").join("")]).to.eql([
      10,
      `${".".repeat(11)}q${".".repeat(8)}${"p".repeat(20)}`,
    ]);
    expect(notes.join()).to.match(/c.csv: Resampled from 20 Hz to 10 Hz/);
  });

  it("refuses times of an unknown form wherever the rate matters", () => {
    const times = range(400, (i) => `12h00m${(i / 100).toFixed(2)}s`);
    const cause = /times of an unknown form, such as "12h00m0.00s"/;
    const manifest = write("m.csv", "satisfies\nF a");
    for (const name of ["time", "time_utc"]) {
      const data = log(times, { name });
      expectAdvice(() => readRecordings(data, { rate: 50, features: ["x"] }), "fileRate", cause);
      expectAdvice(() => readManifest(manifest, { data }), "time", cause);
      expect(readRecordings(data, { rate: 50, fileRate: 100 })[0].frames.shape).to.eql([200, 1]);
      expect(readManifest(manifest, { data, time: null, features: ["x"] }).examples[0].frames.shape).to.eql([400, 1]);
      expect(readRecordings(data)[0].notes.join()).to.match(cause);
    }
    expect(read(Array(400).fill(""), {}, { rate: 50 })[0].frames.shape).to.eql([400, 1]);
  });

  it("refuses what it cannot put in order, and a rate that must be in other units", () => {
    expectRefusal(() => read([0, 1, "", 3]), /line 4: Column "time" is "", which is no time/);
    expectRefusal(() => read(range(30, (i) => (i * 17) % 30)), /Sort the rows by time/);
    expect(read([2, 1, ""], {}, { time: null, ignore: ["time"] })[0].frames.data[0]).to.equal(0);
    expectAdvice(() => read([0, 20, 40], {}, { rate: 50 }), "timeUnit");
  });
});
