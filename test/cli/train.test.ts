import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect } from "chai";
import { Random } from "../../src/random.ts";
import { png } from "../io/scratch.ts";
import { succeed, tempograd, workingFolder } from "./harness.ts";

const ORDERS = ["ab", "ba", "aba", "bab", "a", "b"];
const TRAIN = "train log.csv --exclusive a,b";
const STORED = resolve("test/cli/fixtures/model-1.safetensors");

describe("training from files", () => {
  const { write } = workingFolder();

  before(async () => {
    const random = new Random(1);
    const rows = ORDERS.flatMap((order, take) =>
      [...order]
        .flatMap((name) => Array(20).fill(name))
        .map((name, t) => [
          take,
          t / 10,
          (name === "a" ? 3 : -3) + random.normal(),
          random.normal(),
          +(name === "a"),
          name,
          `"phases(${[...order]})"`,
        ]),
    );
    write("log.csv", `trajectory,time,x,y,a,label,satisfies\n${rows.join("\n")}`);
    write("new.csv", "Y;Extra;X;Time\n0;1;3,5;10\n0;1;-3;10,5\n");
    const { err } = await tempograd(TRAIN);
    expect(err)
      .to.include("Features: x, y.\nLeft out: trajectory, time, a, label, satisfies.")
      .and.not.to.include("\r");
  });

  it("predicts from columns that it finds by name, as does a stored model", async () => {
    for (const model of ["model.safetensors", `'${STORED}'`]) {
      const frames = await succeed(`predict ${model} new.csv --json`);
      expect(frames.map(({ names, startTime }) => [names, startTime])).to.eql([
        [["a"], 10],
        [["b"], 10.5],
      ]);
    }
    write("short.csv", "x,z\n1,2");
    expect((await tempograd("predict model.safetensors short.csv")).err).to.match(/short.csv: It has no column "y"/);
  });

  it("writes predictions that check can read", async () => {
    await succeed("predict model.safetensors new.csv --out p.csv");
    const [{ probability }] = await succeed("check p.csv --exclusive a,b --satisfies 'a & X b' --json");
    expect(probability).to.be.above(0.9);
  });

  it("segments, evaluates and explains", async () => {
    const intervals = await succeed("segment model.safetensors log.csv --json");
    expect(intervals.map(({ names }) => names).join("")).to.equal(ORDERS.join(""));
    const { labels, claims } = await succeed("evaluate model.safetensors log.csv --json");
    expect([labels.count, claims.examples.length]).to.eql([240, 6]);
    expect(labels.accuracy).to.be.above(0.97);
    const explained = await succeed("explain model.safetensors log.csv --example 2 --json");
    expect(explained.intervals.map(({ start }) => start)).to.eql([0, 20, 40]);
    expect(readFileSync("explanation.html", "utf8")).to.include("Trajectory: log.csv#2");
  });

  it("continues a model on files of another rate and order of columns, with a new name", async () => {
    const level = { a: 3, b: -3, c: 9 };
    const rows = [..."abcbca"]
      .flatMap((name) => Array(60).fill(name))
      .map((name, t) => [Math.sin(t), level[name] + Math.cos(3 * t), t / 20, t % 7, name]);
    write("more.csv", `y,x,time,spare,label\n${rows.join("\n")}`);
    const line = "train more.csv --labels label --from model.safetensors";
    const { features } = await succeed(`${line} --exclusive a,b,c --out more.bin --json`);
    expect(features).to.eql(["x", "y"]);
    const intervals = await succeed("segment more.bin more.csv --json");
    expect(intervals.map(({ names, start }) => `${names}${start}`).join(" ")).to.equal("a0 b60 c120 b180 c240 a300");
    expect((await tempograd(`${line} --exclusive a,b,c --window 8 --out no.bin`)).err).to.include(
      "the earlier model's is 1",
    );
    expect((await tempograd(`${line} --out model.safetensors`)).err).to.include("Write somewhere else");
  });

  it("shows each stage on a terminal, and wipes the bar before its messages", async () => {
    const { err } = await tempograd(`${TRAIN} --out watched`, () => {});
    const stages = [...err.matchAll(/[█░] (\w+)/g)].map(([, stage]) => stage);
    expect([...new Set(stages)]).to.eql(["preparing", "aligning", "training", "epoch", "checking"]);
    expect(err).to.include("checking\r\x1b[KTrained");
  });

  it("resumes after a signal, to the model of an unbroken run", async () => {
    const line = `${TRAIN} --epochs 200 --out`;
    await succeed(`${line} whole`);
    const stopped = await tempograd(`${line} broken`, (text) => /epoch/.test(text) && process.emit("SIGTERM"));
    expect([stopped.code, existsSync("broken")]).to.eql([130, false]);
    expect((await tempograd(`${line} broken`)).err).to.include("Add --resume");
    expect((await tempograd(`${line} broken --resume --seed 1`)).err).to.include("seed");
    await succeed(`${line} broken --resume`);
    expect(readFileSync("broken").equals(readFileSync("whole"))).to.equal(true);
    expect(existsSync("broken.checkpoint")).to.equal(false);
  });

  it("writes over neither a model that it was not told to, nor a recording", async () => {
    expect((await tempograd(TRAIN)).err).to.include("model.safetensors exists");
    write("m.csv", "file,satisfies\nnew.csv,a");
    for (const line of ["train m.csv --exclusive a,b", "evaluate model.safetensors m.csv"]) {
      expect((await tempograd(`${line} --out new.csv`)).err).to.include("Write somewhere else");
    }
  });

  it("keeps the models of two runs at once, and an earlier explanation", async () => {
    const runs = await Promise.all([1, 2].map((seed) => succeed(`${TRAIN} --out twice.bin --seed ${seed} --json`)));
    expect(runs.map(({ model }) => model).sort()).to.eql(["twice-2.bin", "twice.bin"]);
    expect(readFileSync("twice.bin").equals(readFileSync("twice-2.bin"))).to.equal(false);
    write("explanation.html", "mine");
    const { report } = await succeed("explain model.safetensors log.csv --json");
    expect([report, readFileSync("explanation.html", "utf8")]).to.eql(["explanation-2.html", "mine"]);
  });

  it("keeps the policies of two runs at once", async () => {
    const runs = await Promise.all([1, 2].map((seed) => succeed(`imitate --game nim --count 3 --seed ${seed} --json`)));
    expect(runs.map(({ policy }) => policy).sort()).to.eql(["policy-2.json", "policy.json"]);
  });

  it("diagnoses before and after, and keeps an undetermined model apart", async () => {
    expect(await succeed("diagnose log.csv --exclusive a,b")).to.match(/^Verdict: unchecked/);
    expect(await succeed("diagnose model.safetensors")).to.match(/^Verdict: unchecked.*worst fit/s);
    write("even.csv", "trajectory,satisfies\n0,F a & F b\n1,F a & F b\n2,F a & F b");
    const rest = "even.csv --data log.csv --exclusive a,b";
    expect(await tempograd(`diagnose ${rest}`)).to.include({ code: 3 });
    const { code, out } = await tempograd(`train ${rest} --out even.safetensors --report even.html`);
    expect([code, existsSync("even.safetensors"), existsSync("even.undetermined.safetensors")]).to.eql([
      3,
      false,
      true,
    ]);
    for (const text of [out, readFileSync("even.html", "utf8")]) expect(text).to.match(/Verdict.*: undetermined/);
  });

  it("refuses completes on recordings that linger, and names its own flag", async () => {
    const ends = Array.from({ length: 20 }, (_, i) => `${i % 2},${30 + (i >> 1)},F(${i % 2 ? "b & F a" : "a & F b"})`);
    write("linger.csv", `trajectory,end,completes\n${ends.join("\n")}`);
    const { code, err } = await tempograd("train linger.csv --data log.csv --exclusive a,b --out linger");
    expect([code, err.includes("--insist")]).to.eql([3, true]);
  });

  it("gives the line of a slip in a formula", async () => {
    write("m.csv", "file,satisfies\nnew.csv,a\n\nnew.csv,F c");
    expect((await tempograd("train m.csv --exclusive a,b --out m")).err).to.match(/m.csv, line 4: .*"c"/);
  });

  it("learns from folders of pictures, and remembers their size", async () => {
    const rows = ORDERS.map((order, take) => {
      for (const [t, name] of [...order].flatMap((name) => [name, name, name]).entries()) {
        write(
          `${take}/frame${t}.png`,
          png(16 + take, 16, (x) => [name === "a" ? 200 : 0, 10 * x, 9 * t, 255]),
        );
      }
      return `${take},"phases(${[...order]})"`;
    });
    write("pictures.csv", `folder,satisfies\n${rows.join("\n")}`);
    await succeed("train pictures.csv --exclusive a,b --resize 8x8 --out pictures --report pictures.html");
    expect((await succeed("predict pictures 2 --json")).map(({ names }) => names).join("")).to.equal("aaabbbaaa");
    expect(readFileSync("pictures.html", "utf8")).to.include("data:image/png");
  });
});
