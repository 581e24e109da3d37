/** What the review page and its server say to each other. Rows are a file's own, and recordings are counted from 0. */
import type { Report } from "../learn/report.ts";
import type { Bar } from "../report/timeline/data.ts";

export interface Moment {
  readonly recording: number;
  readonly row: number;
}

/** A label that the user gives to some rows. */
export interface Answer extends Pick<Bar, "start" | "end" | "names"> {
  readonly recording: number;
}

/** A row of the file of answers, by column. */
export type AnswerRow = Readonly<Record<string, string>>;

/** A change to the file of answers, which is all that is needed to undo it. */
export interface Edit {
  readonly added: readonly AnswerRow[];
  readonly removed: readonly AnswerRow[];
}

export interface Saved {
  readonly edit: Edit;
  /** What the model says at the answer's first row. */
  readonly guess?: Bar["names"];
}

/** How well a model fits what is known about a recording. */
export interface Fit {
  /** Its claims' log probability, less what chance gives. */
  readonly gain?: number;
  /** The share of the rows on which the model's intervals agree with its aligned claims, and with its labels. */
  readonly withClaims?: number;
  readonly withLabels?: number;
}

/** All that stays the same while the server runs. */
export interface Outline {
  readonly title: string;
  readonly names: readonly string[];
  /** Whether exactly one name holds in each row. */
  readonly isExclusive: boolean;
  readonly answersPath: string;
  readonly recordings: readonly string[];
}

export interface Details {
  readonly rows: number;
  /** Points between which time runs evenly, as [row, seconds from the start]. Absent if time is unknown. */
  readonly clock?: readonly (readonly [number, number])[];
  /** The rows before which time jumps. */
  readonly gaps: readonly number[];
  readonly claims: readonly { readonly text: string; readonly start: number; readonly end: number }[];
  /** Samples a second, if it is sound. */
  readonly soundRate?: number;
  readonly hasVideo: boolean;
}

/** What changes with the model. */
export interface Results {
  readonly report?: Report;
  /** Whether the model came from a file, so that its report may be about other recordings. */
  readonly isLoaded?: boolean;
  /** Every recording, with the worst fit first. */
  readonly fits: readonly (Fit & { readonly recording: number })[];
  /** The rows to show around a question. */
  readonly context?: number;
}

export interface Status {
  /** These change whenever the results, and the answers, do. The second is -1 while the answers cannot be read. */
  readonly modelVersion: number;
  readonly answersVersion: number;
  readonly answers: number;
  /** Whether the answers have changed since the model was trained. */
  readonly isStale: boolean;
  readonly question?: Moment;
  readonly activity?: { readonly text: string; readonly share?: number; readonly isTraining: boolean };
  readonly error?: string;
}
