import { concat, type Tensor, tensor } from "../autodiff/index.ts";
import type { Claim } from "../gltl/claim.ts";
import type { Classifier } from "./classifier.ts";
import { type Examples, type Recording, readExamples } from "./examples.ts";
import type { Label } from "./labels.ts";
import { logChance, logLikelihood } from "./objective.ts";
import { createPulse } from "./pulse.ts";
import { symbolsOf } from "./symbols.ts";

/** Each part is present when some of the examples are of its kind. */
export interface Evaluation {
  readonly claims?: ClaimEvaluation;
  readonly labels?: LabelEvaluation;
}

export interface ClaimEvaluation {
  /** The mean of `logP`, and of `logChance`. */
  readonly meanLogP: number;
  readonly meanLogChance: number;
  /** For each example that has a claim: its index, log P(claim | frames) and log P(claim | q). */
  readonly examples: readonly { readonly index: number; readonly logP: number; readonly logChance: number }[];
}

export interface LabelEvaluation {
  /** The number of labelled frames. */
  readonly count: number;
  /** The share of them in which exactly the right names hold. */
  readonly accuracy: number;
  /** That share's mean over the true symbols. */
  readonly balancedAccuracy: number;
  /** The true symbols as they first occur, then any others that were predicted. */
  readonly symbols: readonly (readonly string[])[];
  /** The number of frames of [true symbol][predicted symbol]. Only true symbols have a row. */
  readonly confusion: readonly (readonly number[])[];
}

/** An example, and the logits [frames, columns] that a classifier gives it. */
export interface Scored {
  readonly recording: Recording;
  readonly logits: Float32Array;
}

export async function evaluate(classifier: Classifier, examples: Examples): Promise<Evaluation> {
  const { vocabulary, preprocessor } = classifier.design;
  const pulse = createPulse();
  const scored: Scored[] = [];
  await readExamples(examples, "example", {
    vocabulary,
    ...preprocessor,
    visit(frames, recording) {
      scored.push({ recording, logits: classifier.logits(frames) });
      return pulse();
    },
  });
  return { claims: evaluateClaims(classifier, scored), labels: evaluateLabels(classifier, scored) };
}

export function evaluateClaims({ design }: Classifier, scored: readonly Scored[]): ClaimEvaluation | undefined {
  const { vocabulary } = design;
  const claimed = scored.filter(({ recording }) => recording.claim);
  if (claimed.length === 0) return undefined;
  const lengths = claimed.map(({ recording }) => recording.length);
  const batch = { claims: claimed.map(({ recording }) => recording.claim as Claim), lengths };
  const logits = concat(
    claimed.map(({ logits }, i) => tensor({ data: logits, shape: [lengths[i], vocabulary.layout.width] })),
  );
  const logP = logLikelihood(vocabulary, logits, batch);
  const chance = logChance(vocabulary, logits, batch);
  const mean = ({ data }: Tensor): number => (data as Float32Array).reduce((a, b) => a + b) / data.length;
  return {
    meanLogP: mean(logP),
    meanLogChance: mean(chance),
    examples: claimed.map(({ recording }, i) => ({
      index: recording.index,
      logP: logP.data[i],
      logChance: chance.data[i],
    })),
  };
}

function evaluateLabels({ design }: Classifier, scored: readonly Scored[]): LabelEvaluation | undefined {
  const pairs = scored.flatMap(({ recording: { labels }, logits }) =>
    (labels ? symbolsOf(design.vocabulary, logits) : []).flatMap((predicted, t) =>
      labels?.[t] ? [{ truth: (labels[t] as Label).names, predicted }] : [],
    ),
  );
  if (pairs.length === 0) return undefined;
  const symbols: (readonly string[])[] = [];
  const indices = new Map<string, number>();
  const indexOf = (names: readonly string[]): number => {
    const key = JSON.stringify(names);
    if (!indices.has(key)) indices.set(key, symbols.push(names) - 1);
    return indices.get(key) as number;
  };
  const rows = pairs.map(({ truth }) => indexOf(truth));
  const trueSymbols = [...symbols];
  const columns = pairs.map(({ predicted }) => indexOf(predicted));
  const confusion = trueSymbols.map(() => symbols.map(() => 0));
  for (const [i, row] of rows.entries()) confusion[row][columns[i]]++;
  const total = (numbers: number[]): number => numbers.reduce((a, b) => a + b);
  return {
    count: pairs.length,
    accuracy: total(confusion.map((row, i) => row[i])) / pairs.length,
    balancedAccuracy: total(confusion.map((row, i) => row[i] / total(row))) / confusion.length,
    symbols,
    confusion,
  };
}
