/** jax-js on its WebAssembly device, jitted, as a contestant. */
import { defaultDevice, init, jit, lax, nn, numpy as np, tree, valueAndGrad } from "@jax-js/jax";
import { serve } from "../harness/protocol.ts";
import { contestantOf, type Library } from "./formulations.ts";

await init("wasm");
defaultDevice("wasm");

function picker(indices: number[]): (x: np.Array) => np.Array {
  const list = np.array(Int32Array.from(indices));
  // Its compiler refuses to scatter a gradient that is a view, which multiplying by ones prevents.
  const ones = np.array(new Float32Array(indices.length).fill(1), { shape: [indices.length, 1] });
  return (x) => np.take(x, list.ref, 0).mul(ones.ref);
}

const library: Library<np.Array> = {
  array: ({ data, shape }) => np.array(new Float32Array(data), { shape }),
  share: (x) => x.ref,
  constant: lax.stopGradient,
  add: np.add,
  mul: np.multiply,
  div: np.divide,
  matmul: np.matmul,
  log: np.log,
  exp: np.exp,
  relu: nn.relu,
  softmax: (x) => nn.softmax(x),
  logSigmoid: nn.logSigmoid,
  sum: np.sum,
  reshape: np.reshape,
  transpose: np.transpose,
  slice: (x, start, end) => x.slice([start, end]),
  unstack: np.unstack,
  concat: np.concatenate,
  picker,
  // It has no sum by segment, so the segments of each size are picked and summed together.
  summer(indices, count) {
    const members = Array.from({ length: count }, (_, segment) =>
      [...indices.keys()].filter((i) => indices[i] === segment),
    );
    const sizes = [...new Set(members.map(({ length }) => length))];
    const groups = sizes.map((size) => members.filter(({ length }) => length === size));
    const pickers = groups.map((group, g) => sizes[g] && picker(group.flat()));
    const order = groups.flat();
    const inOrder = picker(members.map((segment) => order.indexOf(segment)));
    return (x) => {
      const sums = groups.map(({ length }, g) =>
        pickers[g] ? pickers[g](x.ref).reshape([length, sizes[g], -1]).sum(1) : np.zeros([length, x.shape[1]]),
      );
      x.dispose();
      return inOrder(np.concatenate(sums));
    };
  },
  pooledConvolution(x, weights) {
    const y = lax.conv(x.transpose([0, 3, 1, 2]), weights.transpose([3, 2, 0, 1]), [1, 1], "VALID");
    return lax.reduceWindow(y, np.max, [2, 2], [2, 2]).transpose([0, 2, 3, 1]);
  },
  withGradient(f, x) {
    const summed = (input: np.Array): [np.Array, np.Array] => {
      const values = f(input);
      return [values.ref.sum(), values];
    };
    const both = jit(valueAndGrad(summed, { hasAux: true }));
    return async () => {
      const [[total, values], gradient] = both(x.ref);
      total.dispose();
      return [await values.data(), await gradient.data()];
    };
  },
  adam(losses, initial, rate) {
    let state = initial.map((w) => [w.ref, np.zerosLike(w.ref), np.zerosLike(w)]);
    let t = 0;
    const steps = losses.map((loss) =>
      jit((before: np.Array[][], size: np.Array, correction: np.Array) => {
        const [value, gradients] = valueAndGrad(loss)(before.map(([w]) => w.ref));
        const after = before.map(([w, m, s], i) => {
          const mean = m.mul(0.9).add(gradients[i].ref.mul(0.1));
          const square = s.mul(0.999).add(np.square(gradients[i]).mul(0.001));
          return [w.sub(mean.ref.mul(size.ref).div(np.sqrt(square.ref.mul(correction.ref)).add(1e-8))), mean, square];
        });
        tree.dispose([size, correction]);
        return { value, after };
      }),
    );
    return async () =>
      steps.map((step) => {
        t++;
        const { value, after } = step(state, np.array(rate / (1 - 0.9 ** t)), np.array(1 / (1 - 0.999 ** t)));
        state = after;
        return value.item();
      });
  },
};

await serve(contestantOf(library));
