/** Files as bytes, text and JSON. */
import { isAscii } from "node:buffer";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { extname } from "node:path";
import { getSystemErrorMap } from "node:util";
import { gunzipSync } from "node:zlib";
import { windows1252toString } from "@exodus/bytes/single-byte.js";
import type * as Chardet from "chardet";
import { TempogradError } from "../errors.ts";
import { printable, show } from "../text.ts";

export const MOST_BYTES = 2 ** 31 - 1;
/** For text that must become one string. */
const LONGEST_TEXT = 2 ** 28;
/** Small enough that a block's rows die young, which the garbage collector does cheaply. */
const BLOCK = 2 ** 16;

/** Loads a CommonJS dependency on first use, since most runs need few of them. */
export const requireLazily: <T>(name: string) => T = createRequire(import.meta.url);

/** A file, or a line of it, as messages name it. */
export function placeOf(path: string, line?: number): string {
  return printable(path) + (line === undefined ? "" : `, line ${line}`);
}

export function badFile(place: string, cause: string, advice?: string): TempogradError {
  return new TempogradError("bad-file", `${place}: ${cause}`, { advice });
}

export function tooLarge(path: string, size: string, limit: string): TempogradError {
  return new TempogradError("limit", `${placeOf(path)}: It ${size}, and the limit is ${limit}. Split it.`);
}

export function reasonOf(error: unknown): string {
  const { errno, syscall, message } = error as NodeJS.ErrnoException;
  return printable(String((syscall && getSystemErrorMap().get(errno ?? 0)?.[1]) || message));
}

/** Runs an action of the system or of a library on a file, and turns its failure into a refusal. */
export function attempt<T>(path: string, failure: string, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    if (cause instanceof TempogradError) throw cause;
    throw new TempogradError("bad-file", `${placeOf(path)}: ${failure} (${reasonOf(cause)}).`, { cause });
  }
}

/** In lower case, and without a final ".gz". */
export function extensionOf(path: string): string {
  return extname(path.replace(/\.gz$/i, "")).toLowerCase();
}

function checkedSize(path: string): number {
  const { size } = attempt(path, "It cannot be read", () => fs.statSync(path));
  if (size > MOST_BYTES) throw tooLarge(path, `has ${size} bytes`, "2 GB");
  return size;
}

/** @internal */
export function readBytes(path: string): Buffer {
  checkedSize(path);
  return attempt(path, "It cannot be read", () => fs.readFileSync(path));
}

/**
 * A file's bytes, unpacked if its name ends in ".gz".
 * @internal
 */
export function readUnpacked(path: string): Buffer {
  const bytes = readBytes(path);
  if (!/\.gz$/i.test(path)) return bytes;
  return attempt(path, "It cannot be unpacked", () => {
    try {
      return gunzipSync(bytes, { maxOutputLength: MOST_BYTES });
    } catch (error) {
      throw error instanceof RangeError ? tooLarge(path, "unpacks to more", "2 GB") : error;
    }
  });
}

/** @internal */
export function* blocksOf(path: string): Generator<Buffer> {
  const file = attempt(path, "It cannot be read", () => fs.openSync(path, "r"));
  try {
    for (;;) {
      const block = Buffer.allocUnsafe(BLOCK);
      const length = attempt(path, "It cannot be read", () => fs.readSync(file, block));
      if (length === 0) return;
      yield block.subarray(0, length);
    }
  } finally {
    fs.closeSync(file);
  }
}

/** chardet tells the forms of Unicode apart reliably, but not the old code pages, of which Excel's is the usual one. */
function encodingOf(block: Buffer): string {
  const start = block.findIndex((byte) => byte === 0 || byte > 127) & ~1;
  const matches = requireLazily<typeof Chardet>("chardet").analyse(block.subarray(start, start + 4096));
  return matches.find(({ name, confidence }) => name.startsWith("UTF") && confidence >= 25)?.name ?? "windows-1252";
}

/** Gives a function from the next block of bytes, or nothing at the end, to the lines that it completes, each ending in "\n". */
export function lineDecoder(
  path: string,
  given?: string,
  longest: number = LONGEST_TEXT,
): (block?: Uint8Array) => string {
  let [encoding, rest] = [given, ""];
  let decoder: TextDecoder | undefined;
  const decode = (block?: Buffer): string => {
    if (!encoding && block?.[0] === 0x1f && block[1] === 0x8b)
      throw badFile(placeOf(path), "It is gzipped. Unpack it, or give it as a file whose name ends in .gz.");
    if (block && !encoding && (!isAscii(block) || block.includes(0))) encoding = encodingOf(block);
    if (!encoding) return block?.toString("latin1") ?? "";
    try {
      decoder ??= new TextDecoder(encoding, { fatal: true });
      // Node 20 decodes this one as Latin-1, which loses "€" and the typographic quotes.
      if (block && decoder.encoding === "windows-1252") return windows1252toString(block);
      return decoder.decode(block, { stream: block !== undefined });
    } catch {
      throw badFile(placeOf(path), `It is not valid ${show(encoding)} text.`, "Save it as UTF-8, or give `encoding`.");
    }
  };
  const unify = (text: string): string => (text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text);
  return (block) => {
    const text = decode(block && Buffer.from(block.buffer, block.byteOffset, block.length));
    if (!block) return rest + text && unify(`${rest}${text}\n`);
    // A final "\r" may be the first half of a line end.
    const end = text.lastIndexOf("\n") + 1 || text.slice(0, -1).lastIndexOf("\r") + 1;
    const lines = end > 0 ? unify(rest + text.slice(0, end)) : "";
    rest = end > 0 ? text.slice(end) : rest + text;
    if (rest.length > longest) throw tooLarge(path, "has a longer line", `${longest / 2 ** 20} MB`);
    return lines;
  };
}

/** Text that can be read again and again, without ever being held whole. */
export interface TextFile {
  readonly bytes: number;
  /** Pieces of whole lines, each line ending in "\n". */
  pieces(): Iterable<string>;
}

export function openText(path: string, encoding?: string): TextFile {
  const unpacked = /\.gz$/i.test(path) ? readUnpacked(path) : undefined;
  const bytes = unpacked?.length ?? checkedSize(path);
  const slices = (whole: Buffer): Buffer[] =>
    Array.from({ length: Math.ceil(bytes / BLOCK) }, (_, i) => whole.subarray(i * BLOCK, (i + 1) * BLOCK));
  function* pieces(): Generator<string> {
    const decode = lineDecoder(path, encoding);
    for (const block of unpacked ? slices(unpacked) : blocksOf(path)) {
      const lines = decode(block);
      if (lines) yield lines;
    }
    const last = decode();
    if (last) yield last;
  }
  return { bytes, pieces };
}

/** The first lines of a text. The last line of a short file is a piece of its own unless it has a line end. */
export function readOpening(path: string, encoding?: string): string {
  const [first = "", second = ""] = openText(path, encoding).pieces();
  return first + second;
}

/** Text without a byte-order mark, and with "\n" at the end of every line. */
export function readText(path: string, encoding?: string): string {
  const { bytes, pieces } = openText(path, encoding);
  if (bytes > LONGEST_TEXT) throw tooLarge(path, `has ${bytes} bytes`, "256 MB for this kind of file");
  return [...pieces()].join("");
}

export function parseJson(text: string, place: string): unknown {
  return attempt(place, "It is not valid JSON", () => JSON.parse(text));
}

export function readJson(path: string): unknown {
  return parseJson(readText(path), path);
}

export function isJson(path: string): boolean {
  return [".json", ".jsonl", ".ndjson"].includes(extensionOf(path));
}

/** The items of a .json file's array, or the lines of a JSON Lines file. */
export function readJsonItems(path: string): { value: unknown; place: string }[] {
  if (extensionOf(path) === ".json") {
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
