import { constants, gunzipSync } from "node:zlib";
import { byteLengthOf, decodeNumbers, type Header, type NumberType, type StoredArray, toStored } from "./binary.ts";
import { attempt, badFile, placeOf, readBytes } from "./files.ts";

const TYPES: Record<number, NumberType | undefined> = { 8: "u1", 9: "i1", 11: "i2", 12: "i4", 13: "f4", 14: "f8" };
const GZIP_MAGIC = 0x1f8b;
/** Enough of a gzip file to hold its own header and the IDX header. */
const GZIP_OPENING = 4096;
/** Deflate shrinks nothing by more than this. */
const GREATEST_RATIO = 1032;
const MOST_BYTES = 2 ** 31;

function readHeader(path: string, bytes: Buffer): Header & { readonly start: number } {
  const type = TYPES[bytes[2]];
  const start = 4 + 4 * bytes[3];
  if (type === undefined || bytes.readUInt16BE() !== 0 || !(bytes.length >= start)) {
    throw badFile(placeOf(path), "It is not an IDX file. Use .npy, .csv, IDX, or a folder of PNG or JPEG frames.");
  }
  const shape = Array.from({ length: bytes[3] }, (_, axis) => bytes.readUInt32BE(4 + 4 * axis));
  return { type, byteOrder: "BE", shape, start };
}

/** Unpacks no more than the header promises, and nothing if the file is too small to keep that promise. */
function unpack(path: string, packed: Buffer): Buffer {
  const header = readHeader(
    path,
    gunzipSync(packed.subarray(0, GZIP_OPENING), { finishFlush: constants.Z_SYNC_FLUSH }),
  );
  const length = header.start + byteLengthOf(header);
  const most = Math.min(GREATEST_RATIO * packed.length, MOST_BYTES);
  if (length <= most) return gunzipSync(packed, { maxOutputLength: length });
  throw badFile(placeOf(path), `Its header promises ${length} bytes, and it can hold at most ${most}.`);
}

/** Reads an IDX file, as MNIST comes in, gzipped or not. */
export function readIdx(path: string): StoredArray {
  let bytes = readBytes(path);
  if (bytes.length > 1 && bytes.readUInt16BE() === GZIP_MAGIC) {
    bytes = attempt(path, "It cannot be unpacked", () => unpack(path, bytes));
  }
  const header = readHeader(path, bytes);
  return toStored({ data: decodeNumbers(path, header, bytes.subarray(header.start)), shape: header.shape });
}
