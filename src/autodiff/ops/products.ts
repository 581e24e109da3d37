import { sizeOf } from "../../arrays.ts";
import type { DeviceArray, Epilogue, Kernels, Product } from "../../kernels/backend.ts";
import { checkKeys } from "../../options.ts";
import { op, result } from "../scope.ts";
import { broadcastShapes, type Shape, sameShape, shapeError } from "../shapes.ts";
import type { DeferredTerm, Operand, Pullback, Tensor } from "../tensor.ts";
import { broadcastTo, sumTo } from "./broadcasting.ts";
import { gate } from "./elementwise.ts";
import { reshape } from "./movement.ts";

/** A product of two operands, to which a kernel can add a bias and a ReLU as it writes. */
interface Bilinear {
  readonly operands: readonly [Tensor, Tensor];
  readonly shape: Shape;
  forward(epilogue: Epilogue<DeviceArray>): DeviceArray;
  readonly pullback: Pullback;
}

export function withEpilogue(name: string, product: Bilinear, bias: Tensor | undefined, relu: boolean): Tensor {
  const { operands, shape } = product;
  const wanted = shape.slice(-1);
  if (bias && !sameShape(bias.shape, wanted)) {
    throw shapeError(name, [operands[1].shape, bias.shape], `The bias must be [${wanted}].`);
  }
  const array = product.forward({ bias: bias?.array, relu });
  const y: Tensor = result(array, shape, bias ? [...operands, bias] : operands, (upstream) => {
    const g = relu ? gate(upstream, y) : upstream;
    return [...product.pullback(g), () => sumTo(g, wanted)];
  });
  return y;
}

/** An operand's gradient, as AᵀB or ABᵀ. A sum of these is one product of their factors, joined along the inner axis. */
class ProductGradient implements DeferredTerm {
  readonly product: Product;
  readonly #kernels: Kernels;
  readonly #a: DeviceArray;
  readonly #b: DeviceArray;

  constructor(kernels: Kernels, a: DeviceArray, b: DeviceArray, product: Product) {
    this.product = product;
    this.#kernels = kernels;
    this.#a = a;
    this.#b = b;
  }

  get kind(): string {
    return `product ${this.product.transposeA} ${this.product.m}`;
  }

  sum(terms: readonly ProductGradient[]): DeviceArray {
    const { product } = this;
    if (terms.length === 1) return this.#kernels.matmul(this.#a, this.#b, product);
    const joined = (parts: DeviceArray[], rows: number): DeviceArray =>
      this.#kernels.concat(parts, product.transposeA ? 1 : rows);
    const a = joined(
      terms.map((term) => term.#a),
      product.m,
    );
    const b = joined(
      terms.map((term) => term.#b),
      product.n,
    );
    return this.#kernels.matmul(a, b, { ...product, k: a.length / product.m });
  }
}

/** Defers a gradient that is larger than its factors, as a weight's is at each step of a recurrent network. */
function termOf(term: ProductGradient, shape: Shape): Tensor | DeferredTerm {
  const { batch, m, k, n } = term.product;
  return batch === 1 && k * (m + n) < m * n ? term : result(term.sum([term]), shape);
}

/** `b` is [...batch, k, n]. `a` is [...batch, m, k], or [..., k] when `b` has no batch. */
function matrixProduct(kernels: Kernels, a: Tensor, b: Tensor): Bilinear {
  const [k, n] = b.shape.slice(-2);
  const batch = sizeOf(b.shape.slice(0, -2));
  const m = sizeOf(a.shape.slice(b.shape.length - 2, -1));
  return {
    operands: [a, b],
    shape: a.shape.with(-1, n),
    forward: (epilogue) =>
      kernels.matmul(a.array, b.array, { batch, m, k, n, transposeA: false, transposeB: false }, epilogue),
    pullback: ({ array: g }) => [
      () => {
        const product = { batch, m, k: n, n: k, transposeA: false, transposeB: true };
        return termOf(new ProductGradient(kernels, g, b.array, product), a.shape);
      },
      () => {
        const product = { batch, m: k, k: m, n, transposeA: true, transposeB: false };
        return termOf(new ProductGradient(kernels, a.array, g, product), b.shape);
      },
    ],
  };
}

/** As NumPy's: the last two axes are matrices, the others broadcast, and a vector stands for a row or a column. */
export function matmul(left: Operand, right: Operand): Tensor {
  return op("matmul", [left, right], (kernels, a, b) => {
    const batch = broadcastShapes(a.shape.slice(0, -2), b.shape.slice(0, -2));
    if (!batch || a.shape.length === 0 || a.shape.at(-1) !== (b.shape.at(-2) ?? b.shape[0])) {
      throw shapeError("matmul", [a.shape, b.shape], "It needs [..., m, k] and [..., k, n].");
    }
    if (b.shape.length === 1) return reshape(matmul(a, reshape(b, [b.size, 1])), a.shape.slice(0, -1));
    if (b.shape.length === 2) return withEpilogue("matmul", matrixProduct(kernels, a, b), undefined, false);
    if (a.shape.length === 1) return reshape(matmul(reshape(a, [1, a.size]), b), b.shape.toSpliced(-2, 1));
    const batched = (x: Tensor): Tensor => broadcastTo(x, [...batch, ...x.shape.slice(-2)]);
    return withEpilogue("matmul", matrixProduct(kernels, batched(a), batched(b)), undefined, false);
  });
}

/** x [..., inputs] × weights [inputs, outputs] + bias [outputs], and a ReLU if asked, in one kernel. */
export function linear(
  x: Operand,
  weights: Operand,
  bias?: Operand,
  options: { readonly relu?: boolean } = {},
): Tensor {
  checkKeys("linear", options, ["relu"]);
  return op("linear", bias === undefined ? [x, weights] : [x, weights, bias], (kernels, x, weights, bias?: Tensor) => {
    if (weights.shape.length !== 2 || x.shape.at(-1) !== weights.shape[0]) {
      throw shapeError("linear", [x.shape, weights.shape], "It needs [..., inputs] and [inputs, outputs].");
    }
    return withEpilogue("linear", matrixProduct(kernels, x, weights), bias, !!options.relu);
  });
}
