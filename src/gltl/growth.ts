import type { Alphabet } from "../automata/alphabet.ts";
import type { Formula } from "./formula.ts";
import { SYNTAX } from "./syntax.ts";

/** Fewer than this many of anything cannot make an automaton large. */
const NOTABLE = 6;

/** Says which parts of a formula make its automaton large, and what would shrink it. */
export function explainGrowth(formula: Formula, alphabet: Alphabet): string {
  let clocks = 0;
  let temporal = 0;
  let furthest = 0;
  let longest = 0;
  let hasPast = false;
  // Each part's value is how far its step bounds look ahead, and how deeply its expiries nest.
  const [, nested] = formula.fold<[number, number]>(({ op, expiry, bounds }, operands) => {
    const syntax = SYNTAX[op];
    const most = bounds?.findLast(Number.isFinite) ?? Number(syntax.bounds === "count");
    const steps = syntax.bounds ? most : 0;
    if (!syntax.bounds) longest = Math.max(longest, most);
    hasPast ||= syntax.past === true;
    const [ahead, depth] = operands.reduce(([a, b], [c, d]) => [Math.max(a, c), Math.max(b, d)], [0, 0]);
    clocks += Number(expiry > 0);
    temporal += op === "phases" ? operands.length : Number(syntax.counts ?? (syntax.expires === true && !bounds));
    furthest = Math.max(furthest, ahead + steps);
    return [ahead + steps, depth + Number(expiry > 0)];
  });
  const causes: string[] = [];
  if (nested >= NOTABLE) {
    causes.push(
      `It nests ${nested} operators with an expiry, and k of those need 2^k + 1 states. Without the expiries they need k + 1.`,
    );
  } else if (clocks >= NOTABLE) {
    causes.push(`Each of its ${clocks} operators with an expiry can double the states. Drop some expiries.`);
  }
  if (furthest >= NOTABLE) {
    causes.push(
      `Its step bounds look ${furthest} steps ${hasPast ? "away" : "ahead"}, and each step takes a state, or doubles the states if it must be remembered, as in G(p <-> X[10] q). Shorten the bounds, or use an expiry in their place.`,
    );
  }
  if (longest >= NOTABLE) {
    causes.push(
      `A length, a repetition or a count in it goes up to ${longest}, and takes a state for each. Leave it open, as in walk[25..], or lower it.`,
    );
  }
  if (temporal >= NOTABLE && nested < NOTABLE) {
    causes.push(`Each of its ${temporal} goals or rules that can be pending at once can double the states. Use fewer.`);
  }
  const together = alphabet.mentioned.filter(({ kind }) => kind !== "exclusive").length;
  if (together >= NOTABLE) {
    causes.push(`${together} of its names can hold together: if only one holds at a time, declare them exclusive.`);
  }
  return causes.join(" ") || "Split it into smaller formulas.";
}
