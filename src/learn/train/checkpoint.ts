import crc32 from "crc-32";
import { TempogradError } from "../../errors.ts";
import type { LoweredClaim } from "../../gltl/claim.ts";
import type { Dataset } from "../data/dataset.ts";
import type { NamedTensors } from "../model/classifier.ts";
import { unpack } from "../model/container.ts";
import { pack } from "../model/save.ts";
import { type Position, Trainer, type Training } from "./trainer.ts";

/** What must be the same for training to continue, each under the name that a refusal gives it. */
export type Fingerprint = Record<string, string>;

interface Contents {
  readonly fingerprint: Fingerprint;
  readonly position?: Position;
}

function hash(part: unknown): string {
  return (crc32.str(`${JSON.stringify(part)}`) >>> 0).toString(16);
}

/** `settings` are the options that shape the training, by name. */
export function fingerprintOf(dataset: Dataset, settings: Record<string, unknown>): Fingerprint {
  const { vocabulary, framing, frameShape, checksum } = dataset;
  const hashes = new Map<LoweredClaim, string>();
  const hashOf = (lowered: LoweredClaim): string => {
    const { graph, bindings } = lowered.program;
    if (!hashes.has(lowered)) hashes.set(lowered, hash([graph.key, bindings]));
    return hashes.get(lowered) as string;
  };
  const [examples, validation] = [dataset.recordings, dataset.validation].map((recordings) =>
    recordings?.map(({ length, statements, labels }) => [
      length,
      statements.map(({ start, end, weight, lowered }) => [start, end, weight, hashOf(lowered)]),
      labels.map(({ rows, label }) => [rows.start, rows.end, label.values]),
    ]),
  );
  const parts = {
    vocabulary: vocabulary.key,
    validation,
    "examples or preprocessing": [examples, checksum, frameShape, framing.settings],
    ...settings,
  };
  return Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, hash(part)]));
}

/** Without a trainer, as when training stops before the network's has begun, resuming starts from the beginning. */
export async function encodeCheckpoint(fingerprint: Fingerprint, trainer?: Trainer): Promise<Uint8Array> {
  const { position, optimiser, best } = (await trainer?.snapshot()) ?? {};
  return pack("checkpoint", { fingerprint, position } satisfies Contents, { optimiser, best });
}

/** Checks a checkpoint at once, and gives a function that makes the trainer which continues from it. */
export function openCheckpoint(bytes: Uint8Array, wanted: Fingerprint): (training: Training) => Trainer {
  return unpack("checkpoint", bytes, ({ fingerprint, position }: Contents, { optimiser = {}, best }, version) => {
    // Version 1 followed another method, so only its weights carry over.
    if (version === 1) return (training) => fromWeights(training, weightsIn(optimiser));
    for (const [name, value] of Object.entries(wanted)) if (fingerprint[name] !== value) throw differs(name);
    return (training) => {
      const trainer = new Trainer(training);
      if (position) trainer.restore({ position, optimiser, best });
      return trainer;
    };
  });
}

function differs(name: string, cause?: unknown): TempogradError {
  const message = `The checkpoint differs from this call in its ${name}. Resume with the same, or start afresh.`;
  return new TempogradError("bad-use", message, { cause });
}

function weightsIn(optimiser: NamedTensors): NamedTensors | undefined {
  const entries = Object.entries(optimiser).filter(([name]) => name.startsWith("weights."));
  if (entries.length === 0) return undefined;
  return Object.fromEntries(entries.map(([name, tensor]) => [name.slice("weights.".length), tensor]));
}

function fromWeights(training: Training, firstWeights?: NamedTensors): Trainer {
  try {
    return new Trainer({ ...training, firstWeights });
  } catch (cause) {
    throw (cause as TempogradError).code === "bad-shape" ? differs("network", cause) : cause;
  }
}
