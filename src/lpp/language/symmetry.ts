import type { Condition, Offset, Program, Value } from "./dsl.ts";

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

export function turn([down, right]: Offset, symmetry: Symmetry): Offset {
  const [a, b] = symmetry & DIAGONAL ? [right, down] : [down, right];
  return [symmetry & UP_DOWN ? -a : a, symmetry & LEFT_RIGHT ? -b : b];
}

export function indexOfOffset(offsets: readonly Offset[], [down, right]: Offset): number {
  return offsets.findIndex((other) => other[0] === down && other[1] === right);
}

/** What a value becomes under a symmetry: an arrow turns, and anything else stays. */
export function turnValue(value: Value, symmetry: Symmetry, arrows: Arrows): Value {
  const side = SIDE_NAMES.find((name) => arrows[name] === value);
  if (!side) return value;
  return arrows[SIDE_NAMES[indexOfOffset(Object.values(SIDES), turn(SIDES[side], symmetry))]] ?? value;
}

/** Replaces each offset and value. What is inside `in_directions` already faces every way, and stays as it is. */
function rewrite<Node extends Program | Condition>(
  node: Node,
  offsetOf: (offset: Offset) => Offset,
  rename: (value: Value) => Value,
): Node {
  if (node.form === "in_directions") return node;
  const inner = (part: Condition): Condition => rewrite(part, offsetOf, rename);
  const copy: Record<string, unknown> = { ...node };
  if ("value" in node) copy.value = rename(node.value);
  if ("offset" in node) copy.offset = node.form === "in_line" ? forward(offsetOf(node.offset)) : offsetOf(node.offset);
  if ("condition" in node) copy.condition = inner(node.condition);
  if ("conditions" in node) copy.conditions = node.conditions.map(inner);
  if ("goal" in node) [copy.goal, copy.stop] = [inner(node.goal), inner(node.stop)];
  return copy as Node;
}

/** Of a line's two directions, the one that follows reading order. */
export function forward([down, right]: Offset): Offset {
  return (down || right) < 0 ? [-down || 0, -right || 0] : [down || 0, right || 0];
}

export function turnProgram<Node extends Program | Condition>(node: Node, symmetry: Symmetry, arrows: Arrows): Node {
  return rewrite(
    node,
    (offset) => turn(offset, symmetry),
    (value) => turnValue(value, symmetry, arrows),
  );
}

/** Moves an offset an eighth of the way clockwise round the square that it lies on: (0, n) becomes (n, n). */
function eighthTurn([down, right]: Offset): Offset {
  const radius = Math.max(Math.abs(down), Math.abs(right));
  const clamp = (length: number): number => Math.max(-radius, Math.min(radius, length));
  return [clamp(down + right), clamp(right - down)];
}

/** The condition turned to each of 4 or 8 directions, beginning with itself. */
export function rotationsOf(condition: Condition, ways: 4 | 8): Condition[] {
  const step = (offset: Offset): Offset => (ways === 8 ? eighthTurn(offset) : eighthTurn(eighthTurn(offset)));
  const rotations = [condition];
  while (rotations.length < ways) rotations.push(rewrite(rotations[rotations.length - 1], step, (value) => value));
  return rotations;
}
