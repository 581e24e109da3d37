/** The arena that ops run in, and the tape that they record on. */
import { type Precision, precisionOf } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import type { Backend, Device, DeviceArray, Kernels, Products } from "../kernels/backend.ts";
import { wasm } from "../kernels/wasm/backend.ts";
import type { Shape } from "./shapes.ts";
import {
  type DeferredTerm,
  type Home,
  numbersOf,
  type Operand,
  type Pullback,
  type TapeNode,
  Tensor,
} from "./tensor.ts";

interface Scope extends Home {
  readonly kernels: Kernels;
  /** Absent when nothing is being recorded. */
  tape: TapeNode[] | undefined;
}

let current: Scope | undefined;
const active = (): Scope => current as Scope;

/** Held weakly, so that the memory of one large call is given back. */
const sharedDevices = new WeakMap<Backend, { [P in Precision]?: WeakRef<Device> }>();

/** The device for calls that keep nothing on it. */
export function sharedDevice(backend: Backend, precision: Precision): Device {
  const known = sharedDevices.get(backend);
  let device = known?.[precision]?.deref();
  if (!device) {
    device = backend.open({ precision });
    sharedDevices.set(backend, { ...known, [precision]: new WeakRef(device) });
  }
  return device;
}

/** Runs `body` in a new arena, which is freed however `body` ends. */
export function inArena<T>(device: Device, body: () => T, products: Products = "exact"): T {
  const outer = current;
  const kernels = (products !== "exact" && device.reduced?.[products]) || device.kernels;
  const scope: Scope = { device, kernels, open: true, tape: undefined };
  device.enter();
  current = scope;
  try {
    return body();
  } finally {
    scope.open = false;
    current = outer;
    device.leave();
  }
}

/** f32 if any of the tensors is. */
export function commonPrecision(arrays: readonly ReturnType<typeof numbersOf>[]): Precision {
  return arrays.some((x) => (x instanceof Tensor ? x.precision : precisionOf(x.data)) === "f32") ? "f32" : "f64";
}

/** A kernel's result as a tensor of the current arena, recorded if any of `inputs` is being differentiated. */
export function result(array: DeviceArray, shape: Shape, inputs?: readonly Tensor[], pullback?: Pullback): Tensor {
  const made = new Tensor(array, shape, current);
  if (pullback && inputs?.some(isTracked)) {
    made.node = { shape, inputs, pullback, gradient: undefined, deferred: undefined };
    active().tape?.push(made.node);
  }
  return made;
}

const SAME_NUMBERS: Pullback = (g) => [() => g];

/** The numbers of `x` in another shape. */
export function reshaped(x: Tensor, shape: Shape): Tensor {
  return result(x.array, shape, [x], SAME_NUMBERS);
}

export function isTracked(x: Tensor): boolean {
  return x.node !== undefined && active().tape !== undefined;
}

/** `x` on the current device. `name` is for messages. */
export function place(x: Operand, name: string): Tensor {
  const { device } = active();
  if (typeof x === "number") return result(device.kernels.fill(1, x), []);
  if (x instanceof Tensor && x.home?.open) {
    if (x.home === current || (x.home.device === device && !x.node)) return x;
    if (x.node) {
      const message = `${name} is being differentiated by an outer grad or step, and gradients do not nest. Pass it through stopGradient, or compute it outside.`;
      throw new TempogradError("bad-use", message);
    }
  }
  const { data, shape } = numbersOf(x, name);
  return result(device.upload(data), [...shape]);
}

/**
 * Runs an op's body with its operands on the current device. Outside any arena it opens one for this op alone, and
 * brings the result back to the host.
 */
export function op(
  name: string,
  operands: readonly Operand[],
  body: (kernels: Kernels, ...inputs: Tensor[]) => Tensor,
): Tensor {
  if (current) return body(current.kernels, ...placeAll(name, operands));
  return opOverList(name, operands, (kernels, inputs) => body(kernels, ...inputs));
}

/** As `op`, for more operands than a call can take as arguments. */
export function opOverList(
  name: string,
  operands: readonly Operand[],
  body: (kernels: Kernels, inputs: Tensor[]) => Tensor,
): Tensor {
  if (current) return body(current.kernels, [...placeAll(name, operands)]);
  const arrays = operands.map((x, i) => numbersOf(x, operandName(name, i)));
  const device = sharedDevice(wasm, commonPrecision(arrays));
  return inArena(device, () => {
    const inputs = arrays.map(({ data, shape }) => result(device.upload(data), [...shape]));
    const { data, shape } = body(device.kernels, inputs);
    return new Tensor(data, shape);
  });
}

const operandName = (op: string, index: number): string => `${op}'s operand ${index + 1}`;
const isHere = (x: Operand): x is Tensor => x instanceof Tensor && x.home === current;

function placeAll(name: string, operands: readonly Operand[]): readonly Tensor[] {
  return operands.every(isHere) ? operands : operands.map((x, i) => (isHere(x) ? x : place(x, operandName(name, i))));
}

/** Runs `body` with the tape off, as an op with a gradient rule of its own does. */
export function unrecorded<T>(body: () => T): T {
  const scope = active();
  const { tape } = scope;
  scope.tape = undefined;
  try {
    return body();
  } finally {
    scope.tape = tape;
  }
}

/** Up to this many deferred terms are written out one by one, which is as fast as joining them. */
const FEW_TERMS = 4;

function addTo(node: TapeNode, term: DeviceArray): void {
  const flat = { shape: [term.length], aStrides: [1], bStrides: [1] };
  node.gradient = node.gradient ? active().device.kernels.binary("add", node.gradient, term, flat) : term;
}

/** Adds the deferred terms to a node's gradient, and gives it. */
function settle(node: TapeNode): DeviceArray | undefined {
  const { deferred } = node;
  if (!deferred) return node.gradient;
  const groups = new Map<string | number, DeferredTerm[]>();
  deferred.forEach((term, i) => {
    const key = deferred.length > FEW_TERMS ? term.kind : i;
    if (!groups.get(key)?.push(term)) groups.set(key, [term]);
  });
  for (const terms of groups.values()) addTo(node, terms[0].sum(terms));
  node.deferred = undefined;
  return node.gradient;
}

function accumulate(node: TapeNode, term: Tensor | DeferredTerm): void {
  if (term instanceof Tensor) {
    settle(node);
    addTo(node, term.array);
  } else if (!node.deferred?.push(term)) node.deferred = [term];
}

/**
 * Reverse mode. `forward` is given tracked aliases of `parameters`, and gives the loss. The tape is in the order of
 * execution, so one loop from its end visits each op after all that used its result.
 */
export function differentiate(parameters: readonly Tensor[], forward: (tracked: Tensor[]) => Tensor): Tensor[] {
  const scope = active();
  const { kernels } = scope.device;
  const tracked = parameters.map(({ array, shape }) => {
    const alias = result(array, shape);
    alias.node = { shape, inputs: [], pullback: () => [], gradient: undefined, deferred: undefined };
    return alias;
  });

  const tape: TapeNode[] = [];
  scope.tape = tape;
  const loss = forward(tracked);
  scope.tape = undefined;

  if (loss.node) addTo(loss.node, kernels.fill(1, 1));
  for (let node = tape.pop(); node; node = tape.pop()) {
    if (node.pullback === SAME_NUMBERS && node.deferred && !node.gradient) {
      // A loop may reshape the whole before it takes each part.
      for (const term of node.deferred) accumulate(node.inputs[0].node as TapeNode, term);
      continue;
    }
    const gradient = settle(node);
    if (!gradient) continue;
    const rules = node.pullback(result(gradient, node.shape));
    node.inputs.forEach((input, i) => {
      if (input.node) accumulate(input.node, rules[i]());
    });
  }
  return tracked.map(({ node, size, shape }) => result(settle(node as TapeNode) ?? kernels.fill(size, 0), shape));
}
