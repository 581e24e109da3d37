/** Reads what is known about recordings, from any kind of file that says so. */
import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { show, suggest } from "../../text.ts";
import { fold, NumberReader } from "../cells.ts";
import { badFile, extensionOf, isJson, placeOf, readJsonItems, readOpening } from "../files.ts";
import { isFolder, listRecordings, stemOf, TABLE_EXTENSIONS } from "../formats.ts";
import type { ReadOptions } from "../options.ts";
import type { RecordingReader } from "../recordings.ts";
import { openTable, type Table } from "../table.ts";
import { Neighbours } from "./beside.ts";
import type { Entry } from "./entry.ts";
import { isLabelList, readLabelList, readTranscript } from "./plain.ts";
import { CLAIM_ROLES, checkNoneIgnored, hasEdge, isFromTool, isKey, type Roles, rolesOf } from "./roles.ts";
import { areBoundsTimes, type Listed, pairEvents, readRow } from "./rows.ts";
import { readTextGrid } from "./textgrid.ts";

const NO_FILE = 'Give each a path under "file", or name one file for all with `data`.';

export function isManifestName(path: string): boolean {
  const isAnnotation = [...TABLE_EXTENSIONS, ".textgrid", ".lab"].includes(extensionOf(path));
  return isJson(path) || isAnnotation || (existsSync(path) && isFolder(path));
}

/** A long CSV can be its own manifest. A trajectory's claim then stands on any of its rows, or on all. */
function readOwnClaims(table: Table, all: Roles): Entry[] {
  const { path, columns } = table;
  const roles: Roles = new Map([...all].filter(([role]) => role === "trajectory" || CLAIM_ROLES.includes(role)));
  const log = { place: placeOf(path), file: path, isLog: true };
  if (!CLAIM_ROLES.some((role) => roles.has(role))) return [log];
  const header = { columns, roles, numbers: new NumberReader(table), areTimes: false };
  const [claimed, indices] = [new Map<string | undefined, Listed[]>(), [...roles.values()]];
  let [previous, rows]: [string[], number] = [[], 0];
  table.forEach((cells, line) => {
    if (rows++ > 0 && indices.every((i) => cells[i] === previous[i])) return;
    previous = cells;
    const entries = readRow(header, cells, placeOf(path, line), line).filter(({ claim }) => claim);
    if (entries.length === 0) return;
    const known = claimed.get(entries[0].trajectory) ?? entries;
    claimed.set(entries[0].trajectory, known);
    const [before, now] = [known, entries].map((list) => JSON.stringify(list.map(({ claim }) => claim)));
    if (before === now) return;
    const advice = "A manifest needs a column named file, and a log of several recordings one named trajectory.";
    throw badFile(entries[0].place, `Its claim differs from that at ${known[0].place}. ${advice}`);
  });
  if (claimed.size === rows) throw badFile(placeOf(path), "Its rows name no recording.", NO_FILE);
  return [log, ...[...claimed.values()].flat().map((entry) => ({ ...entry, file: path }))];
}

/** ELAN can give each tier a column, and Raven lets the user name the column of labels. */
function withLabelColumn({ path, columns }: Table, roles: Roles, { tier }: ReadOptions): Roles {
  if ([...CLAIM_ROLES, "label", "annotations"].some((role) => roles.has(role as "label"))) return roles;
  const others = columns.filter(
    (name) => name && !isKey(name) && !/^(selection|view|channel|file offset|end (file|path))$|\)$/.test(fold(name)),
  );
  const [only, rival] = tier ? others.filter((name) => tier.map(fold).includes(fold(name))) : others;
  if (only && !rival && roles.has("start time")) return new Map([...roles, ["label", columns.indexOf(only)]]);
  if (!roles.has("start time")) return roles;
  throw badFile(placeOf(path), `It has no column "label". ${suggest("", columns)}`, "Name that column with `labels`.");
}

function readObject(object: unknown, place: string, options: ReadOptions): Listed[] {
  if (typeof object !== "object" || object === null || Array.isArray(object)) {
    throw badFile(place, 'It must be one JSON object, such as {"file": "a.npy", "satisfies": "F a"}.');
  }
  // As in the library's examples, `claims` and `labels` may be lists of objects. Each is a row about the same recording.
  const isList = ([key, value]: [string, unknown]): boolean =>
    /^(claims|labels)$/.test(key) && Array.isArray(value) && value.every((item) => item?.constructor === Object);
  const lists = Object.entries(object).filter(isList);
  const own = Object.fromEntries(Object.entries(object).filter((field) => !isList(field)));
  const [first, ...others] = readFields(own, place, options);
  if (lists.length === 0) return [first, ...others];
  const { file, trajectory, video } = first;
  const listed = lists.flatMap(([key, items]) =>
    (items as object[]).flatMap((item, i) => readFields(item, `${place}, ${key}[${i}]`, options)),
  );
  if (first.extent) throw badFile(place, "It has both a span and a list. Give the span to each item of the list.");
  return [
    ...(first.claim || first.label ? [first, ...others] : []),
    ...listed.map((entry) => ({ ...entry, file, trajectory, video })),
  ];
}

function readFields(object: object, place: string, options: ReadOptions): Listed[] {
  const columns = Object.keys(object);
  const roles = rolesOf(place, columns, options);
  checkNoneIgnored(place, columns, roles, options.ignore);
  const read = new Set(roles.values());
  const cells = Object.values(object).map((value, i) => {
    if (i === roles.get("label") && Array.isArray(value) && value.every((name) => typeof name === "string")) {
      return value.join(" & ") || "-";
    }
    if (typeof (value ?? "") !== "object") return String(value ?? "");
    if ((!read.has(i) && columns[i] !== "claims") || i === roles.get("guess")) return "";
    throw badFile(place, `${show(columns[i])} must be text or a number, not ${show(value)}.`);
  });
  const numbers = new NumberReader({ path: place, delimiter: "," }, ".");
  // One object cannot show whether its neighbours' whole numbers are rows, so here only rows may be bare.
  return readRow({ columns, roles, numbers, areTimes: false }, cells, place, 0);
}

class ManifestReader {
  readonly #reader: RecordingReader;
  readonly #options: ReadOptions;
  readonly #neighbours = new Neighbours();

  constructor(reader: RecordingReader) {
    [this.#reader, this.#options] = [reader, reader.options];
  }

  /** `recording` is the one that the file is known to be about. */
  read(path: string, recording?: string): Entry[] {
    this.#reader.paths.add(path);
    const entries = this.#chooseTiers(path, pairEvents(this.#parse(path, recording !== undefined)));
    if (entries.length === 0) throw badFile(placeOf(path), "It is empty.");
    const isAlone = isAboutOne(path, entries, recording ?? this.#options.data);
    return entries.flatMap(({ annotations, ...listed }) => {
      const entry = { ...listed, video: listed.video && beside(path, listed.video) };
      const found =
        entry.isLog || entry.file === path ? entry : { ...entry, ...this.#sourceOf(entry, path, isAlone, recording) };
      if (annotations === undefined || recording !== undefined) return found;
      const labels = this.read(beside(path, annotations), found.file);
      return [
        ...(found.claim || found.label ? [found] : []),
        ...labels.map((label) => ({ ...label, trajectory: found.trajectory, video: found.video })),
      ];
    });
  }

  readFolder(folder: string): Entry[] {
    const entries = listRecordings(folder).flatMap((file) => {
      const annotation = this.#neighbours.annotationOf(file);
      if (annotation && !isBlank(annotation, this.#options.encoding)) return this.read(annotation, file);
      this.#reader.note(file, "It has no transcript or labels beside it, and is passed over.");
      return [];
    });
    if (entries.length > 0) return entries;
    throw badFile(
      placeOf(folder),
      "It has no recording with a transcript or labels of the same name, such as a.wav and a.txt.",
    );
  }

  #parse(path: string, isBeside: boolean): Listed[] {
    const options = this.#options;
    const [extension, { encoding }] = [extensionOf(path), options];
    if (isJson(path)) return readJsonItems(path).flatMap(({ value, place }) => readObject(value, place, options));
    if (extension === ".textgrid") return readTextGrid(path, encoding);
    if (isLabelList(path, encoding)) return readLabelList(path, encoding);
    const mayBeWords =
      extension === ".lab" || (extension === ".txt" && (isBeside || this.#neighbours.recordingOf(path)));
    if (mayBeWords && !hasHeader(path, encoding)) return readTranscript(path, encoding);
    // The options that describe the recordings need not fit their manifest, whose own names show how it is written.
    const table = openTable(path, { encoding, header: true }, { isKey });
    const [place, { columns }] = [placeOf(path), table];
    const found = rolesOf(place, columns, options);
    if (!isBeside && this.#isLog(table, found)) return readOwnClaims(table, found);
    if (!columns.some(isKey))
      throw badFile(place, `It has no header with names such as "start_time", "end_time" and "label".`);
    const roles = withLabelColumn(table, found, options);
    checkNoneIgnored(place, columns, roles, options.ignore);
    const rows: [string[], number][] = [];
    table.forEach((cells, line) => void rows.push([cells, line]));
    const areTimes = areBoundsTimes(
      place,
      columns,
      roles,
      rows.map(([cells]) => cells),
    );
    const header = { columns, roles, numbers: new NumberReader(table, options.decimal), areTimes };
    const entries = rows.flatMap(([cells, line]) => readRow(header, cells, placeOf(path, line), line));
    header.numbers.finish();
    return entries;
  }

  #isLog({ path, columns }: Table, roles: Roles): boolean {
    const isCalled = (name: string): boolean => columns.map(fold).includes(name);
    const hasSpans =
      isCalled("start") ||
      isCalled("end") ||
      (hasEdge(roles, "start") && (hasEdge(roles, "end") || hasEdge(roles, "duration")));
    const isKnown = columns.every((name) => name === "" || isKey(name));
    const isListing =
      roles.has("file") || roles.has("media") || (isKnown && roles.has("trajectory") && hasEdge(roles, "moment"));
    const isMoments = isKnown && this.#neighbours.recordingOf(path) !== undefined;
    return this.#options.data === undefined && !hasSpans && !isListing && !isMoments;
  }

  #chooseTiers(path: string, entries: readonly Listed[]): Listed[] {
    const tiers = [...new Set(entries.flatMap(({ tier, label }) => (tier !== undefined && label ? fold(tier) : [])))];
    const wanted = this.#options.tier?.map(fold) ?? tiers;
    const isChosen = ({ tier }: Entry): boolean => tier === undefined || wanted.includes(fold(tier));
    if (tiers.length === 0) return [...entries];
    if (this.#options.tier ? entries.some(isChosen) : tiers.length === 1) return entries.filter(isChosen);
    const cause = `It has the tiers or subjects ${tiers.slice(0, 12).map(show).join(", ")}.`;
    throw badFile(placeOf(path), cause, "Name those to read with `tier`.");
  }

  #sourceOf(
    { file, media, trajectory, place }: Listed,
    path: string,
    isAlone: boolean,
    recording?: string,
  ): Pick<Entry, "file" | "trajectory"> {
    if (file !== undefined && recording === undefined) return { file: beside(path, file) };
    const given = recording ?? this.#options.data;
    // `segment` writes "log.csv#take0" under "recording".
    const named = trajectory === undefined ? undefined : findNamed(path, trajectory, given);
    if (named && (recording ?? named.file) === named.file) return named;
    const sharing = (name: string): string | undefined => this.#neighbours.named(path, name);
    const own = given === undefined && trajectory !== undefined && sharing(trajectory);
    if (own) return { file: own, trajectory: undefined };
    const found =
      given ?? (media && sharing(stemOf(media))) ?? (isAlone ? this.#neighbours.recordingOf(path) : undefined);
    if (found) return { file: found };
    if (media && existsSync(media)) return { file: media };
    throw badFile(
      place,
      media ? `No recording beside it is named like ${show(media)}.` : "It names no recording.",
      NO_FILE,
    );
  }
}

/** Whether the entries name at most one recording's media. `given` is the recording that they are said to be about. */
function isAboutOne(path: string, entries: readonly Listed[], given?: string): boolean {
  const firsts = new Map<string | undefined, string | undefined>();
  for (const { observation, media, place } of entries) {
    const key = observation === undefined ? media : `observation ${observation}`;
    if (!firsts.has(key)) firsts.set(key, media);
    if (given !== undefined || firsts.get(key) === media) continue;
    const cause = `Its times run on from ${show(firsts.get(key))} into ${show(media)}.`;
    throw badFile(
      place,
      cause,
      'Join the recordings in that order, and name the whole with `data`; or in Raven add "File Offset".',
    );
  }
  const [media, rival] = new Set(firsts.values());
  if (!rival || given === undefined) return !rival;
  throw badFile(placeOf(path), `It is about both ${show(media)} and ${show(rival)}.`, "Read it without `data`.");
}

/** What a tool exports for a recording in which nothing was marked: no text, or only its header. */
function isBlank(path: string, encoding?: string): boolean {
  const opening = readOpening(path, encoding);
  const [first, second] = opening.trim().split("\n", 2);
  return second === undefined && (first === "" || isFromTool(first.split(/[\t,]/)));
}

/** Tells a table from a transcript, which may well say "start, stop" but hardly with numbers below. */
function hasHeader(path: string, encoding?: string): boolean {
  const opening = readOpening(path, encoding);
  const lines = opening.split("\n", 64);
  return lines.some((line, i) => line.split(/[\t,;]/).filter(isKey).length > 1 && /[\d.]/.test(lines[i + 1]));
}

/** A manifest that was written on Windows should open anywhere. */
function beside(manifest: string, name: string): string {
  const path = name.replaceAll("\\", "/");
  return isAbsolute(path) ? path : join(dirname(manifest), path);
}

/** The file and trajectory in a name such as "log.csv#take0", if that is `given` or exists beside the manifest or here. */
function findNamed(manifest: string, name: string, given?: string): Pick<Entry, "file" | "trajectory"> | undefined {
  const [, part, id] = /^(.*?\.\w+)#(.*)$/s.exec(name) ?? [];
  for (const [written, trajectory] of part ? [[name], [part, id]] : [[name]]) {
    const isGiven = given !== undefined && basename(given) === basename(written.replaceAll("\\", "/"));
    // Beside `given`, a bare name such as "take1" is a trajectory, whatever folders there are.
    const mayBePath = given === undefined || /\.[a-z]\w*$/i.test(written);
    const file = isGiven ? given : mayBePath && [beside(manifest, written), written].find((path) => existsSync(path));
    if (file) return { file, trajectory };
  }
  return undefined;
}

/** The entries of a manifest, of an annotation, or of the annotations in a folder. Paths in them are relative to it. */
export function readEntries(path: string, reader: RecordingReader): Entry[] {
  if (isFolder(path)) return new ManifestReader(reader).readFolder(path);
  if (isManifestName(path)) return new ManifestReader(reader).read(path);
  const forms = "a table, JSON Lines, a TextGrid, Audacity's labels, or a folder of recordings with transcripts";
  throw badFile(placeOf(path), `It is not a manifest, which says what is known about recordings: ${forms}.`);
}
