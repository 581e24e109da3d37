// Runs every kernel of a back end beside the reference. It imports none of Node's modules, so a page can run it too.
import { expect } from "chai";
import { rowMajorStrides, sizeOf } from "../../src/arrays.ts";
import type { Device } from "../../src/kernels/backend.ts";
import { reference } from "../../src/kernels/reference/backend.ts";
import { Random } from "../../src/random.ts";

const TOLERANCE = { f32: 1e-4, f64: 1e-11 };

export function expectClose(actual, expected, tolerance, label = "") {
  expect(actual.length, `${label} length`).to.equal(expected.length);
  for (let i = 0; i < expected.length; i++) {
    const [a, e] = [actual[i], expected[i]];
    const near = Number.isFinite(e) ? Math.abs(a - e) <= tolerance * Math.max(1, Math.abs(e)) : Object.is(a, e);
    if (!near) expect.fail(`${label} entry ${i} is ${a}, not ${e}`);
  }
}

export const sweepOf = (input, window, stride = 1, padding = 0, after = padding) => ({
  input,
  output: Math.floor((input + padding + after - window) / stride) + 1,
  window,
  stride,
  padding,
});
const ONE_ROW = sweepOf(1, 1);
const inputsOf = ({ batch, rows, columns, channels }) => batch * rows.input * columns.input * channels;
const positionsOf = ({ batch, rows, columns }) => batch * rows.output * columns.output;

/** Each case takes the kernels, `draw(length, density)` for random arrays and `upload`, and gives arrays to compare. */
const CASES = {
  fill: (k) => [k.fill(0, 1), k.fill(1, -2.5), k.fill(37, 0), k.fill(3, -Infinity)],

  unary: (k, draw, upload) => [
    ...["neg", "abs", "exp", "relu", "tanh", "sigmoid", "softplus"].map((op) => k.unary(op, draw(23))),
    ...["relu", "tanh", "sigmoid", "softplus"].map((op) => k.unary(op, upload([-1000, -30, -1e-3, 0, 0.1, 30, 1000]))),
    ...["sqrt", "log"].map((op) => k.unary(op, upload([0, 1e-30, 0.3, 1, 7, 1e30]))),
    k.unary("exp", upload([-Infinity, -1000, 80])),
    k.unary("exp", draw(0)),
  ],

  binary: (k, draw, upload) => [
    ...["add", "sub", "mul", "div", "max", "greater", "equal", "gate"].flatMap((op) => [
      k.binary(op, draw(11, 0.5), op === "div" ? draw(11) : draw(11, 0.5), {
        shape: [11],
        aStrides: [1],
        bStrides: [1],
      }),
      k.binary(op, draw(1), draw(6), { shape: [6], aStrides: [0], bStrides: [1] }),
    ]),
    k.binary("sub", draw(35), draw(7), { shape: [5, 7], aStrides: [7, 1], bStrides: [0, 1] }),
    k.binary("sub", draw(3300), draw(1100), { shape: [1100, 3], aStrides: [3, 1], bStrides: [1, 0] }),
    k.binary("mul", draw(10), draw(3), { shape: [2, 3, 5], aStrides: [5, 0, 1], bStrides: [0, 1, 0] }),
    k.binary("gate", upload([Infinity, 2]), upload([0, 1]), { shape: [2], aStrides: [1], bStrides: [1] }),
    k.binary("add", draw(0), draw(1), { shape: [0], aStrides: [1], bStrides: [0] }),
  ],

  reduce: (k, draw) =>
    [
      [1, 1, 1],
      [3, 4, 1],
      [2, 23, 1],
      [1, 9, 6],
      [3, 5, 7],
      [2, 4700, 1],
      [2, 1100, 3],
      [2, 0, 3],
      [2, 0, 1],
      [0, 3, 2],
    ].flatMap(([outer, size, inner]) =>
      ["sum", "max"].map((op) => k.reduce(op, draw(outer * size * inner), { outer, size, inner })),
    ),

  softmax: (k, draw, upload) =>
    [false, true].flatMap((log) => [
      ...[
        [1, 1],
        [5, 3],
        [3, 10],
        [1200, 4],
        [2, 1500],
      ].map(([rows, width]) => k.softmax(draw(rows * width), width, log)),
      k.softmax(upload([1000, -1000, 999, 0, -Infinity, 1]), 3, log),
    ]),

  copy: (k, draw) => [
    ...[
      [
        [3, 5],
        [1, 0],
      ],
      [
        [70, 131],
        [1, 0],
      ],
      [
        [2, 3, 4],
        [2, 0, 1],
      ],
      [
        [17, 2, 19],
        [2, 1, 0],
      ],
      [
        [3, 4, 5],
        [1, 0, 2],
      ],
    ].map(([from, order]) => {
      const [shape, strides] = [from, rowMajorStrides(from)].map((values) => order.map((axis) => values[axis]));
      return k.copy(draw(sizeOf(from)), { shape, strides, offset: 0 });
    }),
    k.copy(draw(40), { shape: [4, 5], strides: [10, 1], offset: 3 }),
    k.copy(draw(12), { shape: [4], strides: [3], offset: 1 }),
    k.copy(draw(3), { shape: [2, 3, 6], strides: [0, 1, 0], offset: 0 }),
  ],

  concat: (k, draw) => [
    k.concat([draw(5)], 1),
    k.concat([draw(3), draw(0), draw(21), draw(6)], 3),
    k.concat([draw(0)], 1),
  ],

  "gather and scatter": (k, draw) =>
    [
      [1, 5, 1],
      [1, 5, 9],
      [3, 5, 2],
    ].flatMap(([outer, size, inner]) =>
      [Int32Array.of(4, 0, 4, 2, 4, 1), Int32Array.of()].flatMap((indices) => [
        k.gather(draw(outer * size * inner), indices, { outer, size, inner }),
        k.scatter(draw(outer * indices.length * inner), indices, { outer, size, inner }),
      ]),
    ),

  matmul: (k, draw) =>
    [
      [1, 1, 1, 1],
      [1, 1, 9, 5],
      [1, 7, 6, 12],
      [3, 5, 3, 2],
      [700, 4, 5, 3],
      [2, 22, 21, 20],
      [1, 14, 33, 41],
      [1, 2, 0, 3],
      [1, 0, 2, 3],
      [1, 5, 1030, 2],
    ].flatMap(([batch, m, depth, n]) =>
      [0, 1, 2, 3].map((form) => {
        const product = { batch, m, k: depth, n, transposeA: !!(form & 1), transposeB: !!(form & 2) };
        const epilogue = form === 0 ? { bias: draw(n), relu: m > 5 } : undefined;
        return k.matmul(draw(batch * m * depth), draw(batch * depth * n), product, epilogue);
      }),
    ),

  "matmul with zeros": (k, draw) =>
    [
      [0.1, 1],
      [1, 0.1],
      [0, 1],
    ].flatMap(([left, right]) =>
      [false, true].map((transposeA) => {
        const product = { batch: 1, m: 50, k: 31, n: 42, transposeA, transposeB: false };
        const epilogue = transposeA ? undefined : { bias: draw(42), relu: true };
        return k.matmul(draw(50 * 31, left), draw(31 * 42, right), product, epilogue);
      }),
    ),

  convolution: (k, draw) =>
    [
      { batch: 2, rows: sweepOf(6, 3), columns: sweepOf(7, 2), channels: 1, filters: 4 },
      { batch: 3, rows: sweepOf(6, 3, 2, 0, 1), columns: sweepOf(5, 3, 1, 1), channels: 3, filters: 5 },
      { batch: 2, rows: ONE_ROW, columns: sweepOf(12, 2, 3), channels: 4, filters: 33 },
      { batch: 1, rows: sweepOf(2, 5, 1, 2), columns: sweepOf(1, 1), channels: 2, filters: 1 },
      { batch: 0, rows: ONE_ROW, columns: sweepOf(3, 2), channels: 1, filters: 2 },
    ].flatMap((shape) =>
      [1, 0.1].flatMap((density) => {
        const [x, g] = [draw(inputsOf(shape), density), draw(positionsOf(shape) * shape.filters, density)];
        const weights = draw(shape.rows.window * shape.columns.window * shape.channels * shape.filters);
        return [
          k.convolve(x, weights, shape, density < 1 ? { bias: draw(shape.filters), relu: true } : undefined),
          k.convolveInputGradient(g, weights, shape),
          k.convolveWeightGradient(x, g, shape),
        ];
      }),
    ),

  "pooling, with ties": (k, draw) =>
    [
      { batch: 2, rows: sweepOf(5, 2, 2), columns: sweepOf(6, 2, 2), channels: 5 },
      { batch: 1, rows: sweepOf(5, 3), columns: sweepOf(4, 2), channels: 1 },
      { batch: 3, rows: ONE_ROW, columns: sweepOf(9, 3, 2), channels: 8 },
    ].flatMap((shape) =>
      ["max", "mean"].flatMap((op) => {
        const x = draw(inputsOf(shape), 0.4);
        return [k.pool(op, x, shape), k.poolGradient(op, x, draw(positionsOf(shape) * shape.channels), shape)];
      }),
    ),

  matrixChain: (k, draw) =>
    [
      [1, 1, 1],
      [6, 4, 3],
      [2, 0, 2],
      [2, 3, 4],
      [1, 2, 27],
    ].flatMap(([batch, steps, size]) =>
      [false, true].flatMap((log) => {
        // Positive numbers keep the logarithm's gradient well conditioned.
        const numbers = (length) => (log ? k.unary("abs", draw(length)) : draw(length));
        const [start, matrices, end] = [1, steps * size, 1].map((count) => numbers(batch * count * size));
        const { value, gradient } = k.matrixChain({ start, matrices, end }, { batch, steps, size, log });
        const { start: v, matrices: m, end: w } = gradient(draw(batch));
        return [value, v, m, w];
      }),
    ),

  "matrixChain in logs: long, negative and zero products": (k, draw, upload) => {
    const steps = 150;
    const chains = [
      [1e-3, 2e-3, 3e-3, 1e-3],
      [-900, -100, -200, -700],
      [0, 0, 0, 0],
    ];
    const matrices = upload(chains.flatMap((matrix) => Array(steps).fill(matrix).flat()));
    const operands = { start: upload([1, 2, -1, -2, 1, 1]), matrices, end: upload([1, 0, 3, 1, 1, 1]) };
    const { value, gradient } = k.matrixChain(operands, { batch: 3, steps, size: 2, log: true });
    const { start, matrices: middle, end } = gradient(draw(3));
    return [value, start, middle, end];
  },
};

function drawer(device) {
  const random = new Random(1);
  return (length, density = 1) =>
    device.upload(Float32Array.from({ length }, () => (random.uniform() < density ? random.normal() : 0)));
}

function inArena(device, body) {
  device.enter();
  const reads = body(device.kernels, drawer(device), (data) => device.upload(data)).map((array) => device.read(array));
  device.leave();
  return Promise.all(reads);
}

/** Gives what `run` gives on `device`, after checking it against the reference. */
export async function checkKernels(device, run) {
  const [actual, expected] = [await inArena(device, run), await inArena(reference.open({ precision: "f64" }), run)];
  for (const [i, numbers] of expected.entries())
    expectClose(actual[i], numbers, TOLERANCE[device.precision], `result ${i}`);
  return actual;
}

async function train(device, update) {
  const draw = drawer(device);
  const lasting = [draw(13), device.upload(new Float32Array(13)), device.upload(new Float32Array(13))];
  for (let step = 0; step < 3; step++) {
    device.enter();
    update(device.kernels, lasting, draw(13, 0.7));
    device.leave();
  }
  return (await Promise.all(lasting.map((array) => device.read(array)))).flatMap((numbers) => [...numbers]);
}

const UPDATES = {
  assign: (k, [weights], gradient) => k.assign(weights, gradient),
  sgd: (k, [weights, velocity], gradient) =>
    k.sgd(weights, gradient, velocity, { rate: 0.1, momentum: 0.8, shrink: 0.99 }),
  adam: (k, [weights, mean, square], gradient) =>
    k.adam(weights, gradient, mean, square, { rate: 0.1, beta1: 0.8, beta2: 0.9, epsilon: 1e-3, shrink: 0.99 }),
};

/** `open` gives the back end, or a promise of it. The automaton chain has the conformance suite instead. */
export function kernelSuite(name, open, precisions = ["f32", "f64"]) {
  for (const precision of precisions) {
    describe(`the kernels of ${name} in ${precision}`, () => {
      let device: Device;
      before(async () => {
        device = (await open()).open({ precision });
      });
      after(() => device?.dispose());

      for (const [title, run] of Object.entries(CASES)) it(title, () => checkKernels(device, run));

      for (const [title, update] of Object.entries(UPDATES)) {
        it(`${title} changes lasting arrays`, async () => {
          const expected = await train(reference.open({ precision: "f64" }), update);
          expectClose(await train(device, update), expected, TOLERANCE[precision]);
        });
      }

      it("dropout drops its share, independently, by index and seed alone", async () => {
        const count = 8001;
        const [ones, twos, other] = await inArena(device, (k) =>
          [
            [1, 7],
            [2, 7],
            [1, 2 ** 32 - 1],
          ].map(([value, seed]) => k.dropout(k.fill(count, value), 0.2, seed)),
        );
        const share = (holds) => [...ones.keys()].filter(holds).length / count;
        expectClose(
          twos,
          ones.map((x) => (x ? 2.5 : 0)),
          1e-6,
        );
        expect(share((i) => !ones[i])).to.be.closeTo(0.2, 0.02);
        expect(share((i) => !ones[i] && !other[i])).to.be.closeTo(0.04, 0.01);
        for (const lag of [1, 2, 4, 28])
          expect(share((i) => !ones[i] && ones[i + lag] === 0)).to.be.closeTo(0.04, 0.01);
      });
    });
  }
}
