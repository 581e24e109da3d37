import { Alphabet } from "../automata/alphabet.ts";
import { type Automaton, footprint } from "../automata/automaton.ts";
import type { Diagram } from "../automata/diagrams.ts";
import { Budget, DEFAULT_LIMITS, type LimitOptions, type Limits, resolveLimits } from "../automata/limits.ts";
import { minimise } from "../automata/minimise.ts";
import { Pfsa, type PfsaEdge, type Source } from "../automata/pfsa.ts";
import { independent, type ResolvedVocabulary, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { Cache } from "../cache.ts";
import { TempogradError } from "../errors.ts";
import { show } from "../text.ts";
import { describeEdges, labelStates } from "./describe.ts";
import { Formula } from "./formula.ts";
import { explainGrowth } from "./growth.ts";
import { parseWithin } from "./parse.ts";
import { Progression } from "./progression.ts";
import { translate } from "./translate.ts";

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

/** A formula with everything that compiling it needs. */
export class FormulaSource implements Source {
  readonly formula: Formula;
  readonly declared: boolean;
  readonly alphabet: Alphabet;
  /** Equal for formulas that differ only in their names. */
  readonly shape: string;
  readonly #limits: Limits;
  readonly #clockCount: number;

  constructor(formula: Formula, vocabulary: ResolvedVocabulary | undefined, limits: Limits) {
    const budget = new Budget(limits);
    budget.check("size", formula.size);
    budget.check("nesting", formula.depth);
    const numbers = new Map<string, number>();
    let shape = "";
    let clockCount = 0;
    formula.fold<void>(({ op, operands, name, expiry, bounds }) => {
      if (op === "name" && !numbers.has(name)) numbers.set(name, numbers.size);
      if (expiry > 0) clockCount++;
      shape += op === "name" ? `${numbers.get(name)} ` : `${op}${operands.length}_${bounds ?? expiry} `;
    });
    const names = [...numbers.keys()];
    const own = vocabulary ?? independent(names);
    this.formula = formula;
    this.declared = vocabulary !== undefined;
    this.alphabet = new Alphabet(own, names);
    this.shape = `${shape};${this.alphabet.shape}`;
    this.#limits = limits;
    this.#clockCount = clockCount;
  }

  compile(): Pfsa {
    const build = (): Entry<Automaton> => {
      const { automaton } = this.#build();
      return { value: automaton, bytes: footprint(automaton) + this.shape.length };
    };
    const { value } = this.#limits === DEFAULT_LIMITS ? automata.get(this.shape, build) : build();
    return new Pfsa(value, this.alphabet, this);
  }

  text(): string {
    return String(this.formula);
  }

  /** Compiles again, since keeping every formula's diagrams for labels that few callers read would fill the cache. */
  labels(pfsa: Pfsa): string[] {
    const { progression, owed } = this.#build();
    progression.diagrams.budget.renew();
    return labelStates(pfsa, this.formula, progression, owed);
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

  #build(): { automaton: Automaton; progression: Progression; owed: Diagram[] } {
    const budget = this.budget();
    const progression = new Progression(this.alphabet, this.#clockCount, budget);
    const explored = progression.explore(translate(this.formula, progression));
    const { automaton, origins } = minimise(explored.automaton, budget);
    return { automaton, progression, owed: origins.map((origin) => explored.owed[origin]) };
  }
}

function compileAfresh(subject: Subject, vocabulary: ResolvedVocabulary | undefined, limits: Limits): Pfsa {
  if (subject instanceof Pfsa) return vocabulary ? subject.source.over(vocabulary) : subject;
  const formula = typeof subject === "string" ? parseWithin(subject, vocabulary, limits) : subject;
  if (formula instanceof Formula) return new FormulaSource(formula, vocabulary, limits).compile();
  const message = `Expected a formula such as "F(a & F b)", a built formula or an automaton, not ${show(subject)}.`;
  throw new TempogradError("bad-claim", message);
}

function isOver(pfsa: Pfsa, vocabulary: ResolvedVocabulary | undefined): boolean {
  return pfsa.source.declared ? pfsa.vocabulary.key === vocabulary?.key : vocabulary === undefined;
}

/** `compile` under the default limits, from the cache where it can be. */
export function compileCached(subject: Subject, vocabulary: ResolvedVocabulary | undefined): Pfsa {
  if (typeof subject === "string") {
    const build = (): Entry<Pfsa> => {
      const value = compileAfresh(subject, vocabulary, DEFAULT_LIMITS);
      const own = 2 * subject.length + BYTES_PER_PART * (value.source as FormulaSource).formula.size;
      return { value, bytes: own + footprint(value.automaton) + 4 * value.vocabulary.layout.width };
    };
    const first = byText.get(subject, build).value;
    return isOver(first, vocabulary) ? first : byTextAndVocabulary.get(`${vocabulary?.id}:${subject}`, build).value;
  }
  if (subject instanceof Pfsa && isOver(subject, vocabulary)) return subject;
  const known = byObject.get(subject);
  if (known && isOver(known, vocabulary)) return known;
  const pfsa = compileAfresh(subject, vocabulary, DEFAULT_LIMITS);
  byObject.set(subject, pfsa);
  return pfsa;
}

/**
 * The smallest PFSA of a formula. Without a vocabulary, the formula's names are independent.
 * An automaton is made again for the vocabulary, under the limits that it was first made with.
 */
export function compile(formula: Subject, vocabulary?: Vocabulary | ResolvedVocabulary, options?: LimitOptions): Pfsa {
  const resolved = vocabulary === undefined ? undefined : resolveVocabulary(vocabulary);
  const limits = resolveLimits("compile", options);
  return limits === DEFAULT_LIMITS ? compileCached(formula, resolved) : compileAfresh(formula, resolved, limits);
}
