import { type ArrayOutput, toNdarray } from "../arrays.ts";
import type { Place } from "./demonstrations.ts";
import { describePolicy } from "./describe.ts";
import { type Program, printProgram } from "./dsl.ts";
import type { Fit } from "./fit.ts";
import { type Cell, checkGrid, type ReadonlyGrid } from "./grid.ts";
import { bindProgram } from "./interpreter.ts";
import { readPolicyFile, writePolicyFile } from "./policy-file.ts";
import type { Arrows } from "./symmetry.ts";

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

/** The clauses of all particles in one tree, so that tests which they begin with are made once. */
interface Branch {
  /** The particles that have a clause which ends here. */
  readonly particles: number[];
  readonly next: Map<string, { test: Test; branch: Branch }>;
}

function mergeClauses(particles: readonly Particle[]): Branch {
  const root: Branch = { particles: [], next: new Map() };
  const perCell = ({ program }: Test): number => +(program.form === "at_action_cell");
  particles.forEach(({ clauses }, particle) => {
    for (const clause of clauses) {
      let branch = root;
      // Tests that ignore the click go first: one evaluation may rule out every cell.
      for (const test of clause.toSorted((a, b) => perCell(a) - perCell(b) || +a.negated - +b.negated)) {
        const key = `${test.negated} ${printProgram(test.program)}`;
        const edge = branch.next.get(key) ?? { test, branch: { particles: [], next: new Map() } };
        branch.next.set(key, edge);
        branch = edge.branch;
      }
      branch.particles.push(particle);
    }
  });
  return root;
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
  readonly #clauses: Branch;

  constructor({ values, arrows, particles, setAside, undecided }: PolicyParts) {
    this.values = values;
    this.arrows = arrows;
    this.particles = particles;
    this.setAside = setAside;
    this.undecided = undecided;
    this.#clauses = mergeClauses(particles);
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

  /** Each particle shares its weight among the cells that it accepts. The rest is kept apart, lest it swamp small votes. */
  #vote(grid: ReadonlyGrid): { votes: Float64Array; abstained: number } {
    const [rows, cols] = checkGrid(grid);
    const accepted = this.particles.map((): (readonly number[])[] => []);
    const descend = ({ particles, next }: Branch, cells: readonly number[]): void => {
      for (const particle of particles) accepted[particle].push(cells);
      for (const { test, branch } of next.values()) {
        const holds = bindProgram(test.program, grid);
        if (holds === test.negated) continue;
        const passed =
          typeof holds === "boolean"
            ? cells
            : cells.filter((cell) => holds((cell / cols) | 0, cell % cols) !== test.negated);
        if (passed.length) descend(branch, passed);
      }
    };
    const votes = new Float64Array(rows * cols);
    descend(this.#clauses, [...votes.keys()]);
    let abstained = 0;
    this.particles.forEach(({ weight }, particle) => {
      const lists = accepted[particle];
      const cells = lists.length === 1 ? lists[0] : [...new Set(lists.flat())];
      for (const cell of cells) votes[cell] += weight / cells.length;
      if (!cells.length) abstained += weight;
    });
    return { votes, abstained };
  }
}

/** Reads what `policy.save()` wrote. The text is parsed, never run. */
export function loadPolicy(text: string): Policy {
  return new Policy(readPolicyFile(text));
}
