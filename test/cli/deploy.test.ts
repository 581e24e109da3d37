import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "chai";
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
    while (!out.includes("\nstdin,0,")) await once(child.stdout, "data");
    child.stdin.end(lines.slice(300).join(""));
    expect(await once(child, "close")).to.eql([0, null]);
    const withoutNames = (text) => text.replace(/^[^,]*/gm, "");
    expect(withoutNames(out)).to.equal(withoutNames(wanted));
    expect((await tempograd(`segment ${path()} - --satisfies true`)).err).to.include("cannot be used with --satisfies");
  });

  it("prints the rest on Ctrl-C, without the line that it was reading", async () => {
    const child = spawn(process.execPath, ["--import", "tsx", "src/cli/main.ts", "segment", path(), "-", "--json"]);
    let out = "";
    child.stdout.on("data", (text) => (out += text));
    const { data } = rowsFor({});
    child.stdin.write(`${Array.from({ length: 300 }, (_, t) => `${data.subarray(3 * t, 3 * t + 3)}\n`).join("")}1,2,`);
    await once(child.stdout, "data");
    child.kill("SIGINT");
    expect(await once(child, "close")).to.eql([0, null]);
    expect(JSON.parse(out.trim().split("\n").at(-1)).end).to.equal(300);
  });
});
