import type { ArrayInput, Example, Labels, Vocabulary } from "../../src/index.ts";

/** What `learn` is given, and labelled frames that it never sees. */
export interface Task {
  readonly vocabulary: Vocabulary;
  readonly examples: Example[];
  /** `labels` has the names that hold in each frame. */
  readonly test: { frames: ArrayInput; labels: Labels };
}

export type GroupKind = "joint" | "independent" | "exclusive";

/**
 * A vocabulary of the `named` classes, and the names that hold in each class. An `exclusive` group needs one more
 * name, "other", when frames of unnamed classes occur.
 */
export function naming(
  kind: GroupKind,
  named: readonly number[],
  occurring: readonly number[],
): { vocabulary: Vocabulary; namesOf: (digit: number) => string[] } {
  const rest = kind === "exclusive" && occurring.some((digit) => !named.includes(digit)) ? ["other"] : [];
  return {
    vocabulary: { [kind]: [...named.map(String), ...rest] } as Vocabulary,
    namesOf: (digit) => (named.includes(digit) ? [String(digit)] : rest),
  };
}

export function repeat<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** The formula that gives the order of the runs in `labels`. */
export function phasesOf(labels: readonly string[]): string {
  return `phases(${labels.filter((label, t) => label !== labels[t - 1]).join(", ")})`;
}
