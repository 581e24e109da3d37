import { Cache } from "../cache.ts";
import { TempogradError } from "../errors.ts";
import type { RowLayout, Variable } from "../kernels/program.ts";
import { show, suggest } from "../text.ts";

export type Group =
  | { readonly independent: readonly string[] }
  | { readonly exclusive: readonly string[] }
  | { readonly joint: readonly string[] };
/** Groups of propositions, independent of each other given a frame. A row holds their columns in order. */
export type Vocabulary = Group | readonly Group[];

const KINDS = ["independent", "exclusive", "joint"] as const;
export type GroupKind = (typeof KINDS)[number];

/** A set of one variable's values. */
export interface Proposition {
  readonly name: string;
  /** Its place in `names`. */
  readonly index: number;
  readonly kind: GroupKind;
  /** An index into `layout.variables`. */
  readonly variable: number;
  /** The value at which it holds or, in a joint group, the bit that those values have set. See `holds`. */
  readonly value: number;
}

const MOST_JOINT_NAMES = 16;
const EXAMPLE = '{ exclusive: ["cat", "dog", "other"] }';
let vocabularyCount = 0;

export function holds(proposition: Proposition, value: number): boolean {
  return proposition.kind === "joint" ? (value & proposition.value) !== 0 : value === proposition.value;
}

function refuse(message: string): never {
  throw new TempogradError("bad-vocabulary", message);
}

function readGroup(group: unknown): [GroupKind, string[]] {
  const keys = typeof group === "object" && group !== null ? Object.keys(group) : [];
  const kind = keys[0] as GroupKind;
  if (keys.length !== 1 || !KINDS.includes(kind)) {
    refuse(`A vocabulary group has one key, independent, exclusive or joint, as in ${EXAMPLE}; not ${show(group)}.`);
  }
  const names = (group as Record<GroupKind, unknown>)[kind];
  if (!Array.isArray(names) || names.length === 0) {
    refuse(`The vocabulary's ${kind} group must be an array of at least one name, as in ${EXAMPLE}.`);
  }
  for (const name of names) {
    if (typeof name !== "string" || name === "") refuse(`A name must be a non-empty string, not ${show(name)}.`);
  }
  if (kind === "joint" && names.length > MOST_JOINT_NAMES) {
    const message = `A joint group of ${names.length} names needs 2^${names.length} columns, and the limit is`;
    throw new TempogradError("limit", `${message} ${MOST_JOINT_NAMES} names. Use independent or exclusive.`);
  }
  return [kind, [...names]];
}

/** A checked vocabulary, as categorical variables. It is shared between callers, so never change it. */
export class ResolvedVocabulary {
  /** A copy of what the user gave. */
  readonly groups: readonly Group[];
  /** Shorter than `key`, and never the same for two objects. */
  readonly id: number = vocabularyCount++;
  readonly names: readonly string[];
  /** One for each name. */
  readonly propositions: readonly Proposition[];
  readonly layout: RowLayout;
  #key: string | undefined;
  readonly #byName = new Map<string, Proposition>();
  /** The first name of each exclusive group. */
  readonly #exclusive: readonly Proposition[];

  constructor(groups: readonly (readonly [GroupKind, readonly string[]])[]) {
    const variables: Variable[] = [];
    let width = 0;
    for (const [kind, names] of groups) {
      const size = kind === "joint" ? 2 ** names.length : names.length;
      names.forEach((name, i) => {
        const value = kind === "independent" ? 1 : kind === "exclusive" ? i : size >> (i + 1);
        const normal = name.normalize();
        if (this.#byName.has(normal)) refuse(`The vocabulary has ${show(name)} twice. Give each name once.`);
        this.#byName.set(normal, { name, index: this.#byName.size, kind, variable: variables.length, value });
        if (kind === "independent") variables.push({ column: width + i, size: 2, kind: "sigmoid" });
      });
      if (kind !== "independent") variables.push({ column: width, size, kind: "softmax" });
      width += size;
    }
    this.groups = Object.freeze(groups.map(([kind, names]) => ({ [kind]: Object.freeze(names) }) as Group));
    this.propositions = [...this.#byName.values()];
    this.names = Object.freeze(this.propositions.map(({ name }) => name));
    this.#exclusive = this.propositions.filter(({ kind, value }) => kind === "exclusive" && value === 0);
    this.layout = { width, variables };
  }

  /** Equal for equal vocabularies. */
  get key(): string {
    this.#key ??= JSON.stringify(this.groups.flatMap(Object.entries));
    return this.#key;
  }

  /** Names are compared in NFC. */
  find(name: string): Proposition | undefined {
    return this.#byName.get(name) ?? this.#byName.get(name.normalize());
  }

  /** As `find`, but an unknown name is refused, with the nearest known one. */
  get(name: string): Proposition {
    const proposition = this.find(name);
    if (proposition) return proposition;
    throw new TempogradError("unknown-name", `${show(name)} is not in the vocabulary. ${suggest(name, this.names)}`);
  }

  /** The names that hold when each variable has the given value. */
  namesOf(values: ArrayLike<number>): string[] {
    return this.propositions.filter((p) => holds(p, values[p.variable])).map(({ name }) => name);
  }

  get symbolCount(): number {
    return this.layout.variables.reduce((count, { size }) => count * size, 1);
  }

  /** Every symbol, as the names that hold in it. The last variable changes fastest. */
  *symbols(): Generator<string[]> {
    const { variables } = this.layout;
    const values = variables.map(() => 0);
    for (let left = this.symbolCount; left > 0; left--) {
      yield this.namesOf(values);
      for (let i = values.length - 1; i >= 0 && ++values[i] === variables[i].size; i--) values[i] = 0;
    }
  }

  /** Each variable's value in the symbol in which only `names` hold. A symbol that does not fit is refused. */
  valuesOf(names: Iterable<string>): Int32Array {
    const values = new Int32Array(this.layout.variables.length);
    const chosen: Proposition[] = [];
    for (const name of names) {
      const proposition = this.get(name);
      const { kind, variable, value } = proposition;
      const rival = chosen[variable];
      if (kind === "exclusive" && rival && rival !== proposition) {
        const message = `${show(rival.name)} and ${show(name)} are exclusive, so they cannot hold on one step.`;
        throw new TempogradError("bad-value", message);
      }
      chosen[variable] = proposition;
      values[variable] |= value;
    }
    const lacking = this.#exclusive.find(({ variable }) => !chosen[variable]);
    if (lacking) {
      const message = `One name of the exclusive group of ${show(lacking.name)} must hold on each step, and none does.`;
      throw new TempogradError("bad-value", `${message} For "none of them", give the group one more name.`);
    }
    return values;
  }
}

/** `valuesOf` for a caller's symbol. If the vocabulary was not `declared`, names that it lacks are ignored. */
export function valuesOfSymbol(
  vocabulary: ResolvedVocabulary,
  declared: boolean,
  names: readonly string[],
): Int32Array {
  const listed: unknown[] = Array.isArray(names) || names instanceof Set ? [...names] : [undefined];
  if (!listed.every((name) => typeof name === "string")) {
    const message = `A symbol is an array of the names that hold, as strings, such as ["a"] or []; not ${show(names)}.`;
    throw new TempogradError("bad-value", message);
  }
  return vocabulary.valuesOf(declared ? listed : listed.filter((name) => vocabulary.find(name)));
}

/** The vocabulary of a formula for which none was given. */
export function independent(names: readonly string[]): ResolvedVocabulary {
  return new ResolvedVocabulary(names.length > 0 ? [["independent", names]] : []);
}

const resolved = new Cache<string, ResolvedVocabulary>(1 << 22, ({ key }) => key.length + 256);

/** The vocabulary that was resolved last, since a loop of calls passes the same one each time. */
let latest: ResolvedVocabulary | undefined;

function isSame(given: Group, known: Group): boolean {
  let keys = 0;
  for (const kind in given) {
    const names: unknown = given[kind as keyof Group];
    const knownNames = (known as Record<string, readonly string[] | undefined>)[kind];
    if (!Array.isArray(names) || names.length !== knownNames?.length) return false;
    for (let i = 0; i < names.length; i++) if (names[i] !== knownNames[i]) return false;
    keys++;
  }
  return keys === 1;
}

/** Checks a vocabulary. Equal ones give the same object while it stays cached; a resolved one is returned as it is. */
export function resolveVocabulary(vocabulary: Vocabulary | ResolvedVocabulary): ResolvedVocabulary {
  if (vocabulary instanceof ResolvedVocabulary) return vocabulary;
  const given: readonly Group[] = Array.isArray(vocabulary) ? vocabulary : [vocabulary];
  if (latest?.groups.length === given.length && latest.groups.every((known, i) => isSame(given[i], known)))
    return latest;
  const groups = Array.from(given, readGroup);
  if (groups.length === 0) refuse(`A vocabulary needs at least one group, such as ${EXAMPLE}.`);
  latest = resolved.get(JSON.stringify(groups), () => new ResolvedVocabulary(groups));
  return latest;
}
