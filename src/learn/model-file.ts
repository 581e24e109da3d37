import { sizeOf } from "../arrays.ts";
import { tensor } from "../autodiff/index.ts";
import type { Network } from "../autodiff/layers.ts";
import { resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { type Architecture, buildNetwork } from "./architecture.ts";
import { Classifier, type NamedTensors } from "./classifier.ts";
import { pack, unpack } from "./container.ts";
import type { Report } from "./diagnosis/report.ts";
import { LARGEST_FRAME } from "./examples.ts";
import type { Scaling } from "./scaling.ts";
import type { Epoch } from "./schedule.ts";
import { createFraming, type FramingSettings } from "./signals/framing.ts";

/** What a model knows that does not affect its predictions. */
export interface Notes {
  readonly history: readonly Epoch[];
  readonly report: Report;
  readonly metadata?: Record<string, unknown>;
}

interface Contents {
  readonly vocabulary: Vocabulary;
  readonly rowShape: readonly number[];
  readonly framing: FramingSettings;
  readonly frameShape: readonly number[];
  readonly architecture?: Architecture;
  readonly notes: Notes;
}

interface Opened {
  readonly classifier: Classifier;
  readonly notes: Notes;
}

export function encodeModel({ design, weights }: Classifier, notes: Notes): Uint8Array {
  const { vocabulary, architecture, preprocessor } = design;
  const { rowShape, framing, frameShape, scaling } = preprocessor;
  const contents: Contents = {
    vocabulary: vocabulary.groups,
    rowShape,
    framing: framing.settings,
    frameShape,
    architecture,
    notes,
  };
  return pack("model", contents, {
    weights,
    scaling: scaling && { offset: tensor(scaling.offset), factor: tensor(scaling.factor) },
  });
}

export function decodeModel(bytes: Uint8Array | ArrayBuffer, own?: Network): Opened {
  return unpack("model", bytes, (contents: Contents, { weights = {}, scaling: stored }) => {
    const { rowShape, frameShape, architecture, notes } = contents;
    const scaling = stored && ({ offset: stored.offset.data, factor: stored.factor.data } as Scaling);
    if (!isConsistent(contents, weights, scaling)) throw new Error("Its description does not fit its tensors.");
    const preprocessor = { rowShape, framing: createFraming(contents.framing), frameShape, scaling };
    const design = { vocabulary: resolveVocabulary(contents.vocabulary), preprocessor, architecture };
    const open = (network: Network): Opened => ({ classifier: new Classifier({ ...design, network }, weights), notes });
    if (architecture) return open(buildNetwork(architecture));
    const advice =
      "This model was trained with a network of your own. Pass the same one: loadModel(bytes, { network }).";
    if (!own) throw new TempogradError("bad-use", advice);
    try {
      return open(own);
    } catch (cause) {
      throw new TempogradError("bad-use", `${advice} (${(cause as Error).message})`, { cause });
    }
  });
}

/** Checked before the network is built, since building it allocates whatever the description asks for. */
function isConsistent(contents: Contents, weights: NamedTensors, scaling?: Scaling): boolean {
  const { rowShape, frameShape, architecture = [], notes } = contents;
  const size = sizeOf(frameShape);
  return (
    [...rowShape, ...frameShape].every((extent) => Number.isInteger(extent) && extent > 0) &&
    size <= LARGEST_FRAME &&
    (!scaling || (size % scaling.offset.length === 0 && scaling.factor.length === scaling.offset.length)) &&
    architecture.every(([kind, units], i) => !/dense|output|conv/.test(kind) || weights[`${i}.bias`]?.size === units) &&
    Array.isArray(notes.history)
  );
}
