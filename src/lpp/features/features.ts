import { DIAGONAL, LEFT_RIGHT, type Symmetry, UP_DOWN } from "../language/symmetry.ts";
import { type Evaluation, Store } from "./behaviours.ts";
import type { Enumeration } from "./grammar.ts";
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

/** −log prior of exempting one clause from some of its policy's reflections. */
const EXEMPTION_COST = 7;

const orders = new WeakMap<Enumeration, number[]>();

function ranksByCost(enumeration: Enumeration): number[] {
  const { costs, enumerated } = enumeration;
  const ranks = orders.get(enumeration) ?? [...Array(enumerated).keys()].sort((a, b) => costs[a] - costs[b]);
  orders.set(enumeration, ranks);
  return ranks;
}

/**
 * The tests from which policies with one group of symmetries are built. A clause stands for all its images under the
 * group, so a feature is a program with its images, and only the most probable of those that behave alike is kept.
 * The first few features are instead exemptions: each is true just in the images that one reflection leaves alone.
 * Composed programs come next, so that even a search of few features sees them.
 */
export class FeatureSet {
  readonly table: Table;
  readonly group: readonly Symmetry[];
  /** −log prior of each feature. From index `sorted` on it never falls. */
  readonly costs: Float64Array;
  readonly sorted: number;
  /** Each feature's truth at the clicks, one after another, each laid out as in `Pairs`. */
  readonly clicks: Int32Array;
  /** As in `Evaluation`, but with a code for each image of each feature. */
  readonly bits: Int32Array;
  readonly codes: Int32Array;
  /** 1 for each feature that looks at the click. */
  readonly local: Uint8Array;
  /** The literals that between them confine a clause to its first image. */
  readonly exemptions: readonly Literal[];
  /** The literals which say that the click is on an arrow key. */
  readonly keys: readonly Literal[];
  readonly enumeration: Enumeration;
  /** The rank of each feature's program; −1 for an exemption. */
  readonly ranks: readonly number[];
  /** The literal that behaves as each program does; −1 if none does, or if an image of it lies past the budget. */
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
    const ranks = exemptions.map(() => -1);
    const found = exemptions.flatMap((reflection) => group.map((symmetry) => +!(symmetry & reflection)));
    for (let rank = enumeration.enumerated; rank < codes.length; rank++) {
      this.#literals[rank] = 2 * (ranks.push(rank) - 1);
      for (const _ of group) found.push(codes[rank]);
    }
    this.sorted = ranks.length;
    const tuples = new Store(new Int32Array(enumeration.enumerated * images));
    const tuple = new Int32Array(images);
    for (const rank of ranksByCost(enumeration)) {
      let varies = 0;
      let image = 0;
      for (; image < images && enumeration.images[group[image]][rank] >= 0; image++) {
        tuple[image] = codes[enumeration.images[group[image]][rank]] ^ (codes[rank] & 1);
        varies |= tuple[image] >> 1;
      }
      // A test that never varies says nothing of a game, though it could serve as a cheap exemption.
      if (image < images || !varies) continue;
      const feature = this.sorted + (tuples.intern(tuple, images) as number) / images;
      if (feature === ranks.length) {
        ranks.push(rank);
        for (image = 0; image < images; image++) found.push(tuple[image] ^ (codes[rank] & 1));
      }
      this.#literals[rank] = 2 * feature + ((codes[rank] ^ codes[ranks[feature]]) & 1);
    }
    this.ranks = ranks;
    this.codes = Int32Array.from(found);
    this.costs = new Float64Array(ranks.map((rank) => (rank < 0 ? EXEMPTION_COST : enumeration.costs[rank])));
    this.local = new Uint8Array(
      ranks.map((rank) => +(rank >= 0 && enumeration.programs[rank].form === "at_action_cell")),
    );
    const keys: unknown[] = Object.values(enumeration.arrows);
    this.keys = [...ranks.keys()]
      .filter((feature) => {
        const condition = this.local[feature] ? enumeration.programs[ranks[feature]].condition : undefined;
        return condition?.form === "cell_is_value" && keys.includes(condition.value);
      })
      .map((feature) => 2 * feature);
    this.clicks = new Int32Array(found.length * blocks);
    for (let i = 0; i < found.length; i++) {
      const first = (i - (i % images)) * blocks + (i % images);
      for (let block = 0; block < blocks; block++)
        this.clicks[first + block * images] = bits[(found[i] >> 1) + block] ^ -(found[i] & 1);
    }
  }

  /** The pairs of some steps, given as a word for each block. */
  pairsIn(steps: Int32Array): Pairs {
    const rivals = narrow(this.table.rivals, steps, this.table.rivals.blocks, 0);
    return { clicks: this.spread(steps), rivals: this.group.map(() => rivals) };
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
  expand({ literals, clicks }: { literals: readonly Literal[]; clicks: Int32Array }): Term[][] {
    const uses = this.group.map((_, image) => countBits(clicks.filter((_, i) => i % this.group.length === image)));
    const isExemption = (literal: Literal): boolean => this.ranks[literal >> 1] < 0;
    const terms = literals
      .filter((literal) => !isExemption(literal))
      .map((literal) => 2 * this.ranks[literal >> 1] + (literal & 1));
    return [...this.group.keys()]
      .filter((image) => literals.filter(isExemption).every((literal) => this.codeOf(literal, image) & 1))
      .sort((a, b) => uses[b] - uses[a])
      .map((image) => terms.map((term) => 2 * this.enumeration.images[this.group[image]][term >> 1] + (term & 1)));
  }
}
