import { type Dense, sizeOf } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import type { Claim } from "../gltl/claim.ts";
import type { Recording } from "./examples.ts";
import { type Prepared, type Preprocessor, prepare } from "./preprocessor.ts";
import { sumOf } from "./samples.ts";

/** Frames under one claim. A labelled frame is a trajectory of one step, whose claim is its label. */
export interface Trajectory {
  readonly recording: Recording;
  readonly start: number;
  readonly length: number;
  readonly claim: Claim;
}

/** What one step trains on. The trajectories' frames lie back to back. */
export interface Batch {
  readonly trajectories: readonly Trajectory[];
  readonly claims: Claim[];
  readonly lengths: number[];
  /** Valid until the data set's next batch. */
  readonly frames: Prepared;
}

/** Scaled frames are kept up to this many numbers (128 MiB), and beyond it are scaled again each time. */
const KEPT_NUMBERS = 2 ** 25;

/** Checked examples, served as batches of scaled frames. */
export class Dataset {
  readonly recordings: readonly Recording[];
  readonly preprocessor: Preprocessor;
  /** What is shuffled: single trajectories, except that a lazy example's stay together so that it loads once. */
  readonly units: readonly (readonly Trajectory[])[];
  /** The indices of the units that have each claim. */
  readonly byClaim: readonly (readonly number[])[];
  readonly trajectoryCount: number;
  readonly frameCount: number;
  readonly #kept = new Map<Trajectory, Float32Array>();
  #room = KEPT_NUMBERS;
  #buffer = new Float32Array(0);

  constructor(recordings: readonly Recording[], preprocessor: Preprocessor) {
    this.recordings = recordings;
    this.preprocessor = preprocessor;
    this.units = recordings.flatMap((recording) => {
      const trajectories = trajectoriesOf(recording);
      return recording.lazy && trajectories.length ? [trajectories] : trajectories.map((one) => [one]);
    });
    this.byClaim = groupByClaim(this.units);
    const trajectories = this.units.flat();
    this.trajectoryCount = trajectories.length;
    this.frameCount = trajectories.reduce((count, { length }) => count + length, 0);
    if (this.frameCount === 0) throw new TempogradError("empty", "Every label is null. Label at least one frame.");
  }

  /** The batch of the units at these indices. */
  async batch(indices: ArrayLike<number>): Promise<Batch> {
    const trajectories: Trajectory[] = [];
    for (let i = 0; i < indices.length; i++) for (const one of this.units[indices[i]]) trajectories.push(one);
    const kept = trajectories.map((trajectory) => this.#kept.get(trajectory));
    const needed = [...new Set(trajectories.filter((_, i) => !kept[i]).map(({ recording }) => recording))];
    const loaded = new Map(await Promise.all(needed.map(async (one) => [one, await one.load()] as const)));
    const lengths = trajectories.map(({ length }) => length);
    const shape = [sumOf(lengths), ...this.preprocessor.frameShape];
    const size = sizeOf(shape);
    if (this.#buffer.length < size) this.#buffer = new Float32Array(size);
    let filled = 0;
    trajectories.forEach((trajectory, i) => {
      if (kept[i]) this.#buffer.set(kept[i], filled);
      filled += (kept[i] ?? this.#scale(trajectory, loaded.get(trajectory.recording) as Dense, filled)).length;
    });
    const frames = { data: this.#buffer.subarray(0, size), shape };
    return { trajectories, claims: trajectories.map(({ claim }) => claim), lengths, frames };
  }

  #scale(trajectory: Trajectory, frames: Dense, at: number): Float32Array {
    const { data } = prepare(this.preprocessor, frames, trajectory.start, trajectory.length, this.#buffer.subarray(at));
    if (!trajectory.recording.lazy && data.length <= this.#room) {
      this.#room -= data.length;
      this.#kept.set(trajectory, data.slice());
    }
    return data;
  }
}

function trajectoriesOf(recording: Recording): Trajectory[] {
  const { claim, length, labels = [], parts } = recording;
  if (parts) return parts.map((part) => ({ recording, ...part }));
  if (claim) return [{ recording, start: 0, length, claim }];
  return labels.flatMap((label, start) => (label ? [{ recording, start, length: 1, claim: label.claim }] : []));
}

function groupByClaim(units: Dataset["units"]): number[][] {
  const groups = new Map<string, number[]>();
  for (const [index, [{ claim }]] of units.entries()) {
    const key = `${Object.entries(claim)}`;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(index);
  }
  return [...groups.values()];
}
