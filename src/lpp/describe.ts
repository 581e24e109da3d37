import { type Place, showPlace } from "./demonstrations.ts";
import { type Condition, type Offset, printProgram, printValue } from "./dsl.ts";
import type { PolicyParts, Test } from "./policy.ts";
import { type Arrows, SYMMETRIES, type Symmetry, turnProgram } from "./symmetry.ts";

const MOST_PLACES_SHOWN = 10;
const SYMMETRY_NAMES = [
  "as it is",
  "mirrored left to right",
  "mirrored top to bottom",
  "turned by half",
  "with rows and columns swapped",
  "turned clockwise",
  "turned anticlockwise",
  "mirrored about the rising diagonal",
];

/** A clause, and the symmetries that carry it to other clauses of its policy. */
interface Rule {
  readonly tests: readonly Test[];
  readonly images: readonly Symmetry[];
  /** Whether the policy has every image of it. */
  readonly isWhole: boolean;
}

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

/** Folds the clauses that are images of an earlier one into it. */
function rulesOf(clauses: readonly (readonly Test[])[], arrows: Arrows): Rule[] {
  const keyOf = (tests: readonly Test[], symmetry: Symmetry): string =>
    tests
      .map(({ program, negated }) => printTest({ program: turnProgram(program, symmetry, arrows), negated }))
      .sort()
      .join();
  const present = new Set(clauses.map((tests) => keyOf(tests, 0)));
  const unprinted = new Set(present);
  return clauses.flatMap((tests) => {
    if (!unprinted.delete(keyOf(tests, 0))) return [];
    const keys = SYMMETRIES.map((symmetry) => keyOf(tests, symmetry));
    const images = SYMMETRIES.filter((symmetry) => unprinted.delete(keys[symmetry]));
    return [{ tests, images, isWhole: keys.every((key) => present.has(key)) }];
  });
}

function describeImages({ images, isWhole }: Rule): string[] {
  if (!images.length) return [];
  const ways = isWhole ? ["in every rotation and reflection"] : images.map((symmetry) => SYMMETRY_NAMES[symmetry]);
  return [`  (also ${ways.join("; ")})`];
}

/** The most probable policy, with a line for each test: its meaning in words, and then its program. */
export function describePolicy({ particles, arrows, setAside, undecided }: PolicyParts): string {
  const rules = rulesOf(particles[0].clauses, arrows);
  const width = rules
    .flatMap(({ tests }) => tests)
    .reduce((widest, test) => Math.max(widest, describeTest(test).length), 0);
  const lines = rules.flatMap((rule, i) => [
    `${i ? "or" : "Click"} ${rule.tests.length ? "a cell if" : "any cell"}`,
    ...rule.tests.map((test, j) => `  ${j ? "and" : "   "} ${describeTest(test).padEnd(width)}   ${printTest(test)}`),
    ...describeImages(rule),
  ]);
  const pointers = Object.entries(arrows).map(([side, value]) => `${printValue(value)} points ${side}`);
  if (pointers.length > 1 && rules.some(({ images }) => images.length)) {
    lines.push(`Arrows turn with a rule: ${pointers.join(", ")}.`);
  }
  if (setAside.length) lines.push(`Set aside as slips: ${showPlaces(setAside)}.`);
  if (undecided.length) {
    const causes = "either they were as good, or no rule within the budget of programs tells them apart";
    lines.push(`Accepts other cells too in ${undecided.length} of the demonstrated steps: ${causes}.`);
  }
  return lines.join("\n");
}
