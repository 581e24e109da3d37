import type { Vocabulary } from "../automata/vocabulary.ts";
import type { Example } from "../learn/public.ts";

export const SIDE = 4;
export const CELLS: readonly number[] = Array.from({ length: SIDE * SIDE }, (_, cell) => cell);

interface Walk {
  readonly data: Uint8Array;
  readonly shape: readonly number[];
}

/** Each step is its cell as a one-hot vector. Cells are numbered row by row. */
export function walk(...cells: number[]): Walk {
  const data = new Uint8Array(cells.length * CELLS.length);
  for (const [step, cell] of cells.entries()) data[step * CELLS.length + cell] = 1;
  return { data, shape: [cells.length, CELLS.length] };
}

export const WALKS: readonly { readonly cells: number[]; readonly completes: string }[] = [
  { cells: [13, 14, 15], completes: "G_0.01 !g & F_0.01 b" },
  { cells: [14, 13, 12], completes: "G_0.01 !b & F_0.01 g" },
  { cells: [0, 1, 2, 3, 7, 6, 5, 4, 8, 9, 10, 11], completes: "G_0.01 !(g | b)" },
];

/** The thesis's §6.1: three walks over a 4 × 4 grid, whose bottom corners are green and blue. */
export function gridworld(): {
  vocabulary: Vocabulary;
  examples: Example[];
  test: { frames: Walk; labels: string[][] };
} {
  const colours: Record<number, string[]> = { 12: ["g"], 15: ["b"] };
  return {
    vocabulary: { joint: ["g", "b"] },
    examples: WALKS.map(({ cells, completes }) => ({ frames: walk(...cells), completes })),
    test: { frames: walk(...CELLS), labels: CELLS.map((cell) => colours[cell] ?? []) },
  };
}
