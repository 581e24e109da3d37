// What the benchmark and the experiments share: where levels come from, and how a player is judged.
import {
  type Cell,
  type Demonstration,
  demonstrate,
  type Game,
  type GameName,
  type Grid,
  games,
  type Policy,
} from "tempograd/lpp";
import type { Trial } from "./games/trial.ts";
import { type Levels, PUBLISHED, readLevels } from "./levels.ts";

/** Chooses a click on each grid. Networks and bitsets are far quicker on many grids at once. */
export type Player = (grids: Grid[]) => Cell[] | Promise<Cell[]>;
export type Learner = (demonstrations: Demonstration[], seed: number) => Promise<Player>;

export const GAME_NAMES = Object.keys(games) as GameName[];
export const DEMONSTRATIONS = 11;
export const CLICK_LIMIT = 60;
/** Test levels' seeds start here, far above those of any demonstration. */
const UNSEEN = 2_000_000;

/** Each `draw` has its own demonstrations; the test levels are the same. */
export function trialLevels({ small, large, demonstrations }: Trial, tests: number, draw: number): Levels {
  const demonstrationOf = (i: number): Demonstration => demonstrate(small, small.level(draw * demonstrations + i));
  return {
    demonstrations: Array.from({ length: demonstrations }, (_, i) => demonstrationOf(i)),
    tests: Array.from({ length: tests }, (_, i) => large.level(UNSEEN + i)),
  };
}

export function generatedLevels(name: GameName, tests: number, draw = 0, demonstrations = DEMONSTRATIONS): Levels {
  return trialLevels({ small: games[name], large: games[name], demonstrations }, tests, draw);
}

/** The folder's levels, if there is a folder and the game is a published one. */
export function levelsOf(name: GameName, folder: string | undefined, tests: number, draw = 0): Levels {
  return folder && PUBLISHED.includes(name) ? readLevels(folder, name) : generatedLevels(name, tests, draw);
}

export function playerOf(policy: Policy): Player {
  return (grids) => grids.map((grid) => policy.act(grid));
}

/** Plays all the levels in step. Players are deterministic, so a game that repeats a grid is given up. */
export async function countWins(game: Game, player: Player, levels: readonly Grid[]): Promise<number> {
  let wins = 0;
  let running = levels.map((grid) => ({ grid, seen: new Set([String(grid)]) }));
  for (let click = 0; click < CLICK_LIMIT && running.length; click++) {
    const actions = await player(running.map(({ grid }) => grid));
    running = running.flatMap(({ grid: before, seen }, i) => {
      const { grid, outcome } = game.step(before, actions[i]);
      if (outcome === "win") wins++;
      return outcome === "ongoing" && !seen.has(String(grid)) ? [{ grid, seen: seen.add(String(grid)) }] : [];
    });
  }
  return wins;
}
