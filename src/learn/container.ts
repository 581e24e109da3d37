import { checkFinite } from "../arrays.ts";
import { loadTensors, saveTensors } from "../autodiff/index.ts";
import { TempogradError } from "../errors.ts";
import { printable, show } from "../text.ts";
import type { NamedTensors } from "./classifier.ts";

/** Models and checkpoints are safetensors files whose metadata has `format`, `version` and, as JSON, `contents`. */
type Kind = "model" | "checkpoint";
const VERSION = "1";

/** Tensor `name` of `groups.weights` is stored as "weights.name". */
export function pack(kind: Kind, contents: object, groups: Record<string, NamedTensors | undefined>): Uint8Array {
  const entries = Object.entries(groups).flatMap(([group, tensors = {}]) =>
    Object.entries(tensors).map(([name, tensor]) => [`${group}.${name}`, tensor]),
  );
  const metadata = { format: `tempograd-${kind}`, version: VERSION, contents: JSON.stringify(contents) };
  return saveTensors(Object.fromEntries(entries), metadata);
}

/** Opens a file from `pack`. Whatever `read` trips over is damage to the file, unless it blames an option. */
export function unpack<Contents, T>(
  kind: Kind,
  bytes: Uint8Array | ArrayBuffer,
  read: (contents: Contents, groups: Record<string, NamedTensors | undefined>) => T,
): T {
  const { tensors, metadata } = loadTensors(bytes);
  const { format, version, contents } = metadata;
  if (format !== `tempograd-${kind}`) {
    const found = format === undefined ? "names no format" : `has the format ${show(format)}`;
    const source = kind === "model" ? "model.save()" : "onCheckpoint";
    throw new TempogradError(
      "bad-file",
      `This is not a tempograd ${kind}: it ${found}. Pass the bytes from ${source}.`,
    );
  }
  if (version !== VERSION) {
    const message = `This ${kind} has format version ${show(version)}, and this release reads version ${VERSION}.`;
    throw new TempogradError("bad-file", `${message} Upgrade tempograd.`);
  }
  try {
    const groups: Record<string, NamedTensors> = Object.create(null);
    for (const [key, tensor] of Object.entries(tensors)) {
      const [group, ...name] = key.split(".");
      checkFinite(tensor, key);
      groups[group] ??= Object.create(null);
      groups[group][name.join(".")] = tensor;
    }
    return read(JSON.parse(contents), groups);
  } catch (cause) {
    if (cause instanceof TempogradError && cause.code === "bad-use") throw cause;
    const message = `This ${kind} is damaged, so use another copy. (${printable((cause as Error).message)})`;
    throw new TempogradError("bad-file", message, { cause });
  }
}
