/** The file that holds the user's answers. It is a manifest, so `train` reads it as it stands. */
import { existsSync, rmSync } from "node:fs";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import type { Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { labelOf } from "../io/annotations/entry.ts";
import { Namer } from "../io/annotations/labels.ts";
import type { Named } from "../io/excerpt.ts";
import { badFile, placeOf } from "../io/files.ts";
import { formatCsv, readCsv, textOf } from "../io/table.ts";
import { versionOf, writeAtomically } from "../io/write.ts";
import type { Bar } from "../report/timeline/data.ts";
import type { Answer, AnswerRow, Edit } from "./protocol.ts";

const COLUMNS = ["file", "start_row", "end_row", "label", "answered"];

function fileOf({ name, id }: Named): string {
  return id === undefined ? name : name.slice(0, -id.length - 1);
}

/** Rows are alike if they fill the same columns alike. */
function keyOf(row: AnswerRow): string {
  return JSON.stringify(
    Object.entries(row)
      .filter(([, cell]) => cell !== "")
      .sort(),
  );
}

/**
 * The file is the only record. It is read again whenever another program has changed it, and each change is written before
 * it is acknowledged. Columns that the user adds, and rows about other recordings, are kept.
 */
export class AnswerFile {
  readonly path: string;
  readonly #series: readonly Named[];
  readonly #namer: Namer;
  /** The column that tells the trajectories of a long table apart. */
  readonly #trajectory: string;
  readonly #indices = new Map<string, number>();
  #rows: readonly AnswerRow[] = [];
  /** For each row, unless it is about another recording. */
  #answers: readonly (Answer | undefined)[] = [];
  #stamp?: string;
  #version = 0;

  constructor(path: string, series: readonly Named[], vocabulary: Vocabulary, trajectory = "trajectory") {
    [this.path, this.#series, this.#trajectory] = [path, series, trajectory.toLowerCase()];
    this.#namer = new Namer({ vocabulary });
    for (const [index, one] of series.entries()) this.#indices.set(`${resolve(fileOf(one))}#${one.id ?? ""}`, index);
    this.#refresh();
  }

  /** Rises with each change to the file. */
  get version(): number {
    this.#refresh();
    return this.#version;
  }

  get all(): Answer[] {
    this.#refresh();
    return this.#answers.filter((answer) => answer !== undefined);
  }

  barsOf(recording: number): Bar[] {
    return this.all.filter((answer) => answer.recording === recording).sort((a, b) => a.start - b.start);
  }

  /** Replaces whatever was said about these rows. Without `names`, it only erases that. */
  put({ recording, start, end, names }: Omit<Answer, "names"> & Partial<Answer>): Edit {
    this.#refresh();
    const [added, removed]: AnswerRow[][] = [[], []];
    for (const [i, old] of this.#answers.entries()) {
      if (old?.recording !== recording || old.end <= start || old.start >= end) continue;
      removed.push(this.#rows[i]);
      if (old.start < start) added.push({ ...this.#rows[i], end_row: `${start}` });
      if (old.end > end) added.push({ ...this.#rows[i], start_row: `${end}` });
    }
    if (names !== undefined) {
      const series = this.#series[recording];
      const file = relative(dirname(this.path), fileOf(series));
      added.push({
        file: (isAbsolute(fileOf(series)) && file.startsWith("..") ? fileOf(series) : file).replaceAll("\\", "/"),
        ...(series.id !== undefined && { [this.#trajectory]: series.id }),
        ...{ start_row: `${start}`, end_row: `${end}`, label: names ? labelOf(names) : "" },
        answered: new Date().toISOString(),
      });
    }
    this.#apply({ added, removed });
    return { added, removed };
  }

  undo({ added, removed }: Edit): void {
    this.#refresh();
    const [present, leaving] = [new Set(this.#rows.map(keyOf)), new Set(added.map(keyOf))];
    const staying = this.#answers.filter((_, i) => !leaving.has(keyOf(this.#rows[i])));
    const isTaken = (back?: Answer): boolean =>
      staying.some((one) => back && one?.recording === back.recording && one.start < back.end && one.end > back.start);
    if (
      [...leaving].some((key) => !present.has(key)) ||
      removed.some((row) => isTaken(this.#answerOf(row, this.path)))
    ) {
      throw new TempogradError("bad-use", "Those rows have been labelled again since, so that cannot be undone.");
    }
    this.#apply({ added: removed, removed: added });
  }

  #apply({ added, removed }: Edit): void {
    const leaving = new Set(removed.map(keyOf));
    const rows = [...this.#rows.filter((row) => leaving.size === 0 || !leaving.has(keyOf(row))), ...added];
    const columns = [...new Set(rows.flatMap(Object.keys))];
    // A manifest without rows is refused, so none is left behind.
    if (rows.length === 0) rmSync(this.path, { force: true });
    else writeAtomically(this.path, formatCsv([columns, ...rows.map((row) => columns.map((name) => row[name] ?? ""))]));
    this.#hold(rows, versionOf(this.path));
  }

  #refresh(): void {
    const stamp = versionOf(this.path);
    if (stamp === this.#stamp) return;
    const records = existsSync(this.path) ? readCsv(this.path, { header: true }) : [];
    if (records.length > 0 && !COLUMNS.every((name) => name in records[0])) {
      const cause = `It is not a file of this page's answers, which has the columns ${COLUMNS.join(", ")}.`;
      throw badFile(placeOf(this.path), `${cause} Give it as a further manifest, and another name to --answers.`);
    }
    const plain = (record: AnswerRow): AnswerRow =>
      Object.fromEntries(Object.entries(record).map(([name, cell]) => [name, textOf(cell)]));
    this.#hold(records.map(plain), stamp);
  }

  #hold(rows: readonly AnswerRow[], stamp?: string): void {
    this.#answers = rows.map((row, i) => this.#answerOf(row, placeOf(this.path, i + 2)));
    [this.#rows, this.#stamp] = [rows, stamp];
    this.#version++;
  }

  #answerOf(row: AnswerRow, place: string): Answer | undefined {
    const recording = this.#indices.get(`${resolve(dirname(this.path), row.file)}#${row[this.#trajectory] ?? ""}`);
    if (recording === undefined) return undefined;
    const [start, end] = [row.start_row, row.end_row].map((cell) =>
      /^\d+(\.0)?$/.test(cell) ? Number(cell) : Number.NaN,
    );
    const [length] = this.#series[recording].frames.shape;
    if (!(start < end && end <= length)) {
      throw badFile(place, `Give a start_row and a later end_row, from 0 to ${length}.`);
    }
    return { recording, start, end, names: this.#namer.namesOf(row.label, place) };
  }
}
