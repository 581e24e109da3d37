import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { checkWritable, placeOf } from "../io/files.ts";
import { type Arguments, usageError } from "./command.ts";

/** Refuses, before any work, outputs that cannot be written or that would replace an input or each other. */
export function checkOutputs(outputs: readonly (string | undefined)[], inputs: readonly (string | undefined)[]): void {
  const real = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path));
  const wanted = outputs.filter((path) => path !== undefined);
  const taken = new Set(wanted.length > 0 ? inputs.filter((path) => path !== undefined).map(real) : []);
  for (const path of wanted) {
    checkWritable(path);
    if (taken.has(real(path))) throw usageError(`${placeOf(path)} is also another of its files. Write somewhere else.`);
    taken.add(real(path));
  }
}

/** The path given by `--out`. The default is never written over, since nobody asked for that. */
export function outputPath(args: Arguments, standard: string): string {
  const given = args.text("out");
  if (given !== undefined || !existsSync(standard)) return given ?? standard;
  throw usageError(`${standard} exists. Give --out another name, or that one to replace it.`);
}
