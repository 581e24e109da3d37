import { createRequire } from "node:module";
import type * as Papa from "papaparse";
import { printable, show, suggest } from "../text.ts";
import { badFile, placeOf, readText } from "./files.ts";

/** The rows of a CSV file. */
export interface Table {
  readonly path: string;
  /** Without a header, they are "1", "2" and so on. */
  readonly columns: readonly string[];
  readonly hasHeader: boolean;
  readonly delimiter: string;
  /** Visits each row that is not blank, with a cell for each column. Cells are not trimmed. */
  forEach(visit: (cells: string[], line: number) => void): void;
}

interface Row {
  readonly cells: string[];
  readonly line: number;
}

/** The header must be among this many rows. */
const OPENING_ROWS = 64;
/** Comments, Excel's "sep=" line and lines of one field, which would mislead the parser's guess at the delimiter. */
const TITLE = new RegExp(String.raw`^(?:(?=# |sep=.\n|[^,;\t\n]*\n).*\n){0,${OPENING_ROWS}}(?=.*[,;\t])`);
export const NUMBER = /^\s*[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?\s*$/i;
const SUMMARY = /^\s*((grand |sub)?totals?|sum|mean|average):?\s*$/i;
/** What a spreadsheet would run. A negative number is only a number. */
const FORMULA = /^(?!-\d+(\.\d+)?$)\s*[=+\-@]/;

function papa(): typeof Papa {
  return createRequire(import.meta.url)("papaparse");
}

export function isTable(path: string): boolean {
  return /\.(csv|tsv|txt)$/i.test(path);
}

/** Names are matched whatever their letter case, outer spaces and Unicode form. */
export function fold(name: string): string {
  return name.trim().normalize().toLowerCase();
}

/** The index of the one column with this name. An exact match settles between names that differ only in case. */
export function columnFinder({ path, columns, hasHeader }: Table): (name: string) => number {
  const indices = new Map<string, number[]>();
  for (const [i, column] of columns.entries()) {
    const alike = indices.get(fold(column)) ?? [];
    indices.set(fold(column), alike);
    alike.push(i);
  }
  return (name) => {
    const alike = indices.get(fold(name)) ?? [];
    const found = alike.length > 1 ? alike.filter((i) => columns[i] === name) : alike;
    if (found.length === 1) return found[0];
    if (alike.length > 1) throw badFile(placeOf(path), `It has two columns named ${show(name)}. Rename one.`);
    const advice = hasHeader ? suggest(name, columns) : "Add a header that names its columns.";
    throw badFile(placeOf(path), `It has no column ${show(name)}. ${advice}`);
  };
}

/** The number of cells up to the last that is filled. */
function reachOf(cells: readonly string[]): number {
  return cells.findLastIndex((cell) => cell.trim() !== "") + 1;
}

/** Visits the rows that are not blank until `visit` returns true, and gives the delimiter. */
function scan(path: string, text: string, delimiters: string[], visit: (row: Row) => unknown): string {
  const title = TITLE.exec(text)?.[0] ?? "";
  const body = text.slice(title.length);
  let line = title.split("\n").length;
  let counted = 0;
  let delimiter = ",";
  papa().parse<string[]>(body, {
    newline: "\n",
    delimitersToGuess: delimiters,
    skipEmptyLines: "greedy",
    comments: "# ",
    fastMode: false,
    step({ data: cells, errors, meta }, parser) {
      for (let at = body.indexOf("\n", counted); at >= 0 && at < meta.cursor - 1; at = body.indexOf("\n", counted)) {
        [line, counted] = [line + 1, at + 1];
      }
      const quote = errors.find(({ type }) => type === "Quotes");
      if (quote) {
        const place = placeOf(path, text.slice(0, title.length + (quote.index ?? 0)).split("\n").length);
        throw badFile(place, 'A quote is not closed. Put the whole cell in quotes, and double ("") those inside it.');
      }
      delimiter = meta.delimiter;
      if (visit({ cells, line })) parser.abort();
    },
  });
  return delimiter;
}

/** pandas names the columns of an array 0, 1, 2, …, which only the fractions below them tell from data. */
function isNumbering([first, ...rest]: readonly Row[]): boolean {
  const numbers = first.cells.filter((cell) => NUMBER.test(cell));
  if (!numbers.every((name, i) => name.trim() === `${i}`)) return false;
  const second = first.cells.indexOf(numbers[1]);
  return (
    first.cells[0] === "" || (first.cells.length > 2 && rest.some(({ cells }) => /[.,]/.test(cells[second] ?? "")))
  );
}

/** The first row that is as wide as most, unless it is data. Narrower rows above it are a title. */
function findHeader(path: string, text: string, opening: readonly Row[], delimiter: string): Row | undefined {
  const reaches = opening.map(({ cells }) => reachOf(cells));
  const usual = reaches.toSorted((a, b) => a - b)[reaches.length >> 1];
  const index = reaches.findIndex((reach) => reach >= usual);
  const { cells, line } = opening[index];
  if (!cells.some((cell) => NUMBER.test(cell)) || isNumbering(opening.slice(index))) return opening[index];
  const lines = text.split("\n", line - 1);
  // numpy.savetxt writes its header as a comment.
  const names = /^# (.+)/.exec(lines.at(-1) ?? "")?.[1].split(delimiter);
  if (names?.length === cells.length && cells.length > 1) return { cells: names, line: line - 1 };
  const above = lines.findLastIndex((content) => !/^(# |sep=.$|[#\s,;]*$)/.test(content));
  if (above < 0) return undefined;
  const cause = `It has ${reaches[index]} fields, and line ${above + 1} has fewer`;
  throw badFile(placeOf(path, line), `${cause}. Name every column, and put quotes around cells that hold commas.`);
}

export interface TableOptions {
  /** Names that mark the header, wherever it is. */
  readonly expected?: readonly string[];
  /** For a file that people type: cells may hold spaces, and a row may stop before its last columns. */
  readonly typed?: boolean;
}

export function openTable(path: string, { expected = [], typed }: TableOptions = {}): Table {
  const text = readText(path);
  const marks = new Set(expected.filter((name) => !NUMBER.test(name)).map(fold));
  const delimiters = typed ? [",", ";", "\t"] : [",", ";", "\t", " "];
  const opening: Row[] = [];
  const delimiter = scan(path, text, delimiters, (row) => opening.push(row) === OPENING_ROWS);
  if (opening.length === 0) throw badFile(placeOf(path), "It is empty.");
  const header =
    opening.find(({ cells }) => cells.some((cell) => marks.has(fold(cell)))) ??
    findHeader(path, text, opening, delimiter);
  const { cells: first, line: firstLine } = header ?? opening[0];
  const columns = first.map((name, i) => (header ? name.trim() : `${i + 1}`));
  const width = reachOf(first);

  function forEach(visit: (cells: string[], line: number) => void): void {
    let last: Row | undefined;
    let before: Row | undefined;
    scan(path, text, delimiters, (row) => {
      const { cells, line } = row;
      // Files that were joined end to end repeat their header.
      if (line < firstLine || (header && cells[0] === first[0] && `${cells}` === `${first}`)) return;
      const isLong = cells.length > width && reachOf(cells) > (header ? width : columns.length);
      if (isLong || (cells.length < width && !typed)) {
        const advice = isLong ? "Put quotes around cells that hold commas." : "Complete the row, or remove it.";
        const cause = `Line ${firstLine} has ${width} fields, and this one has ${cells.length}. ${advice}`;
        throw badFile(placeOf(path, line), cause);
      }
      while (cells.length < columns.length) cells.push("");
      [before, last] = [last, row];
      visit(cells, line);
    });
    if (!last) throw badFile(placeOf(path, firstLine), "There are no rows below this header.");
    const summary = last.cells.find((cell, i) => SUMMARY.test(cell) && before && cell !== before.cells[i]);
    if (summary) throw badFile(placeOf(path, last.line), `This ${show(summary)} row is not data. Remove it.`);
  }

  return { path, columns, hasHeader: header !== undefined, delimiter, forEach };
}

/** CSV in which text that a spreadsheet would run as a formula has an apostrophe before it. */
export function formatCsv(rows: readonly (readonly (string | number)[])[]): string {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === "string" ? printable(cell) : cell)));
  return `${papa().unparse(cells, { newline: "\n", escapeFormulae: FORMULA })}\n`;
}

/** Reads a CSV file as one object for each row, from its column names in lower case to its trimmed cells. */
export function readCsv(path: string): Record<string, string>[] {
  const table = openTable(path);
  if (!table.hasHeader) throw badFile(placeOf(path), "It has no header. Add a line that names its columns.");
  const names = table.columns.filter(Boolean);
  const indices = names.map(columnFinder(table));
  const records: Record<string, string>[] = [];
  table.forEach((cells) => {
    records.push(Object.fromEntries(names.map((name, i) => [fold(name), cells[indices[i]].trim()])));
  });
  return records;
}
