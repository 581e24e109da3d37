import { TempogradError } from "../../errors.ts";
import type { Condition, Program } from "../language/dsl.ts";
import { baseOf, Planes, reachOf } from "./planes.ts";
import type { Table } from "./table.ts";

/** What the programs do on the demonstrations. Programs that do the same, or the exact opposite, share their bits. */
export interface Evaluation {
  readonly table: Table;
  /**
   * For each behaviour, its truth at the clicks, a word for each block; and then, unless it ignores the click, its
   * truth in each word of the table. It begins with the behaviour that is never true, which serves both kinds.
   */
  readonly bits: Int32Array;
  /** For each program, twice the index in `bits` where its behaviour starts, plus 1 if it does the opposite. */
  readonly codes: Int32Array;
}

const MOST_WORDS = 2 ** 29;
const WORDS_BETWEEN_PAUSES = 100_000;

/** Arrays of words, end to end, each kept once. */
export class Store {
  readonly words: Int32Array;
  readonly #starts = new Map<number, number>();
  #end = 0;

  constructor(words: Int32Array) {
    this.words = words;
  }

  /** Where the first `size` words of `source` start, or undefined if there is no room for them. */
  intern(source: Int32Array, size: number): number | undefined {
    const { words } = this;
    let hash = size;
    for (let i = 0; i < size; i++) hash = Math.imul(((hash << 13) | (hash >>> 19)) ^ source[i], 0x9e3779b1);
    for (hash >>= 2; this.#starts.has(hash); hash++) {
      const start = this.#starts.get(hash) as number;
      let same = 0;
      while (same < size && words[start + same] === source[same]) same++;
      if (same === size && start + size <= this.#end) return start;
    }
    if (this.#end + size > words.length) return undefined;
    words.set(source.subarray(0, size), this.#end);
    this.#starts.set(hash, this.#end);
    this.#end += size;
    return this.#end - size;
  }
}

/** Programs' indices, with those that share a base condition together. */
function groupByBase(programs: readonly Program[]): Iterable<number[]> {
  const groups = new Map<Condition, number[]>();
  programs.forEach(({ condition }, index) => {
    const base = baseOf(condition);
    groups.get(base)?.push(index) ?? groups.set(base, [index]);
  });
  return groups.values();
}

/**
 * Evaluates every program on every pair of the table, and merges those that behave alike. The programs from index
 * `wide` on look further than the others, and so get planes of their own, with wider margins. It overwrites
 * `spare`, the bits of an evaluation that is no longer needed, if they have room.
 */
export async function evaluateAll(
  table: Table,
  programs: readonly Program[],
  pause: (done: number) => Promise<void>,
  { wide = programs.length, spare }: { wide?: number; spare?: Int32Array } = {},
): Promise<Evaluation> {
  const blocks = table.blocks.length;
  const scratch = new Int32Array(blocks + table.cells.length);
  const cells = scratch.subarray(blocks);
  const sizeOf = (program: Program): number => (program.form === "at_action_cell" ? scratch.length : blocks);
  const most = Math.min(
    MOST_WORDS,
    programs.reduce((total, program) => total + sizeOf(program), scratch.length + blocks),
  );
  // Memory that is reserved and never written costs nothing. Twice enough also holds a later table that packs less well.
  const store = new Store(spare && spare.length >= most ? spare : new Int32Array(Math.min(MOST_WORDS, 2 * most)));
  store.intern(scratch, scratch.length);
  const never = store.intern(scratch, blocks);
  const codes = new Int32Array(programs.length);
  let [done, work] = [0, 0];
  const evaluate = (planes: Planes, program: Program): number => {
    const anchor = program.form === "at_action_cell" ? undefined : program.value;
    planes.atPoints(program.condition, anchor, scratch);
    // Stored so that they are false at the first click, a program's bits are also those of its opposite.
    const flip = -(scratch[0] & 1);
    for (let block = 0; block < blocks; block++) scratch[block] = (scratch[block] ^ flip) & table.clicks[block];
    if (anchor === undefined) planes.atCells(program.condition, flip, cells);
    const start = store.intern(scratch, sizeOf(program));
    if (start !== undefined) return 2 * (start === never ? 0 : start) - flip;
    throw new TempogradError(
      "limit",
      `The features pass the limit of 2 GiB after ${done} of ${programs.length} programs. Lower programs, or give fewer steps.`,
    );
  };
  for (const batch of [programs.slice(0, wide), programs.slice(wide)].filter(({ length }) => length)) {
    const margin = batch.reduce((most, { condition }) => Math.max(most, reachOf(condition)), 0);
    const [planes, first] = [new Planes(table, margin), done];
    for (const group of groupByBase(batch)) {
      for (const index of group) codes[first + index] = evaluate(planes, batch[index]);
      done += group.length;
      work += group.length * scratch.length;
      if (work < WORDS_BETWEEN_PAUSES) continue;
      work = 0;
      await pause(done);
    }
  }
  await pause(done);
  return { table, bits: store.words, codes };
}
