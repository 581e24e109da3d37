import type { Random } from "../../random.ts";
import type { Example } from "../language/demonstrations.ts";

const FOLDS = 3;

/** Deals the demonstrations into groups that are left out in turn. A copy goes with its original, and is not judged. */
export class Folds {
  /** 0 if there is nothing to leave out. */
  readonly count: number;
  /** For each demonstration, the first that has its level and its clicks. */
  readonly #originals: readonly number[];
  readonly #folds: ReadonlyMap<number, number>;

  constructor(examples: readonly Example[], random: Random) {
    const keys: string[] = [];
    for (const { demonstration, grid, action } of examples) {
      keys[demonstration] = `${keys[demonstration] ?? JSON.stringify(grid)} ${action}`;
    }
    const firsts = new Map<string, number>();
    for (const [demonstration, key] of keys.entries()) if (!firsts.has(key)) firsts.set(key, demonstration);
    const dealt = random.shuffle(Array.from({ length: firsts.size }, (_, i) => i % FOLDS));
    this.count = firsts.size > 1 ? Math.min(FOLDS, firsts.size) : 0;
    this.#originals = keys.map((key) => firsts.get(key) as number);
    this.#folds = new Map([...firsts.values()].map((demonstration, i) => [demonstration, dealt[i]]));
  }

  isLeftOut({ demonstration }: Example, fold: number): boolean {
    return fold < this.count && this.#folds.get(this.#originals[demonstration]) === fold;
  }

  /** The steps on which to judge a policy that was learned without this fold. */
  testsOf(examples: readonly Example[], fold: number): Example[] {
    return examples.filter(
      (example) => this.isLeftOut(example, fold) && this.#originals[example.demonstration] === example.demonstration,
    );
  }
}
