import { type Place, showPlace } from "./demonstrations.ts";
import { type Condition, type Offset, printProgram, printValue } from "./dsl.ts";
import type { Fit } from "./fit.ts";
import type { Test } from "./policy.ts";

const MOST_PLACES_SHOWN = 10;

function describeOffset([down, right]: Offset): string {
  const [vertical, horizontal] = [down < 0 ? "up" : "down", right < 0 ? "left" : "right"];
  return (
    [down && `${Math.abs(down)} ${vertical}`, right && `${Math.abs(right)} ${horizontal}`]
      .filter(Boolean)
      .join(" and ") || "0 away"
  );
}

/** A condition as a sentence about `focus`. */
function describeCondition(condition: Condition, focus: string, negated = false): string {
  if (condition.form === "cell_is_value") {
    const what = condition.value === null ? "off the grid" : printValue(condition.value);
    return `${focus} is ${negated ? "not " : ""}${what}`;
  }
  const offset = describeOffset(condition.offset);
  if (condition.form === "shifted")
    return describeCondition(condition.condition, `the cell ${offset} of ${focus}`, negated);
  const [goal, stop] = [describeSight(condition.goal), describeSight(condition.stop)];
  const before = stop === goal || stop === "the edge" ? "" : ` before ${stop}`;
  return `stepping ${offset} from ${focus} ${negated ? "does not meet" : "meets"} ${goal}${before}`;
}

/** A condition as a thing that a scan can meet. */
function describeSight(condition: Condition): string {
  if (condition.form !== "cell_is_value") return `(a place where ${describeCondition(condition, "it")})`;
  return condition.value === null ? "the edge" : printValue(condition.value);
}

function describeTest({ program, negated }: Test): string {
  const focus = program.form === "at_action_cell" ? "it" : `the first ${printValue(program.value)}`;
  return describeCondition(program.condition, focus, negated);
}

export function printTest({ program, negated }: Test): string {
  return `${negated ? "not " : ""}${printProgram(program)}`;
}

export function showPlaces(places: readonly Place[]): string {
  const more = places.length - MOST_PLACES_SHOWN;
  return places.slice(0, MOST_PLACES_SHOWN).map(showPlace).join("; ") + (more > 0 ? `; and ${more} more` : "");
}

/** A line for each test: its meaning in words, and then its program. */
export function describeRules(clauses: readonly (readonly Test[])[], { setAside, undecided }: Fit): string {
  const width = clauses.flat().reduce((widest, test) => Math.max(widest, describeTest(test).length), 0);
  const lines = clauses.flatMap((tests, i) => [
    `${i ? "or" : "Click"} ${tests.length ? "a cell if" : "any cell"}`,
    ...tests.map((test, j) => `  ${j ? "and" : "   "} ${describeTest(test).padEnd(width)}   ${printTest(test)}`),
  ]);
  if (setAside.length) lines.push(`Set aside as slips: ${showPlaces(setAside)}.`);
  if (undecided.length) lines.push(`Accepts other cells too in ${undecided.length} of the demonstrated steps.`);
  return lines.join("\n");
}
