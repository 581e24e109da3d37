import { TempogradError } from "./errors.ts";
import { show, suggest } from "./text.ts";

/** `name` is an option's own name, or words that describe a value. */
function badValue(name: string, complaint: string): TempogradError {
  return new TempogradError("bad-option", `${name} ${complaint}`, { option: /^[a-z]\w*$/.exec(name)?.[0] });
}

/** Refuses anything but an object of known options, since a misspelt one would be ignored in silence. */
export function checkKeys(caller: string, options: unknown, known: readonly string[]): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new TempogradError("bad-option", `${caller} takes an object of options, not ${show(options)}.`);
  }
  for (const key in options) {
    if (!known.includes(key)) {
      throw new TempogradError("bad-option", `${caller} has no option ${show(key)}. ${suggest(key, known)}`, {
        option: key,
      });
    }
  }
}

export function checkInteger(name: string, value: unknown, least = 1, most = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && (value as number) >= least && (value as number) <= most) return value as number;
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  throw badValue(name, `must be a whole number ${range}, not ${show(value)}.`);
}

/** `wanted` completes the sentence "… must be", for the numbers that `accepts` lets through. */
export function checkNumber(name: string, value: unknown, wanted: string, accepts: (x: number) => boolean): number {
  if (typeof value === "number" && Number.isFinite(value) && accepts(value)) return value;
  throw badValue(name, `must be ${wanted}, not ${show(value)}.`);
}

export function checkChoice<T extends string>(name: string, value: unknown, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw badValue(name, `cannot be ${show(value)}. ${suggest(String(value), choices)}`);
}
