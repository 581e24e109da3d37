import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { TempogradError, within } from "../errors.ts";
import type { Claim } from "../gltl/claim.ts";
import { quoteName } from "../gltl/syntax.ts";
import { show } from "../text.ts";

/** For each frame: the one name that holds, all the names that hold, or null where it is unknown. */
export type Labels = readonly (string | readonly string[] | null)[];

/** A symbol, as the names that hold in it and as the claim that a one-step trajectory is that symbol. */
export interface Label {
  readonly names: readonly string[];
  readonly claim: Claim;
}

/** Gives a function that checks the labels of `count` rows. Equal labels come back as one object. */
export function labelReader(vocabulary: ResolvedVocabulary): (labels: Labels, count: number) => (Label | undefined)[] {
  const known = new Map<string, Label>();

  function readLabel(given: Labels[number]): Label {
    const list = typeof given === "string" ? [given] : given;
    if (!Array.isArray(list) || list.some((name) => typeof name !== "string")) {
      throw new TempogradError("bad-value", `It is ${show(given)}. Give a name, an array of names, or null.`);
    }
    const values = vocabulary.valuesOf(list);
    let label = known.get(`${values}`);
    if (!label) {
      const names = vocabulary.namesOf(values);
      label = { names, claim: { satisfies: symbolFormula(vocabulary, names) } };
      known.set(`${values}`, label);
    }
    return label;
  }

  return (labels, count) => {
    if (!Array.isArray(labels) || labels.length !== count) {
      const found = Array.isArray(labels) ? `has ${labels.length} entries` : `is ${show(labels)}`;
      throw new TempogradError("bad-shape", `labels ${found}. Give an array with one for each of the ${count} steps.`);
    }
    return Array.from(labels, (label, t) =>
      label === null ? undefined : within(`labels[${t}]`, () => readLabel(label)),
    );
  };
}

/** The formula that holds where exactly these names do. */
export function symbolFormula({ propositions }: ResolvedVocabulary, names: readonly string[]): string {
  return propositions
    .filter(({ name, kind }) => kind !== "exclusive" || names.includes(name))
    .map(({ name }) => `${names.includes(name) ? "" : "!"}${quoteName(name)}`)
    .join(" & ");
}
