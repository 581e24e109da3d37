import { SYMMETRIES, type Symmetry } from "../language/symmetry.ts";

/**
 * Derivations that differ only in their values and directions, and so share one prior. There are few such families,
 * so sorting them orders the programs, and no program is built before it is wanted.
 */
export interface Family<T> {
  /** −log prior of each member. */
  readonly cost: number;
  readonly size: number;
  at(index: number): T;
  /** The index of a member's reflection or rotation, which is always in the same family. */
  image(index: number, symmetry: Symmetry): number;
}

export function listed<T>(
  cost: number,
  members: readonly T[],
  image: (member: T, symmetry: Symmetry) => number,
): Family<T> {
  const images = members.map((member) => SYMMETRIES.map((symmetry) => image(member, symmetry)));
  return {
    cost,
    size: members.length,
    at: (index) => members[index],
    image: (index, symmetry) => images[index][symmetry],
  };
}

export function mapped<A, T>(cost: number, family: Family<A>, make: (a: A) => T): Family<T> {
  return { ...family, cost: cost + family.cost, at: (index) => make(family.at(index)) };
}

/** Every pairing of two lists' families that costs at most `bound`, with `cost` added. */
export function product<A, B, T>(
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
export function shared<T>(family: Family<T>): Family<T> {
  const members = new Map<number, T>();
  const at = (index: number): T => {
    const member = members.get(index) ?? family.at(index);
    members.set(index, member);
    return member;
  };
  return { ...family, at };
}
