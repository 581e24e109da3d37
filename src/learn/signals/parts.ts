/** From a teacher's names for a recording's pieces to short trajectories that a network can train on. */
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import type { Claim, LoweredClaim } from "../../gltl/claim.ts";
import type { Recording } from "../examples.ts";
import { symbolFormula } from "../labels.ts";
import { decode } from "./decode.ts";
import type { Outline } from "./outline.ts";
import type { Teacher } from "./teacher.ts";

/** Frames [start, end), and the formula of the symbol that holds in them. */
export interface Named {
  readonly start: number;
  readonly end: number;
  readonly formula: string;
}

/** The network itself places each boundary, within this share of the runs on either side. */
const MARGIN = 0.25;
/** Short parts let a batch hold many runs. */
const LONGEST_CORE = 16;

/** The likeliest runs that meet the recording's claim. */
export function runsOf(
  vocabulary: ResolvedVocabulary,
  teacher: Teacher,
  { lowered }: Recording,
  [outline]: readonly Outline[],
): Named[] {
  return decode(vocabulary, (lowered as LoweredClaim).program, teacher([outline]).data, 0).map((run) => ({
    start: outline.pieces[run.start].start,
    end: outline.pieces[run.end - 1].end,
    formula: symbolFormula(vocabulary, vocabulary.namesOf(run.values)),
  }));
}

/** Parts that lie within one run or across one boundary, each under its order. Equal claims are shared in `claims`. */
export function partsOf(runs: readonly Named[], claims: Map<string, Claim>): Recording["parts"] {
  const parts: { start: number; length: number; claim: Claim }[] = [];
  let start = 0;
  const extendTo = (end: number, ...order: Named[]): void => {
    const satisfies = `phases(${order.map(({ formula }) => formula).join(", ")})`;
    if (!claims.has(satisfies)) claims.set(satisfies, { satisfies });
    parts.push({ start, length: end - start, claim: claims.get(satisfies) as Claim });
    start = end;
  };
  const marginOf = (run: Named): number => Math.floor(MARGIN * (run.end - run.start));
  for (const [i, run] of runs.entries()) {
    const next = runs[i + 1];
    // A boundary has a part only if both of its runs can spare a frame.
    const isOpen = next && marginOf(run) > 0 && marginOf(next) > 0;
    const end = isOpen ? run.end - marginOf(run) : run.end;
    for (let left = Math.ceil((end - start) / LONGEST_CORE); left > 0; left--) {
      extendTo(start + Math.ceil((end - start) / left), run);
    }
    if (isOpen) extendTo(next.start + marginOf(next), run, next);
  }
  return parts;
}
