/**
 * The chain's kernels are written once, as a walk over a circuit's table. A stage decides when that walk happens:
 * now, which unrolls the circuit into straight-line code over locals, or at run time, which serves every circuit.
 */
import { type Code, doWhile, type Local, type NewLocal, when } from "./assembler.ts";
import { type Circuit, LISTS, type ListName, VECTOR } from "./chain-circuit.ts";
import { advance, i32, v128 } from "./instructions.ts";

/** A word of the table: a number if it is known now, and otherwise the local that will hold it. */
export type Word = number | Local;
/** One number for each lane, in as many vectors as its arithmetic needs. */
export type Value = readonly Code[];

/** Calls `visit` on each record, with `first` set on the first one if the list is `filled`, known to have one. */
export type List = (visit: (record: Word[], first: boolean) => void, filled?: "filled") => void;

export interface Stage {
  readonly local: NewLocal;
  emit(...code: Code[]): void;
  /** What `write` emits, to go inside a loop or a branch. */
  block(write: () => void): Code;
  /** Evaluates a vector now, and keeps it. */
  hold(code: Code): Local;
  list(name: ListName): List;
  /** The list of pairs with this extent. */
  pairs(from: Word, to: Word): List;
  /** The address and offset of one part of a register, in an array of registers that starts at `base`. */
  place(base: Code, register: Word, part: number, stride?: number): [Code, number];
  read(base: Code, register: Word): Value;
  write(base: Code, register: Word, value: Value): void;
  get(register: Word): Value;
  set(register: Word, value: Value): void;
}

/** The constant 1 is marked wherever it is known, so that multiplying by it can be left out. */
export const markOne = (value: Value): Value => Object.assign(value, { one: true });
export const isOne = (value: Value): boolean => "one" in value;

/** Each register has `parts` vectors at `registers`. Without a `circuit` to unroll, its table is read at `table`. */
export function createStage(local: NewLocal, parts: number, registers: Local, table: Local, circuit?: Circuit): Stage {
  let code: Code[] = [];
  const eachPart = <T>(make: (part: number) => T): T[] => Array.from({ length: parts }, (_, part) => make(part));
  const locals = new Map<Word, Local[]>();
  const one = circuit && VECTOR * (circuit.valueCount + 2 * circuit.stateCount);
  const localsOf = (register: Word): Local[] =>
    locals.get(register) ??
    (locals
      .set(
        register,
        eachPart(() => local("v128")),
      )
      .get(register) as Local[]);

  const unrolled =
    (words: Int32Array, size: number): List =>
    (visit, filled) => {
      for (let at = 0; at < words.length; at += size) visit([...words.subarray(at, at + size)], !!filled && at === 0);
    };
  const looped =
    (from: Code, to: Code, size: number): List =>
    (visit, filled) => {
      const [cursor, end, ...record] = Array.from({ length: 2 + size }, () => local("i32"));
      const step = (first: boolean): void => {
        stage.emit(
          record.map((word, k) => word.set(i32.load(cursor, 4 * k))),
          advance(cursor, i32.const(4 * size)),
        );
        visit(record, first);
      };
      stage.emit(cursor.set(i32.add(table, from)), end.set(i32.add(table, to)));
      if (filled) step(true);
      const more = i32.lt(cursor, end);
      stage.emit(
        when(
          more,
          doWhile(
            stage.block(() => step(false)),
            more,
          ),
        ),
      );
    };
  const extent = (from: Word, to: Word, size: number): List =>
    circuit ? unrolled(circuit.table.subarray(+from / 4, +to / 4), size) : looped(from, to, size);

  const stage: Stage = {
    local,
    emit: (...more) => void code.push(more),
    block(write) {
      const outer = code;
      const inner: Code[] = [];
      code = inner;
      write();
      code = outer;
      return inner;
    },
    hold(value) {
      const held = local("v128");
      stage.emit(held.set(value));
      return held;
    },
    list(name) {
      const at = 2 * Object.keys(LISTS).indexOf(name);
      if (circuit) return extent(circuit.table[at], circuit.table[at + 1], LISTS[name]);
      return looped(i32.load(table, 4 * at), i32.load(table, 4 * at + 4), LISTS[name]);
    },
    pairs: (from, to) => extent(from, to, 2),
    place(base, register, offset, stride = parts) {
      if (typeof register === "number") return [base, stride * register + offset];
      return [i32.add(base, stride === 1 ? register : i32.mul(register, i32.const(stride))), offset];
    },
    read: (base, register) => eachPart((part) => v128.load(...stage.place(base, register, VECTOR * part))),
    write(base, register, value) {
      for (const [part, vector] of value.entries()) {
        const [address, offset] = stage.place(base, register, VECTOR * part);
        stage.emit(v128.store(address, vector, offset));
      }
    },
    get(register) {
      // Only constants are read without having been set.
      const value = locals.get(register) ?? stage.read(registers, register);
      return register === one ? markOne(value) : value;
    },
    set(register, value) {
      if (circuit) stage.emit(localsOf(register).map((held, part) => held.set(value[part])));
      else stage.write(registers, register, value);
    },
  };
  return stage;
}
