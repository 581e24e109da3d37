import type { ArrayOutput } from "../../arrays.ts";
import { toNdarray } from "../../ndarrays.ts";
import type { Place } from "../language/demonstrations.ts";
import type { Cell, ReadonlyGrid } from "../language/grid.ts";
import type { Arrows } from "../language/symmetry.ts";
import { describePolicy } from "./describe.ts";
import type { HeldOut, Particle, PolicyParts } from "./parts.ts";
import { readPolicyFile, writePolicyFile } from "./policy-file.ts";
import { bestCell, createVoter, type Votes } from "./voting.ts";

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
  /** For each of its clauses, how many demonstrated clicks it was the first to accept. Version 1 files lack this. */
  readonly uses?: readonly number[];
  /** How well the learner predicted demonstrations that were left out. It takes two that differ to tell. */
  readonly heldOut?: HeldOut;
  readonly #vote: (grid: ReadonlyGrid) => Votes;

  constructor({ values, arrows, particles, setAside, undecided, uses, heldOut }: PolicyParts) {
    this.values = values;
    this.arrows = arrows;
    this.particles = particles;
    this.setAside = setAside;
    this.undecided = undecided;
    this.uses = uses;
    this.heldOut = heldOut;
    this.#vote = createVoter(particles);
  }

  /** The most probable click; the first in row-major order on a tie. */
  act(grid: ReadonlyGrid): Cell {
    const best = bestCell(this.#vote(grid));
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
