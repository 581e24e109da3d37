import type { Random } from "../../random.ts";
import type { Sample } from "./clauses.ts";
import { Explorer, type Found } from "./explorer.ts";
import { DECISIVE, type Demonstrator, INDIFFERENT, Posterior, TOLERANCE } from "./posterior.ts";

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
 * About what a rule costs that memorises one free choice. Rules that predict the choices for less than this each
 * show that the choices were not free.
 */
const MEMORISING_COST = 7;

/** An explorer for each sample and theory of the demonstrator. */
class Race {
  readonly explorers: readonly Explorer[];
  readonly #theories: readonly (readonly Explorer[])[];

  constructor(samples: readonly Sample[], ordered: boolean, random: Random) {
    this.#theories = [DECISIVE, INDIFFERENT].map((demonstrator) =>
      samples.map((sample) => new Explorer(new Posterior(sample, demonstrator, ordered), random)),
    );
    this.explorers = this.#theories.flat();
  }

  /**
   * What a theory pays when it is compared with the other. Free choice costs at least as much as memorising the
   * choices that its best policy would miss. All its policies pay alike, lest they gain by explaining whims.
   */
  handicapOf(demonstrator: Demonstrator): number {
    if (demonstrator === DECISIVE) return 0;
    const best = cheapest(this.#theories[1], ({ cost }) => cost);
    return Math.max(0, MEMORISING_COST * best.misses - INDIFFERENT.cost);
  }

  standingOf({ cost, posterior }: Explorer): number {
    return cost + this.handicapOf(posterior.demonstrator);
  }

  get leader(): Explorer {
    return cheapest(this.explorers, (explorer) => this.standingOf(explorer));
  }

  /** The cost at which an explorer would draw level with the leader. */
  targetOf({ posterior }: Explorer): number {
    return this.standingOf(this.leader) - this.handicapOf(posterior.demonstrator);
  }

  /** The explorers that are behind the leader by at most this share, best first. */
  within(margin: number): Explorer[] {
    const bar = this.standingOf(this.leader) * (1 + margin);
    return this.explorers
      .filter((explorer) => this.standingOf(explorer) <= bar)
      .sort((a, b) => this.standingOf(a) - this.standingOf(b));
  }

  /** Every policy that they have met, most probable first. */
  results(): Found[] {
    return this.explorers
      .flatMap(({ met, posterior }) => {
        const handicap = this.handicapOf(posterior.demonstrator);
        return [...met.values()].map((found) => ({ ...found, cost: found.cost + handicap }));
      })
      .sort((a, b) => a.cost - b.cost);
  }
}

function cheapest(explorers: readonly Explorer[], costOf: (explorer: Explorer) => number): Explorer {
  return explorers.reduce((a, b) => (costOf(b) < costOf(a) - TOLERANCE ? b : a));
}

/**
 * Races the explorers. After each round they all try the leader's policy, and only those close behind run in the
 * next. Gives every policy that they meet, most probable first.
 */
export async function search(
  samples: readonly Sample[],
  { ordered, moves, idleRounds, starts = [] }: SearchPlan,
  random: Random,
  pause: (share: number) => Promise<void>,
): Promise<Found[]> {
  const race = new Race(samples, ordered, random);
  for (const start of starts) {
    await pause(0);
    const explorer = race.explorers.find(
      ({ posterior }) => posterior.set.group === start.set.group && posterior.demonstrator === start.demonstrator,
    );
    explorer?.adopt(start, race.targetOf(explorer));
  }
  const regroup = async (round: number): Promise<Explorer[]> => {
    for (const explorer of race.explorers) {
      await pause((round - 1) / ROUNDS);
      explorer.adopt(race.leader.best, race.targetOf(explorer));
    }
    // Even with one sample, both theories must have their chance.
    return race.within(MARGIN / round).slice(0, Math.max(2, samples.length));
  };
  let running = starts.length ? await regroup(1) : race.explorers.slice(0, samples.length);
  for (let round = 1, idle = 0; round <= ROUNDS && idle < idleRounds; round++) {
    const before = race.standingOf(race.leader);
    for (let move = 0; move < moves * Math.max(1, 2 / running.length); move++) {
      for (const explorer of running) {
        await pause((round - 1) / ROUNDS);
        explorer.move(race.targetOf(explorer));
      }
    }
    running = await regroup(round);
    idle = Math.abs(race.standingOf(race.leader) - before) > TOLERANCE ? 0 : idle + 1;
  }
  await pause(1);
  return race.results();
}
