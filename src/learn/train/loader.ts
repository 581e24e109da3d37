import { type Dense, sizeOf } from "../../arrays.ts";
import { gather, type Tensor } from "../../autodiff/index.ts";
import type { Random } from "../../random.ts";
import { sumOf } from "../../statistics.ts";
import type { Recording } from "../data/examples.ts";
import type { Extent } from "../data/spans.ts";
import type { Matrix } from "../features/matrix.ts";
import { prepare } from "../features/preprocessor.ts";
import { type Design, logitsOf } from "../model/design.ts";

/** Frames [start, end) of a recording. */
export interface Excerpt extends Extent {
  readonly recording: Recording;
}

/** From weights to the logits of some excerpts' frames, back to back, with dropout if `random` is given. */
export type Forward = (weights: unknown, random?: Random) => Tensor;

/** Scaled frames are kept up to this many numbers (128 MiB), and beyond it are scaled again each time. */
const KEPT_NUMBERS = 2 ** 25;
/** A GPU keeps a data set of up to this many numbers (256 MiB). */
const HELD_NUMBERS = 2 ** 26;

/** Every frame, scaled and on a device, and the row at which each recording begins. */
export interface Held {
  readonly frames: Tensor;
  readonly firsts: ReadonlyMap<Source, number>;
}

/** Stands for a recording's frames, whatever is claimed about them. */
type Source = Recording["load"];

/** Serves excerpts of recordings to a network. */
export class Loader {
  readonly #design: Design;
  readonly #recordings: readonly Recording[];
  readonly #kept = new Map<Source, Float32Array>();
  #room = KEPT_NUMBERS;
  #buffer = new Float32Array(0);

  constructor(design: Design, recordings: readonly Recording[]) {
    [this.#design, this.#recordings] = [design, recordings];
  }

  /** Copies all the frames to a device, so that no step has to, unless they are lazy or too many. */
  async hold(device: { hold(x: Matrix): Tensor }): Promise<Held | undefined> {
    const { preprocessor, architecture } = this.#design;
    const firsts = new Map<Source, number>();
    let count = 0;
    for (const { load, length } of this.#recordings) {
      firsts.set(load, count);
      count += length;
    }
    // Unscaled frames may be positions for an embedding layer, which reads them on the host.
    if (!architecture && !preprocessor.scaling) return undefined;
    if (this.#recordings.some(({ lazy }) => lazy) || count * sizeOf(preprocessor.frameShape) > HELD_NUMBERS)
      return undefined;
    const whole = this.#recordings.map((recording) => ({ recording, start: 0, end: recording.length }));
    const frames = device.hold(this.#copy(whole, await this.#fetch(whole)));
    this.#buffer = new Float32Array(0);
    return { frames, firsts };
  }

  /** What it gives is valid until the next call. */
  async load(excerpts: readonly Excerpt[], held?: Held): Promise<Forward> {
    const design = this.#design;
    const { context } = design.network;
    const { stretches, rows } =
      context === undefined ? { stretches: excerpts } : withContext(excerpts.flatMap(cutAtGaps), context);
    const lengths = stretches.map(({ start, end }) => end - start);
    const copied = held ? undefined : this.#copy(stretches, await this.#fetch(stretches));
    return (weights, random) => {
      const frames = copied ?? gatherFrom(held as Held, stretches);
      const logits = logitsOf(design, weights, { frames, lengths }, random);
      return rows ? gather(logits, rows) : logits;
    };
  }

  /** The frames, before scaling, of the stretches' recordings that are not kept yet. */
  async #fetch(stretches: readonly Excerpt[]): Promise<Map<Source, Dense>> {
    const needed = new Set<Source>();
    for (const { recording } of stretches) if (!this.#kept.has(recording.load)) needed.add(recording.load);
    const sources = [...needed];
    const loaded = await Promise.all(sources.map((load) => load()));
    return new Map(sources.map((load, i) => [load, loaded[i]]));
  }

  /** A recording's scaled frames, which are kept from now on if there is room. */
  #keep({ lazy, load }: Recording, frames: Dense): Float32Array | undefined {
    if (lazy || frames.data.length > this.#room) return undefined;
    this.#room -= frames.data.length;
    const { data } = prepare(this.#design.preprocessor, frames);
    this.#kept.set(load, data);
    return data;
  }

  #copy(stretches: readonly Excerpt[], fetched: ReadonlyMap<Source, Dense>): Matrix {
    const { preprocessor } = this.#design;
    const size = sizeOf(preprocessor.frameShape);
    const count = sumOf(stretches.map(({ start, end }) => end - start));
    if (this.#buffer.length < count * size) this.#buffer = new Float32Array(count * size);
    let filled = 0;
    for (const { recording, start, end } of stretches) {
      const frames = fetched.get(recording.load) as Dense;
      const kept = this.#kept.get(recording.load) ?? this.#keep(recording, frames);
      if (kept) this.#buffer.set(kept.subarray(start * size, end * size), filled);
      else prepare(preprocessor, frames, start, end - start, this.#buffer.subarray(filled));
      filled += (end - start) * size;
    }
    return { data: this.#buffer.subarray(0, filled), shape: [count, ...preprocessor.frameShape] };
  }
}

function gatherFrom({ frames, firsts }: Held, stretches: readonly Excerpt[]): Tensor {
  const rows = new Int32Array(sumOf(stretches.map(({ start, end }) => end - start)));
  let filled = 0;
  for (const { recording, start, end } of stretches) {
    const first = firsts.get(recording.load) as number;
    for (let t = start; t < end; t++) rows[filled++] = first + t;
  }
  return gather(frames, rows);
}

/** The parts of an excerpt between gaps, each with the frames that its context may reach. */
function cutAtGaps({ recording, start, end }: Excerpt): (Excerpt & { readonly reach: Extent })[] {
  return recording.unbroken
    .filter((reach) => reach.start < end && start < reach.end)
    .map((reach) => ({ recording, reach, start: Math.max(start, reach.start), end: Math.min(end, reach.end) }));
}

/** Widens each excerpt by `context` frames and joins those that overlap. `rows` finds the excerpts' own frames in them. */
function withContext(
  excerpts: ReturnType<typeof cutAtGaps>,
  context: number,
): { stretches: readonly Excerpt[]; rows?: number[] } {
  const stretches: { recording: Recording; start: number; end: number }[] = [];
  const firstRows = new Map<Excerpt, number>();
  let filled = 0;
  for (const excerpt of excerpts.toSorted((a, b) => a.recording.index - b.recording.index || a.start - b.start)) {
    const { recording, reach } = excerpt;
    const [start, end] = [Math.max(reach.start, excerpt.start - context), Math.min(reach.end, excerpt.end + context)];
    let last = stretches.at(-1);
    if (last?.recording === recording && start < last.end) last.end = Math.max(last.end, end);
    else {
      filled += last ? last.end - last.start : 0;
      last = { recording, start, end };
      stretches.push(last);
    }
    firstRows.set(excerpt, filled + excerpt.start - last.start);
  }
  const rowsOf = (excerpt: Excerpt): number[] =>
    Array.from({ length: excerpt.end - excerpt.start }, (_, t) => (firstRows.get(excerpt) as number) + t);
  return { stretches, rows: excerpts.flatMap(rowsOf) };
}
