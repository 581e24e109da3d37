import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { expect } from "chai";
import { describeConformance } from "../conformance/suite.ts";
import { failure } from "../learn/blobs.ts";
import { chromiumVulkan, openBrowser } from "./chromium.ts";
import { scoreRemotely } from "./score-remotely.ts";

const PAGE = "test/browser/gpu-page.ts";
const { resolve } = createRequire(import.meta.url);

describe("gpu.js on real shaders", function () {
  this.timeout(300_000);
  let browser: Awaited<ReturnType<typeof openBrowser>>;
  before(async () => {
    browser = await openBrowser(PAGE);
  });
  after(() => browser?.close());

  it("takes WebGPU when no mode is asked for, and admits to a software shader", async () => {
    const { call } = await browser.openPage();
    const opened = await call("open");
    expect(opened).to.include({ mode: "webgpu", software: true });
    expect(opened.adapter).to.match(/swiftshader/i);
  });

  it("takes WebGL2 where there is no WebGPU", async () => {
    const { page, call } = await browser.openPage();
    await page.evaluate("delete Navigator.prototype.gpu");
    expect(await call("open")).to.include({ mode: "webgl2", software: true });
  });

  for (const mode of ["webgpu", "webgl2", "webgl"]) {
    describe(mode, () => {
      let call: (name: string, ...values: unknown[]) => Promise<unknown>;
      before(async () => {
        ({ call } = await browser.openPage());
        expect(await call("open", mode)).to.include({ mode });
      });

      // The mixed batches hold every case.
      describeConformance(
        mode,
        scoreRemotely((options) => call("score", options)),
        ["f32"],
        19,
      );

      for (const suite of mode === "webgl" ? ["kernels"] : ["kernels", "life"]) {
        it(`passes the ${suite} suite`, async () => {
          const { page, call } = await browser.openPage();
          await page.addScriptTag({ path: resolve("mocha/mocha.js") });
          const { passes, failures } = await call("runSuite", suite, mode);
          await page.close();
          expect(failures).to.eql([]);
          expect(passes).to.be.above(0);
        });
      }
    });
  }
});

describe("gpu.js in a browser without a GPU", () => {
  it("refuses, where gpu.js alone would run on the CPU", async () => {
    const browser = await openBrowser(PAGE, ["--disable-gpu", "--disable-3d-apis"]);
    try {
      const { call } = await browser.openPage();
      expect((await failure(() => call("open", "gpu"))).message).to.match(/no GPU here/);
    } finally {
      await browser.close();
    }
  });
});

describe("gpu.js in Node, through the webgpu package", () => {
  it("passes the back end's suites", async function () {
    this.timeout(300_000);
    // The Vulkan driver is chosen when the process starts.
    const env = { ...process.env, ...chromiumVulkan() };
    const mocha = [resolve("mocha/bin/mocha.js"), "test/browser/node-webgpu.ts"];
    const { stdout } = await promisify(execFile)(process.execPath, mocha, { env }).catch((error) =>
      expect.fail(error.stdout + error.stderr),
    );
    expect(stdout).to.match(/[1-9]\d* passing/);
  });
});
