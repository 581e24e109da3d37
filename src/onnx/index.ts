import { sizeOf } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { DOUBT } from "../learn/model/decoder.ts";
import { predictorOf, type RuntimeModel } from "../learn/model/runtime-model.ts";
import { type Predictor, type Scheme, schemeOf } from "../learn/model/scheme.ts";
import { poolOf } from "../learn/model/scorer.ts";
import { expertTerms, pooled } from "./experts.ts";
import { framesOf, scaled } from "./features.ts";
import { Graph } from "./graph.ts";
import { applyLayers, Distributions } from "./network.ts";

/** What the file's metadata holds under the key "tempograd", as JSON. */
export interface OnnxMetadata {
  /** The columns of `probabilities`. */
  readonly names: readonly string[];
  /** The columns of `scores`, each as the names that hold. */
  readonly symbols: readonly (readonly string[])[];
  /** The rows in a frame, the rows between frames, the frames in a step of `scores`, and the rows a second. */
  readonly window: number;
  readonly stride: number;
  readonly pool: number;
  readonly rate?: number;
  /** Graphs to decode `scores` with, by Viterbi from state 0 to any state. A step has the names of all their symbols. */
  readonly transitions: readonly {
    readonly states: number;
    readonly edges: readonly (readonly [from: number, to: number, symbol: number, logWeight: number])[];
  }[];
}

function metadataOf({ classifier }: Predictor, scheme: Scheme): OnnxMetadata {
  const { vocabulary, preprocessor } = classifier.design;
  const { window, stride, rate } = preprocessor.framing;
  const symbols = scheme.symbols.map((values) => {
    const known = vocabulary.namesOf(values);
    return known.filter((name) => values[vocabulary.get(name).variable] >= 0);
  });
  const transitions = scheme.chains.map(({ first, trellis: { graph } }) => ({
    states: graph.stateCount,
    edges: Array.from(
      graph.edgeWeight,
      (weight, e) =>
        [graph.edgeFrom[e], graph.edgeTo[e], first + graph.edgeGuard[e], Math.log(weight) / scheme.scale] as const,
    ).filter(([, , , logWeight]) => logWeight > -Infinity),
  }));
  return { names: vocabulary.names, symbols, window, stride, pool: poolOf(scheme), rate, transitions };
}

/**
 * A model as one ONNX graph. Its input `rows` is [T, ...row shape] at the model's rate. Its outputs are `probabilities`,
 * as from `predict`, and the `scores` that `segment` decodes.
 */
export function toOnnx(model: RuntimeModel): Uint8Array {
  const predictor = predictorOf(model, "toOnnx's argument");
  const { layers, design } = predictor.classifier;
  if (!layers) {
    const message = "This model's network is your own code, which cannot be written as ONNX.";
    throw new TempogradError("bad-use", `${message} Train a built-in network, or take model.parameters().`);
  }
  const { rowShape, frameShape, framing, scaling } = design.preprocessor;
  const scheme = schemeOf(predictor);
  const { symbols, experts, frameWeight } = scheme;
  const [g, channels] = [new Graph(), sizeOf(rowShape)];

  const frames = framesOf(g, g.reshape("rows", [-1, channels]), channels, framing);
  const logits = applyLayers(g, scaled(g, frames, sizeOf(frameShape), scaling), layers);
  const distributions = new Distributions(g, design.vocabulary, logits);
  g.op("Identity", [distributions.ofNames()], {}, "probabilities");
  const terms = experts ? expertTerms(g, frames, channels, framing, experts) : [];
  if (frameWeight || !experts) {
    terms.push(
      g.op("Mul", [pooled(g, distributions.scores(symbols, DOUBT.frame), poolOf(scheme)), g.floats([frameWeight])]),
    );
  }
  g.op("Sum", terms, {}, "scores");

  return g.encode(
    { rows: ["T", ...rowShape] },
    { probabilities: ["frames", design.vocabulary.names.length], scores: ["steps", symbols.length] },
    { tempograd: JSON.stringify(metadataOf(predictor, scheme)) },
  );
}
