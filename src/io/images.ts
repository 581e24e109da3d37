import { readdirSync } from "node:fs";
import { extname, join } from "node:path";
import type Exif from "exif-reader";
import type * as Jpeg from "jpeg-js";
import type * as Png from "pngjs";
import { TempogradError } from "../errors.ts";
import { checkInteger } from "../options.ts";
import { show } from "../text.ts";
import { GREATEST_RATIO, type StoredArray, toStored } from "./binary.ts";
import { attempt, badFile, MOST_BYTES, placeOf, readBytes, requireLazily } from "./files.ts";
import type { Note } from "./series.ts";

export interface ImageOptions {
  /** [width, height], to which each frame is scaled. Default: as they are, and all alike. */
  readonly resize?: readonly [number, number];
  /** One channel in place of red, green and blue. */
  readonly gray?: boolean;
}

/** Four numbers a pixel: red, green, blue and opacity. */
interface Bitmap {
  readonly width: number;
  readonly height: number;
  readonly data: Uint8Array | Uint16Array;
}

type Pixels = Uint8Array | Float32Array;

export const PICTURE_EXTENSIONS = [".png", ".jpg", ".jpeg", ".jpe", ".jfif"];
const OTHER_PICTURES = /\.(bmp|gif|tiff?|webp|hei[cf]|avif|jxl|jp2|p[bgpn]m|tga|exr|dng|dcm|png\.gz|jpe?g\.gz)$/i;
/** What systems leave in folders by themselves. */
const LITTER = /^(\._.*|\.DS_Store|Thumbs\.db|desktop\.ini)$/i;
const PNG_MAGIC = "\x89PNG";
const MOST_MEGAPIXELS = 64;
/** A pixel takes at least one bit. */
const MOST_PIXELS_A_BYTE = 8 * GREATEST_RATIO;
const LUMA = [0.299, 0.587, 0.114];

function pngjs(): typeof Png {
  return requireLazily("pngjs");
}

/** The picture as a viewer shows it. Of EXIF's eight orientations, the last four swap the axes. */
function upright(bitmap: Bitmap, exif?: Buffer): Bitmap {
  let orientation = 1;
  try {
    if (exif) orientation = requireLazily<typeof Exif>("exif-reader")(exif).Image?.Orientation ?? 1;
  } catch {
    // Viewers, too, show a picture with damaged EXIF as it is stored.
  }
  if (!(orientation >= 2 && orientation <= 8)) return bitmap;
  const swaps = orientation > 4;
  const [flipsX, flipsY] = [[2, 3, 7, 8].includes(orientation), [3, 4, 6, 7].includes(orientation)];
  const [width, height] = swaps ? [bitmap.height, bitmap.width] : [bitmap.width, bitmap.height];
  const data = bitmap.data.map(() => 0);
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const u = swaps ? y : x;
      const v = swaps ? x : y;
      const from = 4 * ((flipsY ? bitmap.height - 1 - v : v) * bitmap.width + (flipsX ? bitmap.width - 1 - u : u));
      for (let c = 0; c < 4; c++) data[at++] = bitmap.data[from + c];
    }
  }
  return { width, height, data };
}

function decodePng(path: string, bytes: Buffer, mostPixels: number): Bitmap {
  const [width, height] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
  if (width * height === 0 || width * height > mostPixels) {
    const limit = `which it cannot hold, or over the limit of ${MOST_MEGAPIXELS} million`;
    throw badFile(placeOf(path), `Its header promises ${width} × ${height} pixels, ${limit}.`);
  }
  const chunks = new Map<string, Buffer>();
  let end = 8;
  while (!chunks.has("IEND")) {
    const length = bytes.readUInt32BE(end);
    chunks.set(bytes.toString("latin1", end + 4, end + 8), bytes.subarray(end + 8, end + 8 + length));
    end += length + 12;
  }
  if (chunks.has("acTL")) throw badFile(placeOf(path), "It is an animation. Save each of its frames as a file.");
  const { data } = pngjs().PNG.sync.read(bytes.subarray(0, end), { skipRescale: bytes[24] === 16 });
  return upright({ width, height, data }, chunks.get("eXIf"));
}

function decodeJpeg(bytes: Buffer, mostPixels: number): Bitmap {
  const segments: [marker: number, body: Buffer][] = [];
  for (let at = 2; bytes[at] === 0xff && bytes[at + 1] !== 0xda; ) {
    const length = bytes[at + 1] === 0xff ? -1 : bytes.readUInt16BE(at + 2);
    segments.push([bytes[at + 1], bytes.subarray(at + 4, at + 2 + length)]);
    at += 2 + length;
  }
  const find = (markers: number[], tag = ""): Buffer | undefined =>
    segments.find(([marker, body]) => markers.includes(marker) && body.toString("latin1", 0, tag.length) === tag)?.[1];
  const [frame, adobe] = [find([0xc0, 0xc1, 0xc2]), find([0xee], "Adobe")];
  // As libjpeg decides: JFIF means YCbCr, then Adobe's marker has its say, and then the components' names.
  const isNamedRgb = frame && String.fromCharCode(frame[6], frame[9], frame[12]) === "RGB";
  const isRgb = frame?.[5] === 3 && !find([0xe0], "JFIF") && (adobe ? adobe[11] === 0 : isNamedRgb);
  const bitmap = requireLazily<typeof Jpeg>("jpeg-js").decode(bytes, {
    useTArray: true,
    colorTransform: isRgb ? false : undefined,
    maxResolutionInMP: mostPixels / 1e6,
    maxMemoryUsageInMB: 2048,
  });
  return upright(bitmap, find([0xe1], "Exif"));
}

function decode(path: string): Bitmap {
  const bytes = readBytes(path);
  const mostPixels = Math.min(1e6 * MOST_MEGAPIXELS, MOST_PIXELS_A_BYTE * bytes.length);
  const isPng = bytes.toString("latin1", 0, PNG_MAGIC.length) === PNG_MAGIC;
  return attempt(path, "It is not a whole PNG or JPEG picture", () =>
    isPng ? decodePng(path, bytes, mostPixels) : decodeJpeg(bytes, mostPixels),
  );
}

/** Each new pixel is the mean of the old ones that it covers, seen against white, from 0 to 255. */
function resample({ width, height, data }: Bitmap, [rows, columns, channels]: number[], out: Pixels): void {
  const full = data instanceof Uint16Array ? 65535 : 255;
  // Bytes are rounded down as they are stored.
  const white = out instanceof Uint8Array ? 255.5 : 255;
  for (let y = 0, at = 0; y < rows; y++) {
    const [top, bottom] = [(y * height) / rows, ((y + 1) * height) / rows];
    for (let x = 0; x < columns; x++) {
      const [left, right] = [(x * width) / columns, ((x + 1) * width) / columns];
      const scale = 255 / (full * full * (bottom - top) * (right - left));
      let [red, green, blue] = [white, white, white];
      for (let v = Math.floor(top); v < bottom; v++) {
        const rowShare = scale * (Math.min(v + 1, bottom) - Math.max(v, top));
        for (let u = Math.floor(left); u < right; u++) {
          const i = 4 * (v * width + u);
          const share = rowShare * (Math.min(u + 1, right) - Math.max(u, left)) * data[i + 3];
          red -= share * (full - data[i]);
          green -= share * (full - data[i + 1]);
          blue -= share * (full - data[i + 2]);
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

/** The names in a folder, in natural order: frame2 before frame10. */
export function listFolder(folder: string): string[] {
  const names = attempt(folder, "It cannot be read", () => readdirSync(folder)).filter((name) => !LITTER.test(name));
  return names.sort().sort(new Intl.Collator("en", { numeric: true }).compare);
}

export function isPicture(name: string): boolean {
  return PICTURE_EXTENSIONS.includes(extname(name).toLowerCase()) && !name.startsWith(".");
}

/** The paths of a folder's pictures, in order. */
export function listFrames(folder: string, note: Note): string[] {
  const all = listFolder(folder);
  const [names, others] = [all.filter(isPicture), all.filter((name) => !isPicture(name))];
  const unread = others.find((name) => OTHER_PICTURES.test(name));
  if (unread) throw badFile(placeOf(folder), `${show(unread)} is not PNG or JPEG. Convert it, or move it out.`);
  if (names.length === 0) throw badFile(placeOf(folder), "The folder has no PNG or JPEG frames.");
  if (others.length > 0) {
    note(`Passed over, as no frames: ${others.slice(0, 3).map(show).join(", ")} (${others.length} in all).`);
  }
  // Times such as 0.25 and 0.5 are in order only as decimals, but "1.10" shows a counter after the point.
  const parts = names.map((name) => /^(\D*)(\d+(?:\.\d+)?)\D*$/.exec(name));
  const areTimes = parts.every((part) => part && part[1] === parts[0]?.[1] && !/\.\d+0$/.test(part[2]));
  const times = new Map(names.map((name, i) => [name, areTimes ? Number(parts[i]?.[2]) : i]));
  return names.sort((a, b) => Number(times.get(a)) - Number(times.get(b))).map((name) => join(folder, name));
}

/**
 * Reads pictures as [count, height, width, 3], or with `gray` [count, height, width, 1]. They are bytes or, if one has 16
 * bits, floats on the same scale, so that a model reads both depths alike.
 */
export function readImages(paths: readonly string[], { resize, gray }: ImageOptions = {}): StoredArray {
  const first = decode(paths[0]);
  const [width, height] = resize ?? [first.width, first.height];
  const shape = [checkInteger("The height", height), checkInteger("The width", width), gray ? 1 : 3];
  const size = height * width * shape[2];
  const allocate = (kind: typeof Uint8Array | typeof Float32Array): Pixels => {
    const bytes = size * paths.length * kind.BYTES_PER_ELEMENT;
    if (bytes <= MOST_BYTES) return new kind(size * paths.length);
    const need = `${paths.length} frames of ${width} × ${height} need ${bytes} bytes, and the limit is 2 GB.`;
    throw new TempogradError("limit", `${placeOf(paths[0])}: ${need}`, { advice: "Shrink them with `resize`." });
  };
  let data = allocate(Uint8Array);
  for (const [t, path] of paths.entries()) {
    const bitmap = t === 0 ? first : decode(path);
    if (!resize && (bitmap.width !== width || bitmap.height !== height)) {
      const cause = `It is ${bitmap.width} × ${bitmap.height}, and the first frame is ${width} × ${height}`;
      throw badFile(placeOf(path), `${cause}.`, "Give them one size with `resize`.");
    }
    if (bitmap.data instanceof Uint16Array && data instanceof Uint8Array) {
      const earlier = data.subarray(0, t * size);
      data = allocate(Float32Array);
      data.set(earlier);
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
