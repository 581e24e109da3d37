import { show } from "../text.ts";
import { badFile, placeOf } from "./files.ts";
import { NUMBER, type Table } from "./table.ts";

const MISSING = /^(|nan|-nan|na|n\/a|#n\/a|null|none)$/i;
/** "1,234" is a thousand in some countries and about one in others. */
const GROUPED = /^[-+]?[1-9]\d{0,2},\d{3}$/;

interface Sighting {
  readonly text: string;
  readonly line: number;
}

/** Turns one file's cells into numbers, with a decimal point or a decimal comma but never both. */
export class NumberReader {
  readonly #table: Table;
  #point?: Sighting;
  #comma?: Sighting;
  #commaIsDecimal: boolean;

  constructor(table: Table) {
    this.#table = table;
    this.#commaIsDecimal = table.delimiter === ";";
  }

  /** NaN for a missing value, and undefined for anything else that is not a finite number. */
  read(cell: string, line: number): number | undefined {
    const plain = +cell;
    // A blank cell converts to 0, so zeros take the long way.
    if (plain !== 0 && plain - plain === 0) {
      if (!this.#point && cell.includes(".")) this.#point = { text: cell, line };
      return plain;
    }
    const text = cell.trim().replace("−", "-");
    if (MISSING.test(text)) return Number.NaN;
    const value = Number(text.replace(",", "."));
    if (!NUMBER.test(text) || !Number.isFinite(value)) return undefined;
    if (text.includes(",")) {
      this.#comma ??= { text, line };
      this.#commaIsDecimal ||= !GROUPED.test(text);
    }
    return value;
  }

  /** Refuses the file if what its commas mean is still in doubt. */
  finish(): void {
    const [point, comma] = [this.#point, this.#comma];
    if (!comma || (this.#commaIsDecimal && !point)) return;
    const doubt = point
      ? `has a comma, but ${show(point.text)} on line ${point.line} has a point`
      : "could have a decimal comma or a thousands separator";
    const cause = `${show(comma.text)} ${doubt}. Write all numbers with a decimal point and no thousands separators.`;
    throw badFile(placeOf(this.#table.path, comma.line), cause);
  }
}
