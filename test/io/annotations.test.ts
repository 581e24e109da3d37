import { expect } from "chai";
import fc from "fast-check";
import { formatIntervals, readManifest } from "../../src/node.ts";
import { expectAdvice, expectRefusal, npy, scratchFolder, survives, wav } from "./scratch.ts";

const vocabulary = { exclusive: ["rest", "groom", "walk"] };
const TRUTH = "rrrrrgwwwwww";
const INTERVALS = [
  [0, 2.5, "rest"],
  [2.5, 3, "groom"],
  [3, 6, "walk"],
];
const lines = (of, header) => [header ?? [], INTERVALS.map((interval) => of(...interval))].flat().join("\n");
const clock = (t) => `00:00:0${t.toFixed(3)}`;
const SHORT_GRID = `File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n6\n<exists>\n2\n"IntervalTier"\n"acts 1"\n0\n6\n3
${lines((start, end, name) => `${start}\n${end}\n"${name}"`)}\n"TextTier"\n"marks"\n0\n6\n1\n1.1\n"groom"\n`;

describe("annotations", () => {
  const { write, path } = scratchFolder();
  const log = (name, timeOf, column = "time") =>
    write(name, `${column},x\n${[...TRUTH].map((_, i) => `${timeOf(i / 2)},${i % 5}`).join("\n")}`);
  const spell = (labels) => labels.map((names) => names?.map(([letter]) => letter).join("+") ?? ".").join("");
  const read = (name, text, options) =>
    readManifest(write(name, text), { vocabulary, ...options })
      .examples.map(({ labels }) => spell(labels))
      .join("|");
  before(() => log("clip.csv", (t) => t));

  for (const [form, name, text, options] of [
    [
      "Audacity's labels",
      "clip.txt",
      lines((start, end, name) => `${start.toFixed(6)}\t${end.toFixed(6)}\t${name}\n\\\t100.0\t900.0`),
    ],
    [
      "a short TextGrid in UTF-16",
      "clip.TextGrid",
      Buffer.from(`\ufeff${SHORT_GRID}`, "utf16le").swap16(),
      { tier: ["acts 1"] },
    ],
    [
      "BORIS's aggregated events",
      "boris.csv",
      lines(
        (start, end, name) => `obs,6.0,D:\\videos\\clip.mp4,m1,${name},STATE,${start},${end},${end - start},NA,NA`,
        "Observation id,Total duration,Media file name,Subject,Behavior,Behavior type,Start (s),Stop (s),Duration (s),Image index start,Comment stop",
      ),
    ],
    [
      "BORIS's tabular events",
      "boris.tsv",
      lines(
        (start, end, name) => `${start}\tclip.mp4\t\t${name}\tSTART\n${end}\tclip.mp4\t\t${name}\tSTOP`,
        "Observation id\tobs\t\t\t\n\nTime offset (s)\t0\t\t\t\nTime\tMedia file path\tSubject\tBehavior\tStatus",
      ),
    ],
    [
      "Raven's selections, in two views",
      "clip.Table.1.selections.txt",
      lines(
        (start, end, name) =>
          ["Waveform 1", "Spectrogram 1"].map((view) => `1\t${view}\t1\t${start}\t${end}\t0\t99\t${name}`).join("\n"),
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tCall",
      ),
    ],
    [
      "Raven's selections over several files",
      "raven.txt",
      lines(
        (start, end, name) => `1\t${start + 60}\t${end + 60}\tclip.wav\t${start}\t${name}`,
        "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tAnnotation",
      ),
    ],
    [
      "ELAN's export",
      "clip.txt",
      lines(
        (start, end, name) =>
          `acts\t\t${[start, end, end - start].map((t) => `${clock(t)}\t${t}`).join("\t")}\t${name}`,
      ),
    ],
    [
      "ELAN's export in milliseconds",
      "clip.txt",
      lines((start, end, name) => `acts\tP1\t${1000 * start}\t${1000 * end}\t${name}`),
    ],
    [
      "ELAN's export with a column for the tier",
      "clip.txt",
      lines(
        (start, end, name) => `${clock(start)}\t${start}\t${clock(end)}\t${end}\t${name}`,
        "Begin Time - hh:mm:ss.ms\tBegin Time - ss.msec\tEnd Time - hh:mm:ss.ms\tEnd Time - ss.msec\tacts",
      ),
    ],
    [
      "onsets and durations",
      "events.tsv",
      lines((start, end, name) => `clip.csv\t${start}\t${end - start}\t${name}`, "file\tonset\tduration\ttrial_type"),
    ],
    [
      "milliseconds",
      "m.csv",
      lines((start, end, name) => `clip.csv,${1000 * start},${1000 * end},${name}`, "file,start_ms,stop_ms,label"),
    ],
    [
      "bare fractions, with decimal commas",
      "m.csv",
      lines((start, end, name) => `clip;${start};${end};${name.toUpperCase()}`, "file;from;to;label")
        .replaceAll(".", ",")
        .replaceAll("clip", "clip.csv"),
    ],
    ["the starts of runs", "m.csv", lines((start, _, name) => `clip.csv,${start},${name}`, "file,start_time,label")],
    [
      "segment's JSON",
      "m.json",
      JSON.stringify(
        INTERVALS.map(([startTime, endTime, name]) => ({ recording: "clip.csv", startTime, endTime, names: [name] })),
      ),
    ],
    [
      "lists in JSON",
      "m.jsonl",
      JSON.stringify({
        file: "clip.csv",
        labels: INTERVALS.map(([startTime, endTime, name]) => ({ startTime, endTime, names: [name] })),
      }),
    ],
    [
      "recordings without their extension",
      "m.csv",
      lines((start, end, name) => `clip,${name},${2 * start},${2 * end}`, "recording,activity,start,end"),
    ],
    [
      "codes",
      "m.csv",
      "file,start,end,label\nclip.csv,5,6,1.0\nclip.csv,6,12,2",
      { labelMap: { 1: "groom", 2: "walk" }, background: "rest" },
    ],
    [
      "an event within a state",
      "m.csv",
      "file,start,end,label\nclip.csv,0,6,rest\nclip.csv,5,5,groom\nclip.csv,6,12,walk",
    ],
  ]) {
    it(`reads ${form}`, () => expect(read(name, text, options)).to.equal(TRUTH));
  }

  it("reads a column that names each recording's annotation", () => {
    write(
      "other.txt",
      lines((...cells) => cells.join("\t")),
    );
    expect(read("m.csv", "file,annotations\nclip.csv,other.txt")).to.equal(TRUTH);
  });

  for (const format of ["audacity", "textgrid", "raven", "boris", "elan"]) {
    it(`reads back what it writes as ${format}, whatever the names`, () => {
      const names = ["=rest", 'g "2", é', "start"];
      const intervals = INTERVALS.map(([startTime, endTime], i) => ({
        startTime,
        endTime,
        names: i ? [names[i]] : [],
      }));
      intervals[2].names.unshift(names[0]);
      const file = format === "textgrid" ? "out.TextGrid" : "out.txt";
      const options = { data: path("clip.csv"), vocabulary: { independent: names } };
      expect(read(file, formatIntervals(intervals, format, "clip.csv"), options)).to.equal(`g${"=+s".repeat(6)}`);
    });
  }

  it("reads moments, passes over blank rows, and survives intervals too short for a row", () => {
    expect(read("m.csv", "file,time,label\nclip.csv,1.1,rest\nclip.csv,2,\nclip.csv,6,walk")).to.equal("..r........w");
    expect(read("m.csv", "file,row,label\nclip.csv,0,groom")).to.equal("g...........");
    expect(read("clip.txt", "0\t1\trest\n1\t1.01\tgroom\n1.01\t6\twalk")).to.equal("rrwwwwwwwwww");
    expect(read("clip.txt", "1\t1.01\tgroom", { background: "rest" })).to.equal("rrgrrrrrrrrr");
  });

  it("joins the names of overlapping intervals, and leaves an overlap of rivals unknown", () => {
    const text = "file,start,end,label\nclip.csv,0,2,rest\nclip.csv,1,3,walk";
    expect(read("m.csv", text)).to.equal("r.w.........");
    expect(read("m.csv", text, { vocabulary: { independent: ["rest", "walk"] } })).to.equal("rr+ww.........");
  });

  it("finds times on the recording's own clock, or from its start", () => {
    const date = (t) => `2026-03-05 14:00:0${t}`;
    for (const [own, written, column] of [
      [(t) => 100 + t, (t) => 100 + t],
      [(t) => 100 + t, (t) => t],
      [(t) => 1000 * t, (t) => 1000 * t, "time_ms"],
      [date, date],
      [date, (t) => date(t).slice(11)],
      [date, (t) => `0:0${t}`],
    ]) {
      log("other.csv", own, column);
      expect(
        read(
          "m.csv",
          lines(
            (start, end, name) => `other.csv,${written(start)},${written(end)},${name}`,
            "file,start_time,end_time,label",
          ),
        ),
      ).to.equal(TRUTH);
    }
  });

  it("makes an example of each stretch between gaps", () => {
    log("gap.csv", (t) => (t < 2 ? t : t + 100));
    expect(read("m.csv", "file,start_time,end_time,label\ngap.csv,1,2,rest\ngap.csv,102,103,walk")).to.equal(
      "..rr|ww......",
    );
  });

  it("gives one example all the claims and labels about its recording", () => {
    const text =
      "file,satisfies,start_time,end_time,weight,label\nclip.csv,G !groom,,,,\nclip.csv,F walk,2,4,0.5,\nclip.csv,,0,1,,rest";
    const [{ claims, labels }, ...others] = readManifest(write("m.csv", text)).examples;
    expect([claims, spell(labels), others]).to.eql([
      [{ satisfies: "G !groom" }, { satisfies: "F walk", start: 4, end: 8, weight: 0.5 }],
      "rr..........",
      [],
    ]);
  });

  it("reads a folder of sounds with transcripts", () => {
    write("said/1.wav", wav(new Int16Array(160), 16000, { channels: 2 }));
    write("said/1.txt", "Start, stop.\n");
    write("said/2.WAV", wav(new Int16Array(80), 8000));
    write("said/2.lab", "stop stop 2");
    write("said/3.wav", wav(new Int16Array(80), 8000));
    const { examples, notes, ...rest } = readManifest(path("said"));
    expect(rest).to.eql({ rate: 8000, audio: true, vocabulary: { exclusive: ["start", "stop", "2", "pause"] } });
    expect(examples.map(({ frames, satisfies }) => [frames.shape, satisfies])).to.eql([
      [[40, 1], "phases(pause?, start, pause?, stop, pause?)"],
      [[80, 1], "phases(pause?, stop, pause?, stop, pause?, 2, pause?)"],
    ]);
    expect(notes.join()).to.match(/3.wav: It has no transcript/);
  });

  for (const [fault, text, message] of [
    ["bounds of no known unit", "file,begin,stop,label\nclip.csv,0,3,rest", /"begin" could count rows or seconds/],
    ["a start under a strange name", "file,bout start,satisfies\nclip.csv,3,F rest", /"bout start" looks like a start/],
    ["a weight under a strange name", "file,sample_weight,satisfies\nclip.csv,3,F rest", /"sample_weight" looks like/],
    ["a weight on a label", "file,weight,label\nclip.csv,3,rest", /line 2: It has a weight and no claim/],
    [
      "times past the end",
      "file,start_time,end_time,label\nclip.csv,0,2500,rest",
      /line 2: "0" to "2500" is outside .*lasts 6 s/,
    ],
    ["an end before its start", "file,start_time,end_time,label\nclip.csv,3,1,rest", /line 2: It ends before/],
    [
      "a time corrected without its row",
      "file,start_row,end_row,start_time,end_time,label\nclip.csv,0,5,0,4,rest",
      /line 2: Its rows and its times/,
    ],
    [
      "a state that never stops",
      "file,time,behavior,status\nclip.csv,1,rest,START",
      /line 2: "rest" starts, and never stops/,
    ],
  ]) {
    it(`names the place and cause of ${fault}`, () => expectRefusal(() => read("m.csv", text), message));
  }

  it("names the option that would settle a doubt", () => {
    write("rows.npy", npy("|u1", [12, 1], new Uint8Array(12)));
    expectAdvice(() => read("rows.txt", "0\t6\trest"), "rate");
    expect(read("rows.txt", "0\t3\trest", { rate: 2 })).to.equal("rrrrrr......");
    expectRefusal(() => read("m.csv", "file,start,end,label\nrows.npy,0,2,rest", { rate: 6 }), /rows or seconds/);
    expectAdvice(() => read("clip.TextGrid", SHORT_GRID), "tier");
    expectAdvice(() => read("m.csv", "file,label\nclip.csv,1"), "labelMap", /line 2: "1" is not in the vocabulary/);
    expectAdvice(() => read("lost.txt", "0\t6\trest"), "data");
  });

  it("reads or refuses any damaged annotation", () => {
    const intervals = INTERVALS.map(([startTime, endTime, name]) => ({ startTime, endTime, names: [name] }));
    const format = fc.constantFrom("audacity", "textgrid", "raven", "boris", "elan");
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(6), fc.constantFrom(...'\t\n",:-.9e ', "", "NA")), {
      maxLength: 3,
    });
    const property = fc.property(format, edits, (kind, changes) => {
      let text = formatIntervals(intervals, kind);
      for (const [at, length, put] of changes)
        text = text.slice(0, at % text.length) + put + text.slice((at % text.length) + length);
      survives(() => read(kind === "textgrid" ? "clip.TextGrid" : "clip.txt", text));
    });
    fc.assert(property, { seed: 1, numRuns: 600 });
  });
});
