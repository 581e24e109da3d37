import type { Random } from "../../random.ts";
import type { Sample } from "./clauses.ts";
import { Explorer, type Found } from "./explorer.ts";
import { DECISIVE, INDIFFERENT, Posterior, TOLERANCE } from "./posterior.ts";

export interface SearchPlan {
  /** Whether one clause may outrank another. */
  readonly ordered: boolean;
  /** Moves that each explorer makes in a round, if they are few; a lone one makes twice as many. */
  readonly moves: number;
  /** The search ends after this many rounds without a gain. */
  readonly idleRounds: number;
  /** Policies to start from. */
  readonly starts?: readonly Found[];
}

const ROUNDS = 12;
/** An explorer drops out when its best is behind the leader's by this share, divided by the round's number. */
const MARGIN = 0.6;

/**
 * Races an explorer for each sample and theory of the demonstrator. After each round they all try the leader's
 * policy, and only those close behind run in the next. Gives every policy that they meet, most probable first.
 */
export async function search(
  samples: readonly Sample[],
  { ordered, moves, idleRounds, starts = [] }: SearchPlan,
  random: Random,
  pause: (share: number) => Promise<void>,
): Promise<Found[]> {
  const explorers = [DECISIVE, INDIFFERENT].flatMap((demonstrator) =>
    samples.map((sample) => new Explorer(new Posterior(sample, demonstrator, ordered), random)),
  );
  const leader = (): Explorer => explorers.reduce((a, b) => (b.cost < a.cost - TOLERANCE ? b : a));
  for (const start of starts) {
    await pause(0);
    explorers
      .find(({ posterior }) => posterior.set.group === start.set.group && posterior.demonstrator === start.demonstrator)
      ?.adopt(start, leader().cost);
  }
  /** Lets every explorer try the leader's policy, and gives those that are then close behind it. */
  const regroup = async (round: number): Promise<Explorer[]> => {
    for (const explorer of explorers) {
      await pause((round - 1) / ROUNDS);
      explorer.adopt(leader().best, leader().cost);
    }
    return explorers
      .filter(({ cost }) => cost <= leader().cost * (1 + MARGIN / round))
      .sort((a, b) => a.cost - b.cost)
      .slice(0, samples.length);
  };
  let running = starts.length ? await regroup(1) : explorers.slice(0, samples.length);
  for (let round = 1, idle = 0; round <= ROUNDS && idle < idleRounds; round++) {
    const before = leader().cost;
    for (let move = 0; move < moves * Math.max(1, 2 / running.length); move++) {
      for (const explorer of running) {
        await pause((round - 1) / ROUNDS);
        explorer.move(leader().cost);
      }
    }
    running = await regroup(round);
    idle = leader().cost < before - TOLERANCE ? 0 : idle + 1;
  }
  await pause(1);
  return explorers.flatMap(({ met }) => [...met.values()]).sort((a, b) => a.cost - b.cost);
}
