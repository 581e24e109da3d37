import { type Condition, type Offset, type Program, parseProgram, SCAN_STEPS } from "./dsl.ts";
import { type CellInput, checkClick, find, type ReadonlyGrid } from "./grid.ts";
import { Routes } from "./routes.ts";
import { rotationsOf } from "./symmetry.ts";

type Test = (row: number, col: number) => boolean;
type Form<Name> = Condition & { form: Name };

const rotations = new WeakMap<Condition, Condition[]>();

/** The condition as a test of a focus on or off `grid`. */
function bind(condition: Condition, grid: ReadonlyGrid, scans = 0): Test {
  const rows = grid.length;
  const cols = grid[0].length;
  switch (condition.form) {
    case "cell_is_value": {
      const { value } = condition;
      return (row, col) => (row >= 0 && row < rows && col >= 0 && col < cols ? grid[row][col] : null) === value;
    }
    case "shifted": {
      const [inner, [down, right]] = [bind(condition.condition, grid, scans), condition.offset];
      return (row, col) => inner(row + down, col + right);
    }
    case "scanning":
      return bindScan(condition, grid, scans);
    case "lies":
    case "in_line":
      return bindRelation(condition, grid);
    case "next_step": {
      const steps = new Routes(grid, condition.value, bind(condition.stop, grid)).toward(bind(condition.goal, grid));
      return (row, col) => steps.some((step) => step[0] === row && step[1] === col);
    }
    case "not": {
      const inner = bind(condition.condition, grid, scans);
      return (row, col) => !inner(row, col);
    }
    default: {
      const { least, parts } = quorumOf(condition);
      const tests = parts.map((part) => bind(part, grid, scans));
      return (row, col) => {
        let needed = least;
        for (let i = 0; needed && needed <= tests.length - i; i++) if (tests[i](row, col)) needed--;
        return !needed;
      };
    }
  }
}

/** These forms all hold if at least `least` of their `parts` do. */
export function quorumOf(condition: Form<"all" | "any" | "in_directions">): {
  least: number;
  parts: readonly Condition[];
} {
  if (condition.form !== "in_directions") {
    return { least: condition.form === "all" ? condition.conditions.length : 1, parts: condition.conditions };
  }
  const parts = rotations.get(condition) ?? rotationsOf(condition.condition, condition.ways);
  rotations.set(condition, parts);
  return { least: condition.least, parts };
}

/** The direction in which a relation compares cells: along the offset for `lies`, and across it for `in_line`. */
export function axisOf({ form, offset }: Form<"lies" | "in_line">): Offset {
  return form === "lies" ? offset : [offset[1], -offset[0]];
}

function bindRelation(condition: Form<"lies" | "in_line">, grid: ReadonlyGrid): Test {
  const [down, right] = axisOf(condition);
  const positions = new Set<number>();
  let furthest = -Infinity;
  grid.forEach((cells, row) => {
    for (let col = 0; col < cells.length; col++) {
      if (cells[col] !== condition.value) continue;
      positions.add(row * down + col * right);
      furthest = Math.max(furthest, row * down + col * right);
    }
  });
  if (condition.form === "lies") return (row, col) => row * down + col * right < furthest;
  return (row, col) => positions.has(row * down + col * right);
}

function bindScan(condition: Form<"scanning">, grid: ReadonlyGrid, scans: number): Test {
  const [rows, cols, [down, right]] = [grid.length, grid[0].length, condition.offset];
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
  switch (condition.form) {
    case "cell_is_value":
      return condition.value === null;
    case "shifted":
      return holdsNowhere(condition.condition);
    case "not":
      return !holdsNowhere(condition.condition);
    case "all":
    case "any":
    case "in_directions": {
      const { least, parts } = quorumOf(condition);
      return parts.filter(holdsNowhere).length >= least;
    }
    default:
      return false;
  }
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
