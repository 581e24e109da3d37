/** Trajectories that stay in one class for many frames. */
import type { Claim } from "../../src/index.ts";
import { Random } from "../../src/random.ts";
import type { Trial } from "./digits.ts";
import { phasesOf, repeat, type Task } from "./task.ts";

const DIGITS = repeat(10, (digit) => digit);

/** Two to five runs of 25 to 500 pictures of a digit, under their order. */
export const digitRuns: Trial = {
  named: DIGITS,
  occurring: DIGITS,
  sample(_, random) {
    let digit = random.below(10);
    const order = repeat(random.between(2, 5), () => {
      digit = (digit + random.between(1, 9)) % 10;
      return digit;
    });
    const digits = order.flatMap((one) => repeat(random.between(25, 500), () => one));
    return { digits, claim: { satisfies: phasesOf(order.map(String)) } };
  },
};

export interface ActivitySettings {
  /** The claim about a trajectory of activity `a` and then `b`, in which `c` never occurs. */
  readonly claim: (a: string, b: string, c: string) => Claim;
  /** How many of the six orders occur. Default: all. */
  readonly orders?: number;
  /** Whether a run of "other" lies between the two activities, and at times before or after. Default: true. */
  readonly background?: boolean;
  /** The usual distance between two classes, in units of the noise. Default: 8. */
  readonly separation?: number;
  /** The correlation between one frame's noise and the next's in a trajectory. Default: 0. */
  readonly memory?: number;
  /** Default: 120. */
  readonly trajectories?: number;
}

const STEPS = 120;
const SHORTEST_RUN = 25;
const FEATURES = 16;
const ORDERS = ["abc", "bca", "cab", "bac", "cba", "acb"];

/** Three activities as Gaussian clusters, two to a trajectory of 120 steps, in runs of 25 or more. */
export function activities(seed: number, settings: ActivitySettings): Task {
  const { claim, orders = 6, background = true, separation = 8, memory = 0, trajectories = 120 } = settings;
  const random = new Random(seed);
  const names = background ? ["a", "b", "c", "other"] : ["a", "b", "c"];
  const centre = (): number[] => repeat(FEATURES, () => (random.normal() * separation) / Math.sqrt(2 * FEATURES));
  const centres = new Map(names.map((name) => [name, centre()]));
  let noise = repeat(FEATURES, () => 0);
  const framesOf = (labels: string[]): number[][] =>
    labels.map((name) => {
      noise = noise.map((last) => memory * last + Math.sqrt(1 - memory ** 2) * random.normal());
      return (centres.get(name) as number[]).map((x, i) => x + noise[i]);
    });

  const examples = repeat(trajectories, (index) => {
    const [a, b, c] = ORDERS[index % orders];
    const runs = background
      ? random.pick([
          [a, "other", b],
          ["other", a, "other", b],
          [a, "other", b, "other"],
        ])
      : [a, b];
    const spare = STEPS - SHORTEST_RUN * runs.length;
    const cuts = [0, ...repeat(runs.length - 1, () => random.between(0, spare)).sort((x, y) => x - y), spare];
    const labels = runs.flatMap((name, i) => repeat(SHORTEST_RUN + cuts[i + 1] - cuts[i], () => name));
    return { frames: framesOf(labels), ...claim(a, b, c) };
  });
  const labels = repeat(2000, (i) => names[i % names.length]);
  return { vocabulary: { exclusive: names }, examples, test: { frames: framesOf(labels), labels } };
}

export function inOrder(a: string, b: string): Claim {
  return { satisfies: `F(${a} & F ${b})` };
}
