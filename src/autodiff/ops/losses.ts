import { op, result, unrecorded } from "../scope.ts";
import { sameShape, shapeError } from "../shapes.ts";
import { numbersOf, type Operand, type Tensor } from "../tensor.ts";
import { abs, exp, gate, mul, neg, sub } from "./elementwise.ts";
import { checkIndices, gather } from "./indexing.ts";
import { reshape } from "./movement.ts";
import { logSoftmax, sum } from "./reductions.ts";

function withWeights(logits: Operand, targets: Operand): Tensor {
  return op("crossEntropy", [logits, targets], (_, logits, targets) => {
    const [logs, loss] = unrecorded(() => {
      const logs = logSoftmax(logits);
      // A class of weight 0 adds nothing, even where its logit is −∞.
      return [logs, neg(sum(mul(targets, gate(logs, abs(targets))), -1))];
    });
    return result(loss.array, loss.shape, [logits, targets], (upstream) => {
      const g = reshape(upstream, [...loss.shape, 1]);
      return [
        () => mul(g, sub(mul(exp(logs), sum(targets, -1, { keepDims: true })), targets)),
        () => neg(mul(g, logs)),
      ];
    });
  });
}

/**
 * −Σ targets × logSoftmax(logits) over the last axis: logits [..., classes] give a loss for each row, [...]. `targets`
 * are each row's class, [...], or a weight for each class, [..., classes], such as soft labels.
 */
export function crossEntropy(logits: Operand, targets: Operand): Tensor {
  const [scores, labels] = [logits, targets].map((x, i) => numbersOf(x, `crossEntropy's operand ${i + 1}`));
  const { shape } = scores;
  if (shape.length > 0 && sameShape(labels.shape, shape)) return withWeights(scores, labels);
  if (shape.length === 0 || !sameShape(labels.shape, shape.slice(0, -1))) {
    const advice = "It needs logits [..., classes], and either classes [...] or weights [..., classes].";
    throw shapeError("crossEntropy", [shape, labels.shape], advice);
  }
  const classes = shape[shape.length - 1];
  const picks = checkIndices("crossEntropy", labels.data, classes).map((label, row) => row * classes + label);
  return op("crossEntropy", [scores], (_, x) =>
    reshape(neg(gather(reshape(logSoftmax(x), [-1]), picks)), labels.shape),
  );
}
