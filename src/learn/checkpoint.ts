import { TempogradError } from "../errors.ts";
import { showClaim } from "../gltl/claim.ts";
import { pack, unpack } from "./container.ts";
import type { Course } from "./course.ts";
import { Run, type Snapshot } from "./run.ts";

/** What must be the same for a run to continue, each under the name that a refusal gives it. */
type Fingerprint = Record<string, string>;

interface Contents extends Partial<Pick<Snapshot, "recipe" | "position">> {
  readonly fingerprint: Fingerprint;
}

/** FNV-1a. */
function hash(text: string): string {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  return (value >>> 0).toString(16);
}

function fingerprintOf({
  options,
  design,
  dataset,
  validation,
  batchSize,
  learningRate,
  checksum,
}: Course): Fingerprint {
  const { seed = 0, objective = "calibrated", epochs, persistence, normalize = true } = options;
  const { vocabulary, architecture, preprocessor } = design;
  const [examples, held] = [dataset, validation].map((data) =>
    data?.recordings.map(({ length, lowered, labels }) => [length, lowered ? showClaim(lowered) : labels]),
  );
  const parts = {
    vocabulary: vocabulary.key,
    network: architecture,
    "examples or preprocessing": [
      examples,
      checksum,
      preprocessor.frameShape,
      preprocessor.framing.settings,
      normalize,
    ],
    validation: held,
    ...(persistence === false && { persistence }),
    ...{ seed, objective, epochs, batchSize, learningRate },
  };
  return Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, hash(`${JSON.stringify(part)}`)]));
}

/** Without a run, as when training stops before one has been chosen, resuming starts from the beginning. */
export async function encodeCheckpoint(course: Course, run?: Run): Promise<Uint8Array> {
  const { recipe, position, optimiser, best } = (await run?.snapshot()) ?? {};
  return pack("checkpoint", { fingerprint: fingerprintOf(course), recipe, position } satisfies Contents, {
    optimiser,
    best,
  });
}

/** `taught` is the course as the run trains on it. */
export function resumeRun(course: Course, bytes: Uint8Array, taught: Course): Run | undefined {
  return unpack("checkpoint", bytes, ({ fingerprint, recipe, position }: Contents, { optimiser = {}, best }) => {
    for (const [name, value] of Object.entries(fingerprintOf(course))) {
      if (fingerprint[name] === value) continue;
      const message = `The checkpoint differs from this call in its ${name}. Resume with the same, or start afresh.`;
      throw new TempogradError("bad-use", message);
    }
    if (!recipe || !position) return undefined;
    const run = new Run(taught, recipe);
    run.restore({ recipe, position, optimiser, best });
    return run;
  });
}
