import type { Condition, Offset, Program, Value } from "../language/dsl.ts";
import { type Arrows, indexOfOffset, SYMMETRIES, turn, turnValue } from "../language/symmetry.ts";
import { type Family, listed, mapped, product, shared } from "./families.ts";

/** Programs with their priors. A program's index is its rank. */
export interface Enumeration {
  readonly programs: readonly Program[];
  /** −log prior of each. */
  readonly costs: Float64Array;
  /** For each symmetry, the rank of each program's image. It is −1 if that lies past the budget. */
  readonly images: readonly Int32Array[];
  /** How many came from the grammar. Any that follow were composed from the demonstrations. */
  readonly enumerated: number;
  /** The values that turn with a symmetry. */
  readonly arrows: Arrows;
}

/** Programs, conditions and base conditions each have two equally likely productions. */
export const CHOICE = Math.LN2;
export const DIRECTION = Math.log(8);

function lengthCost(length: number): number {
  return -Math.log(0.99) - (length - 1) * Math.log(0.01);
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

/**
 * The `count` most probable programs over these values, in order of prior, from the published grammar and from any
 * `further` families. `arrows` are the values that turn with a symmetry.
 */
export function enumerate(
  names: readonly string[],
  count: number,
  arrows: Arrows = {},
  further: readonly Family<Program>[] = [],
): Enumeration {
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
  for (const { cost, size, at, image } of [...families, ...further].sort((a, b) => a.cost - b.cost)) {
    const first = programs.length;
    for (let i = 0; i < size && first + i < count; i++) {
      programs.push(at(i));
      costs[first + i] = cost;
      for (const symmetry of SYMMETRIES) {
        const rank = first + image(i, symmetry);
        images[symmetry][first + i] = rank < count ? rank : -1;
      }
    }
  }
  return { programs, costs, images, enumerated: count, arrows };
}
