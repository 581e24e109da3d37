import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { TempogradError, within } from "../../errors.ts";
import type { Claim } from "../../gltl/claim.ts";
import { quoteName } from "../../gltl/syntax.ts";
import { show } from "../../text.ts";
import {
  type Clock,
  checkFields,
  type Extent,
  framesOf,
  rowsOf,
  SPAN_FIELDS,
  type SpanInput,
  stretchesIn,
} from "./spans.ts";

/** The one name that holds, or all the names that hold. */
export type Names = string | readonly string[];

/** What `segment` gives is a list of these. */
export interface LabelledInterval extends SpanInput {
  readonly names: Names;
  /** Ignored. */
  readonly confidence?: number;
}

/** An entry for each row, null where it is unknown; or intervals, outside which it is unknown. */
export type Labels = readonly (Names | null)[] | readonly LabelledInterval[];

/** A symbol: the names that hold in it, each variable's value, and the claim that a trajectory of one step is it. */
export interface Label {
  readonly names: readonly string[];
  readonly values: readonly number[];
  readonly claim: Claim;
}

/** Frames [start, end) under a label. Two stretches share a frame when one is too short to have its own. */
export interface LabelledFrames extends Extent {
  readonly label: Label;
  readonly rows: Extent;
}

/** Gives a function that checks one recording's labels, and lists them in order. Equal labels come back as one object. */
export function labelReader(vocabulary: ResolvedVocabulary): (labels: Labels, clock: Clock) => LabelledFrames[] {
  const known = new Map<string, Label>();

  function readLabel(given: unknown): Label {
    const list = typeof given === "string" ? [given] : given;
    if (!Array.isArray(list) || list.some((name) => typeof name !== "string")) {
      throw new TempogradError("bad-value", `It is ${show(given)}. Give a name, an array of names, or null.`);
    }
    const values = [...vocabulary.valuesOf(list)];
    let label = known.get(`${values}`);
    if (!label) {
      const names = vocabulary.namesOf(values);
      label = { names, values, claim: { satisfies: symbolFormula(vocabulary, names) } };
      known.set(`${values}`, label);
    }
    return label;
  }

  function readRows(labels: readonly unknown[], count: number): Stretch[] {
    if (labels.length !== count) {
      const advice = `Give an array with one for each of the ${count} steps, or a list of intervals.`;
      throw new TempogradError("bad-shape", `labels has ${labels.length} entries. ${advice}`);
    }
    const stretches: Stretch[] = [];
    for (let start = 0, end = 1; start < count; start = end++) {
      while (end < count && labels[end] === labels[start]) end++;
      if (labels[start] === null) continue;
      stretches.push({ start, end, label: within(`labels[${start}]`, () => readLabel(labels[start])) });
    }
    return stretches;
  }

  function readInterval(interval: LabelledInterval, clock: Clock): Stretch {
    checkFields("An interval", interval, ["names", "confidence", ...SPAN_FIELDS]);
    if (SPAN_FIELDS.every((field) => interval[field] === undefined)) {
      throw new TempogradError("bad-value", "It has no start and end, and no startTime and endTime. Give one pair.");
    }
    return { ...rowsOf(interval, clock), label: within("names", () => readLabel(interval.names)) };
  }

  return (labels, clock) => {
    if (!Array.isArray(labels)) {
      const advice = `Give an array with one for each of the ${clock.rows} steps, or a list of intervals.`;
      throw new TempogradError("bad-shape", `labels is ${show(labels)}. ${advice}`);
    }
    const areIntervals = labels.length === 0 || (labels[0]?.constructor === Object && !Array.isArray(labels[0]));
    const stretches = areIntervals
      ? labels.map((interval, i) => within(`labels[${i}]`, () => readInterval(interval, clock)))
      : readRows(labels, clock.rows);
    return joined(stretches)
      .filter((rows) => stretchesIn(rows, clock).length > 0)
      .map(({ label, ...rows }) => ({ ...framesOf(rows, clock), label, rows }));
  };
}

interface Stretch {
  readonly start: number;
  end: number;
  readonly label: Label;
}

/** Sorts stretches of rows, and joins those of one label that touch. */
function joined(stretches: Stretch[]): Stretch[] {
  const result: Stretch[] = [];
  for (const stretch of stretches.sort((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last?.label === stretch.label && stretch.start <= last.end) last.end = Math.max(last.end, stretch.end);
    else if (last && stretch.start < last.end) {
      const both = `${show(last.label.names)} and ${show(stretch.label.names)}`;
      const advice = "Give each row one label, with all the names that hold in it.";
      throw new TempogradError("bad-value", `Row ${stretch.start} is labelled both ${both}. ${advice}`);
    } else result.push(stretch);
  }
  return result;
}

/** The formula that holds where exactly these names do. */
function symbolFormula({ propositions }: ResolvedVocabulary, names: readonly string[]): string {
  return propositions
    .filter(({ name, kind }) => kind !== "exclusive" || names.includes(name))
    .map(({ name }) => `${names.includes(name) ? "" : "!"}${quoteName(name)}`)
    .join(" & ");
}
