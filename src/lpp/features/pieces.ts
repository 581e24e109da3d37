// What the demonstrations show of the values: which are single pieces, which of those move, and which are keys.
import type { Example } from "../language/demonstrations.ts";
import type { Offset } from "../language/dsl.ts";
import type { Cell, ReadonlyGrid } from "../language/grid.ts";
import { byFrequency } from "../language/lists.ts";
import { type Arrows, SIDE_NAMES, SIDES } from "../language/symmetry.ts";

/** For each value of a grid, where it is if it occurs just once. */
type Places = Map<string, Cell | undefined>;

/** A piece that was seen to step to the next cell, or to have the next cell clicked. */
export interface Walker {
  readonly value: string;
  /** The values that those cells held, commonest first. */
  readonly ground: readonly string[];
}

export interface Survey {
  /** The values that no grid has twice, but for buttons: those that are clicked from afar and never move. */
  readonly pieces: readonly string[];
  /** Those that every grid has once. */
  readonly constants: readonly string[];
  /** The most active first. */
  readonly walkers: readonly Walker[];
  readonly arrows: Arrows;
}

/** The share of the clicks on a key that must move a piece one way, for the key to point that way. */
const AGREEMENT = 2 / 3;

function placesOf(grid: ReadonlyGrid): Places {
  const places: Places = new Map();
  for (let row = 0; row < grid.length; row++) {
    for (let col = 0; col < grid[row].length; col++) {
      const value = grid[row][col];
      // Runs are common, and their third cell has nothing to add.
      if (col > 1 && value === grid[row][col - 1] && value === grid[row][col - 2]) continue;
      places.set(value, places.has(value) ? undefined : [row, col]);
    }
  }
  return places;
}

function distance(a: Cell | undefined, b: Cell | undefined): number {
  return a && b ? Math.abs(a[0] - b[0]) + Math.abs(a[1] - b[1]) : Number.NaN;
}

/** A step, with its pieces' places before the click and, unless it ends its demonstration, after. */
interface Change extends Example {
  readonly clicked: string;
  readonly before: Places;
  readonly after?: Places;
}

function findWalkers(pieces: readonly string[], changes: readonly Change[]): Walker[] {
  const walks = pieces.map((value) => ({
    value,
    entered: changes.flatMap(({ grid, action, before, after }) => {
      const to = after?.get(value) ?? action;
      return distance(before.get(value), to) === 1 ? [grid[to[0]][to[1]]] : [];
    }),
  }));
  return walks
    .filter(({ entered }) => entered.length > 1)
    .sort((a, b) => b.entered.length - a.entered.length)
    .map(({ value, entered }) => ({ value, ground: byFrequency(entered) }));
}

/** The greatest share of a key's clicks that moved one piece toward a side, of the pieces that other clicks seldom move so. */
function effectOf(
  clicks: readonly Change[],
  others: readonly Change[],
  pieces: readonly string[],
  [down, right]: Offset,
): number {
  const shares = pieces.map((piece) => {
    const [own, rest] = [clicks, others].map((changes) => {
      const moves = changes.filter(({ before, after }) => {
        const [from, to] = [before.get(piece), after?.get(piece)];
        return from && to && (to[0] - from[0]) * down + (to[1] - from[1]) * right > 0;
      });
      return moves.length / Math.max(1, changes.length);
    });
    return rest < AGREEMENT ? own : 0;
  });
  return Math.max(0, ...shares);
}

/** An arrow key is in every grid and never moves, and nearly every click on it moves some piece the same way. */
function findArrows(fixtures: readonly string[], pieces: readonly string[], changes: readonly Change[]): Arrows {
  const complete = changes.filter(({ after }) => after);
  const keys = fixtures
    .map((value) => ({ value, clicks: complete.filter(({ clicked }) => clicked === value) }))
    .sort((a, b) => b.clicks.length - a.clicks.length);
  const movers = pieces.filter((piece) => !keys.some(({ value }) => value === piece));
  const arrows: Arrows = {};
  for (const { value, clicks } of keys.filter(({ clicks }) => clicks.length)) {
    const others = complete.filter(({ clicked }) => clicked !== value);
    const effects = Object.values(SIDES).map((side) => effectOf(clicks, others, movers, side));
    const most = Math.max(...effects);
    if (most >= AGREEMENT) arrows[SIDE_NAMES[effects.indexOf(most)]] ??= value;
  }
  // The one key whose effect was never seen may be the one missing opposite, and symmetry needs the pair. Without this
  // guess, a few demonstrations seldom teach the direction that they lack. Of two candidates, neither is taken.
  const missing = SIDE_NAMES.filter((side, i) => !(side in arrows) && SIDE_NAMES[i ^ 1] in arrows);
  const untried = keys.filter(({ clicks }) => !clicks.length);
  if (missing.length === 1 && untried.length === 1) arrows[missing[0]] = untried[0].value;
  return Object.fromEntries(SIDE_NAMES.filter((side) => side in arrows).map((side) => [side, arrows[side]]));
}

export function survey(values: readonly string[], examples: readonly Example[]): Survey {
  const places = examples.map(({ grid }) => placesOf(grid));
  const changes = examples.map((example, i) => ({
    ...example,
    clicked: example.grid[example.action[0]][example.action[1]],
    before: places[i],
    after: examples[i + 1]?.step ? places[i + 1] : undefined,
  }));
  const pieces = values.filter(
    (value) => places.every((own) => own.get(value) || !own.has(value)) && places.some((own) => own.has(value)),
  );
  const constants = pieces.filter((value) => places.every((own) => own.has(value)));
  const fixtures = constants.filter((value) =>
    changes.every(({ before, after }) => !after || distance(before.get(value), after.get(value)) === 0),
  );
  // A key is often clicked beside another, but does not walk there.
  const isPressed = (value: string): boolean =>
    fixtures.includes(value) && changes.some(({ clicked, after }) => clicked === value && after);
  const arrows = findArrows(fixtures, pieces, changes);
  const isKey = (value: string): boolean => isPressed(value) || Object.values(arrows).includes(value);
  const walkers = findWalkers(
    pieces.filter((value) => !isKey(value)),
    changes,
  );
  const isButton = (value: string): boolean =>
    isKey(value) ||
    (fixtures.includes(value) &&
      changes.some(({ clicked, step }) => clicked === value && step) &&
      !walkers.some(({ ground }) => ground.includes(value)));
  const inPlay = (list: readonly string[]): string[] => list.filter((value) => !isButton(value));
  return { pieces: inPlay(pieces), constants: inPlay(constants), walkers, arrows };
}
