import { endianness } from "node:os";
import ndarray, { type NdArray } from "ndarray";
import { type Dense, showShape, sizeOf } from "../arrays.ts";
import { badFile, placeOf } from "./files.ts";

/** A row-major array from a file, in the file's own number type where JavaScript has it. */
export type StoredArray = NdArray<Dense["data"]>;

/** NumPy's names for number types: a kind, and a size in bytes. */
const ARRAYS = {
  b1: Uint8Array,
  u1: Uint8Array,
  i1: Int8Array,
  u2: Uint16Array,
  i2: Int16Array,
  u4: Uint32Array,
  i4: Int32Array,
  u8: BigUint64Array,
  i8: BigInt64Array,
  f2: Uint16Array,
  f4: Float32Array,
  f8: Float64Array,
};
export type NumberType = keyof typeof ARRAYS;

export interface Header {
  readonly type: NumberType;
  readonly byteOrder: "LE" | "BE";
  readonly shape: readonly number[];
}

const MOST_AXES = 8;
/** Deflate shrinks nothing by more than this. */
export const GREATEST_RATIO = 1032;

export function isNumberType(name: string): name is NumberType {
  return Object.hasOwn(ARRAYS, name);
}

export function byteLengthOf({ type, shape }: Header): number {
  return sizeOf(shape) * ARRAYS[type].BYTES_PER_ELEMENT;
}

function fromHalf(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const sign = bits >> 15 ? -1 : 1;
  if (exponent === 31) return fraction ? Number.NaN : sign * Infinity;
  return (sign * (exponent ? (1024 + fraction) * (1 << (exponent - 1)) : fraction)) / 2 ** 24;
}

/**
 * The numbers in `body`, which must be exactly as many as the header promises. It may reuse and change `body`.
 * @internal
 */
export function decodeNumbers(path: string, header: Header, body: Buffer): Dense["data"] {
  const { type, byteOrder, shape } = header;
  if (shape.length === 0 || shape.length > MOST_AXES) {
    throw badFile(placeOf(path), `It has ${shape.length} axes. Save an array of 1 to ${MOST_AXES}, with steps first.`);
  }
  if (sizeOf(shape) === 0) throw badFile(placeOf(path), `It is empty: its shape is ${showShape(shape)}.`);
  if (byteLengthOf(header) !== body.length) {
    const promise = `Its header promises ${showShape(shape)}, which takes ${byteLengthOf(header)} bytes`;
    throw badFile(placeOf(path), `${promise}, but it holds ${body.length}. Save or copy the file again.`);
  }
  const size = ARRAYS[type].BYTES_PER_ELEMENT;
  const bytes = body.byteOffset % size === 0 ? body : Buffer.from(new Uint8Array(body).buffer);
  if (size > 1 && byteOrder !== endianness()) bytes[size === 2 ? "swap16" : size === 4 ? "swap32" : "swap64"]();
  const stored = new ARRAYS[type](bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.length / size);
  if (stored instanceof BigInt64Array || stored instanceof BigUint64Array) {
    return new Float64Array(stored.length).map((_, i) => Number(stored[i]));
  }
  return type === "f2" ? new Float32Array(stored.length).map((_, i) => fromHalf(stored[i])) : stored;
}

export function toStored({ data, shape }: Dense): StoredArray {
  return ndarray(data, [...shape]);
}
