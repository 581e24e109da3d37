/** Input that has no end in sight: a log, or raw samples. */
import { badFile, placeOf } from "../io/files.ts";
import { type Batch, LiveClock } from "../io/live-clock.ts";
import { LiveTable } from "../io/live-table.ts";
import type { ReadOptions } from "../io/options.ts";
import type { Note } from "../io/series.ts";
import { show } from "../text.ts";

export interface LiveInput {
  /** Takes the next bytes, or nothing at the end of the input. */
  push(bytes?: Uint8Array): void;
  /** Gives the rows that it still holds. */
  flush(): void;
}

/** Takes rows, with their trajectory if the log has several. */
export type Receiver = (batch: Batch, id?: string) => void;

export const SAMPLE_TYPES = ["s16", "f32"] as const;
export const INPUT = "standard input";

/** Little-endian samples, with the channels interleaved. Integers are scaled to ±1, as a WAV file's are. */
export function sampleInput(type: (typeof SAMPLE_TYPES)[number], width: number, give: Receiver): LiveInput {
  const size = type === "s16" ? 2 : 4;
  let rest = Buffer.alloc(0);
  return {
    push(bytes) {
      const all = Buffer.concat([rest, bytes ?? Buffer.alloc(0)]);
      const values = new Float64Array(Math.floor(all.length / size / width) * width).map((_, i) =>
        type === "s16" ? all.readInt16LE(i * size) / 2 ** 15 : all.readFloatLE(i * size),
      );
      rest = all.subarray(values.length * size);
      give({ values });
    },
    flush: () => give({ values: new Float64Array(0), endsStretch: true }),
  };
}

/** Each row with a time waits for `wait` more, in case one of them belongs before it. */
export function logInput(width: number, options: ReadOptions, wait: number, note: Note, give: Receiver): LiveInput {
  const table = new LiveTable(INPUT, width, options, note);
  const seen = new Set<string | undefined>();
  let current: { id?: string; clock: LiveClock } | undefined;

  function drain(): void {
    const [rows, { log }] = [table.take(), table];
    const idOf = (row: number): string | undefined => rows[row].cells[log?.id ?? -1]?.trim().normalize();
    for (let start = 0, end = 1; log && start < rows.length; start = end++) {
      const id = idOf(start);
      while (end < rows.length && idOf(end) === id) end++;
      if (!current || current.id !== id) {
        const cause = `Trajectory ${show(id)} comes back after another. Give each its own pipe, or save the rows to a file.`;
        if (seen.has(id)) throw badFile(placeOf(INPUT, rows[start].line), cause);
        current?.clock.end();
        seen.add(id);
        current = { id, clock: new LiveClock(log, wait, (batch) => give(batch, id)) };
      }
      current.clock.push(rows.slice(start, end));
    }
  }

  return {
    push(bytes) {
      try {
        table.push(bytes);
      } finally {
        drain();
      }
    },
    flush: () => current?.clock.end(),
  };
}
