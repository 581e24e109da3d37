/** A data set as alignment sees it: every step of every recording, back to back, with what is known about them. */
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { TempogradError } from "../../errors.ts";
import type { Pause } from "../../event-loop.ts";
import { type Claim, type LoweredClaim, lowerClaim, showClaim } from "../../gltl/claim.ts";
import { range, someOf } from "../../statistics.ts";
import type { Recording } from "../data/examples.ts";
import type { Extent } from "../data/spans.ts";
import type { Statement } from "../data/statements.ts";
import { type Embedding, embed, widthOf } from "../features/embedding.ts";
import type { Framing } from "../features/framing.ts";
import type { Matrix } from "../features/matrix.ts";
import { graphOf } from "../model/claim-graphs.ts";
import { fewestRuns, isLoose, type SymbolGraph } from "../model/graphs.ts";
import type { Values } from "../model/symbols.ts";
import { strictForm } from "../strict.ts";

/** A claim about steps [start, end). */
export interface Stretch extends Extent {
  readonly claim: Claim;
  readonly graph: SymbolGraph;
  readonly weight: number;
}

export interface Sequences {
  /** [steps, width] */
  readonly steps: Matrix;
  readonly symbolCount: number;
  readonly recordings: readonly Extent[];
  /** The claims that are aligned. No two overlap. */
  readonly claims: readonly Stretch[];
  /** Those that overlap one of them, and only tilt its alignment. */
  readonly hints: readonly Stretch[];
  /** The labelled steps in order, and [steps, symbols]: each label's share in them. */
  readonly labelled: Int32Array;
  readonly labels: Float32Array;
}

export interface Space {
  readonly vocabulary: ResolvedVocabulary;
  readonly framing: Framing;
  readonly symbols: readonly Values[];
  readonly embedding: Embedding;
}

/** A recording of this many runs has half of its mean taken out. */
const CENTRING_RUNS = 16;
/** A sample has this many runs of each symbol, if the claims do. */
const LEAST_RUNS = 3;

/** Gives a function from a statement to its graph, which is built once for each claim. */
export function graphMaker({
  vocabulary,
  framing,
  symbols,
}: Omit<Space, "embedding">): (one: Pick<Statement, "claim" | "start" | "end">) => SymbolGraph | undefined {
  const graphs = new Map<LoweredClaim, SymbolGraph | undefined>();
  return ({ claim, start, end }) => {
    const { frameRate } = framing;
    // An expiry would excuse any labelling, and most who claim one saw no lapse.
    const lowered = lowerClaim(strictForm(claim, vocabulary, end - start), vocabulary, frameRate);
    if (!graphs.has(lowered)) graphs.set(lowered, graphOf(lowered, vocabulary, symbols, frameRate));
    return graphs.get(lowered);
  };
}

export async function sequencesOf(recordings: readonly Recording[], space: Space, pause: Pause): Promise<Sequences> {
  const { framing, symbols, embedding } = space;
  const { pool } = embedding;
  let count = 0;
  const extents = recordings.map(({ length }) => {
    count += Math.ceil(length / pool);
    return { start: count - Math.ceil(length / pool), end: count };
  });
  const [width, symbolCount] = [widthOf(embedding), symbols.length];
  const [data, labels] = [new Float32Array(count * width), new Float32Array(count * symbolCount)];
  const totals = new Float32Array(count);
  const indices = new Map(symbols.map((values, symbol) => [`${values}`, symbol]));
  const graphFor = graphMaker(space);
  const [claims, hints]: Stretch[][] = [[], []];
  const gaps: number[] = [];
  for (const [i, recording] of recordings.entries()) {
    const first = extents[i].start;
    const stepsOf = ({ start, end }: Extent): Extent => {
      const from = Math.min(Math.round(start / pool), extents[i].end - first - 1);
      const to = end === recording.length ? Math.ceil(end / pool) : Math.round(end / pool);
      return { start: first + from, end: first + Math.max(from + 1, to) };
    };
    const embedded = embed(embedding, framing, await recording.load());
    data.set(embedded.data, first * width);
    for (const step of embedded.gaps ?? []) gaps.push(first + step);
    for (const one of recording.labels) {
      const [{ start, end }, symbol] = [stepsOf(one), indices.get(`${one.label.values}`)];
      for (let t = start; t < end && symbol !== undefined; t++) {
        labels[t * symbolCount + symbol]++;
        totals[t]++;
      }
    }
    const stretches = recording.statements.map((one) => {
      const graph = graphFor(one);
      if (graph) return { ...stepsOf(one), claim: one.claim, graph, weight: one.weight };
      const message = `${recording.place}: "${showClaim(one.lowered)}" has too many states to align.`;
      throw new TempogradError("limit", message, { advice: "Shorten it, or set `persistence: false`." });
    });
    const rank = (one: Stretch): number => Number(isLoose(one.graph)) * count - (one.end - one.start);
    const own: Stretch[] = [];
    for (const [one] of stretches.map((one) => [one, rank(one)] as const).sort((a, b) => a[1] - b[1])) {
      (own.some(({ start, end }) => start < one.end && one.start < end) ? hints : own).push(one);
    }
    for (const one of own) claims.push(one);
    await pause();
  }
  const labelled = Int32Array.from(totals.keys()).filter((t) => totals[t] > 0);
  for (const t of labelled) for (let k = 0; k < symbolCount; k++) labels[t * symbolCount + k] /= totals[t];
  const steps = { data, shape: [count, width], gaps };
  return { steps, symbolCount, recordings: extents, claims, hints, labelled, labels };
}

/**
 * Some of the recordings, and where each of their steps came from. Those with labels come first, up to `most` steps, and
 * then those with claims, until they have `least`. A few more bring in the symbols that those seldom name.
 */
export function sampleOf(all: Sequences, least: number, most = 0): { sample: Sequences; origins: Int32Array } {
  const [count, width] = all.steps.shape;
  if (count <= 1.5 * least) return { sample: all, origins: Int32Array.from(range(count)) };
  const [isClaimed, isLabelled] = [new Uint8Array(count), new Uint8Array(count)];
  for (const t of all.labelled) isLabelled[t] = 1;
  for (const { start, end } of all.claims) isClaimed.fill(1, start, end);
  const places = new Int32Array(count).fill(-1);
  const origins: number[] = [];
  const recordings: Extent[] = [];
  const add = ({ start, end }: Extent): void => {
    recordings.push({ start: origins.length, end: origins.length + end - start });
    for (let t = start; t < end; t++) places[t] = origins.push(t) - 1;
  };
  const take = (marks: Uint8Array, limit: number): void => {
    const before = marks === isClaimed ? origins.filter((t) => !marks[t]).length : 0;
    for (const { start, end } of someOf(all.recordings, Infinity)) {
      if (origins.length - before >= limit) break;
      if (places[start] < 0 && marks.subarray(start, end).includes(1)) add({ start, end });
    }
  };
  take(isLabelled, most);
  take(isClaimed, least);
  const limit = origins.length + least;
  const named = new Int32Array(all.symbolCount);
  const symbolsIn = ({ graph }: Stretch): number[] => graph.symbols.slice(1);
  for (const one of all.claims) if (places[one.start] >= 0) for (const symbol of symbolsIn(one)) named[symbol]++;
  for (const one of all.claims) {
    if (origins.length >= limit) break;
    if (places[one.start] >= 0 || symbolsIn(one).every((symbol) => named[symbol] >= LEAST_RUNS)) continue;
    add(all.recordings.find(({ end }) => end > one.start) as Extent);
    for (const symbol of symbolsIn(one)) named[symbol]++;
  }
  const moved = (stretches: readonly Stretch[]): Stretch[] =>
    stretches.flatMap((one) =>
      places[one.start] < 0 ? [] : { ...one, start: places[one.start], end: places[one.end - 1] + 1 },
    );
  const gaps = all.steps.gaps?.flatMap((t) => (places[t] >= 0 ? places[t] : [])).sort((a, b) => a - b);
  const sample = {
    steps: { data: pickRows(all.steps.data, width, origins), shape: [origins.length, width], gaps },
    symbolCount: all.symbolCount,
    recordings,
    claims: moved(all.claims),
    hints: moved(all.hints),
    labelled: all.labelled
      .map((t) => places[t])
      .filter((t) => t >= 0)
      .sort(),
    labels: pickRows(all.labels, all.symbolCount, origins),
  };
  return { sample, origins: Int32Array.from(origins) };
}

/** Every `factor`th step. It takes the labels of the steps that it stands for. */
export function thinned(all: Sequences, factor: number): { sample: Sequences; origins: Int32Array } {
  const { steps, symbolCount: count, labels } = all;
  const origins = Int32Array.from(range(Math.ceil(steps.shape[0] / factor)), (i) => i * factor);
  const moved = <T extends Extent>(extents: readonly T[]): T[] =>
    extents
      .map((one) => ({ ...one, start: Math.ceil(one.start / factor), end: Math.ceil(one.end / factor) }))
      .filter(({ start, end }) => start < end);
  const sources = new Map(Array.from(all.labelled, (t) => [Math.min(origins.length - 1, Math.round(t / factor)), t]));
  const labelled = Int32Array.from(sources.keys());
  const gaps = steps.gaps?.map((t) => Math.ceil(t / factor));
  const sample = {
    steps: { data: pickRows(steps.data, steps.shape[1], origins), shape: [origins.length, steps.shape[1]], gaps },
    symbolCount: count,
    recordings: moved(all.recordings),
    claims: moved(all.claims),
    hints: moved(all.hints),
    labelled,
    labels: placeRows(pickRows(labels, count, [...sources.values()]), count, labelled, origins.length),
  };
  return { sample, origins };
}

/**
 * The steps, less each recording's mean, which takes out what a person or a sensor adds to all of it. With few runs that
 * mean mostly says which classes occur, so less of it is taken.
 */
export function centredSteps({ steps, claims }: Sequences): Matrix {
  const [, width] = steps.shape;
  const data = steps.data.slice();
  const meanOver = (start: number, end: number): Float64Array => {
    const mean = new Float64Array(width);
    for (let t = start; t < end; t++)
      for (let i = 0; i < width; i++) mean[i] += steps.data[t * width + i] / (end - start);
    return mean;
  };
  const whole = meanOver(0, steps.shape[0]);
  for (const { start, end, graph } of claims) {
    const share = 1 / (1 + (CENTRING_RUNS / fewestRuns(graph)) ** 2);
    const offset = meanOver(start, end).map((mean, i) => share * (mean - whole[i]));
    for (let t = start; t < end; t++) for (let i = 0; i < width; i++) data[t * width + i] -= offset[i];
  }
  return { ...steps, data };
}

export function pickRows(rows: Float32Array, width: number, chosen: ArrayLike<number>): Float32Array {
  const picked = new Float32Array(chosen.length * width);
  for (let i = 0; i < chosen.length; i++) {
    for (let k = 0; k < width; k++) picked[i * width + k] = rows[chosen[i] * width + k];
  }
  return picked;
}

/** The inverse of `pickRows`, with zeros in the other rows of `count`. */
export function placeRows(picked: Float32Array, width: number, chosen: ArrayLike<number>, count: number): Float32Array {
  const rows = new Float32Array(count * width);
  for (let i = 0; i < chosen.length; i++) {
    for (let k = 0; k < width; k++) rows[chosen[i] * width + k] = picked[i * width + k];
  }
  return rows;
}
