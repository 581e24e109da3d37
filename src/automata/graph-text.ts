import { TempogradError } from "../errors.ts";
import { printable, show } from "../text.ts";
import { Pfsa } from "./pfsa.ts";

/** Mermaid reads HTML, Markdown, maths and icon names in a label. This matches all but what is plain in each. */
const MERMAID_MARKUP = /(?!(?<=\d)\.\d|(?<=[A-Z])_\d|[:&] )[^\p{L}\p{M}\p{N} !(),|]/gu;

/** All the edges that join two states, one to a line. */
export interface Arrow {
  readonly from: number;
  readonly to: number;
  readonly lines: string[];
}

/** Six significant digits, and more where a weight would otherwise pass for 1. */
function showWeight(weight: number): string {
  const rounded = Number(weight.toPrecision(6));
  return String(rounded === 1 ? weight : rounded);
}

export function arrowsOf(pfsa: Pfsa): Arrow[] {
  if (!(pfsa instanceof Pfsa)) {
    throw new TempogradError("bad-value", `Expected an automaton, not ${show(pfsa)}. Compile a formula first.`);
  }
  const arrows: Arrow[] = [];
  for (const { from, to, guard, weight } of pfsa.edges) {
    const line = weight === 1 ? guard : `${guard} : ${showWeight(weight)}`;
    const previous = arrows.at(-1);
    if (previous?.from === from && previous.to === to) previous.lines.push(line);
    else arrows.push({ from, to, lines: [line] });
  }
  return arrows;
}

/** The automaton in Graphviz's DOT language. Accepting states have a double border. */
export function toDot(pfsa: Pfsa): string {
  // Graphviz reads backslash escapes and HTML entities even inside quotes.
  const asText = (text: string): string =>
    printable(text)
      .replace(/["\\]/g, "\\$&")
      .replace(/&(?! )/g, "&amp;");
  const arrows = arrowsOf(pfsa).map(
    ({ from, to, lines }) => `${from} -> ${to} [label="${lines.map(asText).join("\\n")}"]`,
  );
  const states = pfsa.labels.map(
    (label, state) => `${state} [label="${asText(label)}"${pfsa.accepting[state] ? ", peripheries=2" : ""}]`,
  );
  const opening = ["rankdir=LR", "node [shape=box, style=rounded]", "start [shape=point]", `start -> ${pfsa.start}`];
  return `digraph {\n  ${[...opening, ...states, ...arrows].join("\n  ")}\n}\n`;
}

/** The automaton as a Mermaid flowchart. Accepting states have double sides. */
export function toMermaid(pfsa: Pfsa): string {
  const asText = (text: string): string =>
    printable(text).replace(MERMAID_MARKUP, (character) => `#${character.codePointAt(0)};`) || " ";
  const arrows = arrowsOf(pfsa).map(
    ({ from, to, lines }) => `s${from} -->|"${lines.map(asText).join("<br>")}"| s${to}`,
  );
  const states = pfsa.labels.map((label, state) =>
    pfsa.accepting[state] ? `s${state}[["${asText(label)}"]]` : `s${state}("${asText(label)}")`,
  );
  return `flowchart LR\n  ${[`start((" ")) --> s${pfsa.start}`, ...states, ...arrows].join("\n  ")}\n`;
}
