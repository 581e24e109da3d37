import type { Claim } from "../../gltl/claim.ts";
import { show } from "../../text.ts";
import { badFile } from "../files.ts";

/** A time as a file writes it. */
export interface Stamp {
  readonly text: string;
  /** Absent for a date or a time of day. It is in seconds where the file states a unit. */
  readonly value?: number;
  readonly hasUnit?: boolean;
}

/** Part of a recording, in rows [start, end), in times, or in both. A missing bound is the recording's own. */
export interface Extent {
  readonly rows?: readonly [number | undefined, number | undefined];
  readonly times?: readonly [Stamp | undefined, Stamp | undefined];
  /** Whether the rows come from columns called just "start" and "end". */
  readonly isBare?: boolean;
  /** Seconds from the first time, in place of the second. */
  readonly duration?: number;
  /** Whether times count from the recording's start, as in annotation tools, whatever its own clock shows. */
  readonly isElapsed?: boolean;
}

/** One statement about a recording: a row of a manifest, an interval of an annotation, or a transcript. */
export interface Entry {
  readonly place: string;
  readonly file?: string;
  /** One of a long CSV's trajectories, or with `isLog` each of them. */
  readonly trajectory?: string;
  readonly isLog?: boolean;
  readonly extent?: Extent;
  readonly claim?: Claim;
  readonly weight?: number;
  /** As the file writes it. It is empty where a table has a place for a label, and none. */
  readonly label?: string;
  readonly tier?: string;
  /** Whether the label comes from `ask` or `review`. It then replaces others on its rows, and says nothing of the rest. */
  readonly isAnswer?: boolean;
  /** A video that starts with the recording. */
  readonly video?: string;
  /** A transcript's, in order. */
  readonly words?: readonly string[];
}

/** A labelled interval, in seconds from the start of its recording. */
export interface TimedLabel {
  readonly startTime: number;
  readonly endTime: number;
  readonly names: readonly string[];
}

/** "-" says that no name holds, and several names are joined by "&". */
export function labelOf(names: readonly string[]): string {
  return names.join(" & ") || "-";
}

/** The last part of 00:01:02:12 counts frames, at a rate that the file does not give. */
export function checkNoTimecode(text: string, place: string): void {
  if (/^\d+:\d\d:\d\d[:;]\d\d$/.test(text))
    throw badFile(place, `${show(text)} counts frames of video. Export the times in seconds or milliseconds.`);
}

export function elapsed(start: number, end: number): Extent {
  const stamp = (value: number): Stamp => ({ text: `${value}`, value, hasUnit: true });
  return { times: [stamp(start), stamp(end)], isElapsed: true };
}
