import { expect } from "chai";
import { TempogradError } from "../../src/index.ts";
import { Random } from "../../src/random.ts";

export const NAMES = ["a", "b", "c"];
export const vocabulary = { exclusive: NAMES };

/** Three clouds of points, each apart from the others along one feature alone. `unit` rewrites a feature's values. */
export function blobs({ count = 48, seed = 1, unit = (x, _feature) => x } = {}) {
  const random = new Random(seed);
  const frame = (name) => [...NAMES, "noise"].map((axis, i) => unit(random.normal() + (axis === name ? 6 : 0), i));
  const examples = Array.from({ length: count }, (_, i) => {
    const goal = NAMES[i % 3];
    const others = NAMES.filter((name) => name !== goal);
    const before = Array.from({ length: random.between(2, 8) }, () => random.pick(others));
    return { frames: [...before, goal].map(frame), completes: `F ${goal}` };
  });
  const labels = Array.from({ length: 300 }, (_, i) => NAMES[i % 3]);
  return { examples, test: { frames: labels.map(frame), labels } };
}

export function accuracy(model, { frames, labels }) {
  return model.classify(frames).filter((names, t) => `${names}` === `${labels[t]}`).length / labels.length;
}

export async function failure(action) {
  try {
    await action();
  } catch (error) {
    return error;
  }
  expect.fail("Nothing was thrown.");
}

export async function expectRefusal(action, code, message) {
  const error = await failure(action);
  expect(error, error.stack).to.be.instanceOf(TempogradError);
  expect(error.message).to.match(message);
  expect(error.code).to.equal(code);
}
