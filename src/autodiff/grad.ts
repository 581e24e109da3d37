import { type FloatArray, type Precision, showShape } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { type Backend, type CpuBackend, type Device, PRODUCTS, type Products } from "../kernels/backend.ts";
import { wasm } from "../kernels/wasm/backend.ts";
import { checkChoice, checkKeys } from "../options.ts";
import { show } from "../text.ts";
import { commonPrecision, differentiate, inArena, place, sharedDevice } from "./scope.ts";
import { numbersOf, Tensor } from "./tensor.ts";
import { listLeaves, type Operands, type Tensors, withLeaves } from "./tree.ts";

/** A result read back from a device: the value itself on the CPU, and perhaps a promise of it on a GPU. */
export type ReadBack<B extends Backend, T> = B extends CpuBackend ? T : T | Promise<T>;

export interface DeviceChoice<B extends Backend = CpuBackend> {
  /** Default: WebAssembly SIMD. */
  readonly backend?: B;
  /** Everything is computed in it. Default: f32 if any parameter is f32, otherwise f64. */
  readonly precision?: Precision;
}

export interface GradOptions<B extends Backend = CpuBackend> extends DeviceChoice<B> {
  /**
   * "int8" lets large matrix products round their operands to 8 bits, and "sampled" also lets a weight's gradient use a
   * sample of the rows. Both act only on WebAssembly in f32. Default: "exact".
   */
  readonly products?: Products;
}

export function chooseProducts({ products = "exact" }: GradOptions<Backend>): Products {
  return checkChoice("products", products, PRODUCTS);
}

/** The back end and precision that `options` ask for, or that suit `parameters`. */
export function chooseDevice(options: DeviceChoice<Backend>, parameters: unknown): [Backend, Precision] {
  const { backend = wasm } = options;
  if (typeof backend?.open !== "function") {
    throw new TempogradError("bad-option", `backend is ${show(backend)}. Pass a back end object, or leave it out.`);
  }
  const precision = options.precision ?? backend.defaultPrecision ?? commonPrecision(listLeaves(parameters, numbersOf));
  return [backend, checkChoice("precision", precision, ["f32", "f64"])];
}

/** Copies a tree from the current arena to the host, and gives what `finish` makes of it. */
export function readTree<T, R>(device: Device, tree: T, finish: (host: Tensors<T>) => R): R | Promise<R> {
  const leaves = listLeaves(tree, (leaf, name) => place(leaf, `The result ${name}`));
  const reads = leaves.map(({ array }) => device.read(array));
  const build = (arrays: FloatArray[]): R => {
    const host = arrays.map((data, i) => new Tensor(data, leaves[i].shape));
    return finish(withLeaves(tree, host));
  };
  return reads.some((read) => read instanceof Promise) ? Promise.all(reads).then(build) : build(reads as FloatArray[]);
}

export function checkLoss(caller: string, loss: unknown): Tensor {
  if (loss instanceof Tensor && loss.size === 1) return place(loss, "The loss");
  if (loss instanceof Tensor) {
    const message = `${caller} needs a loss of one number, not ${showShape(loss.shape)}. Take its sum or mean.`;
    throw new TempogradError("bad-shape", message);
  }
  const found = loss instanceof Promise ? "a promise" : show(loss);
  const message = `${caller}'s function returned ${found}. Return a tensor, computed synchronously with ops.`;
  throw new TempogradError("bad-use", message);
}

function differentiated<P, Rest extends unknown[], B extends Backend, R>(
  caller: string,
  f: (parameters: P, ...rest: Rest) => Tensor,
  options: GradOptions<B>,
  finish: (value: number, gradient: P) => R,
): (parameters: Operands<P>, ...rest: Rest) => ReadBack<B, R> {
  if (typeof f !== "function") throw new TempogradError("bad-use", `${caller} takes a function, not ${show(f)}.`);
  checkKeys(caller, options, ["backend", "precision", "products"]);
  const products = chooseProducts(options);
  return (parameters, ...rest) => {
    const device = sharedDevice(...chooseDevice(options, parameters));
    const body = (): R | Promise<R> => {
      let loss: Tensor | undefined;
      const leaves = listLeaves(parameters, (leaf, name) => place(leaf, `The parameter ${name}`));
      const gradients = differentiate(leaves, (tracked) => {
        loss = checkLoss(caller, f(withLeaves(parameters, tracked) as P, ...rest));
        return loss;
      });
      return readTree(device, { loss: loss as Tensor, gradient: withLeaves(parameters, gradients) }, (host) =>
        finish(host.loss.item(), host.gradient as P),
      );
    };
    return inArena(device, body, products) as ReadBack<B, R>;
  };
}

/** Turns `f` into a function that gives its value, and its gradient with respect to its first argument. */
export function valueAndGrad<P = Tensor, Rest extends unknown[] = [], B extends Backend = CpuBackend>(
  f: (parameters: P, ...rest: Rest) => Tensor,
  options: GradOptions<B> = {},
): (parameters: Operands<P>, ...rest: Rest) => ReadBack<B, { value: number; gradient: P }> {
  return differentiated("valueAndGrad", f, options, (value, gradient) => ({ value, gradient }));
}

/** Turns `f` into a function that gives its gradient with respect to its first argument, in that argument's form. */
export function grad<P = Tensor, Rest extends unknown[] = [], B extends Backend = CpuBackend>(
  f: (parameters: P, ...rest: Rest) => Tensor,
  options: GradOptions<B> = {},
): (parameters: Operands<P>, ...rest: Rest) => ReadBack<B, P> {
  return differentiated("grad", f, options, (_, gradient) => gradient);
}
