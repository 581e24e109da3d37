import { readFileSync } from "node:fs";
import { expect } from "chai";
import { describeConformance } from "../conformance/suite.ts";
import { openBrowser } from "./chromium.ts";
import { scoreRemotely } from "./score-remotely.ts";

for (const name of ["Chromium", "Firefox"]) describe(`the WebAssembly back end in ${name}`, () => describeCore(name));

function describeCore(name) {
  let browser: Awaited<ReturnType<typeof openBrowser>>;
  before(async () => {
    browser = await openBrowser("test/browser/core-page.ts", [], name);
  });
  after(() => browser?.close());

  it("is bundled without gpu.js", () => {
    expect(browser.inputs).to.include("src/score.ts");
    expect(browser.inputs.filter((file) => /gpu/.test(file))).to.eql([]);
  });

  for (const [place, route] of Object.entries({ "a page": [], "a worker": ["inWorker"] })) {
    describe(`in ${place}`, () => {
      let call: (...values: unknown[]) => Promise<unknown>;
      before(async () => {
        ({ call } = await browser.openPage());
      });
      describeConformance(
        place,
        scoreRemotely((options) => call(...route, "score", options)),
        ["f64", "f32"],
        7,
      );
      it("learns", async () => expect(await call(...route, "train")).to.be.above(0.95));
    });
  }

  it("shares work among threads in an isolated page, to the same bits as on one", async () => {
    const { call } = await browser.openPage("/isolated");
    const alone = await call("weightsAfterSteps", 1);
    expect(await call("workersStarted")).to.equal(0);
    expect(await call("weightsAfterSteps", 2)).to.eql(alone);
    await call("awaitWorker");
    expect(await call("workersStarted")).to.be.above(0);
  });

  it("keeps to one thread in any other page", async () => {
    const { call } = await browser.openPage();
    expect(await call("weightsAfterSteps", 2)).to.eql(await call("weightsAfterSteps", 1));
    expect(await call("workersStarted")).to.equal(0);
  });

  const bytes = [...readFileSync("test/learn/fixtures/model-1.safetensors")];

  it("holds 10,000 models, and 300 optimisers, in one page", async () => {
    const { call } = await browser.openPage("/isolated");
    expect(await call("holdMany", bytes)).to.eql({ labels: ["a"], right: 300 });
  });

  it("gives plain arrays where eval is forbidden, and says so until it is asked to", async () => {
    const { call } = await browser.openPage("/strict");
    const [before, after] = await call("underPolicy", bytes);
    const same = { check: true, segment: 1, runtime: [1, 3] };
    expect(before).to.eql({ ...same, predict: "needs-eval", explain: "needs-eval", score: "needs-eval" });
    expect(after).to.eql({ ...same, predict: [1, 3], explain: [1, 1], score: [1, 1] });
  });

  it("checks formulas where WebAssembly is forbidden, and does not blame a model's file", async () => {
    const { call } = await browser.openPage("/no-wasm");
    expect((await call("underPolicy", bytes))[1]).to.include({ check: true, segment: "backend", score: "backend" });
  });
}
