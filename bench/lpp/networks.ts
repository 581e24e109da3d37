// Neural baselines. Each gives every cell a logit, and is trained by the cross-entropy of the demonstrated click.
import {
  abs,
  adam,
  add,
  gather,
  layers,
  logSoftmax,
  mul,
  type Network,
  neg,
  Random,
  relu,
  reshape,
  sum,
  type Tensor,
  tensor,
} from "tempograd/autodiff";
import type { Cell, Demonstration, ReadonlyGrid } from "tempograd/lpp";
import { evaluateAll } from "../../src/lpp/features/behaviours.ts";
import { enumerate } from "../../src/lpp/features/grammar.ts";
import { tabulate } from "../../src/lpp/features/table.ts";
import { readDemonstrations, readValues } from "../../src/lpp/language/demonstrations.ts";
import type { Program } from "../../src/lpp/language/dsl.ts";
import type { Learner, Player } from "./trials.ts";

interface Model<P, Input> {
  readonly parameters: P;
  /** For each grid, a function that builds its input: all at once would not fit in memory. */
  encode(grids: readonly ReadonlyGrid[]): Promise<(() => Input)[]>;
  /** One for each cell, in row-major order. */
  logits(parameters: P, input: Input): Tensor;
  penalty?(parameters: P): Tensor;
}

/** Each update sees one step. */
const UPDATES = 1500;
const FEATURE_PROGRAMS = 10_000;
const HIDDEN = 32;
/** The CNN's grids are padded to this square, which holds every built-in and published level. */
const CANVAS = 32;

async function train<P, Input>(
  model: Model<P, Input>,
  demonstrations: Demonstration[],
  learningRate: number,
  random: Random,
): Promise<Player> {
  const steps = demonstrations.flat();
  const inputs = await model.encode(steps.map(({ grid }) => grid));
  const optimiser = adam(model.parameters, { learningRate, threads: 1 });
  // A single short demonstration is fitted long before the budget is spent.
  const updates = Math.min(UPDATES, 200 + 20 * steps.length);
  for (let update = 0; update < updates; update++) {
    const i = random.below(steps.length);
    const { grid, action } = steps[i];
    const loss = (held: unknown): Tensor => {
      const parameters = held as P;
      const logP = logSoftmax(reshape(model.logits(parameters, inputs[i]()), [grid.length * grid[0].length]));
      return add(neg(sum(gather(logP, [action[0] * grid[0].length + action[1]]))), model.penalty?.(parameters) ?? 0);
    };
    optimiser.step(loss, { learningRate: learningRate * Math.min(1, 2 * (1 - update / updates)) });
  }
  return async (grids) =>
    (await model.encode(grids)).map((input, i): Cell => {
      const { data } = optimiser.run((parameters) => model.logits(parameters as P, input()));
      const best = data.indexOf(Math.max(...data));
      return [Math.floor(best / grids[i][0].length), best % grids[i][0].length];
    });
}

/** As [1, rows, cols, values]. Padding and unseen values are all zeros. */
function oneHot(grid: ReadonlyGrid, values: readonly string[], rows = grid.length, cols = grid[0].length): Tensor {
  const data = new Float32Array(rows * cols * values.length);
  grid.forEach((cells, row) => {
    for (const [col, value] of cells.entries()) {
      if (values.includes(value)) data[(row * cols + col) * values.length + values.indexOf(value)] = 1;
    }
  });
  return tensor({ data, shape: [1, rows, cols, values.length] });
}

/** With a `canvas`, the network has a fixed input and output, of which a grid is the top left corner. */
function onPictures<P>(network: Network<P>, learningRate: number, canvas?: number): Learner {
  return (demonstrations, seed) => {
    const [values, random] = [readValues(readDemonstrations(demonstrations)), new Random(seed)];
    const model: Model<P, ReadonlyGrid> = {
      parameters: network.init([canvas ?? 3, canvas ?? 3, values.length], random),
      encode: async (grids) => grids.map((grid) => () => grid),
      logits(parameters, grid) {
        const logits = network.apply(parameters, oneHot(grid, values, canvas, canvas));
        if (!canvas) return logits;
        return gather(
          logits,
          grid.flatMap((cells, row) => cells.map((_, col) => row * canvas + col)),
          1,
        );
      },
    };
    return train(model, demonstrations, learningRate, random);
  };
}

const convolution = (filters: number, activation: "relu" | "none" = "relu") =>
  layers.conv2d(filters, 3, { activation, padding: "same" });

/** A linear function of a cell and its eight neighbours. */
export const localLinear: Learner = onPictures(convolution(1, "none"), 0.1);

/** Six 3 × 3 layers, with 8 channels between them. */
export const fullyConvolutional: Learner = onPictures(
  layers.sequential(...Array.from({ length: 5 }, () => convolution(8)), convolution(1, "none")),
  0.005,
);

/** A convolution, a pooling and two dense layers, on padded grids. */
export const cnn: Learner = onPictures(
  layers.sequential(
    convolution(8),
    layers.maxPool(2),
    layers.flatten(),
    layers.dense(HIDDEN, { activation: "relu" }),
    layers.dense(CANVAS * CANVAS),
  ),
  0.003,
  CANVAS,
);

const evaluateOn = (grids: readonly ReadonlyGrid[], programs: readonly Program[]) =>
  evaluateAll(
    tabulate(grids.map((grid, step) => ({ grid, action: [0, 0], demonstration: 0, step }))),
    programs,
    async () => {},
  );

/** For each grid, the programs' truth as [cells, programs], or as [1, programs] if they ignore the click. */
async function truthOf(
  grids: readonly ReadonlyGrid[],
  programs: readonly Program[],
  local: boolean,
): Promise<(() => Tensor)[]> {
  const { table, bits, codes } = await evaluateOn(grids, programs);
  const inputs = new Array<() => Tensor>(grids.length);
  table.blocks.forEach(({ steps, start, cols }, block) => {
    steps.forEach(({ grid, step }, lane) => {
      inputs[step] = () => {
        const words = local
          ? grid.flatMap((cells, row) => cells.map((_, col) => table.blocks.length + start + row * cols + col))
          : [block];
        const data = new Float32Array(words.length * codes.length);
        for (let k = 0; k < codes.length; k++) {
          for (let i = 0; i < words.length; i++)
            data[i * codes.length + k] = ((bits[(codes[k] >> 1) + words[i]] >>> lane) ^ codes[k]) & 1;
        }
        return tensor({ data, shape: [words.length, codes.length] });
      };
    });
  });
  return inputs;
}

/** A hidden layer over the programs that behave differently on the demonstrations, with this weight of L1 penalty. */
export function featureNetwork(l1: number): Learner {
  return async (demonstrations, seed) => {
    const [examples, random] = [readDemonstrations(demonstrations), new Random(seed)];
    const { programs } = enumerate(readValues(examples), FEATURE_PROGRAMS);
    const { codes } = await evaluateOn(
      examples.map(({ grid }) => grid),
      programs,
    );
    const seen = new Set<number>();
    const distinct = programs.filter((_, rank) => seen.size < seen.add(codes[rank] >> 1).size);
    const [local, global] = ["at_action_cell", "at_cell_with_value"].map((kind) =>
      distinct.filter(({ form }) => form === kind),
    );
    const [hidden, output] = [layers.dense(HIDDEN), layers.dense(1)];
    const parameters = {
      local: hidden.init([local.length], random),
      global: hidden.init([global.length], random),
      output: output.init([HIDDEN], random),
    };
    const model: Model<typeof parameters, Tensor[]> = {
      parameters,
      async encode(grids) {
        const parts = [await truthOf(grids, local, true), await truthOf(grids, global, false)];
        return grids.map((_, i) => () => parts.map((part) => part[i]()));
      },
      logits: (p, [cells, state]) =>
        output.apply(p.output, relu(add(hidden.apply(p.local, cells), hidden.apply(p.global, state)))),
      penalty: l1
        ? (p) =>
            mul(
              l1,
              [p.local, p.global, p.output].map(({ weights }) => sum(abs(weights))).reduce((a, b) => add(a, b)),
            )
        : undefined,
    };
    return train(model, demonstrations, 0.003, random);
  };
}
