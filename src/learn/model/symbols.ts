import { holds, type ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { logProbabilitiesOf } from "../../kernels/paths.ts";
import { argmax } from "../../statistics.ts";

/** A symbol, as each variable's value. Where part of a symbol is meant, the other values are −1. */
export type Values = readonly number[];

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
      const top = logits[at + argmax(logits, at, size)];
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

/** Each frame's most likely symbol, as an index into `classes`, and its probability. */
export interface Likeliest {
  readonly classes: string[][];
  readonly said: Int32Array;
  readonly probabilities: Float32Array;
  /** The index of a symbol, which is added to `classes` if it is new. */
  indexOf(values: Values): number;
}

export function likeliestSymbols(vocabulary: ResolvedVocabulary, logits: Float32Array): Likeliest {
  const { width, variables } = vocabulary.layout;
  const classes: string[][] = [];
  const indices = new Map<string | number, number>();
  const indexOf = (values: Values): number => {
    const key = values.length === 1 ? values[0] : `${values}`;
    if (!indices.has(key)) indices.set(key, classes.push(vocabulary.namesOf(values)) - 1);
    return indices.get(key) as number;
  };
  const [said, probabilities] = [new Int32Array(logits.length / width), new Float32Array(logits.length / width)];
  const values = variables.map(() => 0);
  for (let t = 0; t < said.length; t++) {
    let odds = 1;
    for (let v = 0; v < variables.length; v++) {
      const { kind, column, size } = variables[v];
      const at = t * width + column;
      values[v] = kind === "sigmoid" ? Number(logits[at] > 0) : argmax(logits, at, size);
      let total = 0;
      if (kind === "sigmoid") total = 1 + Math.exp(-Math.abs(logits[at]));
      else for (let k = 0; k < size; k++) total += Math.exp(logits[at + k] - logits[at + values[v]]);
      odds *= total;
    }
    said[t] = indexOf(values);
    probabilities[t] = 1 / odds;
  }
  return { classes, said, probabilities, indexOf };
}

/** From logits [frames, columns], the names that hold in each frame's most likely symbol. */
export function symbolsOf(vocabulary: ResolvedVocabulary, logits: Float32Array): string[][] {
  const { classes, said } = likeliestSymbols(vocabulary, logits);
  return Array.from(said, (index) => [...classes[index]]);
}

/** From logits [frames, columns], the log probability of some symbols, with `floor` added to each value's: [frames, symbols]. */
export function symbolScores(
  { layout }: ResolvedVocabulary,
  logits: Float32Array,
  symbols: readonly Values[],
  floor = 0,
): Float32Array {
  const logsAt = logProbabilitiesOf(layout, logits, "logits");
  const scores = new Float32Array((logits.length / layout.width) * symbols.length);
  for (let t = 0, at = 0; at < scores.length; t++) {
    const logs = logsAt(t);
    if (floor) for (const row of logs) for (let k = 0; k < row.length; k++) row[k] = Math.log(Math.exp(row[k]) + floor);
    for (const values of symbols) {
      let total = 0;
      for (let v = 0; v < logs.length; v++) if (values[v] >= 0) total += logs[v][values[v]];
      scores[at++] = total;
    }
  }
  return scores;
}
