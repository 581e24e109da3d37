// Says in English what a test means.
import { type Condition, type Offset, printValue, type Value } from "../language/dsl.ts";
import type { Test } from "./parts.ts";

function describeOffset([down, right]: Offset): string {
  const [vertical, horizontal] = [down < 0 ? "up" : "down", right < 0 ? "left" : "right"];
  return (
    [down && `${Math.abs(down)} ${vertical}`, right && `${Math.abs(right)} ${horizontal}`]
      .filter(Boolean)
      .join(" and ") || "0 away"
  );
}

function describeSide([down, right]: Offset): string {
  if (!down !== !right) return down ? (down < 0 ? "above" : "below") : right < 0 ? "left of" : "right of";
  return `further in the direction ${describeOffset([down, right])} than`;
}

function describeLine([down, right]: Offset): string {
  if (!down !== !right) return down ? "the column" : "the row";
  if (down && Math.abs(down) === Math.abs(right)) return `the ${down === right ? "falling" : "rising"} diagonal`;
  return `the line that runs ${describeOffset([down, right])}`;
}

/** A condition as a sentence about `focus`. */
function describeCondition(condition: Condition, focus: string, negated = false): string {
  const [is, some] = negated ? ["is not", "no"] : ["is", "some"];
  switch (condition.form) {
    case "cell_is_value":
      return `${focus} ${is} ${condition.value === null ? "off the grid" : printValue(condition.value)}`;
    case "shifted":
      return describeCondition(
        condition.condition,
        `the cell ${describeOffset(condition.offset)} of ${focus}`,
        negated,
      );
    case "not":
      return describeCondition(condition.condition, focus, !negated);
    case "scanning": {
      const [goal, stop] = [describeSight(condition.goal), describeSight(condition.stop)];
      const before = stop === goal || stop === "the edge" ? "" : ` before ${stop}`;
      return `stepping ${describeOffset(condition.offset)} from ${focus} ${negated ? "does not meet" : "meets"} ${goal}${before}`;
    }
    case "lies":
      return `${some} ${printValue(condition.value)} lies ${describeSide(condition.offset)} ${focus}`;
    case "in_line":
      return `${some} ${printValue(condition.value)} is in ${describeLine(condition.offset)} through ${focus}`;
    case "next_step": {
      const [goal, stop] = [describeSight(condition.goal), describeSight(condition.stop)];
      const avoiding = stop === "the edge" ? "" : `, avoiding ${stop}`;
      return `${focus} ${is} ${printValue(condition.value)}'s next step on a shortest way to ${goal}${avoiding}`;
    }
    case "in_directions": {
      const count = negated ? `fewer than ${condition.least}` : `at least ${condition.least}`;
      const inner = condition.condition;
      if (inner.form === "shifted" && inner.condition.form === "cell_is_value" && `${inner.offset}` === "0,1") {
        const cells = `the ${condition.ways} cells ${condition.ways === 4 ? "beside" : "around"} ${focus}`;
        const sight = inner.condition.value === null ? "off the grid" : printValue(inner.condition.value);
        return condition.least > 1
          ? `${count} of ${cells} are ${sight}`
          : `${negated ? "none" : "one"} of ${cells} is ${sight}`;
      }
      const many = condition.least > 1 ? count : negated ? "none" : "one";
      return `facing ${many} of ${condition.ways} ways, ${describeCondition(condition.condition, focus)}`;
    }
    default: {
      const parts = condition.conditions.map((part) => describeCondition(part, focus, negated));
      return `(${parts.join((condition.form === "all") === negated ? " or " : " and ")})`;
    }
  }
}

/** A condition as a thing that a scan or a route can meet. */
function describeSight(condition: Condition): string {
  if (condition.form === "cell_is_value") return condition.value === null ? "the edge" : printValue(condition.value);
  if (condition.form === "not") return `all but ${describeSight(condition.condition)}`;
  if (condition.form === "any") return condition.conditions.map(describeSight).join(" or ");
  if (condition.form === "shifted" && condition.condition.form === "cell_is_value") {
    return `the cell ${describeOffset([-condition.offset[0], -condition.offset[1]])} of ${describeSight(condition.condition)}`;
  }
  return `(a place where ${describeCondition(condition, "it")})`;
}

/** Whether a test of the first cell with a value only asks if there is one, and if so which answer passes it. */
function presenceOf(value: Value, condition: Condition): boolean | undefined {
  if (value === null || condition.form !== "cell_is_value") return undefined;
  return condition.value === value ? true : condition.value === null ? false : undefined;
}

export function describeTest({ program, negated }: Test): string {
  if (program.form === "at_action_cell") return describeCondition(program.condition, "it", negated);
  const [name, presence] = [printValue(program.value), presenceOf(program.value, program.condition)];
  if (presence !== undefined) return `there is ${presence === negated ? "no" : "some"} ${name}`;
  return describeCondition(program.condition, `the first ${name}`, negated);
}
