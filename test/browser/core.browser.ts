import { expect } from "chai";
import { describeConformance } from "../conformance/suite.ts";
import { openBrowser } from "./chromium.ts";
import { scoreRemotely } from "./score-remotely.ts";

describe("the WebAssembly back end in a browser", () => {
  let browser: Awaited<ReturnType<typeof openBrowser>>;
  before(async () => {
    browser = await openBrowser("test/browser/core-page.ts", []);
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
    const { page, call } = await browser.openPage("/isolated");
    let workers = 0;
    page.on("worker", () => workers++);
    const alone = await call("weightsAfterSteps", 1);
    expect(workers).to.equal(0);
    expect(await call("weightsAfterSteps", 2)).to.eql(alone);
    await call("awaitWorker");
    expect(workers).to.be.above(0);
  });

  it("keeps to one thread in any other page", async () => {
    const { page, call } = await browser.openPage();
    let workers = 0;
    page.on("worker", () => workers++);
    expect(await call("weightsAfterSteps", 2)).to.eql(await call("weightsAfterSteps", 1));
    expect(workers).to.equal(0);
  });
});
