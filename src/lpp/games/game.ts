import { TempogradError, within } from "../../errors.ts";
import { checkInteger } from "../../options.ts";
import { Random } from "../../random.ts";
import { show } from "../../text.ts";
import type { Step } from "../language/demonstrations.ts";
import {
  type Cell,
  type CellInput,
  checkClick,
  checkGrid,
  find,
  type Grid,
  type ReadonlyGrid,
} from "../language/grid.ts";

export type Outcome = "win" | "loss" | "ongoing";

export interface Game {
  /** Every value that a cell can hold. */
  readonly values: readonly string[];
  /** One click and the opponent's whole reply. The grid passed in is not changed. */
  step(grid: ReadonlyGrid, action: CellInput): { grid: Grid; outcome: Outcome };
  /** The click of a player who wins every generated level. */
  expert(grid: ReadonlyGrid): Cell;
  /** A starting grid; the same one for the same seed. */
  level(seed: number): Grid;
}

export interface Episode {
  /** Each click, with the grid before it: a demonstration, if the player was an expert. */
  steps: { grid: Grid; action: Cell }[];
  /** The grid after the last click. */
  grid: Grid;
  /** "ongoing" if the clicks ran out. */
  outcome: Outcome;
}

export const CLICK_LIMIT = 60;

/** Plays from `level` until the game ends or `limit` clicks are spent. */
export function play(
  game: Pick<Game, "step">,
  player: { act(grid: Grid): CellInput },
  level: ReadonlyGrid,
  limit: number = CLICK_LIMIT,
): Episode {
  checkInteger("limit", limit);
  checkGrid(level);
  const episode: Episode = { steps: [], grid: level.map((row) => [...row]), outcome: "ongoing" };
  while (episode.outcome === "ongoing" && episode.steps.length < limit) {
    const before = episode.grid;
    const action = within(`step ${episode.steps.length}`, () => checkClick(before, player.act(before)));
    episode.steps.push({ grid: before, action });
    ({ grid: episode.grid, outcome: episode.outcome } = game.step(before, action));
  }
  return episode;
}

/** The expert's winning clicks on a level. */
export function demonstrate(game: Pick<Game, "step" | "expert">, level: ReadonlyGrid, limit = 1000): Step[] {
  const { steps, outcome } = play(game, { act: (grid) => game.expert(grid) }, level, limit);
  if (outcome === "win") return steps;
  throw new TempogradError("bad-value", `The expert did not win this level in ${steps.length} clicks; choose another.`);
}

/** What is particular to a built-in game. */
export interface Rules {
  values: readonly string[];
  /** Changes `grid` in place. */
  click(grid: Grid, row: number, col: number): Outcome;
  expert(grid: ReadonlyGrid): Cell;
  /** A level, which is drawn again unless the expert wins it within the click limit. */
  draw(random: Random): Grid;
}

export function defineGame({ values, click, expert, draw }: Rules): Game {
  const game: Game = {
    values,
    step(before, action) {
      const cell = checkClick(before, action);
      const grid = before.map((row) => [...row]);
      return { grid, outcome: click(grid, ...cell) };
    },
    expert(grid) {
      checkGrid(grid);
      return expert(grid);
    },
    level(seed) {
      const random = new Random(seed);
      for (;;) {
        const level = draw(random);
        if (play(game, { act: expert }, level).outcome === "win") return level;
      }
    },
  };
  return game;
}

/** The first cell with a value that the rules rely on. */
export function locate(grid: ReadonlyGrid, value: string): Cell {
  const cell = find(grid, value);
  if (cell) return cell;
  throw new TempogradError("bad-value", `This game needs a cell that holds ${show(value)}, and the grid has none.`);
}
