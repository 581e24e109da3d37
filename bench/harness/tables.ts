import { drawChart } from "../../src/report/chart.ts";
import type { Team } from "./contestants.ts";
import type { Result } from "./race.ts";

export interface Row {
  name: string;
  /** Ours first. */
  results: Result[];
}

const RIVALS = { python: "JAX or PyTorch", javascript: "JavaScript peer" } as const;
const RIVAL_TEAMS = Object.keys(RIVALS) as (keyof typeof RIVALS)[];

export function showSeconds(seconds: number): string {
  const [unit, size] = (
    [
      ["s", 1],
      ["ms", 1e-3],
      ["µs", 1e-6],
    ] as const
  ).find(([, one]) => seconds >= one) ?? ["ns", 1e-9];
  return `${+(seconds / size).toPrecision(3)} ${unit}`;
}

export function showBytes(bytes: number): string {
  return `${Math.round(bytes / 1e6)} MB`;
}

export function showRatio(ratio: number | undefined): string {
  return ratio === undefined ? "" : `${+ratio.toPrecision(ratio < 100 ? 2 : 3)}×`;
}

/** A Markdown table, aligned for a terminal. */
export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = header.map((title, i) => Math.max(title.length, ...rows.map((row) => row[i].length)));
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell, i) => cell.padEnd(widths[i])).join(" | ")} |`;
  return [header, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}

/** How many times faster one of our contestants is than the team's fastest. */
function lead({ results }: Row, team: Team, ours = results[0].contestant): number | undefined {
  const times = results.filter((result) => result.team === team).map(({ seconds }) => seconds);
  const own = results.find(({ contestant }) => contestant === ours);
  return own && times.length ? Math.min(...times) / own.seconds : undefined;
}

export function raceTable(rows: readonly Row[]): string {
  const names = [...new Set(rows.flatMap(({ results }) => results.map(({ contestant }) => contestant)))];
  const resultsOf = (name: string): Result[] =>
    rows.flatMap(({ results }) => results.filter(({ contestant }) => contestant === name));
  const ours = names.filter((name) => resultsOf(name)[0].team === "ours");
  const duels = RIVAL_TEAMS.flatMap((team) => ours.map((name) => [team, name] as const)).filter((duel) =>
    rows.some((row) => lead(row, ...duel)),
  );
  const time = (result?: Result): string =>
    result ? `${showSeconds(result.seconds)} ±${Math.round(50 * result.spread)}%${result.agrees ? "" : " †"}` : "";
  const body = rows.map((row) => [
    row.name,
    ...names.map((name) => time(row.results.find(({ contestant }) => contestant === name))),
    ...duels.map((duel) => showRatio(lead(row, ...duel))),
  ]);
  const footer = (title: string, own: (results: Result[]) => string, ratio?: (leads: number[]) => number): string[] => [
    title,
    ...names.map((name) => own(resultsOf(name))),
    ...duels.map((duel) => showRatio(ratio?.(rows.flatMap((row) => lead(row, ...duel) ?? [])))),
  ];
  const geometricMean = (leads: number[]): number => leads.reduce((product, x) => product * x ** (1 / leads.length), 1);
  const summary = [
    footer("geometric mean", () => "", geometricMean),
    footer(
      "worst",
      () => "",
      (leads) => Math.min(...leads),
    ),
    footer("first call", (results) => showSeconds(results[0].firstSeconds)),
    footer("peak memory", (results) => showBytes(Math.max(...results.map(({ peakBytes }) => peakBytes)))),
  ];
  const note = rows.some(({ results }) => results.some(({ agrees }) => !agrees))
    ? "\n\n† Its values differ from ours."
    : "";
  const leads = duels.map(([team, name]) => `${name.replace(/^tempograd/, "lead")} on ${RIVALS[team]}`);
  return table(["", ...names, ...leads], [...body, ...summary]) + note;
}

export function racePlot(title: string, rows: readonly Row[]): string {
  const series = RIVAL_TEAMS.map((team) => ({
    name: `faster ${RIVALS[team]}`,
    style: "dots" as const,
    x: rows.map(({ results }) => results[0].seconds * 1e6),
    y: rows.map((row) => lead(row, team) ?? Number.NaN),
  }));
  return String(
    drawChart({
      title,
      x: { label: "our time, µs", log: true },
      y: { label: "times faster than the peer", log: true },
      series,
    }),
  );
}
