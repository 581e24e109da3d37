import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { formatWithOptions } from "node:util";
import { expect } from "chai";

const pages = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)].filter((page) =>
  page.endsWith(".md"),
);

const tokensOf = (text) => text.replace(/\w+Array\(\d+\)/g, "").match(/-?\d+(\.\d+)?(e[-+]?\d+)?|-?[\p{L}_]+/gu) ?? [];

/** A number is shown to as many decimals as it has. */
const agrees = (shown, token) =>
  shown === token || Math.abs(shown - token) <= 0.5001 * 10 ** -Math.max(1, shown.split(".")[1]?.length ?? 6);

/**
 * A comment after `console.log` that begins with a value, or is one word, states what is printed, up to any remark that
 * follows a comma or colon and ends in a word. This gives those that no call printed, in their order.
 */
function unprinted(code, printed) {
  let next = 0;
  const comments = [...code.matchAll(/console\.log\(.*; \/\/ ([-\d[{"].*|\w+)$/gm)].map(([, comment]) => comment);
  return comments.filter((comment) => {
    const shown = tokensOf(comment.replace(/[,:;] [a-z][^[\]{}]* [a-z]+$/i, ""));
    const found = printed.findIndex((text, i) => {
      const tokens = tokensOf(text);
      return i >= next && shown.length <= tokens.length && shown.every((one, k) => agrees(one, tokens[k]));
    });
    next = found < 0 ? next : found + 1;
    return found < 0;
  });
}

describe("the manual", () => {
  it("notices a sample that prints something other than it says", () => {
    const code = 'console.log(x); // [["a"]] 0.25\nconsole.log(y); // win';
    expect(unprinted(code, ["[ [ 'a' ] ] 0.2501", "win"])).to.eql([]);
    expect(unprinted(code, ["[ [ 'a' ] ] 0.26", "loss"])).to.have.length(2);
  });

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
    const printed = [];
    console.log = (...values) => printed.push(formatWithOptions({ depth: 6 }, ...values));
    try {
      await import(pathToFileURL(file).href);
    } finally {
      console.log = log;
      process.chdir(root);
    }
    expect(printed.join("\n")).not.to.match(/\bNaN\b|\[object Object\]|^undefined$/m);
    expect(unprinted(code, printed), printed.join("\n")).to.eql([]);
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
