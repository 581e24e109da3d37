// Small games on which the learner's settings were chosen, beside Connect Four and Sokoban.
import { at, cellsOf, filled, move, paint, plus, SIDES } from "../../../src/lpp/games/board.ts";
import { locate } from "../../../src/lpp/games/game.ts";
import { type Cell, find, type ReadonlyGrid } from "../../../src/lpp/language/grid.ts";
import { defineTrial, firstStep, isBeside, room, scatter, type Trial } from "./trial.ts";

/** Walk among walls to the key, and then to the door. Each step leaves a trail. */
export const keyAndDoor: Trial = defineTrial(11, {
  values: ["empty", "trail", "wall", "player", "key", "door"],
  click(grid, row, col) {
    const [player, value] = [locate(grid, "player"), grid[row][col]];
    if (!isBeside(player, [row, col]) || value === "wall") return "ongoing";
    if (value === "door") return find(grid, "key") ? "loss" : "win";
    move(grid, player, [row, col]);
    paint(grid, player, 1, 1, "trail");
    return "ongoing";
  },
  expert(grid) {
    const end = find(grid, "key") ? "key" : "door";
    return firstStep(grid, locate(grid, "player"), (cell) => at(grid, cell) === end, ["empty", "trail"]) ?? [0, 0];
  },
  draw(random, large) {
    const walls = new Array<string>(large ? 30 : 7).fill("wall");
    return scatter(room(random, large), ["player", "key", "door", ...walls], random);
  },
});

/** Two keys move a paddle, which must be under the ball when it lands. A third waits. */
export const catchTheBall: Trial = defineTrial(5, {
  values: ["empty", "ball", "paddle", "left", "right", "wait"],
  click(grid, row, col) {
    const [paddle, ball] = [locate(grid, "paddle"), locate(grid, "ball")];
    const to = plus(paddle, [0, ["left", "right"].includes(grid[row][col]) ? (grid[row][col] === "left" ? -1 : 1) : 0]);
    if (at(grid, to)) move(grid, paddle, to);
    if (ball[0] + 1 === paddle[0]) return locate(grid, "paddle")[1] === ball[1] ? "win" : "loss";
    move(grid, ball, plus(ball, [1, 0]));
    return "ongoing";
  },
  expert: (grid) =>
    locate(grid, ["left", "wait", "right"][1 + Math.sign(locate(grid, "ball")[1] - locate(grid, "paddle")[1])]),
  draw(random, large) {
    const [rows, cols] = [0, 1].map(() => (large ? random.between(14, 20) : random.between(6, 9)));
    const grid = filled(rows, cols, "empty");
    grid[0][random.below(cols)] = "ball";
    grid[rows - 2][random.below(cols)] = "paddle";
    grid[rows - 1].splice(0, 3, "left", "wait", "right");
    return grid;
  },
});

/** Put out every fire beside a house, then the other fires, and then pull the weeds. The order within each is free. */
export const chores: Trial = defineTrial(20, {
  values: ["empty", "wall", "house", "fire", "weed"],
  click(grid, row, col) {
    if (!urgent(grid).some((cell) => `${cell}` === `${row},${col}`)) return "loss";
    grid[row][col] = "empty";
    return urgent(grid).length ? "ongoing" : "win";
  },
  expert(grid) {
    // A hash of the grid stands for a whim, so that demonstrations can be repeated.
    const whim = cellsOf(grid).reduce((hash, cell) => (31 * hash + (at(grid, cell) ?? "").length) % 1009, 0);
    return urgent(grid)[whim % urgent(grid).length];
  },
  draw(random, large) {
    const things = ["house", "fire", "weed"].flatMap((value) => new Array<string>(large ? 12 : 4).fill(value));
    return scatter(room(random, large), things, random);
  },
});

function urgent(grid: ReadonlyGrid): Cell[] {
  const [fires, weeds] = ["fire", "weed"].map((value) => cellsOf(grid).filter((cell) => at(grid, cell) === value));
  const threats = fires.filter((cell) => SIDES.some((side) => at(grid, plus(cell, side)) === "house"));
  return [threats, fires].find((cells) => cells.length) ?? weeds;
}
