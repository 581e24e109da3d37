import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect } from "chai";

// A folder imports only from rows below its own. Top-level files not named here are the entry points.
const ROWS = [
  ["cli"],
  ["review"],
  ["entry points", "io", "onnx", "report", "testing", "trace"],
  ["learn", "lpp"],
  ["autodiff"],
  ["gltl"],
  ["automata"],
  ["kernels"],
  [
    "arrays.ts",
    "cache.ts",
    "errors.ts",
    "event-loop.ts",
    "ndarrays.ts",
    "options.ts",
    "random.ts",
    "resample.ts",
    "statistics.ts",
    "text.ts",
  ],
];

function rowOf(file) {
  const top = file.split("/")[0];
  const row = ROWS.findIndex((names) => names.includes(top));
  return row < 0 && top.endsWith(".ts") ? rowOf("entry points") : row;
}

// The same holds for the parts of `lpp`, whose top-level files come first.
const LPP_PARTS = ["entry points", "search", "features", "policy", "games", "language"];

/** The circles that a depth-first walk closes, from a list of [from, to]. */
function circlesIn(edges) {
  const [circles, finished] = [[], new Set()];
  const visit = (name, path) => {
    if (path.includes(name)) circles.push([...path.slice(path.indexOf(name)), name].join(" → "));
    if (path.includes(name) || finished.has(name)) return;
    for (const to of new Set(edges.filter(([from]) => from === name).map(([, to]) => to))) visit(to, [...path, name]);
    finished.add(name);
  };
  for (const [from] of edges) visit(from, []);
  return circles;
}

/** An import as one between siblings: the files or folders in which the two paths first differ. */
function betweenSiblings(edge) {
  const [from, to] = edge.map((path) => path.split("/"));
  const depth = from.findIndex((name, i) => name !== to[i]) + 1;
  return [from, to].map((names) => names.slice(0, depth).join("/"));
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

  const edges = imports
    .filter(({ to }) => to.startsWith("."))
    .map(({ file, to }) => [file, posix.join(file, "..", to)]);

  it("gives every folder a row", () => {
    expect(files.filter((file) => rowOf(file) < 0)).to.eql([]);
  });

  it("imports one way", () => {
    expect(edges).not.to.be.empty;
    expect(edges.filter(([from, to]) => rowOf(to) < rowOf(from))).to.eql([]);
  });

  it("keeps the two learners apart", () => {
    const folders = edges.map((edge) => edge.map((path) => path.split("/")[0]).sort());
    expect(edges.filter((_, i) => `${folders[i]}` === "learn,lpp")).to.eql([]);
  });

  it("imports one way between the parts of lpp", () => {
    const partOf = (file) => (file.split("/").length > 2 ? file.split("/")[1] : "entry points");
    const row = (file) => LPP_PARTS.indexOf(partOf(file));
    const inside = edges.filter((edge) => edge.every((path) => path.startsWith("lpp/")));
    expect(inside.filter(([from, to]) => row(from) < 0 || row(to) < row(from))).to.eql([]);
  });

  it("has no circle of imports, even of types, between files or between folders", () => {
    const planted = [
      ["a/x.ts", "b/y.ts"],
      ["b/z.ts", "a/x.ts"],
    ];
    expect(circlesIn(planted.map(betweenSiblings))).to.eql(["a → b → a"]);

    expect(circlesIn(edges.map(betweenSiblings))).to.eql([]);
  });

  it("keeps static imports of Node's modules to the file readers and the command", () => {
    const portable = files.filter((file) => !/^(cli\/|io\/|review\/(?!page\/)|node\.ts)/.test(file));
    expect(
      portable.filter((file) => /^import (?!type).* from "node:/m.test(readFileSync(`src/${file}`, "utf8"))),
    ).to.eql([]);
  });
});
