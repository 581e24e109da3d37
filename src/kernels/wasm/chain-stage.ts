/**
 * The chain's kernels are written once, as a walk over a circuit's table. A stage decides when that walk happens:
 * now, which unrolls the circuit into straight-line code over locals, or at run time, which serves every circuit.
 */
import { type Code, doWhile, type Local, type NewLocal, when } from "./assembler.ts";
import { type Circuit, LISTS, type ListName, partsOf, VECTOR } from "./chain-circuit.ts";
import { advance, i32, type Lanes, v128 } from "./instructions.ts";

/** A word of the table: a number if it is known now, and otherwise the local that will hold it. */
export type Word = number | Local;
export type Condition = boolean | Code;
/** One number for each lane, in as many vectors as its arithmetic needs. */
export type Value = readonly Code[];

export interface List {
  each(visit: (record: Word[]) => void): void;
  /** For a list that has a record: as `each`, but tells the first from the rest. */
  eachFilled(visit: (record: Word[], first: boolean) => void): void;
  /** Whether it has just one record. */
  readonly single: Condition;
}

/** The constant 1 is marked wherever it is known, so that multiplying by it can be left out. */
export const markOne = (value: Value): Value => Object.assign(value, { one: true });
export const isOne = (value: Value): boolean => "one" in value;

export class Stage {
  readonly lanes: Lanes;
  readonly local: NewLocal;
  /** Addresses, which the function sets as it begins. */
  readonly registers: Local;
  readonly table: Local;
  readonly #parts: number[];
  readonly #circuit: Circuit | undefined;
  readonly #constants = new Map<Word, Value>();
  readonly #locals: Map<Word, Local[]> | undefined;
  #code: Code[] = [];

  /** Without a circuit to unroll, the table is read at run time. */
  constructor(lanes: Lanes, local: NewLocal, wide: boolean, circuit?: Circuit) {
    this.lanes = lanes;
    this.local = local;
    this.registers = local("i32");
    this.table = local("i32");
    this.#parts = wide ? [0, 1] : [0];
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

  when(condition: Condition, then: () => void, otherwise = (): void => {}): void {
    if (typeof condition === "boolean") (condition ? then : otherwise)();
    else this.emit(when(condition, this.block(then), this.block(otherwise)));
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

  list(name: ListName): List {
    const at = 2 * Object.keys(LISTS).indexOf(name);
    const [from, to] = [at, at + 1].map((index) => this.#circuit?.table[index] ?? i32.load(this.table, 4 * index));
    return this.extent(from, to, LISTS[name]);
  }

  /** The list between two offsets in the table, with `size` words in a record. */
  extent(from: Code, to: Code, size: number): List {
    const words = this.#circuit?.table.subarray(+from / 4, +to / 4);
    if (!words) {
      return {
        each: (visit) => this.#loop(from, to, size, visit, false),
        eachFilled: (visit) => this.#loop(from, to, size, visit, true),
        single: i32.eq(i32.sub(to, from), i32.const(4 * size)),
      };
    }
    const each: List["eachFilled"] = (visit) => {
      for (let at = 0; at < words.length; at += size) visit([...words.subarray(at, at + size)], at === 0);
    };
    return { each, eachFilled: each, single: words.length === size };
  }

  #loop(from: Code, to: Code, size: number, visit: (record: Word[], first: boolean) => void, filled: boolean): void {
    const [cursor, end, ...record] = Array.from({ length: 2 + size }, () => this.local("i32"));
    const step = (first: boolean): void => {
      for (const [k, word] of record.entries()) this.emit(word.set(i32.load(cursor, 4 * k)));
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
    return this.#constants.get(register) ?? this.#localsOf(register) ?? this.read(this.registers, register);
  }

  /** `value` may leave out the register's second part. */
  set(register: Word, value: Value): void {
    const locals = this.#localsOf(register);
    if (locals) this.emit(value.map((vector, part) => locals[part].set(vector)));
    else this.write(this.registers, register, value);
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
