export { TempogradError } from "../errors.ts";
export type { Demonstration, Place, Step } from "./demonstrations.ts";
export { type Condition, type Offset, type Program, parseProgram, printProgram, type Value } from "./dsl.ts";
export { demonstrate, type Episode, type Game, type Outcome, play } from "./games/game.ts";
export { type GameName, games } from "./games/index.ts";
export type { Cell, Grid, ReadonlyGrid } from "./grid.ts";
export { type ImitateOptions, type ImitateProgress, imitate } from "./imitate.ts";
export { evaluateProgram } from "./interpreter.ts";
export { loadPolicy, type Particle, type Policy, type Test } from "./policy.ts";
