// The review page as a user meets it: the command in a process of its own, and real Chromium.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { expect } from "chai";
import { PNG } from "pngjs";
import { writeMadeUp } from "../../src/cli/review/made-up.ts";
import { readCsv } from "../../src/node.ts";
import { succeed } from "../cli/harness.ts";
import { npy, scratchFolder, wav } from "../io/scratch.ts";
import { launch } from "../review/launch.ts";
import { launchChromium } from "./chromium.ts";

describe("the review page in Chromium", function () {
  this.timeout(240_000);
  const { write, path } = scratchFolder();
  const [servers, problems] = [[], []];
  let browser: import("playwright-core").Browser;

  async function serve(words) {
    servers.push(await launch(["review", ...words]));
    return servers.at(-1);
  }
  async function visit({ address }, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1080, height: 780 }, ...options });
    page.setDefaultTimeout(60_000);
    for (const event of ["dialog", "pageerror"]) page.on(event, (error) => problems.push(`${event}: ${error}`));
    page.on("request", (request) => request.url().startsWith(address) || problems.push(request.url()));
    await page.goto(address);
    await page.locator("#timeline canvas").waitFor();
    return page;
  }
  const until = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
  const idle = (page) => page.locator("#activity").waitFor({ state: "hidden" });
  const rowOf = async (page) => Number(/row (\d+)/.exec(await page.textContent("#readout"))[1]);
  async function press(page, ...keys) {
    for (const key of keys) await page.keyboard.press(key);
  }

  before(async () => {
    browser = await launchChromium();
    mkdirSync("out", { recursive: true });
  });
  afterEach(() => expect(problems.splice(0)).to.eql([]));
  after(async () => {
    await browser?.close();
    await Promise.all(servers.map((server) => server.end()));
  });

  describe("from files to a retrained model", () => {
    let [words, server, page] = [];
    const answers = () => readCsv(path("claims.answers.csv"));

    /** Tells the made-up activities apart as a person would, by the swing and the tilt around a row. */
    function keyFor(file, row) {
      const near = readCsv(path(file)).slice(Math.max(0, row - 12), row + 12);
      const ups = near.map(({ up }) => Number(up));
      const swing = Math.max(...ups) - Math.min(...ups);
      return swing > 1 ? "2" : swing > 0.25 ? "1" : ups[0] < 0.75 ? "3" : "4";
    }
    async function answer(key, count) {
      await page.keyboard.press(key);
      await until(page, "#saved", new RegExp(`^${count} answer`));
    }

    before(async () => {
      words = writeMadeUp(path(), 0);
      server = await serve(words);
      page = await visit(server);
      await until(page, "#summary", "Verdict: unchecked");
      await idle(page);
    });
    after(() => page.close());

    it("lists the worst fit first, and shows the model and the claim under the signal", async () => {
      const fits = (await page.locator("#recordings small").allTextContents()).map((text) => +/\d+/.exec(text));
      expect(fits)
        .to.have.length(8)
        .and.eql(fits.toSorted((a, b) => a - b));
      expect(await page.textContent("#readout")).to.match(/model: (\w+) \d+% · claim: \1/);
      expect(await page.textContent("#claims")).to.match(/^satisfies: phases/);
    });

    it("hides the guess until the answer, and undoes an answer even after a reload", async () => {
      await press(page, "/");
      await until(page, "#prompt", "at the orange mark");
      const prompt = await page.textContent("#prompt");
      expect(await page.textContent("#readout")).not.to.match(/model:|claim:/);
      await answer("?", 1);
      expect(await page.textContent("#message")).to.match(/^You said: cannot tell\. The model said: \w+\.$/);
      expect(answers().map(({ label }) => label)).to.eql([""]);
      await page.reload();
      await until(page, "#saved", "1 answer");
      await press(page, "Backspace");
      await until(page, "#saved", "Answers will be saved");
      expect(await page.textContent("#prompt")).to.equal(prompt);
    });

    it("checks the model on answers given by keyboard, and can stop a training", async () => {
      for (let count = 1; count <= 40; count++)
        await answer(keyFor(await page.textContent("#recording"), await rowOf(page)), count);
      await page.locator("#train").press("Enter");
      await page.locator("#stop").waitFor();
      await page.locator("#stop").press("Enter");
      await idle(page);
      expect(await page.textContent("#summary")).to.include("unchecked");
      await page.locator("#train").press("Enter");
      await page.locator("#stop").waitFor();
      await press(page, "Escape");
      await until(page, "#readout", "model:");
      await idle(page);
      expect(await page.textContent("#error")).to.equal("");
      expect(await page.textContent("#summary")).to.match(
        /^Verdict: sound\. Balanced accuracy \d+% \(\d+% to \d+%\), on \d+ /,
      );
      await page.locator("#recordings > div").nth(1).click();
      await page.waitForTimeout(300);
      const clip = { x: 0, y: 0, width: 1080, height: (await page.locator("#saved").boundingBox()).y };
      // The manual's picture. Chromium packs it loosely.
      const packing = { colorType: 2, filterType: 0, deflateStrategy: 0 };
      writeFileSync("out/review.png", PNG.sync.write(PNG.sync.read(await page.screenshot({ clip })), packing));
    });

    it("saves the model that train gives, and the intervals that segment gives", async () => {
      for (const what of ["model", "intervals"]) {
        await page.click(`#save-${what}`);
        await until(page, "#message", `Saved the ${what}`);
      }
      const again = path("again.safetensors");
      await succeed(`train ${words[0]} ${path("claims.answers.csv")} ${words[1]} ${words[2]} --out ${again}`);
      expect(readFileSync(again).equals(readFileSync(path("model.safetensors")))).to.equal(true);
      expect(readFileSync(path("model.intervals.csv"), "utf8")).to.include(
        await succeed(`segment ${again} ${path("day-1.csv")}`),
      );
    });

    it("labels by dragging and by keys, and loses nothing to a second tab or a killed server", async () => {
      const other = await visit(server);
      const box = await other.locator(".u-over").boundingBox();
      await other.mouse.move(box.x + box.width / 4, box.y + 50);
      await other.mouse.down();
      await other.mouse.move(box.x + box.width / 2, box.y + 50, { steps: 4 });
      await other.mouse.up();
      await press(other, "2");
      await until(other, "#message", /^Labelled .* run/);
      await press(page, "Shift+ArrowRight", "Shift+ArrowRight", "3");
      await until(page, "#message", /^Labelled 0.00 s .* sit/);
      await server.end("SIGKILL");
      const [dragged, typed] = answers().slice(-2);
      const { length } = readCsv(path(dragged.file));
      expect([dragged.label, typed.label, typed.start_row]).to.eql(["run", "sit", "0"]);
      expect(+dragged.start_row).to.be.closeTo(length / 4, 5);
      expect(+dragged.end_row).to.be.closeTo(length / 2, 5);
      await until(other, "#error", "The server has stopped");
      await other.close();

      const later = await visit(await serve([words[0], "--model", path("model.safetensors")]));
      await until(later, "#summary", "Verdict when it was trained: sound");
      await until(later, "#saved", `${answers().length} answers are saved`);
      await later.close();
    });
  });

  it("plays sound and video from the cursor, and keeps names as text", async () => {
    const maker = await browser.newPage();
    const video = await maker.evaluate(async () => {
      const canvas = document.createElement("canvas");
      const [recorder, parts] = [new MediaRecorder(canvas.captureStream(), { mimeType: "video/webm" }), []];
      const timer = setInterval(() => canvas.getContext("2d").fillRect(Math.random() * 300, 0, 9, 150), 50);
      recorder.ondataavailable = ({ data }) => parts.push(data);
      recorder.onstart = () => setTimeout(() => recorder.stop(), 4000);
      await new Promise((resolve) => Object.assign(recorder, { onstop: resolve }).start());
      clearInterval(timer);
      return [...new Uint8Array(await new Blob(parts).arrayBuffer())];
    });
    await maker.close();
    write("media/film.webm", Buffer.from(video));
    const [file, names] = ["<b>&'.wav", ["<img src=x onerror=alert(1)>", "</script>"]];
    write(
      `media/${file}`,
      wav(
        Float32Array.from({ length: 24_000 }, (_, i) => Math.sin(i * (i < 12_000 ? 0.3 : 1))),
        8000,
      ),
    );
    const satisfies = `phases(${names.map((name) => JSON.stringify(name))})`;
    const manifest = write("media/m.jsonl", JSON.stringify({ file, satisfies, video: "film.webm" }));
    const page = await visit(await serve([manifest, "--independent", `${names}`]), { colorScheme: "dark" });
    await page.click("#stop");
    expect(await page.textContent("#recording")).to.equal(file);
    expect(await page.locator("#classes button").allTextContents()).to.eql(names.map((name, i) => `${i + 1}${name}`));
    expect(await page.locator("b, img").count()).to.equal(0);

    await page.locator(".u-over").click();
    await page.mouse.move(0, 0);
    expect(await rowOf(page)).to.be.closeTo(12_000, 100);
    expect(await page.locator("video").evaluate(({ currentTime }) => currentTime)).to.be.closeTo(1.5, 0.05);
    const [sound] = await Promise.all([page.waitForRequest(/sound\?/), press(page, "Space")]);
    expect(+new URL(sound.url()).searchParams.get("start")).to.be.closeTo(12_000, 100);
    await page.waitForFunction(() => document.querySelector("video").currentTime > 1.6);
    await until(page, "#readout", /row 2\d{4}/);
    await page.locator('#play[aria-pressed="false"]').waitFor();

    await press(page, "Shift+ArrowLeft", "1", "2", "Enter");
    await until(page, "#saved", "1 answer");
    expect(readCsv(path("media/m.answers.csv"))[0].label).to.equal(names.join(" & "));
    await page.screenshot({ path: "out/review-dark.png" });
    await page.close();
  });

  it("zooms from ten hours down to single rows, with little data and a key for each of 40 classes", async () => {
    const rows = 3_600_000;
    write(
      "long/night.npy",
      npy(
        "<f4",
        [rows, 3],
        new Float32Array(3 * rows).map((_, i) => Math.sin(i / 9000)),
      ),
    );
    const labels = Array.from({ length: 40 }, (_, i) => `night.npy,${i * 90_000},${(i + 1) * 90_000},kind${i}`);
    const manifest = write("long/labels.csv", ["file,start_row,end_row,label", ...labels].join("\n"));
    const page = await visit(await serve([manifest, "--rate", "100", "--window", "200"]));
    await page.click("#stop");
    await page.screenshot({ path: "out/review-long.png" });
    const sizes = [];
    page.on("response", async (response) => sizes.push((await response.body().catch(() => "")).length));
    await page.locator(".u-over").click();
    await page.mouse.move(0, 0);
    const middle = await rowOf(page);
    await press(page, ...Array(30).fill("+"), "Shift+ArrowRight", "D");
    await until(page, "#saved", "1 answer");
    expect(readCsv(path("long/labels.answers.csv"))[0]).to.include({
      start_row: `${middle}`,
      end_row: `${middle + 2}`,
      label: "kind39",
    });
    expect(Math.max(...sizes)).to.be.within(1000, 500_000);
    await page.setViewportSize({ width: 400, height: 700 });
    await page.waitForTimeout(200);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).to.equal(400);
  });
});
