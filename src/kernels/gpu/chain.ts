/** The automaton chain and its gradient, in wide numbers throughout, so that no branch is ever lost to underflow. */
import { TempogradError } from "../../errors.ts";
import type { ChainBatch } from "../program.ts";
import { type Group, planGroups } from "./chain-plan.ts";
import { EXPONENT, GRADIENT, LOG_P, NORMALISE, REBASE, STAGE, START, WEIGHTS } from "./chain-source.ts";
import { ChainTables, type Stage, type Stages, weightSlots } from "./chain-tables.ts";
import { combine, SPECIAL } from "./elementwise.ts";
import { gather } from "./indexing.ts";
import { fill } from "./layout.ts";
import { reduceTerms } from "./reductions.ts";
import { type Arguments, type GpuArray, type Storage, totalLength } from "./storage.ts";
import { type Direction, planSweep, type SweepPlan, sweep, type Tile } from "./sweep.ts";

interface StoredStage {
  readonly slots: number;
  readonly longest: number;
  readonly table: GpuArray;
  readonly tableAt: number;
}

interface Steps {
  readonly first: number;
  readonly count: number;
}

/** The input's rows that a tile reads, and how far its first step is past each lane's first row among them. */
interface Window {
  readonly rows: GpuArray;
  readonly firstRow: number;
  readonly rowShift: number;
}

interface GuardedTile extends Tile, Steps, Window {
  readonly weights: GpuArray;
  readonly registers: GpuArray;
}

/** Steps are counted in f32. */
const MOST_STEPS = 2 ** 24;
const FIRST_STEP: Steps = { first: 0, count: 1 };

/** Sends tables together where they fit a page, since each upload costs a launch. */
function uploadTables(storage: Storage, tables: readonly Float32Array[]): { table: GpuArray; tableAt: number }[] {
  const length = totalLength(tables);
  if (length > storage.limits.page) return tables.map((table) => ({ table: storage.upload(table), tableAt: 0 }));
  const joined = new Float32Array(length);
  let filled = 0;
  const offsets = tables.map((table) => {
    joined.set(table, filled);
    filled += table.length;
    return filled - table.length;
  });
  const table = storage.upload(joined);
  return offsets.map((tableAt) => ({ table, tableAt }));
}

/** One group of trajectories on the device. */
class GroupRun {
  readonly #storage: Storage;
  readonly #batch: ChainBatch;
  readonly #plan: SweepPlan;
  /** A lone trajectory may be longer than a page, so its window moves with the tile. */
  readonly #windowOf: (steps: Steps) => Window;
  readonly #lanes: Arguments;
  readonly #stages: Stages<StoredStage>;

  constructor(storage: Storage, input: GpuArray, batch: ChainBatch, group: Group, reversible: boolean) {
    const { members, programs, steps, slots } = group;
    const { starts, lengths, layout } = batch;
    const tables = new ChainTables(programs, batch);
    this.#storage = storage;
    this.#batch = batch;
    const mostStates = Math.sqrt(storage.limits.page / (8 * (programs.length + 1)));
    this.#plan = planSweep(storage.limits, { lanes: members.length, states: tables.states, steps, slots }, mostStates);

    const [firstRow, last] = [starts[members[0]], members[members.length - 1]];
    const rowsFrom = (row: number, count: number): GpuArray =>
      storage.range(input, row * layout.width, count * layout.width);
    const rows = rowsFrom(firstRow, starts[last] + lengths[last] - firstRow);
    this.#windowOf = ({ first, count }) =>
      members.length > 1
        ? { rows, firstRow, rowShift: first }
        : { rows: rowsFrom(firstRow + first, count), firstRow: firstRow + first, rowShift: 0 };

    const numbers = new Map(programs.map((program, p) => [program, p + 1]));
    const lanes = new Float32Array(3 * members.length);
    members.forEach((b, lane) => {
      lanes.set([numbers.get(batch.programs[b]) as number, starts[b] - firstRow, lengths[b]], 3 * lane);
    });
    const stages = tables.stages(this.#plan.tree, reversible);
    const all: Stage[] = Object.values(stages).flat();
    const [stored, ...places] = uploadTables(storage, [lanes, ...all.map(({ table }) => table)]);
    const store = (stage: Stage): StoredStage => ({ ...stage, ...places[all.indexOf(stage)] });
    this.#lanes = { lanes: stored.table, lanesAt: stored.tableAt };
    const entries = Object.entries(stages).map(([name, one]) => [
      name,
      Array.isArray(one) ? one.map(store) : store(one),
    ]);
    this.#stages = Object.fromEntries(entries);
  }

  /** Gives log P and, if there is a gradient, writes this group's rows of it. */
  run(gradient: GpuArray | undefined): GpuArray {
    const storage = this.#storage;
    const { lanes: lane, states, long } = this.#plan;
    // Its slot 0 also serves wherever a stage needs a factor of 1.
    const start = storage.launch({ slot: states, lane, part: 2 }, {}, START);
    const load = (first: number, count: number): GuardedTile => this.#load({ first, count });
    // The gradient is free of the scale of α and β, so a long trajectory moves their exponents back to 0 as it goes.
    let removed: GpuArray | undefined;
    const rebase = (vector: GpuArray, direction: Direction): GpuArray => {
      const peaks = reduceTerms(storage, {
        op: "max",
        extents: { lane },
        values: { vector },
        terms: states,
        term: EXPONENT,
      });
      if (direction === "forward") removed = removed ? combine(storage, "add", removed, peaks) : peaks;
      return storage.launch({ state: states, lane, part: 2 }, { vector, peaks }, REBASE);
    };
    const { last, reverse } = sweep(
      storage,
      this.#plan,
      start,
      load,
      gradient !== undefined,
      long ? rebase : undefined,
    );
    if (gradient) {
      const end = this.#stage(this.#stages.end, FIRST_STEP, start, start);
      reverse(end, (tile, alphas, betas) => this.#writeGradient(gradient, tile, alphas, betas));
    }
    const totals = this.#stage(this.#stages.accepted, FIRST_STEP, last, start);
    return storage.launch(
      { lane },
      { totals, removed: removed ?? totals, rebased: removed ? 1 : 0, ...SPECIAL },
      LOG_P,
    );
  }

  /** x has the same steps as the result. y has those of `yTile`, which include them. */
  #stage(stage: StoredStage, steps: Steps, x: GpuArray, y: GpuArray, carry?: GpuArray, yTile = steps): GpuArray {
    const { slots, longest, table, tableAt } = stage;
    const { lanes: lane } = this.#plan;
    const most = this.#storage.limits.loop;
    const [xSlots, ySlots] = [x.length / (2 * lane * steps.count), y.length / (2 * lane * yTile.count)];
    const values = {
      ...this.#lanes,
      table,
      tableAt,
      first: steps.first,
      x,
      xSlots,
      y,
      ySlots,
      yFirst: steps.first - yTile.first,
    };
    const pass = (skip: number, sums: GpuArray | undefined): GpuArray =>
      this.#storage.launch(
        { step: steps.count, slot: slots, lane, part: 2 },
        { ...values, skip, most, carry: sums ?? x, carrying: sums ? 1 : 0 },
        STAGE,
      );
    const sums = pass(0, carry);
    for (let skip = most; skip < longest; skip += most) {
      this.#storage.scope(() => this.#storage.assign(sums, pass(skip, sums)));
    }
    return sums;
  }

  #load(steps: Steps): GuardedTile {
    const storage = this.#storage;
    const { cells, totals, divisors, nodes, matrices, forward, backward } = this.#stages;
    const { first, count } = steps;
    const window = this.#windowOf(steps);
    const extents = (slot: number): Record<string, number> => ({ step: count, slot, lane: this.#plan.lanes, part: 2 });
    const reading = {
      rows: window.rows,
      rowShift: window.rowShift,
      width: this.#batch.layout.width,
      logits: this.#logits,
    };
    const weights = storage.launch(
      extents(weightSlots(this.#batch)),
      { ...this.#lanes, first, ...reading, ...SPECIAL },
      WEIGHTS,
    );
    const registers = storage.scope(() => {
      const sums = this.#stage(cells, steps, weights, weights);
      const { slots, table, tableAt } = divisors;
      const values = { ...this.#lanes, first, table, tableAt, cells: this.#stage(totals, steps, sums, sums, sums) };
      return this.#accumulate(nodes, steps, storage.launch(extents(slots), values, NORMALISE));
    });
    const stepBy =
      (stage: StoredStage): Tile["forward"] =>
      (vector, step) =>
        this.#stage(stage, { first: first + step, count: 1 }, vector, registers, undefined, steps);
    return {
      ...{ ...steps, ...window, weights, registers },
      matrices: () => this.#stage(matrices, steps, registers, registers),
      forward: stepBy(forward),
      backward: stepBy(backward),
    };
  }

  /** Adds each stage in turn to `sums`, which it multiplies by `factors`. */
  #accumulate(stages: readonly StoredStage[], steps: Steps, sums: GpuArray, factors = sums): GpuArray {
    for (const stage of stages) {
      this.#storage.scope(() => this.#storage.assign(sums, this.#stage(stage, steps, sums, factors, sums)));
    }
    return sums;
  }

  #writeGradient(gradient: GpuArray, tile: GuardedTile, alphas: GpuArray, betas: GpuArray): void {
    const storage = this.#storage;
    const { width } = this.#batch.layout;
    const { first, count, rows, firstRow, rowShift, weights, registers } = tile;
    const guards = this.#stages.guardAdjoints;
    const adjoints = this.#accumulate(this.#stages.adjoints, tile, this.#stage(guards, tile, alphas, betas), registers);
    const [from, to] = [firstRow * width, firstRow * width + rows.length];
    const { table, tableAt } = this.#stages.columns;
    const values = {
      ...{ ...this.#lanes, laneCount: this.#plan.lanes, first, steps: count, rowShift, table, tableAt },
      ...{
        logits: this.#logits,
        weights,
        weightSlots: weightSlots(this.#batch),
        registers,
        adjoints,
        slots: guards.slots,
      },
      previous: storage.range(gradient, from, rows.length),
    };
    const written = storage.launch({ row: rows.length / width, column: width }, values, GRADIENT);
    const [before, after] = [storage.range(gradient, 0, from), storage.range(gradient, to, gradient.length - to)];
    storage.assign(gradient, storage.join([before, written, after]));
  }

  get #logits(): number {
    return this.#batch.input === "logits" ? 1 : 0;
  }
}

export function chain(
  storage: Storage,
  input: GpuArray,
  batch: ChainBatch,
  wantGradient: boolean,
): { logP: GpuArray; gradient?: GpuArray } {
  const groups = planGroups(batch, storage.limits);
  if (groups.some(({ steps }) => steps > MOST_STEPS)) {
    throw new TempogradError(
      "limit",
      `On a GPU a trajectory has at most ${MOST_STEPS} steps. Run a longer one on the CPU.`,
    );
  }
  const gradient = wantGradient ? fill(storage, input.length, 0) : undefined;
  const run = (group: Group): GpuArray => new GroupRun(storage, input, batch, group, wantGradient).run(gradient);
  const logP = storage.join(groups.map((group) => storage.scope(() => run(group))));
  const places = new Int32Array(logP.length);
  let next = 0;
  for (const { members } of groups) for (const b of members) places[b] = next++;
  if (places.every((place, b) => place === b)) return { logP, gradient };
  return { logP: gather(storage, logP, places, { outer: 1, size: places.length, inner: 1 }), gradient };
}
