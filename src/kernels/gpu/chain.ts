/** The automaton chain and its gradient, in wide numbers throughout, so that no branch is ever lost to underflow. */
import { TempogradError } from "../../errors.ts";
import type { ChainBatch } from "../program.ts";
import { type Group, planRuns, type Run } from "./chain-plan.ts";
import { ADJOINTS, ENDS, GRADIENT, LOG_P, MATRICES, PEAKS, PLACE, REBASE, REGISTERS, STEP } from "./chain-source.ts";
import type { ProgramTables, StageName } from "./chain-tables.ts";
import { combine } from "./elementwise.ts";
import { gather } from "./indexing.ts";
import { concat, fill } from "./layout.ts";
import { reduceTerms } from "./reductions.ts";
import { totalLength } from "./runner.ts";
import { checkLoop, type Direction, mostRounds } from "./scan.ts";
import type { Arguments, Extents, GpuArray, Storage } from "./storage.ts";
import { planSweep, type SweepPlan, sweep, type Tile } from "./sweep.ts";
import { WIDE_WORK } from "./wide.ts";

interface Job {
  readonly batch: ChainBatch;
  /** For each trajectory. */
  readonly tables: readonly ProgramTables[];
  readonly wantGradient: boolean;
}

/** A stage of all of a group's programs, with the terms of the largest. */
interface StoredStage {
  readonly table: GpuArray;
  readonly terms: number;
  readonly mostTerms: number;
}

interface GuardedTile extends Tile {
  readonly first: number;
  readonly count: number;
  /** The arguments with which kernels read the tile's rows. */
  readonly reading: Arguments;
  readonly registers: GpuArray;
}

/** Steps are counted in f32. */
const MOST_STEPS = 2 ** 24;

function largest<T>(items: readonly T[], size: (item: T) => number): number {
  return items.reduce((most, item) => Math.max(most, size(item)), 1);
}

/** Uploads the lanes and the named stages, together where they fit a page. */
function uploadTables(
  storage: Storage,
  lanes: Float32Array,
  programs: readonly ProgramTables[],
  names: readonly StageName[],
): { lanes: GpuArray; stages: Record<StageName, StoredStage> } {
  const lists = names.map((name) => programs.map((program) => program.stage(name)));
  const lengths = lists.map((stages) => stages.reduce((length, { table }) => length + 1 + table.length, 0));
  const numbers = new Float32Array(lengths.reduce((a, b) => a + b, lanes.length));
  numbers.set(lanes);
  let filled = lanes.length;
  const offsets = lists.map((stages) => {
    const offset = filled;
    filled += stages.length;
    stages.forEach(({ table }, p) => {
      numbers[offset + p] = filled - offset;
      numbers.set(table, filled);
      filled += table.length;
    });
    return offset;
  });
  const all = storage.upload(numbers);
  const stages = {} as Record<StageName, StoredStage>;
  names.forEach((name, k) => {
    stages[name] = {
      table: storage.range(all, offsets[k], lengths[k]),
      terms: largest(lists[k], ({ terms }) => terms),
      mostTerms: largest(lists[k], ({ mostTerms }) => mostTerms),
    };
  });
  return { lanes: storage.range(all, 0, lanes.length), stages };
}

/** One group of trajectories on the device. */
class GroupRun {
  readonly #storage: Storage;
  readonly #batch: ChainBatch;
  readonly #run: Run;
  readonly #group: Group;
  /** The run's rows of the input. */
  readonly #rows: GpuArray;
  readonly #plan: SweepPlan;
  readonly #slots: number;
  readonly #depth: number;
  readonly #lanes: GpuArray;
  readonly #stages: Record<StageName, StoredStage>;
  readonly #reversible: boolean;

  constructor(storage: Storage, job: Job, run: Run, group: Group, rows: GpuArray) {
    const { batch, tables, wantGradient } = job;
    const { members, programs, steps, slots } = group;
    if (steps > MOST_STEPS) {
      const message = `On a GPU a trajectory has at most ${MOST_STEPS} steps. Run a longer one on the CPU.`;
      throw new TempogradError("limit", message);
    }
    this.#storage = storage;
    this.#batch = batch;
    this.#run = run;
    this.#group = group;
    this.#rows = rows;
    this.#reversible = wantGradient;
    this.#slots = largest(programs, ({ slots }) => slots);
    this.#depth = largest(programs, ({ depth }) => depth);
    const states = largest(programs, ({ states }) => states);
    checkLoop(storage.limits, states);
    // The stage of whole matrices must fit a page.
    const room = storage.limits.page - programs.reduce((total, { size }) => total + size, 0);
    const mostTreeStates = Math.sqrt(Math.max(0, room) / programs.length);
    this.#plan = planSweep(storage.limits, { lanes: members.length, states, steps, slots }, mostTreeStates);

    const numbers = new Map(programs.map((program, p) => [program, p]));
    const lanes = new Float32Array(3 * members.length);
    for (let lane = 0; lane < members.length; lane++) {
      const b = members[lane];
      lanes[3 * lane] = programs.length > 1 ? (numbers.get(tables[b]) as number) : 0;
      lanes[3 * lane + 1] = batch.starts[b] - run.firstRow;
      lanes[3 * lane + 2] = batch.lengths[b];
    }
    const names: StageName[] = ["finals", "registers", this.#plan.tree ? "matrices" : "forward"];
    if (wantGradient) names.push("adjoints", "columns");
    if (wantGradient && !this.#plan.tree) names.push("backward");
    ({ lanes: this.#lanes, stages: this.#stages } = uploadTables(storage, lanes, programs, names));
  }

  /** Gives log P and, if it is wanted, the run's rows of the gradient, with this group's written over `previous`. */
  compute(previous: GpuArray | undefined): { logP: GpuArray; gradient?: GpuArray } {
    const storage = this.#storage;
    const { lanes: lane, states: state, long } = this.#plan;
    const finals = { lanes: this.#lanes, table: this.#stages.finals.table };
    const ends = storage.launch({ side: 2, state, lane, part: 2 }, finals, ENDS);
    const start = storage.range(ends, 0, ends.length / 2);
    const end = storage.range(ends, start.length, start.length);
    // The gradient is free of the scale of α and β, so a long trajectory moves their exponents back to 0 as it goes.
    let removed: GpuArray | undefined;
    const rebase = (vector: GpuArray, direction: Direction): GpuArray => {
      const peaks = reduceTerms(storage, {
        op: "max",
        extents: { lane },
        values: { vector },
        terms: state,
        body: PEAKS,
      });
      if (direction === "forward") removed = removed ? combine(storage, "add", removed, peaks) : peaks;
      return storage.launch({ state, lane, part: 2 }, { vector, peaks }, REBASE);
    };
    const load = (first: number, count: number): GuardedTile => this.#load(first, count);
    const { last, reverse } = sweep(storage, this.#plan, start, load, this.#reversible, long ? rebase : undefined);
    const logP = storage.launch(
      { lane },
      {
        alpha: last,
        beta: end,
        removed: removed ?? end,
        size: state,
        rebased: removed ? 1 : 0,
        infinity: Infinity,
        nan: NaN,
      },
      LOG_P,
    );
    if (!this.#reversible) return { logP };
    const [, tiles] = reverse(end, (tile, alphas, betas) => ({ slopes: this.#gradient(tile, alphas, betas) }));
    return {
      logP,
      gradient: this.#place(
        concat(
          storage,
          tiles.map(({ slopes }) => slopes),
          lane,
        ),
        previous,
      ),
    };
  }

  /** Computes a stage's slots in order: within each thread where that can be done, and otherwise a level at a time. */
  #byLevel(name: "registers" | "adjoints", extents: Extents, values: Arguments, body: string): GpuArray {
    const storage = this.#storage;
    const { table, terms, mostTerms } = this.#stages[name];
    const work = (WIDE_WORK * (terms / this.#slots + 1)) / 2;
    checkLoop(storage.limits, mostTerms);
    const lanes = this.#lanes;
    if (storage.limits.inPlace && 2 * terms + this.#slots + this.#plan.states <= mostRounds(storage.limits)) {
      const all = { lanes, table, lowest: 0, highest: this.#depth, fresh: 0, ...values };
      return storage.launch(extents, all, body, { schedule: "serial", work });
    }
    const pass = (k: number, done: GpuArray): GpuArray => {
      const level = name === "registers" ? k : this.#depth - k;
      const all = { done, lanes, table, lowest: level, highest: level, fresh: k === 0 ? 1 : 0, ...values };
      return storage.launch(extents, all, body, { work });
    };
    const sums = pass(0, table);
    for (let k = 1; k <= this.#depth; k++) storage.scope(() => storage.assign(sums, pass(k, sums)));
    return sums;
  }

  #load(first: number, count: number): GuardedTile {
    const storage = this.#storage;
    const { lanes: lane, states } = this.#plan;
    const { layout, input } = this.#batch;
    const { width } = layout;
    // A lone trajectory may be longer than a page, and then its rows are taken with the tile.
    const fits = this.#rows.length <= storage.limits.page;
    const rows = fits ? this.#rows : storage.range(this.#rows, first * width, count * width);
    const reading = { rows, rowShift: fits ? first : 0, first, width, logits: input === "logits" ? 1 : 0, nan: NaN };
    const registers = this.#byLevel("registers", { slot: this.#slots, step: count, lane, part: 2 }, reading, REGISTERS);
    const lanes = this.#lanes;
    return {
      first,
      count,
      reading,
      registers,
      matrices: () => {
        const { table, terms } = this.#stages.matrices;
        const extents = { step: count, source: states, target: states, lane, part: 2 };
        const work = WIDE_WORK * (1 + terms / states ** 2);
        return storage.launch(extents, { lanes, table, registers, first }, MATRICES, { work });
      },
      step: (direction) => {
        const { table, terms, mostTerms } = this.#stages[direction];
        return {
          body: STEP,
          values: { lanes, table, registers, first, steps: count },
          terms: terms / states,
          mostTerms,
        };
      },
    };
  }

  /** [lane, step, column] */
  #gradient({ first, count: step, reading, registers }: GuardedTile, alphas: GpuArray, betas: GpuArray): GpuArray {
    const { lanes: lane, states } = this.#plan;
    const slots = this.#slots;
    const sums = { alphas, betas, registers, first, states };
    const adjoints = this.#byLevel("adjoints", { place: slots, step, lane, part: 2 }, sums, ADJOINTS);
    const values = { lanes: this.#lanes, table: this.#stages.columns.table, adjoints, registers, slots, ...reading };
    return this.#storage.launch({ lane, step, column: this.#batch.layout.width }, values, GRADIENT);
  }

  #place(slopes: GpuArray, previous: GpuArray | undefined): GpuArray {
    const { members, steps } = this.#group;
    const { firstRow, endRow, groups } = this.#run;
    const { starts, layout } = this.#batch;
    if (groups.length === 1 && members.every((b, lane) => starts[b] === firstRow + lane * steps)) {
      return this.#storage.range(slopes, 0, this.#rows.length);
    }
    const values = {
      lanes: this.#lanes,
      slopes,
      previous: previous ?? slopes,
      fresh: previous ? 0 : 1,
      laneCount: members.length,
      steps,
    };
    return this.#storage.launch({ row: endRow - firstRow, column: layout.width }, values, PLACE);
  }
}

/** Each group's log P, and then the run's rows of the gradient if that is wanted. */
function computeRun(storage: Storage, job: Job, run: Run, input: GpuArray): GpuArray[] {
  const { width } = job.batch.layout;
  const rows = storage.range(input, run.firstRow * width, (run.endRow - run.firstRow) * width);
  let gradient: GpuArray | undefined;
  const logPs = run.groups.map((group) => {
    const result = storage.scope(() => new GroupRun(storage, job, run, group, rows).compute(gradient));
    if (gradient) storage.assign(gradient, storage.join([]));
    gradient = result.gradient;
    return result.logP;
  });
  return [storage.join(logPs), gradient ?? storage.join([])];
}

export function chain(
  storage: Storage,
  input: GpuArray,
  batch: ChainBatch,
  wantGradient: boolean,
): { logP: GpuArray; gradient?: GpuArray } {
  const { runs, tables } = planRuns(batch, storage.limits);
  const { width } = batch.layout;
  const logPs: GpuArray[] = [];
  const blocks: GpuArray[] = [];
  let filledRows = 0;
  for (const run of runs) {
    const [logP, block] = storage.scope(() => computeRun(storage, { batch, tables, wantGradient }, run, input));
    logPs.push(logP);
    if (wantGradient) blocks.push(fill(storage, (run.firstRow - filledRows) * width, 0), block);
    filledRows = run.endRow;
  }
  if (wantGradient) blocks.push(fill(storage, input.length - totalLength(blocks), 0));
  const gradient = wantGradient ? storage.join(blocks) : undefined;

  const logP = storage.join(logPs);
  const places = new Int32Array(logP.length);
  let [next, inOrder] = [0, true];
  for (const { members } of runs.flatMap(({ groups }) => groups)) {
    for (let lane = 0; lane < members.length; lane++, next++) {
      inOrder &&= members[lane] === next;
      places[members[lane]] = next;
    }
  }
  return { logP: inOrder ? logP : gather(storage, logP, places, { outer: 1, size: next, inner: 1 }), gradient };
}
