// Composes new features, by growing patterns from the parts that tell clicks from other cells.
import type { Example } from "../language/demonstrations.ts";
import { type Condition, cellIs, type Program, shifted } from "../language/dsl.ts";
import { byFrequency, spaced } from "../language/lists.ts";
import { SIDES } from "../language/symmetry.ts";
import {
  COMPASSES,
  costOf,
  type Line,
  type Part,
  type Pattern,
  partsOver,
  programOf,
  REACH,
  variantsOf,
} from "./patterns.ts";
import { Planes } from "./planes.ts";
import { areaOf, countBits, popcount, stepsWhere, type Table, tabulate } from "./table.ts";

export interface Composed {
  readonly program: Program;
  /** −log prior. */
  readonly cost: number;
}

interface Rated extends Pattern {
  /** Its information about each click that it keeps. */
  readonly sharpness: number;
  /** Its information about them all, which is Quinlan's FOIL gain, less its −log prior. */
  readonly merit: number;
}

/** Parts name only the commonest values around the clicks. */
const MOST_VALUES = 8;
/** The sample has as many steps as hold about `SAMPLED_CELLS` cells, within these bounds. */
const SAMPLED_STEPS = { least: 32, most: 256 };
const SAMPLED_CELLS = 25_000;
const SAMPLED_WORDS = 192;
const MOST_PARTS = 4;
const BEAM = 4;
/** How many times the clicks that a pattern explains are set aside, and another is sought. */
const ROUNDS = 6;
const MOST_PATTERNS = 24;
/** A test that this share of the clicks pass is taken for a rule of the game, and only cells that pass are rivals. */
const NEARLY_ALL = 0.95;

/** −log of the share of some pairs that are clicks. */
function surprise(clicks: number, rivals: number): number {
  return Math.log1p(rivals / clicks);
}

/** Holds the parts' truth on a sample. A set of its pairs is a word of clicks for each block, and then words of rivals. */
export class PatternMiner {
  readonly #table: Table;
  readonly #blocks: number;
  /** The table's words that are in the sample. */
  readonly #words: readonly number[];
  readonly #size: number;
  readonly #parts: readonly Part[];
  /** For each value, whether the cell itself holds it; and whether each neighbour does. */
  readonly #contents: readonly Int32Array[];
  readonly #neighbours: readonly Int32Array[];
  readonly #valueCost: number;

  constructor(examples: readonly Example[]) {
    const area = examples.reduce((total, example) => total + areaOf(example), 0) / examples.length;
    const fitting = Math.min(SAMPLED_STEPS.most, Math.floor(SAMPLED_CELLS / area));
    const steps = spaced(examples, Math.max(SAMPLED_STEPS.least, fitting));
    const around = steps.flatMap(({ grid, action: [row, col] }) =>
      grid.slice(Math.max(0, row - 1), row + 2).flatMap((cells) => cells.slice(Math.max(0, col - 1), col + 2)),
    );
    const values = byFrequency(around).slice(0, MOST_VALUES);
    const table = tabulate(steps);
    const [planes, cells] = [new Planes(table, REACH), new Int32Array(table.cells.length)];
    const [blocks, words] = [table.blocks.length, spaced([...table.cells.keys()], SAMPLED_WORDS)];
    const size = blocks + words.length;
    const sample = (conditions: readonly Condition[]): Int32Array => {
      const bits = new Int32Array(conditions.length * size);
      conditions.forEach((condition, n) => {
        planes.atPoints(condition, undefined, bits.subarray(n * size));
        planes.atCells(condition, 0, cells);
        for (let i = 0; i < words.length; i++) bits[n * size + blocks + i] = cells[words[i]];
      });
      return bits;
    };
    this.#table = table;
    this.#blocks = blocks;
    this.#words = words;
    this.#size = size;
    this.#valueCost = Math.log(values.length + 1);
    this.#parts = partsOver(values, sample);
    this.#contents = values.map((value) => sample([cellIs(value)]));
    this.#neighbours = values.flatMap((value) =>
      Object.values(SIDES).map((side) => sample([shifted(side, cellIs(value))])),
    );
  }

  /** The patterns that the chosen steps suggest, best first. */
  mine(isChosen: (example: Example) => boolean): Composed[] {
    const all = this.#contrast(isChosen);
    const found: Pattern[] = [];
    for (let round = 0, pairs = all; round < ROUNDS; round++) {
      const leaders = this.#grow(pairs);
      if (!leaders.length) break;
      found.push(...leaders);
      // A short, vague pattern may cover every click, and so hide the exact ones that are still to be found.
      const truth = this.#truthOf(leaders[leaders.length - 1]);
      pairs = pairs.map((word, i) => (i < this.#blocks ? word & ~truth[i] : word));
    }
    const [before, seen] = [surprise(...this.#count(all)), new Set<string>()];
    return variantsOf(found, this.#parts)
      .map((pattern) => {
        const truth = this.#truthOf(pattern);
        return {
          ...this.#rate(pattern, before, ...this.#count(truth.map((word, i) => word & all[i]))),
          key: truth.join(),
        };
      })
      .filter(({ sharpness }) => sharpness > 0)
      .sort((a, b) => b.merit - a.merit)
      .filter(({ key }) => seen.size < seen.add(key).size)
      .slice(0, MOST_PATTERNS)
      .map((pattern) => ({ program: programOf(pattern), cost: costOf(pattern, this.#valueCost) }));
  }

  /** The chosen steps' clicks, and the rivals that no simple test tells from them. */
  #contrast(isChosen: (example: Example) => boolean): Int32Array {
    const [{ rivals }, blocks] = [this.#table, this.#blocks];
    const clicks = stepsWhere(this.#table, isChosen);
    const masks = this.#words.map((word, i) => {
      const block = rivals.blocks[word];
      const alike = this.#contents.reduce((mask, bits) => mask | (bits[block] & bits[blocks + i]), 0);
      return rivals.masks[word] & clicks[block] & alike;
    });
    const total = countBits(clicks);
    for (const bits of this.#neighbours) {
      const passed = countBits(clicks.map((word, block) => word & bits[block]));
      if (Math.max(passed, total - passed) < NEARLY_ALL * total) continue;
      for (let i = 0; i < masks.length; i++) masks[i] &= bits[blocks + i] ^ -(2 * passed < total);
    }
    return Int32Array.from([...clicks, ...masks]);
  }

  /** A beam search that adds one part at a time. Gives the best line of each length that is worth its prior. */
  #grow(pairs: Int32Array): Pattern[] {
    const [clicks, rivals] = this.#count(pairs);
    const best: Pattern[] = [];
    let beam: Rated[] = clicks && rivals ? [{ lines: [[]], directions: COMPASSES[0], sharpness: 0, merit: 0 }] : [];
    for (let length = 1; length <= MOST_PARTS; length++) {
      beam = beam
        .flatMap((stem) => this.#extend(stem, pairs, surprise(clicks, rivals)))
        .sort((a, b) => b.merit - a.merit)
        // Mirror images and reorderings of a line have its very merit.
        .filter(({ merit }, i, all) => !i || all[i - 1].merit - merit > 1e-9)
        .slice(0, BEAM);
      if (length > 1 && beam[0]?.merit > 0) best.push(beam[0]);
    }
    return best;
  }

  /** The line with each part that is worth adding to it, in the directions that suit it best. */
  #extend({ lines: [line], sharpness }: Rated, pairs: Int32Array, before: number): Rated[] {
    const stem = this.#lineOf(line);
    const live = [...pairs.keys()].filter((i) => COMPASSES[0].some((way) => stem[way * this.#size + i] & pairs[i]));
    const grown: Rated[] = [];
    for (const part of this.#parts) {
      const counts = countByCompass(stem, part.bits, pairs, live, this.#blocks);
      if (!counts[0]) continue;
      const gains = COMPASSES.map((_, i) => counts[i] && counts[i] * (before - surprise(counts[i], counts[3 + i])));
      const best = gains.indexOf(Math.max(...gains));
      // A first part may say nothing alone.
      if (!counts[best] || (line.length && gains[best] - counts[best] * sharpness < part.cost)) continue;
      grown.push(
        this.#rate({ lines: [[...line, part]], directions: COMPASSES[best] }, before, counts[best], counts[3 + best]),
      );
    }
    return grown;
  }

  #rate({ lines, directions }: Pattern, before: number, clicks: number, rivals: number): Rated {
    const sharpness = before - surprise(clicks, rivals);
    return { lines, directions, sharpness, merit: clicks * sharpness - costOf({ lines }, this.#valueCost) };
  }

  #count(pairs: Int32Array): [clicks: number, rivals: number] {
    return [countBits(pairs.subarray(0, this.#blocks)), countBits(pairs.subarray(this.#blocks))];
  }

  /** Laid out as a part's bits. */
  #lineOf(line: Line): Int32Array {
    const bits = new Int32Array(8 * this.#size).fill(-1);
    for (const part of line) for (let i = 0; i < bits.length; i++) bits[i] &= part.bits[i];
    return bits;
  }

  #truthOf({ lines, directions }: Pattern): Int32Array {
    const truth = new Int32Array(this.#size);
    for (const line of lines) {
      const bits = this.#lineOf(line);
      for (const way of directions) for (let i = 0; i < truth.length; i++) truth[i] |= bits[way * truth.length + i];
    }
    return truth;
  }
}

/** The clicks, and then the rivals, where `stem` and `part` both hold in some direction of each of `COMPASSES`. */
function countByCompass(
  stem: Int32Array,
  part: Int32Array,
  pairs: Int32Array,
  live: readonly number[],
  blocks: number,
): number[] {
  const counts = [0, 0, 0, 0, 0, 0];
  const size = pairs.length;
  for (const i of live) {
    if (i >= blocks && !counts[0]) break;
    let straight = 0;
    let slanted = 0;
    for (let at = i; at < stem.length; at += 2 * size) {
      straight |= stem[at] & part[at];
      slanted |= stem[at + size] & part[at + size];
    }
    if (!((straight | slanted) & pairs[i])) continue;
    const first = i < blocks ? 0 : 3;
    counts[first] += popcount((straight | slanted) & pairs[i]);
    counts[first + 1] += popcount(straight & pairs[i]);
    counts[first + 2] += popcount(slanted & pairs[i]);
  }
  return counts;
}
