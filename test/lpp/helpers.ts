import { expect } from "chai";
import fc from "fast-check";
import { demonstrate, play, TempogradError } from "../../src/lpp/index.ts";

/** Rows are separated by slashes. Without a legend, a character is its own value. */
export function gridOf(text, legend = undefined) {
  return text.split("/").map((row) => [...row].map((character) => (legend ? legend[character] : character)));
}

export function demonstrationsOf(game, count, first = 0) {
  return Array.from({ length: count }, (_, i) => demonstrate(game, game.level(first + i)));
}

/** The share of some unseen levels that the policy wins. */
export function winRate(game, policy, levels = 20) {
  const episodes = Array.from({ length: levels }, (_, i) => play(game, policy, game.level(9000 + i)));
  return episodes.filter(({ outcome }) => outcome === "win").length / levels;
}

export async function expectRefusal(action, code, message) {
  const error = await (async () => action())().then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error).to.be.instanceOf(TempogradError);
  expect(error.message).to.match(message);
  expect(error.code).to.equal(code);
}

export const VALUES = ["a", "b", "c"];

/** Grids that are mostly "a", so that scans run far. */
export function anyStep(rows, cols) {
  const cell = fc.constantFrom("a", "a", "a", "a", ...VALUES);
  return fc.tuple(rows, cols).chain(([height, width]) =>
    fc.record({
      grid: fc.array(fc.array(cell, { minLength: width, maxLength: width }), { minLength: height, maxLength: height }),
      action: fc.tuple(fc.nat(height - 1), fc.nat(width - 1)),
    }),
  );
}

export const smallStep = anyStep(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1, max: 5 }));

/** Programs of the language, nested at most three deep; with our added forms if `extended`. */
export function anyProgram(value = fc.constantFrom(null, ...VALUES, "absent"), extended = false) {
  const length = fc.integer({ min: -3, max: 3 });
  const offset = fc.tuple(length, length).filter(([down, right]) => down || right);
  const record = (form, fields) => fc.record(fields).map((parts) => ({ form, ...parts }));
  const conditionOf = (depth) => {
    const bases = [record("cell_is_value", { value })];
    if (extended) bases.push(record("lies", { value, offset }), record("in_line", { value, offset }));
    if (depth) {
      const inner = conditionOf(depth - 1);
      const conditions = fc.array(inner, { minLength: 1, maxLength: 3 });
      const counted = { least: fc.integer({ min: 1, max: 5 }), ways: fc.constantFrom(4, 8), condition: inner };
      bases.push(record("scanning", { offset, goal: inner, stop: inner }));
      if (extended) {
        bases.push(record("next_step", { value, goal: inner, stop: inner }), record("not", { condition: inner }));
        bases.push(record("all", { conditions }), record("any", { conditions }), record("in_directions", counted));
      }
    }
    const base = fc.oneof(...bases);
    return fc.oneof(base, record("shifted", { offset, condition: base }));
  };
  const condition = conditionOf(extended ? 2 : 3);
  return fc.oneof(record("at_action_cell", { condition }), record("at_cell_with_value", { value, condition }));
}
