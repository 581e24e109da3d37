/** From frames to labelled runs, as the frames come. `segment` gives it a whole recording, and a stream a little at a time. */
import { type Dense, sizeOf } from "../../arrays.ts";
import { forked, Queue } from "../features/queue.ts";
import { familiaritiesOf, Tally } from "./confidence.ts";
import type { Predictor, Scheme } from "./scheme.ts";
import { poolOf, Scorer } from "./scorer.ts";
import { Survivors } from "./survivors.ts";
import type { Values } from "./symbols.ts";

/** The frames [start, end). The last run may end past the last frame. */
export interface LabelledRun {
  readonly start: number;
  readonly end: number;
  readonly values: Values;
  readonly confidence: number;
}

/** In steps: how far ahead the scores may look, and how long after that a step's symbol may stay undecided. */
export interface Patience {
  readonly lookahead: number;
  readonly lag: number;
}

/** Overdue steps are decided one part in this many of the lag at a time, since each decision walks back along the whole lag. */
const LEAP = 64;
/**
 * On a steady signal, paths may cycle out of phase and never agree. Looking for agreement walks along all that is undecided,
 * so it waits one step longer for each so many of those.
 */
const BACKLOG_A_LOOK = 256;

/** Its fields are not #private, since `forked` copies them. */
export class Segmenter {
  /** Told of each stretch of frames whose symbol has become final. */
  onDecided?: (values: Values, frames: number) => void;
  private readonly predictor: Predictor;
  private readonly scheme: Scheme;
  private readonly lag: number;
  private readonly scorer: Scorer;
  private paths: readonly Survivors[];
  /** Of the steps that are not yet decided. */
  private readonly probabilities: Queue<Float32Array>;
  private readonly familiarities: Queue<Float32Array>;
  private frames = 0;
  private nextLook = 0;
  /** The run of the last decided step: its first step, and its symbol in each chain. */
  private open?: { readonly start: number; readonly symbols: readonly number[]; readonly values: Values };
  private tally: Tally;
  private readonly rows: readonly Float64Array[];

  constructor(predictor: Predictor, scheme: Scheme, patience?: Patience) {
    [this.predictor, this.scheme, this.lag] = [predictor, scheme, patience?.lag ?? Infinity];
    this.scorer = new Scorer(predictor.classifier, scheme, patience?.lookahead);
    this.paths = scheme.chains.map(({ trellis }) => new Survivors(trellis));
    this.rows = scheme.chains.map(({ count }) => new Float64Array(count));
    this.probabilities = new Queue(Float32Array, scheme.symbols.length);
    this.familiarities = new Queue(Float32Array, 1);
    this.tally = new Tally(predictor.calibration);
  }

  /** The runs that these frames, before scaling, make final. */
  push(frames: Dense["data"], isLast: boolean): LabelledRun[] {
    const { predictor, scheme, probabilities, paths, rows } = this;
    const { chains, scale } = scheme;
    const size = sizeOf(predictor.classifier.design.preprocessor.frameShape);
    this.familiarities.append(familiaritiesOf(predictor, frames, size, poolOf(scheme), this.frames));
    this.frames += frames.length / size;
    const { scores, probabilities: added } = this.scorer.push(frames, isLast);
    let steps = probabilities.end;
    probabilities.append(added);

    const runs: LabelledRun[] = [];
    for (let at = 0; at < scores.length; at += probabilities.width) {
      for (let c = 0; c < chains.length; c++) {
        const { first, count } = chains[c];
        for (let k = 0; k < count; k++) rows[c][k] = scale * scores[at + first + k];
        paths[c].step(rows[c]);
      }
      // An overdue step takes the best path's symbol. The other paths stay, or a wrong guess could never be left.
      if (++steps - this.lag > probabilities.start && !isLast)
        this.decide(steps - this.lag + Math.floor(this.lag / LEAP), runs);
    }
    if (isLast) {
      this.decide(steps, runs);
      this.close(steps, runs);
    } else if (scores.length > 0 && steps >= this.nextLook) {
      this.nextLook = steps + Math.floor((steps - probabilities.start) / BACKLOG_A_LOOK);
      this.decide(
        paths.reduce((least, path) => Math.min(least, path.agreed(probabilities.start)), steps),
        runs,
      );
    }
    return runs;
  }

  /** A copy that may only be given its last frames. */
  copy(): Segmenter {
    const copy = forked(this);
    [copy.paths, copy.onDecided] = [this.paths.map((path) => path.copy()), undefined];
    return copy;
  }

  private decide(until: number, runs: LabelledRun[]): void {
    const { start, width } = this.probabilities;
    if (until <= start) return;
    const { chains } = this.scheme;
    const pool = poolOf(this.scheme);
    const symbols = this.paths.map((path) => path.symbols(start, until));
    const [probabilities, familiarities] = [this.probabilities.rows(), this.familiarities.rows()];
    for (let t = 0; t < until - start; t++) {
      let probability = 1;
      let continues = true;
      for (let c = 0; c < chains.length; c++) {
        probability *= probabilities[t * width + chains[c].first + symbols[c][t]];
        continues &&= symbols[c][t] === this.open?.symbols[c];
      }
      if (!continues)
        this.begin(
          start + t,
          symbols.map((own) => own[t]),
          runs,
        );
      this.tally.add(probability, familiarities[t]);
      this.onDecided?.(this.open?.values as Values, Math.min(pool, this.frames - (start + t) * pool));
    }
    this.probabilities.dropBefore(until);
    this.familiarities.dropBefore(until);
  }

  private begin(start: number, symbols: readonly number[], runs: LabelledRun[]): void {
    this.close(start, runs);
    const parts = this.scheme.chains.map(({ first }, c) => this.scheme.symbols[first + symbols[c]]);
    this.open = { start, symbols, values: parts.length === 1 ? parts[0] : parts.map((values, v) => values[v]) };
    this.tally = new Tally(this.predictor.calibration);
  }

  private close(end: number, runs: LabelledRun[]): void {
    if (!this.open) return;
    const { start, values } = this.open;
    const pool = poolOf(this.scheme);
    runs.push({ start: start * pool, end: end * pool, values, confidence: this.tally.confidence });
  }
}
