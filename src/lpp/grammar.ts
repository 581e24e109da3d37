import type { Condition, Offset, Program, Value } from "./dsl.ts";

/**
 * Derivations that differ only in their values and directions, and so share one prior. There are few such families,
 * so sorting them orders the programs, and no program is built before it is wanted.
 */
interface Family<T> {
  /** −log prior of each member. */
  readonly cost: number;
  readonly size: number;
  at(index: number): T;
}

export interface RankedProgram {
  readonly program: Program;
  readonly logPrior: number;
}

/** Programs, conditions and base conditions each have two equally likely productions. */
const CHOICE = Math.LN2;
const DIRECTION = Math.log(8);

function lengthCost(length: number): number {
  return -Math.log(0.99) - (length - 1) * Math.log(0.01);
}

function listed<T>(cost: number, members: readonly T[]): Family<T> {
  return { cost, size: members.length, at: (index) => members[index] };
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
      .map((b) => ({
        cost: cost + a.cost + b.cost,
        size: a.size * b.size,
        at: (index: number) => join(a.at(index % a.size), b.at(Math.floor(index / a.size))),
      })),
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
  for (let i = 1; DIRECTION + lengthCost(i) <= bound; i++) {
    const cost = DIRECTION + lengthCost(i);
    families.push(
      listed<Offset>(cost, [
        [i, 0],
        [-i, 0],
        [0, i],
        [0, -i],
      ]),
    );
    for (let j = 1; cost + lengthCost(j) <= bound; j++) {
      families.push(
        listed<Offset>(cost + lengthCost(j), [
          [i, j],
          [i, -j],
          [-i, j],
          [-i, -j],
        ]),
      );
    }
  }
  return families;
}

function conditions(values: Family<Value>, bound: number): Family<Condition>[] {
  const cheapest = 2 * CHOICE + values.cost;
  if (bound < cheapest) return [];
  const steps = offsets(bound);
  const parts = conditions(values, bound - 2 * CHOICE - DIRECTION - cheapest);
  const pairs = product(0, bound, parts, parts, (goal, stop) => ({ goal, stop }));
  const bases = [
    {
      ...values,
      cost: cheapest,
      at: (index: number): Condition => ({ form: "cell_is_value", value: values.at(index) }),
    },
    ...product(2 * CHOICE, bound, steps, pairs, (offset, pair): Condition => ({ form: "scanning", offset, ...pair })),
  ].map(shared);
  const shifts = product(
    0,
    bound,
    steps,
    bases,
    (offset, condition): Condition => ({ form: "shifted", offset, condition }),
  );
  return [...bases, ...shifts];
}

function programs(values: Family<Value>, bound: number): Family<Program>[] {
  const tests = conditions(values, bound - CHOICE);
  return [
    ...product(
      CHOICE,
      bound,
      [listed(0, [null])],
      tests,
      (_, condition): Program => ({ form: "at_action_cell", condition }),
    ),
    ...product(
      CHOICE,
      bound,
      [values],
      tests,
      (value, condition): Program => ({ form: "at_cell_with_value", value, condition }),
    ),
  ];
}

/** The `count` most probable programs over these values, in order of non-increasing prior. */
export function enumerate(names: readonly string[], count: number): RankedProgram[] {
  // `none` leads, so that of the scans which agree on the demonstrations, the one that nothing stops is kept.
  const values = listed(Math.log(names.length + 1), [null, ...names]);
  let families: Family<Program>[] = [];
  for (let bound = 1; families.reduce((total, { size }) => total + size, 0) < count; bound++) {
    families = programs(values, bound);
  }
  const ranked: RankedProgram[] = [];
  for (const { cost, size, at } of families.sort((a, b) => a.cost - b.cost)) {
    for (let i = 0; i < size && ranked.length < count; i++) ranked.push({ program: at(i), logPrior: -cost });
  }
  return ranked;
}
