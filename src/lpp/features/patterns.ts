// A pattern is a few tests along a line through the click, and holds if they all do in some direction.
import { type Condition, cellIs, joined, not, type Program, shifted, type Value } from "../language/dsl.ts";
import { rotationsOf, SIDES } from "../language/symmetry.ts";
import { FORM_COST, neighbourCounts } from "./extensions.ts";
import { CHOICE } from "./grammar.ts";

/** A test with the line running to the right. */
export interface Part {
  readonly condition: Condition;
  /** The same test of another value has the same kind and place. */
  readonly kind: string;
  /** How far along the line it looks. */
  readonly place: number;
  readonly values: readonly Value[];
  /** −log prior, but for the naming of its values. */
  readonly cost: number;
  /** Its truth in each word of a sample, for each of the 8 directions in turn. */
  readonly bits: Int32Array;
}

export type Line = readonly Part[];

export interface Pattern {
  /** It holds if all the parts of any one of these do. Those past the first follow from it, and cost no more. */
  readonly lines: readonly Line[];
  /** One of `COMPASSES`. */
  readonly directions: readonly number[];
}

/** Sets of the 8 directions: all, the straight ones and the slanted ones. */
export const COMPASSES = [
  [0, 1, 2, 3, 4, 5, 6, 7],
  [0, 2, 4, 6],
  [1, 3, 5, 7],
];
/** How far from the click a part may look. */
export const REACH = 4;
/** Scans stop only at the edge or at one of the first few values. */
const MOST_STOPS = 3;

function negated(part: Part, extra: number): Part {
  const [kind, condition] = [`not ${part.kind}`, not(part.condition)];
  return { ...part, kind, condition, cost: part.cost + extra, bits: part.bits.map((word) => ~word) };
}

/** The same test on the other side of the click. */
function reversed(part: Part): Part {
  const bits = new Int32Array(part.bits.length);
  bits.set(part.bits.subarray(bits.length / 2));
  bits.set(part.bits.subarray(0, bits.length / 2), bits.length / 2);
  return { ...part, place: -part.place, condition: rotationsOf(part.condition, 4)[2], bits };
}

/** Every part over these values. `sample` gives the truth of each of some conditions, end to end. */
export function partsOver(values: readonly string[], sample: (conditions: readonly Condition[]) => Int32Array): Part[] {
  const forward = values.flatMap((value) => {
    const part = (kind: string, place: number, choices: number, condition: Condition, others: Value[] = []): Part => ({
      condition,
      kind,
      place,
      values: [value, ...others],
      cost: choices * CHOICE,
      bits: sample(rotationsOf(condition, 8)),
    });
    const places = Array.from({ length: REACH }, (_, i) => i + 1);
    const cells = places.map((place) => part("cell", place, 2 + place / 2, shifted([0, place], cellIs(value))));
    const counts = neighbourCounts(value, 8).map((count, n) => part(`count ${n}`, 1, 8, shifted(SIDES.right, count)));
    const scans = [null, ...values.slice(0, MOST_STOPS)]
      .filter((stop) => stop !== value)
      .map((stop) =>
        part("scan", 1, 5, { form: "scanning", offset: SIDES.right, goal: cellIs(value), stop: cellIs(stop) }, [stop]),
      );
    return [
      ...cells,
      ...counts,
      ...scans,
      negated(cells[0], 2.5 * CHOICE),
      ...counts.map((count) => negated(count, 0)),
    ];
  });
  return [...forward, ...forward.map(reversed)];
}

function valuesOf(line: Line): Value[] {
  return line.flatMap(({ values }) => values).filter((value, i, all) => all.indexOf(value) === i);
}

/** −log prior. A value is paid for once, however many parts name it. */
export function costOf({ lines }: Pick<Pattern, "lines">, valueCost: number): number {
  const parts = lines[0].reduce((total, { cost }) => total + cost, 0);
  return FORM_COST + CHOICE * Math.min(2, lines.length) + parts + valueCost * valuesOf(lines[0]).length;
}

export function programOf({ lines, directions }: Pattern): Program {
  const conjunctions = lines.map((line) =>
    joined(
      "all",
      line.toSorted((a, b) => a.place - b.place).map(({ condition }) => condition),
    ),
  );
  const condition = rotationsOf(joined("any", conjunctions), 8)[directions[0]];
  return {
    form: "at_action_cell",
    condition: { form: "in_directions", least: 1, ways: directions.length as 4 | 8, condition },
  };
}

/** The line's tests of another value, at other places; or nothing, if there are no such parts. */
function remade(line: Line, parts: readonly Part[], value: Value, placeOf = (place: number) => place): Line[] {
  const found = line.map(({ kind, place }) =>
    parts.find((part) => part.kind === kind && part.place === placeOf(place) && part.values[0] === value),
  );
  return found.every((part) => part !== undefined) ? [found] : [];
}

/** A row of like cells, and the same shape with the click in the place of each, less those that are others reversed. */
function slid(line: Line, parts: readonly Part[]): Line[] {
  if (valuesOf(line).length > 1 || line.some(({ kind }) => kind !== "cell")) return [line];
  const moved = line.flatMap(({ place: click, values }) =>
    remade(line, parts, values[0], (place) => (place === click ? 0 : place) - click),
  );
  const keyOf = (own: Line, sign: number): string => `${own.map(({ place }) => sign * place).sort()}`;
  return [line, ...moved].filter(
    (own, i, all) => !all.slice(0, i).some((other) => [1, -1].some((sign) => keyOf(other, sign) === keyOf(own, 1))),
  );
}

/**
 * What some useful patterns suggest: each as it is and less one part, with another's value in place of its own, with
 * the click anywhere in its shape, and in every direction.
 */
export function variantsOf(found: readonly Pattern[], parts: readonly Part[]): Pattern[] {
  const values = valuesOf(found.flatMap(({ lines }) => lines[0]));
  return found.flatMap(({ lines: [whole], directions }) =>
    [whole, ...(whole.length > 2 ? whole.map((part) => whole.filter((other) => other !== part)) : [])]
      .flatMap((line) => (valuesOf(line).length > 1 ? [line] : values.flatMap((value) => remade(line, parts, value))))
      .flatMap((line) => [[line], slid(line, parts)])
      .flatMap((lines) => [...new Set([COMPASSES[0], directions])].map((own) => ({ lines, directions: own }))),
  );
}
