import { existsSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { basename, delimiter, dirname, join } from "node:path";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { firefoxDriver } from "./firefox.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
/** Real WebGL and WebGPU shaders, run in software. */
const SOFTWARE_SHADERS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--enable-unsafe-webgpu"];
const OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
const ISOLATED = { "cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp" };

const STRICT = { "content-security-policy": "script-src 'self' 'wasm-unsafe-eval'" };
const HEADERS = {
  "/bundle.js": ISOLATED,
  "/isolated": ISOLATED,
  "/strict": STRICT,
  "/no-wasm": { "content-security-policy": "script-src 'self'" },
};

function findProgram(variable, names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found =
    process.env[variable] ?? names.flatMap((name) => folders.map((dir) => join(dir, name))).find(existsSync);
  if (!found)
    throw new Error(`${names[0]} is not on PATH. Install it, or name it in the environment variable ${variable}.`);
  return found;
}

const findChromium = () => findProgram("CHROMIUM", NAMES);

/** The environment for another program to use Chromium's software Vulkan. Debian's command is only a script. */
export function chromiumVulkan() {
  const program = realpathSync(findChromium());
  const folders = [dirname(program), join(program, "../../lib", basename(program))];
  const driver = folders.map((folder) => join(folder, "vk_swiftshader_icd.json")).find(existsSync);
  return driver ? { VK_ICD_FILENAMES: driver, LD_LIBRARY_PATH: dirname(driver) } : {};
}

export function launchChromium(flags = []) {
  return chromium.launch({ executablePath: findChromium(), args: [...flags, ...OFFLINE] });
}

/** Bundles `entry`, minified as a user's would be, and serves it to a new browser as /bundle.js on loopback. */
export async function openBrowser(entry, flags = SOFTWARE_SHADERS, name = "Chromium") {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
    metafile: true,
  });
  const firefox = name === "Firefox" ? firefoxDriver(findProgram("FIREFOX", ["firefox", "firefox-esr"])) : undefined;
  const server = createServer((request, response) => {
    if (firefox?.serve(request, response)) return;
    const script = request.url === "/bundle.js";
    response.writeHead(200, { ...HEADERS[request.url], "content-type": script ? "text/javascript" : "text/html" });
    response.end(script ? outputFiles[0].contents : `<!doctype html><title>tempograd</title>${firefox?.html ?? ""}`);
  });
  const browser = firefox ?? (await launchChromium(flags));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    inputs: Object.keys(metafile.inputs),
    /** Gives a function that calls one of the bundle's exports in a new page. Under /isolated it may share memory. */
    async openPage(path = "/") {
      const url = `http://127.0.0.1:${server.address().port}${path}`;
      if (firefox) return firefox.openPage(url);
      const page = await browser.newPage();
      await page.goto(url);
      const call = (name, ...values) =>
        page.evaluate(
          async ([url, name, values]) => (await import(url))[name](...values),
          ["/bundle.js", name, values],
        );
      return { page, call };
    },
    async close() {
      await browser.close();
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
