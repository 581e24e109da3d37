import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect } from "chai";

// A folder imports only from rows below its own. Top-level files not named here are the entry points.
const ROWS = [
  ["cli"],
  ["entry points", "io", "report", "testing", "trace"],
  ["learn", "lpp"],
  ["autodiff"],
  ["gltl"],
  ["automata"],
  ["kernels"],
  ["arrays.ts", "cache.ts", "errors.ts", "event-loop.ts", "options.ts", "random.ts", "resample.ts", "text.ts"],
];

function rowOf(file) {
  const top = file.split("/")[0];
  const row = ROWS.findIndex((names) => names.includes(top));
  return row < 0 && top.endsWith(".ts") ? 1 : row;
}

describe("the source layout", () => {
  const files = readdirSync("src", { recursive: true })
    .map((file) => file.replaceAll("\\", "/"))
    .filter((file) => file.endsWith(".ts"));
  const imports = files.flatMap((file) =>
    [...readFileSync(`src/${file}`, "utf8").matchAll(/(?:from |import\(?\s*)"([^"]+)"/g)].map(([, to]) => ({
      file,
      to,
    })),
  );

  it("gives every folder a row", () => {
    expect(files.filter((file) => rowOf(file) < 0)).to.eql([]);
  });

  it("imports one way", () => {
    const local = imports.filter(({ to }) => to.startsWith("."));
    expect(local).not.to.be.empty;
    expect(local.filter(({ file, to }) => rowOf(posix.join(file, "..", to)) < rowOf(file))).to.eql([]);
  });

  it("keeps static imports of Node's modules to the file readers and the command", () => {
    const portable = files.filter((file) => !/^(cli\/|io\/|node\.ts)/.test(file));
    expect(
      portable.filter((file) => /^import (?!type).* from "node:/m.test(readFileSync(`src/${file}`, "utf8"))),
    ).to.eql([]);
  });
});
