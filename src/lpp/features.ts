import type { Evaluation } from "./behaviours.ts";
import type { Enumeration } from "./grammar.ts";
import { DIAGONAL, LEFT_RIGHT, type Symmetry, UP_DOWN } from "./symmetry.ts";
import { countBits, narrow, type Rivals, type Table } from "./table.ts";

/** Twice a feature's index, plus 1 for its negation. */
export type Literal = number;

/** Twice a program's rank, plus 1 for its negation. Unlike a literal, it means the same in every feature set. */
export type Term = number;

/** A set of (step, cell) pairs for each image of a clause. */
export interface Pairs {
  /** The demonstrated clicks: a word for each block and image, at index images × block + image. */
  readonly clicks: Int32Array;
  readonly rivals: readonly Rivals[];
}

/** −log prior of exempting one clause from one of its policy's reflections. */
const EXEMPTION_COST = 4;

/**
 * The tests from which policies with one group of symmetries are built. A clause stands for all its images under the
 * group, so a feature is a program with its images, and only the most probable of those that behave alike is kept.
 * The first few features are instead exemptions: each is true just in the images that one reflection leaves alone.
 */
export class FeatureSet {
  readonly table: Table;
  readonly group: readonly Symmetry[];
  readonly all: Pairs;
  /** −log prior of each feature. Past the exemptions it never falls. */
  readonly costs: Float64Array;
  /** Each feature's truth at the clicks, one after another, each laid out as in `Pairs`. */
  readonly clicks: Int32Array;
  /** As in `Evaluation`, but with a code for each image of each feature. */
  readonly bits: Int32Array;
  readonly codes: Int32Array;
  /** 1 for each feature that looks at the click. */
  readonly local: Uint8Array;
  /** The literals that between them confine a clause to its first image. */
  readonly exemptions: readonly Literal[];
  readonly enumeration: Enumeration;
  /** The rank of each feature's program; −1 for an exemption. */
  readonly #ranks: number[];
  /** The literal that behaves as each program does; −1 if an image of the program lies past the budget. */
  readonly #literals: Int32Array;

  constructor(enumeration: Enumeration, { table, bits, codes }: Evaluation, group: readonly Symmetry[]) {
    const [images, blocks] = [group.length, table.blocks.length];
    const exemptions = [LEFT_RIGHT, UP_DOWN, DIAGONAL].filter((reflection) => group.includes(reflection));
    this.table = table;
    this.group = group;
    this.bits = bits;
    this.enumeration = enumeration;
    this.exemptions = exemptions.map((_, feature) => 2 * feature);
    this.#literals = new Int32Array(codes.length).fill(-1);
    this.#ranks = exemptions.map(() => -1);
    const found = exemptions.flatMap((reflection) => group.map((symmetry) => +!(symmetry & reflection)));
    const tuple = new Int32Array(images);
    const seen = new Map<string, Literal>();
    for (const rank of [...codes.keys()].sort((a, b) => enumeration.costs[a] - enumeration.costs[b])) {
      let image = 0;
      for (; image < images && enumeration.images[group[image]][rank] < codes.length; image++) {
        tuple[image] = codes[enumeration.images[group[image]][rank]] ^ (codes[rank] & 1);
      }
      if (image < images) continue;
      const key = tuple.join();
      const twin = seen.get(key);
      this.#literals[rank] = twin === undefined ? 2 * this.#ranks.length : twin ^ (codes[rank] & 1);
      if (twin !== undefined) continue;
      seen.set(key, this.#literals[rank] ^ (codes[rank] & 1));
      this.#ranks.push(rank);
      for (const code of tuple) found.push(code ^ (codes[rank] & 1));
    }
    this.codes = Int32Array.from(found);
    this.costs = Float64Array.from(this.#ranks, (rank) => (rank < 0 ? EXEMPTION_COST : enumeration.costs[rank]));
    this.local = Uint8Array.from(this.#ranks, (rank) => +(enumeration.programs[rank]?.form === "at_action_cell"));
    this.clicks = new Int32Array(found.length * blocks);
    found.forEach((code, i) => {
      const first = (i - (i % images)) * blocks + (i % images);
      for (let block = 0; block < blocks; block++)
        this.clicks[first + block * images] = bits[(code >> 1) + block] ^ -(code & 1);
    });
    this.all = { clicks: this.spread(table.clicks), rivals: group.map(() => table.rivals) };
  }

  /** A word for each block, repeated for each image. */
  spread(words: Int32Array): Int32Array {
    const images = this.group.length;
    return new Int32Array(words.length * images).map((_, i) => words[Math.floor(i / images)]);
  }

  /** For each block, the clicks that any image accepts. */
  fold(clicks: Int32Array): Int32Array {
    const folded = new Int32Array(this.table.blocks.length);
    for (let i = 0; i < clicks.length; i++) folded[Math.floor(i / this.group.length)] |= clicks[i];
    return folded;
  }

  /** The literal's truth for rivals' word i in an image is `bits[startOf + indexOf[i]]`, inverted if this is odd. */
  codeOf(literal: Literal, image: number): number {
    return this.codes[(literal >> 1) * this.group.length + image] ^ (literal & 1);
  }

  startOf(literal: Literal, code: number): number {
    return (code >> 1) + this.local[literal >> 1] * this.table.blocks.length;
  }

  indexOf(literal: Literal, rivals: Rivals): Int32Array {
    return this.local[literal >> 1] ? rivals.words : rivals.blocks;
  }

  /** The pairs for which the literal holds. */
  filter(pairs: Pairs, literal: Literal): Pairs {
    const first = (literal >> 1) * pairs.clicks.length;
    return {
      clicks: pairs.clicks.map((word, i) => word & (this.clicks[first + i] ^ -(literal & 1))),
      rivals: pairs.rivals.map((rivals, image) => {
        const code = this.codeOf(literal, image);
        return narrow(
          rivals,
          this.bits.subarray(this.startOf(literal, code)),
          this.indexOf(literal, rivals),
          -(code & 1),
        );
      }),
    };
  }

  /** Negative if the term has no feature here. */
  literalOf(term: Term): Literal {
    return this.#literals[term >> 1] ^ (term & 1);
  }

  /** A clause's images, less those that it is exempt from. The one with the most clicks leads, to be the one printed. */
  expand({ literals, clicks }: Pairs & { literals: readonly Literal[] }): Term[][] {
    const uses = this.group.map((_, image) => countBits(clicks.filter((_, i) => i % this.group.length === image)));
    const isExemption = (literal: Literal): boolean => this.#ranks[literal >> 1] < 0;
    const terms = literals
      .filter((literal) => !isExemption(literal))
      .map((literal) => 2 * this.#ranks[literal >> 1] + (literal & 1));
    return [...this.group.keys()]
      .filter((image) => literals.filter(isExemption).every((literal) => this.codeOf(literal, image) & 1))
      .sort((a, b) => uses[b] - uses[a])
      .map((image) => terms.map((term) => 2 * this.enumeration.images[this.group[image]][term >> 1] + (term & 1)));
  }
}
