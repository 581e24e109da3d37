import { dirname, isAbsolute, join } from "node:path";
import { CLAIM_KINDS, type Claim } from "../gltl/claim.ts";
import { show, suggest } from "../text.ts";
import { findTrajectory } from "./columns.ts";
import { badFile, isJson, placeOf, readJsonItems } from "./files.ts";
import { columnFinder, fold, isTable, openTable, type Table } from "./table.ts";

/** Steps in a file or a folder. */
export interface Source {
  readonly file: string;
  /** One of a long CSV's trajectories. */
  readonly trajectory?: string;
  /** The steps [start, end), counted from 0. */
  readonly start?: number;
  readonly end?: number;
}

/** A row of a manifest. It has a claim, or a label for all its steps, unless the manifest is itself the log. */
export interface Entry extends Source {
  readonly place: string;
  readonly claim?: Claim;
  readonly label?: string;
}

export interface ManifestOptions {
  /** The file for rows that name none. Default: the manifest itself, which is then a long CSV. */
  readonly data?: string;
  /** The column that names the trajectory. Default: `trajectory` or `recording`. */
  readonly trajectory?: string;
}

type Key = [name: string, column: number];
type Fields = Readonly<Record<string, string | undefined>>;

const FILE_KEYS = ["file", "path", "filename", "folder", "frames"];
const CLAIM_KEYS = [...CLAIM_KINDS, "claim", "formula"];
const NO_FILE = 'It names no recording. Give each a path under "file", or name one file for all with `data`.';
const KEYS = [...FILE_KEYS, ...CLAIM_KEYS, "label", "start", "end"];

/** For each key that is read, the index of its column. Other columns are the user's own notes. */
function keyed(columns: readonly string[], trajectory?: string): Key[] {
  const folded = columns.map(fold);
  const id = trajectory === undefined ? findTrajectory(columns) : folded.indexOf(fold(trajectory));
  return folded.flatMap((key, i) => (i === id ? [["trajectory", i]] : KEYS.includes(key) ? [[key, i]] : []));
}

function fieldsOfRow(cells: readonly string[], keys: readonly Key[]): Fields {
  return Object.fromEntries(keys.map(([key, i]) => [key, cells[i].trim()]));
}

function fieldsOfObject(object: unknown, place: string, trajectory?: string): Fields {
  if (typeof object !== "object" || object === null || Array.isArray(object)) {
    throw badFile(place, 'It must be one JSON object, such as {"file": "a.npy", "satisfies": "F a"}.');
  }
  const [keys, values] = [keyed(Object.keys(object), trajectory), Object.values(object).map((value) => value ?? "")];
  const nested = keys.find(([, i]) => typeof values[i] === "object");
  if (nested) throw badFile(place, `${nested[0]} must be text or a number, not ${show(values[nested[1]])}.`);
  return fieldsOfRow(
    values.map((value) => (typeof value === "object" ? "" : String(value))),
    keys,
  );
}

/** A claim is written as a formula under its kind, or as `claim` (the kind) and `formula`. */
function claimOf(fields: Fields, place: string): Claim | undefined {
  const claims = CLAIM_KINDS.filter((kind) => fields[kind]).map((kind) => ({ [kind]: fields[kind] }) as Claim);
  if (fields.claim || (fields.formula && claims.length === 0)) {
    const [, kind, rest] = /^([^:]*):?(.*)$/s.exec(fields.claim ?? "") as string[];
    const formula = rest.trim() || fields.formula;
    if (!(CLAIM_KINDS as readonly string[]).includes(fold(kind)) || !formula) {
      const wanted = "There is no default kind of claim. Put each formula in a column named for its kind";
      throw badFile(place, `${wanted}. ${suggest(kind, CLAIM_KINDS)}`);
    }
    claims.push({ [fold(kind)]: formula } as Claim);
  }
  if (claims.length > 1) throw badFile(place, "It has more than one claim. Join them with &, or give each a row.");
  return claims[0];
}

function stepOf(fields: Fields, key: "start" | "end", place: string): number | undefined {
  const text = fields[key];
  if (!text) return undefined;
  // "1.000" may be a thousand.
  const step = /^\d+[.,]\d{3}$/.test(text) ? Number.NaN : Number(text.replace(",", "."));
  if (Number.isInteger(step) && step >= 0) return step;
  throw badFile(place, `${key} is ${show(text)}. Give a whole number of steps, counted from 0, with no separators.`);
}

function entryOf(fields: Fields, place: string, manifest: string, data?: string): Entry {
  // A manifest that was written on Windows should open anywhere.
  const named = FILE_KEYS.map((key) => fields[key])
    .find(Boolean)
    ?.replaceAll("\\", "/");
  const file = named ? (isAbsolute(named) ? named : join(dirname(manifest), named)) : data;
  if (file === undefined) throw badFile(place, NO_FILE);
  const [start, end] = [stepOf(fields, "start", place), stepOf(fields, "end", place)];
  const trajectory = fields.trajectory?.normalize() || undefined;
  return { place, file, trajectory, start, end, claim: claimOf(fields, place), label: fields.label || undefined };
}

/** A long CSV can be its own manifest. A trajectory's claim then stands on any of its rows, or on all. */
function ownEntries(table: Table, keys: readonly Key[]): Entry[] {
  const entries = new Map<string | undefined, Entry>();
  let previous: string[] = [];
  let rows = 0;
  table.forEach((cells, line) => {
    rows++;
    if (rows > 1 && keys.every(([, i]) => cells[i] === previous[i])) return;
    previous = cells;
    const entry = entryOf(fieldsOfRow(cells, keys), placeOf(table.path, line), table.path, table.path);
    const known = entries.get(entry.trajectory);
    if (!known || (entry.claim && !known.claim)) entries.set(entry.trajectory, entry);
    else if (entry.claim && JSON.stringify(entry.claim) !== JSON.stringify(known.claim)) {
      const advice = "A manifest needs a column named file, and a log of several recordings one named trajectory.";
      throw badFile(entry.place, `Its claim differs from that at ${known.place}. ${advice}`);
    }
  });
  if (entries.size === rows) throw badFile(placeOf(table.path), NO_FILE);
  return [...entries.values()];
}

export function isManifestName(path: string): boolean {
  return isJson(path) || isTable(path);
}

/** Reads the rows of a manifest in CSV or JSON Lines. Paths in it are relative to its folder. */
export function readEntries(path: string, { data, trajectory }: ManifestOptions = {}): Entry[] {
  if (!isManifestName(path)) {
    throw badFile(placeOf(path), "It is not a manifest: a .csv or .jsonl file that pairs recordings with claims.");
  }
  if (isJson(path)) {
    const items = readJsonItems(path);
    if (items.length === 0) throw badFile(placeOf(path), "It is empty.");
    return items.map(({ value, place }) => entryOf(fieldsOfObject(value, place, trajectory), place, path, data));
  }
  const table = openTable(path, { expected: CLAIM_KEYS, typed: true });
  const keys = keyed(table.columns, trajectory);
  const find = columnFinder(table);
  for (const [, i] of keys) find(fold(table.columns[i]));
  if (data === undefined && !keys.some(([key]) => [...FILE_KEYS, "start", "end"].includes(key))) {
    return ownEntries(
      table,
      keys.filter(([key]) => key !== "label"),
    );
  }
  const entries: Entry[] = [];
  table.forEach((cells, line) => {
    entries.push(entryOf(fieldsOfRow(cells, keys), placeOf(path, line), path, data));
  });
  return entries;
}
