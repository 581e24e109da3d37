import { sizeOf } from "../arrays.ts";
import { tensor } from "../autodiff/index.ts";
import type { Network } from "../autodiff/layers.ts";
import { resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { type Architecture, buildNetwork } from "./architecture.ts";
import { Classifier } from "./classifier.ts";
import { pack, unpack } from "./container.ts";
import { createFraming, type FramingSettings } from "./framing.ts";
import type { Scaling } from "./scaling.ts";
import type { Epoch } from "./schedule.ts";

/** What a model knows that does not affect its predictions. */
export interface Notes {
  readonly history: readonly Epoch[];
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

export function decodeModel(bytes: Uint8Array | ArrayBuffer, own?: Network): { classifier: Classifier; notes: Notes } {
  return unpack("model", bytes, (contents: Contents, groups) => {
    const { rowShape, frameShape, architecture, notes } = contents;
    const network = architecture ? buildNetwork(architecture) : own;
    if (!network) {
      const message =
        "This model was trained with a network of your own. Pass the same one: loadModel(bytes, { network }).";
      throw new TempogradError("bad-use", message);
    }
    const scaling =
      groups.scaling && ({ offset: groups.scaling.offset.data, factor: groups.scaling.factor.data } as Scaling);
    if (
      scaling &&
      (sizeOf(frameShape) % scaling.offset.length !== 0 || scaling.factor.length !== scaling.offset.length)
    ) {
      throw new Error("Its scaling does not fit its frames.");
    }
    const preprocessor = { rowShape, framing: createFraming(contents.framing), frameShape, scaling };
    const design = { vocabulary: resolveVocabulary(contents.vocabulary), preprocessor, network, architecture };
    return { classifier: new Classifier(design, groups.weights ?? {}), notes };
  });
}
