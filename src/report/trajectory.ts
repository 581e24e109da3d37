import type { ArrayOutput, Dense } from "../arrays.ts";
import { type Claim, readClaim, showClaim } from "../gltl/claim.ts";
import type { Model } from "../learn/model.ts";
import { explain } from "../trace/explain.ts";
import { drawAutomaton, isDrawable } from "./automaton.ts";
import { drawChart, type Series } from "./chart.ts";
import { paragraph } from "./html.ts";
import { type Content, element, type Markup } from "./markup.ts";
import { colour } from "./svg.ts";

/** More lines than colours could not be told apart. */
const MOST_LINES = 10;
/** An automaton shrinks to fit the page until it has this many pixels for each state, and then it scrolls. */
const STATE_WIDTH = 140;
const PLOT = { width: 590, height: 130 };

function columnOf({ data, shape: [steps, width] }: ArrayOutput, column: number): Float64Array {
  return new Float64Array(steps).map((_, step) => data[step * width + column]);
}

/** The columns with the most probability along the trajectory, in their own order. */
function heaviest({ data, shape: [, width] }: ArrayOutput): number[] {
  const totals = new Float64Array(width);
  for (let i = 0; i < data.length; i++) totals[i % width] += data[i];
  const ranked = [...totals.keys()].sort((a, b) => totals[b] - totals[a]);
  return ranked.slice(0, MOST_LINES).sort((a, b) => a - b);
}

/** A claim's automaton, and how a model's reading of one trajectory moves through it. */
export function drawTrajectory(model: Model, frames: Dense, claim: Claim): Content {
  const { logP, pfsa, states, posteriors } = explain({
    vocabulary: model.vocabulary,
    claim,
    logits: model.logits(frames),
    rate: model.rate && model.rate / model.stride,
  });
  const x = model.spans(frames.shape[0]).map(({ start, end }) => (start + end - 1) / 2);
  const chart = (title: string, values: ArrayOutput, columns: number[], names: readonly string[]): Markup => {
    const series = columns.map((k, i): Series => ({ name: names[k], x, y: columnOf(values, k), colour: colour(i) }));
    const y = { label: "probability", range: [0, 1] as [number, number] };
    return drawChart({ title, x: { label: "row" }, y, series, ...PLOT });
  };
  const stateNames = pfsa.labels.map((label, state) => `${state}: ${label}`);
  const shown = heaviest(posteriors);
  const isCut = Math.max(model.names.length, pfsa.stateCount) > MOST_LINES;
  return [
    paragraph(
      element("code", {}, showClaim({ pfsa, kind: readClaim(claim).kind })),
      `, with log P ${+logP.toPrecision(4)}.`,
    ),
    isDrawable(pfsa)
      ? element(
          "div",
          { class: "wide automaton" },
          element("div", { style: `min-width: ${STATE_WIDTH * pfsa.stateCount}px` }, drawAutomaton(pfsa)),
        )
      : paragraph(`Its automaton has ${pfsa.stateCount} states, and is too large to draw.`),
    chart("The classifier, frame by frame", model.predict(frames), shown, model.names),
    chart("Posteriors, given the claim and all the frames", posteriors, shown, model.names),
    chart("The automaton's state, given the frames so far", states, heaviest(states), stateNames),
    isCut && paragraph(`Each chart has only its ${MOST_LINES} likeliest lines.`),
  ];
}
