import fs, { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { basename } from "node:path";
import { expect } from "chai";
import fc from "fast-check";
import jpeg from "jpeg-js";
import { checkWritable } from "../../src/io/write.ts";
import { readManifest, readRecordings, writeAtomically } from "../../src/node.ts";
import { bitmap, expectRefusal, npy, png, scratchFolder, survives } from "./scratch.ts";

const grey = (level) => () => [level, level, level, 255];

describe("manifests", () => {
  const { write } = scratchFolder();
  const read = (name, text, options) =>
    readManifest(write(name, text), options).examples.map(({ name, frames, ...rest }) => [[...frames.data], rest]);
  const EXPECTED = [
    [[1, 2, 3], { satisfies: "phases(a, b)" }],
    [[2], { completes: "F a" }],
  ];
  before(() => {
    for (const name of ["a b", "c"]) write(`clips/${name}.npy`, npy("|u1", [3, 1], Uint8Array.of(1, 2, 3)));
  });

  for (const [form, name, text] of [
    ["CSV", "m.csv", 'file,start,end,satisfies,completes\nclips/a b.npy,,,"phases(a, b)"\nclips/c.npy,1,2,,F a'],
    [
      "CSV from a spreadsheet",
      "m.CSV",
      "\ufeffMy claims;;\r\n\r\nPath;Claim;Formula;Start;End;Notes\r\nclips\\a b.npy;Satisfies;phases(a, b);;;x\r\nclips/c.npy;completes;F a;1,0;2E+00;\r\n",
    ],
    [
      "JSON Lines",
      "m.jsonl",
      '{"file":"clips/a b.npy","satisfies":"phases(a, b)","notes":[]}\r\n\n{"File":"clips/c.npy","claim":"completes: F a","start":1,"end":"2"}',
    ],
    [
      "a JSON array",
      "m.json",
      '[{"file":"clips/a b.npy","satisfies":"phases(a, b)"},\n{"file":"clips/c.npy","completes":"F a","start":1,"end":2}]',
    ],
    [
      "a log that holds its claims",
      "m.csv",
      'trajectory,x,satisfies,completes\np,1,"phases(a, b)",\np,2,,\np,3,,\nq,2,,F a',
    ],
  ]) {
    it(`reads ${form}`, () => expect(read(name, text)).to.eql(EXPECTED));
  }

  it("finds trajectories in one long CSV", () => {
    const data = write("log.csv", "take,x\np,1\np,2\nq,2\np,3\n");
    const text = 'take,satisfies,completes\np,"phases(a, b)",\nq,,F a';
    expect(read("m.csv", text, { data, trajectory: "take" })).to.eql(EXPECTED);
    expectRefusal(() => read("m.csv", text.replace("take", "trajectory"), { data }), /line 2: .*no trajectory column/);
    expectRefusal(() => read("m.csv", "take,satisfies\nr,a", { data, trajectory: "take" }), /no trajectory "r"/);
  });

  it("reads later files by the first one's column names", () => {
    write("one.csv", "time,x,y\n0,1,2\n");
    write("two.csv", "Y;extra;X\n4;9;3\n");
    const { examples, features } = readManifest(write("m.csv", "file,satisfies\none.csv,a\ntwo.csv,a"));
    expect([features, examples.map(({ frames }) => [...frames.data])]).to.eql([
      ["x", "y"],
      [
        [1, 2],
        [3, 4],
      ],
    ]);
  });

  it("takes a label for all the steps of a row", () => {
    expect(read("m.csv", "file,end,label\nclips/a b.npy,1,a & b")).to.eql([
      [[1, 2, 3], { labels: [["a", "b"], null, null] }],
    ]);
  });

  for (const [fault, text, message] of [
    ["a missing file", "file,satisfies\nnone.npy,a", /m.csv, line 2: .*none.npy: It cannot be read \(no such file/],
    ["no claim", "file,satisfies\nclips/a b.npy,", /line 2: It has no claim/],
    ["a formula of no kind", "file,formula\nclips/a b.npy,F a", /line 2: There is no default kind/],
    ["a bare comma", "file,satisfies\nclips/a b.npy,phases(a, b)", /line 2: .*Put quotes around/],
    ["steps past the end", "file,end,satisfies\nclips/a b.npy,4,a", /line 2: .* has 3 steps/],
    ["a doubtful step", "file,end,satisfies\nclips/a b.npy,1.000,a", /line 2: Column "end" is "1.000"/],
    ["no files", "trajectory,take,satisfies\np,1,a\nq,2,b", /name no recording/],
    [
      "two names for one array",
      "file,trajectory,satisfies\nclips/a b.npy,0,a\nclips/a b.npy,1,a",
      /line 3: .*no trajectory column/,
    ],
    ["rival claims in a log", "x,satisfies\n1,a\n2,b", /line 3: Its claim differs/],
  ]) {
    it(`names the place and cause of ${fault}`, () => expectRefusal(() => read("m.csv", text), message));
  }

  it("reads or refuses any manifest", () => {
    const key = fc.constantFrom(
      "file",
      "start",
      "end",
      "satisfies",
      "claim",
      "formula",
      "label",
      "start_time",
      "weight",
      "row",
      "annotations",
      "trajectory",
      "__proto__",
    );
    const value = fc.oneof(
      fc.constantFrom("clips/a b.npy", "m.csv", "clips", "", "completes", "a\0"),
      fc.integer({ min: -1, max: 4 }),
    );
    const property = fc.property(fc.array(key), fc.array(fc.array(value)), fc.jsonValue(), (keys, rows, odd) => {
      survives(() => read("m.csv", [keys, ...rows].join("\n")));
      const records = rows.map((row) => Object.fromEntries(keys.map((name, i) => [name, row[i] ?? odd])));
      survives(() => read("m.jsonl", [...records, odd].map((record) => JSON.stringify(record)).join("\n")));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("folders of frames", () => {
  const { write, path } = scratchFolder();
  const read = (folder, options) => readRecordings(path(folder), options)[0];

  it("takes them in natural order, and passes over other files", () => {
    for (const n of [10, 2, 1]) write(`walk/frame${n}.PNG`, png(1, 1, grey(n)));
    for (const name of ["._frame1.png", "Thumbs.db"]) write(`walk/${name}`, "not a picture");
    const { frames } = read("walk", { gray: true });
    expect([frames.shape, [...frames.data]]).to.eql([
      [3, 1, 1, 1],
      [1, 2, 10],
    ]);
    for (const time of ["0.5", "0.25", "1"]) write(`timed/t${time}.png`, png(1, 1, grey(0)));
    expect(read("timed").files.map((file) => basename(file))).to.eql(["t0.25.png", "t0.5.png", "t1.png"]);
    for (const name of ["1.10", "1.9"]) write(`counted/${name}.png`, png(1, 1, grey(0)));
    expect(read("counted").files.map((file) => basename(file))).to.eql(["1.9.png", "1.10.png"]);
  });

  it("resizes by area, and shows white through what is transparent", () => {
    write(
      "stripes/0.png",
      png(
        3,
        2,
        (x) =>
          [
            [0, 30, 90, 255],
            [90, 30, 0, 255],
            [0, 0, 0, 0],
          ][x],
      ),
    );
    expect([...read("stripes", { resize: [2, 1] }).frames.data]).to.eql([30, 30, 60, 200, 180, 170]);
  });

  it("reads JPEG, and asks for a size when the frames differ", () => {
    write(
      "mixed/1.jpg",
      jpeg.encode(
        bitmap(16, 8, () => [200, 100, 50, 255]),
        100,
      ).data,
    );
    write("mixed/2.png", png(4, 4, grey(9)));
    expectRefusal(() => read("mixed"), /2.png: It is 4 × 4, and the first frame is 16 × 8/);
    const { data } = read("mixed", { resize: [1, 1] }).frames;
    for (const [i, value] of [200, 100, 50, 9, 9, 9].entries()) expect(data[i]).to.be.closeTo(value, 2);
  });

  it("refuses a picture that is cut short, or that promises more than it holds", () => {
    const whole = png(4, 4, grey(9));
    write("cut/1.png", whole.subarray(0, 45));
    expectRefusal(() => read("cut"), /1.png: It is not a whole PNG or JPEG/);
    whole.writeUInt32BE(1e6, 16);
    write("cut/1.png", whole);
    expectRefusal(() => read("cut"), /promises 1000000 × 4 pixels/);
  });
});

describe("writing a file", () => {
  const { write, path } = scratchFolder();

  it("replaces it through a link, keeps its mode, and leaves no draft", function () {
    if (process.platform === "win32") this.skip();
    chmodSync(write("real", "old"), 0o600);
    symlinkSync(path("real"), path("link"));
    checkWritable(path("new"));
    writeAtomically(path("link"), "new");
    expect(readFileSync(path("real"), "utf8")).to.equal("new");
    expect([lstatSync(path("link")).isSymbolicLink(), statSync(path("real")).mode & 0o777]).to.eql([true, 0o600]);
    expect(readdirSync(path()).sort()).to.eql(["link", "real"]);
  });

  it("tries a failed rename again, and then keeps the new file beside the old", () => {
    const { renameSync } = fs;
    let failures = 1;
    fs.renameSync = (...names) => {
      if (failures-- > 0) throw Object.assign(new Error("held by a scanner"), { code: "EPERM" });
      renameSync(...names);
    };
    try {
      writeAtomically(write("held/m.bin", "old"), "new");
      failures = Infinity;
      expectRefusal(() => writeAtomically(path("held/m.bin"), "newer"), /kept as .*m.rescued.bin/);
    } finally {
      fs.renameSync = renameSync;
    }
    expect(readdirSync(path("held")).map((name) => readFileSync(path(`held/${name}`), "utf8"))).to.eql([
      "new",
      "newer",
    ]);
  });

  it("knows beforehand what cannot be written", () => {
    for (const name of ["absent/model", "absent/", "", "x".repeat(300)]) {
      expectRefusal(() => checkWritable(path(name)), /cannot be written/);
    }
  });
});
