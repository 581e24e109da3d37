/**
 * The columns that BORIS, Raven and ELAN write. Their tables have many others that look like times, some named by the user,
 * so only these are read as such.
 */
import { fold } from "../cells.ts";

export type ToolRole =
  | `${"start" | "end" | "duration" | "moment"} time`
  | "media"
  | "fileOffset"
  | "observation"
  | "shift"
  | "status"
  | "tier";

/** For each role, the names of its column in lower case, best first. */
type Columns = Partial<Record<ToolRole, readonly string[]>>;

const BORIS: Columns = {
  media: ["media file name", "media file path", "media file"],
  observation: ["observation id"],
  shift: ["time offset (s)"],
  status: ["behavior type", "status"],
  tier: ["subject"],
};
const BORIS_AGGREGATED: Columns = {
  ...BORIS,
  "start time": ["start (s)"],
  "end time": ["stop (s)"],
  "duration time": ["duration (s)"],
};
const RAVEN: Columns = {
  "start time": ["begin time (s)"],
  "end time": ["end time (s)"],
  "duration time": ["delta time (s)"],
  media: ["begin file", "begin path"],
  fileOffset: ["file offset (s)", "file offset"],
};
/** ELAN names a time in the user's language, and then its form. The first three count seconds, and the others frames. */
const ELAN_FORMS = ["ss.msec", "hh:mm:ss.ms", "msec", "pal", "pal-50fps", "ntsc"];

function formOf(name: string): string | undefined {
  return ELAN_FORMS.find((form) => name.endsWith(` - ${form}`));
}

export function isElanTime(column: string): boolean {
  return formOf(fold(column)) !== undefined;
}

/** The times come in the order of start, end and duration. */
function elanColumns(names: readonly string[]): Columns {
  const times = [...new Set(names.filter(formOf).map((name) => name.slice(0, name.lastIndexOf(" - "))))];
  const [end, duration] = times[1] === "duration" ? [undefined, times[1]] : times.slice(1);
  const forms = (time?: string): string[] => ELAN_FORMS.map((form) => `${time} - ${form}`);
  return {
    "start time": times[0] === "end time" ? [] : forms(times[0]),
    "end time": forms(end),
    "duration time": forms(duration),
    media: ["file", "file path"],
    tier: ["tier"],
  };
}

function columnsOf(names: readonly string[]): Columns | undefined {
  if (names.some(formOf)) return elanColumns(names);
  if (names.includes("begin time (s)")) return RAVEN;
  if (!names.includes("behavior") || !names.some((name) => /^(observation id|media file)/.test(name))) return undefined;
  if (names.includes("start (s)")) return BORIS_AGGREGATED;
  return names.includes("time") ? { ...BORIS, "moment time": ["time"] } : undefined;
}

/** For each role, the index of its column, if this is the header of one of the tools. */
export function toolRoles(columns: readonly string[]): Map<ToolRole, number> | undefined {
  const names = columns.map(fold);
  const known = columnsOf(names);
  // BORIS puts the user's own variables before its events.
  const roles = (Object.entries(known ?? {}) as [ToolRole, string[]][]).flatMap(([role, choices]) => {
    const name = choices.find((choice) => names.includes(choice));
    return name === undefined ? [] : [[role, names.lastIndexOf(name)] as const];
  });
  return known && new Map(roles);
}
