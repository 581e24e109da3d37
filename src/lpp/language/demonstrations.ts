import { TempogradError, within } from "../../errors.ts";
import { show, suggest } from "../../text.ts";
import { type Cell, type CellInput, checkClick, type ReadonlyGrid } from "./grid.ts";

/** A click, and the grid before it. */
export interface Step {
  readonly grid: ReadonlyGrid;
  readonly action: CellInput;
}

export type Demonstration = readonly Step[];

/** Where a step stands in the demonstrations, counting from 0. */
export interface Place {
  readonly demonstration: number;
  readonly step: number;
}

/** A checked step. Its grid is a copy, so the caller may go on using theirs while learning runs. */
export interface Example extends Place {
  readonly grid: ReadonlyGrid;
  readonly action: Cell;
}

const MOST_VALUES = 1000;
const MOST_STEPS = 100_000;
const MOST_PLACES_SHOWN = 10;

function readStep(step: Step, place: Place): Example {
  if (typeof step !== "object" || step === null || !("grid" in step && "action" in step)) {
    throw new TempogradError("bad-shape", `A step is { grid, action }, not ${show(step)}.`);
  }
  const action = checkClick(step.grid, step.action);
  return { ...place, grid: step.grid.map((row) => [...row]), action };
}

export function showPlace({ demonstration, step }: Place): string {
  return `demonstration ${demonstration}, step ${step}`;
}

export function showPlaces(places: readonly Place[]): string {
  const more = places.length - MOST_PLACES_SHOWN;
  return places.slice(0, MOST_PLACES_SHOWN).map(showPlace).join("; ") + (more > 0 ? `; and ${more} more` : "");
}

export function readDemonstrations(demonstrations: readonly Demonstration[]): Example[] {
  if (!Array.isArray(demonstrations)) {
    throw new TempogradError("bad-shape", `imitate takes an array of demonstrations, not ${show(demonstrations)}.`);
  }
  if (!demonstrations.length) throw new TempogradError("empty", "There are no demonstrations; give at least one.");
  const examples: Example[] = [];
  for (const [demonstration, steps] of demonstrations.entries()) {
    if (!Array.isArray(steps)) {
      const hint = steps?.grid ? " Wrap a single demonstration in an array." : "";
      throw new TempogradError(
        "bad-shape",
        `demonstration ${demonstration} must be an array of steps, not ${show(steps)}.${hint}`,
      );
    }
    if (!steps.length) throw new TempogradError("empty", `demonstration ${demonstration} has no steps; leave it out.`);
    if (examples.length + steps.length > MOST_STEPS) {
      throw new TempogradError("limit", `The demonstrations may have ${MOST_STEPS} steps in all; give fewer.`);
    }
    for (const [step, given] of steps.entries()) {
      const place = { demonstration, step };
      examples.push(within(showPlace(place), () => readStep(given, place)));
    }
  }
  return examples;
}

export function checkValues(values: readonly string[]): void {
  if (!Array.isArray(values) || [...values].some((value) => typeof value !== "string")) {
    throw new TempogradError("bad-option", "values must be an array of strings, the names that cells can hold.");
  }
}

/** The grammar's values, sorted so that their order changes nothing: those given, or else those seen. */
export function readValues(examples: readonly Example[], given?: readonly string[]): string[] {
  if (given !== undefined) checkValues(given);
  const values = new Set(given);
  for (const example of examples) {
    for (const value of new Set(example.grid.flat())) {
      if (given && !values.has(value)) {
        throw new TempogradError(
          "unknown-name",
          `${showPlace(example)}: ${show(value)} is not among values. ${suggest(value, given)}`,
        );
      }
      values.add(value);
    }
  }
  if (values.size > MOST_VALUES) {
    throw new TempogradError("limit", `There are ${values.size} different values; the limit is ${MOST_VALUES}.`);
  }
  return [...values].sort();
}
