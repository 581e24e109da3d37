/** Delimited text, read a piece at a time. */
import type * as Papa from "papaparse";
import { printable, show, suggest } from "../text.ts";
import { type DecimalMark, fold, isNumeric } from "./cells.ts";
import { badFile, openText, placeOf, requireLazily, type TextFile, tooLarge } from "./files.ts";
import { findLayout, isValue, type Layout, type Opening, type Row, reachOf, tailOf } from "./layout.ts";

/** How a text file is written. Each is found from the file, which is refused where that would be a guess. */
export interface TableOptions {
  /** Whether the first row names the columns. */
  readonly header?: boolean;
  /** What parts the fields. A space stands for any run of spaces and tabs. */
  readonly delimiter?: string;
  readonly decimal?: DecimalMark;
  /** Such as "shift_jis". Default: UTF-8, UTF-16 or Windows-1252. */
  readonly encoding?: string;
  /** The number of lines to pass over at the top. */
  readonly skip?: number;
}

export interface Table {
  readonly path: string;
  /** Without a header, they are "1", "2" and so on. */
  readonly columns: readonly string[];
  /** The row below the header, where that gives units. */
  readonly units: readonly string[];
  readonly hasHeader: boolean;
  readonly delimiter: string;
  /** The first rows of data, and roughly how many there are in all. */
  readonly sample: readonly Row[];
  readonly expectedRows: number;
  /** The last line of any title or preamble. */
  readonly preamble?: number;
  /** Visits each row that is not blank, with a cell for each column. Cells are not trimmed. */
  forEach(visit: (cells: string[], line: number) => void): void;
  /** The same for text that comes later: gives a function that takes its pieces from the top, and nothing at its end. */
  scanner(visit: (cells: string[], line: number) => void): (piece?: string) => void;
}

/** The header must be in the first two thirds of these. */
export const OPENING_LINES = 300;
export const LONGEST_ROW: number = 2 ** 23;
/** The earlier wins a tie. */
const DELIMITERS = ["\t", ";", ",", "|", " "];
const SUMMARY = /^\s*((grand |sub)?totals?|sum|mean|average):?\s*$/i;
/** What a spreadsheet would run. A negative number is only a number, and a lone dash only a dash. */
const FORMULA = /^(?!-(\d+(\.\d+)?)?$)\s*[=+\-@]/;
/** Serial monitors put this before each line. */
const SERIAL_TIME = /^\[?((?:[\d-]{10}[ T])?\d\d:\d\d:\d\d(?:[.:]\d+)?)(?: ->| >|\]) /gm;
/** Two columns of whole numbers, or one of decimals. */
const PAIR = /^-?\d+(,\d+)?$/;

function papa(): typeof Papa {
  return requireLazily("papaparse");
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

/** Matches the names in lines such as "x:0.5,y:1.2", as for Arduino's plotter, if the last lines all have the same ones. */
function keysOf(opening: string): RegExp | undefined {
  const lines = tailOf(opening.trim().split("\n"));
  if (!/^[a-z_]\w*[:=] ?-?\d/i.test(lines[0])) return undefined;
  const [keys, other] = new Set(lines.map((line) => line.match(/\b[a-z_]\w*(?=[:=])/gi)?.join("|")));
  return other === undefined ? new RegExp(`\\b(?:${keys})[:=] ?`, "g") : undefined;
}

/** Gives a function that rewrites lines like those of `opening` as ordinary delimited text. */
function tidierOf(opening: string, delimiter: string): (text: string) => string {
  const edits: [RegExp, string][] = [];
  if (opening.search(SERIAL_TIME) >= 0) edits.push([SERIAL_TIME, `$1${delimiter}`]);
  const keys = keysOf(opening);
  if (keys) edits.push([keys, ""]);
  if (delimiter !== ";" && /; *$/m.test(opening)) edits.push([/; *$/gm, ""]);
  if (/^'[^'\n]*'[,\t]/.test(opening)) edits.push([/(?<=^|[,\t])'([^'"\n]*)'(?=[,\t]|$)/gm, '"$1"']);
  if (delimiter === " ") edits.push([/[ \t]{2,}|\t/g, " "], [/^ | $/gm, ""]);
  else if (opening.includes(`${delimiter} "`)) edits.push([/(?<=[,;|\t]) +(?=")/g, ""]);
  return (text) => edits.reduce((edited, [pattern, replacement]) => edited.replace(pattern, replacement), text);
}

/**
 * Gives a function that visits the rows of each piece that are neither blank nor comments, and that at the end takes nothing.
 * That function gives the line of a quote that is left open, if any.
 */
function scannerOf(
  delimiter: string,
  visit: (cells: string[], line: number) => void,
): (piece?: string) => number | undefined {
  let [rest, line] = ["", 1];
  return (piece) => {
    if (piece === undefined) return rest ? line : undefined;
    const text = rest + piece;
    const parser = new (papa().Parser)({ delimiter, newline: "\n", fastMode: false });
    const { data, errors, meta }: Papa.ParseResult<string[]> = parser.parse(text, 0, true);
    const hasQuotes = text.includes('"');
    for (let i = 0; i < data.length; i++) {
      const cells = data[i];
      if (errors[0]?.row === i) return line;
      const first = cells[0];
      const isComment =
        first[0] === "#"
          ? first[1] === " " || (first === "#" && delimiter === " ")
          : cells.length === 1 && first.startsWith("```");
      if (!isComment && (first.trim() !== "" || reachOf(cells) > 0)) visit(cells, line);
      line++;
      if (hasQuotes) for (const cell of cells) if (cell.includes("\n")) line += cell.split("\n").length - 1;
    }
    rest = text.slice(meta.cursor);
    return rest.length > LONGEST_ROW ? line : undefined;
  };
}

/** Skipped lines are made blank, so that the others keep their numbers. */
function skipperOf(path: string, count = 0): (piece: string) => string {
  let skip = count;
  return (piece) => {
    if (piece.length > LONGEST_ROW) throw tooLarge(path, "has a longer line", "8 MB");
    return skip > 0 ? piece.replace(/[^\n]*\n/g, (line) => (skip-- > 0 ? "\n" : line)) : piece;
  };
}

function delimitersFor(path: string, lines: readonly string[], { delimiter, decimal }: TableOptions): string[] {
  if (delimiter) return [delimiter];
  const filled = lines.filter(Boolean);
  const isPaired = filled.every((line, i) => PAIR.test(line) || (i === 0 && !/[,;\t]/.test(line)));
  if (!isPaired || decimal === ".") return DELIMITERS;
  if (decimal === ",") return [";"];
  const padded = filled.find((line) => /^-0,|,0\d/.test(line));
  if (padded === undefined) return DELIMITERS;
  const advice = 'If it is one, set `decimal: ","`; if two, `delimiter: ","`.';
  throw badFile(placeOf(path, lines.indexOf(padded) + 1), `${show(padded)} could be one number or two.`, advice);
}

/** How many characters a way of splitting turns into numbers and times. */
function yieldOf({ rows }: Opening): number {
  const split = tailOf(rows).filter(({ cells }) => reachOf(cells) > 1);
  if (2 * split.length < tailOf(rows).length) return -1;
  // A space within a date, or within a note, must not pass for a delimiter.
  const merit = (cell: string): number => (isValue(cell) ? cell.trim().replace(/[.,]$/, "").length + 1 : 0);
  return split.reduce((sum, { cells }) => cells.reduce((total, cell) => total + merit(cell), sum), 0);
}

/** For a file that people type: the names that mark its header. Its rows may stop before their last columns. */
export interface Purpose {
  readonly isKey?: (cell: string) => boolean;
  /** The columns that are sought in a recording. */
  readonly expected?: readonly string[];
}

function keysIn({ rows }: Opening, isKey?: (cell: string) => boolean): number[] {
  return rows.map(({ cells }) => (isKey ? cells.filter(isKey).length : 0));
}

function chooseDelimiter(openings: readonly Opening[], { isKey }: Purpose): Opening {
  const keys = openings.map((opening) => (opening.delimiter === " " ? 0 : Math.max(...keysIn(opening, isKey), 0)));
  const merits = Math.max(...keys) > 1 ? keys : openings.map(yieldOf);
  const last = openings.length - 1;
  // Words with spaces between them, such as a label "take 1", are columns only if no other delimiter splits the rows.
  const isNumbers = tailOf(openings[last].rows).every(({ cells }) => cells.every(isValue));
  if (!isNumbers && (isKey || merits.slice(0, last).some((merit) => merit > 0))) merits[last] = -1;
  const best = Math.max(...merits);
  return openings[
    best < 0
      ? Math.max(
          0,
          openings.findIndex(({ delimiter }) => delimiter === ","),
        )
      : merits.indexOf(best)
  ];
}

function layoutOf(opening: Opening, { header }: TableOptions, { isKey, expected = [] }: Purpose): Layout {
  const keys = keysIn(opening, isKey);
  const top = keys.indexOf(Math.max(...keys, 1));
  if (top >= 0) return { names: opening.rows[top].cells.map((cell) => cell.trim()), top, body: top + 1 };
  const layout = findLayout(opening, header, expected);
  // A logger often starts in the middle of a line, but any later row of numbers is data of another width.
  const lost = opening.rows.slice(1, layout.top).find(({ cells }) => cells.length > 1 && cells.every(isNumeric));
  if (!lost || layout.names) return layout;
  const cause = `It has other fields than line ${opening.rows[layout.body].line}.`;
  throw badFile(placeOf(opening.path, lost.line), cause, "If the lines above that one are no data, give `skip`.");
}

export function openTable(
  path: string,
  options: TableOptions = {},
  purpose: Purpose = {},
  file: TextFile = openText(path, options.encoding),
): Table {
  const skipped = skipperOf(path, options.skip);
  let lines: string[] = [];
  const wanted = OPENING_LINES + (options.skip ?? 0);
  let length = 0;
  for (const piece of file.pieces()) {
    lines = lines.concat(
      skipped(piece)
        .slice(0, -1)
        .split("\n", wanted - lines.length),
    );
    length += piece.length;
    if (lines.length === wanted || length > LONGEST_ROW) break;
  }
  const text = `${lines.join("\n")}\n`;
  const openings = delimitersFor(path, lines, options).map((delimiter): Opening => {
    const rows: Row[] = [];
    scannerOf(delimiter, (cells, line) => {
      if (line > 1 || !/^sep=.$/.test(lines[0])) rows.push({ cells, line });
    })(tidierOf(text, delimiter)(text));
    return { path, delimiter, rows, lines };
  });
  const opening = openings.length === 1 ? openings[0] : chooseDelimiter(openings, purpose);
  const { delimiter, rows } = opening;
  if (rows.length === 0) throw badFile(placeOf(path), text.includes('"') ? "A quote is not closed." : "It is empty.");
  const { names, units = [], top, body } = layoutOf(opening, options, purpose);
  const columns = names ?? rows[body].cells.map((_, i) => `${i + 1}`);
  const width = names ? reachOf(names) : reachOf(rows[body].cells);
  // LabVIEW names a last column of comments, and writes no field where there is none.
  const fewest = /^(comments?|notes?)$/i.test(columns[width - 1]) ? width - 1 : width;
  const [firstLine, bodyLine] = [rows[top].line, names && body > top ? rows[body - 1].line + 1 : rows[body].line];
  const headers = new Map(rows.slice(top, body).map(({ cells }) => [`${cells}`, cells[0]]));
  const headerStarts = [...headers.values()];

  function scanner(visit: (cells: string[], line: number) => void): (piece?: string) => void {
    let last: string[] | undefined;
    let before: string[] | undefined;
    let lastLine = firstLine;
    const [skip, tidy] = [skipperOf(path, options.skip), tidierOf(text, delimiter)];
    const scan = scannerOf(delimiter, (cells, line) => {
      // Files that were joined end to end repeat their header.
      if (line < bodyLine || (headerStarts.includes(cells[0]) && headers.has(`${cells}`))) return;
      const isLong = cells.length > width && reachOf(cells) > (names ? width : columns.length);
      if (isLong || (cells.length < fewest && !purpose.isKey)) {
        const advice = isLong ? "Put quotes around cells that hold commas" : "Complete the row or remove it";
        const cause = `Line ${firstLine} has ${width} fields, and this one has ${cells.length}.`;
        throw badFile(placeOf(path, line), cause, `${advice}, or if they are split wrongly give \`delimiter\`.`);
      }
      while (cells.length < columns.length) cells.push("");
      before = last;
      last = cells;
      lastLine = line;
      visit(cells, line);
    });
    return (piece) => {
      const open = scan(piece && tidy(skip(piece)));
      if (open) {
        const cause = 'A quote is not closed. Put the whole cell in quotes, and double ("") those inside it.';
        throw badFile(placeOf(path, open), cause);
      }
      if (piece !== undefined) return;
      if (!last) throw badFile(placeOf(path, firstLine), "There are no rows below this header.");
      const summary = last.find((cell, i) => SUMMARY.test(cell) && before && cell !== before[i]);
      if (summary) throw badFile(placeOf(path, lastLine), `This ${show(summary)} row is not data. Remove it.`);
    };
  }

  function forEach(visit: (cells: string[], line: number) => void): void {
    const scan = scanner(visit);
    for (const piece of file.pieces()) scan(piece);
    scan();
  }

  const sample = rows.slice(body);
  const expectedRows = Math.ceil(file.bytes / ((lines[(sample.at(-1)?.line ?? 1) - 1]?.length ?? 0) + 1));
  const preamble = rows[top - 1]?.line;
  return {
    path,
    columns,
    units,
    hasHeader: names !== undefined,
    delimiter,
    sample,
    expectedRows,
    preamble,
    forEach,
    scanner,
  };
}

/** Delimited text in which what a spreadsheet would run as a formula has an apostrophe before it. */
export function formatCsv(rows: readonly (readonly (string | number)[])[], delimiter = ","): string {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === "string" ? printable(cell) : cell)));
  return `${papa().unparse(cells, { newline: "\n", delimiter, escapeFormulae: FORMULA })}\n`;
}

/** A cell's text, without the apostrophe that `formatCsv` may have added. */
export function textOf(cell: string): string {
  return cell.trim().replace(/^'(?=\s*[=+\-@])/, "");
}

/** Reads a CSV file as one object for each row, from its column names in lower case to its trimmed cells. */
export function readCsv(path: string, options: TableOptions = {}): Record<string, string>[] {
  const table = openTable(path, options);
  if (!table.hasHeader) throw badFile(placeOf(path), "It has no header. Add a line that names its columns.");
  const names = table.columns.filter(Boolean);
  const indices = names.map(columnFinder(table));
  const keys = names.map((name) => name.normalize().toLowerCase());
  const records: Record<string, string>[] = [];
  table.forEach((cells) => {
    records.push(Object.fromEntries(keys.map((key, i) => [key, cells[indices[i]].trim()])));
  });
  return records;
}
