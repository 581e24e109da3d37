import { writeFileSync } from "node:fs";
import { expect } from "chai";
import { scratchFolder } from "../io/scratch.ts";
import { modelOf, rowsFor } from "../learn/model/zoo.ts";
import { succeed, tempograd } from "./harness.ts";

describe("segment on standard input", () => {
  const folder = scratchFolder();
  const MODELS = {
    windows: { pool: 1, framing: { window: 20, stride: 7, statistics: true, rate: 50 } },
    rows: { pool: 1, framing: { rate: 50 } },
    rateless: { pool: 1 },
  };
  before(() => {
    for (const [name, kind] of Object.entries(MODELS)) {
      const model = modelOf(kind);
      model.metadata.files = { features: ["x", "y", "z"] };
      writeFileSync(folder.path(name), model.save());
    }
  });

  /** The intervals, each with the number of bytes that had come when it was given, and any error. */
  async function piped(model, text, size, flags = "") {
    // As in the harness, a static import would get a second copy of the source.
    const [{ liveIntervals }, { Arguments }, { ModelFiles }, { segment }] = await Promise.all(
      ["follow", "command", "data", "commands/predict"].map((name) => import(`../../src/cli/${name}.ts`)),
    );
    const args = new Arguments(segment, [folder.path(model), "-", ...flags.split(" ").filter(Boolean)]);
    const result = { intervals: [], bytes: [], notes: "", error: undefined };
    const bytes = Buffer.from(text);
    let sent = 0;
    function* blocks() {
      while (sent < bytes.length) {
        sent += size;
        yield bytes.subarray(sent - size, sent);
      }
    }
    try {
      for await (const some of liveIntervals(blocks(), args, new ModelFiles(args), (note) => (result.notes += note))) {
        result.intervals.push(...some);
        result.bytes.push(...some.map(() => sent));
      }
    } catch (error) {
      result.error = error.message;
    }
    return result;
  }

  const brief = (intervals) =>
    intervals.map(({ recording, start, end, startTime, endTime, names }) =>
      [recording.split("#")[1], start, end, startTime, endTime, names].join(" "),
    );
  const byName = async (model, text, flags = "") =>
    brief(await succeed(`segment ${folder.path(model)} ${folder.write("log.csv", text)} --json ${flags}`));
  const { data } = rowsFor({ length: 900 });
  const cellsAt = (t) => Array.from(data.subarray(3 * t, 3 * t + 3), (x) => x.toFixed(4)).join(",");
  const linesOf = (timeOf) => Array.from({ length: 900 }, (_, t) => `${timeOf(t)},${cellsAt(t)}\n`);
  const logOf = (timeOf, header = "time") => `${header},x,y,z\n${linesOf(timeOf).join("")}`;
  const dateOf = (ms) => new Date(Date.UTC(2026, 2, 5, 23, 59, 52) + ms).toISOString();
  const LOGS = {
    "the model's rate": logOf((t) => t / 50),
    "twice that, in milliseconds since 1970": logOf((t) => 1.77e12 + 10 * t),
    "a lower rate": logOf((t) => 25 * t, "Time (ms)"),
    "gaps, with a short stretch between": logOf((t) => t / 100 + (t >= 500 ? 60 : 0) + (t >= 505 ? 60 : 0)),
    "a clock that starts again": logOf((t) => (t % 450) / 50),
    "rows that are lost late": logOf((t) => (t + (t > 600 ? 4 : 0) + (t > 700 ? 7 : 0)) / 50),
    "rows that come late": logOf((t) => (t % 100 === 98 ? t + 1 : t % 100 === 99 ? t - 1 : t) / 50),
    "times of day past midnight": logOf((t) => dateOf(20 * t).slice(11, -1)),
    "dates that have the month first": logOf((t) => dateOf(20 * t).replace(/(\d+)-(\d+)-(\d+)T(.*)Z/, "$2/$3/$1 $4")),
    "a clock coarser than the rate": logOf((t) => Math.floor(t / 10) / 10),
    "rows that arrive in bursts": logOf((t) => (Math.floor(t / 13) * 0.13 + (t % 13) * 1e-4).toFixed(4)),
    "a title, units and semicolons": `Logger 3\n\ntime;x;y;z\nms;g;g;g\n${linesOf((t) => 10 * t)
      .join("")
      .replaceAll(",", ";")
      .replaceAll(".", ",")}`,
    trajectories: logOf((t) => `take${Math.floor(t / 450)},${(t % 450) / (t < 450 ? 100 : 25)}`, "trajectory,time"),
  };

  for (const [name, text] of Object.entries(LOGS)) {
    it(`gives what the file gives for ${name}, in any pieces`, async () => {
      for (const model of Object.keys(MODELS)) {
        const wanted = await byName(model, text);
        expect(wanted.length).to.be.above(3);
        for (const size of [61, text.length]) {
          const { intervals, error } = await piped(model, text, size);
          expect([error, brief(intervals)], `${model}, ${size}`).to.eql([undefined, wanted]);
        }
      }
    });
  }

  it("follows --rate and --time none, and jitter", async () => {
    const jittered = logOf((t) => (t / 70 + Math.sin(t * t) / 150).toFixed(4));
    for (const flags of ["", "--rate 120", "--time none"]) {
      for (const model of ["windows", "rows"])
        expect(brief((await piped(model, jittered, 1e6, flags)).intervals)).to.eql(
          await byName(model, jittered, flags),
        );
    }
  });

  it("needs --rate for times of an unknown form, unless the model has no rate", async () => {
    const text = logOf((t) => `12h00m${t / 100}s`);
    const { code, err } = await tempograd(`segment ${folder.path("windows")} ${folder.write("log.csv", text)}`);
    expect(`${code} ${err}`).to.match(/^1 .*unknown form.* with --rate,/);
    expect((await piped("windows", text, 61)).error).to.include("unknown form");
    const wanted = await byName("windows", LOGS["twice that, in milliseconds since 1970"], "--rate 100");
    expect(await byName("windows", text, "--rate 100")).to.eql(wanted);
    expect(brief((await piped("windows", text, 61, "--rate 100")).intervals)).to.eql(wanted);
    expect(await byName("rateless", text)).to.have.length.above(3);
  });

  it("says when it takes a log to have the model's rate", async () => {
    const text = logOf((t) => t / 100, "clock");
    const notesOn = async (flags) =>
      (await tempograd(`segment ${folder.path("windows")} ${folder.write("log.csv", text)} ${flags}`)).err;
    expect(await notesOn("")).to.include("taken to be 50 Hz");
    expect((await piped("windows", text, 61)).notes).to.include("taken to be 50 Hz");
    expect(await notesOn("--time clock"))
      .to.include("from 100 Hz")
      .and.not.include("taken to be");
  });

  it("keeps to --max-delay, in the input's rows", async () => {
    const text = LOGS["twice that, in milliseconds since 1970"];
    const { intervals, bytes } = await piped("windows", text, 16, "--max-delay 140");
    const delays = intervals.flatMap(({ end }, i) =>
      end > 200 ? text.slice(0, bytes[i]).split("\n").length - 2 - end : [],
    );
    expect(Math.max(...delays)).to.be.within(70, 140);
    expect((await piped("windows", text, 16, "--max-delay 50")).error).to.match(/must be at least 1\d\d/);
  });

  it("takes bare lines and samples as the model's columns, a byte at a time", async () => {
    const lines = Array.from({ length: 200 }, (_, t) => cellsAt(t));
    const wanted = await byName("rows", `x,y,z\n${lines.join("\n")}`);
    const inputs = [
      [lines.join("\r")],
      [`# a logger\n${lines.join("\r\n").replaceAll(",", "   ")}`],
      [Float32Array.from(`${lines}`.split(","), Number).buffer, "--raw f32"],
    ];
    for (const [text, flags] of inputs) expect(brief((await piped("rows", text, 1, flags)).intervals)).to.eql(wanted);
  });

  it("refuses what cannot be done as rows come, after giving the rows before", async () => {
    const lines = linesOf((t) => t / 50);
    const withLine = (line) => `time,x,y,z\n${lines.slice(0, 600).join("")}${line}\n${lines.slice(600).join("")}`;
    const before = await byName("windows", `time,x,y,z\n${lines.slice(0, 600).join("")}`);
    for (const [line, cause] of [
      ["12,1,oops,3", '"y" is "oops"'],
      ["12,1", "has 2"],
      ["noon,1,2,3", "no time"],
    ]) {
      for (const size of [61, 1e6]) {
        const { intervals, error } = await piped("windows", withLine(line), size);
        expect(error).to.include("line 602").and.include(cause);
        expect(brief(intervals)).to.eql(before);
      }
    }
    const faults = [
      [logOf((t) => (900 - t) / 50), "newest row comes first"],
      [logOf((t) => (t < 500 ? t : 1000 - t) / 50), "before that of rows which have been labelled"],
      [logOf((t) => 20 * t), "too far from 50 Hz"],
      [logOf((t) => (t ? t / 100 : "n/a")), 'line 2: Column "time" is "n/a"'],
      [logOf((t) => `${"aba"[Math.floor(t / 300)]},${t / 50}`, "trajectory,time"), '"a" comes back'],
      [`time,x,y,z\n${lines[0]}`, "no stretch as long"],
      ["1,2\n2,1\n", "2 columns to read, and the model takes 3"],
    ];
    for (const [text, cause] of faults) expect((await piped("windows", text, 61)).error).to.include(cause);
  });
});
