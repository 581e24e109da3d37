/** Writes models and checkpoints. */
import type { FloatArray } from "../../arrays.ts";
import { flattenTree, saveTensors, tensor } from "../../autodiff/index.ts";
import type { NamedTensors } from "./classifier.ts";
import { checksumOf, type Groups, type Kind, VERSION } from "./container.ts";
import type { Contents } from "./file.ts";
import type { Predictor } from "./scheme.ts";

/** Tensor `name` of `groups.weights` is stored as "weights.name". */
export function pack(kind: Kind, described: object, groups: Groups): Uint8Array {
  const entries = Object.entries(groups).flatMap(([group, tensors = {}]) =>
    Object.entries(tensors).map(([name, tensor]) => [`${group}.${name}`, tensor]),
  );
  const [tensors, contents] = [Object.fromEntries(entries), JSON.stringify(described)];
  const checksum = checksumOf(contents, tensors);
  return saveTensors(tensors, { format: `tempograd-${kind}`, version: `${VERSION}`, contents, checksum });
}

function tensorsOf(arrays: object | undefined): NamedTensors | undefined {
  const stored = (array: FloatArray | Int32Array): FloatArray =>
    array instanceof Int32Array ? Float32Array.from(array) : array;
  return arrays && Object.fromEntries(Object.entries(arrays).map(([name, array]) => [name, tensor(stored(array))]));
}

export function encodeModel({ classifier, decoder, calibration, ranges }: Predictor, notes: object): Uint8Array {
  const { vocabulary, architecture, preprocessor } = classifier.design;
  const { rowShape, framing, frameShape, scaling } = preprocessor;
  const experts = decoder?.experts;
  const embedding = experts?.embedding;
  const contents: Contents<object> = {
    vocabulary: vocabulary.groups,
    rowShape,
    framing: framing.settings,
    frameShape,
    architecture,
    decoder: decoder && { symbols: decoder.symbols, runs: decoder.runs, frameWeight: decoder.frameWeight },
    experts: experts && {
      context: experts.context,
      blend: experts.blend,
      prior: experts.prior,
      folded: experts.embedding.folded,
      pool: experts.embedding.pool,
    },
    calibration,
    notes,
  };
  return pack("model", contents, {
    weights: classifier.weights,
    scaling: tensorsOf(scaling),
    ranges: tensorsOf(ranges && { least: ranges.least, most: ranges.most, ...ranges.scaling }),
    whitening: ranges?.whitening && { weights: tensor(ranges.whitening) },
    embedding: tensorsOf(embedding?.scaling),
    projection: embedding?.projection && { weights: tensor(embedding.projection) },
    context: experts && flattenTree(experts.network),
    linear: experts && flattenTree(experts.linear),
    forest: tensorsOf(experts?.forest),
  });
}
