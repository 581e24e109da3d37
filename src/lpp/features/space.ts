// Brings together the programs that one run of the learner considers.
import type { Example } from "../language/demonstrations.ts";
import { type Condition, type Program, partsOf, printProgram, type Value } from "../language/dsl.ts";
import type { Arrows } from "../language/symmetry.ts";
import { CROWD_COST, type Extension, extensionFamilies } from "./extensions.ts";
import { type Enumeration, enumerate } from "./grammar.ts";
import type { Composed } from "./miner.ts";
import { survey } from "./pieces.ts";

/**
 * Taken off the −log prior of a program that looks around a value that every grid has once. Without it, three
 * demonstrations of Chase won about a fifth fewer levels.
 */
const PIECE_CREDIT = 2;

function names(node: Program | Condition, values: readonly Value[]): boolean {
  return ("value" in node && values.includes(node.value)) || partsOf(node).some((part) => names(part, values));
}

function keep({ programs, costs, images, arrows }: Enumeration, passes: (program: Program) => boolean): Enumeration {
  const kept = Int32Array.from([...programs.keys()].filter((rank) => passes(programs[rank])));
  const ranks = new Int32Array(programs.length).fill(-1);
  for (let i = 0; i < kept.length; i++) ranks[kept[i]] = i;
  return {
    programs: Array.from(kept, (rank) => programs[rank]),
    costs: Float64Array.from(kept, (rank) => costs[rank]),
    images: images.map((own) => kept.map((rank) => (own[rank] < 0 ? -1 : ranks[own[rank]]))),
    enumerated: kept.length,
    arrows,
  };
}

/** The most probable programs for these demonstrations, and the arrow keys that turn with them. */
export function programsFor(
  examples: readonly Example[],
  values: readonly string[],
  count: number,
  extensions: readonly Extension[],
): { enumeration: Enumeration; arrows: Arrows } {
  const seen = survey(values, examples);
  const keys = Object.values(seen.arrows);
  const all = enumerate(values, count, seen.arrows, extensionFamilies(values, seen, extensions));
  // Where an arrow key happens to be says nothing about the play, so only a click on one is tested.
  const isUseful = (program: Program): boolean =>
    (program.form === "at_action_cell" && program.condition.form === "cell_is_value") || !names(program, keys);
  const enumeration = keys.length ? keep(all, isUseful) : all;
  // The first of many cells with a value is an accident of reading order, and a poor place to look around.
  const [constants, pieces] = [seen.constants, seen.pieces].map((list) => new Set<string | null>(list));
  const costs = enumeration.costs.map((cost, rank) => {
    const program = enumeration.programs[rank];
    if (program.form === "at_action_cell" || program.condition.form === "cell_is_value") return cost;
    if (constants.has(program.value)) return cost - PIECE_CREDIT;
    return pieces.has(program.value) ? cost : cost + CROWD_COST;
  });
  return { enumeration: { ...enumeration, costs }, arrows: seen.arrows };
}

/** Appends composed programs, each once and as its own image, and gives the ranks of each list of them. */
export function withComposed(
  { programs, costs, images, enumerated, arrows }: Enumeration,
  lists: readonly (readonly Composed[])[],
): { enumeration: Enumeration; ranks: number[][] } {
  const distinct = new Map(lists.flat().map((composed) => [printProgram(composed.program), composed]));
  const [texts, added] = [[...distinct.keys()], [...distinct.values()]];
  const append = <T extends Float64Array | Int32Array>(longer: T, first: T, rest: number[]): T => {
    longer.set(first);
    longer.set(rest, first.length);
    return longer;
  };
  const size = enumerated + added.length;
  return {
    enumeration: {
      programs: programs.concat(added.map(({ program }) => program)),
      costs: append(
        new Float64Array(size),
        costs,
        added.map(({ cost }) => cost),
      ),
      images: images.map((ranks) =>
        append(
          new Int32Array(size),
          ranks,
          added.map((_, i) => enumerated + i),
        ),
      ),
      enumerated,
      arrows,
    },
    ranks: lists.map((list) => list.map(({ program }) => enumerated + texts.indexOf(printProgram(program)))),
  };
}
