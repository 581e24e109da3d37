/** What `segment` decodes, with no claim: which scores, and under which transitions. */
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { combinations } from "../../kernels/guards.ts";
import type { Trellis } from "../../kernels/trellis.ts";
import { checkNumber } from "../../options.ts";
import { range } from "../../statistics.ts";
import type { Framing } from "../features/framing.ts";
import type { Classifier } from "./classifier.ts";
import type { Trust } from "./confidence.ts";
import type { Decoder } from "./decoder.ts";
import { freeGraph } from "./graphs.ts";
import { scaleFor, switchingTrellis, trellisOf } from "./runs.ts";
import type { Scoring } from "./scorer.ts";
import type { Values } from "./symbols.ts";

/** Everything that a model's results depend on. */
export interface Predictor extends Trust {
  readonly classifier: Classifier;
  /** Absent when the training data showed nothing about runs. */
  readonly decoder?: Decoder;
}

/** A trellis over the `count` symbols from `first`, which it numbers from 0. */
export interface Chain {
  readonly first: number;
  readonly count: number;
  readonly trellis: Trellis;
}

export interface Scheme extends Scoring {
  /** One for all of the variables, or else one for each, whose symbols have the value −1 for the others. */
  readonly chains: readonly Chain[];
  /** The scores count this many times against the trellises' weights. */
  readonly scale: number;
}

/** At a fixed cost, a vocabulary with more symbols than this is not searched whole. */
export const MOST_SYMBOLS = 64;
/** It takes three confident frames to interrupt a run at this cost. */
const SWITCH_COST = 6;

/** One state, which stays itself whatever the symbol. */
const ANYTHING = {
  stateCount: 1,
  edgeFrom: Int32Array.of(0),
  edgeTo: Int32Array.of(0),
  edgeWeight: Float64Array.of(1),
  final: Uint8Array.of(1),
};

/** Frames that overlap by more than half repeat their evidence, so by default a change must gain more. */
export function switchCostOf({ window, stride }: Framing, given?: number): number {
  const cost = given ?? SWITCH_COST * Math.max(1, window / stride / 2);
  return checkNumber("switchCost", cost, "0 or more", (x) => x >= 0);
}

function symbolGroups({ symbolCount, layout: { variables } }: ResolvedVocabulary): Values[][] {
  if (symbolCount <= MOST_SYMBOLS) return [combinations(variables.map(({ size }) => size))];
  return variables.map(({ size }, v) => range(size).map((value) => variables.map((_, w) => (w === v ? value : -1))));
}

export function schemeOf({ classifier, decoder }: Predictor, switchCost?: number): Scheme {
  const { vocabulary, preprocessor } = classifier.design;
  if (decoder && switchCost === undefined) {
    const count = decoder.symbols.length;
    return { ...decoder, scale: 1, chains: [{ first: 0, count, trellis: trellisOf(freeGraph(count), decoder.runs) }] };
  }
  const cost = switchCostOf(preprocessor.framing, switchCost);
  const groups = symbolGroups(vocabulary);
  let first = 0;
  const chains = groups.map((symbols) => {
    const trellis = switchingTrellis(ANYTHING, Array(symbols.length).fill([0]), cost);
    first += symbols.length;
    return { first: first - symbols.length, count: symbols.length, trellis };
  });
  return { symbols: groups.flat(), frameWeight: 1, scale: scaleFor(cost), chains };
}
