import { chase } from "./chase.ts";
import { checkmateTactic } from "./checkmate-tactic.ts";
import { fenceIn } from "./fence-in.ts";
import { nim } from "./nim.ts";
import { reachForTheStar } from "./reach-for-the-star.ts";
import { stopTheFall } from "./stop-the-fall.ts";

export const games = {
  nim,
  "checkmate-tactic": checkmateTactic,
  chase,
  "stop-the-fall": stopTheFall,
  "reach-for-the-star": reachForTheStar,
  "fence-in": fenceIn,
} as const;

export type GameName = keyof typeof games;
