import { dirname, isAbsolute, join } from "node:path";
import { CLAIM_KINDS, type Claim } from "../gltl/claim.ts";
import { show, suggest } from "../text.ts";
import { findTrajectory } from "./columns.ts";
import { badFile, placeOf, readJsonLines } from "./files.ts";
import { columnFinder, fold, openTable } from "./table.ts";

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

type Fields = Readonly<Record<string, string | undefined>>;
type Visit = (fields: Fields, line: number) => void;

const FILE_KEYS = ["file", "path", "filename", "folder", "frames"];
const CLAIM_KEYS = [...CLAIM_KINDS, "claim", "formula"];
const KEYS = [...FILE_KEYS, ...CLAIM_KEYS, "label", "start", "end"];

/** For each key that is read, the index of its column. Other columns are the user's own notes. */
function keyed(columns: readonly string[], trajectory?: string): [key: string, index: number][] {
  const folded = columns.map(fold);
  const id = trajectory === undefined ? findTrajectory(columns) : folded.indexOf(fold(trajectory));
  return folded.flatMap((key, i) => (i === id ? [["trajectory", i]] : KEYS.includes(key) ? [[key, i]] : []));
}

function readTable(path: string, { trajectory }: ManifestOptions, visit: Visit): void {
  const table = openTable(path, { expected: CLAIM_KEYS, typed: true });
  const keys = keyed(table.columns, trajectory);
  const find = columnFinder(table);
  for (const [, i] of keys) find(fold(table.columns[i]));
  table.forEach((cells, line) => {
    const fields: Record<string, string | undefined> = {};
    for (const [key, i] of keys) fields[key] = cells[i].trim();
    visit(fields, line);
  });
}

function readLines(path: string, { trajectory }: ManifestOptions, visit: Visit): void {
  for (const { value: object, line } of readJsonLines(path)) {
    const place = placeOf(path, line);
    if (typeof object !== "object" || object === null || Array.isArray(object)) {
      throw badFile(place, 'Each line must be one JSON object, such as {"file": "a.npy", "satisfies": "F a"}.');
    }
    const record = Object.entries(object);
    const fields = keyed(
      record.map(([key]) => key),
      trajectory,
    ).map(([key, index]) => {
      const value = record[index][1] ?? "";
      if (typeof value === "object") throw badFile(place, `${key} must be text or a number, not ${show(value)}.`);
      return [key, String(value).trim()];
    });
    visit(Object.fromEntries(fields), line);
  }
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
  if (/^\d+([.,]0{1,2})?$/.test(text)) return Number.parseInt(text, 10);
  throw badFile(place, `${key} is ${show(text)}. Give a whole number of steps, counted from 0, with no separators.`);
}

/** Reads the rows of a manifest in CSV or JSON Lines. Paths in it are relative to its folder. */
export function readEntries(path: string, options: ManifestOptions = {}): Entry[] {
  const entries: Entry[] = [];
  const ownTrajectories = new Map<string | undefined, Entry>();
  const isJson = /\.(jsonl?|ndjson)$/i.test(path);

  /** In a long CSV, a trajectory's claim stands on any of its rows, or on all. */
  function addOwn(entry: Entry): void {
    const known = ownTrajectories.get(entry.trajectory);
    if (!known || (entry.claim && !known.claim)) ownTrajectories.set(entry.trajectory, entry);
    else if (entry.claim && JSON.stringify(entry.claim) !== JSON.stringify(known.claim)) {
      const advice = "Give each trajectory one claim, and tell them apart in a column named trajectory.";
      throw badFile(entry.place, `Its claim differs from that at ${known.place}. ${advice}`);
    }
  }

  let previous = "";
  (isJson ? readLines : readTable)(path, options, (fields, line) => {
    const fileKey = FILE_KEYS.find((key) => key in fields);
    const isOwn = !isJson && fileKey === undefined && options.data === undefined;
    const signature = isOwn ? `${fields.trajectory}\n${CLAIM_KEYS.map((key) => fields[key])}` : `${line}`;
    if (signature === previous) return;
    previous = signature;
    const place = placeOf(path, line);
    const common = { place, trajectory: fields.trajectory?.normalize() || undefined, claim: claimOf(fields, place) };
    if (isOwn) return addOwn({ ...common, file: path });
    // A manifest that was written on Windows should open anywhere.
    const named = fields[fileKey ?? ""]?.replaceAll("\\", "/");
    const file = named ? (isAbsolute(named) ? named : join(dirname(path), named)) : options.data;
    if (file === undefined) throw badFile(place, "It names no file. Give one under `file`.");
    const [start, end] = [stepOf(fields, "start", place), stepOf(fields, "end", place)];
    entries.push({ ...common, file, start, end, label: fields.label || undefined });
  });
  if (entries.length + ownTrajectories.size === 0) throw badFile(placeOf(path), "It is empty.");
  return [...entries, ...ownTrajectories.values()];
}
