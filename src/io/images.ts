import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type * as Jpeg from "jpeg-js";
import type * as Png from "pngjs";
import { TempogradError } from "../errors.ts";
import { checkInteger } from "../options.ts";
import { type StoredArray, toStored } from "./binary.ts";
import { attempt, badFile, placeOf, readBytes } from "./files.ts";

export interface ImageOptions {
  /** [width, height], to which each frame is scaled. Default: as they are, and all alike. */
  readonly resize?: readonly [number, number];
  /** One channel in place of red, green and blue. */
  readonly gray?: boolean;
}

/** Four bytes a pixel: red, green, blue and opacity. */
interface Bitmap {
  readonly width: number;
  readonly height: number;
  readonly data: Uint8Array;
}

/** Hidden files, such as the "._frame1.png" that macOS leaves, are not frames. */
const IMAGE_NAME = /^[^.].*\.(png|jpe?g)$/i;
const PNG_MAGIC = "\x89PNG";
const MOST_MEGAPIXELS = 64;
const MOST_BYTES = 2 ** 31;
/** Deflate shrinks nothing by more than 1,032, and a pixel takes at least one bit. */
const MOST_PIXELS_A_BYTE = 8 * 1032;
const LUMA = [0.299, 0.587, 0.114];

function pngjs(): typeof Png {
  return createRequire(import.meta.url)("pngjs");
}

function decode(path: string): Bitmap {
  const bytes = readBytes(path);
  const maxResolutionInMP = Math.min(MOST_MEGAPIXELS, (MOST_PIXELS_A_BYTE * bytes.length) / 1e6);
  return attempt(path, "It is not a whole PNG or JPEG picture", () => {
    if (bytes.toString("latin1", 0, PNG_MAGIC.length) !== PNG_MAGIC) {
      const jpeg: typeof Jpeg = createRequire(import.meta.url)("jpeg-js");
      return jpeg.decode(bytes, { useTArray: true, maxResolutionInMP, maxMemoryUsageInMB: 2048 });
    }
    const [width, height] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
    if (width * height > 0 && width * height <= 1e6 * maxResolutionInMP) return pngjs().PNG.sync.read(bytes);
    const limit = `which it cannot hold, or over the limit of ${MOST_MEGAPIXELS} million`;
    throw badFile(placeOf(path), `Its header promises ${width} × ${height} pixels, ${limit}.`);
  });
}

/** Each new pixel is the mean of the old ones that it covers, seen against white. */
function resample({ width, height, data }: Bitmap, [rows, columns, channels]: number[], out: Uint8Array): void {
  for (let y = 0, at = 0; y < rows; y++) {
    const [top, bottom] = [(y * height) / rows, ((y + 1) * height) / rows];
    for (let x = 0; x < columns; x++) {
      const [left, right] = [(x * width) / columns, ((x + 1) * width) / columns];
      const scale = 1 / (255 * (bottom - top) * (right - left));
      let [red, green, blue] = [255.5, 255.5, 255.5];
      for (let v = Math.floor(top); v < bottom; v++) {
        const rowShare = scale * (Math.min(v + 1, bottom) - Math.max(v, top));
        for (let u = Math.floor(left); u < right; u++) {
          const i = 4 * (v * width + u);
          const share = rowShare * (Math.min(u + 1, right) - Math.max(u, left)) * data[i + 3];
          red -= share * (255 - data[i]);
          green -= share * (255 - data[i + 1]);
          blue -= share * (255 - data[i + 2]);
        }
      }
      if (channels === 1) out[at++] = LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue;
      else {
        out[at++] = red;
        out[at++] = green;
        out[at++] = blue;
      }
    }
  }
}

/** The paths of a folder's pictures in natural order: frame2 before frame10. */
export function listFrames(folder: string): string[] {
  const names = attempt(folder, "It cannot be read", () => readdirSync(folder)).filter((name) => IMAGE_NAME.test(name));
  if (names.length === 0) throw badFile(placeOf(folder), "The folder has no PNG or JPEG frames.");
  const { compare } = new Intl.Collator("en", { numeric: true });
  names.sort().sort(compare);
  // Times such as 0.25 and 0.5 are in order only as decimals, but "1.10" shows a counter after the point.
  const parts = names.map((name) => /^(\D*)(\d+(?:\.\d+)?)\D*$/.exec(name));
  const areTimes = parts.every((part) => part && part[1] === parts[0]?.[1] && !/\.\d+0$/.test(part[2]));
  const times = new Map(names.map((name, i) => [name, areTimes ? Number(parts[i]?.[2]) : i]));
  return names.sort((a, b) => Number(times.get(a)) - Number(times.get(b))).map((name) => join(folder, name));
}

/** Reads pictures as bytes, [count, height, width, 3] or with `gray` [count, height, width, 1]. */
export function readImages(paths: readonly string[], { resize, gray }: ImageOptions = {}): StoredArray {
  const first = decode(paths[0]);
  const [width, height] = resize ?? [first.width, first.height];
  const shape = [checkInteger("The height", height), checkInteger("The width", width), gray ? 1 : 3];
  const size = height * width * shape[2];
  if (size * paths.length > MOST_BYTES) {
    const need = `${paths.length} frames of ${width} × ${height} need ${size * paths.length} bytes`;
    throw new TempogradError(
      "limit",
      `${placeOf(paths[0])}: ${need}, and the limit is ${MOST_BYTES}. Shrink them with \`resize\`.`,
    );
  }
  const data = new Uint8Array(size * paths.length);
  for (const [t, path] of paths.entries()) {
    const bitmap = t === 0 ? first : decode(path);
    if (!resize && (bitmap.width !== width || bitmap.height !== height)) {
      const cause = `It is ${bitmap.width} × ${bitmap.height}, and the first frame is ${width} × ${height}`;
      throw badFile(placeOf(path), `${cause}. Give them one size with \`resize\`.`);
    }
    resample(bitmap, shape, data.subarray(t * size, (t + 1) * size));
  }
  return toStored({ data, shape: [paths.length, ...shape] });
}

/**
 * A PNG of `pixels`, which are [height, width, 1 or 3] bytes.
 * @internal
 */
export function encodePng(pixels: Uint8Array, [height, width, channels]: readonly number[]): Buffer {
  const colorType = channels === 3 ? 2 : 0;
  const picture = { width, height, data: Buffer.from(pixels) } as Png.PNG;
  return pngjs().PNG.sync.write(picture, { colorType, inputColorType: colorType, inputHasAlpha: false });
}
