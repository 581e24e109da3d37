/** Reads safetensors files as plain arrays, so that a program that only runs models needs no `Tensor`. */
import { type Floats, sizeOf } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";

export const METADATA = "__metadata__";

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
export const isTextRecord = (value: unknown): value is Record<string, string> =>
  isRecord(value) && Object.values(value).every((text) => typeof text === "string");
const isCounts = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((count) => Number.isSafeInteger(count) && count >= 0);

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

export function readArrays(file: Uint8Array | ArrayBuffer): {
  tensors: Record<string, Floats>;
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
    return [name, { data: new type(buffer), shape }];
  });
  return { tensors: Object.fromEntries(tensors), metadata };
}
