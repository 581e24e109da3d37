/**
 * The chain's kernels are written once, as a walk over a circuit's table. A stage decides when that walk happens:
 * now, which unrolls the circuit into straight-line code over locals, or at run time, which serves every circuit.
 */
import { type Code, doWhile, type Local, type NewLocal, when } from "./assembler.ts";
import { type Circuit, LISTS, type ListName, partsOf, VECTOR } from "./chain-circuit.ts";
import { advance, i32, type Lanes, v128 } from "./instructions.ts";

/** A word of the table: a number if it is known now, and otherwise the local that will hold it. */
export type Word = number | Local;
/** One number for each lane, in as many vectors as its arithmetic needs. */
export type Value = readonly Code[];

export interface List {
  each(visit: (record: Word[]) => void): void;
  /** For a list that has a record: as `each`, but tells the first from the rest. */
  eachFilled(visit: (record: Word[], first: boolean) => void): void;
  /** Whether it is known to have just one record. */
  readonly single: boolean;
}

export function listOf(records: readonly Word[][]): List {
  const each: List["eachFilled"] = (visit) => {
    for (const [k, record] of records.entries()) visit(record, k === 0);
  };
  return { each, eachFilled: each, single: records.length === 1 };
}

/** The constant 1 is marked wherever it is known, so that multiplying by it can be left out. */
export const markOne = (value: Value): Value => Object.assign(value, { one: true });
export const isOne = (value: Value): boolean => "one" in value;

/** Passing a sum of fewer terms through memory costs more than it saves. */
const LONG_SUM = 5;
/** V8 puts off a sum until it is needed, and spills its terms meanwhile. So in a circuit of this size, it is stored this often. */
const FORCED = { leastStates: 11, everyTerms: 4 };

const times = <T>(length: number, make: (k: number) => T): T[] => Array.from({ length }, (_, k) => make(k));

export class Stage {
  readonly lanes: Lanes;
  readonly local: NewLocal;
  /** Addresses, which the function sets as it begins. */
  readonly registers: Local;
  readonly table: Local;
  readonly #parts: number[];
  readonly #totals: Local[];
  readonly #circuit: Circuit | undefined;
  readonly #constants = new Map<Word, Value>();
  readonly #locals: Map<Word, Local[]> | undefined;
  readonly #inPlace = new Map<Word, Code>();
  readonly #termCounts = new Map<Local, number>();
  /** Told of each sum that `alongside`'s code has finished. */
  #onFinished: ((register: number) => void) | undefined;
  #code: Code[] = [];

  /** Without a circuit to unroll, the table is read at run time. */
  constructor(lanes: Lanes, local: NewLocal, wide: boolean, circuit?: Circuit) {
    this.lanes = lanes;
    this.local = local;
    this.registers = local("i32");
    this.table = local("i32");
    this.#parts = wide ? [0, 1] : [0];
    this.#totals = [local("v128"), local("v128")];
    this.#circuit = circuit;
    if (circuit) this.#locals = new Map();
    for (const [x, register] of circuit?.constants ?? []) {
      const value = partsOf(x, wide).map(lanes.const);
      this.#constants.set(register, x === 1 ? markOne(value) : value);
    }
  }

  emit(...code: Code[]): void {
    this.#code.push(code);
  }

  /** What `write` emits, to go inside a loop or a function. */
  block(write: () => void): Code {
    const outer = this.#code;
    const inner: Code[] = [];
    this.#code = inner;
    write();
    this.#code = outer;
    return inner;
  }

  when(condition: Code, then: () => void, otherwise = (): void => {}): void {
    this.emit(when(condition, this.block(then), this.block(otherwise)));
  }

  /** Evaluates a vector now, and keeps it. */
  hold(vector: Code): Local {
    const held = this.local("v128");
    this.emit(held.set(vector));
    return held;
  }

  /** Combines `start` with each record of a list in turn. */
  fold(list: List, start: Code, combine: (sofar: Code, record: Word[]) => Code): Local {
    const sofar = this.hold(start);
    list.each((record) => this.emit(sofar.set(combine(sofar, record))));
    return sofar;
  }

  addTo(total: Local, term: Code): void {
    this.emit(total.set(this.lanes.add(term, total)));
    const count = (this.#termCounts.get(total) ?? 0) + 1;
    this.#termCounts.set(total, count);
    if (count % FORCED.everyTerms === 0 && (this.#circuit?.stateCount ?? 0) >= FORCED.leastStates)
      this.emit(v128.store(i32.sub(this.registers, i32.const(VECTOR)), total));
  }

  /** Sums at least one term, which are not negative, into two totals in turn. That halves the wait of each for the last. */
  sum(terms: (visit: (term: Code, first: boolean) => void) => void): Code {
    let [older, newer] = this.#totals;
    let count = 0;
    this.#termCounts.delete(older);
    this.#termCounts.delete(newer);
    terms((term, first) => {
      if (this.#circuit) {
        [older, newer] = [newer, older];
        if (++count > 2) this.addTo(newer, term);
        else this.emit(newer.set(term));
      } else if (first) this.emit(older.set(this.lanes.const(0)), newer.set(term));
      // The new total waits on the operand stack while the other moves over.
      else this.emit(newer.set([this.lanes.add(term, older), older.set(newer)]));
    });
    return count === 1 ? newer : this.lanes.add(older, newer);
  }

  /**
   * Visits each record of a list, once `write` has finished the sum in its second word. Unrolled code does so at once,
   * while that is still in a register of the processor.
   */
  alongside(list: List, visit: (record: Word[]) => void, write: () => void): void {
    const waiting: Word[][] = [];
    if (this.#circuit) list.each((record) => waiting.push(record));
    let next = 0;
    // Registers are numbered in the order of their sums.
    this.#onFinished = (register) => {
      while (next < waiting.length && +waiting[next][1] <= register) visit(waiting[next++]);
    };
    write();
    if (this.#circuit) this.#onFinished(Infinity);
    else list.each(visit);
    this.#onFinished = undefined;
  }

  /** Follows each sum of the circuit. A long one passes through memory, or V8 would interleave them all and spill their terms. */
  finish(register: Word, from: Word, to: Word): void {
    if (typeof register !== "number") return;
    if (+to - +from >= 8 * LONG_SUM) {
      this.write(this.registers, register, this.get(register));
      this.set(register, this.read(this.registers, register));
    }
    this.#onFinished?.(register);
  }

  list(name: ListName): List {
    const at = 2 * Object.keys(LISTS).indexOf(name);
    const [from, to] = [at, at + 1].map((index) => this.#circuit?.table[index] ?? i32.load(this.table, 4 * index));
    return this.extent(from, to, LISTS[name]);
  }

  /** The list between two offsets in the table, with `size` words in a record. */
  extent(from: Code, to: Code, size: number): List {
    const words = this.#circuit?.table.subarray(+from / 4, +to / 4);
    if (words) return listOf(times(words.length / size, (k) => [...words.subarray(k * size, (k + 1) * size)]));
    return {
      each: (visit) => this.#loop(from, to, size, visit, false),
      eachFilled: (visit) => this.#loop(from, to, size, visit, true),
      single: false,
    };
  }

  /** Hands `write` a list that is never empty. At run time, each length up to `most` gets code of its own, with no loop. */
  byLength(from: Word, to: Word, size: number, most: number, write: (list: List) => void): void {
    const branch = (length: number): void => {
      if (this.#circuit || length > most) write(this.extent(from, to, size));
      else {
        const fixed = (): List => listOf(times(length, (k) => this.#record(i32.add(this.table, from), size, k)));
        const fits = i32.eq(i32.sub(to, from), i32.const(4 * size * length));
        this.when(
          fits,
          () => write(fixed()),
          () => branch(length + 1),
        );
      }
    };
    branch(1);
  }

  /** Loads the record that is `index` records after `address`. */
  #record(address: Code, size: number, index = 0): Word[] {
    return times(size, (k) => {
      const word = this.local("i32");
      this.emit(word.set(i32.load(address, 4 * (index * size + k))));
      return word;
    });
  }

  #loop(from: Code, to: Code, size: number, visit: (record: Word[], first: boolean) => void, filled: boolean): void {
    const [cursor, end] = [this.local("i32"), this.local("i32")];
    const step = (first: boolean): void => {
      const record = this.#record(cursor, size);
      this.emit(advance(cursor, i32.const(4 * size)));
      visit(record, first);
    };
    this.emit(cursor.set(i32.add(this.table, from)), end.set(i32.add(this.table, to)));
    if (filled) step(true);
    const more = i32.lt(cursor, end);
    const body = this.block(() => step(false));
    this.emit(when(more, doWhile(body, more)));
  }

  /** The address and offset of a register in an array at `base`, where each takes `vectors` vectors. */
  place(base: Code, register: Word, vectors = this.#parts.length): [address: Code, offset: number] {
    if (typeof register === "number") return [base, vectors * register];
    return [i32.add(base, i32.mul(register, i32.const(vectors))), 0];
  }

  read(base: Code, register: Word): Value {
    const [address, offset] = this.place(base, register);
    return this.#parts.map((part) => v128.load(address, offset + VECTOR * part));
  }

  write(base: Code, register: Word, value: Value): void {
    const [address, offset] = this.place(base, register);
    this.emit(value.map((vector, part) => v128.store(address, vector, offset + VECTOR * part)));
  }

  get(register: Word): Value {
    const array = this.#inPlace.get(register);
    if (array) return this.read(array, register);
    return this.#constants.get(register) ?? this.#localsOf(register) ?? this.read(this.registers, register);
  }

  /** `value` may leave out the register's second part. */
  set(register: Word, value: Value): void {
    const locals = this.#localsOf(register);
    if (locals) this.emit(value.map((vector, part) => locals[part].set(vector)));
    else this.write(this.registers, register, value);
  }

  /** Gives a register its value in the array at `base`. Unrolled code reads a state there at each use, as V8 would only spill it. */
  recall(base: Code, register: Word): void {
    if (this.#circuit && +register >= VECTOR * this.#circuit.inputCount) this.#inPlace.set(register, base);
    else this.set(register, this.read(base, register));
  }

  /** Keeps the first register of each record from one call to the next, around what `write` emits. */
  carry(list: List, write: () => void): void {
    if (this.#locals) list.each(([register]) => this.set(register, this.read(this.registers, register)));
    write();
    if (this.#locals) list.each(([register]) => this.write(this.registers, register, this.get(register)));
  }

  #localsOf(register: Word): Local[] | undefined {
    if (this.#locals?.has(register) === false) {
      const locals = this.#parts.map(() => this.local("v128"));
      this.#locals.set(register, locals);
    }
    return this.#locals?.get(register);
  }
}
