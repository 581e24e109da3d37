import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "chai";

const pages = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)].filter((page) =>
  page.endsWith(".md"),
);

describe("the manual", () => {
  const root = process.cwd();
  let folder: string;

  before(() => {
    // Inside the package, so that samples resolve "tempograd" and its dependencies.
    mkdirSync("out", { recursive: true });
    folder = resolve(mkdtempSync("out/samples-"));
  });
  after(() => rmSync(folder, { recursive: true }));

  async function run(code, file) {
    const log = console.log;
    writeFileSync(file, code);
    process.chdir(folder);
    console.log = () => {};
    try {
      await import(pathToFileURL(file).href);
    } finally {
      console.log = log;
      process.chdir(root);
    }
  }

  for (const [number, page] of pages.entries()) {
    const text = readFileSync(page, "utf8");

    for (const { 1: code, index } of text.matchAll(/^```js\r?\n(.*?)^```/gms)) {
      const line = text.slice(0, index).split("\n").length;
      it(`runs the sample at ${page}:${line}`, () => run(code, join(folder, `${number}-${line}.mjs`)));
    }

    it(`links ${page} only to files that exist`, () => {
      const links = [...text.replace(/```.*?```|`[^`\n]*`/gs, "").matchAll(/\]\((?!\w+:|#)([^)#]+)/g)];
      expect(links.map(([, link]) => link).filter((link) => !existsSync(join(dirname(page), link)))).to.eql([]);
    });
  }
});
