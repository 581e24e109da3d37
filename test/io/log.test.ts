import { expect } from "chai";
import fc from "fast-check";
import { readLog } from "../../src/io/log.ts";
import { formatCsv } from "../../src/io/table.ts";
import { readCsv } from "../../src/node.ts";
import { expectRefusal, scratchFolder, survives } from "./scratch.ts";

const CLEAN = "time,ax,ay,label\n0.1,0.5,12,walk\n0.2,-1.25,0,walk\n0.3,0.125,3.5,sit\n";
const VALUES = [0.5, 12, -1.25, 0, 0.125, 3.5];
const cellsOf = (cells) => Array.from({ length: cells.length }, (_, row) => cells.at(row));
const european = (text) => text.replaceAll(",", ";").replaceAll(".", ",");
const table = (header, row, count = 40) => [header, ...Array.from({ length: count }, (_, i) => row(i))].join("\n");

describe("sensor logs", () => {
  const { write } = scratchFolder();
  const read = (text, options) => readLog(write("log.csv", text), options);
  const valuesOf = (text, options) => [...read(text, options)[0].frames.data];

  for (const [form, text] of Object.entries({
    "a BOM and CRLF": `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
    "mixed line ends": CLEAN.replace("\n", "\r").replace("walk\n", "walk\r\n"),
    "semicolons and decimal commas": european(CLEAN),
    "a title above decimal commas": `Export of Monday\n\n${european(CLEAN)}`,
    "quoted decimal commas": european(CLEAN)
      .replace(/[^;\n]+/g, '"$&"')
      .replaceAll(";", ","),
    tabs: CLEAN.replaceAll(",", "\t"),
    spaces: CLEAN.replaceAll(",", " "),
    "a sep= line": `sep=;\n${CLEAN.replaceAll(",", ";")}`,
    "export details": `Device,Pixel 8,,\nRate,50,,\n,,,\n${CLEAN}`,
    comments: `# made by a logger, at last, on Monday\n${CLEAN}# end\n`,
    "a header that numpy wrote": `# ${CLEAN}`,
    "blank rows": `${CLEAN.replace("walk\n", "walk\n\n  \n")},,,\n`,
    "capitals and padding": CLEAN.replace("time,ax,ay,label", "Time ,AX ,Ay ,LABEL").replaceAll(",", ", "),
    "trailing separators": CLEAN.replaceAll("\n", ",\n"),
    "pandas' index": CLEAN.replace("time", ",time").replace(/\n(?=0\.(\d))/g, "\n$1,"),
    "a repeated header": CLEAN.replace("0.3,", "time,ax,ay,label\n0.3,"),
    "a column of notes": CLEAN.replaceAll("\n", ",note\n"),
    "a row of units": CLEAN.replace("\n", "\ns,g,g,\n"),
    "a row of groups": `,acc,acc,\n${CLEAN}`,
    "UTF-16": Buffer.from(`\ufeff${CLEAN}`, "utf16le"),
    "aligned columns": CLEAN.replace(/[^,\n]+,?/g, (cell) => cell.replace(",", "").padStart(9)),
    "R's row names": CLEAN.replace(/\n(?=0\.(\d))/g, '\n"r$1",').replaceAll(",", " "),
    "a serial monitor's times": CLEAN.replace(/^[^,]*,/gm, (_, at) => `14:00:${10 + at}.000 -> `),
    "single quotes": CLEAN.replace(/[a-z]+/g, "'$&'"),
    "a logger's four header rows": `TOA5,station,CR1000,1\n${CLEAN.replace("\n", "\nTS,RN,Deg C,x\n,Avg,Smp,Smp\n")}`,
    "a typographic minus": CLEAN.replace("-", "−"),
  })) {
    it(`gives the clean result for ${form}`, () => {
      expect(valuesOf(text)).to.eql(VALUES);
      expect(valuesOf(text, { features: ["ax", "ay"] })).to.eql(VALUES);
    });
  }

  for (const [fault, text, message] of [
    ["a gap", CLEAN.replace("-1.25", ""), /log.csv, line 3: Column "ax" has no value/],
    ["a word", `Title\n\n${CLEAN.replace("3.5", "#DIV/0!")}`, /line 6: Column "ay" is "#DIV\/0!"/],
    ["an infinity", CLEAN.replace("12,", "1e999,"), /line 2: Column "ay" is "1e999"/],
    ["units in every cell", "ax,ay\n1,2 g\n3,4 g", /line 2: Column "ay" is "2 g"/],
    ["a slip in the first row", CLEAN.replace("0.5", "oops"), /line 2: Column "ax" is "oops"/],
    ["names in every cell", "x>0.5,y>0.25,1\nx>0.1,y>0.75,2", /line 1: Column "1" is "x>0.5"/],
    ["a header that is too short", "ax,ay\n0.5,2,3\n0.7,1,2", /line 2: It has 3 fields, and line 1 has 2/],
    ["settings above the data", "1600000000,1600000000\n1,5\n2,4\n1,6", /could be a header or a row of data/],
    ["round numbers above counts", "450,550,650\n517,322,601\n433,597,640", /could be a header or a row of data/],
    ["one column or two", "0,25\n1,05\n", /line 2: "1,05" could be one number or two/],
    ["a doubtful point", "ax\tay\n1.027\t5\n960\t8", /line 2: "1.027" could have a decimal point or/],
    [
      "sensors that take turns",
      table("t,unit,ax", (i) => `${i >> 1},${i % 2},${Math.sin(i)}`),
      /sources in column "unit"/,
    ],
    ["a cut row", `${CLEAN}0.4,1`, /line 5: Line 1 has 4 fields, and this one has 2/],
    ["an open quote", CLEAN.replace("sit", '"sit'), /line 4: A quote is not closed/],
    ["a total", `${CLEAN}Total,1,2,`, /line 5: This "Total" row/],
    ["a doubtful comma", 'ax,ay\n"1,234",5\n7,8', /line 2: "1,234" could have a decimal comma or a thousands/],
    ["both decimal marks", "ax;ay\n1.234;0,5\n2;3", /line 2: "0,5" has a comma, but "1.234" on line 2/],
    ["one column of decimal commas", "x\n0,5\n1,5", /line 2: It has 2 fields, and line 1 has 1/],
    ["a name used twice", "ax,ax\n1,2", /two columns named "ax"/],
    ["no rows", "ax,ay\n", /no rows below/],
    ["nothing", "", /empty/],
  ]) {
    it(`names the place and cause of ${fault}`, () => expectRefusal(() => read(text), message));
  }

  it("reads thousands that cannot be decimals", () => {
    expect(valuesOf("a;b\n1.234,5;1 234\n0,5;1.234.567")).to.eql([1234.5, 1234, 0.5, 1234567]);
  });

  it("reads one column of decimal commas, and yes and no, on request", () => {
    expect(valuesOf("x\n0,25\n1,05\n3", { decimal: "," })).to.eql([0.25, 1.05, 3]);
    expect(valuesOf("a,b\nYES,0.5\nfalse,1", { features: ["a"] })).to.eql([1, 0]);
  });

  it("decodes Windows-1252 however late it shows, and any encoding on request", () => {
    const late = Buffer.from(`a,b\r\n${"1,x\r\n".repeat(30_000)}2,\x80 \xe9\r\n`, "latin1");
    expect(readCsv(write("late.csv", late)).at(-1)).to.eql({ a: "2", b: "€ é" });
    expect(read(Buffer.from("\x89\xb7\x93x\n1", "latin1"), { encoding: "shift_jis" })[0].features).to.eql(["温度"]);
  });

  it("keeps rows and lines straight across the pieces of a long file", () => {
    const text = table("trajectory,ax,note", (i) => `${i % 3},${Math.sin(i)},"é\r\n""x"`, 30_000);
    const logs = read(text, { labels: "note" });
    expect([...logs[1].frames.data]).to.eql(Array.from({ length: 10_000 }, (_, i) => Math.sin(3 * i + 1)));
    expect(new Set(cellsOf(logs[2].labels))).to.eql(new Set(['é\n"x']));
    expectRefusal(() => read(`${text}\n0,oops,`), /line 60002: Column "ax" is "oops"/);
  });

  it("keeps a measurement that is named like bookkeeping", () => {
    const text = table("time,sample,activity,reaction_time,step,user", (i) => [
      i,
      (i * 37) % 101,
      Math.sin(i),
      2 + Math.cos(i),
      i,
      7,
    ]);
    expect(read(text)[0]).to.deep.include({
      features: ["sample", "activity", "reaction_time"],
      leftOut: ["time", "step", "user"],
    });
  });

  it("matches columns by name", () => {
    expect(valuesOf(CLEAN, { features: ["AY", "ax"] })).to.eql([12, 0.5, 0, -1.25, 3.5, 0.125]);
    expectRefusal(() => read(CLEAN, { features: ["ax", "ayy"] }), /no column "ayy". Did you mean "ay"/);
  });

  it("keeps every row of a file without a header, and none of pandas' numbering", () => {
    expect(valuesOf("0,1\n1,0\n")).to.eql([0, 1, 1, 0]);
    expect(valuesOf("0,1,2\n0.5,1.5,2\n")).to.eql([0.5, 1.5, 2]);
    expect(valuesOf(`${"# a comment\n".repeat(60)}4\n5\n`)).to.eql([4, 5]);
  });

  it("reads gaps as NaN on request", () => {
    expect(valuesOf("ax,ay\n1,\nNaN,2", { missing: "interpolate" })).to.eql([1, Number.NaN, Number.NaN, 2]);
  });

  it("leaves out times, ids and labels by their names", () => {
    const others = ["Time (s)", "timestamp_ms", "t", "subjectID", "user", "Unnamed: 0", "activity", "class", "frame"];
    const features = ["T", "step_count", "acc (m/sec)", "y", "humid"];
    const names = [...others, ...features];
    expect(read(`${names}\n${names.map((_, i) => 7 + i)}`)[0]).to.deep.include({ features, leftOut: others });
  });

  it("tells a proposition's labels from a measurement of the same name", () => {
    expect(read("light,door\n250,1\n3,0", { names: ["door", "light"] })[0].features).to.eql(["light"]);
  });

  it("stops at a clock or a code under any other name", () => {
    const clock = table("Uhr,ax", (i) => `${i / 50},${Math.sin(i)}`);
    expectRefusal(() => read(clock), /Column "Uhr" only ever rises/);
    const code = table("ax,gesture", (i) => `${Math.sin(i)},${i < 20 ? 2 : 1}`);
    expectRefusal(() => read(code), /Column "gesture" holds whole numbers that seldom change/);
    expect(read(code, { ignore: ["Gesture"] })[0].features).to.eql(["ax"]);
    expect(read(code, { features: ["ax", "gesture"] })[0].features).to.eql(["ax", "gesture"]);
  });

  it("splits a long file by trajectory, even when they interleave", () => {
    const trajectories = read("Trajectory,time,x,label\na,1,5,p\nb,1,6,q\na,2,7,\n", { labels: "label" });
    expect(
      trajectories.map(({ id, frames, times, labels }) => [id, [...frames.data], cellsOf(times), cellsOf(labels)]),
    ).to.eql([
      ["a", [5, 7], ["1", "2"], ["p", ""]],
      ["b", [6], ["1"], ["q"]],
    ]);
  });

  it("reads back any numbers, with either decimal mark", () => {
    const number = fc.double({ noNaN: true, noDefaultInfinity: true }).map((x) => x + 0);
    const property = fc.property(fc.array(fc.tuple(number, number), { minLength: 1 }), fc.boolean(), (rows, comma) => {
      const text = `a,b\n${rows.join("\n")}`;
      expect(valuesOf(comma ? european(text) : text)).to.eql(rows.flat());
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("gives finite numbers or a refusal for any text", () => {
    const unit = fc.constantFrom(...',,;\t\n\n\r" #.-e019x', "time", "trajectory", "NaN", "\ufeff", "sep=");
    const property = fc.property(fc.string({ unit, maxLength: 40, size: "max" }), (text) =>
      survives(() => expect(valuesOf(text).every(Number.isFinite)).to.equal(true)),
    );
    fc.assert(property, { seed: 1, numRuns: 1500 });
  });

  it("reads a table as records", () => {
    expect(readCsv(write("a.csv", 'Name, N\n"a, b", 1\n'))).to.eql([{ name: "a, b", n: "1" }]);
  });

  it("writes text that stays text in a spreadsheet and a terminal", () => {
    expect(formatCsv([["=1+1", " @x", "-2+3", "a,b", "\x1b[2J", -1.5]])).to.equal(
      `"'=1+1","' @x","'-2+3","a,b",\\u001b[2J,-1.5\n`,
    );
  });
});
