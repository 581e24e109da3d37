import {
  adam,
  add,
  type Backend,
  concat,
  flattenTree,
  mean,
  neg,
  type Optimiser,
  slice,
  stopGradient,
  sum,
  type Tensor,
} from "../autodiff/index.ts";
import { TempogradError } from "../errors.ts";
import { Random } from "../random.ts";
import { type Architecture, inputWeights } from "./architecture.ts";
import { batchCount, companionsOf, deal, defaultBatchSize } from "./batching.ts";
import type { NamedTensors } from "./classifier.ts";
import type { Course } from "./course.ts";
import type { Batch, Dataset } from "./dataset.ts";
import { logitsOf } from "./design.ts";
import { createObjective, type Objective, type ObjectiveName } from "./objective.ts";
import { selectionPenalty } from "./regularisation.ts";
import { type Epoch, plannedEpochs, rateFactor } from "./schedule.ts";

/** What sets one run apart from the others of its course. Checkpoints store it as JSON. */
export interface Recipe {
  readonly seed: number;
  readonly objective: ObjectiveName;
}

/** Where a run has got to. With its recipe and its tensors, this decides every later step. */
export interface Position {
  step: number;
  /** The state of the stream that seeds dropout and shuffling, and the seed of this epoch's order. */
  random: number[];
  orderSeed: number;
  /** The untrained loss, and the sum of this epoch's losses over its trajectories. */
  firstLoss: number;
  lossSum: number;
  /** The length of the run, once known. */
  epochs?: number;
  history: Epoch[];
}

export interface Snapshot {
  readonly recipe: Recipe;
  readonly position: Position;
  readonly optimiser: NamedTensors;
  /** The weights with the least validation loss so far. */
  readonly best?: NamedTensors;
}

const WEIGHT_DECAY = 0.01;

/** One network being trained. It owns a device, so dispose of it. */
export class Run {
  readonly course: Course;
  readonly recipe: Recipe;
  readonly stepsPerEpoch: number;
  /** Called after each epoch. */
  onEpoch?: (epoch: Epoch) => void;
  readonly #objective: Objective;
  readonly #optimiser: Optimiser<unknown, Backend>;
  readonly #random: Random;
  #position: Position;
  #batches?: number[][];
  #best?: NamedTensors;

  constructor(course: Course, recipe: Recipe) {
    const { design, options, dataset, batchSize, learningRate } = course;
    this.course = course;
    this.recipe = recipe;
    this.stepsPerEpoch = batchCount(dataset, batchSize);
    this.#objective = createObjective(recipe.objective, design.vocabulary);
    this.#random = new Random(recipe.seed);
    const weights = design.network.init(design.preprocessor.frameShape, this.#random);
    const { backend, threads, epochs } = options;
    this.#optimiser = adam(weights, { learningRate, weightDecay: WEIGHT_DECAY, precision: "f32", backend, threads });
    const orderSeed = this.#random.uint32();
    this.#position = { step: 0, random: [], orderSeed, firstLoss: 0, lossSum: 0, epochs, history: [] };
  }

  get position(): Readonly<Position> {
    return this.#position;
  }

  get done(): boolean {
    return this.#position.history.length === this.#position.epochs;
  }

  /** Trains until the run is done or has taken `steps` in all. `afterStep` may take a snapshot. */
  async train(steps = Infinity, afterStep?: () => unknown): Promise<void> {
    while (!this.done && this.#position.step < steps) {
      await this.course.pause();
      await this.#step();
      await afterStep?.();
    }
  }

  /** The mean loss on `dataset`, without dropout and in the same batches for every run, so that runs compare. */
  async loss(dataset: Dataset, objective = this.#objective): Promise<number> {
    let total = 0;
    for (const indices of deal(dataset, defaultBatchSize(dataset), 0)) {
      const batch = await dataset.batch(indices);
      const earned = await this.#optimiser.run((weights) => sum(objective(this.#logits(weights, batch), batch)));
      total -= earned.item();
    }
    return total / dataset.trajectoryCount;
  }

  /** The weights that a model should take. */
  async weights(): Promise<NamedTensors> {
    return this.#best ?? flattenTree(await this.#optimiser.parameters());
  }

  async snapshot(): Promise<Snapshot> {
    const position = { ...this.#position, random: [...this.#random.state] };
    return { recipe: this.recipe, position, optimiser: await this.#optimiser.state(), best: this.#best };
  }

  restore({ position, optimiser, best }: Snapshot): void {
    this.#optimiser.restore(optimiser);
    this.#random.state.set(position.random);
    this.#position = { ...position };
    this.#batches = undefined;
    this.#best = best;
  }

  dispose(): void {
    this.#optimiser.dispose();
  }

  async #step(): Promise<void> {
    const { design, dataset, batchSize, learningRate, selection, options } = this.course;
    const position = this.#position;
    const { step, epochs, orderSeed } = position;
    this.#batches ??= deal(dataset, batchSize, orderSeed);
    const index = step % this.stepsPerEpoch;
    const own = this.#batches[index];
    // The q of a batch that the user made small would be its own labelling, and calibration would cancel out.
    const companions =
      options.batchSize && this.recipe.objective === "calibrated" ? companionsOf(dataset, this.#batches, index) : [];
    const batch = await dataset.batch([...own, ...companions]);
    const taught = own.flatMap((unit) => dataset.units[unit]);
    const taughtFrames = taught.reduce((total, { length }) => total + length, 0);
    const { misfit } = await this.#optimiser.step(
      (weights) => {
        const logits = this.#logits(weights, batch, this.#random);
        const misfit = neg(mean(this.#objective(detachFrom(logits, taughtFrames), batch)));
        const penalty =
          selection &&
          selectionPenalty(
            inputWeights(design.architecture as Architecture, weights),
            selection,
            dataset.trajectoryCount,
          );
        return { misfit, loss: penalty ? add(misfit, penalty) : misfit };
      },
      { learningRate: learningRate * rateFactor(step / this.stepsPerEpoch, epochs) },
    );
    const loss = misfit.item();
    if (!Number.isFinite(loss)) {
      const advice = step
        ? `Try a learningRate below ${learningRate.toPrecision(2)}.`
        : "Nothing was learned yet, so check the network, and the size of the frames if normalize is false.";
      throw new TempogradError("diverged", `The loss became ${loss} at step ${step + 1}. ${advice}`);
    }
    if (step === 0) position.firstLoss = loss;
    position.lossSum += loss * taught.length;
    if (++position.step % this.stepsPerEpoch === 0) await this.#finishEpoch();
  }

  async #finishEpoch(): Promise<void> {
    const { dataset, validation } = this.course;
    const position = this.#position;
    const { step, history, lossSum, firstLoss } = position;
    let epoch: Epoch = { epoch: history.length + 1, step, loss: lossSum / dataset.trajectoryCount };
    if (validation) {
      const validationLoss = await this.loss(validation);
      epoch = { ...epoch, validationLoss };
      if (history.every((earlier) => validationLoss < (earlier.validationLoss as number))) {
        this.#best = flattenTree(await this.#optimiser.parameters());
      }
    }
    position.history = [...history, epoch];
    position.epochs ??= plannedEpochs(position.history, firstLoss);
    position.lossSum = 0;
    position.orderSeed = this.#random.uint32();
    this.#batches = undefined;
    this.onEpoch?.(epoch);
  }

  #logits(weights: unknown, { frames }: Batch, random?: Random): Tensor {
    return logitsOf(this.course.design, weights, frames, random);
  }
}

/** The same rows, of which those from `start` on pass no gradient. */
function detachFrom(rows: Tensor, start: number): Tensor {
  const [end] = rows.shape;
  return start < end ? concat([slice(rows, 0, start), stopGradient(slice(rows, start, end))]) : rows;
}
