import { readFileSync } from "node:fs";
import { expect } from "chai";
import { Random } from "../../src/random.ts";
import { npy, wav } from "../io/scratch.ts";
import { succeed, tempograd, workingFolder } from "./harness.ts";

const random = new Random(1);
const namesOf = (intervals) => intervals.map(({ names }) => names).join(" ");

describe("signals in time", () => {
  const { write } = workingFolder();
  // The two gaits differ only in pace, so that at twice the rate a run has the rows of a walk.
  const HERTZ = { walk: 2, run: 4 };
  const ORDERS = ["walk run", "run walk", "walk run walk", "run walk run"].map((order) => order.split(" "));
  const rowsOf = (order, rate, start = 0) =>
    Array.from({ length: 8 * rate * order.length }, (_, i) => {
      const [time, name] = [i / rate, order[Math.floor(i / rate / 8)]];
      return [start + time, Math.sin(2 * Math.PI * HERTZ[name] * time) + 0.02 * random.normal()];
    });
  const log = (name, rows) => write(name, `time,x\n${rows.join("\n")}`);
  const TRAIN = "--exclusive walk,run --window 50";

  before(async () => {
    for (const [i, order] of ORDERS.entries()) log(`${i}.csv`, rowsOf(order, 50));
    write("claims.csv", `file,satisfies\n${ORDERS.map((order, i) => `${i}.csv,"phases(${order})"`).join("\n")}`);
    expect(await succeed(`train claims.csv ${TRAIN} --out m`)).to.match(/^Verdict.*Plan:\n {2}window: 50/s);
    log("fast.csv", rowsOf(["run", "walk"], 100));
  });

  it("reads a file of another rate at the model's, and answers in the file's own rows", async () => {
    const values = Float32Array.from(rowsOf(["run", "walk"], 100), ([, x]) => x);
    write("fast.npy", npy("<f4", [1600, 1], values));
    for (const file of ["fast.csv", "fast.npy --rate 100"]) {
      const intervals = await succeed(`segment m ${file} --json`);
      expect([namesOf(intervals), intervals[1].end]).to.eql(["run walk", 1600]);
      expect(intervals[1].start).to.be.closeTo(800, 60);
      expect(intervals[1].startTime).to.equal(intervals[1].start / 100);
    }
    write("turned.npy", npy("<f4", [1, 1600], values));
    expect((await tempograd("segment m turned.npy")).err).to.include("Set --transpose.");
  });

  it("lets no frame or interval span a gap", async () => {
    log("gap.csv", [...rowsOf(["run"], 50).slice(7), ...rowsOf(["run"], 50, 3600), [7200, 0]]);
    for (const line of ["predict m gap.csv", "segment m gap.csv", "segment m gap.csv --satisfies 'G run'"]) {
      const spans = await succeed(`${line} --json`);
      expect(spans.some(({ start }) => start === 393)).to.equal(true);
      expect(spans.filter(({ startTime, endTime }) => endTime - startTime > 8)).to.eql([]);
    }
  });

  it("evaluates against, and trains on, what segment writes in any form", async () => {
    for (const out of [
      "out/a.csv",
      "a.TextGrid",
      ...["audacity", "raven", "boris", "elan"].map((f) => `${f}.txt --format ${f}`),
    ]) {
      write("out/a.csv", "");
      await succeed(`segment m fast.csv --out ${out}`);
      const [file] = out.split(" ");
      const text = await succeed(`evaluate m ${file}${file.endsWith("csv") ? "" : " --data fast.csv"}`);
      expect(text).to.include("100.0% of the rows are right, edit score 100.0%, F1 at half overlap 100.0%");
    }
    const { code, err } = await tempograd("train a.TextGrid --data fast.csv --window auto --rate 25 --out again");
    expect(code).to.equal(0);
    expect(err).to.match(/Classes: run, walk.*400 steps.*at 25 Hz/s);
  });

  it("asks for moments, and trains on the answers as the table stands", async () => {
    await succeed("ask m claims.csv --count 8 --out answers.csv");
    const [header, ...lines] = readFileSync("answers.csv", "utf8").trim().split("\n");
    expect([header, lines.length]).to.eql(["recording,row,time,guess,label", 8]);
    const answered = lines.map(
      (line, i) => line + (i === 0 ? "" : ORDERS[line[0]][Math.floor(line.split(",")[2] / 8)]),
    );
    write("answers.csv", [header, ...answered].join("\n"));
    const { report } = await succeed(
      `train ./claims.csv answers.csv ${TRAIN} --out answered --report answered.html --json`,
    );
    expect(report.accuracy.count).to.equal(7);
    expect(await succeed("ask m fast.csv --count 2 --json")).to.have.length(2);
  });

  it("trains on several claims about a recording, with spans, weights and times", async () => {
    const more = "file,satisfies,start_time,end_time,weight\n0.csv,G walk,0,7,0.5\n1.csv,F[0..2s] run,,,";
    const { plan, findings } = await succeed(`diagnose claims.csv ${write("more.csv", more)} ${TRAIN} --json`);
    expect([plan.window.value, findings.filter(({ severity }) => severity === "fatal")]).to.eql([50, []]);
    await succeed(`train claims.csv more.csv ${TRAIN} --out more`);
    expect(namesOf(await succeed("segment more fast.csv --json"))).to.equal("run walk");
  });
});

describe("a folder of sounds with transcripts", () => {
  const { write } = workingFolder();
  const PITCHES = { low: 300, mid: 900, high: 2000, pause: 0 };
  const say = (words, rate, channels = 1) => {
    const samples = ["pause", ...words.split(" ").flatMap((word) => [word, "pause"])].flatMap((word) =>
      Array.from({ length: rate * (word === "pause" ? 0.1 : 0.25) }, (_, i) =>
        Array(channels).fill(0.3 * Math.sin((2 * Math.PI * PITCHES[word] * i) / rate) + 0.01 * random.normal()),
      ),
    );
    return wav(Float32Array.from(samples.flat()), rate, { channels });
  };

  it("trains in one command, and labels a sound of another rate", async () => {
    for (const [i, words] of ["low high", "high mid low", "mid", "low low mid", "high low", "mid high"].entries()) {
      write(`said/${i}.wav`, say(words, 8000));
      write(`said/${i}.txt`, words);
    }
    await succeed("train said");
    write("new.wav", say("mid low high", 22000, 2));
    const intervals = await succeed("segment model.safetensors new.wav --json");
    expect(namesOf(intervals)).to.equal("pause mid pause low pause high pause");
    expect(intervals[3].startTime).to.be.closeTo(0.45, 0.04);
  });
});
