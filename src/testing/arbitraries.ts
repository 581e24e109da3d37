import fc from "fast-check";
import { type Group, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { Formula, type Operator } from "../gltl/formula.ts";
import { ATOM, PREFIX, SYNTAX } from "../gltl/syntax.ts";

export interface FormulaOptions {
  /** Default: a, b and c. */
  readonly names?: readonly string[];
  /** Roughly the most operators. Default: 8. */
  readonly maxSize?: number;
  /** The most operators with an expiry; 0 gives plain LTLf. Default: 3. */
  readonly maxClocks?: number;
}

export interface LengthOptions {
  /** The most steps. Default: 6. */
  readonly maxLength?: number;
}

const NAMES = ["a", "b", "c"];
/** A failure shrinks towards the front of each list. Repeats make an entry likelier. */
const OPERATORS: Operator[] = [
  ...(["name", "name", "name", "not", "next", "eventually", "always", "until", "and", "or"] as const),
  ...(Object.keys(SYNTAX) as Operator[]).filter((op) => op !== "automaton" && !SYNTAX[op].pattern),
  "phases",
];
const INFIX = OPERATORS.filter((op) => SYNTAX[op].precedence < PREFIX);
const MOST_COSTLY = 2;
const EXPIRIES = [0, 0.5, 0.3, 0.3, 0.1, 0.01];

/** Small bounds, now and then without an upper one. */
const ranges = fc
  .tuple(fc.nat(2), fc.constantFrom(0, 1, 2, Infinity))
  .map(([from, more]): [number, number] => [from, from + more]);
const sometimes = <T>(arbitrary: fc.Arbitrary<T>, weight: number): fc.Arbitrary<T | undefined> =>
  fc.oneof({ withCrossShrink: true }, { arbitrary: fc.constant(undefined), weight }, arbitrary);
/** What becomes of one run of a pattern: it may get a length, form a group with the item before, and be repeated. */
const items = fc.record({
  length: sometimes(ranges, 3),
  groups: fc.constantFrom(false, false, true),
  repeats: sometimes(ranges, 1),
});
type Item = typeof items extends fc.Arbitrary<infer Value> ? Value : never;

function patternOf(runs: readonly Formula[], shapes: readonly Item[]): Formula {
  const parts: Formula[] = [];
  runs.forEach((run, i) => {
    const { length, groups, repeats } = shapes[i];
    let part = length ? new Formula("lasting", [run], { bounds: length }) : run;
    if (groups && parts.length > 0) part = new Formula("sequence", [parts.pop() as Formula, part]);
    parts.push(repeats ? new Formula("repeat", [part], { bounds: repeats }) : part);
  });
  return new Formula("phases", parts);
}

/** `phases` patterns of up to `maxSize` names, with lengths, groups and repetitions. */
export function patterns({
  names = NAMES,
  maxSize = 5,
}: Omit<FormulaOptions, "maxClocks"> = {}): fc.Arbitrary<Formula> {
  const runs = fc.array(fc.tuple(propositions(names), items), { minLength: 1, maxLength: maxSize, size: "max" });
  return runs.map((drawn) =>
    patternOf(
      drawn.map(([run]) => run),
      drawn.map(([, shape]) => shape),
    ),
  );
}

function propositions(names: readonly string[]): fc.Arbitrary<Formula> {
  return fc.constantFrom(...names).map((text) => new Formula("name", [], { name: text.normalize() }));
}

/**
 * Formulas over every operator. Each is built from a list of operators in postfix order, so that shrinking can drop
 * any operator, and not only the leaves.
 */
export function formulas({ names = NAMES, maxSize = 8, maxClocks = 3 }: FormulaOptions = {}): fc.Arbitrary<Formula> {
  const name = propositions(names);
  const instruction = fc.record({
    op: fc.constantFrom(...OPERATORS),
    // These stand in for operands that the list lacks.
    spare: fc.tuple(name, name, name),
    expiry: fc.constantFrom(...EXPIRIES),
    bounds: sometimes(ranges, 3),
    shapes: fc.tuple(items, items, items),
    swap: fc.boolean(),
  });
  const program = fc.array(instruction, { maxLength: maxSize, size: "max" });
  return fc.tuple(program, fc.constantFrom(...INFIX), name).map(([instructions, closing, alone]) => {
    const stack: Formula[] = [];
    let clocks = 0;
    let costly = 0;
    for (const { op, spare, expiry, bounds, shapes, swap } of instructions) {
      const syntax = SYNTAX[op];
      // Each of these can make an automaton exponentially larger, so a formula gets few.
      if ((syntax.counts || syntax.past) && ++costly > MOST_COSTLY) continue;
      const usual = syntax.precedence === ATOM ? Number(syntax.counts === true) : syntax.precedence === PREFIX ? 1 : 2;
      const count = op === "phases" ? 1 + (bounds?.[0] ?? 1) : usual + Number(syntax.variadic === true && !!bounds);
      const operands = spare.slice(0, count).map((fallback) => stack.pop() ?? fallback);
      if (swap) operands.reverse();
      if (op === "name") stack.push(spare[0]);
      else if (op === "phases") stack.push(patternOf(operands, shapes));
      else if (syntax.counts) {
        const amount = bounds?.[0] ?? 1;
        stack.push(new Formula(op, operands, { bounds: [amount, amount], counted: swap ? "runs" : "steps" }));
      } else if (syntax.bounds && bounds) {
        stack.push(new Formula(op, operands, { bounds: syntax.bounds === "range" ? bounds : [bounds[0], bounds[0]] }));
      } else {
        const expires = syntax.expires && expiry > 0 && clocks++ < maxClocks;
        stack.push(new Formula(op, operands, expires ? { expiry } : {}));
      }
    }
    return stack.reduce((left, right) => new Formula(closing, [left, right]), stack.shift() ?? alone);
  });
}

/** The names in groups of any kind. An exclusive group may gain a class that no formula over `names` mentions. */
export function vocabularies(names: readonly string[] = NAMES): fc.Arbitrary<Group[]> {
  const place = fc.record({
    kind: fc.constantFrom("independent", "exclusive", "joint"),
    opens: fc.constantFrom(false, false, true),
    other: fc.boolean(),
  });
  return fc.tuple(...names.map(() => place)).map((places) => {
    const groups: [string, string[]][] = [];
    places.forEach(({ kind, opens, other }, i) => {
      if (i === 0 || opens) {
        let spare = `other${i}`;
        while (names.includes(spare)) spare += "_";
        groups.push([kind, kind === "exclusive" && other ? [spare] : []]);
      }
      groups[groups.length - 1][1].push(names[i]);
    });
    return groups.map(([kind, members]) => ({ [kind]: members }) as unknown as Group);
  });
}

/** Traces whose every step fits the vocabulary. */
export function traces(vocabulary: Vocabulary, { maxLength = 6 }: LengthOptions = {}): fc.Arbitrary<string[][]> {
  const resolved = resolveVocabulary(vocabulary);
  const values = fc.tuple(...resolved.layout.variables.map(({ size }) => fc.nat(size - 1)));
  return fc.array(
    values.map((step) => resolved.namesOf(step)),
    { minLength: 1, maxLength, size: "max" },
  );
}

/** One trajectory's logits, as [T, C], from −`most` to `most` (default: 4). */
export function logits(
  vocabulary: Vocabulary,
  { maxLength = 6, most = 4 }: LengthOptions & { readonly most?: number } = {},
): fc.Arbitrary<number[][]> {
  const { width } = resolveVocabulary(vocabulary).layout;
  // fc.double would draw mostly tiny magnitudes.
  const logit = fc.integer({ min: -1000, max: 1000 }).map((thousandths) => (most * thousandths) / 1000);
  return fc.array(fc.array(logit, { minLength: width, maxLength: width }), { minLength: 1, maxLength, size: "max" });
}
