import type { FeatureSet, Literal } from "./features.ts";
import { countBits, popcount } from "./table.ts";

/** Counts the clicks of a set that a literal loses in every image. It reads only the words that hold any. */
export class ClickCounter {
  readonly total: number;
  readonly #truth: Int32Array;
  readonly #stride: number;
  /** For each such word: its index, its bits, and, if it is its block's last, the bits of all the block's images. */
  readonly #entries: Int32Array;

  /** `clicks` is laid out as in `Pairs`. */
  constructor(set: FeatureSet, clicks: Int32Array) {
    const folded = set.fold(clicks);
    const used = [...clicks.keys()].filter((i) => clicks[i]);
    const blocks = used.map((i) => Math.floor(i / set.group.length));
    this.total = countBits(folded);
    this.#truth = set.clicks;
    this.#stride = clicks.length;
    this.#entries = Int32Array.from(
      used.flatMap((i, n) => [i, clicks[i], blocks[n] === blocks[n + 1] ? 0 : folded[blocks[n]]]),
    );
  }

  /** Stops counting at `enough`. */
  lost(literal: Literal, enough: number): number {
    const entries = this.#entries;
    const truth = this.#truth;
    const first = (literal >> 1) * this.#stride;
    const flip = -(literal & 1);
    let lost = 0;
    for (let i = 0, kept = 0; i < entries.length; i += 3) {
      kept |= entries[i + 1] & (truth[first + entries[i]] ^ flip);
      if (!entries[i + 2]) continue;
      if (kept !== entries[i + 2]) lost += popcount(entries[i + 2] ^ kept);
      if (lost >= enough) break;
      kept = 0;
    }
    return lost;
  }
}
