/** From labels as files write them to intervals of names that do not overlap. */
import { type ResolvedVocabulary, resolveVocabulary } from "../../automata/vocabulary.ts";
import { TempogradError } from "../../errors.ts";
import { show, suggest } from "../../text.ts";
import { type Cells, fold, NUMBER } from "../cells.ts";
import type { ReadOptions } from "../options.ts";

/** Rows [start, end), and the names that hold in them. */
export interface Run {
  readonly start: number;
  readonly end: number;
  readonly names: readonly string[];
}

/** Turns labels into names, by the user's map and the vocabulary's own spelling. */
export class Namer {
  readonly #vocabulary?: ResolvedVocabulary;
  readonly #map: Map<string, string>;
  readonly #known = new Map<string, readonly string[] | null>();

  constructor({ vocabulary, labelMap = {} }: ReadOptions) {
    this.#vocabulary = vocabulary && resolveVocabulary(vocabulary);
    this.#map = new Map(Object.entries(labelMap).map(([label, name]) => [keyOf(label), name]));
  }

  /** A blank label is unknown, "-" says that no name holds, and several names are joined by "&". */
  namesOf(label: string, place: string): readonly string[] | null {
    if (!this.#known.has(label)) {
      const text = (this.#map.get(keyOf(label)) ?? label).trim().normalize();
      const parts = text === "-" ? [] : this.#vocabulary?.names.includes(text) ? [text] : text.split("&");
      this.#known.set(label, text === "" ? null : parts.map((part) => this.#spell(part.trim(), place)));
    }
    return this.#known.get(label) ?? null;
  }

  /** An answer that is a name already is not taken for one of the map's codes. */
  namesOfAnswer(label: string, place: string): readonly string[] | null {
    return this.#vocabulary?.names.includes(label) ? [label] : this.namesOf(label, place);
  }

  #spell(name: string, place: string): string {
    const names = this.#vocabulary?.names;
    if (!names || names.includes(name)) return name;
    const alike = names.filter((known) => keyOf(known) === keyOf(name));
    if (alike.length === 1) return alike[0];
    throw new TempogradError(
      "unknown-name",
      `${place}: ${show(name)} is not in the vocabulary. ${suggest(name, names)}`,
      {
        advice: "To turn labels such as 0 and 1 into names, or to leave some unknown, give `labelMap`.",
      },
    );
  }

  /** Whether two labels name different classes of one exclusive group. */
  areRivals(a: readonly string[], b: readonly string[]): boolean {
    const classesOf = (names: readonly string[]) =>
      this.#vocabulary?.propositions.filter(({ name, kind }) => kind === "exclusive" && names.includes(name)) ?? [];
    return classesOf(a).some((x) => classesOf(b).some((y) => x.variable === y.variable && x !== y));
  }
}

/** A spreadsheet may write the code 1 as "1.0". */
function keyOf(label: string): string {
  return NUMBER.test(label) ? `${Number(label.replace(",", "."))}` : fold(label);
}

/** The runs of a column with a label for each row. */
export function runsOf(cells: Cells, namesOf: (label: string) => readonly string[] | null): Run[] {
  const runs: Run[] = [];
  for (let start = 0, end = 1; start < cells.length; start = end++) {
    const label = cells.at(start);
    while (end < cells.length && cells.at(end) === label) end++;
    const names = namesOf(label);
    if (names) runs.push({ start, end, names });
  }
  return runs;
}

/**
 * Runs in order that do not overlap. Where the given ones do, all their names hold. Of rivals, one that lies within the other
 * wins, as an event within a state does; otherwise the overlap is unknown, as where two boundaries were drawn by eye.
 */
export function flatten(runs: readonly Run[], namer: Namer): Run[] {
  const waiting = runs.filter(({ start, end }) => start < end).sort((a, b) => b.start - a.start);
  const edges = Float64Array.from(new Set(waiting.flatMap(({ start, end }) => [start, end]))).sort();
  const isWithin = (inner: Run, outer: Run): boolean =>
    inner.start >= outer.start && inner.end <= outer.end && inner.end - inner.start < outer.end - outer.start;
  const flat: Run[] = [];
  let open: Run[] = [];
  for (const [i, start] of edges.entries()) {
    open = open.filter(({ end }) => end > start);
    while (waiting.at(-1)?.start === start) {
      const next = waiting.pop() as Run;
      // One that is outlasted by a rival within it never shows again.
      open = [
        ...open.filter(
          (run) => !(run.end === next.end && isWithin(next, run) && namer.areRivals(run.names, next.names)),
        ),
        next,
      ];
    }
    const rivalsOf = (run: Run, others: Run[]): Run[] =>
      others.filter((other) => other !== run && namer.areRivals(run.names, other.names));
    const shown = open.filter((run) => !rivalsOf(run, open).some((rival) => isWithin(rival, run)));
    if (shown.length === 0 || shown.some((run) => rivalsOf(run, shown).length > 0)) continue;
    const names = shown.length === 1 ? shown[0].names : [...new Set(shown.flatMap((run) => run.names))];
    flat.push({ start, end: edges[i + 1], names });
  }
  return flat;
}

/** The parts of `length` rows that no run covers. */
export function uncovered(runs: readonly Pick<Run, "start" | "end">[], length: number): [number, number][] {
  let reached = 0;
  return [...runs.toSorted((a, b) => a.start - b.start), { start: length, end: length }].flatMap(({ start, end }) => {
    if (start === end && end < length) return [];
    const gap: [number, number][] = start > reached ? [[reached, start]] : [];
    reached = Math.max(reached, end);
    return gap;
  });
}

/** The runs of `over`, and what they leave of those of `under`. Each list is in order, without overlaps. */
export function overlay(under: readonly Run[], over: readonly Run[]): Run[] {
  let next = 0;
  const kept = under.flatMap((run) => {
    while (over[next]?.end <= run.start) next++;
    const parts = [run];
    for (let i = next; over[i]?.start < run.end; i++)
      parts.push({ ...(parts.pop() as Run), end: over[i].start }, { ...run, start: over[i].end });
    return parts.filter(({ start, end }) => start < end);
  });
  return [...kept, ...over].sort((a, b) => a.start - b.start);
}
