import { holds, type ResolvedVocabulary } from "../automata/vocabulary.ts";

/** From logits [frames, columns], the probability that each proposition holds: [frames, names]. */
export function probabilitiesOf({ layout, propositions }: ResolvedVocabulary, logits: Float32Array): Float32Array {
  const { width, variables } = layout;
  const frames = logits.length / width;
  const probabilities = new Float32Array(frames * propositions.length);
  const row = new Float64Array(width);
  for (let t = 0; t < frames; t++) {
    for (const { kind, column, size } of variables) {
      const at = t * width + column;
      if (kind === "sigmoid") {
        row[column] = 1 / (1 + Math.exp(-logits[at]));
        continue;
      }
      const top = logits[at + largest(logits, at, size)];
      let total = 0;
      for (let value = 0; value < size; value++) {
        row[column + value] = Math.exp(logits[at + value] - top);
        total += row[column + value];
      }
      for (let value = 0; value < size; value++) row[column + value] /= total;
    }
    for (const proposition of propositions) {
      const { column, size } = variables[proposition.variable];
      let probability = 0;
      if (proposition.kind === "joint") {
        for (let value = 0; value < size; value++) if (holds(proposition, value)) probability += row[column + value];
      } else probability = row[proposition.kind === "exclusive" ? column + proposition.value : column];
      probabilities[t * propositions.length + proposition.index] = probability;
    }
  }
  return probabilities;
}

/** From logits [frames, columns], the names that hold in each frame's most likely symbol. */
export function symbolsOf(vocabulary: ResolvedVocabulary, logits: Float32Array): string[][] {
  const { width, variables } = vocabulary.layout;
  return Array.from({ length: logits.length / width }, (_, t) =>
    vocabulary.namesOf(
      variables.map(({ kind, column, size }) =>
        kind === "sigmoid" ? Number(logits[t * width + column] > 0) : largest(logits, t * width + column, size),
      ),
    ),
  );
}

/** Which of the `size` numbers from `start` is the largest. */
function largest(numbers: Float32Array, start: number, size: number): number {
  let best = 0;
  for (let i = 1; i < size; i++) if (numbers[start + i] > numbers[start + best]) best = i;
  return best;
}
