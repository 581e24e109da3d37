// The layouts are those of the tools' real exports.
import { expect } from "chai";
import { readManifest, readRecordings } from "../../src/node.ts";
import { expectAdvice, expectRefusal, scratchFolder, wav } from "./scratch.ts";

describe("the exports of annotation tools", () => {
  const { write, path } = scratchFolder();
  const log = (name) => write(name, `time,x\n${Array.from({ length: 8 }, (_, t) => `${t},${t % 3}`).join("\n")}`);
  before(() => ["a.csv", "b.csv", "cDLC_resnet50_fieldOct30shuffle1_1500.csv"].map(log));
  const spell = ({ examples }) =>
    examples
      .map(({ name, labels }) => `${name.split(/[\\/]/).at(-1)[0]}:${labels.map((names) => names ?? ".").join("")}`)
      .join(" ");
  const read = (name, lines, options) => spell(readManifest(write(name, lines.join("\n")), options));

  const AGGREGATED =
    "Observation id,Source,Time offset (s),Start time,Duration,Subject,Behavior,Behavior type,Start (s),Stop (s),Duration (s),Media file name,Image index start";
  const event = (media, { id = "o", offset = "0.000" } = {}) =>
    `${id},player #1:${media},${offset},2000-01-01T00:00:00,,m,w,STATE,1.000,3.000,2.000,${media},25`;
  const RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin Sample (samples)\tBegin File\tSpecies";
  const selections = ["1\tWaveform 1\t1.0\t3.0\t8000\ta.wav\tw", "2\tWaveform 1\t10.0\t11.0\t80000\tb.wav\tw"];
  const MEDIA = '"#file:///data/a.mp4 -- offset: 0, duration: 00:00:08.000 / 8.000 / 8000, ms per sample: 40.0"';
  const [A, BOTH] = ["a:.ww.....", "a:.ww..... b:..w....."];

  for (const [form, name, lines, wanted] of [
    ["BORIS 8's aggregated events, with the user's variables", "x.csv", [AGGREGATED, event("C:\\v\\a.mp4")], A],
    ["BORIS's events for DeepLabCut's table", "x.csv", [AGGREGATED, event("c.mp4")], "c:.ww....."],
    [
      "BORIS's live observations",
      "x.csv",
      [AGGREGATED, event("NA", { id: "a" }), event("NA", { id: "b" })],
      `${A} b:.ww.....`,
    ],
    [
      "BORIS 8's tabular events",
      "x.csv",
      [
        "Observation id,Time offset (s),Subject,Behavior,Behavior type,Time,Media file name,Image index",
        "o,0,m,w,START,1.000,a.MP4,50",
        "o,0,m,w,STOP,3.000,a.MP4,150",
      ],
      A,
    ],
    [
      "Raven's table of several files",
      "x.txt",
      [`${RAVEN}\tFile Offset`, `${selections[0]}\t1.0`, `${selections[1]}\t2.0`],
      BOTH,
    ],
    [
      "Raven's second table",
      "a.Table.2.selections.txt",
      ["Selection\tBegin Time (s)\tEnd Time (s)\tAnnotation", "1\t1.0\t3.0\tw"],
      A,
    ],
    ["ELAN's lines about media", "a.txt", [MEDIA, "", "default\t\t00:00:01.000\t1.0\t00:00:03.000\t3.0\tw"], A],
    ["ELAN's rows with no tier", "a.txt", ["00:00:01.000\t1.0\t00:00:03.000\t3.0\tw"], A],
    [
      "ELAN in French",
      "a.txt",
      ["Temps de départ - msec\ttemps de fin - msec\tDurée - msec\tgeste", "1000\t3000\t2000\tw"],
      A,
    ],
    [
      "ELAN's rows from several files",
      "a.txt",
      ["t\t\t1000\t3000\tw\ta.eaf\tC:/a.eaf", "t\t\t2000\t3000\tw\tb.eaf\tC:/b.eaf"],
      BOTH,
    ],
    [
      "ELAN's columns from several files",
      "x.txt",
      ["Begin Time - msec\tEnd Time - msec\tact\tFile", "1000\t3000\tw\ta.eaf", "2000\t3000\tw\tb.eaf"],
      BOTH,
    ],
  ]) {
    it(`reads ${form}`, () => expect(read(name, lines)).to.equal(wanted));
  }

  it("refuses times that do not count seconds from the recording's start", () => {
    expectAdvice(() => read("x.csv", [AGGREGATED, event("a.mp4"), event("b.mp4")]), "data", /run on from "a.mp4"/);
    expect(read("x.csv", [AGGREGATED, event("a.mp4"), event("b.mp4")], { data: path("a.csv") })).to.equal(A);
    expectAdvice(() => read("x.txt", [RAVEN, ...selections]), "data", /File Offset/);
    const shifted = [AGGREGATED, event("a.mp4", { offset: "0.500" })];
    expectAdvice(() => read("x.csv", shifted), "ignore", /offset/);
    expect(read("x.csv", shifted, { ignore: ["Time offset (s)"] })).to.equal(A);
    for (const top of ["t\t\t", "Begin Time - PAL\tEnd Time - PAL\tact\n"])
      expectRefusal(() => read("a.txt", [`${top}00:00:01:00\t00:00:02:12\tw`]), /counts frames/);
  });

  it("never puts the rows about several recordings on one, nor takes times for words", () => {
    expectRefusal(
      () => read("a.tsv", [AGGREGATED, event("NA", { id: "p" }), event("NA", { id: "q" })]),
      /named like "p"/,
    );
    expectRefusal(() => read("a.txt", ["1", "00:00:01.000 --> 00:00:03.000", "w"]), /times in a layout/);
  });

  it("pairs a folder's files, and passes over blank exports", () => {
    for (const name of ["a", "a.2", "b", "c"]) log(`folder/${name}.csv`);
    write("folder/a.audacity.txt", "1.0\t3.0\tw\n");
    write("folder/b.Table.1.selections.txt", `${RAVEN}\n`);
    write("folder/c.2.txt", "1.0\t3.0\tw\n");
    const manifest = readManifest(path("folder"));
    expect([spell(manifest), `${manifest.notes}`]).to.satisfy(
      ([labels, notes]) => labels === A && /and 2 more.*passed over/.test(notes),
    );
  });

  it("reads DeepLabCut's animals with numbers for names, and its likelihoods of 1", () => {
    const header = "scorer,R,R,R\nindividuals,6,6,6\nbodyparts,nose,nose,nose\ncoords,x,y,likelihood\n";
    const rows = Array.from({ length: 30 }, (_, t) => `${t},${Math.sin(t)},${Math.cos(t)},1.0`);
    const [{ features, frames }] = readRecordings(write("dlc.csv", header + rows.join("\n")));
    expect([features, frames.shape]).to.eql([
      ["6 nose x", "6 nose y", "6 nose likelihood"],
      [30, 3],
    ]);
  });

  it("reads Arduino's named values unless the names take turns, and LabVIEW's rows without a comment", () => {
    for (const text of ["x:1.5,y:2\nx:3,y:-4\n", "x: 1.5\ty: 2\nx: 3\ty: -4\n", "a\tb\tComment\n1.5\t2\n3\t-4\n"])
      expect([...readRecordings(write("serial.txt", text))[0].frames.data], text).to.eql([1.5, 2, 3, -4]);
    expectRefusal(() => readRecordings(write("serial.txt", "ax:1.5,ay:2\ngx:3,gy:-4\n".repeat(9))), /serial.txt/);
  });

  it("reads sound with integers of 64 bits", () => {
    const [{ frames }] = readRecordings(write("wide.wav", wav(BigInt64Array.of(2n ** 62n, -(2n ** 63n)), 8000)));
    expect([...frames.data]).to.eql([0.5, -1]);
  });
});
