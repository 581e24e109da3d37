/** The safetensors format: the header's length in 8 little-endian bytes, the header as JSON, then the numbers. */
import { sizeOf } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import { Tensor } from "./tensor.ts";
import { flattenTree } from "./tree.ts";

const METADATA = "__metadata__";

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const isTextRecord = (value: unknown): value is Record<string, string> =>
  isRecord(value) && Object.values(value).every((text) => typeof text === "string");
const isCounts = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((count) => Number.isSafeInteger(count) && count >= 0);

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

function damaged(problem: string): TempogradError {
  return new TempogradError("bad-file", `This is not a whole safetensors file: ${problem}. Copy or save it again.`);
}

function readHeader(bytes: Uint8Array): { header: Record<string, unknown>; body: Uint8Array } {
  if (bytes.length < 8) throw damaged(`it has only ${bytes.length} bytes`);
  const end = 8 + Number(new DataView(bytes.buffer, bytes.byteOffset).getBigUint64(0, true));
  if (end > bytes.length) throw damaged(`its header would end past its ${bytes.length} bytes`);
  let header: unknown;
  try {
    header = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes.subarray(8, end)));
  } catch {
    throw damaged("its header is not JSON");
  }
  if (!isRecord(header)) throw damaged("its header is not an object");
  return { header, body: bytes.subarray(end) };
}

function readEntry([name, entry]: [string, unknown]) {
  const { dtype, shape, data_offsets: offsets } = Object(entry);
  if (typeof dtype !== "string" || !isCounts(shape) || !isCounts(offsets) || offsets.length !== 2) {
    throw damaged(`${show(name)} lacks a dtype, shape or offsets`);
  }
  if (dtype !== "F32" && dtype !== "F64") {
    throw new TempogradError("bad-file", `The tensor ${show(name)} is ${show(dtype)}. Save it as F32 or F64.`);
  }
  const type = dtype === "F32" ? Float32Array : Float64Array;
  const [begin, end] = offsets;
  if (end - begin !== sizeOf(shape) * type.BYTES_PER_ELEMENT) throw damaged(`${show(name)} does not fit its shape`);
  return { name, type, shape, begin, end };
}

/** Reads F32 and F64 tensors. `unflattenTree` puts them back in a tree. */
export function loadTensors(file: Uint8Array | ArrayBuffer): {
  tensors: Record<string, Tensor>;
  metadata: Record<string, string>;
} {
  const bytes = file instanceof ArrayBuffer ? new Uint8Array(file) : file;
  if (!(bytes instanceof Uint8Array)) {
    throw new TempogradError("bad-file", `Pass the file's bytes as a Uint8Array, not ${show(file)}.`);
  }
  const { header, body } = readHeader(bytes);
  const { [METADATA]: given, ...described } = header;
  const metadata = given ?? {};
  if (!isTextRecord(metadata)) throw damaged("its metadata is not all text");

  const entries = Object.entries(described).map(readEntry);
  let covered = 0;
  for (const { name, begin, end } of entries.toSorted((a, b) => a.begin - b.begin || a.end - b.end)) {
    if (begin !== covered) throw damaged(`${show(name)} overlaps another tensor or follows a gap`);
    covered = end;
  }
  if (covered !== body.length) throw damaged(`its tensors need ${covered} bytes, and it has ${body.length}`);
  const tensors = entries.map(({ name, type, shape, begin, end }) => {
    // A Buffer's slice would share its memory, so copy by constructing.
    const { buffer } = new Uint8Array(body.subarray(begin, end));
    return [name, new Tensor(new type(buffer), shape)];
  });
  return { tensors: Object.fromEntries(tensors), metadata };
}
