/** Divides a batch into groups of trajectories that run side by side, each padded to its longest and largest. */
import type { ChainBatch, ChainProgram } from "../program.ts";
import { slotsOf, termsOf } from "./chain-tables.ts";
import type { Limits } from "./hardware.ts";

export interface Group {
  /** Trajectories, in the order of their rows. Unless there is only one, all those rows fit a page. */
  readonly members: readonly number[];
  /** Without repeats. */
  readonly programs: readonly ChainProgram[];
  readonly steps: number;
  readonly slots: number;
}

/** Padding may multiply a group's work by this much before another group's launches are the lesser cost. */
const MOST_PADDING = 4;

/** Runs of trajectories whose rows fit a page. */
function neighbours({ starts, lengths, layout }: ChainBatch, page: number): number[][] {
  const runs: number[][] = [];
  for (const b of Array.from(starts.keys()).sort((a, b) => starts[a] - starts[b])) {
    const run = runs.at(-1);
    if (run && (starts[b] + lengths[b] - starts[run[0]]) * layout.width <= page) run.push(b);
    else runs.push([b]);
  }
  return runs;
}

export function planGroups(batch: ChainBatch, { page, launchCost }: Limits): Group[] {
  const { programs, starts, lengths } = batch;
  const sizes = new Map([...new Set(programs)].map((p) => [p, { slots: slotsOf(p, batch), terms: termsOf(p, batch) }]));
  const sizeOf = programs.map((program) => sizes.get(program) as { slots: number; terms: number });
  const cost = (b: number): number => lengths[b] * sizeOf[b].slots;

  const groupFrom = (run: number[], first: number): Group => {
    const used = new Set<ChainProgram>();
    let [steps, slots, terms, useful, next] = [0, 0, 0, 0, first];
    for (; next < run.length; next++) {
      const b = run[next];
      const lanes = next - first + 1;
      const [longest, widest] = [Math.max(steps, lengths[b]), Math.max(slots, sizeOf[b].slots)];
      if (!used.has(programs[b])) terms += sizeOf[b].terms;
      useful += cost(b);
      // At this width a tile holds √steps steps, so the checkpoints between tiles fit a page as well.
      const tilesFit = 2 * lanes * widest * Math.max(2, Math.sqrt(longest)) <= page;
      const tablesFit = 4 * (terms + (used.size + 2) * widest) <= page;
      const worthwhile = lanes * longest * widest <= MOST_PADDING * useful + launchCost;
      if (lanes > 1 && !(tilesFit && tablesFit && worthwhile)) break;
      used.add(programs[b]);
      [steps, slots] = [longest, widest];
    }
    return { members: run.slice(first, next).sort((a, b) => starts[a] - starts[b]), programs: [...used], steps, slots };
  };

  const groups: Group[] = [];
  for (const run of neighbours(batch, page)) {
    run.sort((a, b) => cost(b) - cost(a));
    for (let first = 0; first < run.length; first += groups[groups.length - 1].members.length) {
      groups.push(groupFrom(run, first));
    }
  }
  return groups;
}
