/** Times with units, and the rate that turns them into steps. */
import { type LimitOptions, type Limits, resolveLimits } from "../automata/limits.ts";
import { TempogradError } from "../errors.ts";
import { checkKeys, checkNumber } from "../options.ts";
import { type Details, type Duration, Formula, TIMED } from "./formula.ts";

export interface CompileOptions extends LimitOptions {
  /** Steps a second, for a formula that has times with units. */
  readonly rate?: number;
}

const SECONDS: Record<string, number> = { ms: 0.001, s: 1, min: 60, h: 3600 };
/** A regular expression's source, for a time or a number of steps. */
export const DURATION = "(?:\\d+(?:\\.\\d+)?|\\.\\d+)\\s*(?:ms|s|min|h)|\\d+(?:\\s*steps?)?";
const WHOLE_DURATION = new RegExp(`^(?:${DURATION})$`);

/** Steps as a number, or a time without its spaces. Undefined if the text is neither, or too large. */
export function readDuration(text: string): Duration | undefined {
  if (!WHOLE_DURATION.test(text) || Number.parseFloat(text) > Number.MAX_SAFE_INTEGER) return undefined;
  return /\d$|step/.test(text) ? Number.parseFloat(text) : text.replace(/\s/g, "");
}

function secondsOf(time: string): number {
  return Number.parseFloat(time) * SECONDS[time.replace(/[\d.]/g, "")];
}

/** Whether the ends of a range are in the wrong order, as far as can be told without a rate. */
export function isReversed(from: Duration, to: Duration): boolean {
  if (typeof from === "string") return typeof to === "string" && secondsOf(from) > secondsOf(to) * (1 + 1e-12);
  return typeof to === "number" && from > to;
}

export function boundsOf(from: Duration, to: Duration): Details {
  return typeof from === "number" && typeof to === "number" ? { bounds: [from, to] } : { times: [from, to] };
}

export function checkRate(rate: unknown): number | undefined {
  return rate === undefined ? rate : checkNumber("rate", rate, "a positive number of steps a second", (x) => x > 0);
}

export function readCompileOptions(caller: string, options: CompileOptions = {}): { limits: Limits; rate?: number } {
  checkKeys(caller, options, ["limits", "rate"]);
  return { limits: resolveLimits(caller, { limits: options.limits }), rate: checkRate(options.rate) };
}

function stepsOf(duration: Duration, isLength: boolean, rate: number | undefined): number {
  if (typeof duration === "number") return duration;
  if (rate === undefined) {
    const advice = "Give the option rate, in steps a second, or write a number of steps.";
    throw new TempogradError("bad-option", `The formula has the time ${duration}, but there is no rate. ${advice}`);
  }
  // The factor keeps an exact half from being rounded down by the error of a decimal fraction.
  const exact = secondsOf(duration) * rate * (1 + 4 * Number.EPSILON);
  if (exact > Number.MAX_SAFE_INTEGER)
    throw new TempogradError("limit", `${duration} is too many steps at the rate ${rate}.`);
  // A run that takes any time is there, however briefly.
  return Math.max(Math.round(exact), Number(isLength && exact > 0));
}

/** The formula with each time rounded to the nearest number of steps. */
export function inSteps(formula: Formula, rate: number | undefined): Formula {
  if (!(formula.features & TIMED)) return formula;
  return formula.fold((part, operands) => {
    const { op, times, counted } = part;
    if (!times) return part.features & TIMED ? new Formula(op, operands, part) : part;
    const [from, to] = times.map((time) => stepsOf(time, op === "lasting", rate));
    if (from <= to) return new Formula(op, operands, { bounds: [from, to], counted });
    const message = `At the rate ${rate}, the bounds [${times.join("..")}] are [${from}..${to}] in steps.`;
    throw new TempogradError("bad-value", `${message} The lower bound comes first.`);
  });
}
