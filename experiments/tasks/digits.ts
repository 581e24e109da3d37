import { type Claim, check } from "../../src/index.ts";
import { Random } from "../../src/random.ts";
import type { Splits } from "../images.ts";
import { type GroupKind, naming, repeat, type Task } from "./task.ts";

/** A way of making trajectories of digits, each with a claim that it meets. */
export interface Trial {
  /** The digits that are propositions. */
  readonly named: readonly number[];
  readonly occurring: readonly number[];
  readonly sample: (index: number, random: Random) => { digits: number[]; claim: Claim };
}

export interface TaskSettings {
  readonly trajectories: number;
  readonly seed: number;
  readonly kind: GroupKind;
}

const TEN = repeat(10, (digit) => digit);
const FOUR = TEN.slice(0, 4);

/** The trial's trajectories as pictures from the training split, and its digits in the test split. */
export function digitTask(trial: Trial, { train, test }: Splits, { trajectories, seed, kind }: TaskSettings): Task {
  const random = new Random(seed);
  const { vocabulary, namesOf } = naming(kind, trial.named, trial.occurring);
  const examples = repeat(trajectories, (index) => {
    const { digits, claim } = trial.sample(index, random);
    return { frames: train.draw(digits, random), ...claim };
  });
  const { frames, classes } = test.every(trial.occurring);
  return { vocabulary, examples, test: { frames, labels: classes.map(namesOf) } };
}

function redraw<T>(draw: () => T, accepts: (drawn: T) => boolean): T {
  for (;;) {
    const drawn = draw();
    if (accepts(drawn)) return drawn;
  }
}

/** §6.2: ten digits before any `first`, nine that include one and no `last`, then `last`. */
function inOrder(first: number, last: number, random: Random): ReturnType<Trial["sample"]> {
  const middle = redraw(
    () => repeat(9, () => random.pick([1, first])),
    (digits) => digits.includes(first),
  );
  return {
    digits: [...repeat(10, () => random.pick([1, last])), ...middle, last],
    claim: { completes: `F_0.01(${first} & F_0.01 ${last})` },
  };
}

/** Two neighbours among the digits 0 to 3, and the other two. */
function pairs(index: number): { inside: number[]; outside: number[] } {
  const turned = FOUR.map((offset) => (index + offset) % 4);
  return { inside: turned.slice(0, 2), outside: turned.slice(2) };
}

export const trial1: Trial = {
  named: [0, 2],
  occurring: [0, 1, 2],
  sample: (index, random) => (index % 2 ? inOrder(0, 2, random) : inOrder(2, 0, random)),
};

/** §6.5: Trial 1 with only the first of its two formulas. */
export const oneFormula: Trial = { ...trial1, sample: (_, random) => inOrder(2, 0, random) };

/** §6.3: "eventually" alone. */
export const trial2: Trial = {
  named: FOUR,
  occurring: FOUR,
  sample(index, random) {
    const { inside, outside } = pairs(index);
    return {
      digits: [...repeat(19, () => random.pick(outside)), random.pick(inside)],
      claim: { completes: `F_0.01(${inside.join(" | ")})` },
    };
  },
};

/** §6.4: "always" alone. */
export const trial3: Trial = {
  ...trial2,
  sample(index, random) {
    const { inside } = pairs(index);
    return { digits: repeat(30, () => random.pick(inside)), claim: { completes: `G_0.01(${inside.join(" | ")})` } };
  },
};

/** Trial 3 as most people would claim it: the formula holds, and nothing is said about where it becomes certain. */
export const trial3Satisfied: Trial = {
  ...trial3,
  sample(index, random) {
    const { digits, claim } = trial3.sample(index, random);
    return { digits, claim: { satisfies: Object.values(claim)[0] } };
  },
};

/** §6.5: the eight formulas of Trials 2 and 3 together. */
export const trial4: Trial = {
  ...trial2,
  sample: (index, random) => (index % 8 < 4 ? trial2 : trial3).sample(index, random),
};

/** Trial 4, where one trajectory in ten has the claim of another pair of digits. */
export const wrongClaims: Trial = {
  ...trial4,
  sample(index, random) {
    const right = trial4.sample(index, random);
    if (random.uniform() >= 0.1) return right;
    const another = index - (index % 4) + ((index + random.between(1, 3)) % 4);
    return { digits: right.digits, claim: trial4.sample(another, random).claim };
  },
};

/** §6.6: the trajectory whose state probabilities Figure 6 follows. */
export const figure6: Trial = {
  named: [0, 1],
  occurring: [0, 1],
  sample: () => ({ digits: [1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 1], claim: { completes: "F_0.01(0 & F_0.01 1)" } }),
};

/** How often a run is of each digit: 0, 1 and 2 unequally, and the other seven as background. */
const RUN_SHARES = [0.24, 0.16, 0.11, ...repeat(7, () => 0.07)];

function runsOfDigits(length: number, random: Random): number[] {
  const digits: number[] = [];
  while (digits.length < length) {
    const digit = random.weighted(RUN_SHARES);
    digits.push(...repeat(random.between(2, 6), () => digit));
  }
  return digits.slice(0, length);
}

/** Sixteen steps in runs, where no step is special. With `violates`, half the claims say that their formula fails. */
export function runs({ violates }: { violates: boolean }): Trial {
  return {
    named: [0, 1, 2],
    occurring: TEN,
    sample(_, random) {
      const [a, b] = random.shuffle([0, 1, 2]);
      const formula = random.pick([`F(${a} & F ${b})`, `G !${a} & F ${b}`]);
      const claim = violates && random.below(2) ? { violates: formula } : { satisfies: formula };
      const meets = (digits: number[]): boolean =>
        check(
          claim,
          digits.map((digit) => [String(digit)]),
        ) === 1;
      return { digits: redraw(() => runsOfDigits(16, random), meets), claim };
    },
  };
}

/** Eight of the ten digits, ending on the first j after an i, for every pair of different i and j. */
export const tenDigits: Trial = {
  named: TEN,
  occurring: TEN,
  sample(_, random) {
    const [i, j] = random.shuffle([...TEN]);
    const before = redraw(
      () => repeat(7, () => random.below(10)),
      (digits) => digits.includes(i) && digits.lastIndexOf(j) < digits.indexOf(i),
    );
    return { digits: [...before, j], claim: { completes: `F_0.01(${i} & F_0.01 ${j})` } };
  },
};
