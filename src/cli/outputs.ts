/** Keeps a command from writing over anything that it was not told to. */
import { existsSync, rmSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { placeOf } from "../io/files.ts";
import { type Content, checkWritable, reserveName, versionOf, writeAtomically } from "../io/write.ts";
import { type Arguments, usageError } from "./command.ts";

const INPUT_FLAGS = ["data", "from", "trace", "validation", "vocabulary"];

/** The files that a command line names to be read. */
export function inputsOf({ operands, given }: Arguments): string[] {
  return [...operands, ...given.flatMap(({ name, value }) => (INPUT_FLAGS.includes(name) ? value : []))];
}

/** The same for every name of one file, whatever its links and letter case. */
function identityOf(path: string): string {
  const stats = existsSync(path) ? statSync(path, { bigint: true }) : undefined;
  return stats?.isFile() && stats.ino ? `${stats.dev}:${stats.ino}` : resolve(path);
}

/** Refuses, before any work, outputs that cannot be written or that would replace an input or each other. */
export function checkOutputs(outputs: readonly (string | undefined)[], inputs: Iterable<string | undefined>): void {
  const wanted = outputs.filter((path) => path !== undefined);
  const taken = new Set(wanted.length > 0 ? [...inputs].filter((path) => path !== undefined).map(identityOf) : []);
  for (const path of wanted) {
    checkWritable(path);
    if (taken.has(identityOf(path)))
      throw usageError(`${placeOf(path)} is also another of its files. Write somewhere else.`);
    taken.add(identityOf(path));
  }
}

/** The path given by `--out`. The default is never written over, since nobody asked for that. */
export function outputPath(args: Arguments, standard: string): string {
  const given = args.text("out");
  if (given !== undefined || !existsSync(standard)) return given ?? standard;
  throw usageError(`${standard} exists. Give --out another name, or that one to replace it.`);
}

/**
 * A file that a command writes some time after it starts. It replaces only what it wrote itself or, with `replaces`, what
 * was there at the start. If anything else is there, such as another run's model, it takes a numbered name.
 */
export class Output {
  path: string;
  #version: string | undefined;

  constructor(path: string, replaces: boolean) {
    this.path = path;
    this.#version = replaces ? versionOf(path) : undefined;
  }

  /** Whether the file is there, and is this command's. */
  get isOwn(): boolean {
    return this.#version !== undefined && this.#version === versionOf(this.path);
  }

  write(content: Content): void {
    const isNew = !this.isOwn;
    if (isNew) this.path = reserveName(this.path);
    try {
      writeAtomically(this.path, content);
    } catch (error) {
      if (isNew) rmSync(this.path);
      throw error;
    }
    this.#version = versionOf(this.path);
  }

  remove(): void {
    if (this.isOwn) rmSync(this.path);
  }
}
