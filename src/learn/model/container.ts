import crc32 from "crc-32";
import { checkFinite } from "../../arrays.ts";
import { readArrays } from "../../autodiff/safetensors-reader.ts";
import { TempogradError } from "../../errors.ts";
import { printable, show } from "../../text.ts";
import type { NamedTensors } from "./classifier.ts";

/** Models and checkpoints are safetensors files whose metadata has `format`, `version`, `contents` (JSON) and `checksum`. */
export type Kind = "model" | "checkpoint";
export type Groups = Record<string, NamedTensors | undefined>;
export const VERSION = 2;

/** The CRC-32 of the contents, and then of each tensor's name, shape and bytes in the order of the names. */
export function checksumOf(contents: string, tensors: NamedTensors): string {
  let crc = crc32.str(contents);
  for (const name of Object.keys(tensors).sort()) {
    const { data, shape } = tensors[name];
    crc = crc32.buf(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), crc32.str(`${name}[${shape}]`, crc));
  }
  return (crc >>> 0).toString(16);
}

/** Opens a file from `pack`. Whatever `read` trips over is damage to the file, unless it blames an option or a limit. */
export function unpack<Contents, T>(
  kind: Kind,
  bytes: Uint8Array | ArrayBuffer,
  read: (contents: Contents, groups: Groups, version: number) => T,
): T {
  try {
    return open(kind, bytes, read);
  } catch (cause) {
    if (!isOutOfMemory(cause)) throw cause;
    throw new TempogradError("limit", `There is not enough memory to open this ${kind}.`, { cause });
  }
}

/** JavaScript has no type for this error, and each engine has its own words. */
export function isOutOfMemory(error: unknown): boolean {
  return !(error instanceof TempogradError) && /allocation failed|out of memory/i.test(String(error));
}

function open<Contents, T>(
  kind: Kind,
  bytes: Uint8Array | ArrayBuffer,
  read: (contents: Contents, groups: Groups, version: number) => T,
): T {
  const { tensors, metadata } = readArrays(bytes);
  const { format, version, contents, checksum } = metadata;
  if (format !== `tempograd-${kind}`) {
    const found = format === undefined ? "names no format" : `has the format ${show(format)}`;
    const source = kind === "model" ? "model.save()" : "onCheckpoint";
    throw new TempogradError(
      "bad-file",
      `This is not a tempograd ${kind}: it ${found}. Pass the bytes from ${source}.`,
    );
  }
  if (version !== "1" && version !== "2") {
    const message = `This ${kind} has format version ${show(version)}, and this release reads up to version ${VERSION}.`;
    throw new TempogradError("bad-file", `${message} Upgrade tempograd.`);
  }
  try {
    if ((version !== "1" || checksum !== undefined) && checksum !== checksumOf(contents, tensors)) {
      throw new Error("Its checksum does not match its contents.");
    }
    const groups: Record<string, NamedTensors> = Object.create(null);
    for (const [key, tensor] of Object.entries(tensors)) {
      const [group, ...name] = key.split(".");
      checkFinite(tensor, key);
      groups[group] ??= Object.create(null);
      groups[group][name.join(".")] = tensor;
    }
    return read(JSON.parse(contents), groups, Number(version));
  } catch (cause) {
    if (cause instanceof TempogradError && ["bad-use", "limit", "backend"].includes(cause.code)) throw cause;
    if (isOutOfMemory(cause)) throw cause;
    const message = `This ${kind} is damaged, so use another copy. (${printable((cause as Error).message)})`;
    throw new TempogradError("bad-file", message, { cause });
  }
}
