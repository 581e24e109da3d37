import { Alphabet } from "../automata/alphabet.ts";
import { assemble } from "../automata/assemble.ts";
import { type Diagram, Diagrams } from "../automata/diagrams.ts";
import type { Edge } from "../automata/edges.ts";
import { Budget, type LimitOptions, type Limits, resolveLimits } from "../automata/limits.ts";
import { PFSA_FORMAT, PFSA_VERSION, Pfsa, type PfsaJson } from "../automata/pfsa.ts";
import { independent, type ResolvedVocabulary, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError, within } from "../errors.ts";
import { checkKeys } from "../options.ts";
import { printable, show, suggest } from "../text.ts";
import { describeEdges } from "./describe.ts";
import { Formula, namesOf } from "./formula.ts";
import { parseWithin } from "./parse.ts";
import { propositional } from "./translate.ts";

/** A state's name or its index. */
export type StateName = string | number;

export interface EdgeDefinition<State extends StateName = StateName> {
  readonly from: State;
  readonly to: State;
  /** A formula without temporal operators. Default: every symbol. */
  readonly guard?: string | Formula;
  /** Default: 1. */
  readonly weight?: number;
}

/** The 5-tuple ⟨Ω, Σ, Δ, ω₀, ω_F⟩. */
export interface PfsaDefinition {
  /** Ω: the states' names, or how many there are. */
  readonly states: readonly string[] | number;
  /** Σ. Default: the guards' names, independent. */
  readonly vocabulary?: Vocabulary;
  /** Δ: edges, or a function of two states' indices and a symbol, which is then called for every one. */
  readonly edges: readonly EdgeDefinition[] | ((from: number, symbol: string[], to: number) => number);
  readonly start: StateName;
  readonly accepting: readonly StateName[] | StateName;
}

/** A definition that has been checked, all but its guards and rows. */
interface Parts {
  readonly labels: readonly string[];
  readonly edges: readonly Required<EdgeDefinition<number>>[];
  readonly start: number;
  readonly accepting: readonly boolean[];
  readonly formula: string | undefined;
  readonly limits: Limits;
}

const KEYS = ["states", "vocabulary", "edges", "start", "accepting"];

function refuse(message: string): never {
  throw new TempogradError("bad-automaton", message);
}

function readLabels(states: unknown, budget: Budget): string[] {
  const count = Array.isArray(states) ? states.length : (states as number);
  if (Number.isInteger(count) && count > 0) {
    budget.check("states", count);
    const labels = Array.from({ length: count }, (_, i) => (Array.isArray(states) ? states[i] : String(i)));
    if (labels.every((label) => typeof label === "string")) return labels;
  }
  return refuse(`states must be a count or an array of strings, with at least one state; not ${show(states)}.`);
}

/** Finds states by name or index. Compiled states can share a label, so only looking such a name up is refused. */
function stateFinder(labels: readonly string[]): (state: unknown, role: string) => number {
  const indices = new Map<unknown, number>();
  for (const [index, label] of labels.entries()) indices.set(label, indices.has(label) ? -1 : index).set(index, index);
  return (state, role) => {
    const index = indices.get(state);
    if (index !== undefined && index >= 0) return index;
    if (index === -1) refuse(`${role} is ${show(state)}, which names several states. Give its index.`);
    const advice =
      typeof state === "string" ? suggest(state, labels) : `Give a name or an index below ${labels.length}.`;
    return refuse(`${role} is ${show(state)}, which is not a state. ${advice}`);
  };
}

function tabulate(
  transition: (from: number, symbol: string[], to: number) => number,
  stateCount: number,
  vocabulary: ResolvedVocabulary | undefined,
  budget: Budget,
): EdgeDefinition[] {
  if (!vocabulary) refuse("When edges is a function, give a vocabulary, whose symbols it is called with.");
  budget.check("edges", vocabulary.symbolCount * stateCount);
  budget.check("work", vocabulary.symbolCount * (stateCount ** 2 + vocabulary.names.length));
  const edges: EdgeDefinition[] = [];
  for (const symbol of vocabulary.symbols()) {
    const literals = vocabulary.propositions.flatMap(({ name, kind }) => {
      const atom = new Formula("name", [], { name: name.normalize() });
      return symbol.includes(name) ? [atom] : kind === "exclusive" ? [] : [new Formula("not", [atom])];
    });
    const guard = new Formula("and", literals);
    for (let from = 0; from < stateCount; from++) {
      for (let to = 0; to < stateCount; to++) {
        const weight = transition(from, [...symbol], to) ?? Number.NaN;
        if (weight !== 0) budget.check("edges", edges.push({ from, to, guard, weight }));
      }
    }
  }
  return edges;
}

function build(parts: Parts, vocabulary: ResolvedVocabulary | undefined): Pfsa {
  const { labels, edges, start, accepting, limits } = parts;
  const budget = new Budget(limits);
  const formulas = new Map<string | Formula, Formula>();
  const names = new Set<string>();
  edges.forEach(({ guard }, i) => {
    if (formulas.has(guard)) return;
    const formula = within(`edges[${i}].guard`, () =>
      typeof guard === "string" ? parseWithin(guard, vocabulary, limits) : guard,
    );
    budget.spend(formula.size);
    formulas.set(guard, formula);
    for (const name of namesOf(formula)) names.add(name);
  });
  const alphabet = new Alphabet(vocabulary ?? independent([...names]), [...names]);
  const guards = new Diagrams(alphabet.familyEnds, budget);
  const diagramOf = new Map<string | Formula, Diagram>();
  for (const [guard, formula] of formulas) {
    const diagram = formula.fold<Diagram>(({ op, name }, operands) => {
      const part = op === "name" ? alphabet.diagramOf(name, guards) : propositional(guards, op, operands);
      return part ?? refuse(`The guard ${show(String(formula))} has a temporal operator, but a guard reads one step.`);
    });
    diagramOf.set(guard, diagram);
  }
  const rows: Edge[][] = labels.map(() => []);
  for (const { from, to, guard, weight } of edges) {
    if (weight > 0) rows[from].push({ to, weight, guard: diagramOf.get(guard) as Diagram });
  }
  return new Pfsa({ start, accepting, ...assemble(alphabet, guards, rows, labels) }, alphabet, {
    declared: vocabulary !== undefined,
    text: () => parts.formula,
    labels: () => labels,
    edges: describeEdges,
    budget: () => new Budget(limits),
    over: (other) => build(parts, other),
  });
}

function define(definition: PfsaDefinition, limits: Limits, saved?: PfsaJson): Pfsa {
  const budget = new Budget(limits);
  const labels = readLabels(definition.states, budget);
  const find = stateFinder(labels);
  const vocabulary = definition.vocabulary === undefined ? undefined : resolveVocabulary(definition.vocabulary);
  const start = find(definition.start, "start");
  const accepting = labels.map(() => false);
  for (const state of [definition.accepting].flat()) accepting[find(state, "An accepting state")] = true;

  const given = definition.edges;
  const listed = typeof given === "function" ? tabulate(given, labels.length, vocabulary, budget) : given;
  if (!Array.isArray(listed)) refuse(`edges must be an array of { from, to, guard, weight }, not ${show(listed)}.`);
  budget.check("edges", listed.length);
  const always = new Formula("true");
  const edges = Array.from(listed, (edge: EdgeDefinition, i) => {
    checkKeys(`edges[${i}]`, edge, ["from", "to", "guard", "weight"]);
    const { weight = 1 } = edge;
    // Saving puts a proposition named "true" in quotes, so there the bare word is never ambiguous.
    const guard = edge.guard === undefined || (saved && edge.guard === "true") ? always : edge.guard;
    const from = find(edge.from, `edges[${i}].from`);
    const to = find(edge.to, `edges[${i}].to`);
    if (typeof weight !== "number" || !(weight >= 0 && weight <= 1)) {
      refuse(
        `The weight from state ${show(labels[from])} to ${show(labels[to])} must be from 0 to 1, not ${show(weight)}.`,
      );
    }
    if (typeof guard !== "string" && !(guard instanceof Formula)) {
      refuse(`edges[${i}].guard must be a formula, such as "a & !b"; not ${show(guard)}.`);
    }
    return { from, to, guard, weight };
  });
  const formula = typeof saved?.formula === "string" ? saved.formula : undefined;
  return build({ labels, edges, start, accepting: Object.freeze(accepting), formula, limits }, vocabulary);
}

/** A PFSA with exactly the given states. Every row must sum to 1 on every symbol. */
export function definePfsa(definition: PfsaDefinition, options?: LimitOptions): Pfsa {
  checkKeys("definePfsa", definition, KEYS);
  return define(definition, resolveLimits("definePfsa", options));
}

/** Reads what `JSON.stringify(pfsa)` wrote: the text, or the object that it parses to. */
export function loadPfsa(json: string | PfsaJson, options?: LimitOptions): Pfsa {
  const limits = resolveLimits("loadPfsa", options);
  let saved: PfsaJson | null;
  try {
    // Trimming drops a byte-order mark.
    saved = typeof json === "string" ? JSON.parse(json.trim()) : json;
  } catch (cause) {
    const message = `The automaton is not valid JSON: ${printable((cause as Error).message)}`;
    throw new TempogradError("bad-file", message, { cause });
  }
  if (saved?.format !== PFSA_FORMAT) {
    const advice = "Pass the text that JSON.stringify(pfsa) wrote, or use definePfsa.";
    throw new TempogradError(
      "bad-file",
      `This is not a saved automaton: it lacks "format": "${PFSA_FORMAT}". ${advice}`,
    );
  }
  if (saved.version !== PFSA_VERSION) {
    const message = `The automaton's version must be the number ${PFSA_VERSION}, not ${show(saved.version)}.`;
    throw new TempogradError("bad-file", `${message} If a later release saved it, upgrade tempograd.`);
  }
  checkKeys("A saved automaton", saved, [...KEYS, "format", "version", "formula"]);
  return define(saved, limits, saved);
}
