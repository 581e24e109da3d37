import { type Condition, type Program, parseProgram, SCAN_STEPS } from "./dsl.ts";
import { type CellInput, checkClick, find, type ReadonlyGrid } from "./grid.ts";

type Test = (row: number, col: number) => boolean;

/** The condition as a test of a focus on or off `grid`. */
function bind(condition: Condition, grid: ReadonlyGrid, scans = 0): Test {
  const rows = grid.length;
  const cols = grid[0].length;
  if (condition.form === "cell_is_value") {
    const { value } = condition;
    return (row, col) => (row >= 0 && row < rows && col >= 0 && col < cols ? grid[row][col] : null) === value;
  }
  const [down, right] = condition.offset;
  if (condition.form === "shifted") {
    const inner = bind(condition.condition, grid, scans);
    return (row, col) => inner(row + down, col + right);
  }
  const goal = bind(condition.goal, grid, scans + 1);
  const stop = bind(condition.stop, grid, scans + 1);
  const scan: Test = (row, col) => {
    for (let step = 0; step < SCAN_STEPS; step++) {
      row += down;
      col += right;
      if (goal(row, col)) return true;
      if (row < 0 || row >= rows || col < 0 || col >= cols || stop(row, col)) return false;
    }
    return false;
  };
  return scans < 2 ? scan : remembered(scan);
}

/** Without this, time would grow exponentially with the depth of nested scans. */
function remembered(test: Test): Test {
  const known = new Map<string, boolean>();
  return (row, col) => {
    const key = `${row},${col}`;
    const result = known.get(key) ?? test(row, col);
    known.set(key, result);
    return result;
  };
}

/** A condition's truth when `at_cell_with_value` finds no cell. */
export function holdsNowhere(condition: Condition): boolean {
  if (condition.form === "shifted") return holdsNowhere(condition.condition);
  return condition.form === "cell_is_value" && condition.value === null;
}

/** The program on one grid: a test of the click, or the answer itself if it ignores the click. */
export function bindProgram(program: Program, grid: ReadonlyGrid): Test | boolean {
  if (program.form === "at_action_cell") return bind(program.condition, grid);
  const anchor = program.value === null ? undefined : find(grid, program.value);
  return anchor ? bind(program.condition, grid)(...anchor) : holdsNowhere(program.condition);
}

/** Whether a program, as text or parsed, holds for a click on a grid. */
export function evaluateProgram(program: string | Program, grid: ReadonlyGrid, action: CellInput): boolean {
  const click = checkClick(grid, action);
  const bound = bindProgram(
    typeof program === "object" && program?.condition ? program : parseProgram(program as string),
    grid,
  );
  return typeof bound === "boolean" ? bound : bound(...click);
}
