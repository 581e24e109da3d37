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
const TOLERANCE = 0.02;
/** Fewer steps than this may still be on the plateau around the first weights. */
const LEAST_STEPS = 100;
const MOST_EPOCHS = 1000;

/** The factor on the learning rate, `epoch` passes (not a whole number) into a run of `epochs`, if that is known. */
export function rateFactor(epoch: number, epochs: number | undefined): number {
  return epochs === undefined ? 1 : Math.min(1, (1 - epoch / epochs) / COOLING);
}

/** Once the loss has converged, the length of the whole run with its cooling. `firstLoss` is the untrained one. */
export function plannedEpochs(history: readonly Epoch[], firstLoss: number): number | undefined {
  const { epoch, step } = history[history.length - 1];
  if (step < LEAST_STEPS || epoch < 2) return undefined;
  const losses = history.map(({ loss, validationLoss }) => validationLoss ?? loss);
  const best = Math.min(...losses);
  const before = Math.min(...losses.slice(0, Math.floor((epoch * 2) / 3)));
  const converged = before - best <= TOLERANCE * Math.abs(firstLoss - best) || epoch >= MOST_EPOCHS;
  return converged ? Math.ceil(epoch / (1 - COOLING)) : undefined;
}
