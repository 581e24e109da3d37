import { type Tensor, tensor } from "../autodiff/index.ts";
import { createPause, type Pause } from "../event-loop.ts";
import type { Claim } from "../gltl/claim.ts";
import type { Classifier } from "./classifier.ts";
import { type Examples, type Recording, readExamples } from "./examples.ts";
import type { Label } from "./labels.ts";
import { chanceUnder, logLikelihood } from "./objective.ts";
import { meanOf, someOf, sumOf } from "./samples.ts";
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

/** Claims are scored this many logits at a time. Past the larger number, q comes from a sample of the examples. */
const CHUNK_NUMBERS = 2 ** 16;
const MOST_FOR_Q = 2 ** 21;
const LEAST_FOR_Q = 32;

export async function evaluate(classifier: Classifier, examples: Examples): Promise<Evaluation> {
  const { vocabulary, preprocessor } = classifier.design;
  const pause = createPause();
  const scored: Scored[] = [];
  await readExamples(examples, "example", {
    vocabulary,
    ...preprocessor,
    visit(frames, recording) {
      scored.push({ recording, logits: classifier.logits(frames) });
      return pause();
    },
  });
  return { claims: await evaluateClaims(classifier, scored, pause), labels: evaluateLabels(classifier, scored) };
}

export async function evaluateClaims(
  { design: { vocabulary } }: Classifier,
  scored: readonly Scored[],
  pause: Pause,
): Promise<ClaimEvaluation | undefined> {
  const claimed = scored.filter(({ recording }) => recording.claim);
  if (claimed.length === 0) return undefined;
  const { width } = vocabulary.layout;
  const numbers = sumOf(claimed.map(({ logits }) => logits.length));
  const chanceOf = chanceUnder(
    vocabulary,
    rowsOf(someOf(claimed, Math.max(LEAST_FOR_Q, (claimed.length * MOST_FOR_Q) / numbers)), width),
  );
  const examples: ClaimEvaluation["examples"][number][] = [];
  for (let start = 0, end = 0; start < claimed.length; start = end) {
    for (let size = 0; end < claimed.length && size < CHUNK_NUMBERS; end++) size += claimed[end].logits.length;
    const chunk = claimed.slice(start, end);
    const batch = {
      claims: chunk.map(({ recording }) => recording.claim as Claim),
      lengths: chunk.map(({ recording }) => recording.length),
    };
    const [logP, chance] = [logLikelihood(vocabulary, rowsOf(chunk, width), batch).data, chanceOf(batch).data];
    for (const [i, { recording }] of chunk.entries()) {
      examples.push({ index: recording.index, logP: logP[i], logChance: chance[i] });
    }
    await pause();
  }
  return {
    meanLogP: meanOf(examples.map(({ logP }) => logP)),
    meanLogChance: meanOf(examples.map(({ logChance }) => logChance)),
    examples,
  };
}

/** The examples' logits, back to back. */
function rowsOf(scored: readonly Scored[], width: number): Tensor {
  const data = new Float32Array(sumOf(scored.map(({ logits }) => logits.length)));
  let filled = 0;
  for (const { logits } of scored) {
    data.set(logits, filled);
    filled += logits.length;
  }
  return tensor({ data, shape: [data.length / width, width] });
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
  return {
    count: pairs.length,
    accuracy: sumOf(confusion.map((row, i) => row[i])) / pairs.length,
    balancedAccuracy: sumOf(confusion.map((row, i) => row[i] / sumOf(row))) / confusion.length,
    symbols,
    confusion,
  };
}
