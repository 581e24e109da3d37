import { op, result } from "../scope.ts";
import { sameShape, shapeError } from "../shapes.ts";
import type { Operand, Tensor } from "../tensor.ts";
import { broadcastTo } from "./movement.ts";

function chainProduct(name: string, operands: Operand[], log: boolean): Tensor {
  return op(name, operands, (kernels, v, matrices, w) => {
    const leading = matrices.shape.slice(0, -3);
    const [steps, size, columns] = matrices.shape.slice(-3);
    const vectors = [...leading, size];
    const fits = ({ shape }: Tensor): boolean => sameShape(shape, vectors) || sameShape(shape, [size]);
    if (leading.length > 1 || !columns || size !== columns || !fits(v) || !fits(w)) {
      const advice = "It needs [B, T, n, n] or [T, n, n] between two vectors, each [B, n] or [n].";
      throw shapeError(name, [v.shape, matrices.shape, w.shape], advice);
    }
    const [start, end] = [broadcastTo(v, vectors), broadcastTo(w, vectors)];
    const product = kernels.matrixChain(
      { start: start.array, matrices: matrices.array, end: end.array },
      { batch: leading[0] ?? 1, steps, size, log },
    );
    return result(product.value, leading, [start, matrices, end], (g) => {
      const gradient = product.gradient(g.array);
      return [
        () => result(gradient.start, vectors),
        () => result(gradient.matrices, matrices.shape),
        () => result(gradient.end, vectors),
      ];
    });
  });
}

/** v M₁ M₂ ⋯ M_T w for each of a batch: matrices [B, T, n, n] and vectors [B, n] or [n] give [B]. */
export function matrixChain(v: Operand, matrices: Operand, w: Operand): Tensor {
  return chainProduct("matrixChain", [v, matrices, w], false);
}

/** log |v M₁ M₂ ⋯ M_T w|, rescaled at each step so that long chains neither underflow nor overflow. */
export function logMatrixChain(v: Operand, matrices: Operand, w: Operand): Tensor {
  return chainProduct("logMatrixChain", [v, matrices, w], true);
}
