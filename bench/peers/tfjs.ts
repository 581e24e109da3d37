/** TensorFlow.js on its WebAssembly back end as a contestant. */
import "@tensorflow/tfjs-backend-wasm";
import tf from "@tensorflow/tfjs";
import { serve } from "../harness/protocol.ts";
import { contestantOf, type Library } from "./formulations.ts";

tf.enableProdMode();
await tf.setBackend("wasm");

/** Picking rows or summing them. Each is the other's gradient, for which the back end has no kernel of its own. */
function indexed(indices: number[], count: number, which: 0 | 1): (x: tf.Tensor) => tf.Tensor {
  const [list, column] = [tf.tensor1d(indices, "int32"), tf.tensor2d(indices, [indices.length, 1], "int32")];
  const ways = [(x: tf.Tensor) => tf.gather(x, list), (x: tf.Tensor) => tf.scatterND(column, x, [count, x.shape[1]])];
  return tf.customGrad((x: tf.Tensor) => ({ value: ways[which](x), gradFunc: (g: tf.Tensor) => ways[1 - which](g) }));
}

const library: Library<tf.Tensor> = {
  array: ({ data, shape }) => tf.tensor(new Float32Array(data), shape),
  share: (x) => x,
  constant: (x) => tf.tensor(x.dataSync(), x.shape),
  add: tf.add,
  mul: tf.mul,
  div: tf.div,
  matmul: tf.matMul,
  log: tf.log,
  exp: tf.exp,
  relu: tf.relu,
  softmax: tf.softmax,
  // The gradient of its own logSigmoid reads a tensor that it has freed.
  logSigmoid: (x) => tf.neg(tf.softplus(tf.neg(x))),
  sum: tf.sum,
  reshape: tf.reshape,
  transpose: tf.transpose,
  slice: (x, start, end) => tf.slice(x, start, end - start),
  unstack: tf.unstack,
  concat: tf.concat,
  picker: (indices, count) => indexed(indices, count, 0),
  summer: (indices, count) => indexed(indices, count, 1),
  // The back end has no kernel for a convolution's weight gradient, so it multiplies patches instead.
  pooledConvolution(x, weights) {
    const [size, , , filters] = weights.shape;
    const side = x.shape[1] - size + 1;
    const shifts = Array.from({ length: size * size }, (_, i) => [0, Math.floor(i / size), i % size, 0]);
    const patches = tf.concat(
      shifts.map((shift) => tf.slice(x, shift, [-1, side, side, -1])),
      3,
    );
    const y = tf.matMul(tf.reshape(patches, [-1, patches.shape[3]]), tf.reshape(weights, [-1, filters]));
    return tf.maxPool(tf.reshape<tf.Rank.R4>(y, [-1, side, side, filters]), 2, 2, "valid");
  },
  withGradient: (f, x) => async () =>
    tf.tidy(() => {
      const { value, grad } = tf.valueAndGrad(f)(x);
      return [value.dataSync<"float32">(), grad.dataSync<"float32">()];
    }),
  adam(losses, initial, rate) {
    const weights = initial.map((w) => tf.variable(w));
    const optimiser = tf.train.adam(rate, 0.9, 0.999, 1e-8);
    return async () =>
      losses.map((loss) => tf.tidy(() => optimiser.minimize(() => loss(weights), true, weights).dataSync()[0]));
  },
};

await serve(contestantOf(library));
