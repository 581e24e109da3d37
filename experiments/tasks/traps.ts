/** Made-up recordings on which a plausible method learns wrong labels. */
import type { Example, LearnOptions, Model } from "../../src/index.ts";
import { Random } from "../../src/random.ts";
import { meanOf } from "../../src/statistics.ts";
import { phasesOf, repeat } from "./task.ts";

interface Made {
  readonly frames: number[][];
  readonly labels: string[];
  readonly satisfies: string;
}

export interface Trap {
  readonly examples: Example[];
  readonly options: LearnOptions;
  readonly test: readonly Made[];
}

function trapOf(names: string[], count: number, make: (index: number) => Made, window?: number): Trap {
  const examples = repeat(count, make).map(({ frames, satisfies }) => ({ frames, satisfies }));
  return { examples, options: { vocabulary: { exclusive: names }, window }, test: repeat(count, make) };
}

/** From a name to a noisy frame about its centre, which lies six deviations from the origin. */
function clusters(random: Random, names: readonly string[], width: number): (name: string) => number[] {
  const directions = names.map(() => repeat(width, () => random.normal()));
  const centres = directions.map((direction) => direction.map((x) => (6 * x) / Math.hypot(...direction)));
  return (name) => centres[names.indexOf(name)].map((x) => x + random.normal());
}

function run(name: string, length: number): string[] {
  return Array(length).fill(name);
}

export const TRAPS: Record<string, (random: Random) => Trap> = {
  "Events of 3 to 5 frames in 300"(random) {
    const names = ["idle", "lift", "drop"];
    const frameOf = clusters(random, names, 8);
    const rest = (): string[] => run("idle", random.between(100, 200));
    return trapOf(names, 16, (i) => {
      const labels = [...rest(), ...run(names[1 + (i % 2)], random.between(3, 5)), ...rest()];
      return { frames: labels.map(frameOf), labels, satisfies: phasesOf(labels) };
    });
  },
  "One log of 12 long runs"(random) {
    const names = ["walk", "sit", "stand"];
    const rowAt = (name: string, t: number): number[] =>
      name === "walk"
        ? [0.4 * Math.sin(12 * t), 0.3 * Math.cos(12 * t), 1]
        : name === "sit"
          ? [0, 0.7, 0.7]
          : [0, 0, 1];
    const make = (): Made => {
      let at = 0;
      const labels = repeat(12, () => {
        at = (at + random.between(1, 2)) % 3;
        return run(names[at], random.between(4200, 9800));
      }).flat();
      const frames = labels.map((name, row) => rowAt(name, row / 100).map((x) => x + 0.1 * (random.uniform() - 0.5)));
      return { frames, labels, satisfies: phasesOf(labels) };
    };
    return trapOf(names, 1, make, 100);
  },
  "One-frame events beside slow noise"(random) {
    return trapOf(["a", "b", "c"], 32, (i) => {
      const labels = run("c", 40);
      if (i % 2 === 0) labels[random.below(20)] = "a";
      if (i % 4 === 1 || i % 4 === 2) labels[20 + random.below(20)] = "b";
      const slow = repeat(4, () => repeat(4, () => random.normal()));
      const frames = labels.map((name, t) => [
        ...["a", "b"].map((event) => 0.3 * random.normal() + (name === event ? 3 : 0)),
        ...slow[Math.floor(t / 10)].map((x) => x + 0.05 * random.normal()),
      ]);
      return { frames, labels, satisfies: ["F a & G !b", "F b & G !a", "F(a & F b)", "G c"][i % 4] };
    });
  },
  "Only walk U sit, on long runs"(random) {
    const names = ["walk", "sit"];
    const frameOf = clusters(random, names, 8);
    return trapOf(names, 60, () => {
      const labels = names.flatMap((name) => run(name, random.between(30, 60)));
      return { frames: labels.map(frameOf), labels, satisfies: "walk U sit" };
    });
  },
  "20 claims and 300 features"(random) {
    const names = ["a", "b", "c", "other"];
    const frameOf = clusters(random, names, 300);
    return trapOf(names, 20, (i) => {
      const labels = run("other", 6).with(random.below(6), names[i % 3]);
      return { frames: labels.map(frameOf), labels, satisfies: `F ${names[i % 3]}` };
    });
  },
};

export function makeTrap(title: string, seed: number): Trap {
  return TRAPS[title](new Random(seed));
}

/** The balanced accuracy of `segment`. */
export function balancedAccuracyOn(model: Model, { test }: Trap): number {
  const truth = test.flatMap(({ labels }) => labels);
  const said = test.flatMap(({ frames }) =>
    model.segment(frames).flatMap(({ start, end, names }) => run(names[0], end - start)),
  );
  return meanOf(
    [...new Set(truth)].map((name) =>
      meanOf(truth.flatMap((label, t) => (label === name ? Number(said[t] === name) : []))),
    ),
  );
}
