import { type ArrayOutput, toNdarray } from "../arrays.ts";
import type { Place } from "./demonstrations.ts";
import { describePolicy } from "./describe.ts";
import type { Program } from "./dsl.ts";
import type { Fit } from "./fit.ts";
import type { Cell, ReadonlyGrid } from "./grid.ts";
import { readPolicyFile, writePolicyFile } from "./policy-file.ts";
import type { Arrows } from "./symmetry.ts";
import { createVoter, type Votes } from "./voting.ts";

export interface Test {
  readonly program: Program;
  readonly negated: boolean;
}

/** One policy of the mixture. It accepts a click if every test of some clause passes. */
export interface Particle {
  readonly weight: number;
  readonly clauses: readonly (readonly Test[])[];
}

export interface PolicyParts extends Fit {
  readonly values: readonly string[];
  readonly arrows: Arrows;
  readonly particles: readonly Particle[];
}

/** A weighted mixture of logical program policies. */
export class Policy implements PolicyParts {
  /** The values of the grammar that it was learned with. */
  readonly values: readonly string[];
  /** The values that moved a piece one way when clicked. */
  readonly arrows: Arrows;
  /** Most probable first. The weights sum to 1. */
  readonly particles: readonly Particle[];
  /** The demonstrated steps that the most probable policy takes for slips. */
  readonly setAside: readonly Place[];
  /** The demonstrated steps where it accepts other cells as well as the clicked one. */
  readonly undecided: readonly Place[];
  readonly #vote: (grid: ReadonlyGrid) => Votes;

  constructor({ values, arrows, particles, setAside, undecided }: PolicyParts) {
    this.values = values;
    this.arrows = arrows;
    this.particles = particles;
    this.setAside = setAside;
    this.undecided = undecided;
    this.#vote = createVoter(particles);
  }

  /** The most probable click; the first in row-major order on a tie. */
  act(grid: ReadonlyGrid): Cell {
    const { votes } = this.#vote(grid);
    let best = 0;
    for (let cell = 1; cell < votes.length; cell++) if (votes[cell] > votes[best]) best = cell;
    return [Math.floor(best / grid[0].length), best % grid[0].length];
  }

  /** The probability of each click, as [rows, cols]. */
  distribution(grid: ReadonlyGrid): ArrayOutput {
    const { votes, abstained } = this.#vote(grid);
    return toNdarray(
      votes.map((vote) => vote + abstained / votes.length),
      [grid.length, grid[0].length],
    );
  }

  /** Whether any rule applies. If none does, the distribution is uniform and `act` is only a guess. */
  accepts(grid: ReadonlyGrid): boolean {
    return this.#vote(grid).votes.some((vote) => vote > 0);
  }

  /** The most probable policy, in words and as programs. */
  toString(): string {
    return describePolicy(this);
  }

  /** Versioned JSON text, for `loadPolicy`. */
  save(): string {
    return writePolicyFile(this);
  }
}

/** Reads what `policy.save()` wrote. The text is parsed, never run. */
export function loadPolicy(text: string): Policy {
  return new Policy(readPolicyFile(text));
}
