import type { Episode } from "../lpp/games/game.ts";
import type { Cell, ReadonlyGrid } from "../lpp/language/grid.ts";
import { counted } from "./terminal.ts";

const SPARE_MARKS = "#*+o=%&@123456789";
const PAGE_WIDTH = 100;
const GAP = "   ";

export interface Board {
  readonly grid: ReadonlyGrid;
  /** The cell that is clicked, if any. */
  readonly action?: Cell;
}

/** One character for each value: a dot for "empty", or the first of its letters that is free. */
function marksOf(boards: readonly Board[]): Map<string, string> {
  const marks = new Map<string, string>();
  for (const value of [...new Set(boards.flatMap(({ grid }) => grid.flat()))].sort()) {
    const letters = value === "empty" ? "." : value.replace(/[^!-Z^-~]/g, "");
    const taken = [...marks.values()];
    marks.set(value, [...(letters + letters.toUpperCase() + SPARE_MARKS)].find((mark) => !taken.includes(mark)) ?? "?");
  }
  return marks;
}

/** Grids side by side, as many as fit a line, each with its click in brackets; then the key to their marks. */
export function drawBoards(boards: readonly Board[]): string {
  const marks = marksOf(boards);
  const drawn = boards.map(({ grid, action }, step) => {
    const rows = grid.map((values, row) => {
      const characters = [...` ${values.map((value) => marks.get(value)).join(" ")} `];
      if (action?.[0] === row) [characters[2 * action[1]], characters[2 * action[1] + 2]] = "[]";
      return characters.join("");
    });
    return [(action ? ` ${step + 1}` : " end").padEnd(rows[0].length), ...rows];
  });
  const across = Math.max(1, Math.floor(PAGE_WIDTH / (drawn[0][0].length + GAP.length)));
  const bands = Array.from({ length: Math.ceil(drawn.length / across) }, (_, i) => {
    const band = drawn.slice(i * across, (i + 1) * across);
    const lines = band[0].map((_, line) => band.map((board) => board[line]).join(GAP));
    return lines.map((line) => line.trimEnd()).join("\n");
  });
  return [...bands, [...Array.from(marks, ([value, mark]) => `${mark} ${value}`), "[ ] the click"].join(GAP)].join(
    "\n\n",
  );
}

export function drawEpisode({ steps, grid, outcome }: Episode): string {
  const ending = { win: "Won in", loss: "Lost after", ongoing: "Not finished after" }[outcome];
  return `${drawBoards([...steps, { grid }])}\n\n${ending} ${counted(steps.length, "click")}.`;
}
