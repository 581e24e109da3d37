import { toDot, toMermaid } from "../../automata/graph-text.ts";
import type { Pfsa } from "../../automata/pfsa.ts";
import { compile } from "../../gltl/compile.ts";
import type { Command } from "../command.ts";
import { STEP_RATE_FLAG, VOCABULARY_FLAGS, vocabularyOf } from "../logic-flags.ts";
import { counted, formatTable, rounded } from "../terminal.ts";

const FORMATS = ["table", "dot", "mermaid", "json", "svg"] as const;
const EXTENSIONS: Record<string, (typeof FORMATS)[number]> = {
  dot: "dot",
  gv: "dot",
  mmd: "mermaid",
  json: "json",
  svg: "svg",
};

function stateTable(pfsa: Pfsa): string {
  const states = pfsa.labels.map((label, state) => {
    const verdict = pfsa.certain[state]
      ? "certain"
      : pfsa.failed[state]
        ? "failed"
        : pfsa.accepting[state] && "accepting";
    return [state, [state === pfsa.start && "start", verdict].filter(Boolean).join(", "), label];
  });
  const edges = pfsa.edges.map(({ from, to, guard, weight }) => [from, to, guard, rounded(weight, 12)]);
  return [
    `${counted(pfsa.stateCount, "state")}, ${counted(edges.length, "edge")}`,
    formatTable([["state", "kind", "what remains to hold"], ...states]),
    formatTable([["from", "to", "when", "probability"], ...edges]),
  ].join("\n\n");
}

export const compileCommand: Command = {
  summary: "Show a formula's automaton.",
  operands: ["FORMULA"],
  flags: {
    format: ["FORMAT", "table (the default, unless --out says), dot, mermaid, json or svg"],
    ...VOCABULARY_FLAGS,
    ...STEP_RATE_FLAG,
  },
  examples: ["'F_0.01(a & F_0.01 b)'", "'phases(walk, sit)' --exclusive walk,sit,other --out automaton.svg"],
  redirects: true,
  async run(args) {
    const extension = /\.(dot|gv|mmd|json|svg)$/i.exec(args.text("out") ?? "")?.[1].toLowerCase();
    const format = args.choice("format", FORMATS) ?? EXTENSIONS[extension ?? ""] ?? "table";
    const pfsa = compile(args.operands[0], vocabularyOf(args), { rate: args.positive("rate") });
    const write =
      format === "svg"
        ? (await import("../../report/automaton.ts")).drawAutomaton
        : { table: stateTable, dot: toDot, mermaid: toMermaid, json: JSON.stringify }[format];
    return { text: () => String(write(pfsa)), json: () => pfsa };
  },
};
