/** The experts of `learn/model/decoder.ts` as ONNX ops: the embedding, the context network, the forest and the linear one. */
import type { ContextShape } from "../learn/features/context.ts";
import { type Embedding, foldingSigns, isSummarised, widthOf } from "../learn/features/embedding.ts";
import type { Framing } from "../learn/features/framing.ts";
import { contextLayers, DOUBT, type Expert, type Experts } from "../learn/model/decoder.ts";
import type { Forest } from "../learn/model/forest.ts";
import { denseLayer } from "../learn/model/layers.ts";
import { range } from "../statistics.ts";
import { scaled, statisticsOf } from "./features.ts";
import type { Graph, Value } from "./graph.ts";
import { applyLayers } from "./network.ts";

/** [rows + 1, width] in doubles: the sum of the rows before each. */
function runningSums(g: Graph, rows: Value): Value {
  return g.op("Pad", [g.op("CumSum", [g.cast(rows, "double"), g.int(0)]), g.ints([1, 0, 0, 0])]);
}

/** The means of each `pool` rows, and of those that are left at the end. */
export function pooled(g: Graph, rows: Value, pool: number): Value {
  if (pool === 1) return rows;
  const [count, sums] = [g.length(rows), runningSums(g, rows)];
  const starts = g.range(count, pool);
  const ends = g.op("Min", [g.op("Add", [starts, g.int(pool)]), count]);
  const sizes = g.reshape(g.cast(g.op("Sub", [ends, starts]), "double"), [-1, 1]);
  return g.cast(g.op("Div", [g.op("Sub", [g.gather(sums, ends), g.gather(sums, starts)]), sizes]), "float");
}

function embedded(g: Graph, frames: Value, channels: number, framing: Framing, embedding: Embedding): Value {
  const { scaling, folded, projection, pool } = embedding;
  const { window } = framing;
  const size = scaling.offset.length;
  const summaries = isSummarised(framing)
    ? statisticsOf(g, g.reshape(frames, [0, window, channels]), window, channels)
    : frames;
  let x = scaled(g, summaries, size, scaling);
  if (folded < size) {
    const turns = Math.ceil(size / folded);
    const signed = g.op("Pad", [
      g.op("Mul", [x, g.floats(foldingSigns(size))]),
      g.ints([0, 0, 0, turns * folded - size]),
    ]);
    x = g.sum(g.reshape(signed, [0, turns, folded]), 1, 0);
  }
  return pooled(g, projection ? g.op("MatMul", [x, g.floats(projection.data, projection.shape)]) : x, pool);
}

function withContext(g: Graph, steps: Value, { features, scales }: ContextShape): Value {
  const reach = 2 ** scales - 1;
  const count = g.length(steps);
  const positions = g.op("Sub", [g.range(g.op("Add", [count, g.int(2 * reach)])), g.int(reach)]);
  const clamped = g.op("Clip", [positions, g.int(0), g.op("Sub", [count, g.int(1)])]);
  const sums = runningSums(g, g.gather(g.slice(steps, 1, 0, features), clamped));
  const own = g.range(count);
  const sumsBefore = (offset: number): Value => g.gather(sums, g.op("Add", [own, g.int(reach + offset)]));
  const means = range(scales).flatMap((scale) => {
    const size = 2 ** scale;
    return [1 - 2 * size, size].map((from) =>
      g.cast(g.op("Div", [g.op("Sub", [sumsBefore(from + size), sumsBefore(from)]), size]), "float"),
    );
  });
  return g.concat([steps, ...means], 1);
}

/** Every step goes down every tree at once, a level at a time, and waits at its leaf. So no op beyond the core set is needed. */
function votesOf(g: Graph, steps: Value, { roots, feature, threshold, right }: Forest, symbols: number): Value {
  const depths = new Int32Array(feature.length);
  for (const [node, tested] of feature.entries()) {
    if (tested >= 0) depths[node + 1] = depths[right[node]] = depths[node] + 1;
  }
  const depth = depths.reduce((most, one) => Math.max(most, one), 1);
  const [features, thresholds] = [g.ints(feature.map((tested) => Math.max(0, tested))), g.floats(threshold)];
  const lefts = g.ints(feature.map((tested, node) => (tested < 0 ? node : node + 1)));
  const rights = g.ints(feature.map((tested, node) => (tested < 0 ? node : right[node])));
  const shape = g.concat([g.reshape(g.length(steps), [1]), g.ints([roots.length])], 0);
  let nodes = g.op("Expand", [g.ints(roots), shape]);
  for (let level = 0; level < depth; level++) {
    const values = g.op("GatherElements", [steps, g.gather(features, nodes)], { axis: 1 });
    const isAbove = g.op("Greater", [values, g.gather(thresholds, nodes)]);
    nodes = g.op("Where", [isAbove, g.gather(rights, nodes), g.gather(lefts, nodes)]);
  }
  const chosen = g.op("Equal", [g.reshape(g.gather(g.ints(right), nodes), [0, 0, 1]), g.ints(range(symbols))]);
  return g.op("Div", [g.sum(g.cast(chosen, "float"), 1, 0), g.floats([roots.length])]);
}

/** The terms of the log scores [steps, symbols], from frames before scaling. */
export function expertTerms(g: Graph, frames: Value, channels: number, framing: Framing, experts: Experts): Value[] {
  const { embedding, context, network, forest, linear, blend, prior } = experts;
  const steps = g.reshape(embedded(g, frames, channels, framing, embedding), [0, widthOf(embedding)]);
  const term = (expert: Expert, probabilities: Value): Value => {
    const logs = g.op("Log", [g.op("Add", [probabilities, g.floats(prior.map((share) => DOUBT[expert] * share))])]);
    const offsets = g.floats(prior.map((share) => blend.prior * Math.log(share)));
    return g.op("Mul", [g.op("Sub", [logs, offsets]), g.floats([blend[expert]])]);
  };
  const softmax = (logits: Value): Value => g.op("Softmax", [logits], { axis: 1 });
  const terms = [term("linear", softmax(applyLayers(g, steps, [denseLayer(linear, false)])))];
  if (forest) terms.push(term("forest", votesOf(g, steps, forest, prior.length)));
  if (forest && blend.network === 0) return terms;
  const logits = applyLayers(g, withContext(g, steps, context), contextLayers(network));
  return [...terms, term("network", softmax(logits))];
}
