/** Ops on each number. Those of two operands broadcast as NumPy's do. In a rule, g is the result's gradient. */
import { sizeOf } from "../../arrays.ts";
import type { BinaryOp, Broadcast, UnaryOp } from "../../kernels/backend.ts";
import { checkNumber } from "../../options.ts";
import { op, result, unrecorded } from "../scope.ts";
import { broadcastShapes, broadcastStrides, mergeAxes, type Shape, sameShape, shapeError } from "../shapes.ts";
import type { Operand, Tensor } from "../tensor.ts";
import { sumTo } from "./broadcasting.ts";

type BinaryRule = (g: Tensor, a: Tensor, b: Tensor, y: Tensor) => Tensor;

const UNARY_RULES: Record<UnaryOp, (g: Tensor, x: Tensor, y: Tensor) => Tensor> = {
  neg: (g) => neg(g),
  abs: (g, x) => sub(gate(g, x), gate(g, neg(x))),
  sqrt: (g, _, y) => div(g, add(y, y)),
  exp: (g, _, y) => mul(g, y),
  log: (g, x) => div(g, x),
  relu: (g, _, y) => gate(g, y),
  tanh: (g, _, y) => mul(g, sub(1, mul(y, y))),
  sigmoid: (g, _, y) => mul(g, mul(y, sub(1, y))),
  softplus: (g, x) => mul(g, sigmoid(x)),
};

/** Equal operands share the gradient. */
const shareOfMaximum = (g: Tensor, a: Tensor, b: Tensor): Tensor => mul(g, add(greater(a, b), mul(equal(a, b), 0.5)));

/** A rule for each operand in turn. An operand without one passes no gradient. */
const BINARY_RULES: Record<BinaryOp, readonly BinaryRule[]> = {
  add: [(g) => g, (g) => g],
  sub: [(g) => g, (g) => neg(g)],
  mul: [(g, _, b) => mul(g, b), (g, a) => mul(g, a)],
  div: [(g, _, b) => div(g, b), (g, _, b, y) => neg(mul(g, div(y, b)))],
  max: [shareOfMaximum, (g, a, b) => shareOfMaximum(g, b, a)],
  gate: [(g, _, b) => gate(g, b)],
  greater: [],
  equal: [],
};

function unary(name: UnaryOp, operand: Operand): Tensor {
  return op(name, [operand], (kernels, x) => {
    const y: Tensor = result(kernels.unary(name, x.array), x.shape, [x], (g) => [() => UNARY_RULES[name](g, x, y)]);
    return y;
  });
}

function broadcastOf(a: Tensor, b: Tensor, to: Shape): Broadcast {
  if (to === a.shape || a.size === 1 || b.size === 1) {
    return { shape: [sizeOf(to)], aStrides: [+(a.size !== 1)], bStrides: [+(b.size !== 1)] };
  }
  const [shape, aStrides, bStrides] = mergeAxes(to, broadcastStrides(a.shape, to), broadcastStrides(b.shape, to));
  return { shape, aStrides, bStrides };
}

function binary(kind: BinaryOp, left: Operand, right: Operand, name: string = kind): Tensor {
  return op(name, [left, right], (kernels, a, b) => {
    const shape = sameShape(a.shape, b.shape) ? a.shape : broadcastShapes(a.shape, b.shape);
    if (!shape) throw shapeError(name, [a.shape, b.shape], "From the last axis back, extents must be equal or 1.");
    const rules = BINARY_RULES[kind];
    const inputs = [a, b].slice(0, rules.length);
    const array = kernels.binary(kind, a.array, b.array, broadcastOf(a, b, shape));
    const y: Tensor = result(array, shape, inputs, (g) =>
      rules.map((rule, i) => () => sumTo(rule(g, a, b, y), inputs[i].shape)),
    );
    return y;
  });
}

export const neg = (x: Operand): Tensor => unary("neg", x);
export const abs = (x: Operand): Tensor => unary("abs", x);
export const sqrt = (x: Operand): Tensor => unary("sqrt", x);
export const exp = (x: Operand): Tensor => unary("exp", x);
export const log = (x: Operand): Tensor => unary("log", x);
export const relu = (x: Operand): Tensor => unary("relu", x);
export const tanh = (x: Operand): Tensor => unary("tanh", x);
export const sigmoid = (x: Operand): Tensor => unary("sigmoid", x);
/** log(1 + eˣ), without overflow. */
export const softplus = (x: Operand): Tensor => unary("softplus", x);
export const logSigmoid = (x: Operand): Tensor => op("logSigmoid", [x], (_, x) => neg(softplus(neg(x))));
export const square = (x: Operand): Tensor => op("square", [x], (_, x) => mul(x, x));

export const add = (a: Operand, b: Operand): Tensor => binary("add", a, b);
export const sub = (a: Operand, b: Operand): Tensor => binary("sub", a, b);
export const mul = (a: Operand, b: Operand): Tensor => binary("mul", a, b);
export const div = (a: Operand, b: Operand): Tensor => binary("div", a, b);
export const maximum = (a: Operand, b: Operand): Tensor => binary("max", a, b, "maximum");
export const minimum = (a: Operand, b: Operand): Tensor =>
  op("minimum", [a, b], (_, a, b) => neg(binary("max", neg(a), neg(b), "minimum")));
/** 1 where a > b, and 0 elsewhere. */
export const greater = (a: Operand, b: Operand): Tensor => binary("greater", a, b);
/** 1 where a = b, and 0 elsewhere. */
export const equal = (a: Operand, b: Operand): Tensor => binary("equal", a, b);
/** `x` where `open` is positive, and 0 elsewhere, even where `x` is not finite. */
export const gate = (x: Operand, open: Operand): Tensor => binary("gate", x, open, "where");

export function clip(x: Operand, least: Operand, most: Operand): Tensor {
  return op("clip", [x, least, most], (_, x, least, most) => minimum(maximum(x, least), most));
}

/** `then` where `condition` is not 0, and `otherwise` elsewhere. */
export function where(condition: Operand, then: Operand, otherwise: Operand): Tensor {
  return op("where", [condition, then, otherwise], (_, condition, then, otherwise) => {
    const fails = equal(condition, 0);
    return binary("add", gate(then, sub(1, fails)), gate(otherwise, fails), "where");
  });
}

/** Whole powers are products, so they take negative bases. */
export function pow(base: Operand, exponent: number): Tensor {
  checkNumber("pow's exponent", exponent, "a finite number", () => true);
  return op("pow", [base], (kernels, x) => {
    const power = (p: number): Tensor => {
      if (!Number.isInteger(p)) return exp(mul(log(x), p));
      if (p <= 0) return p < 0 ? div(1, power(-p)) : result(kernels.fill(x.size, 1), x.shape);
      if (p % 2 === 0) return square(power(p / 2));
      return p === 1 ? x : mul(power(p - 1), x);
    };
    const { array } = unrecorded(() => power(exponent));
    return result(array, x.shape, exponent ? [x] : [], (g) => [() => mul(g, mul(power(exponent - 1), exponent))]);
  });
}

/** The same numbers, as a constant. */
export function stopGradient(x: Operand): Tensor {
  return op("stopGradient", [x], (_, x) => result(x.array, x.shape));
}
