import { Random } from "../../src/random.ts";

export const MOTIONS = ["walk", "run", "sit"];
export const vocabulary = { exclusive: MOTIONS };
const ORDERS = ["walk run", "run sit", "sit walk", "run walk sit", "sit run", "walk sit run"];

/** Two channels. The motions have the same mean, so a single row says little. `unit` rewrites a channel's values. */
export function record(order, { seed = 1, rows = 160, unit = (x, _channel) => x } = {}) {
  const random = new Random(seed);
  const labels = order.flatMap((name, i) => Array(rows + 24 * ((seed + i) % 3)).fill(name));
  const frames = labels.map((name, t) => {
    const wave = { walk: Math.sin(0.4 * t), run: Math.sin(1.3 * t), sit: 0 }[name];
    return [wave, 0].map((x, channel) => unit(x + 0.2 * random.normal(), channel));
  });
  return { frames, labels };
}

export function recordings(settings = {}) {
  return ORDERS.map((text, seed) => {
    const order = text.split(" ");
    return { frames: record(order, { seed, ...settings }).frames, satisfies: `phases(${order.join(", ")})` };
  });
}

export async function accuracyOn(model, example) {
  return (await model.evaluate([example])).labels.accuracy;
}
