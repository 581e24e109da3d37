/** What the columns of a manifest or of an annotation tool's table mean. */
import { CLAIM_KINDS } from "../../gltl/claim.ts";
import { show } from "../../text.ts";
import { fold } from "../cells.ts";
import { findTrajectory } from "../columns.ts";
import { badFile } from "../files.ts";
import { unitOf } from "../stamps.ts";
import { isElanTime, type ToolRole, toolRoles } from "./tools.ts";

/** By their names in lower case, with single spaces between words. */
const NAMED = {
  file: /^(file|path|file ?name|file ?path|folder|frames)$/,
  // What was annotated, which may be a video beside the recording.
  media: /^(media file( name| path)?|begin (file|path))$/,
  annotations: /^(annotations|annotation file|label file)$/,
  claim: /^claim$/,
  formula: /^formula$/,
  weight: /^(claim )?weights?$/,
  label: /^labels?$/,
  tier: /^tier( name)?$/,
  status: /^(status|behaviou?r type)$/,
  guess: /^guess$/,
  answered: /^answered$/,
  video: /^video( file)?$/,
};
/** These give the label only in a table that has no claims and no column "label". Best first. */
const LABELS = [
  "behavior",
  "behaviour",
  "annotation",
  "names",
  "activity",
  "trial type",
  "class",
  "event",
  "state",
  "species",
  "text",
];

const EDGES = {
  start: /^(start|begin|beginning|onset|from|[tx]min)(time|row)?$/,
  end: /^(end|stop|finish|offset|to|until|[tx]max)(time|row)?$/,
  duration: /^(duration|dur)$/,
};
const ROW_WORDS = /^(rows?|frames?|samples?|steps?|index|idx)$/;
const TIME_WORDS = /^(time|timestamp|datetime|date|t|at|in|hh|mm)$/;
const LOOKALIKE = /^(start|begin|onset|end|stop|finish|offset|weight)(s|ed|ing)?$/;

type Edge = keyof typeof EDGES | "moment";
/** A "bare" bound, such as "start", does not say whether it counts rows or seconds. */
export type Role =
  keyof typeof NAMED | (typeof CLAIM_KINDS)[number] | ToolRole | "trajectory" | `${Edge} ${"row" | "time" | "bare"}`;
export type Roles = ReadonlyMap<Role, number>;

export const CLAIM_ROLES: readonly Role[] = [...CLAIM_KINDS, "claim", "formula"];

function wordsIn(column: string): string[] {
  return fold(column.replace(/(\p{Ll})(\p{Lu}\p{Ll})/gu, "$1 $2")).match(/[\p{L}\p{N}]+/gu) ?? [];
}

function boundOf(words: readonly string[]): Role | undefined {
  const edges = Object.entries(EDGES) as [Edge, RegExp][];
  const edge = edges.find(([, pattern]) => words.some((word) => pattern.test(word)));
  const own = words.find((word) => edge?.[1].test(word)) ?? "";
  const rest = words.filter((word) => word !== own);
  const isTime = (word: string): boolean => TIME_WORDS.test(word) || unitOf(word) !== undefined;
  if (words.length === 0 || !rest.every((word) => ROW_WORDS.test(word) || isTime(word))) return undefined;
  const isRow = own.endsWith("row") || rest.some((word) => ROW_WORDS.test(word));
  const isTimed = rest.length > 0 || /time$|^onset$|^offset$|^[tx]m/.test(own);
  if (!edge && !/^(time|timestamp|t|seconds|row|frame|sample|step)$/.test(words[0])) return undefined;
  return `${edge?.[0] ?? "moment"} ${isRow ? "row" : isTimed ? "time" : "bare"}`;
}

function roleOf(column: string): Role | undefined {
  if (column.length > 64) return undefined;
  const words = wordsIn(column);
  const name = words.join(" ");
  const named = (Object.keys(NAMED) as (keyof typeof NAMED)[]).find((role) => NAMED[role].test(name));
  return named ?? CLAIM_KINDS.find((kind) => kind === name) ?? boundOf(words);
}

/** Whether a cell marks its row as a header. */
export function isKey(cell: string): boolean {
  return (
    !/[,;\t|]/.test(cell) &&
    (roleOf(cell) !== undefined || findTrajectory([cell]) === 0 || LABELS.includes(fold(cell)) || isElanTime(cell))
  );
}

export function hasEdge(roles: Roles, edge: Edge): boolean {
  return [...roles.keys()].some((role) => role.startsWith(`${edge} `));
}

/** BORIS, Raven and ELAN count time from the start of what was annotated. */
export function isFromTool(columns: readonly string[]): boolean {
  return columns.some(
    (column) => isElanTime(column) || /^(observation id|media file|selection$|begin time \W)/.test(fold(column)),
  );
}

/** For each role, the index of its column. Other columns are the user's own notes. */
export function rolesOf(
  place: string,
  columns: readonly string[],
  { trajectory, labels, ignore = [] }: { trajectory?: string; labels?: string; ignore?: readonly string[] },
): Roles {
  const names = columns.map((column) => wordsIn(column).join(" "));
  const indexOf = (name?: string): number => (name === undefined ? -1 : columns.map(fold).indexOf(fold(name)));
  const id = trajectory === undefined ? findTrajectory(columns) : indexOf(trajectory);
  const [own, isTool] = [toolRoles(columns), isFromTool(columns)];
  const roles = new Map<Role, number>(own);
  if (id >= 0) roles.set("trajectory", id);
  if (ignore.some((name) => indexOf(name) === roles.get("shift"))) roles.delete("shift");
  for (const [i, column] of columns.entries()) {
    const role = i === id ? undefined : isTool && names[i] === "subject" ? "tier" : roleOf(column);
    if (own && (role?.includes(" ") || (role === "file" && own.has("media")))) continue;
    const rival = role && roles.get(role);
    if (role && rival === undefined) roles.set(role, i);
    // A file may well have a name and a path.
    else if (role && !isTool && !/^(file|moment)/.test(role)) {
      throw badFile(
        place,
        `Columns ${show(columns[rival as number])} and ${show(column)} say the same thing. Remove or rename one.`,
      );
    }
  }
  // The times that `ask` writes are only for the reader, and a spreadsheet may round them.
  if (roles.has("guess") && roles.has("moment row")) roles.delete("moment time");
  const hasClaims = CLAIM_ROLES.some((role) => roles.has(role));
  const label = [
    indexOf(labels),
    roles.get("label") ?? -1,
    ...(hasClaims ? [] : LABELS.map((name) => names.indexOf(name))),
  ].find((i) => i >= 0);
  if (label !== undefined) roles.set("label", label);
  return roles;
}

/** Refuses a column that looks like a start, an end or a weight, unless that is read from it or from another. */
export function checkNoneIgnored(
  place: string,
  columns: readonly string[],
  roles: Roles,
  ignore: readonly string[] = [],
): void {
  const read = new Set(roles.values());
  for (const [i, column] of columns.entries()) {
    const word = wordsIn(column).find((candidate) => LOOKALIKE.test(candidate));
    if (!word || read.has(i) || isFromTool(columns) || ignore.map(fold).includes(fold(column))) continue;
    const cause = `Column ${show(column)} looks like a start, an end or a weight, in a form that is not known.`;
    throw badFile(
      place,
      cause,
      "Rename it to start_row, end_row, start_time, end_time or weight, or list it in `ignore`.",
    );
  }
}
