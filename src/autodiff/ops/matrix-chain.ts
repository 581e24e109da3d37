import type { DeviceArray, Kernels } from "../../kernels/backend.ts";
import { checkKeys } from "../../options.ts";
import { op, result } from "../scope.ts";
import { sameShape, shapeError } from "../shapes.ts";
import type { Operand, Tensor } from "../tensor.ts";
import { broadcastTo } from "./broadcasting.ts";
import { mul } from "./elementwise.ts";
import { reshape } from "./movement.ts";

export interface MatrixChainOptions {
  /**
   * [B, T, n] or [T, n]. With them, `matrices` is one transition matrix A, [n, n], and step t's matrix is A with its
   * columns multiplied by the step's emissions, as in a hidden Markov model.
   */
  readonly emissions?: Operand;
}

function multiplyOut(name: string, kernels: Kernels, log: boolean, ...operands: Tensor[]): Tensor {
  const [v, matrices, w, emissions] = operands as [Tensor, Tensor, Tensor, Tensor?];
  const stepped = emissions?.shape ?? matrices.shape.slice(0, -1);
  const leading = stepped.slice(0, -2);
  const [steps, size] = stepped.slice(-2);
  const vectors = [...leading, size];
  const fits = ({ shape }: Tensor): boolean => sameShape(shape, vectors) || sameShape(shape, [size]);
  const isSquare = sameShape(matrices.shape, emissions ? [size, size] : [...stepped, size]);
  if (leading.length > 1 || !size || !isSquare || !fits(v) || !fits(w)) {
    const middle = emissions ? "[n, n], with emissions [B, T, n] or [T, n]," : "[B, T, n, n] or [T, n, n]";
    const shapes = operands.map(({ shape }) => shape);
    throw shapeError(name, shapes, `It needs ${middle} between two vectors, each [B, n] or [n].`);
  }
  const kernel = emissions ? kernels.sharedMatrixChain : kernels.matrixChain;
  if (!kernel) {
    const eachStep = mul(matrices, reshape(emissions as Tensor, stepped.toSpliced(-1, 0, 1)));
    return multiplyOut(name, kernels, log, v, eachStep, w);
  }
  const inputs = [broadcastTo(v, vectors), matrices, broadcastTo(w, vectors), ...operands.slice(3)];
  const product = kernel.call(
    kernels,
    { start: inputs[0].array, matrices: matrices.array, end: inputs[2].array, emissions: emissions?.array },
    { batch: leading[0] ?? 1, steps, size, log },
  );
  return result(product.value, leading, inputs, (g) => {
    const slopes = product.gradient(g.array);
    const arrays = [slopes.start, slopes.matrices, slopes.end, slopes.emissions as DeviceArray];
    return inputs.map(
      ({ shape }, i) =>
        () =>
          result(arrays[i], shape),
    );
  });
}

function chainProduct(name: string, operands: Operand[], options: MatrixChainOptions, log: boolean): Tensor {
  checkKeys(name, options, ["emissions"]);
  const all = options.emissions === undefined ? operands : [...operands, options.emissions];
  return op(name, all, (kernels, ...inputs) => multiplyOut(name, kernels, log, ...inputs));
}

/** v M₁ M₂ ⋯ M_T w for each of a batch: matrices [B, T, n, n] and vectors [B, n] or [n] give [B]. */
export function matrixChain(v: Operand, matrices: Operand, w: Operand, options: MatrixChainOptions = {}): Tensor {
  return chainProduct("matrixChain", [v, matrices, w], options, false);
}

/** log |v M₁ M₂ ⋯ M_T w|. No state is lost to underflow or overflow, however long the chain. */
export function logMatrixChain(v: Operand, matrices: Operand, w: Operand, options: MatrixChainOptions = {}): Tensor {
  return chainProduct("logMatrixChain", [v, matrices, w], options, true);
}
