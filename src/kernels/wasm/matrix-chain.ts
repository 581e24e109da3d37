/**
 * v M₁ ⋯ M_T w by a sweep of row vectors α forward and of column vectors β backward; then dMₜ = αₜ₋₁ βₜᵀ. In the log
 * form each α is scaled by a power of two, which is exact, and the backward sweep reuses the same scales.
 */
import type { MatrixChainOperands, MatrixChainShape } from "../backend.ts";
import { type Code, func, type Local, type NewLocal, type WasmFunction } from "./assembler.ts";
import { BINARY, COPY, UNARY } from "./elementwise.ts";
import { advance, forRange, i32, type Lanes, v128 } from "./instructions.ts";
import { type KernelFamily, kernelFamily, type Machine, range } from "./machine.ts";
import { acrossLanes, reduce } from "./reductions.ts";
import { filled, sweep, sweeper, sweepFlat } from "./sweep.ts";

/** A step depends on the one before, so this many chains advance together to keep the processor busy. */
const INTERLEAVED = 4;
/** The most vectors of sums held in registers, and the most rows unrolled. */
const HELD = 6;
const UNROLLED_ROWS = 8;

interface Step {
  /** Addresses: the vector before, the vector after, the matrix, and the scale of the later α. */
  readonly from: Code;
  readonly to: Code;
  readonly matrix: Code;
  readonly scale: Code;
  /** The row's vectors, and a function that clears the lanes past its end. */
  readonly vectors: number[];
  trim(value: Code, vector: number): Code;
  /** Runs `body` for each row, with `row` at the matrix's row and `entry` at the matching number of `vector`. */
  eachRow(vector: Code, body: (row: Local, entry: Local) => Code): Code;
}

/** The variant is the size, doubled, plus 1 for the log form. */
function stepper(
  direction: 1 | -1,
  write: (lanes: Lanes, local: NewLocal, step: Step, log: boolean) => Code,
): KernelFamily {
  return kernelFamily((lanes, variant): WasmFunction => {
    const size = variant >> 1;
    const vectors = range(Math.ceil(size / lanes.count));
    const [rowBytes, vectorBytes] = [size * lanes.bytes, 16 * vectors.length];
    const parameters = {
      states: "i32",
      matrices: "i32",
      scales: "i32",
      first: "i32",
      last: "i32",
      steps: "i32",
    } as const;
    return func(parameters, ({ states, matrices, scales, first, last, steps }, local) => {
      const [done, chain, index, from, matrix, row, entry, count] = range(8).map(() => local("i32"));
      const [zero, one] = [i32.const(0), i32.const(1)];
      const item = (base: Code, i: Code, bytes: number): Code => i32.add(base, i32.mul(i, i32.const(bytes)));
      const t = direction > 0 ? done : i32.sub(i32.sub(steps, done), one);
      const inRow = Int32Array.from(range(4), (word) => -+(4 * word < ((rowBytes - 1) % 16) + 1));
      const step: Step = {
        from,
        to: i32.add(from, i32.const(direction * vectorBytes)),
        matrix,
        scale: item(scales, i32.add(index, one), lanes.bytes),
        vectors,
        trim: (value, v) => (16 * v + 16 > rowBytes ? v128.and(value, v128.const(inRow)) : value),
        eachRow(vector, body): Code {
          const once = [body(row, entry), advance(row, i32.const(rowBytes)), advance(entry, i32.const(lanes.bytes))];
          const all =
            size > UNROLLED_ROWS ? forRange(count, zero, i32.const(size), one, once) : range(size).map(() => once);
          return [row.set(matrix), entry.set(vector), all];
        },
      };
      return forRange(done, zero, steps, one, [
        forRange(chain, first, last, one, [
          matrix.set(item(matrices, index.tee(i32.add(i32.mul(chain, steps), t)), size * rowBytes)),
          // Each chain has one more vector than it has matrices.
          from.set(item(states, i32.add(index.tee(i32.add(index, chain)), direction > 0 ? zero : one), vectorBytes)),
          write(lanes, local, step, (variant & 1) === 1),
        ]),
      ]);
    });
  });
}

/** The edge of the range that scaled vectors are kept in: clear of overflow above it, and of denormals below its inverse. */
const largest = (lanes: Lanes): number => (lanes.precision === "f32" ? 2 ** 120 : 2 ** 1000);

const FORWARD = stepper(1, (lanes, local, { from, to, scale, vectors, trim, eachRow }, log) => {
  const [x, factor] = [local("v128"), local("v128")];
  const sums = range(HELD).map(() => local("v128"));
  const groups = range(Math.ceil(vectors.length / HELD)).map((g) => vectors.slice(g * HELD, (g + 1) * HELD));
  const product = groups.map((group) => [
    group.map((_, i) => sums[i].set(lanes.const(0))),
    eachRow(from, (row, entry) => [
      x.set(lanes.loadSplat(entry)),
      group.map((v, i) => sums[i].set(lanes.multiplyAdd(x, v128.load(row, 16 * v), sums[i]))),
    ]),
    group.map((v, i) => v128.store(to, trim(sums[i], v), 16 * v)),
  ]);
  if (!log) return product;
  const bounded = lanes.min(lanes.max(factor, lanes.const(1 / largest(lanes))), lanes.const(largest(lanes)));
  const twiceOne = lanes.bits.add(lanes.const(1), lanes.const(1));
  const tiny = lanes.const(lanes.precision === "f32" ? 2 ** -126 : 2 ** -1022);
  return [
    product,
    factor.set(vectors.map((v) => lanes.abs(v128.load(to, 16 * v))).reduce(lanes.max)),
    acrossLanes(lanes, factor, lanes.max),
    // Infinity's bits mask the exponent, and negating the exponent inverts a power of two.
    lanes.storeLane(scale, factor.tee(lanes.bits.sub(twiceOne, v128.and(bounded, lanes.const(Infinity)))), 0),
    vectors.map((v) => [
      x.set(lanes.mul(v128.load(to, 16 * v), factor)),
      v128.store(to, v128.andNot(x, lanes.lt(lanes.abs(x), tiny)), 16 * v),
    ]),
  ];
});

const BACKWARD = stepper(-1, (lanes, local, { from, to, scale, vectors, trim, eachRow }, log) => {
  const sum = local("v128");
  const beta = (v: number): Code => v128.load(from, 16 * v);
  // A state that α never reaches may have a β without bound; saturating keeps 0 × ∞ out of the other states.
  const saturated = (x: Code): Code =>
    lanes.min(lanes.max(x, lanes.const(-largest(lanes))), lanes.const(largest(lanes)));
  return [
    log ? vectors.map((v) => v128.store(from, saturated(lanes.mul(beta(v), lanes.loadSplat(scale))), 16 * v)) : [],
    eachRow(to, (row, entry) => [
      vectors.map((v) => {
        const [m, b] = [v128.load(row, 16 * v), beta(v)];
        const term = trim(lanes.mul(m, b), v);
        return sum.set(v === 0 ? term : lanes.add(sum, term));
      }),
      acrossLanes(lanes, sum, lanes.add),
      lanes.storeLane(entry, sum, 0),
    ]),
  ];
});

const DIVIDE_NONZERO = sweeper(3, (lanes, [y, a, b]) =>
  y.set(v128.and(lanes.div(a.value, b.value), lanes.ne(b.value, lanes.const(0)))),
);

/** Writes `value`, and gives the function that writes the gradients. What it allocates must last until then. */
export function matrixChain(
  machine: Machine,
  value: number,
  { start, matrices, end }: MatrixChainOperands<number>,
  { batch, steps, size, log }: MatrixChainShape,
): (gradient: MatrixChainOperands<number>, upstream: number) => void {
  const stride = machine.padded(size);
  const chainStride = (steps + 1) * stride;
  const [vectors, ofOperand, ofStates, ofEach] = [
    [batch, size],
    [size, 1],
    [chainStride, 1],
    [1, 0],
  ];
  const alphas = machine.allocate(batch * chainStride);
  const lastAlpha = machine.at(alphas, steps * stride);
  const scales = log ? filled(machine, batch * (steps + 1), 1) : 0;
  const runSteps = (kernel: KernelFamily, states: number): void =>
    machine.split(batch, batch * steps * (10 + (size * size) / 3), (from, to) => {
      for (let first = from; first < to; first += INTERLEAVED) {
        machine.run(kernel, 2 * size + +log, [
          states,
          matrices,
          scales,
          first,
          Math.min(first + INTERLEAVED, to),
          steps,
        ]);
      }
    });

  sweep(machine, COPY, vectors, [alphas, ofStates], [start, ofOperand]);
  runSteps(FORWARD, alphas);
  const terms = machine.allocate(batch * size);
  const product = log ? machine.allocate(batch) : value;
  sweep(machine, BINARY.mul, vectors, [terms, ofOperand], [lastAlpha, ofStates], [end, ofOperand]);
  reduce(machine, "sum", product, terms, { outer: batch, size, inner: 1 });
  if (log) {
    const [logs, total] = [machine.allocate(batch * (steps + 1)), machine.allocate(batch)];
    sweepFlat(machine, UNARY.log, batch * (steps + 1), [logs, scales]);
    reduce(machine, "sum", total, logs, { outer: batch, size: steps + 1, inner: 1 });
    sweepFlat(machine, UNARY.abs, batch, [value, product]);
    sweepFlat(machine, UNARY.log, batch, [value, value]);
    sweepFlat(machine, BINARY.sub, batch, [value, value, total]);
  }

  return (gradient, upstream) => {
    const weight = log ? machine.allocate(batch) : upstream;
    if (log) sweepFlat(machine, DIVIDE_NONZERO, batch, [weight, upstream, product]);
    const betas = filled(machine, batch * chainStride, 0);
    sweep(
      machine,
      BINARY.mul,
      vectors,
      [machine.at(betas, steps * stride), ofStates],
      [end, ofOperand],
      [weight, ofEach],
    );
    runSteps(BACKWARD, betas);
    sweep(machine, COPY, vectors, [gradient.start, ofOperand], [betas, ofStates]);
    sweep(machine, BINARY.mul, vectors, [gradient.end, ofOperand], [lastAlpha, ofStates], [weight, ofEach]);
    sweep(
      machine,
      BINARY.mul,
      [batch, steps, size, size],
      [gradient.matrices, [steps * size * size, size * size, size, 1]],
      [alphas, [chainStride, stride, 1, 0]],
      [machine.at(betas, stride), [chainStride, stride, 0, 1]],
    );
  };
}
