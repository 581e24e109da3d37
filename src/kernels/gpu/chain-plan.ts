/** Divides a batch into groups of trajectories that run side by side, each padded to its longest and largest. */
import type { ChainBatch } from "../program.ts";
import { ProgramTables } from "./chain-tables.ts";
import type { Limits } from "./hardware.ts";
import { tileCapacity } from "./sweep.ts";

export interface Group {
  /** Trajectories, in the order of their rows. */
  readonly members: Int32Array;
  /** Without repeats. */
  readonly programs: readonly ProgramTables[];
  readonly steps: number;
  readonly slots: number;
}

/** Neighbouring trajectories. Unless there is only one, their rows fit a page. */
export interface Run {
  readonly firstRow: number;
  readonly endRow: number;
  readonly groups: readonly Group[];
}

/** Padding may multiply a group's work by this much before another group's launches are the lesser cost. */
const MOST_PADDING = 4;
/** About how many multiply-adds a number of a sweep takes. */
const TERMS_EACH = 32;

/** What planning needs to know of each trajectory. Its cost is the wide numbers that a sweep keeps for it. */
interface Sizes {
  readonly tables: ProgramTables[];
  readonly slots: Int32Array;
  readonly costs: Float64Array;
}

function sizesOf(batch: ChainBatch): Sizes {
  const { programs, lengths, layout } = batch;
  const tables = new Array<ProgramTables>(programs.length);
  const slots = new Int32Array(programs.length);
  const costs = new Float64Array(programs.length);
  for (let b = 0; b < programs.length; b++) {
    const own = b > 0 && programs[b] === programs[b - 1] ? tables[b - 1] : ProgramTables.of(programs[b], batch);
    tables[b] = own;
    // A step of the gradient must fit too.
    slots[b] = Math.max(own.states + own.slots, (layout.width + 3) >> 2);
    costs[b] = (lengths[b] + 1) * slots[b];
  }
  return { tables, slots, costs };
}

/** Sorts in place, rising or with a `sign` of −1 falling. Most batches are in order already. */
function sortBy(items: Int32Array, keys: Int32Array | Float64Array, sign = 1): Int32Array {
  for (let k = 1; k < items.length; k++) {
    if (sign * (keys[items[k - 1]] - keys[items[k]]) > 0) return items.sort((a, b) => sign * (keys[a] - keys[b]));
  }
  return items;
}

/** Whether lanes that keep so many `numbers`, and compute `width` of them at each step, had better take no more. */
function isFull(limits: Limits, numbers: number, width: number): boolean {
  return numbers > tileCapacity(limits) && width * TERMS_EACH >= limits.launchCost;
}

/** As many as it pays to take from the start of `candidates`, whose costs fall. */
function firstGroup(batch: ChainBatch, sizes: Sizes, limits: Limits, candidates: Int32Array): Group {
  const { tables } = sizes;
  const used = new Set<ProgramTables>();
  let [steps, slots, tableSize, useful, count] = [0, 0, 0, 0, 0];
  for (; count < candidates.length; count++) {
    const b = candidates[count];
    const lanes = count + 1;
    const longest = Math.max(steps, batch.lengths[b]);
    const width = lanes * Math.max(slots, sizes.slots[b]);
    const isNew = count === 0 || (tables[b] !== tables[candidates[count - 1]] && !used.has(tables[b]));
    if (isNew) tableSize += tables[b].size;
    useful += sizes.costs[b];
    // At this width a tile holds about √steps steps, so the checkpoints between tiles take no more room than a tile.
    const tilesFit = width * Math.max(2, Math.sqrt(longest)) <= tileCapacity(limits);
    const arraysFit = tableSize <= limits.page && lanes * longest * batch.layout.width <= limits.page;
    const worthwhile = width * longest <= MOST_PADDING * useful + limits.launchCost;
    if (count > 0 && (!tilesFit || !arraysFit || !worthwhile || isFull(limits, width * (longest + 1), width))) break;
    if (isNew) used.add(tables[b]);
    steps = longest;
    slots = width / lanes;
  }
  return { members: sortBy(candidates.slice(0, count), batch.starts), programs: [...used], steps, slots };
}

/** How many make a run from the start of `candidates`, which are in the order of their rows. */
function runLength(
  { starts, lengths, layout }: ChainBatch,
  sizes: Sizes,
  limits: Limits,
  candidates: Int32Array,
): number {
  let [numbers, width, count] = [0, 0, 0];
  for (; count < candidates.length; count++) {
    const b = candidates[count];
    numbers += sizes.costs[b];
    width += sizes.slots[b];
    const rowsFit = (starts[b] + lengths[b] - starts[candidates[0]]) * layout.width <= limits.page;
    if (count > 0 && (!rowsFit || isFull(limits, numbers, width))) break;
  }
  return count;
}

/** Also gives each trajectory's tables. */
export function planRuns(batch: ChainBatch, limits: Limits): { runs: Run[]; tables: ProgramTables[] } {
  const { starts, lengths } = batch;
  const sizes = sizesOf(batch);
  const order = new Int32Array(starts.length);
  for (let b = 0; b < order.length; b++) order[b] = b;
  const runs: Run[] = [];
  for (let rest = sortBy(order, starts); rest.length > 0; ) {
    const run = rest.subarray(0, runLength(batch, sizes, limits, rest));
    const last = run[run.length - 1];
    const groups: Group[] = [];
    runs.push({ firstRow: starts[run[0]], endRow: starts[last] + lengths[last], groups });
    sortBy(run, sizes.costs, -1);
    for (let taken = 0; taken < run.length; taken += groups[groups.length - 1].members.length) {
      groups.push(firstGroup(batch, sizes, limits, run.subarray(taken)));
    }
    rest = rest.subarray(run.length);
  }
  return { runs, tables: sizes.tables };
}
