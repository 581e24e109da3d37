import { printable } from "../text.ts";

export interface Stream {
  write(text: string): unknown;
  once?(event: "drain", listener: () => void): unknown;
  readonly isTTY?: boolean;
  readonly columns?: number;
}

export interface Streams {
  readonly stdout: Stream;
  readonly stderr: Stream;
}

export type Cell = string | number;

const BAR_WIDTH = 24;
const REDRAW_MS = 80;
const CLEAR_LINE = "\r\x1b[K";

/** Whole lines, in which nothing but tabs and line ends can drive a terminal. */
export function safeLines(text: string): string {
  return `${text.replace(/\n$/, "").replace(/[^\t\n]+/g, printable)}\n`;
}

/** Rows in aligned columns, with numbers and percentages to the right. */
export function formatTable(rows: readonly (readonly Cell[])[]): string {
  const texts = rows.map((row) => row.map((cell) => printable(String(cell))));
  const columns = texts[0].map((_, i) => ({
    width: texts.reduce((widest, row) => Math.max(widest, row[i].length), 0),
    isNumeric: texts.slice(1).every((row) => /^(|-?\d[\d.e+%-]*|-Infinity)$/.test(row[i])),
  }));
  const pad = (text: string, i: number): string => text[columns[i].isNumeric ? "padStart" : "padEnd"](columns[i].width);
  return texts.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

export function rounded(value: number, digits = 4): number {
  return Number(value.toPrecision(digits));
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Results go to stdout. Messages go to stderr, as does progress when a person is watching. */
export class Terminal {
  readonly #streams: Streams;
  #bar?: { text: string; share?: number; readonly timer: NodeJS.Timeout };
  #drawnAt = 0;

  constructor(streams: Streams) {
    this.#streams = streams;
  }

  print(text: string): void {
    this.#clear();
    this.#streams.stdout.write(safeLines(text));
  }

  /** Pieces that are safe already. It waits for a slow reader, so that they do not pile up in memory. */
  async printPieces(pieces: Iterable<string>): Promise<void> {
    const { stdout } = this.#streams;
    this.#clear();
    for (const piece of pieces) {
      if (stdout.write(piece) === false) await new Promise<void>((resolve) => stdout.once?.("drain", resolve));
    }
  }

  note(text: string): void {
    this.#clear();
    this.#streams.stderr.write(safeLines(text));
  }

  /** Shows a bar until the next message. Without a `share`, a block sweeps along it. */
  progress(text: string, share?: number): void {
    if (!this.#streams.stderr.isTTY) return;
    // A text's first word is its stage. A new one shows at once, since its work may hold up the timer.
    const isNew = text.split(" ")[0] !== this.#bar?.text.split(" ")[0];
    this.#bar = { text, share, timer: this.#bar?.timer ?? setInterval(() => this.#draw(), REDRAW_MS).unref() };
    if (isNew || performance.now() >= this.#drawnAt + REDRAW_MS) this.#draw();
  }

  #draw(): void {
    const { stderr } = this.#streams;
    const { text, share } = this.#bar ?? {};
    const now = performance.now();
    this.#drawnAt = now;
    const filled =
      share === undefined ? "█".padStart(1 + ((now / REDRAW_MS) % BAR_WIDTH), "░") : "█".repeat(share * BAR_WIDTH);
    stderr.write(CLEAR_LINE + `${filled.padEnd(BAR_WIDTH, "░")} ${text}`.slice(0, (stderr.columns || 80) - 1));
  }

  #clear(): void {
    if (!this.#bar) return;
    clearInterval(this.#bar.timer);
    this.#bar = undefined;
    this.#streams.stderr.write(CLEAR_LINE);
  }
}
