/**
 * A gated recurrent unit over whole sequences, as one entry of the tape. With a = x W + b and c = h U + d, each cut in
 * thirds, a step is r = σ(a₁ + c₁), z = σ(a₂ + c₂), n = tanh(a₃ + r c₃), h′ = n + z (h − n).
 */
import type { BinaryOp, DeviceArray, Kernels } from "../../kernels/backend.ts";
import { result } from "../scope.ts";
import { sameShape, shapeError } from "../shapes.ts";
import type { Tensor } from "../tensor.ts";
import { range, transpose } from "./movement.ts";
import { linear } from "./products.ts";

/** From each step's a, [steps, batch, 3 × units], to each step's h, [steps, batch, units]. */
function recur(kernels: Kernels, inputs: Tensor, weights: Tensor, bias: Tensor, reverse: boolean): Tensor {
  const [steps, batch, width] = inputs.shape;
  const units = width / 3;
  const flat = { shape: [batch * units], aStrides: [1], bStrides: [1] };
  const pointwise =
    (op: BinaryOp) =>
    (a: DeviceArray, b: DeviceArray): DeviceArray =>
      kernels.binary(op, a, b, flat);
  const [add, sub, mul] = [pointwise("add"), pointwise("sub"), pointwise("mul")];
  const third = (x: DeviceArray, step: number, part: number): DeviceArray =>
    kernels.copy(x, { shape: [batch, units], strides: [width, 1], offset: step * batch * width + part * units });
  const product = { batch: 1, m: batch, k: units, n: width, transposeA: false, transposeB: false };
  const order = Array.from({ length: steps }, (_, done) => (reverse ? steps - 1 - done : done));

  const zeros = kernels.fill(batch * units, 0);
  const saved = new Array<Record<"h" | "r" | "z" | "n" | "gated" | "kept" | "next", DeviceArray>>(steps);
  let h = zeros;
  for (const t of order) {
    const c = kernels.matmul(h, weights.array, product, { bias: bias.array });
    const [r, z] = [0, 1].map((part) => kernels.unary("sigmoid", add(third(inputs.array, t, part), third(c, 0, part))));
    const gated = mul(r, third(c, 0, 2));
    const n = kernels.unary("tanh", add(third(inputs.array, t, 2), gated));
    const kept = mul(z, sub(h, n));
    saved[t] = { h, r, z, n, gated, kept, next: add(n, kept) };
    h = saved[t].next;
  }
  const joined = (parts: DeviceArray[]): DeviceArray => kernels.concat(parts, 1);

  return result(joined(saved.map(({ next }) => next)), [steps, batch, units], [inputs, weights, bias], (g) => {
    const turned = transpose(weights).array;
    const [da, dc] = [new Array<DeviceArray>(steps), new Array<DeviceArray>(steps)];
    let carried = zeros;
    for (const t of order.toReversed()) {
      const { r, z, n, gated, kept } = saved[t];
      const dh = add(carried, range(kernels, g.array, { outer: 1, size: steps, inner: batch * units }, t, t + 1));
      const through = mul(dh, z);
      const dn = sub(dh, through);
      const candidate = sub(dn, mul(dn, mul(n, n)));
      const dc3 = mul(candidate, r);
      const gates = [mul(sub(candidate, dc3), gated), mul(dn, kept)];
      da[t] = kernels.concat([...gates, candidate], batch);
      dc[t] = kernels.concat([...gates, dc3], batch);
      carried = add(through, kernels.matmul(dc[t], turned, { ...product, k: width, n: units }));
    }
    const [states, slopes] = [joined(saved.map(({ h }) => h)), joined(dc)];
    const rows = steps * batch;
    return [
      () => result(joined(da), inputs.shape),
      () => result(kernels.matmul(states, slopes, { ...product, m: units, k: rows, transposeA: true }), weights.shape),
      () => result(kernels.reduce("sum", slopes, { outer: 1, size: rows, inner: width }), bias.shape),
    ];
  });
}

/** From x [batch, steps, channels] to [batch, steps, units], from a state of zeros. `parameters` are W, b, U and d. */
export function gru(kernels: Kernels, x: Tensor, parameters: readonly Tensor[], reverse: boolean): Tensor {
  const [inputWeights, inputBias, weights, bias] = parameters;
  const [units, channels] = [weights.shape[0], x.shape[2]];
  const wanted = [[channels, 3 * units], [3 * units], [units, 3 * units], [3 * units]];
  if (x.shape.length !== 3 || !parameters.every(({ shape }, i) => sameShape(shape, wanted[i]))) {
    const advice = "It needs [batch, length, channels], and weights [channels, 3 × units] and [units, 3 × units].";
    throw shapeError("gru", [x.shape, inputWeights.shape, weights.shape], `${advice} Each bias is [3 × units].`);
  }
  if (x.shape[0] * x.shape[1] === 0) return result(kernels.fill(0, 0), x.shape.with(2, units));
  const inputs = linear(transpose(x, [1, 0, 2]), inputWeights, inputBias);
  return transpose(recur(kernels, inputs, weights, bias, reverse), [1, 0, 2]);
}
