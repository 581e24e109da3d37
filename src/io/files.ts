import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { TempogradError } from "../errors.ts";
import { printable, show } from "../text.ts";

/** A file, or a line of it, as messages name it. */
export function placeOf(path: string, line?: number): string {
  return printable(path) + (line === undefined ? "" : `, line ${line}`);
}

export function badFile(place: string, cause: string): TempogradError {
  return new TempogradError("bad-file", `${place}: ${cause}`);
}

/** Runs an action of the system or of a library on a file, and turns its failure into a refusal. */
export function attempt<T>(path: string, failure: string, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    if (cause instanceof TempogradError) throw cause;
    const { errno, syscall, message } = cause as NodeJS.ErrnoException;
    const reason = (syscall && getSystemErrorMap().get(errno ?? 0)?.[1]) || message;
    throw new TempogradError("bad-file", `${placeOf(path)}: ${failure} (${printable(String(reason))}).`, { cause });
  }
}

/** @internal */
export function readBytes(path: string): Buffer {
  return attempt(path, "It cannot be read", () => fs.readFileSync(path));
}

/** UTF-8 text, without a byte-order mark and with "\n" for every line end. */
export function readText(path: string): string {
  const decode = (): string => new TextDecoder("utf-8", { fatal: true }).decode(readBytes(path));
  return attempt(path, "It must be saved as UTF-8 text", decode).replace(/\r\n?/g, "\n");
}

export function parseJson(text: string, place: string): unknown {
  return attempt(place, "It is not valid JSON", () => JSON.parse(text));
}

export function readJson(path: string): unknown {
  return parseJson(readText(path), path);
}

export function isJson(path: string): boolean {
  return /\.(jsonl?|ndjson)$/i.test(path);
}

/** The items of a .json file's array, or the lines of a JSON Lines file. */
export function readJsonItems(path: string): { value: unknown; place: string }[] {
  if (/\.json$/i.test(path)) {
    const items = readJson(path);
    if (!Array.isArray(items)) throw badFile(placeOf(path), `It must hold an array, not ${show(items)}.`);
    return items.map((value, i) => ({ value, place: `${placeOf(path)}, item ${i}` }));
  }
  const lines = readText(path).split("\n");
  return lines.flatMap((text, i) => {
    const place = placeOf(path, i + 1);
    return text.trim() ? [{ value: parseJson(text, place), place }] : [];
  });
}

/** Hands `use` a new file beside the one at `path`, and the real path of that one. The new file does not outlast it. */
function withDraft(path: string, use: (draft: string, target: string) => void): void {
  const exists = fs.existsSync(path);
  const target = exists ? fs.realpathSync(path) : path;
  if (exists) fs.closeSync(fs.openSync(target, "r+"));
  const draft = resolve(dirname(target), `.tempograd-${process.pid}-${Date.now()}.tmp`);
  fs.writeFileSync(draft, "", { flag: "wx", mode: exists ? fs.statSync(target).mode : undefined });
  try {
    use(draft, target);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/** Pipes and devices, such as /dev/stdout, can only be written in place. */
function isStream(path: string): boolean {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

/** Refuses a path that `writeAtomically` could not write, and leaves nothing behind. */
export function checkWritable(path: string): void {
  if (/(^|[\\/])$/.test(path)) throw badFile(placeOf(path), "It cannot be written. Give the name of a file.");
  attempt(path, "It cannot be written", () => isStream(path) || withDraft(path, () => {}));
}

/** Replaces a file in one step, so that a crash or a full disk leaves the old one whole. */
export function writeAtomically(path: string, content: string | Uint8Array): void {
  attempt(path, "It cannot be written", () => {
    if (isStream(path)) return fs.writeFileSync(path, content);
    withDraft(path, (draft, target) => {
      fs.writeFileSync(draft, content, { flush: true });
      fs.renameSync(draft, target);
    });
  });
}
