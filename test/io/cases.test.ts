// Files as people have them, each of which 0.1.0 misread or refused.
import { expect } from "chai";
import { readManifest, readRecordings } from "../../src/node.ts";
import { expectAdvice } from "./scratch.ts";

const path = (name) => `test/io/fixtures/cases/${name}`;
const read = (name, options) => readRecordings(path(name), options);

describe("ordinary files", () => {
  for (const [name, shape, first, options, features] of [
    ["serial-monitor.txt", [3, 3], [0.03, 0.32, 0.99]],
    ["measured-step.csv", [3, 3], [0.61, 12.5, 0.1]],
    ["newest-first.csv", [3, 1], [1.3, 3.2, 4.1]],
    ["aligned.txt", [3, 3], [0.00284, 0.3375, 0.97206]],
    ["trailing-semicolon.txt", [3, 3], [0.027, 3.307, 9.526]],
    ["preamble-no-names.csv", [3, 3], [0.003, 0.338, 0.972]],
    ["space-decimal-comma.txt", [3, 2], [5.0028, 5.3375]],
    ["units-row.csv", [3, 2], [0.1, 0.5], {}, ["x", "y"]],
    ["log.csv.gz", [3, 2], [0.1, 0.5]],
    ["excel-1252.csv", [3, 2], [0.1, 21.5], {}, ["ax (m/s²)", "T (°C)"]],
    ["excel-utf16.txt", [3, 2], [0.1, 21.5], {}, ["ax (m/s²)", "T (°C)"]],
    [
      "deeplabcut.csv",
      [3, 6],
      [300.1, 216.8],
      {},
      ["snout", "paw"].flatMap((p) => [`${p} x`, `${p} y`, `${p} likelihood`]),
    ],
    ["thousands.csv", [3, 2], [1027, 32, 960], { decimal: "," }],
    ["thousands.csv", [3, 2], [1.027, 32, 960], { decimal: "." }],
    ["numeric-header.csv", [3, 3], [0.1], { header: true }, ["450", "550", "650"]],
    ["numeric-header.csv", [3, 1], [0.2], { features: ["550"] }],
    ["numeric-header.csv", [4, 3], [450], { header: false }],
    ["interleaved.csv", [2, 6], [0.1, 0.2, 9.8, 3.1, 2.2, 1.3, 0.1], { pivot: "sensor" }],
    ["interleaved.csv", [2, 1], [3.1, 3.3], { pivot: "sensor", features: ["gyro x"] }],
    ["tone.wav", [800, 1], [0, 0x0a95 / 32768]],
  ]) {
    it(`reads ${name} with ${JSON.stringify(options ?? {})}`, () => {
      const [recording, ...others] = read(name, options);
      expect([recording.frames.shape, [...recording.frames.data.slice(0, first.length)], others]).to.eql([
        shape,
        first,
        [],
      ]);
      if (features) expect(recording.features).to.eql(features);
    });
  }

  for (const [name, option] of [
    ["thousands.csv", "decimal"],
    ["numeric-header.csv", "header"],
    ["interleaved.csv", "pivot"],
  ]) {
    it(`asks for the ${option} of ${name}`, () => expectAdvice(() => read(name), option));
  }

  it("splits gap.csv", () => {
    expect(read("gap.csv").map(({ start, rate, times, frames }) => [start, rate, times[0], [...frames.data]])).to.eql([
      [0, 50, "0", [0.1, 0.3, 0.2]],
      [3, 50, "3600", [0.5, 0.4, 0.6]],
    ]);
  });

  it("keeps the 16 bits of thermal/", () => {
    const levels = [...read("thermal", { gray: true })[0].frames.data].map((value) => Math.round(257 * value));
    expect(levels).to.eql([29500, 29560, 29600, 29640]);
  });

  for (const name of ["intervals-seconds.csv", "intervals-rows.csv"]) {
    it(`labels one recording from ${name}`, () => {
      const { examples, rate } = readManifest(path(name));
      expect([examples.length, rate]).to.eql([1, 2]);
      expect(examples[0].labels.map(([label]) => label[0]).join("")).to.equal("rrrrrgwwwwww");
    });
  }
});
