import { expect } from "chai";
import fc from "fast-check";
import ndarray from "ndarray";
import { sizeOf, unravel } from "../../src/arrays.ts";
import * as ad from "../../src/autodiff/index.ts";
import { expectClose } from "../kernels/suite.ts";

const OPS = { ...ad };
const X = [
  [1, 2, 3],
  [4, 5, 6],
];
const counting = (shape) => ad.tensor({ data: Float64Array.from({ length: sizeOf(shape) }, (_, i) => i + 1), shape });
const entry = (x, index) => ndarray(x.data, [...x.shape]).get(...index);

describe("ops outside grad", () => {
  it("give the values worked out by hand", () => {
    const image = ad.reshape(counting([9]), [1, 3, 3, 1]);
    const flat = (x) => ad.reshape(x, [-1]);
    const cases = [
      [
        ad.add(X, [10, 20, 30]),
        [
          [11, 22, 33],
          [14, 25, 36],
        ],
      ],
      [ad.sub(1, X[0]), [0, -1, -2]],
      [ad.pow([-2, 3], 3), [-8, 27]],
      [ad.clip(X[0], 1.5, 2.5), [1.5, 2, 2.5]],
      [ad.where([1, 0, -1], [1, NaN, 3], 7), [1, 7, 3]],
      [ad.sum(X), 21],
      [ad.mean(X, 0), [2.5, 3.5, 4.5]],
      [ad.min(X, -1, { keepDims: true }), [[1], [4]]],
      [
        ad.softmax(
          [
            [0, 7],
            [0, -Infinity],
          ],
          0,
        ),
        [
          [0.5, 1],
          [0.5, 0],
        ],
      ],
      [
        ad.transpose(X),
        [
          [1, 4],
          [2, 5],
          [3, 6],
        ],
      ],
      [
        ad.slice(X, -2, undefined, 1),
        [
          [2, 3],
          [5, 6],
        ],
      ],
      [ad.gather(X, ad.tensor([1, 1])), [X[1], X[1]]],
      [ad.scatterAdd([1, 2, 4], [2, 0, 2], 3), [2, 0, 5]],
      [
        ad.concat([X, [[7], [8]]], 1),
        [
          [1, 2, 3, 7],
          [4, 5, 6, 8],
        ],
      ],
      [ad.stack([1, 2]), [1, 2]],
      [
        ad.matmul(X, ad.transpose(X)),
        [
          [14, 32],
          [32, 77],
        ],
      ],
      [ad.matmul(X[0], X[1]), 32],
      [ad.linear([1, -1], X, [5, 0, 4], { relu: true }), [2, 0, 1]],
      [flat(ad.conv2d(image, ad.reshape([1, 0, 0, 10], [2, 2, 1, 1]))), [51, 62, 84, 95]],
      [flat(ad.conv1d([[[1], [2], [3]]], [[[1]], [[10]]], { padding: "same" })), [21, 32, 3]],
      [flat(ad.conv1d([[[1], [2], [3]]], [[[1]], [[10]], [[100]]], { padding: "same", stride: 2 })), [210, 32]],
      [flat(ad.maxPool(image, [1, 2])), [2, 5, 8]],
      [flat(ad.meanPool(image, 2, { stride: 1 })), [3, 4, 6, 7]],
      [
        ad.matrixChain(
          [1, 0],
          Array(10).fill([
            [1, 1],
            [1, 0],
          ]),
          [0, 1],
        ),
        55,
      ],
      [ad.dropout(X, 0.5, undefined), X],
    ];
    for (const [i, [actual, expected]] of cases.entries()) expect(actual.toArray(), `case ${i}`).to.eql(expected);
  });

  it("broadcast, reduce and transpose as indexing does, on any shape", () => {
    const axes = fc.array(fc.tuple(fc.integer({ min: 0, max: 5 }), fc.boolean(), fc.boolean()), {
      minLength: 1,
      maxLength: 4,
    });
    const property = fc.property(axes, fc.nat(), (axes, seed) => {
      const [a, b] = [1, 2].map((side) => counting(axes.map((axis) => (axis[side] ? axis[0] : 1))));
      const difference = ad.sub(a, b);
      const order = new ad.Random(seed).shuffle(axes.map((_, axis) => axis));
      const turned = ad.transpose(difference, order);
      const summed = ad.sum(
        difference,
        order.filter((axis) => !axes[axis][1]),
        { keepDims: true },
      );
      const sums = ndarray(new Float64Array(a.size), [...a.shape]);
      difference.data.forEach((value, position) => {
        const index = unravel(position, difference.shape);
        const [inA, inB] = [a, b].map(({ shape }) => index.map((i, axis) => i % shape[axis]));
        expect(value).to.equal(entry(a, inA) - entry(b, inB));
        expect(
          entry(
            turned,
            order.map((axis) => index[axis]),
          ),
        ).to.equal(value);
        sums.set(...inA, sums.get(...inA) + value);
      });
      expect(summed.data).to.eql(sums.data);
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });

  it("keep small results accurate in relative terms", () => {
    const x = [-30, -1, -0.126, -1e-9, 1e-3, 0.124, 3];
    const truths = {
      tanh: Math.tanh,
      softplus: (x) => Math.log1p(Math.exp(x)),
      sigmoid: (x) => 1 / (1 + Math.exp(-x)),
    };
    for (const [name, truth] of Object.entries(truths)) {
      for (const [precision, tolerance] of [
        ["f32", 1e-6],
        ["f64", 1e-14],
      ]) {
        const input = ad.tensor(x, precision);
        const ratios = Array.from(OPS[name](input).data, (y, i) => y / truth(input.data[i]));
        expectClose(
          ratios,
          x.map(() => 1),
          tolerance,
          name,
        );
      }
    }
  });

  it("sum ten million f32 numbers without drift", () => {
    expectClose(ad.sum(ad.full([1e7], 0.1)).data, [1e6], 1e-5);
  });

  it("let NaN through", () => {
    const x = [1, NaN, 3, 4, 5];
    for (const y of [ad.relu(x), ad.tanh(x), ad.softplus(x), ad.maximum(9, x), ad.maximum(x, 9), ad.softmax(x)]) {
      expect(y.data[1]).to.be.NaN;
    }
    for (const y of [ad.max(x), ad.min(x), ad.logsumexp(x), ad.matmul(x, [1, 1, 1, 1, 1])]) expect(y.item()).to.be.NaN;
  });

  it("take any array form, change none, and choose f32 if an operand is", () => {
    const data = Float32Array.of(1, 2, 3, 4, 5, 6);
    const y = ad.mul(ndarray(data, [3, 2]).transpose(1, 0), { data: Uint8Array.of(1, 2), shape: [2, 1] });
    expect(y.toArray()).to.eql([
      [1, 3, 5],
      [4, 8, 12],
    ]);
    expect([y.precision, ad.add(X, 1).precision]).to.eql(["f32", "f64"]);
    ad.reshape(data, [6]).data.fill(0);
    ad.tensor(data).data.fill(0);
    expect([...data]).to.eql([1, 2, 3, 4, 5, 6]);
    expect(y.toNdarray().get(1, 2)).to.equal(12);
    expect(JSON.stringify({ y })).to.equal('{"y":[[1,3,5],[4,8,12]]}');
  });

  it("refuse bad input by name", () => {
    const cases = [
      [() => ad.add(X, [1, 2]), "add cannot take [2, 3] and [2]."],
      [() => ad.minimum(X, [1, 2]), "minimum cannot take [2, 3] and [2]."],
      [() => ad.mul(X, "2"), `mul's operand 2 is "2".`],
      [() => ad.exp([[1], [2, 3]]), "exp's operand 1[1] has 2 entries"],
      [() => ad.sum(X, 2), "sum cannot take [2, 3]. It has no axis 2."],
      [() => ad.sum(X, [1, -1]), "repeated"],
      [() => ad.sum(X, 0, { keepdims: true }), 'Did you mean "keepDims"?'],
      [() => ad.reshape(X, [4, -1]), "Its 6 numbers do not fill [4, -1]."],
      [() => ad.reshape(X, 6), "needs a shape"],
      [() => ad.transpose(X, [0, 0]), "each axis once"],
      [() => ad.broadcastTo(X, [3]), "broadcastTo cannot take [2, 3]"],
      [() => ad.slice(X, 1, 3), "no range from 1 to 3"],
      [() => ad.gather(X, [0, 2]), "gather's indices[1] is 2."],
      [() => ad.gather(X, 1), "a flat list"],
      [() => ad.scatterAdd(X, [0], 2), "an index for each slice"],
      [() => ad.concat([X, X[0]]), "concat cannot take [2, 3] and [3]."],
      [() => ad.stack([]), "at least one"],
      [() => ad.matmul(X, X), "matmul cannot take [2, 3] and [2, 3]."],
      [() => ad.linear([1, 2], X, [1]), "The bias must be [3]."],
      [() => ad.conv2d(X, X), "[batch, height, width, channels]"],
      [() => ad.maxPool([X], 3), "shorter than the window of 3"],
      [() => ad.dropout(X, 1, new ad.Random(1)), "below 1"],
      [() => ad.dropout(X, 0.5, 1), "new Random(1)"],
      [() => ad.matrixChain([1, 1], [X], [1, 1]), "matrixChain cannot take [2] and [1, 2, 3] and [2]."],
      [() => ad.zeros([1e6, 1e6]), "at most 2^29"],
      [() => ad.add(ad.zeros([1e5, 1]), ad.zeros([1e5])), "MiB"],
      [() => ad.tensor(X).item(), "one number"],
      [() => ad.tensor(1) * 2, "Operators do not work"],
    ];
    for (const [action, message] of cases) expect(action).to.throw(ad.TempogradError, message);
  });
});
