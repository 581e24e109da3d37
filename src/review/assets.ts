/** The page's files: as the build wrote them or, when run from source, bundled now in the same way. */
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import type * as Esbuild from "esbuild";
import { requireLazily } from "../io/files.ts";

export const ASSET_TYPES: Readonly<Record<string, string>> = {
  "index.html": "text/html; charset=utf-8",
  "main.js": "text/javascript; charset=utf-8",
  "style.css": "text/css; charset=utf-8",
};

export const IS_SOURCE: boolean = import.meta.url.endsWith(".ts");

export async function loadAssets(): Promise<Map<string, Uint8Array>> {
  const pathOf = (name: string): string => fileURLToPath(new URL(`../review/page/${name}`, import.meta.url));
  const names = Object.keys(ASSET_TYPES);
  if (!IS_SOURCE) return new Map(names.map((name) => [name, readFileSync(pathOf(name))]));
  const { outputFiles } = await requireLazily<typeof Esbuild>("esbuild").build({
    entryPoints: names.map((name) => pathOf(name.replace(/\.js$/, ".ts"))),
    loader: { ".html": "copy" },
    outdir: "page",
    bundle: true,
    format: "esm",
    write: false,
  });
  return new Map(outputFiles.map(({ path, contents }) => [basename(path), contents]));
}
