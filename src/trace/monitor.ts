import { type ArrayInput, showShape, toDense } from "../arrays.ts";
import { DEFAULT_LIMITS, isPastLimit } from "../automata/limits.ts";
import { Pfsa } from "../automata/pfsa.ts";
import { resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { compile, FormulaSource, type Subject } from "../gltl/compile.ts";
import { checkRate } from "../gltl/durations.ts";
import { logProbabilitiesOf } from "../kernels/paths.ts";
import type { RowLayout } from "../kernels/program.ts";
import { checkChoice, checkKeys } from "../options.ts";
import { checkRows, type ScoreRequest } from "../score-request.ts";
import { Filter } from "./filter.ts";
import { type LogsOf, RuleStream } from "./rule-stream.ts";

export interface MonitorOptions {
  /** Default: the formula's names, independent, in order of first mention. */
  readonly vocabulary?: Vocabulary;
  /** What a frame's row holds. Default: "probs". */
  readonly input?: "probs" | "logits";
  /** Frames a second, for a formula that has times with units. */
  readonly rate?: number;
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
  /** The whole automaton. Asking for it, or for `states`, is refused if it is past the limits. */
  readonly pfsa: Pfsa;
  /** Takes one frame's row, in the vocabulary's column order. A refused row changes nothing. */
  push(row: ArrayInput): Reading;
  /** The probability of each of the automaton's states now. */
  states(): Float64Array;
  /** Starts a new trajectory. */
  reset(): void;
}

/** A formula that compiles within this much work is compiled at once. */
const QUICK_WORK = 30_000;
/** Rules are followed apart until a group of them is in this many states at once, or this many numbers have been pushed. */
const MOST_STATES_APART = 256;
const MOST_KEPT_NUMBERS = 4_000_000;
/** Roughly the numbers' worth of memory that a kept row takes besides its own. */
const ROW_OVERHEAD = 32;

function readingOf(pfsa: Pfsa, { distribution }: Filter): Reading {
  const massOf = (flags: readonly boolean[]): number => {
    let mass = 0;
    for (let state = 0; state < flags.length; state++) if (flags[state]) mass += distribution[state];
    return Math.min(1, mass);
  };
  return {
    satisfied: massOf(pfsa.accepting),
    certainSuccess: massOf(pfsa.certain),
    certainFailure: massOf(pfsa.failed),
  };
}

/** The result of `action`, or its refusal if that is for a limit. */
function orRefusal<T>(action: () => T): T | TempogradError {
  try {
    return action();
  } catch (error) {
    if (isPastLimit(error)) return error;
    throw error;
  }
}

/**
 * Follows a formula's conjuncts apart, through only the states that the frames reach, until the whole automaton is asked
 * for or would be the faster. It keeps the rows until then, to catch up on; if there is no such automaton, it stays apart.
 */
class Watch {
  readonly #mostRows: number;
  readonly #compile: () => Pfsa;
  readonly #logsOf: LogsOf;
  /** Those of the row that `#logsOf` read last. */
  readonly #probabilities: readonly Float64Array[];
  #whole: { readonly pfsa: Pfsa; readonly filter: Filter } | TempogradError | undefined;
  #apart: RuleStream | undefined;
  #rows: Float64Array[] = [];

  constructor(layout: RowLayout, input: "probs" | "logits", compileWhole: () => Pfsa, source?: FormulaSource) {
    const buffer = new Float64Array(layout.width);
    this.#probabilities = layout.variables.map(({ size }) => new Float64Array(size));
    const logsAt = logProbabilitiesOf(layout, buffer, input, this.#probabilities);
    this.#mostRows = MOST_KEPT_NUMBERS / (layout.width + ROW_OVERHEAD);
    this.#compile = compileWhole;
    this.#logsOf = (row) => {
      buffer.set(row);
      return logsAt(0);
    };
    const apart = source && orRefusal(() => new RuleStream(source, this.#logsOf, this.#mostRows));
    if (apart instanceof RuleStream) this.#apart = apart;
    else this.whole();
  }

  whole(): { readonly pfsa: Pfsa; readonly filter: Filter } {
    this.#join();
    if (this.#whole instanceof TempogradError) throw this.#whole;
    return this.#whole as { pfsa: Pfsa; filter: Filter };
  }

  push(row: Float64Array): Reading {
    const apart = this.#apart;
    if (apart) {
      const isCrowded = apart.belief.some(({ length }) => length > MOST_STATES_APART);
      if (isCrowded || this.#rows.length > this.#mostRows) this.#join();
    }
    if (apart && this.#apart) {
      const reading = orRefusal(() => this.#pushApart(apart, row));
      if (!(reading instanceof TempogradError)) return reading;
      this.#join();
      if (this.#apart) throw reading;
    }
    const { pfsa, filter } = this.whole();
    this.#advance(filter, row);
    return readingOf(pfsa, filter);
  }

  reset(): void {
    this.#rows = [];
    if (this.#apart) this.#apart.reset();
    else this.whole().filter.reset();
  }

  #pushApart(apart: RuleStream, row: Float64Array): Reading {
    const kept = row.slice();
    const own = apart.push(kept);
    const rows = this.#rows;
    const count = this.#whole ? 0 : rows.push(kept);
    let failure: number | TempogradError | undefined;
    const findFailure = (): number => {
      failure ??= orRefusal(own.findFailure);
      if (failure instanceof TempogradError) {
        this.#join();
        if (this.#apart) throw failure;
        const { pfsa } = this.whole();
        failure = readingOf(pfsa, this.#caughtUp(pfsa, rows.slice(0, count))).certainFailure;
      }
      return failure;
    };
    return {
      satisfied: own.satisfied,
      certainSuccess: own.certainSuccess,
      // Whether many rules can still all be met takes a search, which only a caller who reads this pays for.
      get certainFailure() {
        return findFailure();
      },
    };
  }

  /** Tries, once, to change to the whole automaton. */
  #join(): void {
    if (this.#whole) return;
    this.#whole = orRefusal(() => {
      const pfsa = this.#compile();
      return { pfsa, filter: this.#caughtUp(pfsa, this.#rows) };
    });
    this.#rows = [];
    if (!(this.#whole instanceof TempogradError)) this.#apart = undefined;
  }

  #caughtUp(pfsa: Pfsa, rows: readonly Float64Array[]): Filter {
    const filter = new Filter(pfsa);
    for (const row of rows) this.#advance(filter, row);
    return filter;
  }

  #advance(filter: Filter, row: Float64Array): void {
    this.#logsOf(row);
    filter.step(this.#probabilities);
  }
}

/** Watches a formula over a stream of frames. */
export function monitor(formula: Subject, options: MonitorOptions = {}): Monitor {
  checkKeys("monitor", options, ["vocabulary", "input", "rate"]);
  const input = checkChoice("input", options.input ?? "probs", ["probs", "logits"]);
  const rate = checkRate(options.rate);
  const vocabulary = options.vocabulary === undefined ? undefined : resolveVocabulary(options.vocabulary);
  const compileWhole = (): Pfsa => compile(formula, vocabulary, { rate });
  const source = formula instanceof Pfsa ? undefined : new FormulaSource(formula, vocabulary, DEFAULT_LIMITS, rate);
  const isQuick =
    !source || orRefusal(() => compile(source.formula, vocabulary, { limits: { work: QUICK_WORK } })) instanceof Pfsa;
  const { layout } = (source ?? compileWhole()).alphabet.vocabulary;
  const watch = new Watch(layout, input, compileWhole, isQuick ? undefined : source);
  const rows = new Float64Array(layout.width);
  const batch = { layout, input, programs: [], starts: Int32Array.of(0), lengths: Int32Array.of(1) };
  const request: ScoreRequest = { batch, rows, shape: [1, layout.width], precision: "f64", gradient: false };
  return {
    get pfsa() {
      return watch.whole().pfsa;
    },
    push(row) {
      const { data, shape } = toDense(row, "The frame");
      if (data.length !== layout.width) {
        const message = `The frame has shape ${showShape(shape)}. Push one row of the vocabulary's ${layout.width} columns.`;
        throw new TempogradError("bad-shape", message);
      }
      rows.set(data);
      checkRows(request);
      return watch.push(rows);
    },
    states: () => watch.whole().filter.distribution.slice(),
    reset: () => watch.reset(),
  };
}
