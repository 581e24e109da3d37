// Writes dist/: a few bundles, which import several times faster than a file for each module, and the declarations.
import { execSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { build } from "esbuild";

const { exports, bin, dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const sourceOf = (file) => file.replace(/^(\.\/)?dist\/(.*)\.js$/, "src/$2.ts");
const common = {
  outdir: "dist",
  outbase: "src",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "neutral",
  mainFields: ["module", "main"],
  external: ["node:*", ...Object.keys({ ...dependencies, ...peerDependencies })],
  target: "es2022",
  // Names and line breaks stay, for readable stack traces.
  minifyWhitespace: true,
  lineLimit: 160,
};

rmSync("dist", { recursive: true, force: true });
const library = Object.values(exports).flatMap((entry) => entry.default ?? []);
// A user's bundler drops an unused file whole, but keeps the imports and top-level calls of one that it uses at all.
// An entry point of its own keeps each of these out of the files that smaller bundles need.
const apart = ["src/learn/public.ts", "src/trace/public.ts"];
// Each entry point cuts the files that it shares into those it needs and the rest, and every file slows Node's import.
// These are used beside the main one, so they take all of its files and cut none. A user's bundler still drops the rest.
const besideMain = {
  name: "beside-main",
  setup({ initialOptions, onLoad }) {
    initialOptions.logOverride = { "ignored-bare-import": "silent" };
    onLoad({ filter: /[\\/]src[\\/](node|reference|(onnx|testing)[\\/]index)\.ts$/ }, ({ path }) => ({
      contents: `import ${JSON.stringify(resolve("src/index.ts"))};\n${readFileSync(path, "utf8")}`,
      loader: "ts",
    }));
  },
};
const entryPoints = [...library.map(sourceOf), ...apart];
await build({ ...common, entryPoints, chunkNames: "chunks/[hash]", plugins: [besideMain] });
// The command loads its parts lazily. Built with the library, it would cut that into dozens of files.
const programs = [...Object.values(bin).map(sourceOf), "src/cli/review-job.ts"];
await build({ ...common, entryPoints: programs, chunkNames: "cli/[name]-[hash]" });
// The review page runs in a browser. From source, src/review/assets.ts bundles it instead.
const page = ["index.html", "main.ts", "style.css"].map((name) => `src/review/page/${name}`);
await build({ ...common, entryPoints: page, platform: "browser", minify: true, loader: { ".html": "copy" } });
// These are bundled, since we use a small part of each and their packages would add 15 MB to every install.
// The last two are small, but Node would scan them for their CommonJS exports at every import.
for (const license of [
  "@dagrejs/dagre/LICENSE",
  "date-fns/LICENSE.md",
  "@date-fns/utc/LICENSE.md",
  "fflate/LICENSE",
  "@exodus/bytes/LICENSE",
  "uplot/LICENSE",
  "crc-32/LICENSE",
  "fft.js/README.md",
]) {
  copyFileSync(`node_modules/${license}`, `dist/LICENSE-${dirname(license).replace("@", "").replace("/", "-")}`);
}

const tsc = (flags) => execSync(`npx tsc ${flags}`, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
tsc("--noEmit false --declaration --emitDeclarationOnly --noCheck --stripInternal --rootDir src --outDir dist/types");
// Only the declarations that an entry point leads to are kept.
const entries = Object.values(exports).flatMap((entry) => entry.types ?? []);
const listed = tsc(`--ignoreConfig --listFilesOnly --module nodenext ${entries.join(" ")}`).split(/\r?\n/);
const reached = new Set(listed.map((file) => resolve(file)));
for (const file of readdirSync("dist/types", { recursive: true }).map((name) => resolve("dist/types", name))) {
  if (file.endsWith(".d.ts") && !reached.has(file)) rmSync(file);
}
