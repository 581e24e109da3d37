import * as fs from "node:fs";
import { dirname, extname, resolve } from "node:path";
import type * as Atomic from "write-file-atomic";
import { attempt, badFile, placeOf, reasonOf, requireLazily } from "./files.ts";

/** Whole, or as pieces that are made only as they are written. */
export type Content = string | Uint8Array | Iterable<string>;

/** A virus scanner on Windows holds a new file for a moment. */
const RETRY_PAUSES_MS = [20, 100, 300, 700];

/** Pipes and devices, such as /dev/stdout, can only be written in place. */
function isStream(path: string): boolean {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

/** Changes whenever a file is written. */
export function versionOf(path: string): string | undefined {
  const stats = fs.statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && (stats.isFile() ? `${stats.ino}:${stats.mtimeNs}:${stats.size}` : "a stream");
}

/** A rename would replace even a read-only file, so its permission is tried first. */
function checkReplaceable(path: string): void {
  if (fs.existsSync(path)) fs.closeSync(fs.openSync(path, "r+"));
}

/** Refuses a path that `writeAtomically` could not write. */
export function checkWritable(path: string): void {
  if (/(^|[\\/])$/.test(path)) throw badFile(placeOf(path), "It cannot be written. Give the name of a file.");
  attempt(path, "It cannot be written", () => {
    if (isStream(path)) return;
    checkReplaceable(path);
    const folder = dirname(fs.existsSync(path) ? fs.realpathSync(path) : path);
    fs.rmdirSync(fs.mkdtempSync(resolve(folder, ".tempograd-")));
  });
}

function fill(path: string, content: Content): void {
  const file = fs.openSync(path, "w");
  try {
    const pieces = typeof content === "string" || content instanceof Uint8Array ? [content] : content;
    for (const piece of pieces) fs.writeFileSync(file, piece);
  } finally {
    fs.closeSync(file);
  }
}

/** Makes an empty file at `path` or else at "NAME-2.EXT" and so on, and gives its name. No two processes get the same. */
export function reserveName(path: string, mode?: number): string {
  const stem = path.slice(0, path.length - extname(path).length);
  return attempt(path, "It cannot be written", () => {
    for (let n = 1; ; n++) {
      const name = n === 1 ? path : `${stem}-${n}${extname(path)}`;
      try {
        fs.writeFileSync(name, "", { flag: "wx", mode });
        return name;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      }
    }
  });
}

/**
 * Replaces a file in one step, so that a crash or a full disk leaves the old one whole. If the last step keeps failing,
 * text or bytes are kept beside the file, and the error says where.
 */
export function writeAtomically(path: string, content: Content): void {
  attempt(path, "It cannot be written", () => {
    if (isStream(path)) return fill(path, content);
    checkReplaceable(path);
    const { sync } = requireLazily<typeof Atomic>("write-file-atomic");
    const isWhole = typeof content === "string" || content instanceof Uint8Array;
    for (let tries = 0; ; tries++) {
      let isDrafted = false;
      // The library writes with a single call, which takes no pieces and which a full disk cuts short in silence.
      const tmpfileCreated = (draft: string): void => {
        fill(draft, content);
        isDrafted = true;
      };
      try {
        return sync(path, "", { tmpfileCreated });
      } catch (error) {
        if (!isDrafted || !isWhole) throw error;
        if (tries === RETRY_PAUSES_MS.length) throw rescue(path, content, error);
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_PAUSES_MS[tries]);
      }
    }
  });
}

function rescue(path: string, content: Content, error: unknown): Error {
  const mode = fs.statSync(path, { throwIfNoEntry: false })?.mode;
  const kept = reserveName(path.replace(/(\.[^./\\]+)?$/, ".rescued$&"), mode);
  fill(kept, content);
  return badFile(
    placeOf(path),
    `It cannot be replaced (${reasonOf(error)}). The new file is kept as ${placeOf(kept)}.`,
  );
}
