/** The safetensors format: the header's length in 8 little-endian bytes, the header as JSON, then the numbers. */
import { TempogradError } from "../errors.ts";
import { isTextRecord, METADATA, readArrays } from "./safetensors-reader.ts";
import { Tensor } from "./tensor.ts";
import { flattenTree } from "./tree.ts";

/** Writes a tree of tensors, under the names that `flattenTree` gives them. */
export function saveTensors(tree: unknown, metadata: Readonly<Record<string, string>> = {}): Uint8Array<ArrayBuffer> {
  const tensors = flattenTree(tree);
  if (!isTextRecord(metadata) || METADATA in tensors) {
    throw new TempogradError("bad-value", `Metadata must be an object of strings, and no tensor may be ${METADATA}.`);
  }
  // Wider numbers go first, so that each tensor is aligned for readers that map the file.
  const entries = Object.entries(tensors)
    .map(([name, { data, shape }]) => ({ name, data, shape }))
    .sort((a, b) => b.data.BYTES_PER_ELEMENT - a.data.BYTES_PER_ELEMENT);
  let size = 0;
  const described = entries.map(({ name, data, shape }) => {
    size += data.byteLength;
    return [name, { dtype: `F${8 * data.BYTES_PER_ELEMENT}`, shape, data_offsets: [size - data.byteLength, size] }];
  });
  const header = new TextEncoder().encode(JSON.stringify(Object.fromEntries([[METADATA, metadata], ...described])));

  let at = 8 + 8 * Math.ceil(header.length / 8);
  const bytes = new Uint8Array(at + size);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(at - 8), true);
  bytes.fill(0x20, 8, at).set(header, 8);
  for (const { data } of entries) {
    bytes.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), at);
    at += data.byteLength;
  }
  return bytes;
}

/** Reads F32 and F64 tensors. `unflattenTree` puts them back in a tree. */
export function loadTensors(file: Uint8Array | ArrayBuffer): {
  tensors: Record<string, Tensor>;
  metadata: Record<string, string>;
} {
  const { tensors, metadata } = readArrays(file);
  const entries = Object.entries(tensors).map(([name, { data, shape }]) => [name, new Tensor(data, shape)]);
  return { tensors: Object.fromEntries(entries), metadata };
}
