// Learns one game in a fresh process, so that its time includes warming up and its peak memory is its own.
import { type GameName, type Grid, imitate } from "tempograd/lpp";
import { secondsPerCall } from "../timing.ts";
import { DEMONSTRATIONS, generatedLevels, levelsOf } from "./trials.ts";

export interface Speed {
  seconds: number;
  /** With the threads that compile and collect garbage. */
  cpuSeconds: number;
  megabytes: number;
  /** The mean over the demonstrated grids, each brought to 20 × 20. */
  actSeconds: number;
}

const SIDE = 20;

/** Cuts a grid down, or repeats its top row and left column. */
function resized(grid: Grid): Grid {
  const sized = <T>(items: T[]): T[] =>
    Array.from({ length: SIDE }, (_, i) => items[Math.max(0, i + items.length - SIDE)]);
  return sized(grid).map(sized);
}

const [name, count, programs, folder] = process.argv.slice(2);
const { demonstrations } =
  +count === DEMONSTRATIONS ? levelsOf(name as GameName, folder, 0) : generatedLevels(name as GameName, 0, 0, +count);
const [start, before] = [performance.now(), process.cpuUsage()];
const policy = await imitate(demonstrations, { seed: 1, programs: Number(programs) });
const [seconds, { user, system }] = [(performance.now() - start) / 1000, process.cpuUsage(before)];
const megabytes = process.resourceUsage().maxRSS / 1024;
const grids = demonstrations
  .flatMap((steps) => [steps[0], steps[steps.length - 1]])
  .map(({ grid }) => resized(grid as Grid));
const actSeconds = secondsPerCall(() => grids.map((grid) => policy.act(grid)), 0.05) / grids.length;
console.log(JSON.stringify({ seconds, cpuSeconds: (user + system) / 1e6, megabytes, actSeconds } satisfies Speed));
