import type { Example } from "./demonstrations.ts";
import type { Condition, Offset, Program, Value } from "./dsl.ts";
import type { Cell } from "./grid.ts";
import { type Pieces, piecesOf } from "./pieces.ts";

/** A reflection or rotation, as a sum of the three below. 0 changes nothing. */
export type Symmetry = number;
export const LEFT_RIGHT = 1;
export const UP_DOWN = 2;
export const DIAGONAL = 4;

/** The groups of symmetries that a game may have. Each begins with the identity. */
export const GROUPS: readonly (readonly Symmetry[])[] = [[0], [0, 1], [0, 2], [0, 1, 2, 3], [0, 1, 2, 3, 4, 5, 6, 7]];

export const SYMMETRIES = GROUPS[GROUPS.length - 1];

export const SIDES = { right: [0, 1], left: [0, -1], down: [1, 0], up: [-1, 0] } as const;
export type Side = keyof typeof SIDES;
export const SIDE_NAMES = Object.keys(SIDES) as Side[];
/** The values that work as arrow keys, by the way that they point. They turn with a symmetry. */
export type Arrows = Partial<Record<Side, string>>;
/** The share of the clicks on a value that must move a piece one way, for the value to point that way. */
const AGREEMENT = 2 / 3;

export function turn([down, right]: Offset, symmetry: Symmetry): Offset {
  const [a, b] = symmetry & DIAGONAL ? [right, down] : [down, right];
  return [symmetry & UP_DOWN ? -a : a, symmetry & LEFT_RIGHT ? -b : b];
}

export function indexOfOffset(offsets: readonly Offset[], [down, right]: Offset): number {
  return offsets.findIndex((other) => other[0] === down && other[1] === right);
}

/** If one arrow lacks its opposite, and one piece is always there but never moves or is clicked, that is taken for it. */
function guessLastArrow(arrows: Arrows, examples: readonly Example[], pieces: readonly Pieces[]): void {
  const missing = SIDE_NAMES.filter((side, i) => !(side in arrows) && SIDE_NAMES[i ^ 1] in arrows);
  if (missing.length !== 1) return;
  const isIdle = (value: string): boolean =>
    examples.every(({ action, step }, i) => {
      const cell = pieces[i].get(value);
      return cell && `${cell}` !== `${action}` && (!step || `${cell}` === `${pieces[i - 1].get(value)}`);
    });
  const idle = [...pieces[0].keys()].filter(isIdle);
  // Keys tend to lie together, which tells one from a goal that stands still.
  const isBesideArrow = (value: string): boolean => {
    const [row, col] = pieces[0].get(value) as Cell;
    return Object.values(SIDES).some(([down, right]) =>
      Object.values(arrows).includes(examples[0].grid[row + down]?.[col + right]),
    );
  };
  const candidates = idle.length > 1 ? idle.filter(isBesideArrow) : idle;
  if (candidates.length === 1) arrows[missing[0]] = candidates[0];
}

/**
 * Finds the values that work as arrow keys, from their effects alone: a click on one moves some other piece the same
 * way nearly every time.
 */
export function findArrows(examples: readonly Example[]): Arrows {
  const tallies = new Map<string, { clicks: number; moves: number[] }>();
  const pieces = examples.map(({ grid }) => piecesOf(grid));
  examples.forEach(({ grid, action }, i) => {
    const clicked = grid[action[0]][action[1]];
    if (!examples[i + 1]?.step || !pieces[i].get(clicked)) return;
    const tally = tallies.get(clicked) ?? { clicks: 0, moves: SIDE_NAMES.map(() => 0) };
    tallies.set(clicked, tally);
    tally.clicks++;
    Object.values(SIDES).forEach(([down, right], side) => {
      const moved = [...pieces[i]].some(([value, from]) => {
        const to = pieces[i + 1].get(value);
        return from && to && (to[0] - from[0]) * down + (to[1] - from[1]) * right > 0;
      });
      tally.moves[side] += +moved;
    });
  });
  const arrows: Arrows = {};
  for (const [value, { clicks, moves }] of [...tallies].sort((a, b) => b[1].clicks - a[1].clicks)) {
    const most = Math.max(...moves);
    if (most >= AGREEMENT * clicks) arrows[SIDE_NAMES[moves.indexOf(most)]] ??= value;
  }
  guessLastArrow(arrows, examples, pieces);
  return Object.fromEntries(SIDE_NAMES.filter((side) => side in arrows).map((side) => [side, arrows[side]]));
}

/** What a value becomes under a symmetry: an arrow turns, and anything else stays. */
export function turnValue(value: Value, symmetry: Symmetry, arrows: Arrows): Value {
  const side = SIDE_NAMES.find((name) => arrows[name] === value);
  if (!side) return value;
  return arrows[SIDE_NAMES[indexOfOffset(Object.values(SIDES), turn(SIDES[side], symmetry))]] ?? value;
}

export function turnProgram<Node extends Program | Condition>(node: Node, symmetry: Symmetry, arrows: Arrows): Node {
  const turned = <Part extends Condition>(part: Part): Part => turnProgram(part, symmetry, arrows);
  return {
    ...node,
    ...("value" in node && { value: turnValue(node.value, symmetry, arrows) }),
    ...("offset" in node && { offset: turn(node.offset, symmetry) }),
    ...("condition" in node && { condition: turned(node.condition) }),
    ...("goal" in node && { goal: turned(node.goal), stop: turned(node.stop) }),
  };
}
