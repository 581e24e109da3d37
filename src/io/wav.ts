import { decodeNumbers, toStored } from "./binary.ts";
import { badFile, placeOf, readUnpacked } from "./files.ts";
import type { Note, Series } from "./series.ts";

const [INTEGER, FLOAT, EXTENSIBLE] = [1, 3, 0xfffe];
/** What a recorder that cannot seek back gives as the length of its samples. */
const UNKNOWN_LENGTHS = [0, 0x7ffff000, 0x7fffffff, 0x80000000, 0xffffffff];

/** Integer samples of `size` bytes, scaled to [−1, 1). Only single bytes are unsigned. */
function scaleIntegers(body: Buffer, size: number, isBig: boolean): Float32Array {
  const samples = new Float32Array(body.length / size);
  // The four highest bytes hold more than a float keeps.
  const kept = Math.min(size, 4);
  const scale = 2 ** (1 - 8 * kept);
  for (let i = 0; i < samples.length; i++) {
    const value =
      size === 1 ? body[i] - 128 : isBig ? body.readIntBE(i * size, kept) : body.readIntLE((i + 1) * size - kept, kept);
    samples[i] = value * scale;
  }
  return samples;
}

/** Reads a WAV file of integers or floats, as [samples, channels]. */
export function readWav(path: string, note: Note): Series {
  const [bytes, place] = [readUnpacked(path), placeOf(path)];
  const tagAt = (at: number): string => bytes.toString("latin1", at, at + 4);
  if (!["RIFF", "RIFX", "RF64"].includes(tagAt(0)) || tagAt(8) !== "WAVE") {
    throw badFile(place, "It is not a WAV file. Export it as WAV, with 16-bit or float samples.");
  }
  const isBig = tagAt(0) === "RIFX";
  const integerAt = (at: number, size: number): number =>
    at + size > bytes.length ? 0 : bytes[isBig ? "readUIntBE" : "readUIntLE"](at, size);
  const chunks = new Map<string, number>();
  for (let at = 12; at + 8 <= bytes.length && !chunks.has("data"); ) {
    chunks.set(tagAt(at), at + 8);
    at += 8 + 2 * Math.ceil(integerAt(at + 4, 4) / 2);
  }
  const [format, start, large] = ["fmt ", "data", "ds64"].map((tag) => chunks.get(tag));
  const damaged = "Its header is damaged. Save or copy the file again.";
  if (format === undefined || start === undefined) throw badFile(place, damaged);
  // Big-endian writers disagree on whether the extended coding has two bytes or four.
  const coding =
    integerAt(format, 2) === EXTENSIBLE ? integerAt(format + 24, 2) || integerAt(format + 24, 4) : integerAt(format, 2);
  const [channels, rate, rowSize] = [integerAt(format + 2, 2), integerAt(format + 4, 4), integerAt(format + 12, 2)];
  if (coding !== INTEGER && coding !== FLOAT) {
    throw badFile(place, `Its sound is compressed (format ${coding}). Export it with 16-bit or float samples.`);
  }
  const size = rowSize / channels;
  if (rate === 0 || !(coding === FLOAT ? [4, 8] : [1, 2, 3, 4, 5, 6, 7, 8]).includes(size))
    throw badFile(place, damaged);

  const [promised, held] = [large ? integerAt(large + 8, 4) : integerAt(start - 4, 4), bytes.length - start];
  const isOpenEnded = UNKNOWN_LENGTHS.includes(promised) && integerAt(4, 4) + 8 !== bytes.length;
  if (promised > held && !isOpenEnded) note(`It is cut short: ${held} of its ${promised} bytes of sound are there.`);
  const shape = [Math.floor((isOpenEnded ? held : Math.min(promised, held)) / rowSize), channels];
  if (shape[0] === 0) throw badFile(place, "It is empty.");
  const body = bytes.subarray(start, start + shape[0] * rowSize);
  const header = { type: size === 4 ? "f4" : "f8", byteOrder: isBig ? "BE" : "LE", shape } as const;
  const data = coding === FLOAT ? decodeNumbers(path, header, body) : scaleIntegers(body, size, isBig);
  return { frames: toStored({ data, shape }), rate, audio: true };
}
