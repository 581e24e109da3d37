/** From the rows of a manifest, or of an annotation tool's table, to entries. */
import { CLAIM_KINDS, type Claim } from "../../gltl/claim.ts";
import { show, suggest } from "../../text.ts";
import { fold, MISSING, NUMBER, type NumberReader } from "../cells.ts";
import { badFile } from "../files.ts";
import { isStamp, stampReader, unitOf } from "../stamps.ts";
import { textOf } from "../table.ts";
import { checkNoTimecode, type Entry, type Extent, type Stamp } from "./entry.ts";
import { hasEdge, isFromTool, type Role, type Roles } from "./roles.ts";

/** An entry whose files are still as the table names them. */
export interface Listed extends Entry {
  readonly media?: string;
  /** Where times run on from one file of media to the next: the observation that those files make up. */
  readonly observation?: string;
  readonly annotations?: string;
  readonly status?: string;
}

export interface Header {
  readonly columns: readonly string[];
  readonly roles: Roles;
  readonly numbers: NumberReader;
  /** Whether "start" and "end" are times, as they must be if any is no whole number. */
  readonly areTimes: boolean;
}

/** "1.000" may be a thousand. */
const WHOLE = /^(?!\d{1,3}[.,]\d{3}$)\d+([.,]\d*)?(e\+?\d+)?$/i;

/** Decides what bare bounds count. Only "start" and "end" are known to count rows. */
export function areBoundsTimes(
  place: string,
  columns: readonly string[],
  roles: Roles,
  rows: readonly (readonly string[])[],
): boolean {
  const bare = (["start bare", "end bare", "duration bare"] as const).flatMap((role) => roles.get(role) ?? []);
  const cells = rows.flatMap((row) => bare.map((column) => row[column].trim()));
  const isFraction = (cell: string): boolean => NUMBER.test(cell) && !Number.isInteger(Number(cell.replace(",", ".")));
  if (cells.some((cell) => isStamp(cell) || isFraction(cell)) || isFromTool(columns)) return true;
  const isTimed = roles.has("start time") && !roles.has("start bare") && !roles.has("start row");
  const odd = bare.find((column) => !/^(start|end|duration|dur)$/.test(fold(columns[column])));
  if (isTimed || odd === undefined) return isTimed;
  throw badFile(
    place,
    `Column ${show(columns[odd])} could count rows or seconds. Name the two start_row and end_row, or start_time and end_time.`,
  );
}

/** A claim is written as a formula under its kind, or as `claim` (the kind) and `formula`. */
function claimsOf(field: (role: Role) => string, place: string): Claim[] {
  const claims = CLAIM_KINDS.filter(field).map((kind) => ({ [kind]: field(kind) }) as Claim);
  if (field("claim") || (field("formula") && claims.length === 0)) {
    const [, kind, rest] = /^([^:]*):?(.*)$/s.exec(field("claim")) as string[];
    const formula = rest.trim() || field("formula");
    if (!(CLAIM_KINDS as readonly string[]).includes(fold(kind)) || !formula) {
      const wanted = "There is no default kind of claim. Put each formula in a column named for its kind";
      throw badFile(place, `${wanted}. ${suggest(kind, CLAIM_KINDS)}`);
    }
    claims.push({ [fold(kind)]: formula } as Claim);
  }
  return claims;
}

class RowReader {
  readonly #header: Header;
  readonly #cells: readonly string[];
  readonly #place: string;
  readonly #line: number;

  constructor(header: Header, cells: readonly string[], place: string, line: number) {
    [this.#header, this.#cells, this.#place, this.#line] = [header, cells, place, line];
  }

  field = (role: Role): string => textOf(this.#cells[this.#header.roles.get(role) ?? -1] ?? "");

  #nameOf(role: Role): string {
    return this.#header.columns[this.#header.roles.get(role) as number];
  }

  #refuse(role: Role, wanted: string): never {
    throw badFile(this.#place, `Column ${show(this.#nameOf(role))} is ${show(this.field(role))}. Give ${wanted}.`);
  }

  /** The role that gives an edge in this kind of measure, if this row fills it in. */
  #find(edge: "start" | "end" | "duration" | "moment", kind: "row" | "time"): Role | undefined {
    const takesBare = this.#header.areTimes === (kind === "time");
    const roles: Role[] = takesBare ? [`${edge} ${kind}`, `${edge} bare`] : [`${edge} ${kind}`];
    const role = roles.find((candidate) => this.field(candidate));
    // BORIS writes NA for the end of a point, but a start that is not known must not pass for the recording's.
    return role && edge !== "start" && MISSING.test(this.field(role)) ? undefined : role;
  }

  #row(role?: Role): number | undefined {
    if (!role) return undefined;
    const row = Number(this.field(role).replace(",", "."));
    if (WHOLE.test(this.field(role)) && Number.isInteger(row)) return row;
    return this.#refuse(role, "a whole number of rows, counted from 0, with no separators");
  }

  #time(role?: Role): Stamp | undefined {
    if (!role) return undefined;
    const text = this.field(role);
    checkNoTimecode(text, this.#place);
    if (isStamp(text)) return { text };
    const [value, unit] = [this.#header.numbers.read(text, this.#line), unitOf(this.#nameOf(role))];
    if (value === undefined || Number.isNaN(value)) this.#refuse(role, "a time, such as 12.5 or 0:00:12.5");
    return { text, value: value * (unit ?? 1), hasUnit: unit !== undefined };
  }

  weight(): number | undefined {
    if (!this.field("weight")) return undefined;
    const weight = this.#header.numbers.read(this.field("weight"), this.#line) as number;
    return weight > 0 ? weight : this.#refuse("weight", "a positive number");
  }

  /** A label's time or row with no end is a moment. A claim's is a note, such as the hour of the recording. */
  extent(isLabel: boolean): Extent | undefined {
    const { roles, columns } = this.#header;
    const isMoment = isLabel && !hasEdge(roles, "start") && !hasEdge(roles, "end");
    const edge = isMoment ? "moment" : "start";
    const first = this.#row(this.#find(edge, "row"));
    const length = first === undefined ? undefined : this.#row(this.#find("duration", "row"));
    const last = this.#row(this.#find("end", "row")) ?? (length === undefined ? undefined : (first as number) + length);
    let [start, end] = [this.#time(this.#find(edge, "time")), this.#time(this.#find("end", "time"))];
    const lasting = start && !end ? this.#time(this.#find("duration", "time")) : undefined;
    let duration = lasting && (lasting.value ?? stampReader("dmy", true)(lasting.text));
    if (this.field("fileOffset") && start?.value !== undefined && end?.value !== undefined) {
      [start, end, duration] = [this.#time("fileOffset"), undefined, end.value - start.value];
    }
    const hasEnds = hasEdge(roles, "end") || hasEdge(roles, "duration");
    if (isLabel && (isMoment || hasEnds || /^onset/.test(fold(this.#nameOf("start time") ?? "")))) duration ??= 0;
    if (isLabel && end && !start && hasEdge(roles, "start"))
      throw badFile(this.#place, "It has an end and no start. Fill that in.");
    const rows =
      first === undefined && last === undefined
        ? undefined
        : ([first, last ?? (isMoment ? first : undefined)] as const);
    const times = start || end ? ([start, end] as const) : undefined;
    if (!rows && !times) return undefined;
    const isBare = rows && roles.has("end bare");
    return { rows, times, isBare, duration: end ? undefined : duration, isElapsed: isFromTool(columns) };
  }
}

/** An entry for each claim of a row, or one for the row if it has none. */
export function readRow(header: Header, cells: readonly string[], place: string, line: number): Listed[] {
  const row = new RowReader(header, cells, place, line);
  const { field } = row;
  const claims = claimsOf(field, place);
  const label = header.roles.has("label") ? field("label") : undefined;
  const [extent, weight] = [row.extent(claims.length === 0), row.weight()];
  if (claims.length === 0 && (weight ?? 1) !== 1)
    throw badFile(place, "It has a weight and no claim. Only claims take weights.");
  const isTimed = hasEdge(header.roles, "moment") || header.roles.has("start time");
  if (label && claims.length === 0 && !extent && isTimed)
    throw badFile(place, "It has a label and no time. Fill that in.");
  if (Number(field("shift").replace(",", "."))) {
    const advice =
      "If its times count from the recording's start as they stand, list that column in `ignore`. Otherwise export them with no offset.";
    throw badFile(place, `Its "Time offset (s)" is ${field("shift")}.`, advice);
  }
  const isRunning = header.columns.some((column) => /^(observation id|total length|selection)$/i.test(column));
  const entry = {
    ...{ place, extent, weight, label },
    file: field("file") || undefined,
    // A live observation has no media, and may be named after its recording.
    media: (MISSING.test(field("media")) ? field("observation") : field("media")) || undefined,
    observation: isRunning && !header.roles.has("fileOffset") ? field("observation") : undefined,
    annotations: field("annotations") || undefined,
    trajectory: field("trajectory").normalize() || undefined,
    tier: header.roles.has("tier") ? field("tier") : undefined,
    status: fold(field("status")),
    isAnswer: header.roles.has("guess") || header.roles.has("answered"),
    video: field("video") || undefined,
  };
  return claims.length > 0 ? claims.map((claim) => ({ ...entry, claim })) : [entry];
}

/** BORIS's table of events has a row for each start and for each stop. */
export function pairEvents(entries: readonly Listed[]): Listed[] {
  const open = new Map<string, Listed>();
  const paired = entries.flatMap((entry): Listed[] => {
    const { status, extent, place, label } = entry;
    if (extent?.duration !== 0 || (status !== "start" && status !== "stop")) return [entry];
    const key = JSON.stringify([entry.observation, entry.tier, label]);
    const started = open.get(key);
    if (status === "start" ? started : !started) {
      throw badFile(place, `${show(label)} ${status}s, but has ${started ? "started already" : "not started"}.`);
    }
    if (!started) open.set(key, entry);
    else open.delete(key);
    return started
      ? [
          {
            ...started,
            extent: { times: [started.extent?.times?.[0], extent.times?.[0]], isElapsed: extent.isElapsed },
          },
        ]
      : [];
  });
  for (const { place, label } of open.values()) throw badFile(place, `${show(label)} starts, and never stops.`);
  return paired;
}
