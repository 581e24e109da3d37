/** Supervision by an alignment: cross-entropy against a distribution over symbols for each frame. */
import { add, crossEntropy, div, mul, slice, softplus, sub, sum, type Tensor } from "../../autodiff/index.ts";
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { Random } from "../../random.ts";
import { sumOf } from "../../statistics.ts";
import type { Recording } from "../data/examples.ts";
import type { Values } from "../model/symbols.ts";
import type { Excerpt } from "./loader.ts";
import type { Batch, Supervision } from "./supervision.ts";

export interface TargetSettings {
  readonly vocabulary: ResolvedVocabulary;
  readonly symbols: readonly Values[];
  /** The frames that share a row of targets. */
  readonly pool: number;
  /** The frames on each side that the network reads. */
  readonly context?: number;
  readonly batchSize?: number;
}

/** An epoch draws at most this many frames. */
const EPOCH_FRAMES = 2 ** 15;
const BATCH_FRAMES = 128;
/** A batch of lazy examples takes its frames from about this many. */
const LAZY_RECORDINGS = 8;

export class Targets implements Supervision {
  readonly count: number;
  readonly batchSize: number;
  readonly stepsPerEpoch: number;
  readonly #settings: TargetSettings;
  readonly #recordings: readonly Recording[];
  readonly #targets: readonly Float32Array[];
  /** Where each excerpt that can be drawn begins, as a frame and the index of its recording. */
  readonly #starts: Int32Array;
  readonly #owners: Int32Array;
  /** The frames in an excerpt: one, unless the network reads its neighbours. */
  readonly #length: number;

  /** `targets` has [steps, symbols] for each recording. A row may sum to less than 1, and is then worth that much. */
  constructor(recordings: readonly Recording[], targets: readonly Float32Array[], settings: TargetSettings) {
    const { symbols, pool, context = 0 } = settings;
    [this.#recordings, this.#targets, this.#settings] = [recordings, targets, settings];
    this.#length = Math.max(1, Math.min(4 * context, 2 ** 30));
    const [starts, owners]: number[][] = [[], []];
    let frames = 0;
    for (const [owner, { length }] of recordings.entries()) {
      for (let t = 0; t < length; t++) {
        let total = 0;
        for (let k = 0; k < symbols.length; k++) total += targets[owner][Math.floor(t / pool) * symbols.length + k];
        if (total === 0) continue;
        starts.push(t);
        owners.push(owner);
        frames += Math.min(this.#length, length - t);
        t += this.#length - 1;
      }
    }
    [this.#starts, this.#owners, this.count] = [Int32Array.from(starts), Int32Array.from(owners), frames];
    const length = frames / starts.length;
    this.batchSize = Math.min(starts.length, settings.batchSize ?? Math.max(4, Math.ceil(BATCH_FRAMES / length)));
    this.stepsPerEpoch = Math.max(1, Math.round(Math.min(starts.length, EPOCH_FRAMES / length) / this.batchSize));
  }

  deal(seed: number): (index: number) => Batch {
    const random = new Random(seed);
    const [total, wanted] = [this.#starts.length, this.stepsPerEpoch * this.batchSize];
    const order =
      total <= 2 * wanted
        ? random.shuffle(Int32Array.from(this.#starts.keys())).subarray(0, wanted)
        : new Int32Array(wanted).map(() => random.below(total));
    if (this.#recordings.some(({ lazy }) => lazy)) this.#groupByRecording(order, random);
    const boundary = (index: number): number => Math.floor((index * order.length) / this.stepsPerEpoch);
    return (index) => this.#batchOf(order.subarray(boundary(index), boundary(index + 1)));
  }

  /** Rearranges an epoch into shuffled handfuls from one recording each, so that a batch loads only a few. */
  #groupByRecording(order: Int32Array, random: Random): void {
    const size = Math.ceil(this.batchSize / LAZY_RECORDINGS);
    const sorted = [...order].sort((a, b) => this.#owners[a] - this.#owners[b]);
    const handfuls = Array.from({ length: Math.ceil(order.length / size) }, (_, i) =>
      sorted.slice(i * size, (i + 1) * size),
    );
    order.set(random.shuffle(handfuls).flat());
  }

  #batchOf(drawn: Int32Array): Batch {
    const { vocabulary, symbols, pool } = this.#settings;
    const { width, variables } = vocabulary.layout;
    const excerpts = Array.from(drawn, (i): Excerpt => {
      const [recording, start] = [this.#recordings[this.#owners[i]], this.#starts[i]];
      return { recording, start, end: Math.min(recording.length, start + this.#length) };
    });
    const count = sumOf(excerpts.map(({ start, end }) => end - start));
    const [columns, worths] = [new Float32Array(count * width), new Float32Array(count)];
    let row = 0;
    for (const [i, { start, end }] of excerpts.entries()) {
      const targets = this.#targets[this.#owners[drawn[i]]];
      for (let t = start; t < end; t++, row++) {
        for (let k = 0, at = Math.floor(t / pool) * symbols.length; k < symbols.length; k++) {
          const share = targets[at + k];
          worths[row] += share;
          for (let v = 0; v < variables.length && share > 0; v++) {
            const { kind, column } = variables[v];
            if (kind === "softmax") columns[row * width + column + symbols[k][v]] += share;
            else columns[row * width + column] += share * symbols[k][v];
          }
        }
      }
    }
    const loss = (logits: Tensor): Tensor => div(crossEntropyOf(vocabulary, logits, columns, worths), sumOf(worths));
    return { excerpts, size: count, loss };
  }
}

/** The sum over rows and groups. `columns` has each column's target, and `worths` each row's total. */
function crossEntropyOf(
  { groups, layout }: ResolvedVocabulary,
  logits: Tensor,
  columns: Float32Array,
  worths: Float32Array,
): Tensor {
  const targets = { data: columns, shape: logits.shape };
  let column = 0;
  const losses = groups.map((group) => {
    const start = column;
    column += "joint" in group ? 2 ** group.joint.length : Object.values(group)[0].length;
    const isWhole = column - start === layout.width;
    const [x, y] = isWhole ? [logits, targets] : [slice(logits, start, column, 1), slice(targets, start, column, 1)];
    if (!("independent" in group)) return sum(crossEntropy(x, y));
    return sum(sub(mul(softplus(x), { data: worths, shape: [worths.length, 1] }), mul(x, y)));
  });
  return losses.reduce((total, loss) => add(total, loss));
}
