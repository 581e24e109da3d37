import type { StoredArray } from "./binary.ts";
import type { Cells } from "./cells.ts";
import type { DateOrder } from "./stamps.ts";
import type { Timeline } from "./timeline.ts";

/** All the rows of a file, or of one trajectory of a long CSV, oldest first. Every format is read into these. */
export interface Series {
  /** Its value in the trajectory column, or its name in an archive. */
  readonly id?: string;
  readonly frames: StoredArray;
  /** Rows a second, where the file says or its times show. */
  readonly rate?: number;
  readonly audio?: boolean;
  readonly clock?: Clock;
  /** For each row, as the file writes them. */
  readonly times?: Cells;
  readonly labels?: Cells;
  /** For a folder, the path of each frame. */
  readonly files?: readonly string[];
  /** For a table, the columns that were read, and the others. */
  readonly features?: readonly string[];
  readonly leftOut?: readonly string[];
}

export interface Clock extends Timeline {
  /** The seconds in one unit of a time that is written as a number. */
  readonly unit: number;
  readonly dateOrder: DateOrder;
}

/** Tells the user of something that was passed over or changed in a file. */
export type Note = (text: string) => void;
