/** A small network that names the pieces of recordings. It trains in a moment, so it can be restarted many times. */
import {
  adam,
  add,
  exp,
  logSoftmax,
  logsumexp,
  mean,
  mul,
  neg,
  slice,
  sub,
  sum,
  type Tensor,
} from "../../autodiff/index.ts";
import { dense, dropout, sequential } from "../../autodiff/layers.ts";
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { Random } from "../../random.ts";
import type { Course } from "../course.ts";
import { type Claims, logCalibrated } from "../objective.ts";
import type { Prepared } from "../preprocessor.ts";
import type { Outline } from "./outline.ts";

/** From outlines to the logits of all their pieces, back to back. */
export type Teacher = (outlines: readonly Outline[]) => Tensor;

const STEPS = 100;
/** The weight of q's entropy, for each piece. */
const BALANCE = 0.5;

export function claimsOf(outlines: readonly Outline[]): Claims {
  return { claims: outlines.map(({ claim }) => claim), lengths: outlines.map(({ pieces }) => pieces.length) };
}

function meansOf(outlines: readonly Outline[]): Prepared {
  const pieces = outlines.flatMap((outline) => outline.pieces);
  const width = pieces[0].mean.length;
  const data = new Float32Array(pieces.length * width);
  for (const [i, piece] of pieces.entries()) data.set(piece.mean, i * width);
  return { data, shape: [pieces.length, width] };
}

/** Σ over the exclusive and joint groups of the entropy of their mean distribution. */
function entropyOf({ layout }: ResolvedVocabulary, logits: Tensor): Tensor | number {
  return layout.variables.reduce<Tensor | number>((total, { kind, column, size }) => {
    if (kind === "sigmoid") return total;
    const logQ = logSoftmax(logsumexp(logSoftmax(slice(logits, column, column + size, 1)), 0));
    return sub(total, sum(mul(exp(logQ), logQ)));
  }, 0);
}

/**
 * Trains on the calibrated objective. A long order can be met by squeezing a class into single pieces, and there is no
 * way back from that. `balanced` prevents it by paying, for the first half, for classes of even size.
 */
export async function trainTeacher(
  { design: { vocabulary }, pause }: Course,
  outlines: readonly Outline[],
  seed: number,
  balanced: boolean,
): Promise<Teacher> {
  const means = meansOf(outlines);
  const claims = claimsOf(outlines);
  const [count, width] = means.shape;
  const network = sequential(
    dropout(Math.min(0.3, width / 256)),
    dense(64, { activation: "relu" }),
    dense(vocabulary.layout.width, { initScale: 0.1 }),
  );
  const random = new Random(seed);
  const optimiser = adam(network.init([width], random), { learningRate: 0.02, precision: "f32", threads: 1 });
  try {
    const held = optimiser.hold(means);
    for (let step = 0; step < STEPS; step++) {
      await pause();
      optimiser.step((weights) => {
        const logits = network.apply(weights, held, random);
        const earned = mean(logCalibrated(vocabulary, logits, claims));
        if (!balanced || step >= STEPS / 2) return neg(earned);
        return neg(add(earned, mul(entropyOf(vocabulary, logits), (BALANCE * count) / outlines.length)));
      });
    }
    const weights = optimiser.parameters();
    return (others) => network.apply(weights, meansOf(others));
  } finally {
    optimiser.dispose();
  }
}
