import type { Program } from "../language/dsl.ts";
import { checkGrid, type ReadonlyGrid } from "../language/grid.ts";
import { bindProgram } from "../language/interpreter.ts";
import { type Particle, printTest, type Test } from "./parts.ts";

export interface Votes {
  /** For each cell in row-major order, the weight that it was given. */
  readonly votes: Float64Array;
  /** The weight of the particles that accept no cell. It is kept apart, lest it swamp small votes. */
  readonly abstained: number;
  /** The cells that the first particle accepts, each with the index of the first clause that does. */
  readonly leading: ReadonlyMap<number, number>;
}

/** Keeps the cells that pass a test, among those that an earlier filter kept; all cells are filter 0's. */
interface Filter {
  readonly earlier: number;
  readonly test: Test;
}

/** Indices of filters: one for each test that ignores the click, and the last in the chain of the others. */
interface Clause {
  readonly gates: readonly number[];
  readonly last: number;
  readonly rank: number;
}

/** The index of the cell with the most votes; the first on a tie. */
export function bestCell({ votes }: Votes): number {
  let best = 0;
  for (let cell = 1; cell < votes.length; cell++) if (votes[cell] > votes[best]) best = cell;
  return best;
}

/** Lets each particle share its weight among the cells that it accepts. Work that particles have in common is done once. */
export function createVoter(particles: readonly Particle[]): (grid: ReadonlyGrid) => Votes {
  const filters: Filter[] = [];
  const indices = new Map<string, number>();
  const filterOf = (earlier: number, test: Test): number => {
    const key = `${earlier} ${printTest(test)}`;
    const index = indices.get(key) ?? filters.push({ earlier, test });
    indices.set(key, index);
    return index;
  };
  const isLocal = ({ program }: Test): boolean => program.form === "at_action_cell";
  const clauseOf = (tests: readonly Test[], rank: number): Clause => ({
    rank,
    gates: tests.filter((test) => !isLocal(test)).map((test) => filterOf(0, test)),
    // Negated tests pass most cells, and so go last.
    last: tests
      .filter(isLocal)
      .sort((a, b) => +a.negated - +b.negated)
      .reduce(filterOf, 0),
  });
  const policies = particles.map(({ clauses, ranks }) => clauses.map((tests, i) => clauseOf(tests, ranks[i])));

  return (grid) => {
    const [rows, cols] = checkGrid(grid);
    const votes = new Float64Array(rows * cols);
    const kept = new Array<readonly number[]>(filters.length + 1);
    kept[0] = [...votes.keys()];
    const bound = new Map<Program, ReturnType<typeof bindProgram>>();
    const apply = ({ earlier, test }: Filter): readonly number[] => {
      const cells = keptBy(earlier);
      if (!cells.length) return cells;
      const holds = bound.get(test.program) ?? bindProgram(test.program, grid);
      bound.set(test.program, holds);
      if (typeof holds === "boolean") return holds === test.negated ? [] : cells;
      return cells.filter((cell) => holds((cell / cols) | 0, cell % cols) !== test.negated);
    };
    const keptBy = (filter: number): readonly number[] => {
      kept[filter] ??= apply(filters[filter - 1]);
      return kept[filter];
    };
    const lastVoter = new Int32Array(votes.length).fill(-1);
    const leading = new Map<number, number>();
    let abstained = 0;
    policies.forEach((clauses, particle) => {
      const accepted: number[] = [];
      for (let i = 0; i < clauses.length; i++) {
        const { gates, last, rank } = clauses[i];
        if (accepted.length && rank > clauses[i - 1].rank) break;
        if (!gates.every((gate) => keptBy(gate).length)) continue;
        for (const cell of keptBy(last)) {
          if (lastVoter[cell] === particle) continue;
          accepted.push(cell);
          if (!particle) leading.set(cell, i);
          lastVoter[cell] = particle;
        }
      }
      const { weight } = particles[particle];
      for (const cell of accepted) votes[cell] += weight / accepted.length;
      if (!accepted.length) abstained += weight;
    });
    return { votes, abstained, leading };
  };
}
