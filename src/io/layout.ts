/** Finds a table's header and first row of data among its opening rows. */
import { show } from "../text.ts";
import { fold, isNumeric, MISSING } from "./cells.ts";
import { findClock, isBookkeeping, isPlainClock } from "./columns.ts";
import { badFile, placeOf } from "./files.ts";
import { isStamp } from "./stamps.ts";

export interface Row {
  readonly cells: string[];
  readonly line: number;
}

export interface Opening {
  readonly path: string;
  readonly delimiter: string;
  /** Without blank rows and comments. */
  readonly rows: readonly Row[];
  /** The text of each line, as the file has it. */
  readonly lines: readonly string[];
}

export interface Layout {
  /** Absent if there is no header. */
  readonly names?: readonly string[];
  readonly units?: readonly string[];
  /** The index of the first row that is header or data, and of the first that is data. */
  readonly top: number;
  readonly body: number;
}

const ASK = "Say whether that line names the columns, with `header: true` or `header: false`.";
const UNIT =
  /^(|-|units?|[([].*[)\]]|[kmcnuμ]?(s|g|m|v|a|t|n|w|hz|pa)|sec|seconds|min|deg|rad|rpm|bpm|lux|ppm|db|px|dps|hpa|.*[/%°].*)$/;

/** The number of cells up to the last that is filled. */
export function reachOf(cells: readonly string[]): number {
  return cells.findLastIndex((cell) => cell.trim() !== "") + 1;
}

export function isValue(cell: string): boolean {
  return isNumeric(cell) || isStamp(cell);
}

/** The last rows of the opening, which are data even below a long preamble. */
export function tailOf<T>(rows: readonly T[]): T[] {
  return rows.slice(-Math.min(32, Math.ceil(rows.length / 3)));
}

function numberIn(cell = ""): number {
  return cell.trim() === "" ? Number.NaN : Number(cell.replace(",", "."));
}

/** pandas names the columns of an array 0, 1, 2, …, which only its index or the fractions below tell from data. */
function isNumbering([first, ...rest]: readonly Row[]): boolean {
  const numbers = first.cells.filter(isNumeric);
  if (!numbers.every((name, i) => name.trim() === `${i}`)) return false;
  const second = first.cells.indexOf(numbers[1]);
  return (
    first.cells[0] === "" || (first.cells.length > 2 && rest.some(({ cells }) => /[.,]/.test(cells[second] ?? "")))
  );
}

/** Whether a first row of numbers is so unlike the rest that it may name wavelengths, channels or settings. */
function standsOut(rows: readonly Row[], columns: readonly number[]): boolean {
  const [first, ...rest] = rows.map(({ cells }) => columns.map((column) => numberIn(cells[column])));
  if (rest.length === 0) return false;
  const isRising = (row: number[]): boolean => row.length > 1 && row.every((x, i) => i === 0 || x > row[i - 1]);
  const isRound = (row: number[]): boolean => row.length > 2 && row.every((x) => x > 0 && x % 5 === 0);
  const isEven = (row: number[]): boolean =>
    row.length > 3 && row.every((x, i) => i < 2 || Math.abs(x - 2 * row[i - 1] + row[i - 2]) < 1e-9);
  const rises = isRising(first);
  const isFar = (x: number, i: number): boolean => {
    const [low, high] = [Math.min, Math.max].map((pick) => pick(...rest.map((row) => row[i])));
    return x !== 0 && high > low && Math.max(low - x, x - high) > (rises ? 10 : 1000) * (high - low);
  };
  const isOnlyWhole = (i: number): boolean =>
    !/[.,]/.test(rows[0].cells[columns[i]]) && 2 * rest.filter((row) => row[i] % 1).length > rest.length;
  if (rises && first.every((_, i) => isOnlyWhole(i))) return true;
  const marks = [isEven, isRound, ...(first.length > 5 ? [isRising] : [])];
  if (rises && marks.some((mark) => mark(first) && rest.filter(mark).length <= rest.length / 50)) return true;
  return rest.length > 2 && first.every(isFar);
}

/** DeepLabCut: below the network's name come the animal, which may be a number, the body part and the coordinate. */
function readTrackerHeader(rows: readonly Row[]): Layout | undefined {
  const top = rows.findIndex(({ cells }) => cells.some((cell) => fold(cell) === "scorer"));
  const index = rows[top]?.cells.map(fold).indexOf("scorer");
  const block = rows.slice(top + 1, top + 4).map(({ cells }) => cells.map((cell) => cell.trim()));
  const depth = block.findIndex((cells) => fold(cells[index] ?? "") === "coords") + 1;
  if (depth === 0) return undefined;
  const nameAt = (i: number): string =>
    block
      .slice(0, depth)
      .map((cells) => cells[i] ?? "")
      .join(" ")
      .trim();
  return { names: rows[top].cells.map((_, i) => (i === index ? "frame" : nameAt(i))), top, body: top + 1 + depth };
}

/** The names in a header of several rows, which may also hold units, groups or a title. */
function readHeader(block: readonly (readonly string[])[], isExpected: (cell: string) => boolean): Partial<Layout> {
  const isDistinct = (row: readonly string[]): boolean => {
    const names = row.filter(Boolean);
    return new Set(names).size === names.length;
  };
  const isUnits = (row: readonly string[]): boolean =>
    2 * row.filter((cell) => UNIT.test(fold(cell))).length > row.length;
  const merits = block.map(
    (row, i) =>
      8 * +row.some(isExpected) +
      4 * +!(i > 0 && isUnits(row)) +
      2 * +isDistinct(row) +
      +row.some(isPlainClock) +
      0.5 * +(findClock(row) >= 0),
  );
  const best = merits.lastIndexOf(Math.max(...merits));
  const [groups, names, units] = [block[best - 1], block[best], block[best + 1]];
  if (isDistinct(names) || !groups) return { names, units };
  const groupAt = (i: number): string => groups.slice(0, i + 1).findLast(Boolean) ?? "";
  return { names: names.map((name, i) => name && `${groupAt(i)} ${name}`.trim()), units };
}

/** The names of a table whose header is no ordinary row, if the line above its data has them. */
function readOddHeader({ path, delimiter, rows, lines }: Opening, body: number): Layout | undefined {
  const { cells, line } = rows[body];
  const [width, above, text] = [reachOf(cells), rows[body - 1], lines[line - 2] ?? ""];
  // numpy.savetxt writes its header as a comment, and aligned text may have single spaces within its names.
  const spellings = [/^# (.+)/.exec(text)?.[1].trim().split(delimiter), text.trim().split(/ {2,}/)];
  const names = spellings.find((words, i) => words?.length === width && width > 1 && (i === 0 || delimiter === " "));
  if (names) return { names: names.map((name) => name.trim()), top: body - (above?.line === line - 1 ? 1 : 0), body };
  if (!above || above.cells.some(isValue)) return undefined;
  const reach = reachOf(above.cells);
  // R, and pandas in print, give row names no header.
  const isCounted = rows.slice(body).every((row, i) => row.cells[0].trim() === `${i + Number(cells[0])}`);
  if (reach === width - 1 && (lines[line - 1].startsWith('"') || (isCounted && (width > 2 || delimiter !== ",")))) {
    return { names: ["", ...above.cells.map((name) => name.trim())], top: body - 1, body };
  }
  if (reach < 2 && !(width === 2 && /^\s*\p{L}\S*( [([].*)?$/u.test(above.cells[0]))) return undefined;
  const cause = `It has ${width} fields, and line ${above.line} has ${reach}. Name every column.`;
  const advice = "If that line is no header, set `header: false`; if the fields are split wrongly, give `delimiter`.";
  throw badFile(placeOf(path, line), cause, advice);
}

/** `header` is the user's word on it, and `expected` are the names that are sought. */
export function findLayout(opening: Opening, header: boolean | undefined, expected: readonly string[]): Layout {
  const { path, rows, delimiter } = opening;
  const trimmed = (index: number): string[] => rows[index].cells.map((cell) => cell.trim());
  const tracked = readTrackerHeader(rows);
  if (tracked && header !== false) return tracked;
  const tail = tailOf(rows);
  const width = tail.map(({ cells }) => reachOf(cells)).sort((a, b) => a - b)[tail.length >> 1];
  const numeric = Array.from({ length: width }, (_, column) => column).filter((column) => {
    const filled = tail.map(({ cells }) => cells[column] ?? "").filter((cell) => !MISSING.test(cell));
    return filled.length > 0 && 2 * filled.filter(isValue).length >= filled.length;
  });
  const values = rows.map(({ cells }) => numeric.filter((column) => isValue(cells[column] ?? "")).length);
  const words = rows.map(
    ({ cells }, i) => numeric.filter((column) => !MISSING.test(cells[column] ?? "")).length - values[i],
  );
  const needed = (numeric.at(-1) ?? width - 1) + 1;
  const isFull = (i: number): boolean => reachOf(rows[i].cells) >= needed;
  if (numeric.length === 0) {
    const top = rows.findIndex((_, i) => isFull(i));
    return header === false ? { top, body: top } : { names: trimmed(top), top, body: top + 1 };
  }

  // The data is the run of rows around the first that is all numbers. A row with gaps or slips belongs to it too.
  const most = Math.max(...values);
  let body = values.findIndex((count, i) => count === most && (values[i + 1] !== 0 || words[i + 1] === 0));
  if (body < 0) body = values.indexOf(most);
  const mayBeData = (i: number): boolean =>
    words[i] === 0 ? rows[i].cells.length >= needed : values[i] > 0 && isFull(i);
  while (body > 0 && mayBeData(body - 1)) body--;
  if (header === false) return { top: body, body };

  const sought = new Set(expected.map(fold));
  const isExpected = (cell: string): boolean => !isNumeric(cell) && sought.has(fold(cell));
  const fits = (i: number): boolean =>
    values[i] === 0 && (delimiter === " " ? rows[i].cells.length === width : rows[i].cells.length >= needed);
  let top = body;
  // Units and groups may leave their last cells blank, so only some row of the header must be full.
  while (top > 0 && fits(top - 1) && (reachOf(rows[top - 1].cells) > 1 || needed === 1)) top--;
  const block = Array.from({ length: body - top }, (_, i) => top + i);
  if (block.some(isFull)) return { ...readHeader(block.map(trimmed), isExpected), top, body };

  const first = trimmed(body);
  const asHeader = { names: first, top: body, body: body + 1 };
  const isNumbered = expected.every((name) => /^\d+$/.test(name) && Number(name) <= width);
  const hasExpected = !isNumbered && expected.every((name) => first.includes(name));
  if (header || hasExpected || first.some(isExpected)) return asHeader;
  if (words[body] > 0) {
    const isName = (cell: string): boolean => /^\d+$/.test(cell) || !isNumeric(cell);
    if (first.every(isName) || first.some((cell) => cell !== "" && isBookkeeping(cell))) return asHeader;
  } else {
    if (isNumbering(rows.slice(body))) return asHeader;
    const odd = readOddHeader(opening, body);
    if (odd) return odd;
    const measured = numeric.filter((column) => isNumeric(first[column] ?? ""));
    if (measured.length === 0 || !standsOut(rows.slice(body), measured)) return { top: body, body };
  }
  const cause = `${show(first.join(delimiter))} could be a header or a row of data.`;
  throw badFile(placeOf(path, rows[body].line), cause, ASK);
}
