// Judges a policy on demonstrations: on those that it was learned from, and on those that were left out.
import { TempogradError } from "../../errors.ts";
import { type Example, type Place, showPlaces } from "../language/demonstrations.ts";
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
const ENOUGH = 3 / 4;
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

/** The best accuracy to be had by always clicking one value, at random among the cells that hold it. */
function guessOf(verdicts: readonly Verdict[]): number {
  const hits = new Map<string, number>();
  for (const { example } of verdicts) {
    const value = example.grid[example.action[0]][example.action[1]];
    let cells = 0;
    for (const row of example.grid) for (const other of row) cells += +(other === value);
    hits.set(value, (hits.get(value) ?? 0) + 1 / cells);
  }
  return Math.max(...hits.values()) / verdicts.length;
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
  const reordered = demonstrations.flatMap((steps) => steps.filter((_, step) => isReordered(steps, step)));
  return {
    accuracy: verdicts.filter(isHit).length / verdicts.length,
    reordered: reordered.length / verdicts.length,
    guess: guessOf(verdicts),
    steps: verdicts.length,
    demonstrations: demonstrations.length,
    flawless: demonstrations.filter((steps) => steps.every(isHit)).length,
  };
}

/**
 * Refuses a policy whose held-out accuracy is clearly below `least` in any order, by Wilson's bound. Steps of one
 * demonstration are far from independent, so each demonstration counts as one trial.
 */
export function judgeHeldOut(heldOut: HeldOut, least?: number): void {
  const { accuracy, reordered, guess, demonstrations: n } = heldOut;
  const bar = least ?? Math.min(ENOUGH, guess + LEAST_SKILL * (1 - guess));
  if ((bar - accuracy - reordered) * Math.sqrt(n) <= Z * Math.sqrt(bar * (1 - bar))) return;
  const fault = least === undefined ? "is little better than a guess" : `falls short of leastAccuracy ${least}`;
  throw new TempogradError(
    "no-policy",
    `No policy carries over from some demonstrations to the others: the best ${fault}. ${describeHeldOut(heldOut)} Give more demonstrations, or check that each click follows from the grid before it. If many cells are equally good, set leastAccuracy to 0.`,
  );
}
