import { showShape } from "../../arrays.ts";
import { TempogradError } from "../../errors.ts";
import { checkKeys } from "../../options.ts";
import { show } from "../../text.ts";
import { opOverList, place, result, unrecorded } from "../scope.ts";
import { sameShape } from "../shapes.ts";
import type { Operand, Tensor } from "../tensor.ts";

/** Both functions may use ops, which are not recorded. On the CPU they may also read `data` and return plain arrays. */
export interface OpDefinition {
  /** For messages. */
  readonly name: string;
  forward(...inputs: Tensor[]): Operand;
  /** Given the gradient of the output, one for each input: of that input's shape, or undefined for none. */
  backward(upstream: Tensor, inputs: Tensor[], output: Tensor): readonly (Operand | undefined)[];
}

/** An op with a gradient written by hand. */
export function defineOp(definition: OpDefinition): (...operands: Operand[]) => Tensor {
  checkKeys("defineOp", definition, ["name", "forward", "backward"]);
  const name = show(definition.name ?? "op");
  if (typeof definition.forward !== "function" || typeof definition.backward !== "function") {
    throw new TempogradError("bad-option", `defineOp needs a forward and a backward function for ${name}.`);
  }
  return (...operands) =>
    opOverList(name, operands, (kernels, inputs) => {
      const output = unrecorded(() => place(definition.forward(...inputs), `The result of ${name}`));
      return result(output.array, output.shape, inputs, (upstream) => {
        const gradients = definition.backward(upstream, [...inputs], output);
        if (!Array.isArray(gradients) || gradients.length !== inputs.length) {
          const message = `The backward of ${name} must return an array of ${inputs.length}: a gradient for each input.`;
          throw new TempogradError("bad-use", message);
        }
        return inputs.map(({ shape, size }, i) => () => {
          if (gradients[i] === undefined) return result(kernels.fill(size, 0), shape);
          const label = `Gradient ${i + 1} of ${name}`;
          const gradient = place(gradients[i], label);
          if (sameShape(gradient.shape, shape)) return gradient;
          const message = `${label} is ${showShape(gradient.shape)}. Give it its input's shape, ${showShape(shape)}.`;
          throw new TempogradError("bad-shape", message);
        });
      });
    });
}
