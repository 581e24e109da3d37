// Writes dist/: a few bundles, which import several times faster than a file for each module, and the declarations.
import { execSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const outputs = [
  ...Object.values(manifest.exports).flatMap((entry) => entry.default ?? []),
  ...Object.values(manifest.bin ?? {}),
];

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: outputs.map((file) => file.replace(/^(\.\/)?dist\/(.*)\.js$/, "src/$2.ts")).filter(existsSync),
  outdir: "dist",
  outbase: "src",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "neutral",
  packages: "external",
  target: "es2022",
});
execSync("npx tsc --noEmit false --declaration --emitDeclarationOnly --noCheck --rootDir src --outDir dist/types", {
  stdio: "inherit",
});
