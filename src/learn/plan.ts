/** Every choice that `learn` makes before it trains, with its reason. */
import { sizeOf } from "../arrays.ts";
import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { combinations } from "../kernels/guards.ts";
import { sumOf } from "../statistics.ts";
import { graphMaker, type Space } from "./align/sequences.ts";
import type { Choices } from "./choices.ts";
import { claimsIn, type Dataset, sketchesOf } from "./data/dataset.ts";
import type { Example, Recording } from "./data/examples.ts";
import type { ContextShape } from "./features/context.ts";
import { fitEmbedding, widthOf } from "./features/embedding.ts";
import { createFraming, type Framing } from "./features/framing.ts";
import { fitRanges, type Ranges } from "./features/novelty.ts";
import { likeness } from "./features/pieces.ts";
import { scale } from "./features/scaling.ts";
import { fitWhitening } from "./features/whitening.ts";
import { type Architecture, buildNetwork } from "./model/architecture.ts";
import type { NamedTensors } from "./model/classifier.ts";
import type { Design, FrameNetwork } from "./model/design.ts";
import { expectedRuns, fewestRuns, ignoresDuration, isLoose, type SymbolGraph } from "./model/graphs.ts";
import type { Values } from "./model/symbols.ts";
import type { ObjectiveName } from "./objective.ts";
import type { LearnOptions } from "./options.ts";
import { NETWORK_KINDS, type NetworkKind } from "./train/networks.ts";
import { priorLogits } from "./train/prior.ts";
import { trajectoriesOf } from "./train/trajectories.ts";
import { chooseWindow } from "./window.ts";

export interface NetworkPlan {
  readonly design: Design;
  readonly ranges: Ranges;
  readonly learningRate: number;
  readonly selection: number;
  /** Default: those that the seed gives. */
  readonly firstWeights?: NamedTensors;
}

export interface AlignmentPlan {
  readonly space: Space;
  readonly context: ContextShape;
  /** The mean length of a run, in steps. */
  readonly usualLength: number;
  /** Whether some claim counts steps. */
  readonly hasBounds: boolean;
}

const SOUND = { window: 0.025, stride: 0.01 };
/** Recordings of fewer frames that do not overlap are learned well as whole trajectories. */
const LEAST_FRAMES = 16;
/** Frames persist when those so far apart are nearer than others, by at least this share. One lag could miss a rhythm. */
const LAGS = [1, 2, 3, 4];
const LEAST_LIKENESS = 0.005;
/** The most symbols that a model of runs has: of one group, and of several. */
const MOST_SYMBOLS = { single: 256, combined: 64 };
/** Frames are pooled into at most this many steps, as long as a run keeps that many. */
const POOLING = { mostSteps: 2 ** 17, leastRun: 16 };
/** The context reaches about this many runs each way, in at most this many scales, of this many principal components. */
const CONTEXT = { reach: 2, mostScales: 6, components: 24 };

function kindOf({ network = "mlp" }: LearnOptions): NetworkKind {
  return NETWORK_KINDS[typeof network === "string" ? network : "own"];
}

export async function planFraming(
  examples: readonly Example[],
  vocabulary: ResolvedVocabulary,
  options: LearnOptions,
  choices: Choices,
): Promise<Framing> {
  const { missing, rate, audio } = options;
  let { window, stride } = options;
  let reason = window === undefined ? "Each row is a frame." : undefined;
  if (audio) {
    if (!rate)
      throw new TempogradError("bad-option", "Spectra depend on the samples a second.", { advice: "Give the `rate`." });
    if (typeof window !== "number")
      [window, reason] = [Math.max(8, Math.round(SOUND.window * rate)), "It is 25 ms of sound."];
    stride ??= Math.ceil((window * SOUND.stride) / SOUND.window - 1e-9);
  } else if (window === "auto") {
    ({ window, reason } = await chooseWindow(examples, { vocabulary, symbols: symbolsOf(vocabulary) ?? [], rate }));
  }
  const statistics = !audio && window !== undefined && window > 1 && kindOf(options).readsStatistics;
  const framing = createFraming({
    window,
    stride,
    missing,
    rate,
    audio: audio || undefined,
    statistics: statistics || undefined,
  });
  choices.set("window", framing.window, reason);
  if (framing.window > 1) {
    choices.set("stride", framing.stride, options.stride === undefined ? "Windows overlap by about half." : undefined);
    if (audio) choices.set("features", "log-mel spectra", "The rows are sound.");
    else if (statistics) choices.set("features", "window statistics", "They tell rhythms apart whatever their phase.");
    else choices.set("features", "window rows", "The network reads a window's rows itself.");
  }
  return framing;
}

/** Every symbol of a vocabulary, unless they are too many for a model of runs. */
export function symbolsOf({ layout: { variables }, symbolCount }: ResolvedVocabulary): Values[] | undefined {
  const most = variables.length === 1 ? MOST_SYMBOLS.single : MOST_SYMBOLS.combined;
  return symbolCount <= most ? combinations(variables.map(({ size }) => size)) : undefined;
}

/** How to align the recordings, or nothing if the network is to learn from whole trajectories. */
export async function planAlignment(
  dataset: Dataset,
  options: LearnOptions,
  choices: Choices,
): Promise<AlignmentPlan | undefined> {
  const { vocabulary, framing, recordings } = dataset;
  const claimed = claimsIn(recordings);
  const conjuncts = claimed.filter(({ conjunction }) => conjunction).length;
  if (conjuncts)
    choices.set("conjuncts", conjuncts, "Claims too large for one automaton are trained on as their conjuncts.");
  const symbols = claimed.length > 0 ? symbolsOf(vocabulary) : labelledSymbols(recordings);
  const graphFor = graphMaker({ vocabulary, framing, symbols: symbols ?? [] });
  const { aligns, reason } = await chooseMethod(dataset, options, symbols, graphFor);
  choices.set("method", aligns ? (claimed.length > 0 ? "alignment" : "labels") : "gradient", reason);
  if (!aligns || !symbols) return undefined;

  const runsIn = ({ statements, labels }: Recording): number =>
    Math.max(
      labels.filter(({ label }, i) => label !== labels[i - 1]?.label).length,
      ...statements.map((one) => expectedRuns(graphFor(one))),
    );
  const known = recordings.filter((one) => runsIn(one) > 0);
  const run = sumOf(known.map(({ length }) => length)) / sumOf(known.map(runsIn));
  const hasBounds = claimed.some(({ lowered }) => !ignoresDuration(lowered.program));
  const wanted = Math.ceil(sumOf(recordings.map(({ length }) => length)) / POOLING.mostSteps);
  const shortest = claimed.reduce(
    (least, one) => Math.min(least, (one.end - one.start) / expectedRuns(graphFor(one))),
    run,
  );
  const pool = hasBounds
    ? 1
    : Math.max(1, Math.min(wanted, Math.floor(run / POOLING.leastRun), Math.floor(shortest / 2)));
  if (pool > 1)
    choices.set("pool", pool, "The runs are long and the frames many, so that many are decoded as one step.");
  const embedding = fitEmbedding(framing, dataset.sample, pool);
  const scales = Math.max(1, Math.min(CONTEXT.mostScales, Math.round(Math.log2((CONTEXT.reach * run) / pool))));
  choices.set(
    "context",
    (2 ** scales - 1) * pool,
    `A run lasts about ${Math.round(run)} frames, and segment sees this many on each side.`,
  );
  const context = { scales, features: embedding.projection ? CONTEXT.components : widthOf(embedding) };
  return { space: { vocabulary, framing, symbols, embedding }, context, usualLength: run / pool, hasBounds };
}

function labelledSymbols(recordings: readonly Recording[]): Values[] | undefined {
  const labels = new Set(recordings.flatMap(({ labels }) => labels.map(({ label }) => label.values)));
  return labels.size <= MOST_SYMBOLS.single ? [...labels] : undefined;
}

async function chooseMethod(
  dataset: Dataset,
  options: LearnOptions,
  symbols: readonly Values[] | undefined,
  graphFor: ReturnType<typeof graphMaker>,
): Promise<{ aligns: boolean; reason: string }> {
  const { recordings, framing } = dataset;
  const whole = (reason: string) => ({
    aligns: false,
    reason: `${reason}, so the network learns from whole trajectories.`,
  });
  if (options.persistence === false) return whole("The option persistence is false");
  if (options.objective === "likelihood") return whole("The objective is the plain likelihood");
  if (!symbols || symbols.length < 2) return whole(`There are too ${symbols ? "few" : "many"} symbols to align`);
  const claimed = recordings.filter(({ statements }) => statements.length > 0);
  const judged = claimed.length > 0 ? claimed : recordings;
  const areMost = (some: readonly Recording[]): boolean => 2 * some.length > judged.length;
  const long = judged.filter(({ length }) => length >= LEAST_FRAMES + 4 * framing.overlap);
  if (!areMost(long)) return whole("The recordings are short");
  const areAboutRuns = ({ statements }: Recording): boolean =>
    statements.some(({ lowered }) => lowered.kind !== "completes");
  if (claimed.length > 0 && !areMost(long.filter(areAboutRuns)))
    return whole("The claims say where each recording ends");
  if (!claimsIn(claimed).every(graphFor)) return whole("Some claim has too many states to align");
  const namesRuns = ({ statements }: Recording): boolean =>
    statements.some((one) => !isLoose(graphFor(one) as SymbolGraph) && fewestRuns(graphFor(one) as SymbolGraph) > 1);
  if (areMost(long.filter(namesRuns))) return { aligns: true, reason: "The claims give the order of the runs." };
  if (claimed.length === 0 && labelsPersist(recordings)) return { aligns: true, reason: "The labels come in runs." };
  const sketches = await sketchesOf(
    dataset,
    long.map((recording) => ({ recording, start: 0, end: recording.length })),
  );
  const [next, later] = [[0], LAGS].map((lags) =>
    likeness(
      sketches,
      lags.map((lag) => lag + framing.overlap),
    ),
  );
  if (later < Math.max(LEAST_LIKENESS, next / 4)) return whole("Neighbouring frames are no more alike than others");
  return { aligns: true, reason: "The recordings stay in one state for many frames." };
}

/** Whether labels change less than four fifths as often as shuffled ones would. */
function labelsPersist(recordings: readonly Recording[]): boolean {
  const labels = recordings.flatMap(({ labels }) => labels);
  const frames = new Map<unknown, number>();
  for (const { label, start, end } of labels) frames.set(label, (frames.get(label) ?? 0) + end - start);
  const total = sumOf([...frames.values()]);
  return labels.length < 0.8 * total * (1 - sumOf([...frames.values()].map((count) => (count / total) ** 2)));
}

export function planObjective(
  { recordings, vocabulary }: Dataset,
  { objective, from }: LearnOptions,
  choices: Choices,
): ObjectiveName {
  if (objective) return choices.set("objective", objective);
  if (from?.names.length === vocabulary.names.length) {
    return choices.set("objective", "likelihood", "It leaves the earlier model alone where that meets the claims.");
  }
  const claimed = claimsIn(recordings).map(({ lowered }) => lowered);
  const [formulas, kinds] = [new Set(claimed.map(({ pfsa }) => pfsa)), new Set(claimed.map(({ kind }) => kind))];
  if (formulas.size === 1 && kinds.has("satisfies") && kinds.has("violates")) {
    const reason = "The examples are for and against one formula, so calling everything true cannot meet them all.";
    return choices.set("objective", "likelihood", reason);
  }
  return choices.set("objective", "calibrated", "It earns nothing for meeting a claim that any trajectory would meet.");
}

/** Under an alignment every frame has a target, so the names need not start rare. */
export function planNetwork(
  dataset: Dataset,
  options: LearnOptions,
  isAligned: boolean,
  choices: Choices,
): NetworkPlan {
  const { vocabulary, framing, rowShape, frameShape, sample, recordings } = dataset;
  const { network = "mlp", normalize = true } = options;
  const kind = kindOf(options);
  const ranges = fitRanges(sample, kind.scaledWidth(frameShape));
  const scaling = normalize ? ranges.scaling : undefined;
  const hidden = kind.hidden?.(frameShape, vocabulary.layout, () => sample.map((frame) => scale(frame, scaling)));
  const architecture: Architecture | undefined = hidden && [...hidden.layers, ["output", vocabulary.layout.width]];
  const prior = architecture && !isAligned ? priorLogits(vocabulary, recordings.flatMap(trajectoriesOf)) : undefined;
  const built = architecture ? buildNetwork(architecture, prior) : (network as FrameNetwork);
  choices.set(
    "network",
    hidden ? (network as string) : "your own",
    options.network ? undefined : "It suits most frames.",
  );
  const inputs = `It is set from the ${sizeOf(frameShape)} numbers of a frame.`;
  return {
    design: { vocabulary, preprocessor: { rowShape, framing, frameShape, scaling }, architecture, network: built },
    ranges: isAligned ? { ...ranges, whitening: fitWhitening(sample, ranges.scaling) } : ranges,
    learningRate: choices.set(
      "learningRate",
      options.learningRate ?? kind.learningRate(frameShape),
      options.learningRate ? undefined : inputs,
    ),
    selection: hidden?.selection ?? 0,
  };
}
