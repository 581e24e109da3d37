/** Supervision by whole trajectories, through the automata of their claims. */
import { concat, mean, mul, neg, slice, stopGradient, type Tensor } from "../../autodiff/index.ts";
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import type { Claim } from "../../gltl/claim.ts";
import { Random } from "../../random.ts";
import { sumOf } from "../../statistics.ts";
import type { Recording } from "../data/examples.ts";
import { logObjective, type ObjectiveName } from "../objective.ts";
import type { Excerpt } from "./loader.ts";
import type { Batch, Supervision } from "./supervision.ts";

/** Frames under one claim. A labelled frame is a trajectory of one step, whose claim is its label. */
export interface Trajectory extends Excerpt {
  readonly claim: Claim;
  readonly weight: number;
  /** Equal for equal claims. */
  readonly kind: unknown;
}

export interface TrajectorySettings {
  readonly vocabulary: ResolvedVocabulary;
  readonly objective: ObjectiveName;
  /** The numbers in a frame. */
  readonly frameSize: number;
  readonly batchSize?: number;
}

/** Fewer trajectories than this give too poor an estimate of q, and fewer frames too noisy a gradient. */
const LEAST_TRAJECTORIES = 8;
const LEAST_FRAMES = 128;
/** A step's frames take at most about this many numbers, unless two trajectories alone have more. */
const MOST_NUMBERS = 2 ** 24;
/** However small a frame is, its hidden layer takes this many. */
const HIDDEN_NUMBERS = 128;

export function trajectoriesOf(recording: Recording): Trajectory[] {
  const trajectories: Trajectory[] = [];
  for (const { start, end, claim, weight, lowered } of recording.statements)
    trajectories.push({ recording, start, end, claim, weight, kind: lowered });
  for (const { start, end, label } of recording.labels) {
    for (let t = start; t < end; t++)
      trajectories.push({ recording, start: t, end: t + 1, claim: label.claim, weight: 1, kind: label });
  }
  return trajectories;
}

export class Trajectories implements Supervision {
  readonly count: number;
  readonly batchSize: number;
  readonly stepsPerEpoch: number;
  /** What is shuffled: single trajectories, except that a lazy example's stay together so that it loads once. */
  readonly units: readonly (readonly Trajectory[])[];
  readonly #settings: TrajectorySettings;
  /** The indices of the units that have each claim. */
  readonly #byClaim: readonly (readonly number[])[];
  /** The number of units from which q is estimated, if that is more than a batch has. */
  readonly #leastUnits: number;

  constructor(recordings: readonly Recording[], settings: TrajectorySettings) {
    this.#settings = settings;
    this.units = recordings.flatMap((recording) => {
      const trajectories = trajectoriesOf(recording);
      return recording.lazy && trajectories.length ? [trajectories] : trajectories.map((one) => [one]);
    });
    const groups = new Map<unknown, number[]>();
    for (const [index, [{ kind }]] of this.units.entries())
      if (!groups.get(kind)?.push(index)) groups.set(kind, [index]);
    this.#byClaim = [...groups.values()];
    const all = this.units.flat();
    this.count = all.length;
    const length = framesIn(all) / this.units.length;
    const wanted = Math.max(LEAST_TRAJECTORIES, LEAST_FRAMES / length, Math.sqrt(this.units.length) / 4);
    const room = MOST_NUMBERS / (length * Math.max(HIDDEN_NUMBERS, settings.frameSize));
    const usual = Math.ceil(Math.max(2, Math.min(wanted, room)));
    this.batchSize = settings.batchSize ?? usual;
    this.stepsPerEpoch = Math.max(1, Math.round(this.units.length / this.batchSize));
    // The q of a batch that the user made small would be its own labelling, and calibration would cancel out.
    this.#leastUnits =
      settings.batchSize && settings.objective === "calibrated" ? Math.min(LEAST_TRAJECTORIES, usual) : 0;
  }

  /** A batch's q stands for that of all the data, so each claim's trajectories are spread evenly over the batches. */
  deal(seed: number): (index: number) => Batch {
    const random = new Random(seed);
    const places = new Float64Array(this.units.length);
    for (const alike of this.#byClaim) {
      for (const [rank, index] of random.shuffle([...alike]).entries())
        places[index] = (rank + random.uniform()) / alike.length;
    }
    const order = [...places.keys()].sort((a, b) => places[a] - places[b]);
    const boundary = (index: number): number => Math.floor((index * order.length) / this.stepsPerEpoch);
    return (index) => {
      const [start, end] = [boundary(index), boundary(index + 1)];
      const length = Math.min(order.length, Math.max(end - start, this.#leastUnits));
      const all: Trajectory[] = [];
      let taught = 0;
      for (let i = start; i < start + length; i++) {
        for (const one of this.units[order[i % order.length]]) all.push(one);
        if (i < end) taught = all.length;
      }
      return this.#batchOf(all, all.slice(0, taught));
    };
  }

  /** The trajectories after the `taught` ones only add to q. */
  #batchOf(all: readonly Trajectory[], taught: readonly Trajectory[]): Batch {
    const { objective, vocabulary } = this.#settings;
    const claims = { claims: all.map(({ claim }) => claim), lengths: all.map(({ start, end }) => end - start) };
    const weights = all.some(({ weight }) => weight !== 1) ? all.map(({ weight }) => weight) : undefined;
    return {
      excerpts: all,
      size: taught.length,
      loss(logits) {
        const values = logObjective(objective, vocabulary, detachFrom(logits, framesIn(taught)), claims);
        return neg(mean(weights ? mul(values, weights) : values));
      },
    };
  }
}

function framesIn(excerpts: readonly Excerpt[]): number {
  return sumOf(excerpts.map(({ start, end }) => end - start));
}

/** The same rows, of which those from `start` on pass no gradient. */
function detachFrom(rows: Tensor, start: number): Tensor {
  const [end] = rows.shape;
  return start < end ? concat([slice(rows, 0, start), stopGradient(slice(rows, start, end))]) : rows;
}
