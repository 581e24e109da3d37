/** What a table's cells hold. */
import { show } from "../text.ts";
import { badFile, placeOf } from "./files.ts";

export type DecimalMark = "." | ",";

export const MISSING = /^\s*(|nan|-nan|na|n\/a|#n\/a|null|none)\s*$/i;
export const NUMBER = /^\s*[-+−]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?\s*$/i;
/** Whole digits in groups of three, and then perhaps a decimal mark. */
const GROUPED = /^[-+]?[1-9]\d{0,2}([.,\s'’])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d*)?$/;
/** Doubles hold this many digits exactly, so that one division rounds rightly. */
const EXACT_DIGITS = 15;
const POWERS_OF_TEN = Array.from({ length: EXACT_DIGITS + 1 }, (_, i) => Number(`1e${i}`));
const CELLS_IN_A_BLOCK = 1024;

export function isNumeric(cell: string): boolean {
  return NUMBER.test(cell) || GROUPED.test(cell.trim());
}

/** Names are matched whatever their letter case, outer spaces and Unicode form. */
export function fold(name: string): string {
  return name.trim().normalize("NFKC").toLowerCase();
}

interface Sighting {
  readonly text: string;
  readonly line: number;
}

/** Turns one file's cells into numbers, with a decimal point or a decimal comma but never both. */
export class NumberReader {
  readonly #path: string;
  readonly #delimiter: string;
  readonly #given?: DecimalMark;
  /** For each mark, the first cell where it must be decimal, and the first where it may part thousands, as in "1.234". */
  readonly #sure: Partial<Record<DecimalMark, Sighting>> = {};
  readonly #doubtful: Partial<Record<DecimalMark, Sighting>> = {};
  /** The character code of the decimal mark, once that is known. */
  #mark = -1;
  #hasHundreds = false;

  constructor({ path, delimiter }: { path: string; delimiter: string }, decimal?: DecimalMark) {
    [this.#path, this.#delimiter, this.#given] = [path, delimiter, decimal];
    if (decimal) this.#mark = decimal.charCodeAt(0);
  }

  /** NaN for a missing value, and undefined for anything else that is not a finite number. */
  read(cell: string, line: number): number | undefined {
    // Nearly every cell is a short plain decimal, which this loop reads three times as fast as Number().
    const first = cell.charCodeAt(0) === 45 ? 1 : 0;
    let whole = 0;
    let markAt = -1;
    for (let i = first; i < cell.length; i++) {
      const code = cell.charCodeAt(i);
      if (code >= 48 && code <= 57) whole = whole * 10 + (code - 48);
      else if (code === this.#mark && markAt < 0) markAt = i;
      else return this.#readAny(cell, line);
    }
    const digits = cell.length - first - (markAt < 0 ? 0 : 1);
    if (digits <= 0 || digits > EXACT_DIGITS) return this.#readAny(cell, line);
    if (markAt >= 0) whole /= POWERS_OF_TEN[cell.length - 1 - markAt];
    else if (digits === 3) this.#hasHundreds = true;
    return first ? -whole : whole;
  }

  #readAny(cell: string, line: number): number | undefined {
    const plain = this.#mark === 46 ? +cell : 0;
    // A blank cell converts to 0, and "0x10" to 16.
    if (plain !== 0 && plain - plain === 0 && (!Number.isInteger(plain) || NUMBER.test(cell))) return plain;
    if (MISSING.test(cell)) return Number.NaN;
    let text = cell.trim().replace("−", "-");
    const sighting = { text, line };
    const [, separator, decimal] = GROUPED.exec(text) ?? [];
    if (separator && separator !== this.#given && (this.#given || decimal || !NUMBER.test(text))) {
      if (separator === "." || separator === ",") this.#settle(separator === "." ? "," : ".", sighting);
      text = text.replaceAll(separator, "");
    }
    const mark = /[.,]/.exec(text)?.[0] as DecimalMark | undefined;
    const value = Number(text.replace(",", "."));
    if (!NUMBER.test(text) || !Number.isFinite(value) || (mark && mark !== (this.#given ?? mark))) return undefined;
    if (mark && mark === separator) this.#doubtful[mark] ??= sighting;
    else if (mark) this.#settle(mark, sighting);
    else if (/^[-+]?\d{3}$/.test(text)) this.#hasHundreds = true;
    return value;
  }

  #settle(mark: DecimalMark, sighting: Sighting): void {
    this.#sure[mark] ??= sighting;
    if (this.#mark < 0) this.#mark = mark.charCodeAt(0);
  }

  /** Refuses the file if what its marks mean is still in doubt. */
  finish(): void {
    if (this.#given) return;
    const refuse = ({ text, line }: Sighting, doubt: string): never => {
      const advice = 'Say which is the decimal mark, with `decimal: "."` or `decimal: ","`.';
      throw badFile(placeOf(this.#path, line), `${show(text)} ${doubt}.`, advice);
    };
    const [point, comma] = ([".", ","] as const).map((mark) => this.#sure[mark] ?? this.#doubtful[mark]);
    if (point && comma) refuse(comma, `has a comma, but ${show(point.text)} on line ${point.line} has a point`);
    // Where semicolons part the fields, the decimal mark is usually a comma. "960" beside "1.027" casts doubt on either.
    const [isEuropean, isPlain] = [this.#delimiter === ";", this.#delimiter === ","];
    if (comma && !this.#sure[","] && (!isEuropean || this.#hasHundreds)) {
      refuse(comma, "could have a decimal comma or a thousands separator");
    }
    if (point && !this.#sure["."] && !isPlain && (isEuropean || this.#hasHundreds)) {
      refuse(point, "could have a decimal point or a thousands separator");
    }
  }
}

export interface Cells {
  readonly length: number;
  at(row: number): string;
}

/** A column of text. Cells are joined in blocks, since millions of small strings would take several times the memory. */
export class TextColumn implements Cells {
  length = 0;
  readonly #blocks: (string | string[])[] = [];
  #filling: string[] = [];
  #opened = { index: -1, cells: [""] };

  push(cell: string): void {
    this.length++;
    if (this.#filling.push(cell) < CELLS_IN_A_BLOCK) return;
    const cells = this.#filling;
    this.#blocks.push(cells.some((text) => text.includes("\n")) ? cells : cells.join("\n"));
    this.#filling = [];
  }

  at(row: number): string {
    const index = Math.floor(row / CELLS_IN_A_BLOCK);
    if (index !== this.#opened.index) {
      const block = this.#blocks[index] ?? this.#filling;
      this.#opened = { index, cells: typeof block === "string" ? block.split("\n") : block };
    }
    return this.#opened.cells[row % CELLS_IN_A_BLOCK];
  }
}
