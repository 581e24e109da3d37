import { printTest } from "./describe.ts";
import { checkGrid, type ReadonlyGrid } from "./grid.ts";
import { bindProgram } from "./interpreter.ts";
import type { Particle, Test } from "./policy.ts";

export interface Votes {
  /** For each cell in row-major order, the weight that it was given. */
  readonly votes: Float64Array;
  /** The weight of the particles that accept no cell. It is kept apart, lest it swamp small votes. */
  readonly abstained: number;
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
  const clauseOf = (tests: readonly Test[]): Clause => ({
    gates: tests.filter((test) => !isLocal(test)).map((test) => filterOf(0, test)),
    // Negated tests pass most cells, and so go last.
    last: tests
      .filter(isLocal)
      .sort((a, b) => +a.negated - +b.negated)
      .reduce(filterOf, 0),
  });
  const policies = particles.map(({ clauses }) => clauses.map(clauseOf));

  return (grid) => {
    const [rows, cols] = checkGrid(grid);
    const votes = new Float64Array(rows * cols);
    const kept = new Array<readonly number[]>(filters.length + 1);
    kept[0] = [...votes.keys()];
    const apply = ({ earlier, test }: Filter): readonly number[] => {
      const cells = keptBy(earlier);
      if (!cells.length) return cells;
      const holds = bindProgram(test.program, grid);
      if (typeof holds === "boolean") return holds === test.negated ? [] : cells;
      return cells.filter((cell) => holds((cell / cols) | 0, cell % cols) !== test.negated);
    };
    const keptBy = (filter: number): readonly number[] => {
      kept[filter] ??= apply(filters[filter - 1]);
      return kept[filter];
    };
    const lastVoter = new Int32Array(votes.length).fill(-1);
    let abstained = 0;
    policies.forEach((clauses, particle) => {
      const accepted: number[] = [];
      for (const { gates, last } of clauses) {
        if (!gates.every((gate) => keptBy(gate).length)) continue;
        for (const cell of keptBy(last)) {
          if (lastVoter[cell] !== particle) accepted.push(cell);
          lastVoter[cell] = particle;
        }
      }
      const { weight } = particles[particle];
      for (const cell of accepted) votes[cell] += weight / accepted.length;
      if (!accepted.length) abstained += weight;
    });
    return { votes, abstained };
  };
}
