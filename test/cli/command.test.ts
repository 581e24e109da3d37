import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect } from "chai";
import { loadPfsa } from "../../src/index.ts";
import { demonstrate, games } from "../../src/lpp/index.ts";
import { npy } from "../io/scratch.ts";
import { succeed, tempograd, workingFolder } from "./harness.ts";

describe("the command, as a process", () => {
  it("exits with its code, and keeps results and messages apart", () => {
    const args = ["--import", "tsx", "src/cli/main.ts", "compile", "a &"];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
    expect([status, stdout]).to.eql([1, ""]);
    expect(stderr)
      .to.match(/^tempograd: .*\^/s)
      .and.not.to.match(/\n\s+at /);
  });
});

describe("the command", () => {
  const { write } = workingFolder();

  before(() => {
    write("claims.csv", "file,satisfies\na.npy,a");
    write("v.json", '{ "independent": ["a"] }');
    write("doubt.csv", "t;a\n0;1.027");
  });

  it("has help with an example for each subcommand", async () => {
    const names = [...(await succeed("--help")).matchAll(/^ {2}(\w+) /gm)].map(([, name]) => name);
    expect(names.join(" ")).to.equal(
      "demo compile check diagnose train ask review predict segment export evaluate explain imitate play",
    );
    for (const name of names) {
      const help = await succeed(`${name} --help`);
      const [options, examples] = help.split("Examples:");
      expect(examples).to.include(`tempograd ${name} `);
      for (const flag of examples.match(/--[\w-]+/g)) expect(options).to.include(`${flag} `);
    }
    expect(await succeed("--version")).to.match(/^\d+\.\d+\.\d+/);
  });

  for (const [line, code, message] of [
    ["trian", 2, /Did you mean "train"/],
    ["constructor", 2, /no command/],
    ["train", 2, /MANIFEST is missing/],
    ["train claims.csv", 2, /vocabulary is missing/],
    ["compile a --vocabulary v.json --out v.json", 2, /Write somewhere else/],
    ["check --satisfies a --trace v.json --out v.json", 2, /Write somewhere else/],
    ["check --satisfies a --independent a doubt.csv", 1, /with --decimal "\." or --decimal ","/],
    ["check --satisfies a --independent a doubt.csv --json", 1, /"option":"decimal"/],
    ["check --satisfies 'satisfies: true & a' --trace a", 1, /satisfies: true & a/],
    ["train m.csv --exclusive a,b --windw 3", 2, /Did you mean "--window"/],
    ["train m.csv --exclusive a,b --window many", 2, /--window must be a whole number.*"many"/],
    ["train m.csv --exclusive a, b", 2, /"b" was not expected/],
    ["train m.csv --exclusive --json", 2, /--exclusive needs a value/],
    ["train m.csv --vocabulary a,b", 2, /--exclusive/],
    ["train m.csv --exclusive a,b", 1, /m.csv: It cannot be read/],
    ["train m.csv --exclusive a,b --out absent/model", 1, /absent.model: It cannot be written/],
    ["train m.csv --exclusive a,b --report m.csv", 2, /Write somewhere else/],
    ["train m.csv --exclusive a,b --resume", 1, /no such checkpoint/],
    ["check --satisfies 'F b' --trace 'a b'", 2, /Put ";" between steps/],
    ["check --trace a", 2, /claim is missing/],
    ["check --satisfies a --trace '[1]'", 1, /trace\[0\]/],
    ["compile a --json --format png", 2, /^\{"code":"bad-option"/],
  ]) {
    it(`answers "${line}" with code ${code} and a message`, async () => {
      const result = await tempograd(line);
      expect([result.code, result.out]).to.eql([code, ""]);
      expect(result.err).to.match(message);
    });
  }

  it("compiles to each format", async () => {
    const line = "compile 'F_0.01(a & F_0.01 b)'";
    expect(await succeed(line)).to.match(/^5 states.*a & !b +0\.9801/s);
    expect(loadPfsa(JSON.stringify(await succeed(`${line} --json`))).stateCount).to.equal(5);
    expect(await succeed(`${line} --format dot`)).to.match(/^digraph/);
    expect(await succeed(`${line} --format mermaid`)).to.match(/^flowchart/);
    expect(await succeed(`${line} --out a.svg`)).to.equal("");
    expect(readFileSync("a.svg", "utf8")).to.match(/^<svg/);
  });

  it("checks a trace, and files of probabilities", async () => {
    expect(await succeed("check --satisfies 'F_0.3 a & F_0.3 a' --trace ' ; a'")).to.equal("0.49\n");
    write("p.csv", "time,B,a\n0,0.9,0.5\n1,0.2,0.25\n");
    write("p.npy", npy("<f8", [2, 2], Float64Array.of(0.5, 0.9, 0.25, 0.2)));
    for (const file of ["p.csv", "p.npy"]) {
      const [{ probability }] = await succeed(`check ${file} --satisfies 'a & X !b' --independent a,b --json`);
      expect(probability).to.be.closeTo(0.4, 1e-12);
    }
  });

  it("lets no control character through", async () => {
    const name = "\x1b[2J\x9b\u202e";
    for (const line of [`compile '"${name}"'`, `compile '"${name}"' --json`, `predict '${name}' x`, `'${name}'`]) {
      const { out, err } = await tempograd(line);
      expect(out + err)
        .to.include("001b[2J")
        .and.not.to.match(/(?!\n)[\p{Cc}\u202e]/u);
    }
  });

  it("imitates a file of demonstrations, and plays", async () => {
    const demonstrations = Array.from({ length: 11 }, (_, seed) => demonstrate(games.nim, games.nim.level(seed)));
    write("demos.jsonl", demonstrations.map((steps) => JSON.stringify(steps)).join("\r\n"));
    await succeed("imitate demos.jsonl");
    expect(await succeed("play policy.json --game nim")).to.match(/Won in \d+ click/);
    write("level.json", '[["empty", "token"], ["token", "token"]]');
    expect(await succeed("play policy.json level.json")).to.include(" .[t]\n t t\n");
    expect(await tempograd("imitate demos.jsonl")).to.include({ code: 2 });
    write("bad.json", '[[{"grid": [["a"]], "action": [3, 0]}]]');
    expect((await tempograd("imitate bad.json --out other.json")).err).to.match(/demonstration 0, step 0/);
  });

  it("gets its demo right", async () => {
    const { gridworld, nim } = await succeed("demo --json");
    expect([gridworld.right, nim.wins]).to.eql([16, 50]);
  });
});
