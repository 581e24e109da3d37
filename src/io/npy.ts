import { rowMajorStrides, toDense } from "../arrays.ts";
import { show } from "../text.ts";
import { decodeNumbers, isNumberType, type StoredArray, toStored } from "./binary.ts";
import { badFile, placeOf, readBytes } from "./files.ts";

const MAGIC = "\x93NUMPY";
/** NumPy's own bound, which also keeps the patterns below quick. */
const LONGEST_HEADER = 10_000;

/** Reads a NumPy file of booleans, integers or floats, in either byte order and either axis order. */
export function readNpy(path: string): StoredArray {
  const bytes = readBytes(path);
  const place = placeOf(path);
  if (bytes.length < 12 || bytes.toString("latin1", 0, MAGIC.length) !== MAGIC) {
    throw badFile(place, "It is not a .npy file. Write one array with numpy.save.");
  }
  const [start, length] = bytes[6] === 1 ? [10, bytes.readUInt16LE(8)] : [12, bytes.readUInt32LE(8)];
  const text = bytes.toString("latin1", start, start + Math.min(length, LONGEST_HEADER));
  const field = (name: string, value: string): string | undefined =>
    new RegExp(`['"]${name}['"] *: *${value}`).exec(text)?.[1];
  const descr = field("descr", `['"]?([^'",]*)`);
  const order = field("fortran_order", "(True|False)");
  const extents = field("shape", String.raw`\(([\dL, ]*)\)`);
  if (descr === undefined || order === undefined || extents === undefined) {
    throw badFile(place, "Its header is damaged. Save or copy the file again.");
  }
  const type = descr.replace(/^[<>|=]/, "");
  if (!isNumberType(type)) {
    const found = descr.startsWith("[") ? "records" : `dtype ${show(descr)}`;
    throw badFile(place, `It holds ${found}, not plain real numbers. Convert it with .astype("float32").`);
  }
  const shape = (extents.match(/\d+/g) ?? []).map(Number);
  const byteOrder = descr.startsWith(">") ? "BE" : "LE";
  const data = decodeNumbers(path, { type, byteOrder, shape }, bytes.subarray(start + length));
  if (order === "False") return toStored({ data, shape });
  return toStored(toDense({ data, shape, stride: rowMajorStrides(shape.toReversed()).reverse() }, place));
}
