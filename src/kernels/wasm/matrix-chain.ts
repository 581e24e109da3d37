/**
 * v M₁ ⋯ M_T w. Every chain is swept on plain floats. One that leaves the range of f32 is redone in f64, and one that
 * leaves that too on wide numbers.
 */
import type { FloatArray } from "../../arrays.ts";
import type { MatrixChainShape, OperandsWithEmissions as Operands } from "../backend.ts";
import { boundGradient, mapOperands, OPERANDS, operandsOfChain, WideMatrixChain } from "../wide-matrix-chain.ts";
import { type KernelFamily, Machine, range } from "./machine.ts";
import { multiply } from "./matmul.ts";
import { BACKWARD, FORWARD, unitOf } from "./matrix-chain-sweeps.ts";
import { fill, filled } from "./sweep.ts";

/** A step depends on the one before, so this many chains advance together to keep the processor busy. */
const INTERLEAVED = 4;
/** From this size, one chain keeps the processor busy, and reads its matrices in order. */
const LARGE = 16;

/**
 * Whether every state leads to every other, and not too faintly. Then a small state is refilled at the next step, and
 * cannot decide the result, so sharp emissions need no wide numbers.
 */
function isConnected(transition: FloatArray): boolean {
  return transition.every((x) => x >= 2 ** -30 && x <= 2 ** 10);
}

class PlainSweeps {
  readonly #machine: Machine;
  readonly #operands: Operands<number>;
  readonly #shape: MatrixChainShape;
  readonly #stride: number;
  readonly #alphas: number;
  readonly #scales: number;
  readonly #faults: number;
  readonly #predicted: number;
  readonly #checked: boolean;
  /** Each chain's product is its mantissa × 2^exponent. */
  readonly #mantissas: Float64Array;
  readonly #exponents: Float64Array;

  constructor(machine: Machine, operands: Operands<number>, shape: MatrixChainShape) {
    const { batch, steps, size } = shape;
    this.#machine = machine;
    this.#operands = operands;
    this.#shape = shape;
    this.#stride = machine.padded(size);
    const states = batch * (steps + 1);
    this.#alphas = machine.allocate(states * this.#stride);
    this.#scales = machine.allocate(states);
    this.#faults = filled(machine, batch, 0);
    this.#predicted = operands.emissions ? filled(machine, (states + 1) * this.#stride, 0) : 0;
    this.#checked = !operands.emissions || !isConnected(this.views(operands).matrices);
    this.#mantissas = new Float64Array(batch);
    this.#exponents = new Float64Array(batch);
  }

  /** Good until the heap next grows. */
  views({ start, matrices, end, emissions }: Operands<number>): Operands<FloatArray> {
    const { batch, steps, size } = this.#shape;
    const { heap, lanes } = this.#machine;
    const view = (address: number, length: number): FloatArray => heap.floats(lanes.precision, address, length);
    return {
      start: view(start, batch * size),
      matrices: view(matrices, (emissions ? 1 : batch * steps) * size * size),
      end: view(end, batch * size),
      emissions: emissions ? view(emissions, batch * steps * size) : undefined,
    };
  }

  /** The chains that have left the range so far. */
  failed(): number[] {
    const faults = this.#machine.heap.ints(this.#faults, this.#shape.batch);
    return faults.includes(1) ? range(faults.length).filter((b) => faults[b]) : [];
  }

  forward(value: number): void {
    const { batch, steps, size, log } = this.#shape;
    const { heap, lanes } = this.#machine;
    const [numbers, stride] = [heap.numbers[lanes.precision], this.#stride];
    const [start, end, alphas] = this.#indices(this.#operands.start, this.#operands.end, this.#alphas);
    for (let b = 0; b < batch; b++) {
      const alpha = alphas + b * (steps + 1) * stride;
      for (let i = 0; i < stride; i++) numbers[alpha + i] = i < size ? numbers[start + b * size + i] : 0;
    }
    this.#sweep(FORWARD, 0, 0);

    const { words } = heap;
    const unit = unitOf(lanes);
    // The word of a scale that has its exponent.
    const [width, shift, bias] = lanes.bytes === 4 ? [1, 23, 127] : [2, 20, 1023];
    const firstExponent = Math.log2(unit) + (steps + 1) * bias;
    for (let b = 0, scale = this.#scales / 4 + width - 1; b < batch; b++) {
      const alpha = alphas + (b * (steps + 1) + steps) * stride;
      let product = 0;
      let biased = 0;
      for (let i = 0; i < size; i++) product += numbers[alpha + i] * numbers[end + b * size + i];
      for (let t = 0; t <= steps; t++, scale += width) biased += words[scale] >> shift;
      const exponent = firstExponent - biased;
      const mantissa = product / unit;
      const isInRange = Math.abs(mantissa) > 2 ** -800 && Math.abs(mantissa) < Infinity;
      if (!isInRange || (!log && Math.abs(exponent) > 1000)) words[this.#faults / 4 + b] = 1;
      numbers[value / lanes.bytes + b] = log
        ? Math.log(Math.abs(mantissa)) + exponent * Math.LN2
        : mantissa * 2 ** exponent;
      this.#mantissas[b] = mantissa;
      this.#exponents[b] = exponent;
    }
  }

  /** Writes the gradients of the chains that stay in range. A shared matrix gets the sum of theirs. */
  backward(gradient: Operands<number>, upstream: number): void {
    const { batch, steps, size, log } = this.#shape;
    const machine = this.#machine;
    const stride = this.#stride;
    const betas = filled(machine, 2 * batch * stride, 0);
    const [numbers, words] = [machine.heap.numbers[machine.lanes.precision], machine.heap.words];
    const unit = unitOf(machine.lanes);
    const [end, alphas, scales, beta] = this.#indices(this.#operands.end, this.#alphas, this.#scales, betas);
    const [seeds, dStart, dEnd] = this.#indices(upstream, gradient.start, gradient.end);
    for (let b = 0; b < batch; b++) {
      const seed = log ? numbers[seeds + b] / this.#mantissas[b] : numbers[seeds + b] * 2 ** this.#exponents[b];
      const alpha = alphas + (b * (steps + 1) + steps) * stride;
      // Unchecked, β's small entries are dropped, which is harmless only beside large ones.
      const isFaint = !this.#checked && numbers[seeds + b] !== 0 && Math.abs(seed * this.#mantissas[b]) < 2 ** -30;
      if (isFaint) words[this.#faults / 4 + b] = 1;
      for (let i = 0; i < size; i++) {
        const slope = seed * numbers[end + b * size + i];
        const isZero = numbers[seeds + b] === 0 || numbers[end + b * size + i] === 0;
        if (!isZero && !(Math.abs(slope) > 1 / unit && Math.abs(seed) < unit)) words[this.#faults / 4 + b] = 1;
        numbers[beta + 2 * b * stride + i] = slope;
        numbers[dEnd + b * size + i] = (numbers[alpha + i] / unit) * seed;
      }
    }
    this.#sweep(BACKWARD, betas, gradient.emissions ?? gradient.matrices);
    for (let b = 0; b < batch; b++) {
      const scale = numbers[scales + b * (steps + 1)] / unit;
      for (let i = 0; i < size; i++) {
        const slope = numbers[beta + 2 * b * stride + i] * scale;
        if (!(Math.abs(slope) < unit)) words[this.#faults / 4 + b] = 1;
        numbers[dStart + b * size + i] = slope;
      }
    }
    if (gradient.emissions) this.#sumTransitionGradient(gradient.matrices);
  }

  /** Σ αₜ₋₁ βₜᵀ, as one product. A chain's last α meets the next chain's step 0, whose β is left at zeros. */
  #sumTransitionGradient(target: number): void {
    const { batch, steps, size } = this.#shape;
    const machine = this.#machine;
    const stride = this.#stride;
    const length = (steps + 1) * stride;
    for (const b of this.failed()) {
      for (const states of [this.#alphas, this.#predicted]) fill(machine, machine.at(states, b * length), length, 0);
    }
    const k = batch * (steps + 1);
    machine.split(size, (k * size * size) / 8, (from, to) => {
      const a = { address: machine.at(this.#alphas, from), stride, transposed: true };
      const b = { address: machine.at(this.#predicted, stride), stride };
      multiply(machine, { m: to - from, k, n: size, a, b, c: [machine.at(target, from * size), size] });
    });
  }

  #indices(...addresses: number[]): number[] {
    return addresses.map((address) => address / this.#machine.lanes.bytes);
  }

  #sweep(kernel: KernelFamily, betas: number, gradient: number): void {
    const { batch, steps, size } = this.#shape;
    const { matrices, emissions = 0 } = this.#operands;
    const addresses = [this.#alphas, this.#scales, this.#faults, matrices, emissions, this.#predicted, betas, gradient];
    const together = size < LARGE ? INTERLEAVED : 1;
    this.#machine.split(batch, batch * steps * (15 + (size * size) / 3), (from, to) => {
      this.#machine.run(kernel, 2 * size + +(emissions > 0), [...addresses, from, to, together, steps, +this.#checked]);
    });
  }
}

/** One chain at a time, in a greater range. `addGradient` adds upstream × the value's gradient. */
type Fallback = Pick<WideMatrixChain, "value" | "addGradient">;

/** Held weakly, so that its memory is given back. */
let doubles: WeakRef<Machine> | undefined;

function inDoubles(shape: MatrixChainShape): Fallback {
  const machine = doubles?.deref() ?? new Machine("f64", 1);
  doubles = new WeakRef(machine);
  const sweep = <T>(chain: Operands<FloatArray>, then: (value: number, backward: Backward) => T): T => {
    machine.enter();
    try {
      const value = machine.allocate(1);
      const operands = mapOperands(chain, (x) => machine.upload(x));
      return then(value, matrixChain(machine, value, operands, { ...shape, batch: 1 }));
    } finally {
      machine.leave();
    }
  };
  return {
    value: (chain) => sweep(chain, (value) => machine.read(value, 1)[0]),
    addGradient: (chain, upstream, sums) =>
      sweep(chain, (_, backward) => {
        const gradient = mapOperands(chain, ({ length }) => machine.allocate(length));
        backward(gradient, machine.upload([upstream]));
        for (const name of OPERANDS) {
          const [total, address] = [sums[name], gradient[name]];
          if (total && address) addInto(total, machine.heap.floats("f64", address, total.length));
        }
      }),
  };
}

function addInto(total: FloatArray, term: FloatArray): void {
  for (let i = 0; i < term.length; i++) total[i] += term[i];
}

type Backward = (gradient: Operands<number>, upstream: number) => void;

/** Writes `value`, and gives the function that writes the gradients. What it allocates must last until then. */
export function matrixChain(
  machine: Machine,
  value: number,
  operands: Operands<number>,
  shape: MatrixChainShape,
): Backward {
  const { precision } = machine.lanes;
  const plain = new PlainSweeps(machine, operands, shape);
  const perChain = (address: number): FloatArray => machine.heap.floats(precision, address, shape.batch);
  const chainOf = (addresses: Operands<number>, b: number): Operands<FloatArray> =>
    operandsOfChain(plain.views(addresses), shape, b);
  // The fallback's heap may share this memory and grow it, which would detach a view.
  const copyOf = (b: number): Operands<FloatArray> => mapOperands(chainOf(operands, b), (x) => x.slice());
  let made: Fallback | undefined;
  const fallback = (): Fallback => {
    made ??= precision === "f32" ? inDoubles(shape) : new WideMatrixChain(shape);
    return made;
  };

  plain.forward(value);
  for (const b of plain.failed()) {
    const redone = fallback().value(copyOf(b));
    perChain(value)[b] = redone;
  }
  return (gradient, upstream) => {
    if (shape.batch === 0) {
      plain.views(gradient).matrices.fill(0);
      return;
    }
    plain.backward(gradient, upstream);
    for (const b of plain.failed()) {
      const own = copyOf(b);
      const sums = mapOperands(own, ({ length }) => new Float64Array(length));
      fallback().addGradient(own, perChain(upstream)[b], sums);
      const slopes = chainOf(gradient, b);
      if (own.emissions) addInto(sums.matrices, slopes.matrices);
      for (const name of OPERANDS) slopes[name]?.set(sums[name] as Float64Array);
      if (shape.log) boundGradient(slopes, own);
    }
  };
}
