import { constants, gunzipSync } from "node:zlib";
import {
  byteLengthOf,
  decodeNumbers,
  GREATEST_RATIO,
  type Header,
  type NumberType,
  type StoredArray,
  toStored,
} from "./binary.ts";
import { attempt, badFile, blocksOf, MOST_BYTES, placeOf, readBytes } from "./files.ts";

const TYPES: Record<number, NumberType | undefined> = { 8: "u1", 9: "i1", 11: "i2", 12: "i4", 13: "f4", 14: "f8" };
const GZIP_MAGIC = 0x1f8b;
/** Enough of a gzip file to hold its own header and the IDX header. */
const GZIP_OPENING = 4096;

function isPacked(bytes: Buffer): boolean {
  return bytes.length > 1 && bytes.readUInt16BE() === GZIP_MAGIC;
}

function unpackOpening(packed: Buffer): Buffer {
  return gunzipSync(packed.subarray(0, GZIP_OPENING), { finishFlush: constants.Z_SYNC_FLUSH });
}

function startsAsIdx(bytes: Buffer): boolean {
  return TYPES[bytes[2]] !== undefined && bytes.readUInt16BE() === 0;
}

/** IDX files have no extension of their own, so they are known by their first bytes. */
export function isIdx(path: string): boolean {
  const [bytes = Buffer.alloc(0)] = blocksOf(path);
  return startsAsIdx(isPacked(bytes) ? attempt(path, "It cannot be unpacked", () => unpackOpening(bytes)) : bytes);
}

function readHeader(path: string, bytes: Buffer): Header & { readonly start: number } {
  const type = TYPES[bytes[2]];
  const start = 4 + 4 * bytes[3];
  if (type === undefined || !startsAsIdx(bytes) || !(bytes.length >= start)) {
    throw badFile(placeOf(path), "It is not an IDX file.");
  }
  const shape = Array.from({ length: bytes[3] }, (_, axis) => bytes.readUInt32BE(4 + 4 * axis));
  return { type, byteOrder: "BE", shape, start };
}

/** Unpacks no more than the header promises, and nothing if the file is too small to keep that promise. */
function unpack(path: string, packed: Buffer): Buffer {
  const header = readHeader(path, unpackOpening(packed));
  const length = header.start + byteLengthOf(header);
  const most = Math.min(GREATEST_RATIO * packed.length, MOST_BYTES);
  if (length <= most) return gunzipSync(packed, { maxOutputLength: length });
  throw badFile(placeOf(path), `Its header promises ${length} bytes, and it can hold at most ${most}.`);
}

/** Reads an IDX file, as MNIST comes in, gzipped or not. */
export function readIdx(path: string): StoredArray {
  let bytes = readBytes(path);
  if (isPacked(bytes)) {
    bytes = attempt(path, "It cannot be unpacked", () => unpack(path, bytes));
  }
  const header = readHeader(path, bytes);
  return toStored({ data: decodeNumbers(path, header, bytes.subarray(header.start)), shape: header.shape });
}
