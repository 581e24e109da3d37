/** Serves a review on loopback. No request names a path: a recording is a number, and the page's files are three names. */
import { randomBytes, timingSafeEqual } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { TempogradError } from "../errors.ts";
import { attempt, extensionOf, reasonOf } from "../io/files.ts";
import { checkChoice, checkInteger } from "../options.ts";
import { ASSET_TYPES, loadAssets } from "./assets.ts";
import type { Edit } from "./protocol.ts";
import type { Session } from "./session.ts";

export interface Server {
  readonly address: string;
  close(): Promise<void>;
}

type Fields = Record<string, unknown>;

const LOOPBACK = "127.0.0.1";
const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; media-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};
const VIDEO_TYPES: Record<string, string> = {
  ".mp4": "mp4",
  ".m4v": "mp4",
  ".mov": "mp4",
  ".webm": "webm",
  ".mkv": "webm",
};
const [MOST_BODY, MOST_COLUMNS, MOST_SAMPLES] = [2 ** 24, 2 ** 14, 2 ** 22];

function send(
  response: ServerResponse,
  status: number,
  body: string | Uint8Array,
  type = "text/plain; charset=utf-8",
): void {
  response.writeHead(status, { ...HEADERS, "content-type": type }).end(body);
}

function recordingOf(session: Session, { recording }: Fields): number {
  return checkInteger("recording", recording, 0, session.recordings.length - 1);
}

function spanOf(session: Session, fields: Fields, most = Infinity): { recording: number; start: number; end: number } {
  const recording = recordingOf(session, fields);
  const { rows } = session.recordings[recording];
  const start = checkInteger("start", fields.start, 0, rows - 1);
  return { recording, start, end: checkInteger("end", fields.end, start + 1, Math.min(rows, start + most)) };
}

function namesOf({ names }: Fields): string[] | null | undefined {
  if (names === undefined || names === null || Array.isArray(names)) return names;
  throw new TempogradError("bad-value", "names must be an array, or null.");
}

function editOf(fields: Fields): Edit {
  const isRow = (row: Fields): boolean =>
    typeof row?.file === "string" &&
    typeof row.label === "string" &&
    Object.values(row).every((cell) => typeof cell === "string");
  if ([fields.added, fields.removed].every((rows) => Array.isArray(rows) && rows.every(isRow)))
    return fields as unknown as Edit;
  throw new TempogradError("bad-value", "That is not an edit.");
}

/** Each gives JSON, or samples. */
const ROUTES: Record<string, (session: Session, fields: Fields) => unknown> = {
  "GET outline": (session) => session.outline,
  "GET status": (session) => session.status,
  "GET results": (session) => session.results,
  "GET details": (session, fields) => session.recordings[recordingOf(session, fields)].details,
  "GET timeline": (session, fields) => {
    const { recording, start, end } = spanOf(session, fields);
    const columns = checkInteger("columns", fields.columns, 1, MOST_COLUMNS);
    return session.timeline(recording, start, end, columns, fields.blind === 1);
  },
  "GET sound": (session, fields) => {
    const { recording, start, end } = spanOf(session, fields, MOST_SAMPLES);
    return session.recordings[recording].sound(start, end);
  },
  "POST label": (session, fields) => session.label({ ...spanOf(session, fields), names: namesOf(fields) }),
  "POST undo": (session, fields) => session.undo(editOf(fields)),
  "POST ask": (session) => session.askMore(),
  "POST train": (session) => session.train(),
  "POST stop": (session) => session.stop(),
  "POST save": (session, { what }) => session.save(checkChoice("what", what, ["model", "intervals"])),
};

/** A browser seeks in a video by asking for a range of its bytes. */
async function sendVideo(path: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const type = VIDEO_TYPES[extensionOf(path)];
  if (!type)
    throw new TempogradError(
      "bad-file",
      "The video is of a kind that browsers do not play. Convert it to MP4 or WebM.",
    );
  const { size } = attempt(path, "It cannot be read", () => statSync(path));
  const [range, first, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
  const [start, end] = [Number(first ?? 0), Math.min(size - 1, Number(last || Infinity))];
  if (start > end) return send(response, 416, "The video has no such bytes.");
  response.writeHead(range ? 206 : 200, {
    ...{ ...HEADERS, "content-type": `video/${type}`, "content-length": end - start + 1, "accept-ranges": "bytes" },
    ...(range && { "content-range": `bytes ${start}-${end}/${size}` }),
  });
  await pipeline(createReadStream(path, { start, end }), response);
}

async function bodyOf(request: IncomingMessage): Promise<Fields> {
  const body = Number(request.headers["content-length"]) <= MOST_BODY && (await json(request).catch(() => undefined));
  if (typeof body === "object" && body !== null) return body as Fields;
  throw new TempogradError("bad-value", "The request must be a JSON object of at most 16 MB.");
}

/** Another site can reach loopback through the user's browser, but not under our Host and Origin, and not with the token. */
function isOurs({ method, headers: { host = "", origin } }: IncomingMessage, given: string, token: string): boolean {
  // Any port will do, so that an SSH tunnel works.
  const isLocal = /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host);
  const isSameOrigin = origin === `http://${host}` || (origin === undefined && method === "GET");
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return isLocal && isSameOrigin && a.length === b.length && timingSafeEqual(a, b);
}

/** With port 0, the system chooses one. */
export async function serve(session: Session, port = 0): Promise<Server> {
  const [assets, token] = [await loadAssets(), randomBytes(16).toString("hex")];

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, given = "", slash, path, query] = /^\/([^/?]*)(\/?)([^?]*)\??(.*)$/.exec(request.url ?? "") ?? [];
    if (!isOurs(request, given, token)) return send(response, 403, 'Open the address that "tempograd review" printed.');
    if (!slash) return void response.writeHead(308, { ...HEADERS, location: `/${token}/` }).end();
    const [name, isGet] = [path || "index.html", request.method === "GET"];
    if (isGet && assets.has(name)) return send(response, 200, assets.get(name) as Uint8Array, ASSET_TYPES[name]);
    const numbers = Object.fromEntries(Array.from(new URLSearchParams(query), ([key, value]) => [key, Number(value)]));
    const video = isGet && name === "video" && session.recordings[recordingOf(session, numbers)].known.video;
    if (video) return sendVideo(video, request, response);
    const route = ROUTES[`${request.method} ${name}`];
    if (!route) return send(response, 404, "There is no such page.");
    const result = route(session, isGet ? numbers : await bodyOf(request));
    if (result instanceof Float32Array) send(response, 200, new Uint8Array(result.buffer), "application/octet-stream");
    else send(response, 200, JSON.stringify(result ?? null), "application/json");
  }

  const server = createServer((request, response) =>
    respond(request, response).catch((error: Error) => {
      if (response.headersSent) response.destroy();
      else if (error instanceof TempogradError) send(response, 400, error.message);
      else send(response, 500, `This is a fault in tempograd, not in your input. ${error.stack}`);
    }),
  );
  await new Promise<void>((resolve, reject) => {
    const refuse = (error: Error): void =>
      reject(new TempogradError("bad-option", `Port ${port} cannot be used (${reasonOf(error)}). Choose another.`));
    server.once("error", refuse).listen(port, LOOPBACK, resolve);
  });
  return {
    address: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/${token}/`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
