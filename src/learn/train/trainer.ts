import { adam, add, type Backend, flattenTree, type Optimiser, unflattenTree } from "../../autodiff/index.ts";
import { TempogradError } from "../../errors.ts";
import type { Pause } from "../../event-loop.ts";
import { Random } from "../../random.ts";
import type { Architecture } from "../model/architecture.ts";
import type { NamedTensors } from "../model/classifier.ts";
import type { Design } from "../model/design.ts";
import type { Held, Loader } from "./loader.ts";
import { inputWeights } from "./networks.ts";
import { selectionPenalty } from "./regularisation.ts";
import { type Epoch, plannedEpochs, rateFactor } from "./schedule.ts";
import type { Batch, Supervision } from "./supervision.ts";

export interface Training {
  readonly design: Design;
  readonly loader: Loader;
  readonly supervision: Supervision;
  /** Its loss decides when to stop, and which weights to keep. */
  readonly validation?: Supervision;
  readonly seed: number;
  /** Default: those that the seed gives. */
  readonly firstWeights?: NamedTensors;
  readonly learningRate: number;
  /** The strength of the penalty that turns an MLP's useless features off, or 0. */
  readonly selection: number;
  /** The last may be a part of one. Default: until the loss converges. */
  readonly epochs?: number;
  readonly backend?: Backend;
  readonly threads?: number;
  readonly pause: Pause;
}

/** Where training has got to. With the tensors, this decides every later step. */
export interface Position {
  step: number;
  /** The state of the stream that seeds dropout and shuffling, and the seed of this epoch's order. */
  random: number[];
  orderSeed: number;
  /** The untrained loss, and the sums of this epoch's losses and of their weights. */
  firstLoss: number;
  lossSum: number;
  sizeSum: number;
  /** The length of the training, once known. */
  epochs?: number;
  history: Epoch[];
}

export interface Snapshot {
  readonly position: Position;
  readonly optimiser: NamedTensors;
  /** The weights with the least validation loss so far. */
  readonly best?: NamedTensors;
}

const WEIGHT_DECAY = 0.01;

/** One network being trained. It owns a device, so dispose of it. */
export class Trainer {
  /** Called after each epoch. */
  onEpoch?: (epoch: Epoch) => void;
  readonly #training: Training;
  readonly #optimiser: Optimiser<unknown, Backend>;
  readonly #random: Random;
  #position: Position;
  #batches?: (index: number) => Batch;
  #best?: NamedTensors;
  #held?: Held;

  constructor(training: Training) {
    const { design, seed, firstWeights, learningRate, backend, threads, epochs } = training;
    this.#training = training;
    this.#random = new Random(seed);
    const drawn = design.network.init(design.preprocessor.frameShape, this.#random);
    const weights = firstWeights ? unflattenTree(drawn, firstWeights) : drawn;
    this.#optimiser = adam(weights, { learningRate, weightDecay: WEIGHT_DECAY, precision: "f32", backend, threads });
    const orderSeed = this.#random.uint32();
    this.#position = { step: 0, random: [], orderSeed, firstLoss: 0, lossSum: 0, sizeSum: 0, epochs, history: [] };
  }

  get position(): Readonly<Position> {
    return this.#position;
  }

  get #isFinished(): boolean {
    const { step, epochs = Infinity } = this.#position;
    return step / this.#training.supervision.stepsPerEpoch >= epochs;
  }

  /** Trains to the end. `afterStep` may take a snapshot. */
  async train(afterStep?: () => unknown): Promise<void> {
    const { backend, loader } = this.#training;
    if (backend && !("synchronous" in backend && backend.synchronous))
      this.#held ??= await loader.hold(this.#optimiser);
    while (!this.#isFinished) {
      await this.#training.pause();
      await this.#step();
      await afterStep?.();
    }
  }

  /** The weights that a model should take. */
  async weights(): Promise<NamedTensors> {
    return this.#best ?? flattenTree(await this.#optimiser.parameters());
  }

  async snapshot(): Promise<Snapshot> {
    const position = { ...this.#position, random: [...this.#random.state] };
    return { position, optimiser: await this.#optimiser.state(), best: this.#best };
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
    const { design, loader, supervision, learningRate, selection } = this.#training;
    const position = this.#position;
    const { step, epochs, orderSeed } = position;
    this.#batches ??= supervision.deal(orderSeed);
    const batch = this.#batches(step % supervision.stepsPerEpoch);
    const forward = await loader.load(batch.excerpts, this.#held);
    const { misfit } = await this.#optimiser.step(
      (weights) => {
        const misfit = batch.loss(forward(weights, this.#random));
        if (!selection) return { misfit, loss: misfit };
        const inputs = inputWeights(design.architecture as Architecture, weights);
        return { misfit, loss: add(misfit, selectionPenalty(inputs, selection, supervision.count)) };
      },
      { learningRate: learningRate * rateFactor(step / supervision.stepsPerEpoch, epochs) },
    );
    const loss = misfit.item();
    if (!Number.isFinite(loss)) {
      const advice = step
        ? `Try a \`learningRate\` below ${learningRate.toPrecision(2)}.`
        : "Nothing was learned yet, so check the network, and the size of the frames if normalize is false.";
      throw new TempogradError("diverged", `The loss became ${loss} at step ${step + 1}.`, { advice });
    }
    if (step === 0) position.firstLoss = loss;
    position.lossSum += loss * batch.size;
    position.sizeSum += batch.size;
    if (++position.step % supervision.stepsPerEpoch === 0 || this.#isFinished) await this.#finishEpoch();
  }

  async #finishEpoch(): Promise<void> {
    const { validation } = this.#training;
    const position = this.#position;
    const { step, history, lossSum, sizeSum, firstLoss } = position;
    let epoch: Epoch = { epoch: history.length + 1, step, loss: lossSum / sizeSum };
    if (validation) {
      const validationLoss = await this.#lossOn(validation);
      epoch = { ...epoch, validationLoss };
      if (history.every((earlier) => validationLoss < (earlier.validationLoss as number))) {
        this.#best = flattenTree(await this.#optimiser.parameters());
      }
    }
    position.history = [...history, epoch];
    position.epochs ??= plannedEpochs(position.history, firstLoss);
    [position.lossSum, position.sizeSum, position.orderSeed] = [0, 0, this.#random.uint32()];
    this.#batches = undefined;
    this.onEpoch?.(epoch);
  }

  /** The mean loss without dropout, in the same batches each time. */
  async #lossOn(supervision: Supervision): Promise<number> {
    const batches = supervision.deal(0);
    let [total, size] = [0, 0];
    for (let index = 0; index < supervision.stepsPerEpoch; index++) {
      const batch = batches(index);
      const forward = await this.#training.loader.load(batch.excerpts, this.#held);
      total += batch.size * (await this.#optimiser.run((weights) => batch.loss(forward(weights)))).item();
      size += batch.size;
    }
    return total / size;
  }
}

/** Trains a network to its end. */
export async function train(training: Training): Promise<{ weights: NamedTensors; position: Position }> {
  const trainer = new Trainer(training);
  try {
    await trainer.train();
    return { weights: await trainer.weights(), position: trainer.position };
  } finally {
    trainer.dispose();
  }
}
