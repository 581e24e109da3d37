import { resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { checkChoice, checkInteger, checkKeys, checkNumber } from "../options.ts";
import { show } from "../text.ts";
import type { Target } from "./excerpt.ts";
import type { FormatOptions } from "./formats.ts";
import { DATE_ORDERS, TIME_UNITS } from "./stamps.ts";

export interface ReadOptions extends FormatOptions, Target {
  /** The rows a second that the files have, in place of what their times or headers say. */
  readonly fileRate?: number;
  /** The recording for a manifest's rows that name none. Default: the one beside it that shares its name. */
  readonly data?: string;
  /** Labels are checked against it as they are read, and it settles overlapping intervals. It also gives `names`. */
  readonly vocabulary?: Vocabulary;
  /** From labels as files write them to names, such as { 0: "rest", 1: "walk" }. An empty name means unknown. */
  readonly labelMap?: Readonly<Record<string, string>>;
  /** The name for the rows that no interval covers, and for the pauses in a transcript. */
  readonly background?: string;
  /** The tiers, or in BORIS the subjects, to read where an annotation has several. */
  readonly tier?: readonly string[];
}

type Check = (name: string, value: unknown) => unknown;

function must(wanted: string, accepts: (value: unknown) => boolean): Check {
  return (option, value) => {
    if (!accepts(value))
      throw new TempogradError("bad-option", `${option} must be ${wanted}, not ${show(value)}.`, { option });
  };
}

const isText = (value: unknown): boolean => typeof value === "string";
const text = must("text", isText);
const texts = must("an array of names", (value) => Array.isArray(value) && value.every(isText));
const flag = must("true or false", (value) => typeof value === "boolean");
const rate: Check = (name, value) => checkNumber(name, value, "a positive number of rows a second", (x) => x > 0);
const oneOf =
  (choices: readonly string[]): Check =>
  (name, value) =>
    checkChoice(name, value, choices);

const CHECKS: Record<Exclude<keyof ReadOptions, "rateAdvice">, Check> = {
  header: flag,
  delimiter: must("one character", (value) => isText(value) && /^[^"\n\r]$/.test(value as string)),
  decimal: oneOf([".", ","]),
  encoding: text,
  skip: (name, value) => checkInteger(name, value, 0),
  time: must("a column's name or null", (value) => value === null || isText(value)),
  timeUnit: oneOf(Object.keys(TIME_UNITS)),
  dateOrder: oneOf(DATE_ORDERS),
  features: texts,
  ignore: texts,
  names: texts,
  trajectory: text,
  pivot: text,
  labels: text,
  missing: oneOf(["refuse", "interpolate"]),
  resize: must("[width, height]", (value) => Array.isArray(value) && value.length === 2),
  gray: flag,
  array: text,
  transpose: flag,
  rate,
  fileRate: rate,
  resampling: oneOf(["filter", "nearest"]),
  channels: checkInteger,
  data: text,
  vocabulary: (_, value) => resolveVocabulary(value as Vocabulary),
  labelMap: must(
    "an object of names",
    (value) => Object(value) === value && Object.values(value as object).every(isText),
  ),
  background: text,
  tier: texts,
};

export function checkReadOptions(options: ReadOptions): ReadOptions {
  checkKeys("A reader", options, Object.keys(CHECKS));
  for (const [name, value] of Object.entries(options))
    if (value !== undefined) CHECKS[name as keyof typeof CHECKS](name, value);
  const { names, vocabulary } = options;
  return { ...options, names: names ?? (vocabulary && resolveVocabulary(vocabulary).names) };
}
