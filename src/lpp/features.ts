import { TempogradError } from "../errors.ts";
import type { Pulse } from "../learn/pulse.ts";
import type { Condition, Program } from "./dsl.ts";
import type { RankedProgram } from "./grammar.ts";
import { baseOf, Planes } from "./planes.ts";
import { type Pairs, type Table, withMasks } from "./table.ts";

/** The most probable of the programs that behave alike, or exactly oppositely, on the demonstrations. */
export interface Feature {
  readonly program: Program;
  /** −log prior. */
  readonly cost: number;
  /** Whether the bits below are those of the program's negation. */
  readonly inverted: boolean;
  /** Its truth at the demonstrated clicks: a word for each block. */
  readonly clicks: Int32Array;
  /** Its truth in each word of the table. Absent if it ignores the click, when `clicks` says it all. */
  readonly cells?: Int32Array;
}

/** Twice a feature's index, plus 1 for its negation. */
export type Literal = number;

/** The demonstrations, as the search sees them. Features are in order of cost. */
export class FeatureSet {
  readonly table: Table;
  readonly features: readonly Feature[];
  /** Copies of the features' costs and clicks, contiguous because every search step sweeps them. */
  readonly costs: Float64Array;
  readonly clicks: Int32Array;

  constructor(table: Table, features: readonly Feature[]) {
    this.table = table;
    this.features = features;
    this.costs = Float64Array.from(features, ({ cost }) => cost);
    this.clicks = new Int32Array(features.length * table.blocks.length);
    for (const [i, { clicks }] of features.entries()) this.clicks.set(clicks, i * clicks.length);
  }

  /** The pairs for which the literal holds. */
  filter(pairs: Pairs, literal: Literal): Pairs {
    const { clicks, cells } = this.features[literal >> 1];
    const flip = -(literal & 1);
    const [bits, at] = cells ? [cells, pairs.rivals.words] : [clicks, pairs.rivals.blocks];
    const masks = pairs.rivals.masks.slice();
    for (let i = 0; i < masks.length; i++) masks[i] &= bits[at[i]] ^ flip;
    return {
      clicks: pairs.clicks.map((word, block) => word & (clicks[block] ^ flip)),
      rivals: withMasks(pairs.rivals, masks),
    };
  }
}

const MOST_BYTES = 2 ** 31;

function hashOf(words: Int32Array): number {
  let hash = 0;
  for (let i = 0; i < words.length; i++) hash = Math.imul(((hash << 13) | (hash >>> 19)) ^ words[i], 0x9e3779b1);
  return hash >> 2;
}

function areEqual(a: Int32Array, b: Int32Array): boolean {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  return same === a.length && same === b.length;
}

/** Programs' ranks, with those that share a base condition together. */
function groupByBase(ranked: readonly RankedProgram[]): number[][] {
  const groups = new Map<Condition, number[]>();
  ranked.forEach(({ program }, rank) => {
    const base = baseOf(program.condition);
    groups.get(base)?.push(rank) ?? groups.set(base, [rank]);
  });
  return [...groups.values()];
}

/** Evaluates every program on every pair, and merges those that behave alike. */
export async function extractFeatures(
  table: Table,
  ranked: readonly RankedProgram[],
  pulse: (done: number) => ReturnType<Pulse>,
): Promise<FeatureSet> {
  const planes = new Planes(
    table,
    ranked.map(({ program }) => program),
  );
  const [clicks, cells] = [table.all.clicks.slice(), table.cells.slice()];
  const found = new Map<number, { rank: number; inverted: boolean; clicks: Int32Array; cells?: Int32Array }[]>();
  let [done, bytes] = [0, 0];
  for (const group of groupByBase(ranked)) {
    for (const rank of group) {
      const { program } = ranked[rank];
      const local = program.form === "at_action_cell";
      planes.atPoints(program.condition, local ? undefined : program.value, clicks);
      // Stored so that it is false at the first click, a program's bits are also those of its opposite.
      const flip = -(clicks[0] & 1);
      for (let block = 0; block < clicks.length; block++)
        clicks[block] = (clicks[block] ^ flip) & table.all.clicks[block];
      if (local) planes.atCells(program.condition, flip, cells);
      const bits = local ? cells : clicks;
      const hash = hashOf(bits);
      const bucket = found.get(hash) ?? [];
      const twin = bucket.find((other) => !!other.cells === local && areEqual(other.cells ?? other.clicks, bits));
      const own = { rank, inverted: flip < 0 };
      if (twin && rank < twin.rank) Object.assign(twin, own);
      if (twin || bits.every((word) => word === 0)) continue;
      found.set(hash, [...bucket, { ...own, clicks: clicks.slice(), cells: local ? cells.slice() : undefined }]);
      bytes += bits.byteLength;
    }
    if (bytes > MOST_BYTES) {
      throw new TempogradError(
        "limit",
        `The features pass the limit of 2 GiB after ${done} of ${ranked.length} programs. Lower programs, or give fewer steps.`,
      );
    }
    done += group.length;
    await pulse(done);
  }
  const features = [...found.values()].flat().sort((a, b) => a.rank - b.rank);
  return new FeatureSet(
    table,
    features.map(({ rank, inverted, clicks, cells }) => ({
      program: ranked[rank].program,
      cost: -ranked[rank].logPrior,
      inverted,
      clicks,
      cells,
    })),
  );
}
