/**
 * Cross-fitted experts. The steps are dealt into three folds, and each member trains on two and scores the third. So no
 * step is aligned or judged by a member that has seen it, and a wrong alignment cannot simply confirm itself.
 */
import type { Floats } from "../../arrays.ts";
import { adam, concat, crossEntropy, div, dropout, layers, mean, type Optimiser, stack } from "../../autodiff/index.ts";
import type { Pause } from "../../event-loop.ts";
import { Random } from "../../random.ts";
import { argmax, argmaxRows, range } from "../../statistics.ts";
import { Context, type ContextShape } from "../features/context.ts";
import type { Matrix } from "../features/matrix.ts";
import { contextLogits } from "../model/context-logits.ts";
import { type Affine, type ContextNetwork, contextProbabilities, linearProbabilities } from "../model/decoder.ts";
import { type Forest, joinForests, votesOf } from "../model/forest.ts";
import { type Draw, type ForestShape, growForest, Quantised } from "../train/forest.ts";
import { coveredSteps, symbolsUnder } from "./aligner.ts";
import { FOLDS, foldsOf, spreadConfined } from "./folds.ts";
import { Gaussians } from "./gaussians.ts";
import { pickRows, type Sequences } from "./sequences.ts";
import { splicerOf } from "./splices.ts";

const UNITS = 96;
const DROPOUT = { inputs: 0.15, units: 0.2 };
const BATCH = 128;
/** This share of the draws is spread evenly over the symbols, and is from the labelled steps if there are any. */
const BALANCED = { network: 1 / 8, forest: 1 / 4 };
/** A drawn step is shifted by two recordings' offsets from the others, each times a normal number of this deviation. */
const SHIFT = 3;
/** The most steps that a tree, and a discriminant, learn from. */
const TREE_STEPS = 1500;
const DISCRIMINANT_STEPS = 30_000;

/** Several committees train on the same steps. */
const QUANTISED = new WeakMap<Matrix, Quantised>();

/** Draws steps for each member to learn from. */
interface Sampler {
  readonly size: number;
  draw(isBalanced: boolean): number;
}

export class Committee {
  readonly #sequences: Sequences;
  readonly #shape: ContextShape;
  readonly #context: Context;
  readonly #random: Random;
  readonly #pause: Pause;
  /** For each step: its fold, its recording, and the chance to be kept when drawn. */
  readonly #folds: Uint8Array;
  readonly #recordingOf: Int32Array;
  readonly #importance: Float32Array;
  /** They run on one thread, so the garbage collector frees all that they hold. */
  readonly #networks: Optimiser<ContextNetwork>[] = [];
  readonly #forests: Forest[] = [];
  #discriminants: Affine[] = [];

  constructor(sequences: Sequences, shape: ContextShape, seed: number, pause: Pause) {
    const { steps, recordings, claims, labelled } = sequences;
    const [count] = steps.shape;
    [this.#sequences, this.#shape, this.#random, this.#pause] = [sequences, shape, new Random(seed), pause];
    this.#context = new Context(steps, shape);
    this.#folds = foldsOf(recordings, count);
    this.#recordingOf = new Int32Array(count);
    for (const [i, { start, end }] of recordings.entries()) this.#recordingOf.fill(i, start, end);
    const heaviest = claims.reduce((most, { weight }) => Math.max(most, weight), 0);
    this.#importance = new Float32Array(count).fill(1);
    for (const { start, end, weight } of claims) this.#importance.fill(Math.max(0.01, weight / heaviest), start, end);
    for (const t of labelled) this.#importance[t] = 1;
  }

  /** Trains the networks further. With `crossed` false, one member learns from all folds, and the others copy it. */
  async trainNetworks(posteriors: Float32Array, steps: number, { crossed = true, shift = SHIFT } = {}): Promise<void> {
    const { symbolCount: count } = this.#sequences;
    const { width } = this.#context;
    const random = this.#random;
    const offsets = this.#offsetsUnder(posteriors);
    const [x, y] = [width, count].map((size) => ({ data: new Float32Array(BATCH * size), shape: [BATCH, size] }));
    const splice = splicerOf(this.#sequences, symbolsUnder(posteriors, count), this.#shape, random);
    const rate = 0.1 / Math.sqrt(Math.max(width, 100));
    for (const [member, sampler] of this.#samplers(posteriors, crossed).entries()) {
      this.#networks[member] ??= this.#createNetwork();
      if (!crossed && member > 0) {
        this.#networks[member].assign(this.#networks[0].parameters());
        continue;
      }
      for (let step = 0; step < steps; step++) {
        for (let i = 0; i < BATCH; i++) {
          const t = sampler.draw(i < BATCH * BALANCED.network);
          if (!splice?.(t, x.data, i * width)) this.#write(t, x.data, i * width);
          addShift(x.data, i * width, offsets, shift, random);
          for (let k = 0; k < count; k++) y.data[i * count + k] = posteriors[t * count + k];
        }
        this.#networks[member].step(
          (network) =>
            mean(
              crossEntropy(
                contextLogits(network, dropout(x, DROPOUT.inputs, random), (units) =>
                  dropout(units, DROPOUT.units, random),
                ),
                y,
              ),
            ),
          { learningRate: rate * Math.min(1, 2 * (1 - step / steps)) },
        );
        await this.#pause();
      }
    }
  }

  /** Grows each member's forest anew, with up to `size` steps for a tree. */
  async growForests(posteriors: Float32Array, { trees = 8, size = TREE_STEPS, crossed = true } = {}): Promise<void> {
    for (const [member, sampler] of this.#samplers(posteriors, crossed).entries()) {
      this.#forests[member] =
        crossed || member === 0 ? this.#grow(posteriors, sampler, size, { trees }) : this.#forests[0];
      await this.#pause();
    }
  }

  /** Gives all members the forest that `select` makes of single trees, which try few features so as to differ. */
  async selectForest(posteriors: Float32Array, select: (grow: () => Forest) => Promise<Forest>): Promise<void> {
    const [sampler] = this.#samplers(posteriors, false);
    const tried = Math.ceil(Math.sqrt(this.#sequences.steps.shape[1])) + 1;
    const forest = await select(() => this.#grow(posteriors, sampler, TREE_STEPS, { trees: 1, tried }));
    for (const member of range(FOLDS)) this.#forests[member] = forest;
  }

  fitDiscriminants(posteriors: Float32Array): void {
    const { steps, symbolCount: count } = this.#sequences;
    const covered = coveredSteps(posteriors, count);
    const spacing = Math.ceil(covered.length / DISCRIMINANT_STEPS);
    const some = covered.filter((_, i) => i % spacing === 0);
    this.#discriminants = range(FOLDS).map((member) => {
      const own = this.#seenBy(member, some);
      const chosen = { data: pickRows(steps.data, steps.shape[1], own), shape: [own.length, steps.shape[1]] };
      return new Gaussians(chosen, Int32Array.from(own.keys()), count).discriminant(pickRows(posteriors, count, own));
    });
  }

  /** [steps, symbols]: each step's probabilities by the network that did not train on it. */
  networkOpinion(): Float32Array {
    return this.#gather((member, held) =>
      contextProbabilities(this.#networks[member].parameters(), held.length, (i, out, at) =>
        this.#write(held[i], out, at),
      ),
    );
  }

  forestOpinion(): Float32Array {
    const { steps, symbolCount } = this.#sequences;
    return this.#gather((member, held) => votesOf(this.#forests[member], steps, held, symbolCount));
  }

  linearOpinion(): Float32Array {
    const { data, shape } = this.#sequences.steps;
    return this.#gather((member, held) =>
      linearProbabilities(this.#discriminants[member], pickRows(data, shape[1], held)),
    );
  }

  /** A network and a discriminant whose logits are the mean of the members', and one forest of all their trees. */
  joined(): { network: ContextNetwork; forest: Forest; linear: Affine } {
    const members = this.#networks.map((network) => network.parameters());
    const hidden = {
      weights: concat(
        members.map(({ hidden }) => hidden.weights),
        1,
      ),
      bias: concat(members.map(({ hidden }) => hidden.bias)),
    };
    const output = {
      weights: div(concat(members.map(({ output }) => output.weights)), FOLDS),
      bias: mean(stack(members.map(({ output }) => output.bias)), 0),
    };
    const meanOf = (part: keyof Affine): Floats => mean(stack(this.#discriminants.map((one) => one[part])), 0);
    const linear = { weights: meanOf("weights"), bias: meanOf("bias") };
    return { network: { hidden, output }, forest: joinForests(this.#forests), linear };
  }

  /** Those of `steps` that a member may train on: all, if its own fold has them all. */
  #seenBy(member: number, steps: Int32Array): Int32Array {
    const others = steps.filter((t) => this.#folds[t] !== member);
    return others.length > 0 ? others : steps;
  }

  #grow(posteriors: Float32Array, sampler: Sampler, size: number, shape: ForestShape): Forest {
    const { steps, symbolCount: count } = this.#sequences;
    const random = this.#random;
    const quantised = QUANTISED.get(steps) ?? new Quantised(steps);
    QUANTISED.set(steps, quantised);
    const length = Math.min(size, sampler.size);
    const draw = (): Draw => {
      const drawn = new Int32Array(length).map((_, i) => sampler.draw(i + 1 <= length * BALANCED.forest));
      return { steps: drawn, symbols: drawn.map((t) => drawSymbol(posteriors, t * count, count, random)) };
    };
    return growForest(quantised, count, shape, draw, random);
  }

  #createNetwork(): Optimiser<ContextNetwork> {
    const hidden = layers
      .dense(UNITS, { activation: "relu", initScale: 0.4 })
      .init([this.#context.width], this.#random);
    const output = layers.dense(this.#sequences.symbolCount, { initScale: 0.1 }).init([UNITS], this.#random);
    return adam({ hidden, output }, { weightDecay: 0.1, precision: "f32", threads: 1 });
  }

  #write(t: number, out: Float32Array, at: number): void {
    const { start, end } = this.#sequences.recordings[this.#recordingOf[t]];
    this.#context.write(t, start, end, out, at);
  }

  #gather(opinionOf: (member: number, held: Int32Array) => Float32Array): Float32Array {
    const { symbolCount: count, labels } = this.#sequences;
    const all = new Float32Array(labels.length);
    const steps = new Int32Array(this.#folds.length).map((_, t) => t);
    for (const member of range(FOLDS)) {
      const held = steps.filter((t) => this.#folds[t] === member);
      const opinion = opinionOf(member, held);
      for (let i = 0; i < held.length; i++)
        for (let k = 0; k < count; k++) all[held[i] * count + k] = opinion[i * count + k];
    }
    return all;
  }

  #samplers(posteriors: Float32Array, crossed: boolean): Sampler[] {
    const [random, importance] = [this.#random, this.#importance];
    const { symbolCount: count } = this.#sequences;
    const covered = coveredSteps(posteriors, count);
    if (crossed) spreadConfined(this.#folds, symbolsUnder(posteriors, count), count);
    return range(FOLDS).map((member) => {
      const isOwn = (t: number): boolean => !crossed || this.#folds[t] !== member;
      const own = crossed ? this.#seenBy(member, covered) : covered;
      const labelled = this.#sequences.labelled.filter(isOwn);
      const bySymbol = range(count).map((): number[] => []);
      for (const t of labelled.length > 0 ? labelled : own) bySymbol[argmax(posteriors, t * count, count)].push(t);
      const pools = bySymbol.filter(({ length }) => length > 0);
      const draw = (isBalanced: boolean): number => {
        if (isBalanced) return random.pick(random.pick(pools));
        for (;;) {
          const t = random.pick(own);
          if (importance[t] === 1 || random.uniform() < importance[t]) return t;
        }
      };
      return { size: own.length, draw };
    });
  }

  /**
   * How far each recording's steps lie, on average, from their symbols' means, as an input with its context. Another
   * person, microphone or day moves all of a recording in much the same ways.
   */
  #offsetsUnder(posteriors: Float32Array): Float32Array[] {
    const { steps, symbolCount: count, recordings } = this.#sequences;
    const [{ data }, [, width]] = [steps, steps.shape];
    const [symbols, covered] = [argmaxRows(posteriors, count), coveredSteps(posteriors, count)];
    const [means, sizes] = [new Float64Array(count * width), new Float64Array(count)];
    for (const t of covered) {
      sizes[symbols[t]]++;
      for (let i = 0; i < width; i++) means[symbols[t] * width + i] += data[t * width + i];
    }
    for (let i = 0; i < means.length; i++) means[i] /= sizes[Math.floor(i / width)] || 1;
    const offsets = recordings.map(() => new Float32Array(this.#context.width));
    for (const t of covered) {
      const { start, end } = recordings[this.#recordingOf[t]];
      const offset = offsets[this.#recordingOf[t]];
      for (let i = 0; i < width; i++)
        offset[i] += (data[t * width + i] - means[symbols[t] * width + i]) / (end - start);
    }
    for (const offset of offsets) {
      for (let i = width; i < offset.length; i++) offset[i] = offset[(i - width) % this.#shape.features];
    }
    return offsets;
  }
}

/** Adds two of the `offsets` to the row at `at`, each times a normal number of this deviation. */
function addShift(rows: Float32Array, at: number, offsets: Float32Array[], deviation: number, random: Random): void {
  const first = random.pick(offsets);
  const a = deviation * random.normal();
  const second = random.pick(offsets);
  const b = deviation * random.normal();
  for (let i = 0; i < first.length; i++) rows[at + i] = Math.fround(rows[at + i] + a * first[i]) + b * second[i];
}

function drawSymbol(posteriors: Float32Array, at: number, count: number, random: Random): number {
  let [left, last] = [random.uniform(), 0];
  for (let k = 0; k < count && left >= 0; k++) {
    if (posteriors[at + k] > 0) last = k;
    left -= posteriors[at + k];
  }
  return last;
}
