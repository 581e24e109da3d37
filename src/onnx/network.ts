import { holds, type ResolvedVocabulary } from "../automata/vocabulary.ts";
import type { TrainedLayer } from "../kernels/wasm/forward.ts";
import type { Values } from "../learn/model/symbols.ts";
import { range } from "../statistics.ts";
import type { Graph, Value } from "./graph.ts";

/** [N, the last layer's outputs]. Our channels come last and ONNX's first, so each window op lies between transposes. */
export function applyLayers(g: Graph, input: Value, layers: readonly TrainedLayer[]): Value {
  return layers.reduce((x, layer) => {
    let y: Value;
    if (layer.kind === "dense") {
      const inputs = layer.weights.length / layer.outputs;
      y = g.op("MatMul", [g.reshape(x, [-1, inputs]), g.floats(layer.weights, [inputs, layer.outputs])]);
    } else {
      const { rows, columns, channels } = layer.windows;
      const images = g.transpose(g.reshape(x, [-1, rows.input, columns.input, channels]), [0, 3, 1, 2]);
      const window = { kernel_shape: [rows.window, columns.window], strides: [rows.stride, columns.stride] };
      if (layer.kind === "maxPool") return g.transpose(g.op("MaxPool", [images], window), [0, 2, 3, 1]);
      const filters = g.transpose(
        g.floats(layer.weights, [...window.kernel_shape, channels, layer.outputs]),
        [3, 2, 0, 1],
      );
      y = g.transpose(g.op("Conv", [images, filters], window), [0, 2, 3, 1]);
    }
    if (layer.bias) y = g.op("Add", [y, g.floats(layer.bias)]);
    return layer.relu ? g.op("Relu", [y]) : y;
  }, input);
}

/** The probability of each value of each variable, side by side. */
export class Distributions {
  readonly #g: Graph;
  readonly #vocabulary: ResolvedVocabulary;
  /** [N, the variables' sizes in all], and the column at which each variable begins. */
  readonly #values: Value;
  readonly #first = [0];

  constructor(g: Graph, vocabulary: ResolvedVocabulary, logits: Value) {
    const parts = vocabulary.layout.variables.flatMap(({ kind, column, size }, v) => {
      this.#first.push(this.#first[v] + size);
      if (kind !== "sigmoid") return g.op("Softmax", [g.slice(logits, 1, column, column + size)], { axis: 1 });
      const logit = g.slice(logits, 1, column, column + 1);
      return [g.op("Neg", [logit]), logit].map((side) => g.op("Sigmoid", [side]));
    });
    [this.#g, this.#vocabulary, this.#values] = [g, vocabulary, g.concat(parts, 1)];
  }

  /** [N, names]: the probability that each holds. */
  ofNames(): Value {
    const { propositions, layout } = this.#vocabulary;
    const lists = propositions.map((proposition) => {
      const { kind, variable, value } = proposition;
      const values =
        kind === "joint" ? range(layout.variables[variable].size).filter((x) => holds(proposition, x)) : [value];
      return values.map((x) => this.#first[variable] + x);
    });
    return this.#sums(this.#values, lists);
  }

  /** [N, symbols]: their log probabilities, with `floor` added to each value's. */
  scores(symbols: readonly Values[], floor: number): Value {
    const g = this.#g;
    const lists = symbols.map((values) => values.flatMap((value, v) => (value < 0 ? [] : this.#first[v] + value)));
    return this.#sums(g.op("Log", [g.op("Add", [this.#values, g.floats([floor])])]), lists);
  }

  /** The sum of each list of columns. Short lists are filled with a column of zeros. */
  #sums(table: Value, lists: readonly number[][]): Value {
    const g = this.#g;
    const longest = lists.reduce((most, { length }) => Math.max(most, length), 0);
    const columns = lists.flatMap((list) => range(longest).map((i) => list[i] ?? (this.#first.at(-1) as number)));
    const padded = g.op("Pad", [table, g.ints([0, 0, 0, 1])]);
    return g.sum(g.gather(padded, g.ints(columns, [lists.length, longest]), 1), 2, 0);
  }
}
