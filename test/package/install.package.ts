// The package as a user gets it: packed or cloned, and installed in an empty folder. It needs the npm registry.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { expect } from "chai";
import { buildSync } from "esbuild";
import * as vite from "vite";
import { launchChromium } from "../browser/chromium.ts";
import { launch } from "../review/launch.ts";

const example = /```js\n(.*?)```/s.exec(readFileSync("README.md", "utf8"))[1];

function run(cwd, command, ...args) {
  const { status, stdout, stderr } = spawnSync(command, args, { cwd, encoding: "utf8", timeout: 300_000 });
  expect(status, `${command} ${args.join(" ")}\n${stdout}${stderr}`).to.equal(0);
  return stdout;
}

describe("the installed package", function () {
  this.timeout(600_000);
  const scratch = mkdtempSync(join(tmpdir(), "tempograd-package-"));
  let tarball: string;
  let project: string;

  function install(name, source) {
    const folder = join(scratch, name);
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }');
    writeFileSync(join(folder, "example.js"), example);
    run(folder, "npm", "install", source);
    return folder;
  }

  function expectToWork(folder) {
    expect(run(folder, "npx", "--no", "tempograd", "demo")).to.match(/16 of 16.*Won in/s);
    expect(run(folder, process.execPath, "example.js")).to.match(/kitchen.*hall.*bedroom/s);
  }

  before(() => {
    tarball = join(scratch, JSON.parse(run(".", "npm", "pack", "--json", "--pack-destination", scratch))[0].filename);
    project = install("from-tarball", tarball);
  });
  after(() => rmSync(scratch, { recursive: true }));

  it("runs the demo and the README's example from the tarball", () => expectToWork(project));

  it("runs them from a git URL", () => expectToWork(install("from-git", `git+${pathToFileURL(resolve("."))}`)));

  it("serves the review page, and trains behind it", async () => {
    const server = await launch(
      ["demo", "--review"],
      [process.execPath, join(project, "node_modules/tempograd/dist/cli/main.js")],
    );
    const browser = await launchChromium();
    try {
      const page = await browser.newPage();
      await page.goto(server.address);
      await page.locator("#readout", { hasText: "model:" }).waitFor({ timeout: 120_000 });
    } finally {
      await Promise.all([browser.close(), server.end()]);
    }
  });

  it("takes under 5 MB, with no install script and no native code", () => {
    const files = readdirSync(join(project, "node_modules"), { recursive: true }).map((file) =>
      join(project, "node_modules", file),
    );
    const sizes = files.map((file) => statSync(file)).filter((stat) => stat.isFile());
    expect(sizes.reduce((total, { size }) => total + size, 0)).to.be.below(5e6);
    expect(files.filter((file) => /\.(node|wasm|gyp)$/.test(file))).to.eql([]);
    expect(readFileSync(join(project, "package-lock.json"), "utf8")).not.to.include("hasInstallScript");
  });

  it("passes publint and attw", () => {
    run(".", "npx", "publint", "run", tarball, "--strict");
    run(".", "npx", "attw", tarball, "--profile", "esm-only");
  });

  it("type-checks the README's example and every entry point, without the optional peers' types or Node's", () => {
    const entries = ["autodiff", "gpu", "lpp", "node", "onnx", "reference", "runtime"].map(
      (name) => `export * as ${name} from "tempograd/${name}";`,
    );
    writeFileSync(join(project, "typed.ts"), `${example}\n${entries.join("\n")}`);
    run(
      project,
      resolve("node_modules/.bin/tsc"),
      "--noEmit",
      "--strict",
      "--module",
      "nodenext",
      "--target",
      "es2022",
      "typed.ts",
    );
  });

  it("bundles only what is imported", () => {
    const gzipped = (names, entry = "tempograd") => {
      const stdin = { contents: `export ${names} from "${entry}"`, resolveDir: project };
      return gzipSync(
        buildSync({ stdin, bundle: true, minify: true, format: "esm", write: false }).outputFiles[0].contents,
      ).length;
    };
    expect(gzipped("{ compile, check }")).to.be.below(35_000);
    expect(gzipped("{ compile, check, score }")).to.be.below(60_000);
    expect(gzipped("{ loadModel }", "tempograd/runtime")).to.be.below(35_000);
  });

  it("runs it in Bun and Deno", () => {
    for (const command of [["bun"], ["deno", "run", "--no-prompt", "--node-modules-dir=manual"]]) {
      expect(run(project, ...command, "example.js")).to.match(/kitchen.*hall.*bedroom/s);
    }
  });

  it("compiles and checks without WebAssembly", () => {
    const code =
      'const { check, compile } = await import("tempograd"); console.log(check({ satisfies: compile("F a") }, [["a"]]));';
    expect(run(project, process.execPath, "--no-expose-wasm", "--input-type=module", "-e", code).trim()).to.equal("1");
  });

  it("trains, scores and segments in 16 GB of addresses", function () {
    if (process.platform !== "linux") this.skip();
    const limited = (line) => run(project, "bash", "-c", `ulimit -v 16000000 && "${process.execPath}" ${line}`);
    expect(limited("example.js")).to.match(/kitchen.*hall.*bedroom/s);
    expect(limited("node_modules/tempograd/dist/cli/main.js demo")).to.match(/16 of 16/);
  });

  it("runs the README's example from Vite, in development and built, with no configuration", async () => {
    writeFileSync(join(project, "index.html"), '<!doctype html><script type="module" src="/example.js"></script>');
    const address = { host: "127.0.0.1", port: 0 };
    const options = { root: project, logLevel: "silent", server: address, preview: address };
    await vite.build(options);
    const browser = await launchChromium();
    const servers = [];
    try {
      servers.push(await vite.preview(options));
      servers.push(await (await vite.createServer(options)).listen());
      for (const server of servers) {
        const page = await browser.newPage();
        const printed = page.waitForEvent("console", (message) => message.type() === "log");
        await page.goto(server.resolvedUrls.local[0]);
        expect(await (await printed).args()[0].jsonValue()).to.eql([["kitchen"], ["hall"], ["bedroom"]]);
      }
    } finally {
      await Promise.all([browser, ...servers].map((open) => open.close()));
    }
  });
});
