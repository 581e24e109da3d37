import { TempogradError } from "../errors.ts";
import type { Example, Place } from "./demonstrations.ts";
import { showPlaces } from "./describe.ts";
import { areaOf } from "./table.ts";

/** What a policy makes of one demonstrated step. */
export interface Verdict {
  readonly example: Example;
  /** Whether it accepts the click. */
  readonly explained: boolean;
  /** How many other cells it accepts. */
  readonly rivals: number;
}

/** How the most probable policy falls short of the demonstrations. */
export interface Fit {
  /** The steps whose clicks it takes for slips. */
  readonly setAside: readonly Place[];
  /** The steps where it accepts other cells as well as the clicked one. */
  readonly undecided: readonly Place[];
}

const MOST_SET_ASIDE = 1 / 3;
/** The share of a blind guess's log loss that a policy may leave. */
const MOST_DOUBT = 1 / 2;

function placesOf(verdicts: readonly Verdict[]): Place[] {
  return verdicts
    .map(({ example: { demonstration, step } }) => ({ demonstration, step }))
    .sort((a, b) => a.demonstration - b.demonstration || a.step - b.step);
}

/** Refuses a policy that explains too little to be worth following. */
export function judgeFit(verdicts: readonly Verdict[], programs: number): Fit {
  const setAside = placesOf(verdicts.filter(({ explained }) => !explained));
  const undecided = placesOf(verdicts.filter(({ explained, rivals }) => explained && rivals));
  let [doubt, blind] = [0, 0];
  for (const { example, explained, rivals } of verdicts) {
    doubt += Math.log(explained ? 1 + rivals : areaOf(example));
    blind += Math.log(areaOf(example));
  }
  const rejects = setAside.length > MOST_SET_ASIDE * verdicts.length;
  if (!rejects && doubt <= MOST_DOUBT * blind) return { setAside, undecided };
  const [fault, places] = rejects ? ["rejects the click", setAside] : ["is little better than a guess", undecided];
  throw new TempogradError(
    "no-policy",
    `No policy fits the demonstrations within ${programs} programs: the best ${fault} in ${places.length} of ${verdicts.length} steps (${showPlaces(places)}). Raise programs, or check that each click follows from the grid before it.`,
  );
}
