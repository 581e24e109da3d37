import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect } from "chai";
import { Random } from "../../src/random.ts";
import { npy } from "../io/scratch.ts";
import { succeed, workingFolder } from "./harness.ts";

const text = readFileSync("docs/tutorial.md", "utf8").replaceAll("\r", "");
const blocks = (language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);

const runnable = (code) =>
  code
    .replace("Math.random", "seededRandom")
    .replace("tempograd/node", new URL("../../src/node.ts", import.meta.url).href);

describe("the tutorial", () => {
  const { write } = workingFolder();

  before(async () => {
    const random = new Random(1);
    const rooms = {};
    for (const line of blocks("jsonl")[0].trim().split("\n")) {
      const { file, satisfies } = JSON.parse(line);
      const rows = satisfies.match(/hall|kitchen|bedroom/g).flatMap((room) => {
        rooms[room] ??= Array.from({ length: 32 }, () => random.normal());
        return Array.from({ length: 30 }, () => rooms[room].map((value) => value + 0.5 * random.normal()));
      });
      write(file, npy("<f4", [rows.length, 32], Float32Array.from(rows.flat())));
    }
    write("clips.jsonl", blocks("jsonl")[0]);
  });

  it("runs every command, and learns the right labels", async () => {
    const outputs = [];
    const random = new Random(1);
    globalThis.seededRandom = () => random.uniform();
    // The last script only repeats the commands, and the manual's own test runs it.
    const steps = text
      .slice(0, text.indexOf("## The same from code"))
      .matchAll(/^```js\n([\s\S]*?)^```|^npx tempograd (.*)/gm);
    for (const { 1: code, 2: line, index } of steps) {
      if (line?.startsWith("review")) continue;
      if (line) outputs.push(await succeed(line));
      else await import(pathToFileURL(write(`${index}.mjs`, runnable(code))).href);
    }
    delete globalThis.seededRandom;
    const all = outputs.join("");
    expect(all.match(/Verdict: \w+/g).slice(1, 3)).to.eql(["Verdict: unchecked", "Verdict: sound"]);
    expect(Number(/Accuracy ([\d.]+)%/.exec(all)[1])).to.be.above(90);
    expect(all).to.match(/take0,0,\d+,0,[\d.]+,walk,.*\nnew.csv#take0,\d+,450,[\d.]+,8.98,sit,/);
    expect(outputs.at(-1)).to.match(/,0,30,0,6,kitchen,.*\n.*,30,60,6,12,hall,.*\n.*,60,90,12,18,bedroom,/);
  });
});
