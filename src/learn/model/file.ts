/** Reads a model. Version 1 has no decoder, calibration, ranges or plan, and is otherwise the same. */
import { sizeOf } from "../../arrays.ts";
import { resolveVocabulary, type Vocabulary } from "../../automata/vocabulary.ts";
import { contextWidth } from "../features/context.ts";
import { createFraming, type FramingSettings } from "../features/framing.ts";
import type { Matrix } from "../features/matrix.ts";
import { LARGEST_FRAME } from "../features/preprocessor.ts";
import type { Scaling } from "../features/scaling.ts";
import type { Architecture } from "./architecture.ts";
import type { Classifier, Description, NamedTensors } from "./classifier.ts";
import type { Calibration } from "./confidence.ts";
import { type Groups, unpack } from "./container.ts";
import type { Affine, Decoder, Experts } from "./decoder.ts";
import { type Forest, forestOf } from "./forest.ts";
import type { Predictor } from "./scheme.ts";

export interface Contents<Notes> {
  readonly vocabulary: Vocabulary;
  readonly rowShape: readonly number[];
  readonly framing: FramingSettings;
  readonly frameShape: readonly number[];
  readonly architecture?: Architecture;
  readonly decoder?: Omit<Decoder, "experts">;
  readonly experts?: Pick<Experts, "context" | "blend" | "prior"> & { readonly folded: number; readonly pool: number };
  readonly calibration?: Calibration;
  /** What the model knows that does not affect its results. */
  readonly notes: Notes;
}

function arraysOf<T>(tensors: NamedTensors | undefined): T | undefined {
  return tensors && (Object.fromEntries(Object.entries(tensors).map(([name, { data }]) => [name, data])) as T);
}

export function decodeModel<Notes>(
  bytes: Uint8Array | ArrayBuffer,
  open: (description: Description, weights: NamedTensors) => Classifier,
): Predictor & { notes: Notes } {
  return unpack("model", bytes, (contents: Contents<Notes>, groups) => {
    const { rowShape, frameShape, architecture, calibration, notes } = contents;
    const { weights = {} } = groups;
    const scaling = arraysOf<Scaling>(groups.scaling);
    const whitening = groups.whitening?.weights as Matrix | undefined;
    if (!isConsistent(contents, scaling, whitening)) throw new Error("Its description does not fit its tensors.");
    const preprocessor = { rowShape, framing: createFraming(contents.framing), frameShape, scaling };
    const design = { vocabulary: resolveVocabulary(contents.vocabulary), preprocessor, architecture };
    const bounds = arraysOf<Scaling & Record<"least" | "most", Float32Array>>(groups.ranges);
    return {
      classifier: open(design, weights),
      decoder: contents.decoder && { ...contents.decoder, experts: readExperts(contents, groups) },
      ranges: bounds && {
        least: bounds.least,
        most: bounds.most,
        scaling: { offset: bounds.offset, factor: bounds.factor },
        whitening,
      },
      calibration,
      notes,
    };
  });
}

function readExperts({ experts }: Contents<unknown>, groups: Groups): Experts | undefined {
  if (!experts) return undefined;
  const { context, blend, prior, folded, pool } = experts;
  const layers = groups.context as NamedTensors;
  const [hidden, output] = ["hidden", "output"].map((name) => ({
    weights: layers[`${name}.weights`],
    bias: layers[`${name}.bias`],
  }));
  // The kernels read as many numbers as these shapes say.
  const [units, symbols] = [hidden.bias.data.length, prior.length];
  const width = groups.projection?.weights.shape[1] ?? folded;
  const linear = groups.linear as Affine;
  const shapes = [
    hidden.weights.shape,
    output.weights.shape,
    output.bias.shape,
    linear.weights.shape,
    linear.bias.shape,
    groups.projection?.weights.shape[0] ?? folded,
  ];
  if (
    `${shapes}` !== `${[contextWidth(width, context), units, units, symbols, symbols, width, symbols, symbols, folded]}`
  )
    throw new Error("Its experts do not fit its steps.");
  const trees = arraysOf<Forest>(groups.forest);
  // A link that led backwards would never end.
  if (trees?.feature.some((tested, node) => tested >= 0 && !(trees.right[node] > node))) {
    throw new Error("Its forest has a loop.");
  }
  const projection = groups.projection?.weights as Matrix | undefined;
  const embedding = { scaling: arraysOf<Scaling>(groups.embedding) as Scaling, folded, pool, projection };
  return { embedding, context, network: { hidden, output }, forest: trees && forestOf(trees), linear, blend, prior };
}

function isConsistent(contents: Contents<unknown>, scaling?: Scaling, whitening?: Matrix): boolean {
  const { rowShape, frameShape, notes } = contents;
  const size = sizeOf(frameShape);
  return (
    [...rowShape, ...frameShape].every((extent) => Number.isInteger(extent) && extent > 0) &&
    size <= LARGEST_FRAME &&
    (!scaling || (size % scaling.offset.length === 0 && scaling.factor.length === scaling.offset.length)) &&
    (!whitening || whitening.data.length === size * whitening.shape[1]) &&
    Array.isArray((notes as { history?: unknown }).history)
  );
}
