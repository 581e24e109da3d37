import type { Condition, Offset, Program, Value } from "./dsl.ts";
import { type Arrows, indexOfOffset, SYMMETRIES, type Symmetry, turn, turnValue } from "./symmetry.ts";

/**
 * Derivations that differ only in their values and directions, and so share one prior. There are few such families,
 * so sorting them orders the programs, and no program is built before it is wanted.
 */
interface Family<T> {
  /** −log prior of each member. */
  readonly cost: number;
  readonly size: number;
  at(index: number): T;
  /** The index of a member's reflection or rotation, which is always in the same family. */
  image(index: number, symmetry: Symmetry): number;
}

/** Programs in order of non-increasing prior. A program's index is its rank. */
export interface Enumeration {
  readonly programs: readonly Program[];
  /** −log prior of each. */
  readonly costs: Float64Array;
  /** For each symmetry, the rank of each program's image. It may lie past the last program. */
  readonly images: readonly Int32Array[];
}

/** Programs, conditions and base conditions each have two equally likely productions. */
const CHOICE = Math.LN2;
const DIRECTION = Math.log(8);

function lengthCost(length: number): number {
  return -Math.log(0.99) - (length - 1) * Math.log(0.01);
}

function listed<T>(cost: number, members: readonly T[], image: (member: T, symmetry: Symmetry) => number): Family<T> {
  const images = members.map((member) => SYMMETRIES.map((symmetry) => image(member, symmetry)));
  return {
    cost,
    size: members.length,
    at: (index) => members[index],
    image: (index, symmetry) => images[index][symmetry],
  };
}

function mapped<A, T>(cost: number, family: Family<A>, make: (a: A) => T): Family<T> {
  return { ...family, cost: cost + family.cost, at: (index) => make(family.at(index)) };
}

/** Every pairing of two lists' families that costs at most `bound`, with `cost` added. */
function product<A, B, T>(
  cost: number,
  bound: number,
  firsts: Family<A>[],
  seconds: Family<B>[],
  join: (a: A, b: B) => T,
): Family<T>[] {
  return firsts.flatMap((a) =>
    seconds
      .filter((b) => cost + a.cost + b.cost <= bound)
      .map(
        (b): Family<T> => ({
          cost: cost + a.cost + b.cost,
          size: a.size * b.size,
          at: (index) => join(a.at(index % a.size), b.at(Math.floor(index / a.size))),
          image: (index, symmetry) =>
            a.image(index % a.size, symmetry) + a.size * b.image(Math.floor(index / a.size), symmetry),
        }),
      ),
  );
}

/** Builds each member once, so that the evaluator can share work between programs by identity. */
function shared<T>(family: Family<T>): Family<T> {
  const members = new Map<number, T>();
  const at = (index: number): T => {
    const member = members.get(index) ?? family.at(index);
    members.set(index, member);
    return member;
  };
  return { ...family, at };
}

function offsets(bound: number): Family<Offset>[] {
  const families: Family<Offset>[] = [];
  for (let long = 1; DIRECTION + lengthCost(long) <= bound; long++) {
    for (let short = 0; short <= long; short++) {
      const turned = SYMMETRIES.map((symmetry) => turn([long, short], symmetry).map((x) => x || 0) as [number, number]);
      const members = turned.filter((offset, i) => indexOfOffset(turned, offset) === i);
      const cost = DIRECTION + lengthCost(long) + (short && lengthCost(short));
      families.push(
        listed<Offset>(cost, members, (offset, symmetry) => indexOfOffset(members, turn(offset, symmetry))),
      );
    }
  }
  return families;
}

function conditions(values: Family<Value>, bound: number): Family<Condition>[] {
  const cell = mapped(2 * CHOICE, values, (value): Condition => ({ form: "cell_is_value", value }));
  if (bound < cell.cost) return [];
  const steps = offsets(bound);
  const parts = conditions(values, bound - 2 * CHOICE - DIRECTION - cell.cost);
  const pairs = product(0, bound, parts, parts, (goal, stop) => ({ goal, stop }));
  const scans = product(
    2 * CHOICE,
    bound,
    steps,
    pairs,
    (offset, pair): Condition => ({ form: "scanning", offset, ...pair }),
  );
  const bases = [cell, ...scans].map(shared);
  return [
    ...bases,
    ...product(0, bound, steps, bases, (offset, condition): Condition => ({ form: "shifted", offset, condition })),
  ];
}

function programsWithin(values: Family<Value>, bound: number): Family<Program>[] {
  const tests = conditions(values, bound - CHOICE);
  return [
    ...tests.map((family) => mapped(CHOICE, family, (condition): Program => ({ form: "at_action_cell", condition }))),
    ...product(
      CHOICE,
      bound,
      [values],
      tests,
      (value, condition): Program => ({ form: "at_cell_with_value", value, condition }),
    ),
  ];
}

/** The `count` most probable programs over these values. `arrows` are the values that turn with a symmetry. */
export function enumerate(names: readonly string[], count: number, arrows: Arrows = {}): Enumeration {
  // `none` leads, so that of the scans which agree on the demonstrations, the one that nothing stops is kept.
  const all: Value[] = [null, ...names];
  const values = listed(Math.log(all.length), all, (value, symmetry) =>
    all.indexOf(turnValue(value, symmetry, arrows)),
  );
  let families: Family<Program>[] = [];
  for (let bound = 1; families.reduce((total, { size }) => total + size, 0) < count; bound++) {
    families = programsWithin(values, bound);
  }
  const programs: Program[] = [];
  const costs = new Float64Array(count);
  const images = SYMMETRIES.map(() => new Int32Array(count));
  for (const { cost, size, at, image } of families.sort((a, b) => a.cost - b.cost)) {
    const first = programs.length;
    for (let i = 0; i < size && first + i < count; i++) {
      programs.push(at(i));
      costs[first + i] = cost;
      for (const symmetry of SYMMETRIES) images[symmetry][first + i] = Math.min(first + image(i, symmetry), count);
    }
  }
  return { programs, costs, images };
}
