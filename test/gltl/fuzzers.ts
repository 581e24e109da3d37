import { expect } from "chai";
import fc from "fast-check";
import { toDot } from "../../src/automata/public.ts";
import { check } from "../../src/check.ts";
import { TempogradError } from "../../src/errors.ts";
import { compile, loadPfsa, parse } from "../../src/gltl/public.ts";
import { SYNTAX } from "../../src/gltl/syntax.ts";
import { formulas } from "../../src/testing/index.ts";

const PIECES = [
  ...Object.values(SYNTAX).flatMap(({ spellings }) => spellings.split(" ")),
  ...'abab()()  ,"_{}[]!\\.019e-\n\u0301\ud800',
  ...["_0.5", "_{0.1}", "[2]", "[0..3]", "[!]", "..", "1e999", "__proto__"],
];
const LIMITS = { limits: { work: 200_000 } };

/** Undefined for a refusal. Any other error fails the property. */
function attempt(action) {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof TempogradError)) throw error;
  }
}

const piece = fc.oneof(
  { arbitrary: fc.constantFrom(...PIECES), weight: 9 },
  fc.string({ unit: "binary", maxLength: 2 }),
);
const damaged = (texts) =>
  fc.tuple(texts, fc.nat(), fc.nat(3), piece).map(([text, place, cut, insert]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + insert + text.slice(at + cut);
  });

/** Replaces one value, anywhere inside a JSON document. */
function mutate(document, choice, value) {
  const places = [];
  const visit = (holder) => {
    for (const key of Object.keys(holder)) {
      places.push([holder, key]);
      if (typeof holder[key] === "object") visit(holder[key]);
    }
  };
  visit(document);
  const [holder, key] = places[choice % places.length];
  holder[key] = value;
  return JSON.stringify(document);
}

const saved = formulas({ maxSize: 3 }).map((formula) => JSON.stringify(compile(formula, { joint: ["a", "b", "c"] })));
const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.integer({ min: -1, max: 3 }), piece, fc.constant(undefined));

export const FUZZERS = {
  "any text gives a formula or a refusal": fc.property(
    fc.oneof(
      fc.array(piece).map((pieces) => pieces.join("")),
      damaged(formulas().map(String)),
    ),
    (text) => {
      const formula = attempt(() => parse(text));
      if (!formula) return;
      expect(parse(String(formula))).to.eql(formula);
      attempt(() => toDot(compile(text, undefined, LIMITS)));
    },
  ),
  "any JSON gives an automaton or a refusal": fc.property(
    fc.oneof(
      fc.json(),
      damaged(saved),
      fc.tuple(saved, fc.nat(), value).map(([text, choice, one]) => mutate(JSON.parse(text), choice, one)),
    ),
    (text) => {
      const pfsa = attempt(() => loadPfsa(text, LIMITS));
      if (!pfsa) return;
      const [symbol] = pfsa.vocabulary.symbols();
      const total = check({ satisfies: pfsa }, [symbol, symbol]) + check({ violates: pfsa }, [symbol, symbol]);
      expect(total).to.be.closeTo(1, 1e-11);
    },
  ),
};
