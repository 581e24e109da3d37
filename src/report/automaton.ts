import { arrowsOf } from "../automata/graph-text.ts";
import type { Pfsa } from "../automata/pfsa.ts";
import { TempogradError } from "../errors.ts";
import { drawDiagram } from "./diagram.ts";
import type { Markup } from "./markup.ts";

/** Past these a drawing cannot be read, and laying it out takes seconds. */
const MOST_STATES = 64;
const MOST_EDGES = 300;
/** An arrow that is never likelier than this is an expiry, and is drawn faint. */
const UNLIKELY = 0.1;

export function isDrawable(pfsa: Pfsa): boolean {
  return pfsa.stateCount <= MOST_STATES && pfsa.edges.length <= MOST_EDGES;
}

/** The automaton as SVG. Accepting states have a double border; certain success is green, and certain failure red. */
export function drawAutomaton(pfsa: Pfsa): Markup {
  if (!isDrawable(pfsa)) {
    const limit = `A drawing holds at most ${MOST_STATES} states and ${MOST_EDGES} edges`;
    throw new TempogradError(
      "limit",
      `${limit}, and this automaton of ${pfsa.stateCount} states is larger. Export it as DOT.`,
    );
  }
  const states = pfsa.labels.map((label, state) => ({
    text: `${state}: ${label}`,
    accepting: pfsa.accepting[state],
    fill: pfsa.certain[state] ? "#d8f0e3" : pfsa.failed[state] ? "#f8e0dc" : "#eef2f8",
  }));
  const arrows = arrowsOf(pfsa).map((arrow) => ({
    ...arrow,
    faint: pfsa.edges.every(({ from, to, weight }) => from !== arrow.from || to !== arrow.to || weight < UNLIKELY),
  }));
  return drawDiagram({ states, start: pfsa.start, arrows });
}
