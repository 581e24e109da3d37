import { type ArrayInput, showShape, toDense } from "../arrays.ts";
import type { Pfsa } from "../automata/pfsa.ts";
import type { Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { compile, type Subject } from "../gltl/compile.ts";
import { logProbabilitiesOf } from "../kernels/paths.ts";
import { checkChoice, checkKeys } from "../options.ts";
import { checkRows, type ScoreRequest } from "../score-request.ts";
import { Filter } from "./filter.ts";

export interface MonitorOptions {
  /** Default: the formula's names, independent, in order of first mention. */
  readonly vocabulary?: Vocabulary;
  /** What a frame's row holds. Default: "probs". */
  readonly input?: "probs" | "logits";
}

export interface Reading {
  /** The probability that the formula holds if the trajectory ends now. */
  readonly satisfied: number;
  /** The probability that it holds whatever follows. */
  readonly certainSuccess: number;
  /** The probability that it fails whatever follows. */
  readonly certainFailure: number;
}

export interface Monitor {
  readonly pfsa: Pfsa;
  /** Takes one frame's row, in the vocabulary's column order. A refused row changes nothing. */
  push(row: ArrayInput): Reading;
  /** The probability of each of the automaton's states now. */
  states(): Float64Array;
  /** Starts a new trajectory. */
  reset(): void;
}

/** Watches a formula over a stream of frames, in constant memory. */
export function monitor(formula: Subject, options: MonitorOptions = {}): Monitor {
  checkKeys("monitor", options, ["vocabulary", "input"]);
  const input = checkChoice("input", options.input ?? "probs", ["probs", "logits"]);
  const pfsa = compile(formula, options.vocabulary);
  const { accepting, certain, failed } = pfsa;
  const { layout } = pfsa.vocabulary;
  const filter = new Filter(pfsa);
  const rows = new Float64Array(layout.width);
  const logsAt = logProbabilitiesOf(layout, rows, input);
  const batch = { layout, input, programs: [], starts: Int32Array.of(0), lengths: Int32Array.of(1) };
  const request: ScoreRequest = { batch, rows, shape: [1, layout.width], precision: "f64", gradient: false };

  const massOf = (flags: readonly boolean[]): number => {
    let mass = 0;
    for (let state = 0; state < flags.length; state++) if (flags[state]) mass += filter.distribution[state];
    return Math.min(1, mass);
  };
  return {
    pfsa,
    push(row) {
      const { data, shape } = toDense(row, "The frame");
      if (data.length !== layout.width) {
        const message = `The frame has shape ${showShape(shape)}. Push one row of the vocabulary's ${layout.width} columns.`;
        throw new TempogradError("bad-shape", message);
      }
      rows.set(data);
      checkRows(request);
      filter.step(logsAt(0));
      return { satisfied: massOf(accepting), certainSuccess: massOf(certain), certainFailure: massOf(failed) };
    },
    states: () => filter.distribution.slice(),
    reset: () => filter.reset(),
  };
}
