import { mkdirSync } from "node:fs";
import { expect } from "chai";
import { learn } from "../../src/index.ts";
import { htmlReport } from "../../src/node.ts";
import { Random } from "../../src/random.ts";
import { openBrowser } from "./chromium.ts";

const NAMES = ["<img src=x onerror=alert(1)>", "</svg><script>alert(2)</script>"];
const PATH = `"><h1>a&amp;b'.npy`;
const SIDE = 12;

/** The first name is a red upright bar, and the second a blue level one. */
function example(order, index, random) {
  const classes = order.flatMap((name) => Array(random.between(5, 9)).fill(name));
  const data = new Uint8Array(classes.length * SIDE * SIDE * 3).map(() => random.below(60));
  for (const [t, name] of classes.entries()) {
    for (let i = 0; i < SIDE; i++) data[3 * (t * SIDE * SIDE + (name ? 5 * SIDE + i : i * SIDE + 5)) + 2 * name] = 255;
  }
  const satisfies = `phases(${order.map((name) => JSON.stringify(NAMES[name]))})`;
  return { name: `${index}${PATH}`, frames: { data, shape: [classes.length, SIDE, SIDE, 3] }, satisfies };
}

describe("the report in Chromium", () => {
  let browser: Awaited<ReturnType<typeof openBrowser>>;
  let page: import("playwright-core").Page;
  const events = [];

  before(async () => {
    const random = new Random(1);
    const examples = [
      [0, 1],
      [1, 0],
      [0, 1, 0],
      [1, 0, 1],
    ].map((order, i) => example(order, i, random));
    const html = await htmlReport(await learn(examples, { vocabulary: { exclusive: NAMES } }), examples, {
      title: PATH,
    });
    browser = await openBrowser("src/errors.ts", []);
    ({ page } = await browser.openPage());
    for (const event of ["dialog", "pageerror", "console"]) page.on(event, () => events.push(event));
    page.on("request", (request) => request.url().endsWith("favicon.ico") || events.push(request.url()));
    await page.setContent(html);
    mkdirSync("out", { recursive: true });
    await page.screenshot({ path: "out/report.png", fullPage: true });
  });
  after(() => browser?.close());

  it("has every section", async () => {
    const titles = (await page.locator("h2").allTextContents()).map((title) => title.replace(/:.*/, ""));
    expect(titles).to.eql([
      "Diagnosis",
      "Timelines",
      "Learning curve",
      "Most confident frames",
      "Worst-fitting examples",
      "A typical fit",
      "The worst fit",
    ]);
    expect(await page.locator(".automaton svg").count()).to.equal(2);
  });

  it("keeps names and paths as text, and runs and fetches nothing", async () => {
    expect(await page.locator("h1").allTextContents()).to.eql([PATH]);
    expect(await page.locator("h3").allTextContents()).to.eql(NAMES);
    expect(await page.locator("script, [onerror]").count()).to.equal(0);
    expect(events).to.eql([]);
  });

  it("shows each proposition's own pictures", async () => {
    const colours = await page.locator(".frames").evaluateAll((galleries) =>
      galleries.map((gallery) =>
        [...gallery.querySelectorAll("img")].map((image) => {
          const context = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
          context.drawImage(image, 0, 0);
          return context.getImageData(5, 5, 1, 1).data.indexOf(255);
        }),
      ),
    );
    expect(colours).to.eql([Array(8).fill(0), Array(8).fill(2)]);
  });

  it("fits a phone", async () => {
    await page.setViewportSize({ width: 375, height: 700 });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).to.equal(375);
  });
});
