/** Phone recordings of six activities (Reyes-Ortiz, Oneto, Samà, Parra and Anguita, 2015), read from a user's folder. */
import { join } from "node:path";
import { readNpy } from "../../src/io/npy.ts";
import { readCsv } from "../../src/io/table.ts";
import { phasesOf, repeat, type Task } from "./task.ts";

const ACTIVITIES = ["walking", "upstairs", "downstairs", "sitting", "standing", "lying"];
const TEST_USERS = [2, 4, 9, 10, 12, 13, 18, 20, 24];
const CHANNELS = 6;
const CLIP_ROWS = 60 * 50;
/** Two seconds, every second. */
export const WINDOWS = { window: 100, stride: 50 };

interface Recording {
  readonly data: Float32Array;
  /** Each row's activity, or null in the unlabelled stretches. */
  readonly labels: (string | null)[];
}

export interface Users {
  readonly train: readonly Recording[];
  readonly test: readonly Recording[];
}

/** With a `fold` (0, 1 or 2), that third of the training users stands in for the test users, to choose settings on. */
export function readHapt(folder: string, fold?: number): Users {
  const recordings = new Map<string, Recording & { user: number }>();
  for (const { recording: name, activity, start, end } of readCsv(join(folder, "labels.csv"))) {
    if (!recordings.has(name)) {
      const data = Float32Array.from(readNpy(join(folder, `${name}.npy`)).data);
      recordings.set(name, { data, labels: repeat(data.length / CHANNELS, () => null), user: Number(name.slice(-2)) });
    }
    recordings.get(name)?.labels.fill(activity, Number(start), Number(end));
  }
  const all = [...recordings.values()];
  const train = all.filter(({ user }) => !TEST_USERS.includes(user));
  if (fold === undefined) return { train, test: all.filter(({ user }) => TEST_USERS.includes(user)) };
  return { train: train.filter(({ user }) => user % 3 !== fold), test: train.filter(({ user }) => user % 3 === fold) };
}

function framesOf({ data, labels }: Recording): { data: Float32Array; shape: number[] } {
  return { data, shape: [labels.length, CHANNELS] };
}

/** Keeps the label of a row only if the window centred on it lies within one activity. */
function labelled(recording: Recording): Task["test"] {
  const { labels } = recording;
  const half = WINDOWS.window / 2;
  const isInside = (row: number): boolean =>
    labels[row - half] === labels[row] && labels[row + half - 1] === labels[row];
  return { frames: framesOf(recording), labels: labels.map((label, row) => (isInside(row) ? label : null)) };
}

function taskOf({ test }: Users, examples: Task["examples"]): Task {
  const data = Float32Array.from(test.flatMap((recording) => [...recording.data]));
  return {
    vocabulary: { exclusive: ACTIVITIES },
    examples,
    test: labelled({ data, labels: test.flatMap(({ labels }) => labels) }),
  };
}

function claimed(recordings: readonly Recording[]): Task["examples"] {
  return recordings
    .filter(({ labels }) => labels.some(Boolean))
    .map((recording) => ({
      frames: framesOf(recording),
      satisfies: phasesOf(recording.labels.filter((label) => label !== null)),
    }));
}

/** Every recording cut into 60-second clips, with their unlabelled stretches, each under the order of its activities. */
export function clips(users: Users): Task {
  const cut = users.train.flatMap(({ data, labels }) =>
    repeat(Math.floor(labels.length / CLIP_ROWS), (i) => ({
      data: data.subarray(i * CLIP_ROWS * CHANNELS, (i + 1) * CLIP_ROWS * CHANNELS),
      labels: labels.slice(i * CLIP_ROWS, (i + 1) * CLIP_ROWS),
    })),
  );
  return taskOf(users, claimed(cut));
}

export function wholeRecordings(users: Users): Task {
  return taskOf(users, claimed(users.train));
}

export function fullLabels(users: Users): Task {
  return taskOf(users, users.train.map(labelled));
}
