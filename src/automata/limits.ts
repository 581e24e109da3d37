import { TempogradError } from "../errors.ts";
import { checkInteger, checkKeys } from "../options.ts";

export interface Limits {
  /** Characters of a formula's text, or operators and names of a built formula. */
  readonly size: number;
  /** Operators and parentheses inside one another. */
  readonly nesting: number;
  /** States, before minimising. */
  readonly states: number;
  readonly edges: number;
  /** Steps on decision diagrams in one stage of compiling, which bounds its time and memory. */
  readonly work: number;
}

export interface LimitOptions {
  /** Limits to change from their defaults. */
  readonly limits?: Partial<Limits>;
}

export const DEFAULT_LIMITS: Limits = {
  size: 1_000_000,
  nesting: 10_000,
  states: 1_000_000,
  edges: 2_000_000,
  work: 12_000_000,
};

const EXCESS: Record<keyof Limits, string> = {
  size: "The formula is longer than # characters or operators",
  nesting: "The formula is nested more than # deep",
  states: "The automaton grew past # states",
  edges: "The automaton grew past # edges",
  work: "The automaton's decision diagrams grew past # steps of work",
};

export function resolveLimits(caller: string, options: LimitOptions = {}): Limits {
  checkKeys(caller, options, ["limits"]);
  if (options.limits === undefined) return DEFAULT_LIMITS;
  checkKeys("limits", options.limits, Object.keys(DEFAULT_LIMITS));
  const limits = { ...DEFAULT_LIMITS };
  for (const [name, value] of Object.entries(options.limits)) {
    if (value !== undefined) limits[name as keyof Limits] = checkInteger(`limits.${name}`, value);
  }
  return limits;
}

/** Thrown when an attempt has used its allowance. It is no Error, since a stack trace would cost more than the attempt. */
const GIVE_UP = Symbol("give up");

/** Holds one stage of compiling to the limits. */
export class Budget {
  readonly #limits: Limits;
  readonly #advice: () => string;
  #work = 0;
  /** The work at which the present attempt gives up, and that at which `#alarm` is called. */
  #end = Infinity;
  #alarmAt = Infinity;
  #alarm: (() => void) | undefined;
  /** The least of those and the limit. */
  #most: number;

  /** `advice` says what makes this automaton large, and what would shrink it. */
  constructor(limits: Limits, advice: () => string = () => "Split it into smaller ones.") {
    this.#limits = limits;
    this.#advice = advice;
    this.#most = limits.work;
  }

  check(name: keyof Limits, amount: number): void {
    if (amount <= this.#limits[name]) return;
    const excess = EXCESS[name].replace("#", this.#limits[name].toLocaleString("en"));
    const remedy = `Or raise the limit: compile(formula, vocabulary, { limits: { ${name}: … } }).`;
    throw new TempogradError("limit", `${excess}. ${this.#advice()} ${remedy}`);
  }

  /** Begins another stage. */
  renew(): void {
    this.#work = 0;
  }

  /** It can throw, so call it only where what has been built so far is consistent. */
  spend(work: number): void {
    this.#work += work;
    if (this.#work > this.#most) this.#interrupt();
  }

  #interrupt(): void {
    this.check("work", this.#work);
    if (this.#work > this.#end) throw GIVE_UP;
    const alarm = this.#alarm;
    this.setAlarm(Infinity);
    alarm?.();
  }

  /** Calls `alarm` once, from within `spend`, when the work passes `at`. */
  setAlarm(at: number, alarm?: () => void): void {
    this.#alarmAt = at;
    this.#alarm = alarm;
    this.#endAt(this.#end);
  }

  #endAt(end: number): void {
    this.#end = end;
    this.#most = Math.min(this.#limits.work, end, this.#alarmAt);
  }

  /** Runs `action`, but gives up with undefined once it has spent `allowance`. */
  attempt<T>(allowance: number, action: () => T): T | undefined {
    const outer = this.#end;
    this.#endAt(this.#work + allowance);
    try {
      return action();
    } catch (error) {
      if (error === GIVE_UP) return undefined;
      throw error;
    } finally {
      this.#endAt(outer);
    }
  }

  /** An attempt whose work is returned, and not charged. No alarm may be set. */
  aside(allowance: number, action: () => void): number {
    const before = this.#work;
    this.#work = 0;
    try {
      this.attempt(allowance, action);
      return this.#work;
    } finally {
      this.#work = before;
    }
  }

  get spent(): number {
    return this.#work;
  }

  /** The work that this stage may still spend. */
  get left(): number {
    return this.#limits.work - this.#work;
  }
}

export function isPastLimit(error: unknown): error is TempogradError {
  return error instanceof TempogradError && error.code === "limit";
}
