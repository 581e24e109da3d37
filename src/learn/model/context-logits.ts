import { linear, type Operand, type Tensor } from "../../autodiff/index.ts";
import type { ContextNetwork } from "./decoder.ts";

/** The context network as it is trained. `hide` is applied to the hidden units. */
export function contextLogits(
  { hidden, output }: ContextNetwork,
  x: Operand,
  hide?: (units: Tensor) => Tensor,
): Tensor {
  const units = linear(x, hidden.weights, hidden.bias, { relu: true });
  return linear(hide?.(units) ?? units, output.weights, output.bias);
}
