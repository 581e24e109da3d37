// Writes dist/: a few bundles, which import several times faster than a file for each module, and the declarations.
import { execSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const { exports, bin } = JSON.parse(readFileSync("package.json", "utf8"));
const sourceOf = (file) => file.replace(/^(\.\/)?dist\/(.*)\.js$/, "src/$2.ts");
const common = {
  outdir: "dist",
  outbase: "src",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "neutral",
  packages: "external",
  target: "es2022",
  // Names and line breaks stay, for readable stack traces.
  minifyWhitespace: true,
  lineLimit: 160,
};

rmSync("dist", { recursive: true, force: true });
const library = Object.values(exports).flatMap((entry) => entry.default ?? []);
await build({ ...common, entryPoints: library.map(sourceOf), chunkNames: "chunks/[hash]" });
// The command loads its parts lazily. Built with the library, it would cut that into dozens of files.
await build({ ...common, entryPoints: Object.values(bin).map(sourceOf), chunkNames: "cli/[name]-[hash]" });
execSync(
  "npx tsc --noEmit false --declaration --emitDeclarationOnly --noCheck --stripInternal --rootDir src --outDir dist/types",
  { stdio: "inherit" },
);
