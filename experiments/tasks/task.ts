import type { Claim, Vocabulary } from "../../src/index.ts";
import type { Frames } from "../images.ts";

/** What `learn` is given, and labelled frames that it never sees. */
export interface Task {
  readonly vocabulary: Vocabulary;
  readonly examples: ({ frames: Frames } & Claim)[];
  /** `labels` has the names that hold in each frame. */
  readonly test: { frames: Frames; labels: string[][] };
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
