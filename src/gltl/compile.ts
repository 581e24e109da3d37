import { Alphabet } from "../automata/alphabet.ts";
import { type Automaton, footprint } from "../automata/automaton.ts";
import { Budget, DEFAULT_LIMITS, type Limits } from "../automata/limits.ts";
import { Pfsa, type PfsaEdge, type Source } from "../automata/pfsa.ts";
import { reusingScratch } from "../automata/scratch.ts";
import { independent, type ResolvedVocabulary, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { Cache } from "../cache.ts";
import { automatonOf, owedByStates } from "./compose.ts";
import { describeEdges, labelStates } from "./describe.ts";
import { type CompileOptions, checkRate, readCompileOptions } from "./durations.ts";
import { AUTOMATON, Formula, namesOf, TIMED } from "./formula.ts";
import { explainGrowth } from "./growth.ts";
import { formulaOf, readFormula, vocabularyOfOperands } from "./read.ts";

/** A formula's text, a built formula, or an automaton. */
export type Subject = string | Formula | Pfsa;

/** A cached value, and roughly the bytes that it and its key hold. */
interface Entry<Value> {
  readonly value: Value;
  readonly bytes: number;
}

const CACHE_BYTES = 1 << 26;
/** Roughly what each operator or name of a formula holds. */
const BYTES_PER_PART = 128;
const bytesOf = ({ bytes }: Entry<unknown>): number => bytes;

/** By the formula's shape, so that formulas equal up to renaming compile once. */
const automata = new Cache<string, Entry<Automaton>>(CACHE_BYTES, bytesOf);
/** A text's PFSA under the first vocabulary that it met. This spares most calls from building a longer key. */
const byText = new Cache<string, Entry<Pfsa>>(CACHE_BYTES, bytesOf);
const byTextAndVocabulary = new Cache<string, Entry<Pfsa>>(CACHE_BYTES, bytesOf);
/** The PFSA that a built formula or an automaton gave last. */
const byObject = new WeakMap<Formula | Pfsa, Pfsa>();

/** Equal for formulas that differ only in their names. */
function shapeOf(formula: Formula, alphabet: Alphabet): string {
  const numbers = new Map<string, number>();
  let shape = "";
  formula.fold<void>(({ op, operands, name, expiry, bounds, counted = "" }) => {
    if (op === "name" && !numbers.has(name)) numbers.set(name, numbers.size);
    shape += op === "name" ? `${numbers.get(name)} ` : `${op}${operands.length}_${bounds ?? expiry}${counted} `;
  });
  return `${shape};${alphabet.shape}`;
}

/** A formula with everything that compiling it needs. */
export class FormulaSource implements Source {
  /** With its times in steps. */
  readonly formula: Formula;
  /** The rate that turned its times into steps, if it had any. */
  readonly rate: number | undefined;
  readonly declared: boolean;
  readonly alphabet: Alphabet;
  readonly #limits: Limits;

  constructor(subject: string | Formula, given: ResolvedVocabulary | undefined, limits: Limits, rate?: number) {
    const written = formulaOf(subject, given, limits);
    const vocabulary = given ?? vocabularyOfOperands(written);
    const formula = readFormula(written, vocabulary, limits, rate);
    const names = namesOf(formula);
    this.formula = formula;
    this.rate = written.features & TIMED ? rate : undefined;
    this.declared = vocabulary !== undefined;
    this.alphabet = new Alphabet(vocabulary ?? independent(names), names);
    this.#limits = limits;
  }

  compile(): Pfsa {
    const { formula, alphabet } = this;
    if (this.#limits !== DEFAULT_LIMITS || formula.features & AUTOMATON) return new Pfsa(this.#build(), alphabet, this);
    const shape = shapeOf(formula, alphabet);
    const { value } = automata.get(shape, () => {
      const automaton = this.#build();
      return { value: automaton, bytes: footprint(automaton) + shape.length };
    });
    return new Pfsa(value, alphabet, this);
  }

  text(): string {
    return String(this.formula);
  }

  /** Compiles again, since keeping every formula's diagrams for labels that few callers read would fill the cache. */
  labels(pfsa: Pfsa): string[] {
    return labelStates(pfsa, this.formula, owedByStates(this.formula, this.alphabet, this.budget()));
  }

  edges(pfsa: Pfsa): PfsaEdge[] {
    return describeEdges(pfsa);
  }

  budget(): Budget {
    return new Budget(this.#limits, () => explainGrowth(this.formula, this.alphabet));
  }

  over(vocabulary: ResolvedVocabulary): Pfsa {
    return new FormulaSource(this.formula, vocabulary, this.#limits).compile();
  }

  #build(): Automaton {
    return reusingScratch(() => {
      const automaton = automatonOf(this.formula, this.alphabet, this.budget());
      automaton.diagrams.seal();
      Object.freeze(automaton.accepting);
      return automaton;
    });
  }
}

function compileAfresh(
  subject: Subject,
  vocabulary: ResolvedVocabulary | undefined,
  limits: Limits,
  rate?: number,
): Pfsa {
  if (subject instanceof Pfsa) return vocabulary ? subject.source.over(vocabulary) : subject;
  return new FormulaSource(subject, vocabulary, limits, rate).compile();
}

function isOver(pfsa: Pfsa, vocabulary: ResolvedVocabulary | undefined): boolean {
  return pfsa.source.declared ? pfsa.vocabulary.key === vocabulary?.key : vocabulary === undefined;
}

/** Whether a formula's automaton serves for this vocabulary and rate. */
function serves(pfsa: Pfsa, vocabulary: ResolvedVocabulary | undefined, rate: number | undefined): boolean {
  return isOver(pfsa, vocabulary) && ((pfsa.source as FormulaSource).rate ?? rate) === rate;
}

/** `compile` under the default limits, from the cache where it can be. */
export function compileCached(subject: Subject, vocabulary: ResolvedVocabulary | undefined, rate?: number): Pfsa {
  checkRate(rate);
  if (typeof subject === "string") {
    const build = (): Entry<Pfsa> => {
      const value = compileAfresh(subject, vocabulary, DEFAULT_LIMITS, rate);
      const own = 2 * subject.length + BYTES_PER_PART * (value.source as FormulaSource).formula.size;
      return { value, bytes: own + footprint(value.automaton) + 4 * value.vocabulary.layout.width };
    };
    const first = byText.get(subject, build).value;
    if (serves(first, vocabulary, rate)) return first;
    return byTextAndVocabulary.get(`${vocabulary?.id}:${rate}:${subject}`, build).value;
  }
  if (subject instanceof Pfsa && isOver(subject, vocabulary)) return subject;
  if (!vocabulary && subject instanceof Formula) vocabulary = vocabularyOfOperands(subject);
  const known = byObject.get(subject);
  if (known && (subject instanceof Pfsa ? isOver(known, vocabulary) : serves(known, vocabulary, rate))) return known;
  const pfsa = compileAfresh(subject, vocabulary, DEFAULT_LIMITS, rate);
  byObject.set(subject, pfsa);
  return pfsa;
}

/**
 * The smallest PFSA of a formula. Without a vocabulary, the formula's names are independent.
 * An automaton is made again for the vocabulary, under the limits that it was first made with.
 */
export function compile(
  formula: Subject,
  vocabulary?: Vocabulary | ResolvedVocabulary,
  options?: CompileOptions,
): Pfsa {
  const resolved = vocabulary === undefined ? undefined : resolveVocabulary(vocabulary);
  const { limits, rate } = readCompileOptions("compile", options);
  if (limits === DEFAULT_LIMITS) return compileCached(formula, resolved, rate);
  return compileAfresh(formula, resolved, limits, rate);
}
