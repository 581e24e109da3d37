import * as ad from "../../src/autodiff/index.ts";

const OPS = { ...ad };
const positive = (x) => ad.add(ad.square(x), 0.5);
const VOCABULARY = [{ exclusive: ["a", "b", "c"] }, { independent: ["d"] }];
const CLAIMS = [{ completes: "F_0.1(a & F b)" }, { violates: "G(d -> X a)" }];

/** A function, then the shapes of its arguments. */
export const CASES = {
  ...Object.fromEntries(
    ["neg", "abs", "exp", "relu", "tanh", "sigmoid", "softplus", "logSigmoid", "square"].map((name) => [
      name,
      [OPS[name], [3, 3]],
    ]),
  ),
  ...Object.fromEntries(
    ["add", "sub", "mul", "maximum", "minimum"].map((name) => [name, [OPS[name], [2, 1, 3], [4, 1]]]),
  ),
  ...Object.fromEntries(
    ["sum", "mean", "max", "min", "logsumexp"].flatMap((name) => [
      [`${name} of all`, [(x) => OPS[name](x), [2, 3]]],
      [`${name} over axes apart`, [(x) => OPS[name](x, [0, -1]), [2, 3, 4]]],
      [`${name} keeping an axis`, [(x) => OPS[name](x, 1, { keepDims: true }), [2, 3, 4]]],
    ]),
  ),
  ...Object.fromEntries([-2, 0, 1, 3, 0.3].map((p) => [`pow ${p}`, [(x) => ad.pow(p % 1 ? positive(x) : x, p), [4]]])),
  log: [(x) => ad.log(positive(x)), [5]],
  sqrt: [(x) => ad.sqrt(positive(x)), [5]],
  div: [(a, b) => ad.div(a, positive(b)), [], [2, 3]],
  clip: [(x, most) => ad.clip(x, -0.5, positive(most)), [20], []],
  where: [(a, b) => ad.where(ad.greater(a, b), ad.exp(a), b), [3, 4], [4]],
  softmax: [(x) => ad.softmax(x), [3, 5]],
  logSoftmax: [(x) => ad.logSoftmax(x, 0), [3, 2, 2]],
  reshape: [(x) => ad.reshape(x, [-1, 2]), [2, 3]],
  transpose: [(x) => ad.transpose(x, [1, 2, 0]), [2, 3, 4]],
  broadcastTo: [(x) => ad.broadcastTo(x, [2, 3, 4]), [3, 1]],
  slice: [(x) => ad.slice(x, 1, -1, 1), [2, 5, 3]],
  gather: [(x) => ad.gather(x, [2, 0, 2], 1), [2, 4, 3]],
  scatterAdd: [(x) => ad.scatterAdd(x, [2, 0, 2], 4), [3, 2]],
  concat: [(a, b) => ad.concat([a, b, a], -1), [2, 3], [2, 1]],
  stack: [(a, b) => ad.stack([a, b], 1), [2, 3], [2, 3]],
  matmul: [ad.matmul, [2, 3, 4], [4, 5]],
  "batched matmul": [ad.matmul, [2, 1, 3, 4], [3, 4, 2]],
  "matmul of a vector and matrices": [ad.matmul, [4], [2, 4, 3]],
  "matmul of a matrix and a vector": [ad.matmul, [3, 4], [4]],
  linear: [(x, w, b) => ad.linear(x, w, b, { relu: true }), [5, 4], [4, 3], [3]],
  conv1d: [(x, w, bias) => ad.conv1d(x, w, { bias, padding: "same" }), [2, 6, 3], [4, 3, 2], [2]],
  conv2d: [(x, w, bias) => ad.conv2d(x, w, { bias, relu: true, stride: [2, 1] }), [2, 6, 4, 2], [3, 2, 2, 3], [3]],
  maxPool: [(x) => ad.maxPool(x, 2, { stride: 1 }), [2, 4, 3, 2]],
  meanPool: [(x) => ad.meanPool(x, 3), [2, 7, 2]],
  matrixChain: [ad.matrixChain, [3], [2, 4, 3, 3], [2, 3]],
  logMatrixChain: [ad.logMatrixChain, [2], [5, 2, 2], [2]],
  "chain, padded": [
    (logits) => ad.chain({ vocabulary: VOCABULARY, claims: CLAIMS, logits, lengths: [3, 4] }),
    [2, 4, 4],
  ],
  "chain, ragged": [(logits) => ad.chain({ vocabulary: VOCABULARY, claims: CLAIMS, logits, lengths: [5, 2] }), [7, 4]],
  "chain on probabilities": [
    (x) => ad.chain({ vocabulary: VOCABULARY[0], claims: CLAIMS[0], probs: ad.softmax(x) }),
    [4, 3],
  ],
  "a value used many times": [(x) => ad.mul(ad.add(x, ad.tanh(x)), ad.sum(x)), [4]],
};

const steps = (count, f) => ad.stack(Array.from({ length: count }, (_, t) => f(t)));
const gru = (options) => [
  (x, a, b, c, d) =>
    ad.layers.gru(2, options).apply({ input: { weights: a, bias: b }, hidden: { weights: c, bias: d } }, x),
  [2, 4, 3],
  [3, 6],
  [6],
  [2, 6],
  [6],
];
const { sequential, embedding, layerNorm } = ad.layers;

/** Ops that are composed of other ops' kernels. */
export const SEQUENCE_CASES = {
  "overlapping slices in a loop": [(x) => steps(6, (t) => ad.slice(x, t, t + 3, 1)), [2, 9, 2]],
  "parts of every kind, among whole uses": [
    (x) => {
      const mixed = (t) => ad.add(ad.gather(x, [t, 0, t]), ad.sum(ad.slice(ad.reshape(x, [2, -1]), t, t + 2, 1)));
      return ad.add(ad.mul(steps(6, mixed), ad.sum(x)), steps(6, mixed));
    },
    [7, 2],
  ],
  "weights in a loop, on either side": [
    (h, w) => steps(6, (t) => ad.add(ad.matmul(ad.mul(h, t), w), ad.matmul(w, ad.add(h, t)))),
    [5],
    [5, 5],
  ],
  unstack: [(x) => ad.concat(ad.unstack(x, 1).toReversed()), [2, 6, 3]],
  pad: [(x) => ad.pad(x, 2, 1, -1, 7), [2, 3]],
  argmax: [(x) => ad.mul(x, ad.argmax(x, 0)), [3, 4]],
  cumsum: [(x) => ad.cumsum(x, 1), [2, 11, 3]],
  scan: [
    (h, x, w) => {
      const step = (before, { x }) => [ad.tanh(ad.add(ad.matmul(before, w), x)), { y: ad.mul(before, x) }];
      const [last, { y }] = ad.scan(step, h, { x }, { axis: 1, reverse: true });
      return ad.add(ad.sum(last), y);
    },
    [2, 5],
    [2, 6, 5],
    [5, 5],
  ],
  "crossEntropy with classes": [(x) => ad.crossEntropy(x, [2, 0]), [2, 3]],
  "crossEntropy with weights": [ad.crossEntropy, [2, 2, 3], [2, 2, 3]],
  "dilated, causal conv1d": [(x, w) => ad.conv1d(x, w, { dilation: 3, padding: "causal" }), [2, 8, 2], [3, 2, 2]],
  "causal conv1d": [(x, w) => ad.conv1d(x, w, { stride: 2, padding: "causal" }), [2, 8, 2], [3, 2, 2]],
  "dilated conv2d": [(x, w) => ad.conv2d(x, w, { dilation: [2, 3], padding: "same" }), [1, 5, 4, 2], [3, 2, 2, 2]],
  gru: gru({}),
  "gru in reverse": gru({ reverse: true }),
  "embedding and layerNorm": [
    (weights, scale, bias) =>
      sequential(sequential(embedding(4, 3)), layerNorm()).apply([[{ weights }], { scale, bias }], [[3, 0, 3]]),
    [4, 3],
    [3],
    [3],
  ],
  "logMatrixChain with emissions": [
    (v, a, w, emissions) => ad.logMatrixChain(...[v, a, w].map(positive), { emissions: positive(emissions) }),
    [2, 3],
    [3, 3],
    [3],
    [2, 4, 3],
  ],
};
