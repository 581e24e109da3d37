import { checkFinite, type Dense } from "../arrays.ts";

/** How the rows that users record become the frames that are classified. A model stores its `settings`. */
export interface Framing {
  readonly settings: FramingSettings;
  /** [rows, ...row shape] to [frames, ...frame shape], all finite. Refuses rows that it cannot use. */
  frames(rows: Dense, name: string): Dense;
  /** The row whose label a frame takes. */
  rowOf(frame: number): number;
}

export type FramingSettings = Record<string, never>;

export function createFraming(settings: FramingSettings): Framing {
  return {
    settings,
    frames(rows: Dense, name: string): Dense {
      checkFinite(rows, name);
      return rows;
    },
    rowOf: (frame: number): number => frame,
  };
}
