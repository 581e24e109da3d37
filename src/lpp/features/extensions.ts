// The families of programs that we add to the published grammar. Their priors are on its scale.
import {
  type Condition,
  cellIs,
  joined,
  not,
  type Offset,
  type Program,
  shifted,
  type Value,
} from "../language/dsl.ts";
import { forward, indexOfOffset, SIDES, turn } from "../language/symmetry.ts";
import { type Family, listed, mapped, product, shared } from "./families.ts";
import { CHOICE, DIRECTION } from "./grammar.ts";
import type { Survey } from "./pieces.ts";

export const EXTENSIONS = ["order", "relations", "routes", "patterns"] as const;
export type Extension = (typeof EXTENSIONS)[number];

/** −log prior of choosing one of our forms for a condition. A published one costs two `CHOICE`s. */
export const FORM_COST = 4 * CHOICE;
/** Added for a slanted side, which compares a distance in rows with one in columns. */
const SLANT_COST = 5;
/** Added for treating a value that is not a piece as if it were in one place. */
export const CROWD_COST = 4;
/** Routes are many and varied, and so often fit a few clicks by chance. */
const ROUTE_COST = FORM_COST + 3;
/** Each walker costs searches of every grid, so only the most active ones get routes. */
const MOST_WALKERS = 2;
const MOST_COUNTED = 4;

const STRAIGHT: readonly Offset[] = Object.values(SIDES);
const SLANTED: readonly Offset[] = [
  [1, 1],
  [1, -1],
  [-1, 1],
  [-1, -1],
];

/** Equally likely members that every symmetry leaves alone. */
function fixed<T>(members: readonly T[], cost = Math.log(members.length)): Family<T> {
  return { cost, size: members.length, at: (index) => members[index], image: (index) => index };
}

function directions(members: readonly Offset[], cost: number, canonical = (offset: Offset) => offset): Family<Offset> {
  return listed(cost, members, (offset, symmetry) => indexOfOffset(members, canonical(turn(offset, symmetry))));
}

function pair<A, B, T>(cost: number, first: Family<A>, second: Family<B>, join: (a: A, b: B) => T): Family<T> {
  return product(cost, Infinity, [first], [second], join)[0];
}

function beside(conditions: Family<Condition>): Family<Condition> {
  return pair(0, directions(STRAIGHT, DIRECTION), conditions, shifted);
}

function atClick(conditions: Family<Condition>): Family<Program> {
  return mapped(CHOICE, conditions, (condition) => ({ form: "at_action_cell", condition }));
}

function atPiece(value: Value, condition: Condition): Program {
  return { form: "at_cell_with_value", value, condition };
}

/** Where a value lies from the click or from a piece, or from a cell beside either. */
function relations(values: Family<Value>, pieces: Family<Value>): Family<Program>[] {
  const bases = [STRAIGHT, SLANTED].flatMap((offsets, slanted) => {
    const lines = offsets.filter((offset) => `${forward(offset)}` === `${offset}`);
    const sides = directions(offsets, DIRECTION - CHOICE + slanted * SLANT_COST);
    return [
      pair(FORM_COST, values, sides, (value, offset): Condition => ({ form: "lies", value, offset })),
      pair(
        FORM_COST,
        values,
        directions(lines, DIRECTION + (slanted ? CHOICE : -CHOICE), forward),
        (value, offset): Condition => ({ form: "in_line", value, offset }),
      ),
    ].map(shared);
  });
  return [...bases, ...bases.map(beside)].flatMap((family) => [atClick(family), pair(CHOICE, pieces, family, atPiece)]);
}

/** A walker's steps toward a value or a cell beside a piece, as a test of the click or of one side of the walker. */
function routes(names: readonly string[], pieces: readonly string[], { walkers }: Survey): Family<Program>[] {
  return walkers.slice(0, MOST_WALKERS).flatMap(({ value, ground }) => {
    const others = (list: readonly string[]): Condition[] => list.filter((name) => name !== value).map(cellIs);
    const floors = [ground, ground.slice(0, 1)].map((list) => not(joined("any", list.map(cellIs))));
    const stops = fixed([...floors.slice(0, ground.length), ...others(names), cellIs(null)]);
    const cost = Math.log(names.length);
    return [fixed(others(names), cost), beside(fixed(others(pieces), cost))].flatMap((goals) => {
      const steps = shared(
        pair(ROUTE_COST, goals, stops, (goal, stop): Condition => ({ form: "next_step", value, goal, stop })),
      );
      return [atClick(steps), mapped(CHOICE + cost, beside(steps), (condition) => atPiece(value, condition))];
    });
  });
}

/** That at least so many of a cell's neighbours hold a value. */
export function neighbourCounts(value: Value, ways: 4 | 8): Condition[] {
  const condition = shifted(SIDES.right, cellIs(value));
  return Array.from({ length: MOST_COUNTED }, (_, n) => ({ form: "in_directions", least: n + 1, ways, condition }));
}

export function extensionFamilies(
  values: readonly string[],
  survey: Survey,
  extensions: readonly Extension[],
): Family<Program>[] {
  // Keys stand apart from the play, and would have to turn with each symmetry.
  const isInPlay = (value: string): boolean => !Object.values(survey.arrows).includes(value);
  const [names, { pieces }] = [values.filter(isInPlay), survey];
  const cost = Math.log(values.length + 1);
  const counts = shared(
    fixed(
      names.flatMap((value) => [...neighbourCounts(value, 4), ...neighbourCounts(value, 8)]),
      FORM_COST + cost + DIRECTION,
    ),
  );
  const targets = [
    fixed(pieces, cost),
    fixed(
      names.filter((value) => !pieces.includes(value)),
      cost + CROWD_COST,
    ),
  ];
  const families = [
    ...(extensions.includes("relations") ? targets.flatMap((values) => relations(values, fixed(pieces, cost))) : []),
    ...(extensions.includes("routes") ? routes(names, pieces, survey) : []),
    ...(extensions.includes("patterns") ? [atClick(counts), pair(CHOICE, fixed(pieces, cost), counts, atPiece)] : []),
  ];
  return families.filter(({ size }) => size);
}
