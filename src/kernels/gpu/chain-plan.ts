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
/** Long trajectories take several tiles together until a step has `launchCost` over this many numbers to compute. */
const TERMS_EACH = 32;

/** Sorts, which is rarely needed. */
function sortBy(items: Int32Array, key: (item: number) => number): Int32Array {
  for (let k = 1; k < items.length; k++) {
    if (key(items[k - 1]) > key(items[k])) return items.sort((a, b) => key(a) - key(b));
  }
  return items;
}

export function planRuns(batch: ChainBatch, limits: Limits): { runs: Run[]; tables: ProgramTables[] } {
  const { programs, starts, lengths, layout } = batch;
  const { page, launchCost } = limits;
  const tables = new Array<ProgramTables>(programs.length);
  const slotsOf = new Int32Array(programs.length);
  const order = new Int32Array(programs.length);
  for (let b = 0; b < programs.length; b++) {
    tables[b] = b > 0 && programs[b] === programs[b - 1] ? tables[b - 1] : ProgramTables.of(programs[b], batch);
    slotsOf[b] = Math.max(tables[b].states, tables[b].slots, Math.ceil(layout.width / 4));
    order[b] = b;
  }
  const cost = (b: number): number => (lengths[b] + 1) * slotsOf[b];
  const byRow = (b: number): number => starts[b];

  const groupFrom = (run: Int32Array, first: number): Group => {
    const used = new Set<ProgramTables>();
    let [steps, slots, size, useful, next] = [0, 0, 0, 0, first];
    for (; next < run.length; next++) {
      const b = run[next];
      const lanes = next - first + 1;
      const longest = Math.max(steps, lengths[b]);
      const widest = Math.max(slots, slotsOf[b]);
      const isNew = lanes === 1 || (tables[b] !== tables[run[next - 1]] && !used.has(tables[b]));
      if (isNew) size += tables[b].size;
      useful += cost(b);
      // At this width a tile holds about √steps steps, so the checkpoints between tiles take no more room than a tile.
      const tilesFit = lanes * widest * Math.max(2, Math.sqrt(longest)) <= tileCapacity(limits);
      const arraysFit = size <= page && lanes * longest * layout.width <= page;
      const worthwhile = lanes * longest * widest <= MOST_PADDING * useful + launchCost;
      if (lanes > 1 && !(tilesFit && arraysFit && worthwhile)) break;
      if (isNew) used.add(tables[b]);
      steps = longest;
      slots = widest;
    }
    return { members: sortBy(run.slice(first, next), byRow), programs: [...used], steps, slots };
  };

  const runs: Run[] = [];
  sortBy(order, byRow);
  for (let first = 0, next = 0; first < order.length; first = next) {
    const firstRow = starts[order[first]];
    let [endRow, numbers, width] = [firstRow, 0, 0];
    for (; next < order.length; next++) {
      const b = order[next];
      numbers += cost(b);
      const full = numbers > tileCapacity(limits) && width >= launchCost / TERMS_EACH;
      if (next > first && (full || (starts[b] + lengths[b] - firstRow) * layout.width > page)) break;
      width += slotsOf[b];
      endRow = starts[b] + lengths[b];
    }
    const run = sortBy(order.subarray(first, next), (b) => -cost(b));
    const groups: Group[] = [];
    for (let at = 0; at < run.length; at += groups[groups.length - 1].members.length) groups.push(groupFrom(run, at));
    runs.push({ firstRow, endRow, groups });
  }
  return { runs, tables };
}
