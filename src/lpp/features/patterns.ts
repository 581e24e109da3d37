// Composes new features from the tests that tell clicks from other cells. A pattern is a few tests along a line
// through the click, and holds if they all do in some direction.
import type { Example } from "../language/demonstrations.ts";
import { type Condition, cellIs, joined, not, type Program, shifted, type Value } from "../language/dsl.ts";
import { byFrequency, spaced } from "../language/lists.ts";
import { rotationsOf, SIDES } from "../language/symmetry.ts";
import { FORM_COST, neighbourCounts } from "./extensions.ts";
import { CHOICE } from "./grammar.ts";
import { Planes } from "./planes.ts";
import { areaOf, popcount, stepsWhere, type Table, tabulate } from "./table.ts";

/** A test with the line running to the right. */
interface Part {
  readonly condition: Condition;
  /** The same test of other values has the same shape. */
  readonly shape: string;
  readonly values: readonly Value[];
  /** −log prior, but for the naming of its values. */
  readonly cost: number;
  /** Its truth in each word of the sample, for each of the 8 directions in turn. */
  readonly bits: Int32Array;
}

interface Pattern {
  /** It holds if all the parts of any one of these do. */
  readonly lines: readonly (readonly Part[])[];
  /** Which of the 8 directions count: straight ones are even. */
  readonly directions: readonly number[];
}

interface Rated extends Pattern {
  /** Information about the clicks, less −log prior. */
  readonly merit: number;
}

interface Growing extends Rated {
  /** Its information about each click that it keeps. */
  readonly sharpness: number;
}

export interface Composed {
  readonly program: Program;
  readonly cost: number;
}

const COMPASSES = [
  [0, 1, 2, 3, 4, 5, 6, 7],
  [0, 2, 4, 6],
  [1, 3, 5, 7],
];
const REACH = 4;
const MOST_PARTS = 4;
const MOST_LINES = 3;
/** Parts name only the commonest values around the clicks. */
const MOST_VALUES = 8;
const MOST_STOPS = 3;
/** The sample has as many steps as hold about `SAMPLED_CELLS` cells, within these bounds. */
const SAMPLED_STEPS = { least: 32, most: 256 };
const SAMPLED_CELLS = 25_000;
const SAMPLED_WORDS = 192;
const MOST_PATTERNS = 24;
const BEAM = 4;
/** How many times the clicks that a pattern explains are set aside, and another is sought. */
const ROUNDS = 6;
/** A test that this share of the clicks pass is taken for a rule of the game, and only cells that pass are rivals. */
const NEARLY_ALL = 0.95;

/** Every part over these values. `sample` gives the truth of each of some conditions, end to end. */
function partsOver(values: readonly string[], sample: (conditions: readonly Condition[]) => Int32Array): Part[] {
  const forward = values.flatMap((value) => {
    const part = (shape: string, choices: number, condition: Condition, stop: Value[] = []): Part => ({
      shape,
      values: [value, ...stop],
      cost: choices * CHOICE,
      condition,
      bits: sample(rotationsOf(condition, 8)),
    });
    const cells = Array.from({ length: REACH }, (_, i) =>
      part(`${i + 1}`, 2.5 + i / 2, shifted([0, i + 1], cellIs(value))),
    );
    const counts = neighbourCounts(value, 8).map((count, n) => part(`count ${n}`, 8, shifted(SIDES.right, count)));
    const scans = [null, ...values.slice(0, MOST_STOPS)]
      .filter((stop) => stop !== value)
      .map((stop) =>
        part("scan", 5, { form: "scanning", offset: SIDES.right, goal: cellIs(value), stop: cellIs(stop) }, [stop]),
      );
    return [
      ...cells,
      ...counts,
      ...scans,
      negated(cells[0], 2.5 * CHOICE),
      ...counts.map((count) => negated(count, 0)),
    ];
  });
  return [...forward, ...forward.map(reversed)];
}

function negated({ shape, values, cost, condition, bits }: Part, extra: number): Part {
  return {
    shape: `not ${shape}`,
    values,
    cost: cost + extra,
    condition: not(condition),
    bits: bits.map((word) => ~word),
  };
}

/** The same test on the other side of the click. */
function reversed(part: Part): Part {
  const bits = new Int32Array(part.bits.length);
  bits.set(part.bits.subarray(bits.length / 2));
  bits.set(part.bits.subarray(0, bits.length / 2), bits.length / 2);
  return { ...part, shape: `back ${part.shape}`, condition: rotationsOf(part.condition, 4)[2], bits };
}

function valuesOf({ lines }: Pick<Pattern, "lines">): Value[] {
  return [...new Set(lines.flat().flatMap(({ values }) => values))].sort();
}

function programOf({ lines, directions }: Pattern): Program {
  const line = (parts: readonly Part[]): Condition =>
    joined(
      "all",
      parts.map(({ condition }) => condition),
    );
  const condition = rotationsOf(joined("any", lines.map(line)), 8)[directions[0]];
  return {
    form: "at_action_cell",
    condition: { form: "in_directions", least: 1, ways: directions.length as 4 | 8, condition },
  };
}

/** The parts' truth on a sample of the demonstrations: a word of clicks for each block, and then words of rivals. */
export class PatternMiner {
  readonly #table: Table;
  readonly #words: readonly number[];
  readonly #size: number;
  readonly #parts: readonly Part[];
  /** For each value, whether the cell itself holds it; and then whether each neighbour does. */
  readonly #contents: readonly Int32Array[];
  readonly #neighbours: readonly Int32Array[];
  readonly #valueCost: number;

  constructor(examples: readonly Example[]) {
    const area = examples.reduce((total, example) => total + areaOf(example), 0) / examples.length;
    const steps = spaced(
      examples,
      Math.max(SAMPLED_STEPS.least, Math.min(SAMPLED_STEPS.most, Math.floor(SAMPLED_CELLS / area))),
    );
    const around = steps.flatMap(({ grid, action: [row, col] }) =>
      grid.slice(Math.max(0, row - 1), row + 2).flatMap((cells) => cells.slice(Math.max(0, col - 1), col + 2)),
    );
    const values = byFrequency(around).slice(0, MOST_VALUES);
    const table = tabulate(steps);
    const planes = new Planes(table, REACH);
    this.#table = table;
    this.#words = spaced([...table.cells.keys()], SAMPLED_WORDS);
    this.#size = table.blocks.length + this.#words.length;
    this.#valueCost = Math.log(values.length + 1);
    const cells = new Int32Array(table.cells.length);
    const sample = (conditions: readonly Condition[]): Int32Array => {
      const bits = new Int32Array(conditions.length * this.#size);
      conditions.forEach((condition, n) => {
        planes.atPoints(condition, undefined, bits.subarray(n * this.#size));
        planes.atCells(condition, 0, cells);
        for (let i = 0, to = n * this.#size + table.blocks.length; i < this.#words.length; i++)
          bits[to++] = cells[this.#words[i]];
      });
      return bits;
    };
    this.#parts = partsOver(values, sample);
    this.#contents = values.map((value) => sample([cellIs(value)]));
    this.#neighbours = values.flatMap((value) =>
      Object.values(SIDES).map((side) => sample([shifted(side, cellIs(value))])),
    );
  }

  /** The patterns that the chosen steps suggest. */
  mine(isChosen: (example: Example) => boolean): Composed[] {
    const all = this.#contrast(isChosen);
    const blocks = this.#table.blocks.length;
    const found: Pattern[] = [];
    for (let round = 0, pairs = all; round < ROUNDS; round++) {
      const leaders = this.#grow(pairs);
      if (!leaders.length) break;
      found.push(...leaders);
      // A short, vague pattern may cover every click, and so hide the exact ones that are still to be found.
      const truth = this.#truthOf(leaders[leaders.length - 1]);
      pairs = pairs.map((word, i) => (i < blocks ? word & ~truth[i] : word));
    }
    const pool = this.#distinct(
      found.flatMap((pattern) => this.#variants(pattern, found)),
      all,
    );
    const unions = pool.map((pattern) => this.#unite(pattern, pool, all));
    return this.#distinct([...pool, ...unions], all)
      .slice(0, MOST_PATTERNS)
      .map((pattern) => ({ program: programOf(pattern), cost: this.#costOf(pattern) }));
  }

  /** The chosen steps' clicks, and the rivals that no simple test tells from them. */
  #contrast(isChosen: (example: Example) => boolean): Int32Array {
    const { blocks, rivals } = this.#table;
    const clicks = stepsWhere(this.#table, isChosen);
    const owners = this.#words.map((word) => rivals.blocks[word]);
    const masks = this.#words.map((word, i) => {
      const alike = this.#contents.reduce((mask, bits) => mask | (bits[owners[i]] & bits[blocks.length + i]), 0);
      return rivals.masks[word] & clicks[owners[i]] & alike;
    });
    const count = (bits: Int32Array): number => clicks.reduce((total, word, i) => total + popcount(word & bits[i]), 0);
    const total = count(clicks);
    for (const bits of this.#neighbours) {
      const passed = count(bits);
      if (Math.max(passed, total - passed) < NEARLY_ALL * total) continue;
      for (let i = 0; i < masks.length; i++) masks[i] &= bits[blocks.length + i] ^ -(2 * passed < total);
    }
    return Int32Array.from([...clicks, ...masks]);
  }

  /** A beam search that adds one part at a time. Gives the best line of each length that is worth its prior. */
  #grow(pairs: Int32Array): Pattern[] {
    const [size, blocks] = [this.#size, this.#table.blocks.length];
    const gain = new Gain(pairs, blocks);
    if (gain.most < FORM_COST + 6 * CHOICE + this.#valueCost) return [];
    const best: Pattern[] = [];
    let beam: Growing[] = [{ lines: [[]], directions: COMPASSES[0], merit: 0, sharpness: 0 }];
    for (let length = 1; length <= MOST_PARTS; length++) {
      const grown: Growing[] = [];
      for (const {
        lines: [line],
        sharpness,
      } of beam) {
        const [stem, named] = [this.#lineOf(line), valuesOf({ lines: [line] })];
        const live = [...pairs.keys()].filter((i) => COMPASSES[0].some((way) => stem[way * size + i] & pairs[i]));
        const cost = this.#costOf({ lines: [line] });
        for (const part of this.#parts) {
          if (line.includes(part)) continue;
          const counts = countByCompass(stem, part.bits, pairs, live, blocks);
          let [most, compass] = [0, -1];
          for (let i = 0; i < COMPASSES.length; i++) {
            const own = gain.of(counts[i], counts[3 + i]);
            if (own > most) [most, compass] = [own, i];
          }
          // A first part may say nothing alone, but a later one must be worth its prior in the line that it joins.
          if (!counts[0]) continue;
          const first = Math.max(0, compass);
          if (length > 1 && counts[first] * (gain.perClick(counts[first], counts[3 + first]) - sharpness) < part.cost)
            continue;
          let merit = most - cost - part.cost;
          for (const value of part.values) if (!named.includes(value)) merit -= this.#valueCost;
          grown.push({
            lines: [[...line, part]],
            directions: COMPASSES[first],
            merit,
            sharpness: gain.perClick(counts[first], counts[3 + first]),
          });
        }
      }
      // Mirror images and reorderings of a line have its very merit.
      const leaders = grown
        .sort((a, b) => b.merit - a.merit)
        .filter(({ merit }, i) => !i || grown[i - 1].merit - merit > 1e-9)
        .slice(0, BEAM);
      if (length > 1 && leaders[0]?.merit > 0) best.push(leaders[0]);
      beam = leaders;
    }
    return best;
  }

  /** The pattern in every direction, with each part left out, and with another pattern's value in place of its own. */
  #variants(pattern: Pattern, found: readonly Pattern[]): Pattern[] {
    const [line] = pattern.lines;
    const lines = [line, ...(line.length > 2 ? line.map((part) => line.filter((other) => other !== part)) : [])];
    const values = new Set(found.flatMap(valuesOf));
    const renamed = lines
      .filter((parts) => valuesOf({ lines: [parts] }).length === 1)
      .flatMap((parts) =>
        [...values].map((value) =>
          parts.flatMap(({ shape }) => this.#parts.filter((part) => part.shape === shape && part.values[0] === value)),
        ),
      )
      .filter((parts) => parts.length);
    return [pattern, ...[...lines, ...renamed].map((parts) => ({ lines: [parts], directions: COMPASSES[0] }))];
  }

  /** Adds other lines of the same values to a pattern, while that gains. */
  #unite(pattern: Rated, pool: readonly Rated[], pairs: Int32Array): Pattern {
    const kin = pool.filter(
      (other) => other.directions === pattern.directions && `${valuesOf(other)}` === `${valuesOf(pattern)}`,
    );
    let best = pattern;
    while (best.lines.length < MOST_LINES) {
      const [next] = this.#distinct(
        kin.map(({ lines }) => ({ ...best, lines: [...best.lines, ...lines] })),
        pairs,
      );
      if (next.merit <= best.merit) break;
      best = next;
    }
    return best;
  }

  /** The best of each group of patterns that behave alike, best first. */
  #distinct(patterns: readonly Pattern[], pairs: Int32Array): Rated[] {
    const blocks = this.#table.blocks.length;
    const gain = new Gain(pairs, blocks);
    const rated = patterns.map((pattern) => {
      const truth = this.#truthOf(pattern);
      const [clicks, rivals] = split(
        truth.map((word, i) => word & pairs[i]),
        blocks,
      );
      return { ...pattern, key: truth.join(), merit: gain.of(clicks, rivals) - this.#costOf(pattern) };
    });
    const seen = new Set<string>();
    return rated.sort((a, b) => b.merit - a.merit).filter(({ key }) => seen.size < seen.add(key).size);
  }

  #lineOf(parts: readonly Part[]): Int32Array {
    const bits = new Int32Array(8 * this.#size).fill(-1);
    for (const part of parts) for (let i = 0; i < bits.length; i++) bits[i] &= part.bits[i];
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

  /** A value is paid for once, however many parts name it. */
  #costOf(pattern: Pick<Pattern, "lines">): number {
    const parts = pattern.lines.flat().reduce((total, { cost }) => total + cost, 0);
    return FORM_COST + CHOICE * pattern.lines.length + parts + this.#valueCost * valuesOf(pattern).length;
  }
}

/** The numbers of clicks and of rivals in words laid out as the sample's. */
function split(words: Int32Array, blocks: number): [clicks: number, rivals: number] {
  const counts: [number, number] = [0, 0];
  for (let i = 0; i < words.length; i++) counts[+(i >= blocks)] += popcount(words[i]);
  return counts;
}

/** Quinlan's FOIL gain for keeping some of a set's clicks and rivals. */
class Gain {
  /** The gain for keeping every click and no rival. */
  readonly most: number;
  readonly #surprise: number;

  constructor(pairs: Int32Array, blocks: number) {
    const [clicks, rivals] = split(pairs, blocks);
    this.#surprise = Math.log1p(rivals / clicks);
    this.most = this.of(clicks, 0);
  }

  of(clicks: number, rivals: number): number {
    return clicks && clicks * this.perClick(clicks, rivals);
  }

  perClick(clicks: number, rivals: number): number {
    return this.#surprise - Math.log1p(rivals / clicks);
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
