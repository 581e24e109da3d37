import crc32 from "crc-32";
import type { Dense } from "../../arrays.ts";
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { TempogradError } from "../../errors.ts";
import type { Pause } from "../../event-loop.ts";
import { Random } from "../../random.ts";
import { someOf } from "../../statistics.ts";
import { embed, fitSketch } from "../features/embedding.ts";
import type { Framing } from "../features/framing.ts";
import type { Gaps } from "../features/gaps.ts";
import type { Matrix } from "../features/matrix.ts";
import { type Example, type Examples, type Reader, type Recording, readExamples } from "./examples.ts";
import type { Extent } from "./spans.ts";
import type { Statement } from "./statements.ts";

/** The examples of one call to `learn`, checked and framed. */
export interface Dataset {
  readonly vocabulary: ResolvedVocabulary;
  readonly framing: Framing;
  readonly rowShape: readonly number[];
  readonly frameShape: readonly number[];
  readonly recordings: readonly Recording[];
  readonly validation?: readonly Recording[];
  /** Evenly spaced frames, before scaling. */
  readonly sample: readonly Dense["data"][];
  /** The CRC-32 of every frame, if it was asked for. */
  readonly checksum: number;
}

/** A statement, and the recording that it is about. */
export interface Claimed extends Statement {
  readonly recording: Recording;
}

/** The sample has about this many numbers, and at least this many frames. */
const SAMPLE_NUMBERS = 2 ** 19;
const SAMPLE_FRAMES = 128;
const SKETCHED_EXCERPTS = 48;
/** Of a longer excerpt, only so many of its last frames are sketched. */
const SKETCHED_FRAMES = 2 ** 17;

export async function readDataset(
  examples: readonly Example[],
  held: Examples | undefined,
  settings: Pick<Reader, "vocabulary" | "framing" | "rowShape" | "allowsBare"> & { readonly hashes: boolean },
  pause: Pause,
): Promise<Dataset> {
  const sample: Dense["data"][] = [];
  const random = new Random(0);
  let frameShape: readonly number[] = [];
  let checksum = 0;
  const hash = ({ data, gaps }: Dense & Gaps): Promise<void> => {
    if (settings.hashes) checksum = crc32.buf(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), checksum);
    if (gaps) checksum = crc32.str(`${gaps}`, checksum);
    return pause();
  };
  const reader: Reader = {
    ...settings,
    isForTraining: true,
    visit(frames) {
      frameShape = frames.shape.slice(1);
      sampleFrames(frames, 1 / examples.length, random, sample);
      return hash(frames);
    },
  };
  const recordings = await readExamples(examples, "example", reader);
  const validation = held && (await readExamples(held, "validation example", { ...reader, visit: hash }));
  for (const all of [recordings, validation]) {
    if (!settings.allowsBare && all?.every(({ statements, labels }) => statements.length + labels.length === 0)) {
      throw new TempogradError("empty", "Every label is null. Label at least one frame.");
    }
  }
  const { vocabulary, framing } = settings;
  const rowShape = reader.rowShape as number[];
  return { vocabulary, framing, rowShape, frameShape, recordings, validation, sample, checksum };
}

export function claimsIn(recordings: readonly Recording[]): Claimed[] {
  return recordings.flatMap((recording) => recording.statements.map((statement) => ({ ...statement, recording })));
}

/** Some of the excerpts' frames, as [frames, width] each, in which distance says how alike two frames are. */
export async function sketchesOf(
  { framing, sample }: Dataset,
  excerpts: readonly (Extent & { readonly recording: Recording })[],
): Promise<Matrix[]> {
  const embedding = fitSketch(framing, sample);
  const sketches: Matrix[] = [];
  for (const { recording, start, end } of someOf(excerpts, SKETCHED_EXCERPTS)) {
    const { data, shape } = await recording.load();
    const [size, length] = [data.length / shape[0], Math.min(end - start, SKETCHED_FRAMES)];
    const last = { data: data.subarray((end - length) * size, end * size), shape: [length, size] };
    sketches.push(embed(embedding, framing, last));
  }
  return sketches;
}

/** Adds copies of evenly spaced frames to `sample`, so as to fill `share` of it. */
function sampleFrames({ data, shape }: Dense, share: number, random: Random, sample: Dense["data"][]): void {
  const [length] = shape;
  const size = data.length / length;
  const spacing = Math.max(1, length / (share * Math.max(SAMPLE_FRAMES, SAMPLE_NUMBERS / size)));
  for (let at = sample.length ? random.uniform() * spacing : 0; at < length; at += spacing) {
    sample.push(data.slice(Math.floor(at) * size, Math.floor(at + 1) * size));
  }
}
