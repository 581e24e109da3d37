/**
 * Each update is one pass over its arrays. A moment that gets no gradient decays towards the denormals, which are slow
 * and which WebAssembly cannot flush, so numbers too small to move a weight are kept out of them.
 */
import { type Code, type Local, when } from "./assembler.ts";
import { type Lanes, v128 } from "./instructions.ts";
import type { KernelFamily } from "./machine.ts";
import { sweeper } from "./sweep.ts";

/** A thousandth of its square is still a normal number. */
const negligible = (lanes: Lanes): Code => lanes.const(lanes.precision === "f32" ? 2 ** -56 : 2 ** -500);

function setFlushed(lanes: Lanes, target: Local, value: Code): Code {
  return target.set(v128.andNot(target.tee(value), lanes.lt(lanes.abs(target), negligible(lanes))));
}

export const SGD: KernelFamily = sweeper(
  3,
  (lanes, [weights, gradient, velocity], local, [rate, momentum, shrink]) => {
    const v = local("v128");
    return [
      setFlushed(lanes, v, lanes.multiplyAdd(momentum, velocity.value, gradient.value)),
      velocity.set(v),
      weights.set(lanes.sub(lanes.mul(shrink, weights.value), lanes.mul(rate, v))),
    ];
  },
  3,
);

export const ADAM: KernelFamily = sweeper(
  4,
  (lanes, [weights, gradient, mean, square], local, [rate, beta1, rest1, beta2, rest2, epsilon, shrink]) => {
    const { add, sub, mul, div, multiplyAdd } = lanes;
    const [g, m, v] = [local("v128"), local("v128"), local("v128")];
    return [
      setFlushed(lanes, m, multiplyAdd(rest1, g.tee(gradient.value), mul(beta1, mean.value))),
      mean.set(m),
      g.set(lanes.max(lanes.abs(g), negligible(lanes))),
      square.set(v.tee(multiplyAdd(mul(rest2, g), g, mul(beta2, square.value)))),
      // The root and the quotient take most of the time, and the weights of inputs that stay 0 need neither.
      when(
        v128.anyTrue(m),
        weights.set(sub(mul(shrink, weights.value), div(mul(rate, m), add(lanes.sqrt(v), epsilon)))),
        weights.set(mul(shrink, weights.value)),
      ),
    ];
  },
  7,
);
