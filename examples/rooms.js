// The made-up data of the other examples: a robot that reads light, noise and warmth as it goes from room to room.
import { Random } from "tempograd/autodiff";

export const vocabulary = { exclusive: ["kitchen", "bedroom", "hall"] };
const USUAL_READINGS = { kitchen: [600, 55, 24], bedroom: [150, 30, 19], hall: [250, 48, 16] };
const SPREADS = [60, 4, 1];

function reading(room, random) {
  return USUAL_READINGS[room].map((usual, sensor) => usual + SPREADS[sensor] * random.normal());
}

/** Walk `index` wanders until it first enters its goal. Nothing says which room any earlier step was in. */
export function walk(index) {
  const random = new Random(index);
  const [goal, ...others] = random.shuffle([...vocabulary.exclusive]);
  const rooms = Array.from({ length: random.between(3, 9) }, () => random.pick(others));
  return { frames: [...rooms, goal].map((room) => reading(room, random)), completes: `F ${goal}` };
}

export const walks = Array.from({ length: 60 }, (_, index) => walk(index));

/** Readings with their rooms, to test a model on. */
export function labelled(count) {
  const random = new Random(1e6);
  const labels = Array.from({ length: count }, () => random.pick(vocabulary.exclusive));
  return { frames: labels.map((room) => reading(room, random)), labels };
}
