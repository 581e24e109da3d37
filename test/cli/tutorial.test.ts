import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect } from "chai";
import { Random } from "../../src/random.ts";
import { npy } from "../io/scratch.ts";
import { succeed, workingFolder } from "./harness.ts";

const text = readFileSync("docs/tutorial.md", "utf8").replaceAll("\r", "");
const blocks = (language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);

describe("the tutorial", () => {
  const { write } = workingFolder();

  before(async () => {
    const random = new Random(1);
    globalThis.seededRandom = () => random.uniform();
    await import(pathToFileURL(write("record.mjs", blocks("js")[0].replace("Math.random", "seededRandom"))).href);
    delete globalThis.seededRandom;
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
    for (const [, line] of text.matchAll(/^npx tempograd (.*)/gm)) outputs.push(await succeed(line));
    const all = outputs.join("");
    expect(Number(/Accuracy ([\d.]+)%/.exec(all)[1])).to.be.above(90);
    expect(all).to.match(/take0,0,\d+,0,[\d.]+,walk,.*\nnew.csv#take0,\d+,450,[\d.]+,8.98,sit,/);
    expect(outputs.at(-1)).to.match(/,0,30,0,6,kitchen,.*\n.*,30,60,6,12,hall,.*\n.*,60,90,12,18,bedroom,/);
  });
});
