/** Carries a vector of wide numbers through a run of steps, in one launch where a launch can read what it has written. */
import { TempogradError } from "../../errors.ts";
import type { Limits } from "./hardware.ts";
import { remembered, WORKGROUP } from "./source.ts";
import type { Arguments, GpuArray, Storage } from "./storage.ts";
import { returnCopy, WIDE_WORK } from "./wide.ts";

export type Direction = "forward" | "backward";

export interface Step {
  /** Gives `state` in `lane` across `step`, from the vector [state, lane] that starts at number `previous` of `done`. */
  readonly body: string;
  readonly values: Arguments;
  /** The mean and the most terms in a state's sum. */
  readonly terms: number;
  readonly mostTerms: number;
}

/** With more states for each thread of a workgroup, it pays to spread every step over the whole device. */
const MOST_STATES_EACH = 8;
/** From this many lanes the device is busy anyway, and a workgroup takes at least four, which lie side by side. */
const MANY_LANES = 1024;

/** The most rounds of all loops in one launch of a thread that goes through many sums. */
export function mostRounds({ loop }: Limits): number {
  return 8 * loop;
}

/** Refuses a loop that the device would cut short. */
export function checkLoop({ longestLoop }: Limits, rounds: number): void {
  if (rounds <= longestLoop) return;
  const problem = `One sum in this chain has ${rounds} terms, and this adapter's limit is ${longestLoop}.`;
  throw new TempogradError("limit", `${problem} Make it smaller, or run it on the CPU.`);
}

const inPlaceBody = remembered(
  (body: string) => `const step = boundary - Math.max(direction, 0);
    if (step < 0 || step + 1 >= boundaryCount) { ${returnCopy("initial", "state * laneCount + lane")} }
    const previous = (boundary - direction) * stateCount * laneCount;
    ${body}`,
);

/** The vectors at each boundary between steps, as [boundary, state, lane]. Going backward, `initial` is the last. */
export function scan(
  storage: Storage,
  { lanes: lane, states: state, steps }: { lanes: number; states: number; steps: number },
  direction: Direction,
  { body, values, terms, mostTerms }: Step,
  initial: GpuArray,
): GpuArray {
  const { limits } = storage;
  checkLoop(limits, mostTerms);
  const work = (WIDE_WORK * (terms + 1)) / 2;
  const threadsEach = Math.min(2 ** Math.ceil(Math.log2(state)), lane >= MANY_LANES ? WORKGROUP / 4 : WORKGROUP);
  const statesEach = Math.ceil(state / threadsEach);
  const mostSteps = Math.floor(mostRounds(limits) / (statesEach * (mostTerms + 2)));
  if (limits.inPlace && mostSteps > 0 && (statesEach <= MOST_STATES_EACH || lane >= MANY_LANES)) {
    const all = { initial, direction: direction === "forward" ? 1 : -1, span: WORKGROUP / threadsEach, ...values };
    const options = { schedule: "scan", work, mostSteps } as const;
    return storage.launch({ boundary: steps + 1, state, lane, part: 2 }, all, inPlaceBody(body), options);
  }
  return storage.scope(() => {
    const vectors = [initial];
    for (let taken = 0; taken < steps; taken++) {
      const step = direction === "forward" ? taken : steps - 1 - taken;
      const all = { done: vectors[taken], previous: 0, step, ...values };
      vectors.push(storage.launch({ state, lane, part: 2 }, all, body, { work }));
    }
    return storage.join(direction === "forward" ? vectors : vectors.reverse());
  });
}
