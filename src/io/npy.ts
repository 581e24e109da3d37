import { unzipSync } from "fflate";
import { rowMajorStrides, toDense } from "../arrays.ts";
import { show, suggest } from "../text.ts";
import { decodeNumbers, GREATEST_RATIO, isNumberType, type StoredArray, toStored } from "./binary.ts";
import { attempt, badFile, MOST_BYTES, placeOf, readBytes, readUnpacked, tooLarge } from "./files.ts";

const MAGIC = "\x93NUMPY";
/** NumPy's own bound, which also keeps the patterns below quick. */
const LONGEST_HEADER = 10_000;

function decodeNpy(path: string, bytes: Buffer): StoredArray {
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

/** Reads a NumPy file of booleans, integers or floats, in either byte order and either axis order. */
export function readNpy(path: string): StoredArray {
  return decodeNpy(path, readUnpacked(path));
}

/** Reads the array called `name` from what numpy.savez wrote, or its only array. */
export function readNpz(path: string, name?: string): StoredArray {
  const bytes = readBytes(path);
  const unzip = (accepts: (member: string, size: number) => boolean): Uint8Array[] =>
    attempt(path, "It is not a whole .npz file", () =>
      Object.values(unzipSync(bytes, { filter: (member) => accepts(member.name, member.originalSize) })),
    );
  const sizes = new Map<string, number>();
  unzip((member, size) => member.endsWith(".npy") && !sizes.set(member.slice(0, -4), size));
  const names = [...sizes.keys()];
  if (names.length === 0) throw badFile(placeOf(path), "It holds no arrays. Write it with numpy.savez.");
  const chosen = names.length === 1 ? names[0] : name;
  const size = sizes.get(chosen ?? "");
  if (size === undefined) {
    const cause = name === undefined ? "It holds several arrays." : `It has no array ${show(name)}.`;
    throw badFile(placeOf(path), `${cause} ${suggest(name ?? "", names)}`, "Name the recording's with `array`.");
  }
  if (size > GREATEST_RATIO * bytes.length)
    throw badFile(placeOf(path), `It promises ${size} bytes, which it cannot hold.`);
  if (size > MOST_BYTES) throw tooLarge(path, `unpacks to ${size} bytes`, "2 GB");
  const [{ buffer, byteOffset, length }] = unzip((member) => member === `${chosen}.npy`);
  return decodeNpy(path, Buffer.from(buffer, byteOffset, length));
}

/** An array that was saved with its steps last, with them first. */
export function transposed(path: string, { data, shape }: StoredArray): StoredArray {
  const rotate = (list: number[]): number[] => [...list.slice(-1), ...list.slice(0, -1)];
  return toStored(toDense({ data, shape: rotate(shape), stride: rotate(rowMajorStrides(shape)) }, placeOf(path)));
}
