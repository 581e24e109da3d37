// Reads the levels and recorded cases of Silver et al.'s five games from a folder. They are not part of this project.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Demonstration, evaluateProgram, type GameName, type Grid, games } from "tempograd/lpp";

type Legend = Record<string, string>;

export interface Levels {
  demonstrations: Demonstration[];
  tests: Grid[];
}

export const PUBLISHED: readonly GameName[] = [
  "nim",
  "checkmate-tactic",
  "chase",
  "stop-the-fall",
  "reach-for-the-star",
];

function read<T>(folder: string, name: string): T {
  return JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8"));
}

function decode(rows: string[], legend: Legend): Grid {
  return rows.map((row) => [...row].map((character) => legend[character]));
}

export function readLevels(folder: string, name: GameName): Levels {
  const { legend, demos, levels, test } = read<{
    legend: Legend;
    demos: { steps: { grid: string[]; action: number[] }[] }[];
    levels: { grid: string[] }[];
    test: number[];
  }>(folder, name);
  return {
    demonstrations: demos.map(({ steps }) => steps.map(({ grid, action }) => ({ grid: decode(grid, legend), action }))),
    tests: test.map((level) => decode(levels[level].grid, legend)),
  };
}

/** For each kind of recorded case, whether we agree with each record. */
export function compareRecords(folder: string): Record<string, boolean[]> {
  const transitions = PUBLISHED.flatMap((name) => {
    const { legend, records } = read<{
      legend: Legend;
      records: { grid: string[]; action: number[]; next: string[]; outcome: string }[];
    }>(folder, `${name}.transitions`);
    return records.map(({ grid, action, next, outcome }) =>
      isDeepStrictEqual(games[name].step(decode(grid, legend), action), { grid: decode(next, legend), outcome }),
    );
  });
  const clicks = PUBLISHED.flatMap((name) =>
    readLevels(folder, name)
      .demonstrations.flat()
      .map(({ grid, action }) => isDeepStrictEqual(games[name].expert(grid), action)),
  );
  const { legends, cases } = read<{
    legends: Record<string, Legend>;
    cases: { game: string; program: string; grid: string[]; action: number[]; result: boolean }[];
  }>(folder, "dsl-cases");
  const programs = cases.map(
    ({ game, program, grid, action, result }) =>
      evaluateProgram(program, decode(grid, legends[game]), action) === result,
  );
  return { transitions, "expert clicks": clicks, "DSL cases": programs };
}
