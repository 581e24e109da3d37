// Judges a policy on demonstrations: on those that it was learned from, and on those that were left out.
import { TempogradError } from "../../errors.ts";
import { meanOf, sumOf, wilson } from "../../statistics.ts";
import { type Example, type Place, showPlaces } from "../language/demonstrations.ts";
import { find } from "../language/grid.ts";
import { describeHeldOut } from "./describe.ts";
import type { Fit, HeldOut, Particle } from "./parts.ts";
import { bestCell, createVoter } from "./voting.ts";

/** What a policy makes of one demonstrated step. Cells are numbered in row-major order. */
export interface Verdict {
  readonly example: Example;
  readonly click: number;
  /** The cell that `act` takes. */
  readonly choice: number;
  /** The cells that the most probable policy accepts, each with the first clause that does. */
  readonly accepted: ReadonlyMap<number, number>;
}

const MOST_SET_ASIDE = 1 / 3;
/** The share of a blind guess's log loss that a policy may leave. */
const MOST_DOUBT = 1 / 2;
/** By default a policy must go this share of the way from a guess's accuracy to certainty, or reach `ENOUGH`. */
const LEAST_SKILL = 1 / 3;
const ENOUGH = 0.9;
/** The share of the held-out demonstrations in which a policy may keep choosing a cell that was passed over. */
const MOST_PASSED_OVER = 1 / 5;
/** A few demonstrations can agree by chance, so their spread is pooled with that of so many all-or-nothing ones. */
const WORST_CASES = 3;
/** With so little to learn from, a policy that lacks one demonstration says little of the policy that has them all. */
const FEW = { demonstrations: 3, steps: 20 };
/** The normal deviate for a one-sided confidence of 90%. */
const Z = 1.28;

export async function verdictsOf(
  particles: readonly Particle[],
  examples: readonly Example[],
  pause: () => Promise<void>,
): Promise<Verdict[]> {
  const vote = createVoter(particles);
  const verdicts: Verdict[] = [];
  for (const example of examples) {
    const [votes, [row, col]] = [vote(example.grid), example.action];
    verdicts.push({
      example,
      click: row * example.grid[0].length + col,
      choice: bestCell(votes),
      accepted: votes.leading,
    });
    await pause();
  }
  return verdicts;
}

export function isExplained({ click, accepted }: Verdict): boolean {
  return accepted.has(click);
}

export function isUndecided(verdict: Verdict): boolean {
  return isExplained(verdict) && verdict.accepted.size > 1;
}

function placesOf(verdicts: readonly Verdict[]): Place[] {
  return verdicts.map(({ example: { demonstration, step } }) => ({ demonstration, step }));
}

/** Refuses a policy that explains too little of its own demonstrations to be worth following. */
export function judgeFit(verdicts: readonly Verdict[], clauses: number, programs: number): Fit {
  const setAside = placesOf(verdicts.filter((verdict) => !isExplained(verdict)));
  const undecided = placesOf(verdicts.filter(isUndecided));
  const uses = new Array<number>(clauses).fill(0);
  let [doubt, blind] = [0, 0];
  for (const { example, click, accepted } of verdicts) {
    const [clause, area] = [accepted.get(click), example.grid.length * example.grid[0].length];
    if (clause !== undefined) uses[clause]++;
    doubt += Math.log(clause === undefined ? area : accepted.size);
    blind += Math.log(area);
  }
  const rejects = setAside.length > MOST_SET_ASIDE * verdicts.length;
  if (!rejects && doubt <= MOST_DOUBT * blind) return { setAside, undecided, uses };
  const [fault, places] = rejects ? ["rejects the click", setAside] : ["is little better than a guess", undecided];
  throw new TempogradError(
    "no-policy",
    `No policy fits the demonstrations within ${programs} programs: the best ${fault} in ${places.length} of ${verdicts.length} steps (${showPlaces(places)}). Raise programs, or check that each click follows from the grid before it.`,
  );
}

/**
 * Whether the policy's choice at a step of one demonstration differs from the click only in order: the policy accepts
 * both cells, the click uses its cell up, and the chosen cell stays accepted until it too is clicked.
 */
function isReordered(steps: readonly Verdict[], step: number): boolean {
  const { click, choice, accepted } = steps[step];
  if (choice === click || !accepted.has(click) || steps[step + 1]?.accepted.has(click)) return false;
  for (let later = step; steps[later]?.accepted.has(choice); later++) if (steps[later].click === choice) return true;
  return false;
}

/**
 * Whether the policy takes for a free choice what looks like a rule that it lacks: the demonstrator uses up another
 * of the accepted cells, twice running, and never clicks the policy's choice, though it stays accepted to the end.
 */
function isPassedOver(steps: readonly Verdict[]): boolean {
  const spared = new Set(steps[steps.length - 1].accepted.keys());
  for (let step = steps.length - 1; step >= 0; step--) {
    const [{ click, choice, accepted }, next] = [steps[step], steps[step + 1]];
    for (const cell of spared) if (cell === click || !accepted.has(cell)) spared.delete(cell);
    if (spared.has(choice) && accepted.has(click) && next?.choice === choice && !next.accepted.has(click)) return true;
  }
  return false;
}

/** The best accuracy to be had by always clicking one value: at random among its cells or, as `act` would, the first. */
function guessOf(verdicts: readonly Verdict[]): number {
  const hits = new Map<string, [any: number, first: number]>();
  for (const { example } of verdicts) {
    const [row, col] = example.action;
    const value = example.grid[row][col];
    let cells = 0;
    for (const line of example.grid) for (const other of line) cells += +(other === value);
    const [any, first] = hits.get(value) ?? [0, 0];
    hits.set(value, [any + 1 / cells, first + +(`${find(example.grid, value)}` === `${row},${col}`)]);
  }
  return Math.max(...[...hits.values()].flat()) / verdicts.length;
}

/** Kish's effective sample size for the share of right steps, from whether each step of each demonstration is right. */
function trialsOf(demonstrations: readonly (readonly boolean[])[]): number {
  const shareOf = (steps: readonly boolean[]): number => meanOf(steps.map(Number));
  const [all, count] = [demonstrations.flat(), demonstrations.length];
  const share = shareOf(all);
  const squares = sumOf(demonstrations.map((steps) => steps.length * (shareOf(steps) - share) ** 2));
  // 1 if every demonstration is all right or all wrong, and 0 if they all have the same share.
  const spread = squares ? squares / (all.length * share * (1 - share)) : 0;
  return Math.min(all.length, Math.round((count * (count + WORST_CASES)) / (count * spread + WORST_CASES)));
}

/** Sums up the verdicts on whole demonstrations, each by a policy that was learned without it. */
export function heldOutOf(verdicts: readonly Verdict[]): HeldOut | undefined {
  if (!verdicts.length) return undefined;
  const demonstrations: Verdict[][] = [];
  for (const verdict of verdicts) {
    if (!verdict.example.step) demonstrations.push([]);
    demonstrations[demonstrations.length - 1].push(verdict);
  }
  const isHit = ({ click, choice }: Verdict): boolean => click === choice;
  const hits = verdicts.filter(isHit).length;
  const right = demonstrations.map((steps) => steps.map((own, step) => isHit(own) || isReordered(steps, step)));
  return {
    accuracy: hits / verdicts.length,
    reordered: (right.flat().filter(Boolean).length - hits) / verdicts.length,
    guess: guessOf(verdicts),
    steps: verdicts.length,
    demonstrations: demonstrations.length,
    trials: trialsOf(right),
    flawless: demonstrations.filter((steps) => steps.every(isHit)).length,
    passedOver: demonstrations.filter(isPassedOver).length,
  };
}

/** Why the policy is clearly not worth following, if it is not. */
function faultOf(heldOut: HeldOut, least?: number): string | false {
  const { accuracy, reordered, guess, steps, demonstrations, trials, passedOver } = heldOut;
  const [, most] = wilson(Math.min(1, accuracy + reordered), trials, Z);
  if (least !== undefined) return most < least && `falls short of an accuracy of ${least}`;
  if (demonstrations <= FEW.demonstrations && steps <= FEW.steps) return false;
  if (most < Math.min(ENOUGH, guess + LEAST_SKILL * (1 - guess))) return "is little better than a guess";
  const [often] = wilson(passedOver / demonstrations, demonstrations, Z);
  return often > MOST_PASSED_OVER && "accepts cells that the demonstrator avoids";
}

/** Refuses a policy whose held-out accuracy is clearly below `least` in any order, or by default is clearly poor. */
export function judgeHeldOut(heldOut: HeldOut, least?: number): void {
  const fault = faultOf(heldOut, least);
  if (!fault) return;
  const advice = "If many cells are equally good, pass `leastAccuracy: 0`.";
  throw new TempogradError(
    "no-policy",
    `No policy carries over from some demonstrations to the others: the best ${fault}. ${describeHeldOut(heldOut)} Give more demonstrations, or check that each click follows from the grid before it.`,
    { advice },
  );
}
