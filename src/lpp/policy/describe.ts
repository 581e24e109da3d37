import { wilson } from "../../statistics.ts";
import { showPlaces } from "../language/demonstrations.ts";
import { printValue } from "../language/dsl.ts";
import { type Arrows, SYMMETRIES, type Symmetry, turnProgram } from "../language/symmetry.ts";
import { type HeldOut, type Particle, type PolicyParts, printTest, type Test } from "./parts.ts";
import { describeTest } from "./words.ts";

/** A 90% interval spans this many deviations each way. */
const Z = 1.645;
const COLUMNS = 100;
const GAP = "   ";
const SYMMETRY_NAMES = [
  "as it is",
  "mirrored left to right",
  "mirrored top to bottom",
  "turned by half",
  "with rows and columns swapped",
  "turned clockwise",
  "turned anticlockwise",
  "mirrored about the rising diagonal",
];

/** A clause, and the symmetries that carry it to other clauses of its rank. */
interface Rule {
  readonly tests: readonly Test[];
  readonly rank: number;
  readonly images: readonly Symmetry[];
  /** Whether those are all its images. */
  readonly isWhole: boolean;
  /** Whether the images differ from it in their arrow keys. */
  readonly turnsKeys: boolean;
}

/** Breaks text at spaces, or anywhere in a word that is too long. Each line but the first begins with `indent`. */
function wrap(start: string, text: string, indent: string): string[] {
  const room = COLUMNS - Math.max(start.length, indent.length);
  const lines = text.match(new RegExp(`\\S.{0,${room - 1}}(?= |$)|\\S{${room}}`, "gu")) ?? [];
  return lines.map((line, i) => (i ? indent : start) + line.trimEnd());
}

/** Folds the clauses that are images of an earlier one into it. */
function rulesOf({ clauses, ranks }: Pick<Particle, "clauses" | "ranks">, arrows: Arrows): Rule[] {
  const keyOf = (i: number, symmetry: Symmetry, keys = arrows): string =>
    clauses[i]
      .map(({ program, negated }) => printTest({ program: turnProgram(program, symmetry, keys), negated }))
      .sort()
      .join() + ranks[i];
  const present = new Set(clauses.map((_, i) => keyOf(i, 0)));
  const unprinted = new Set(present);
  return clauses.flatMap((tests, i) => {
    if (!unprinted.delete(keyOf(i, 0))) return [];
    const keys = SYMMETRIES.map((symmetry) => keyOf(i, symmetry));
    const images = SYMMETRIES.filter((symmetry) => unprinted.delete(keys[symmetry]));
    const turnsKeys = images.some((symmetry) => keys[symmetry] !== keyOf(i, symmetry, {}));
    return [{ tests, rank: ranks[i], images, isWhole: keys.every((key) => present.has(key)), turnsKeys }];
  });
}

/** Each test in words, with its program beside it if they all fit, and otherwise under it. */
function describeTests(tests: readonly Test[]): string[] {
  const rows = tests.map((test, i) => [i ? "  and " : "      ", describeTest(test), printTest(test)]);
  const width = rows.reduce((widest, [, words]) => Math.max(widest, words.length), 0);
  const beside = rows.map(([start, words, program]) => start + words.padEnd(width) + GAP + program);
  if (beside.every((line) => line.length <= COLUMNS)) return beside;
  return rows.flatMap(([start, words, program]) => [
    ...wrap(start, words, " ".repeat(6)),
    ...wrap(" ".repeat(10), program, " ".repeat(12)),
  ]);
}

function describeRule({ tests, rank, images, isWhole }: Rule, previous?: Rule): string[] {
  const verb = !previous ? "Click" : previous.rank === rank ? "or" : "If there is none, click";
  const ways =
    isWhole && images.length > 1
      ? ["in every rotation and reflection"]
      : images.map((symmetry) => SYMMETRY_NAMES[symmetry]);
  return [
    `${verb} ${tests.length ? "a cell if" : "any cell"}`,
    ...describeTests(tests),
    ...(images.length ? wrap("  ", `(also ${ways.join("; ")})`, "  ") : []),
  ];
}

export function describeHeldOut(heldOut: HeldOut): string {
  const { accuracy, reordered, guess, steps, demonstrations, flawless, passedOver } = heldOut;
  const percent = (share: number): string => `${Math.floor(100 * share + 1e-9)}%`;
  const clicks = `${Math.round(accuracy * steps)} of ${steps} clicks (${percent(accuracy)})`;
  const range = wilson(flawless / Math.max(1, demonstrations), Math.max(1, demonstrations), Z).map(percent);
  return [
    `On demonstrations that were left out, it predicted ${clicks}, where a guess gets ${percent(guess)}.`,
    reordered && `Another ${percent(reordered)} of the clicks differed only in their order.`,
    `It followed ${flawless} of ${demonstrations} without a miss (${range.join(" to ")}, with 90% confidence).`,
    passedOver && `In ${passedOver}, it kept choosing a cell that the demonstrator never clicked.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** The most probable policy, in words and as programs. Images that decided no demonstrated click are only counted. */
export function describePolicy({ particles, arrows, setAside, undecided, uses, heldOut }: PolicyParts): string {
  const { clauses, ranks } = particles[0];
  const everyRule = rulesOf(particles[0], arrows);
  const isShown = (_: unknown, i: number): boolean =>
    !uses || uses[i] > 0 || everyRule.some(({ tests }) => tests === clauses[i]);
  const rules = rulesOf({ clauses: clauses.filter(isShown), ranks: ranks.filter(isShown) }, arrows);
  const unseen = clauses.length - clauses.filter(isShown).length;
  const pointers = Object.entries(arrows).map(([side, value]) => `${printValue(value)} points ${side}`);
  const causes = "either they were as good, or no rule within the budget of programs tells them apart";
  const notes = [
    rules.some(({ turnsKeys }) => turnsKeys) && `Arrows turn with a rule: ${pointers.join(", ")}.`,
    unseen &&
      `It also assumes ${unseen} ${unseen > 1 ? "orientations" : "orientation"} of these rules that no demonstration used.`,
    setAside.length && `Set aside as slips: ${showPlaces(setAside)}.`,
    undecided.length && `Accepts other cells too in ${undecided.length} of the demonstrated steps: ${causes}.`,
    heldOut ? describeHeldOut(heldOut) : uses && "It is untested: leaving a demonstration out takes two that differ.",
  ];
  return [
    ...rules.flatMap((rule, i) => describeRule(rule, rules[i - 1])),
    ...notes.flatMap((note) => (note ? wrap("", note, "") : [])),
  ].join("\n");
}
