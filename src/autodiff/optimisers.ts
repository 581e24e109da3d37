import type { Backend, CpuBackend, DeviceArray, Kernels, Products } from "../kernels/backend.ts";
import { checkInteger, checkKeys, checkNumber } from "../options.ts";
import { checkLoss, chooseProducts, type GradOptions, type ReadBack, readTree } from "./grad.ts";
import { add, div, maximum, mul, sqrt, square } from "./ops/elementwise.ts";
import { sum } from "./ops/reductions.ts";
import { RESIDENT_OPTIONS, Resident, type ResidentOptions } from "./resident.ts";
import { differentiate } from "./scope.ts";
import { type Operand, Tensor, zeros } from "./tensor.ts";
import { flattenTree, listLeaves, type Operands, type Tensors, unflattenTree, withLeaves } from "./tree.ts";

export interface OptimiserOptions<B extends Backend = CpuBackend> extends ResidentOptions<B>, GradOptions<B> {
  /** Default: 0.001 for Adam, 0.01 for SGD. */
  readonly learningRate?: number;
  /** Decoupled: each step multiplies the weights by 1 − learningRate × weightDecay. Default: 0. */
  readonly weightDecay?: number;
  /** Scales the whole gradient down to this length when it is longer. Default: no limit. */
  readonly clipNorm?: number;
}

export interface SgdOptions<B extends Backend = CpuBackend> extends OptimiserOptions<B> {
  /** Default: 0. */
  readonly momentum?: number;
}

export interface AdamOptions<B extends Backend = CpuBackend> extends OptimiserOptions<B> {
  /** Default: 0.9. */
  readonly beta1?: number;
  /** Default: 0.999. */
  readonly beta2?: number;
  /** Default: 1e-8. */
  readonly epsilon?: number;
}

interface UpdateRule {
  readonly learningRate: number;
  /** The names of the arrays that are kept beside each parameter. */
  readonly moments: readonly string[];
  /** `arrays` are a parameter's weights, gradient and moments. `count` is 1 on the first step. */
  update(kernels: Kernels, arrays: DeviceArray[], rate: number, shrink: number, count: number): void;
}

const OPTIMISER_OPTIONS = [...RESIDENT_OPTIONS, "learningRate", "weightDecay", "clipNorm", "products"];

const nonNegative = (name: string, value: unknown): number => checkNumber(name, value, "at least 0", (x) => x >= 0);
const positive = (name: string, value: unknown): number => checkNumber(name, value, "positive", (x) => x > 0);
const fraction = (name: string, value: unknown): number =>
  checkNumber(name, value, "at least 0 and below 1", (x) => x >= 0 && x < 1);

function clipped(gradients: Tensor[], longest: number): Tensor[] {
  const norm = sqrt(gradients.reduce<Operand>((total, gradient) => add(total, sum(square(gradient))), 0));
  const scale = div(longest, maximum(norm, longest));
  return gradients.map((gradient) => mul(gradient, scale));
}

/** Resident parameters, and the state that updates them. */
export class Optimiser<P, B extends Backend = CpuBackend> extends Resident<P, B> {
  readonly #rule: UpdateRule;
  readonly #learningRate: number;
  readonly #weightDecay: number;
  readonly #clipNorm: number | undefined;
  readonly #products: Products;
  readonly #leaves: Tensor[];
  /** For each of the rule's moments, a tensor for each leaf. */
  readonly #moments: Tensor[][];
  #steps = 0;

  /** @internal */
  constructor(parameters: Operands<P>, options: OptimiserOptions<B>, rule: UpdateRule) {
    super(parameters, options);
    this.#rule = rule;
    this.#learningRate = nonNegative("learningRate", options.learningRate ?? rule.learningRate);
    this.#weightDecay = nonNegative("weightDecay", options.weightDecay ?? 0);
    this.#clipNorm = options.clipNorm === undefined ? undefined : positive("clipNorm", options.clipNorm);
    this.#products = chooseProducts(options);
    this.#leaves = listLeaves(this.weights, (leaf) => leaf as Tensor);
    this.#moments = rule.moments.map(() => this.#leaves.map(({ shape }) => this.hold(zeros(shape))));
  }

  /** The number of updates so far. */
  get steps(): number {
    return this.#steps;
  }

  /**
   * Differentiates the loss that `f` returns, updates the parameters, and gives the loss from before the update. When
   * `f` returns `{ loss, ...others }`, it gives all of those on the host. If `f` throws, nothing changes.
   */
  step<R extends Tensor | { loss: Tensor }>(
    f: (parameters: P) => R,
    options: { readonly learningRate?: number } = {},
  ): ReadBack<B, R extends Tensor ? number : Tensors<R>> {
    checkKeys("step", options, ["learningRate"]);
    const rate = nonNegative("learningRate", options.learningRate ?? this.#learningRate);
    return this.session((device) => {
      let output: R | undefined;
      let gradients = differentiate(this.#leaves, (tracked) => {
        output = f(withLeaves(this.weights, tracked) as P);
        return checkLoss("step", (output as { loss?: Tensor } | undefined)?.loss ?? output);
      });
      if (this.#clipNorm) gradients = clipped(gradients, this.#clipNorm);
      // Read first, since an output may be a parameter itself.
      const read = readTree(device, output, (host) => (host instanceof Tensor ? host.item() : host));
      this.#steps++;
      this.#leaves.forEach(({ array }, i) => {
        const arrays = [array, gradients[i].array, ...this.#moments.map((moment) => moment[i].array)];
        this.#rule.update(device.kernels, arrays, rate, 1 - rate * this.#weightDecay, this.#steps);
      });
      return read;
    }, this.#products) as ReadBack<B, R extends Tensor ? number : Tensors<R>>;
  }

  /** Everything that `restore` needs to continue with the same bits, by name. */
  state(): ReadBack<B, Record<string, Tensor>> {
    const steps = new Tensor(Float64Array.of(this.#steps), []);
    const state = this.session((device) =>
      readTree(device, this.#lasting(), (host) => flattenTree({ ...host, steps })),
    );
    return state as ReadBack<B, Record<string, Tensor>>;
  }

  restore(state: Readonly<Record<string, Operand>>): void {
    const { steps, ...lasting } = unflattenTree({ ...this.#lasting(), steps: 0 }, state);
    const count = checkInteger("steps", steps.item(), 0);
    this.overwrite(this.#lasting(), lasting);
    this.#steps = count;
  }

  #lasting(): object {
    const moments = this.#rule.moments.map((name, i) => [name, withLeaves(this.weights, this.#moments[i])]);
    return { weights: this.weights, ...Object.fromEntries(moments) };
  }
}

/** Stochastic gradient descent with momentum. */
export function sgd<P, B extends Backend = CpuBackend>(
  parameters: P,
  options: SgdOptions<B> = {},
): Optimiser<Tensors<P>, B> {
  checkKeys("sgd", options, [...OPTIMISER_OPTIONS, "momentum"]);
  const momentum = fraction("momentum", options.momentum ?? 0);
  return new Optimiser(parameters as Operands<Tensors<P>>, options, {
    learningRate: 0.01,
    moments: ["velocity"],
    update: (kernels, [weights, gradient, velocity], rate, shrink) =>
      kernels.sgd(weights, gradient, velocity, { rate, momentum, shrink }),
  });
}

/** Adam (Kingma and Ba, 2015), with the decoupled weight decay of AdamW. */
export function adam<P, B extends Backend = CpuBackend>(
  parameters: P,
  options: AdamOptions<B> = {},
): Optimiser<Tensors<P>, B> {
  checkKeys("adam", options, [...OPTIMISER_OPTIONS, "beta1", "beta2", "epsilon"]);
  const beta1 = fraction("beta1", options.beta1 ?? 0.9);
  const beta2 = fraction("beta2", options.beta2 ?? 0.999);
  const epsilon = positive("epsilon", options.epsilon ?? 1e-8);
  return new Optimiser(parameters as Operands<Tensors<P>>, options, {
    learningRate: 0.001,
    moments: ["mean", "square"],
    update(kernels, [weights, gradient, mean, square], rate, shrink, count): void {
      // Both bias corrections move out of the loop over the weights, into the rate and ε.
      const root = Math.sqrt(1 - beta2 ** count);
      const step = { rate: (rate * root) / (1 - beta1 ** count), beta1, beta2, epsilon: epsilon * root, shrink };
      kernels.adam(weights, gradient, mean, square, step);
    },
  });
}
