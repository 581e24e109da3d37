import { resolveVocabulary, type Vocabulary } from "../../src/automata/vocabulary.ts";
import type { Formula } from "../../src/gltl/formula.ts";
import { SYNTAX } from "../../src/gltl/syntax.ts";

const INFIX = {
  and: "&",
  or: "|",
  xor: "xor",
  implies: "->",
  iff: "<->",
  until: "U",
  release: "R",
  weakUntil: "W",
  strongRelease: "M",
};

/** Spot takes bounds up to 254, so a longer range becomes ranges inside one another. */
function bounded(op: "F" | "G", [from, to]: readonly [number, number], body: string): string {
  const near = Math.min(to, 250);
  return `${op}[${from}:${near}${op === "F" ? "!" : ""}](${near < to ? bounded(op, [0, to - near], body) : body})`;
}

/** Whether Spot's LTLf has every operator of a formula. */
export function suitsSpot(formula: Formula): boolean {
  return formula.fold<boolean>(({ op, operands, expiry, bounds }, inner) => {
    const { past, counts, pattern } = SYNTAX[op];
    const hasOwnBounds = bounds && (operands.length > 1 || bounds[1] === Infinity);
    return !(past || counts || pattern || expiry > 0 || hasOwnBounds || inner.includes(false));
  });
}

/**
 * A formula that suits it, in Spot's syntax. Spot has no exclusive classes, so each becomes a pattern of log₂ n bits,
 * which suits it far better than n propositions under a constraint. Unused patterns act as the last class.
 */
export function toSpot(formula: Formula, vocabulary?: Vocabulary): string {
  const resolved = vocabulary && resolveVocabulary(vocabulary);
  const atom = (name: string): string => {
    const proposition = resolved?.get(name);
    if (!resolved || proposition?.kind !== "exclusive") return `"${name}"`;
    const { variable, value } = proposition;
    const length = Math.ceil(Math.log2(resolved.layout.variables[variable].size));
    return `(${Array.from({ length }, (_, bit) => `${(value >> bit) & 1 ? "" : "!"}v${variable}b${bit}`).join("&")})`;
  };
  return formula.fold<string>(({ op, name, bounds }, operands) => {
    const [a] = operands;
    if (op in INFIX) return `(${operands.join(` ${INFIX[op as keyof typeof INFIX]} `)})`;
    if (op === "phases") {
      return operands
        .slice(0, -1)
        .reduceRight((rest, run) => `(${run} & X[!](${run} U ${rest}))`, `G(${operands.at(-1)})`);
    }
    const steps = bounds?.[0] ?? 1;
    const texts: Record<string, string> = {
      name: op === "name" ? atom(name) : "",
      last: "X(false)",
      not: `!(${a})`,
      next: `X[${steps}!](${a})`,
      weakNext: `X[${steps}](${a})`,
      eventually: bounds ? bounded("F", bounds, a) : `F(${a})`,
      always: bounds ? bounded("G", bounds, a) : `G(${a})`,
    };
    return texts[op] ?? op;
  });
}
