// Sokoban with one box in an open room. A click on a cell beside the player steps there, and pushes the box.
import { at, paint, plus } from "../../../src/lpp/games/board.ts";
import { locate } from "../../../src/lpp/games/game.ts";
import { type Cell, find, type ReadonlyGrid } from "../../../src/lpp/language/grid.ts";
import { defineTrial, firstStep, isBeside, room, scatter, type Trial } from "./trial.ts";

const FLOOR = ["empty", "goal"];

function pieceOf(grid: ReadonlyGrid, value: string): Cell {
  return find(grid, "player_on_goal") ?? locate(grid, value);
}

export const sokoban: Trial = defineTrial(50, {
  values: ["empty", "wall", "player", "box", "goal", "player_on_goal"],
  click(grid, row, col) {
    const [player, goal] = [pieceOf(grid, "player"), pieceOf(grid, "goal")];
    if (!isBeside(player, [row, col]) || grid[row][col] === "wall") return "ongoing";
    if (grid[row][col] === "box") {
      const beyond: Cell = [2 * row - player[0], 2 * col - player[1]];
      if (!FLOOR.includes(at(grid, beyond) ?? "")) return "ongoing";
      paint(grid, beyond, 1, 1, "box");
    }
    paint(grid, player, 1, 1, `${player}` === `${goal}` ? "goal" : "empty");
    grid[row][col] = grid[row][col] === "goal" ? "player_on_goal" : "player";
    return at(grid, goal) === "box" ? "win" : "ongoing";
  },
  // Pushes the box to the goal's column and then to its row, and walks round it by a shortest path.
  expert(grid) {
    const [player, box, goal] = [pieceOf(grid, "player"), locate(grid, "box"), pieceOf(grid, "goal")];
    const behind = plus(box, box[1] === goal[1] ? [Math.sign(box[0] - goal[0]), 0] : [0, Math.sign(box[1] - goal[1])]);
    if (`${player}` === `${behind}`) return box;
    return firstStep(grid, player, (cell) => `${cell}` === `${behind}`, FLOOR) ?? box;
  },
  draw(random, large) {
    const grid = room(random, large);
    grid[random.between(2, grid.length - 3)][random.between(2, grid[0].length - 3)] = "box";
    return scatter(grid, ["player", "goal"], random);
  },
});
