/** The state of training after one pass over the examples. */
export interface Epoch {
  /** Counted from 1. */
  readonly epoch: number;
  /** The steps taken so far. */
  readonly step: number;
  /** The objective's negative, as a mean over the trajectories. */
  readonly loss: number;
  readonly validationLoss?: number;
}

/** The share of a run over which the learning rate falls to 0, which averages away the noise of the last batches. */
const COOLING = 1 / 3;
/** Training has converged when its last third brought less than this share of all its improvement. */
const TOLERANCE = 0.025;
/** Memorising lowers a loss for ever, so beyond both of these the tolerance grows in proportion to the run. */
const PATIENT_EPOCHS = 6;
const PATIENT_STEPS = 200;
/** A run may still be on the plateau around its first weights until it has taken this many steps or epochs. */
const LEAST_STEPS = 100;
const LEAST_EPOCHS = 14;
/** A run that has gained fewer nats a trajectory than this has found nothing yet, and is given five times as long. */
const LEAST_GAIN = 0.1;

/** The factor on the learning rate, `epoch` passes (not a whole number) into a run of `epochs`, if that is known. */
export function rateFactor(epoch: number, epochs: number | undefined): number {
  return epochs === undefined ? 1 : Math.min(1, (1 - epoch / epochs) / COOLING);
}

/** Once the loss has converged, the length of the whole run with its cooling. `firstLoss` is the untrained one. */
export function plannedEpochs(history: readonly Epoch[], firstLoss: number): number | undefined {
  const { epoch, step } = history[history.length - 1];
  const losses = history.map(({ loss, validationLoss }) => validationLoss ?? loss);
  const best = Math.min(...losses);
  const gain = Math.abs(firstLoss - best);
  if (epoch < 2 || Math.max(step / LEAST_STEPS, epoch / LEAST_EPOCHS) < (gain < LEAST_GAIN ? 5 : 1)) return undefined;
  const before = Math.min(...losses.slice(0, Math.floor((epoch * 2) / 3)));
  const tolerance = TOLERANCE * Math.max(1, Math.min(epoch / PATIENT_EPOCHS, step / PATIENT_STEPS));
  return before - best <= tolerance * gain ? Math.ceil(epoch / (1 - COOLING)) : undefined;
}
