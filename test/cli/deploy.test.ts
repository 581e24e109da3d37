import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "chai";
import { lineReader, sampleReader } from "../../src/cli/live-rows.ts";
import { toOnnx } from "../../src/onnx/index.ts";
import { scratchFolder } from "../io/scratch.ts";
import { KINDS, modelOf, rowsFor } from "../learn/model/zoo.ts";
import { succeed, tempograd } from "./harness.ts";

describe("the command, for a model at work", () => {
  const folder = scratchFolder();
  const model = modelOf(KINDS["single rows"]);
  model.metadata.files = { features: ["x", "y", "z"] };
  const path = () => folder.path("m.safetensors");
  before(() => writeFileSync(path(), model.save()));

  it("exports ONNX beside the model, and does not write over a file unasked", async () => {
    expect(await succeed(`export ${path()}`)).to.include("[T, 3] (x, y, z)");
    expect(readFileSync(folder.path("m.onnx")).equals(toOnnx(model))).to.equal(true);
    expect((await tempograd(`export ${path()}`)).err).to.include("exists");
  });

  it("prints intervals while its input is open, and in the end what it prints for a file", async () => {
    const { data } = rowsFor({});
    const lines = Array.from({ length: 600 }, (_, t) => `${data[3 * t + 2]},${data[3 * t]},${data[3 * t + 1]}\n`);
    writeFileSync(folder.path("rows.csv"), `z,x,y\n${lines.join("")}`);
    const wanted = await succeed(`segment ${path()} ${folder.path("rows.csv")}`);
    const child = spawn(process.execPath, ["--import", "tsx", "src/cli/main.ts", "segment", path(), "-"]);
    let out = "";
    child.stdout.on("data", (text) => (out += text));
    child.stdin.write(`z,x,y\n${lines.slice(0, 300).join("")}`);
    while (!out.includes("\n-,0,")) await once(child.stdout, "data");
    child.stdin.end(lines.slice(300).join(""));
    expect(await once(child, "close")).to.eql([0, null]);
    const withoutNames = (text) => text.replace(/^[^,]*/gm, "");
    expect(withoutNames(out)).to.equal(withoutNames(wanted));
    expect((await tempograd(`segment ${path()} - --satisfies true`)).err).to.include("cannot be used with --satisfies");
  });

  const readAll = (read, bytes) => {
    const numbers = [];
    for (const byte of bytes) read(Uint8Array.of(byte), numbers);
    read(undefined, numbers);
    return numbers;
  };

  it("reads lines as they are really written, a byte at a time", () => {
    const texts = [
      "1.5,2\n3,-4",
      '\ufeff"time","A",b\r\n0,1.5,2\r\n\r\n1,3,-4\r\n',
      "a;b;\r1,5;2;\r3;-4;\r",
      "# a logger\n  1.5   2\n 3 -4 \n",
      "a\tb\n1.5\t2\n3\t-4\n",
    ];
    for (const text of texts) expect(readAll(lineReader(2, {}), Buffer.from(text)), text).to.eql([1.5, 2, 3, -4]);
    expect(readAll(lineReader(1, {}), Buffer.from("\ufeff1\r\n2\r\n", "utf16le"))).to.eql([1, 2]);
    expect(readAll(lineReader(2, { missing: "interpolate" }), Buffer.from("1,\n"))).to.eql([1, Number.NaN]);
    expect(readAll(sampleReader("s16", 2), [0, 64, 0, 128, 1])).to.eql([0.5, -1]);
  });

  it("names the line that it cannot read", () => {
    const faults = { "1,2\n1,x\n": /2.*Field 2 is "x"/, "1,2\n\n1\n": /3.*has 1/, "1,2,3\n": /3 columns.*takes 2/ };
    for (const [text, message] of Object.entries(faults))
      expect(() => readAll(lineReader(2, {}), Buffer.from(text))).to.throw(message);
  });
});
