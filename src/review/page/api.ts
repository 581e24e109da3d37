import type { Timeline } from "../../report/timeline/data.ts";
import type { Details, Outline, Results, Saved, Status } from "../protocol.ts";

interface Queries {
  outline: Outline;
  status: Status;
  results: Results;
  details: Details;
  timeline: Timeline;
}

interface Commands {
  label: Saved;
  save: string;
  undo: null;
  ask: null;
  train: null;
  stop: null;
}

/** The server was not reached, as opposed to its refusing. */
export class Unreachable extends Error {}

export async function request(name: string, query: Record<string, number> = {}, init?: RequestInit): Promise<Response> {
  const search = new URLSearchParams(Object.entries(query).map(([key, value]) => [key, `${value}`]));
  const response = await fetch(`${name}?${search}`, init).catch(() => undefined);
  if (!response || response.status === 403) {
    throw new Unreachable(
      'The server has stopped. Earlier answers are saved. Run "tempograd review" again, and open the address that it prints.',
    );
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function get<K extends keyof Queries>(name: K, query?: Record<string, number>): Promise<Queries[K]> {
  return (await request(name, query)).json();
}

export async function post<K extends keyof Commands>(name: K, body: object = {}): Promise<Commands[K]> {
  return (await request(name, {}, { method: "POST", body: JSON.stringify(body), keepalive: name === "label" })).json();
}
