/** A log that has no end in sight. Its opening settles all that a file's would, and the same code reads the rest. */
import { badFile, lineDecoder, placeOf } from "./files.ts";
import { type Row, tailOf } from "./layout.ts";
import { type LogOptions, type RowReader, rowReader } from "./log.ts";
import type { Note } from "./series.ts";
import { LONGEST_ROW, OPENING_LINES, openTable, type Table } from "./table.ts";

/** Input that comes slowly has shown its layout once it ends in so many lines of data. */
const FEWEST_LINES = 8;

function showsLayout(text: string): boolean {
  const lines = text.split("\n", OPENING_LINES + 1).slice(0, -1);
  const last = lines.slice(-Math.max(FEWEST_LINES, tailOf(lines).length));
  return lines.length === OPENING_LINES || (last.length >= FEWEST_LINES && last.every((line) => /^$|\d/.test(line)));
}

export class LiveTable {
  /** Known once the opening has been read. */
  log?: RowReader;
  readonly #path: string;
  readonly #width: number;
  readonly #options: LogOptions;
  readonly #note: Note;
  readonly #decode: (block?: Uint8Array) => string;
  #opening = "";
  #scan?: (piece?: string) => void;
  #rows: Row[] = [];

  /** Each row must give `width` numbers. */
  constructor(path: string, width: number, options: LogOptions, note: Note) {
    [this.#path, this.#width, this.#options, this.#note] = [path, width, options, note];
    this.#decode = lineDecoder(path, options.encoding, LONGEST_ROW);
  }

  /** Takes the next bytes, or nothing at the end. The rows before a line that it refuses can still be taken. */
  push(bytes?: Uint8Array): void {
    let text = this.#decode(bytes);
    if (!this.#scan) {
      this.#opening += text;
      const unskipped = this.#opening.replace(new RegExp(`^(?:[^\\n]*\\n){0,${this.#options.skip ?? 0}}`), "");
      if (bytes && !showsLayout(unskipped) && this.#opening.length < LONGEST_ROW) return;
      [text, this.#opening] = [this.#opening, ""];
      this.#scan = this.#open(text).scanner((cells, line) => this.#rows.push({ cells, line }));
    }
    this.#scan(text);
    if (!bytes) this.#scan();
  }

  /** The rows that have come since the last call. */
  take(): Row[] {
    return this.#rows.splice(0);
  }

  #open(text: string): Table {
    const [path, width, given] = [this.#path, this.#width, this.#options];
    const pieces = (): string[] => text.match(/(?:[^\n]*\n){1,256}/g) ?? [];
    const table = openTable(path, given, { expected: given.features }, { bytes: text.length, pieces });
    // A device that prints no header is taken to print the model's columns in order.
    const isUsable = (name?: string | null): boolean => table.hasHeader || !/\D/.test(name ?? "");
    const options = {
      ...given,
      features: given.features?.every(isUsable) ? given.features : undefined,
      time: isUsable(given.time) ? given.time : undefined,
    };
    const reader = rowReader(table, width, options, this.#note);
    if (reader.width !== width) {
      const advice = "Begin with a header, or leave columns out, by name or number, with `ignore`.";
      throw badFile(placeOf(path), `It has ${reader.width} columns to read, and the model takes ${width}.`, advice);
    }
    this.log = reader;
    return table;
  }
}
