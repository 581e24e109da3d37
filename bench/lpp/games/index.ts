import { connectFour } from "./connect-four.ts";
import { catchTheBall, chores, keyAndDoor } from "./errands.ts";
import { crossing, mines } from "./hazards.ts";
import { draughts, ghost, reversi } from "./held-back.ts";
import { sokoban } from "./sokoban.ts";
import type { Trial } from "./trial.ts";

export const TRIALS: Record<string, Trial> = {
  "connect-four": connectFour(false),
  "connect-four-blocking": connectFour(true),
  sokoban,
  "key-and-door": keyAndDoor,
  catch: catchTheBall,
  chores,
  reversi,
  draughts,
  ghost,
  mines,
  crossing,
};
