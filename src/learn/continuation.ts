/** What `learn` takes over from an earlier model. */
import { type Floats, sizeOf } from "../arrays.ts";
import { add, concat, div } from "../autodiff/index.ts";
import { holds, type ResolvedVocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { range } from "../statistics.ts";
import { show } from "../text.ts";
import { likelihoodsOf } from "./align/aligner.ts";
import type { Opinion } from "./align/search.ts";
import type { Space } from "./align/sequences.ts";
import type { Choices } from "./choices.ts";
import type { Dataset } from "./data/dataset.ts";
import type { Scored } from "./evaluate.ts";
import { pooled } from "./features/embedding.ts";
import type { Framing } from "./features/framing.ts";
import { stacked } from "./features/matrix.ts";
import { fitRanges } from "./features/novelty.ts";
import { shrunkToHold } from "./features/whitening.ts";
import { type Architecture, buildNetwork } from "./model/architecture.ts";
import type { NamedTensors } from "./model/classifier.ts";
import type { Blend, Experts } from "./model/decoder.ts";
import { joinForests } from "./model/forest.ts";
import { predictorOf } from "./model/runtime-model.ts";
import { poolOf, scoredOf } from "./model/scorer.ts";
import { probabilitiesOf, symbolScores, type Values } from "./model/symbols.ts";
import { designOf, type Model } from "./model.ts";
import type { LearnOptions } from "./options.ts";
import type { AlignmentPlan, NetworkPlan } from "./plan.ts";
import { type Finding, finding, type Report, reportOf, showNames } from "./report.ts";
import { NETWORK_KINDS, type NetworkName } from "./train/networks.ts";

const KEPT = "It is the earlier model's.";
/** At first, the likelihood of a symbol with a new name at any step, and the least of any other. */
const LIKELIHOOD = { novel: 0.2, least: 0.02 };

/** Adam takes full steps even where the claims are already met, so without new names it takes this share of them. */
const GENTLE = 0.1;

/** Models of format version 1 have no plan to say it. */
function networkOf(model: Model): string {
  const kinds = designOf(model).architecture?.map(([kind]) => kind);
  const guess = kinds && (kinds.includes("reshape") ? "conv" : kinds.includes("dense") ? "mlp" : "linear");
  return `${model.plan.network?.value ?? guess ?? "your own"}`;
}

function refuse(option: string, message: string): never {
  throw new TempogradError("bad-option", message, { option });
}

/** The earlier model's framing. Options that would change it, or its scaling or network, are refused. */
export function keptFraming(from: Model, options: LearnOptions, choices: Choices): Framing {
  const { preprocessor, network } = designOf(from);
  const { window, stride, missing, rate, audio } = from;
  const named = typeof options.network === "string" ? networkOf(from) : network;
  const kept = { window, stride, missing, rate, audio, normalize: !!preprocessor.scaling, network: named };
  for (const [name, value] of Object.entries(kept)) {
    const given = options[name as keyof typeof kept];
    if (given === undefined || given === value || given === "auto") continue;
    refuse(
      name,
      `${name} is ${show(given)}, but the earlier model's is ${show(value)}, and from keeps that. Leave it out.`,
    );
  }
  choices.set("window", window, KEPT);
  if (window > 1) choices.set("stride", stride, KEPT);
  return preprocessor.framing;
}

/** For each column of the logits, the earlier model's column that it begins as, or −1. */
function columnsFrom(earlier: ResolvedVocabulary, vocabulary: ResolvedVocabulary): number[] {
  const columns: number[] = Array(vocabulary.layout.width).fill(-1);
  const taken = new Set<number>();
  for (const [v, { column: first }] of earlier.layout.variables.entries()) {
    const old = earlier.propositions.filter(({ variable }) => variable === v);
    const now = old.flatMap(({ name }) => vocabulary.find(name) ?? []);
    const isKept =
      now.length === old.length && now.every((p) => p.kind === old[0].kind && p.variable === now[0].variable);
    if (!isKept || taken.has(now[0].variable)) {
      const names = showNames(old.map(({ name }) => name));
      refuse(
        "vocabulary",
        `The vocabulary may add names, but must keep the earlier model's ${old[0].kind} ${names} in a group of that kind.`,
      );
    }
    taken.add(now[0].variable);
    const { column, size } = vocabulary.layout.variables[now[0].variable];
    if (old[0].kind === "independent") columns[column] = first;
    else if (old[0].kind === "exclusive")
      for (const [i, p] of now.entries()) columns[column + p.value] = first + old[i].value;
    else {
      for (const x of range(size))
        columns[column + x] = old.reduce((at, p, i) => at + (holds(now[i], x) ? p.value : 0), first);
    }
  }
  return columns;
}

function pickColumns({ data, shape }: Floats, columns: readonly number[]): Floats {
  const [width, count] = [shape.at(-1) as number, columns.length];
  const picked = new Float32Array((data.length / width) * count).map((_, i) =>
    columns[i % count] < 0 ? 0 : data[Math.floor(i / count) * width + columns[i % count]],
  );
  return { data: picked, shape: [...shape.slice(0, -1), count] };
}

/** The earlier model's network and scaling, with an output for each new name. */
export function continuedNetwork(from: Model, dataset: Dataset, options: LearnOptions, choices: Choices): NetworkPlan {
  const { vocabulary, sample } = dataset;
  const { classifier, ranges: seen } = predictorOf(from);
  let design = { ...designOf(from), vocabulary };
  const { frameShape, scaling } = design.preprocessor;
  const columns = columnsFrom(classifier.design.vocabulary, vocabulary);
  const firstWeights: NamedTensors = { ...classifier.weights };
  if (design.architecture) {
    const architecture: Architecture = [...design.architecture.slice(0, -1), ["output", columns.length]];
    for (const part of ["weights", "bias"]) {
      const name = `${architecture.length - 1}.${part}`;
      firstWeights[name] = pickColumns(firstWeights[name], columns);
    }
    design = { ...design, architecture, network: buildNetwork(architecture) };
  } else if (
    columns.some((column, i) => column !== i) ||
    columns.length !== classifier.design.vocabulary.layout.width
  ) {
    refuse("vocabulary", "A network of your own has fixed outputs, so the vocabulary cannot change. Leave it out.");
  }

  const fitted = seen?.scaling ?? scaling;
  const ranges = fitRanges(sample, fitted?.offset.length ?? sizeOf(frameShape), fitted);
  for (let i = 0; seen && i < seen.least.length; i++) {
    ranges.least[i] = Math.min(ranges.least[i], seen.least[i]);
    ranges.most[i] = Math.max(ranges.most[i], seen.most[i]);
  }
  const name = choices.set("network", networkOf(from), KEPT);
  const usual = (NETWORK_KINDS[name as NetworkName] ?? NETWORK_KINDS.own).learningRate(frameShape);
  const [share, reason] =
    vocabulary.names.length > from.names.length
      ? [1, "New names need the usual rate."]
      : [GENTLE, "A low rate keeps what was learned."];
  const learningRate = choices.set(
    "learningRate",
    options.learningRate ?? share * usual,
    options.learningRate ? undefined : reason,
  );
  const whitening = seen?.whitening && shrunkToHold(seen.whitening, sample, seen.scaling);
  return { design, ranges: { ...ranges, whitening }, learningRate, selection: 0, firstWeights };
}

/** The plan with the earlier model's embedding and context, unless its steps are of another length. */
export function withEarlierSteps(
  from: Model | undefined,
  plan: AlignmentPlan | undefined,
  choices: Choices,
): AlignmentPlan | undefined {
  const experts = from && predictorOf(from).decoder?.experts;
  if (!plan || experts?.embedding.pool !== plan.space.embedding.pool) return plan;
  const { embedding, context } = experts;
  choices.set("context", (2 ** context.scales - 1) * embedding.pool, KEPT);
  // The same symbols may be listed in another order, as those of labels are.
  const earlier = predictorOf(from as Model).decoder?.symbols ?? [];
  const [was, is] = [earlier, plan.space.symbols].map((symbols) => symbols.map(String).sort().join(" "));
  return { ...plan, space: { ...plan.space, embedding, symbols: was === is ? earlier : plan.space.symbols }, context };
}

function hasSymbolsOf(from: Model, { vocabulary, symbols }: Space): boolean {
  const { decoder, classifier } = predictorOf(from);
  return classifier.design.vocabulary.key === vocabulary.key && `${decoder?.symbols}` === `${symbols}`;
}

/** The mean of the new experts and the earlier ones, where they judge the same steps and symbols. */
export function withEarlierExperts(from: Model | undefined, space: Space, fresh: Experts): Experts {
  const earlier = from && hasSymbolsOf(from, space) ? predictorOf(from).decoder?.experts : undefined;
  if (earlier?.embedding !== fresh.embedding) return fresh;
  const [a, b] = [earlier.network, fresh.network];
  const halfway = (x: Floats, y: Floats): Floats => div(add(x, y), 2);
  const network = {
    hidden: { weights: concat([a.hidden.weights, b.hidden.weights], 1), bias: concat([a.hidden.bias, b.hidden.bias]) },
    output: {
      weights: div(concat([a.output.weights, b.output.weights]), 2),
      bias: halfway(a.output.bias, b.output.bias),
    },
  };
  const forests = [earlier, fresh].flatMap(({ forest }) => forest ?? []);
  const meanOf = (part: keyof Blend): number => (earlier.blend[part] + fresh.blend[part]) / 2;
  return {
    ...fresh,
    network,
    forest: forests.length > 0 ? joinForests(forests) : undefined,
    linear: {
      weights: halfway(earlier.linear.weights, fresh.linear.weights),
      bias: halfway(earlier.linear.bias, fresh.linear.bias),
    },
    blend: { network: meanOf("network"), forest: meanOf("forest"), linear: meanOf("linear"), prior: meanOf("prior") },
    prior: fresh.prior.map((share, k) => (share + earlier.prior[k]) / 2),
  };
}

/** [steps, symbols]: what the earlier model makes of the recordings, from which they are first aligned. */
async function likelihoodsFrom(
  from: Model,
  { vocabulary, recordings }: Dataset,
  symbols: readonly Values[],
  pool: number,
): Promise<Float32Array> {
  const { classifier } = predictorOf(from);
  const earlier = classifier.design.vocabulary;
  const known = symbols.map((values) => {
    const own = earlier.layout.variables.map(({ kind }): number => (kind === "sigmoid" ? 0 : -1));
    for (const { variable, value } of vocabulary.namesOf(values).flatMap((name) => earlier.find(name) ?? [])) {
      own[variable] = Math.max(0, own[variable]) | value;
    }
    for (const { kind, variable } of earlier.propositions)
      if (kind === "joint") own[variable] = Math.max(0, own[variable]);
    return own;
  });
  // A new class of an exclusive group is a value that the earlier model cannot give.
  const factors = known.map((own) => (own.includes(-1) ? LIKELIHOOD.novel : 1));
  const parts: Float32Array[] = [];
  for (const recording of recordings) {
    const scores = symbolScores(earlier, classifier.logits(await recording.load()), known);
    const likelihoods = scores.map((score, i) => factors[i % known.length] * Math.exp(score) + LIKELIHOOD.least);
    parts.push(pooled(likelihoods, known.length, pool));
  }
  return stacked(parts, known.length).data;
}

/** With the same symbols and steps, the earlier model judges in context, and gives its runs too. */
export async function earlierOpinion(from: Model, dataset: Dataset, space: Space): Promise<Opinion> {
  const { classifier, decoder } = predictorOf(from);
  const { symbols, embedding } = space;
  if (!decoder || !hasSymbolsOf(from, space) || poolOf(decoder) !== embedding.pool) {
    return { likelihoods: await likelihoodsFrom(from, dataset, symbols, embedding.pool) };
  }
  const scores: Float32Array[] = [];
  for (const recording of dataset.recordings) scores.push(scoredOf(classifier, decoder, await recording.load()).scores);
  return { likelihoods: likelihoodsOf(stacked(scores, symbols.length).data, symbols.length), runs: decoder.runs };
}

/** Drops the findings that the claims leave some names open, where the earlier model settles those. */
export function withoutSettled(from: Model | undefined, proofs: readonly Finding[]): Finding[] {
  return proofs.filter(({ code, names = [] }) => {
    if (!from || !["unconstrained", "swappable", "negatable", "one-sided"].includes(code)) return true;
    return names.filter((name) => !from.names.includes(name)).length > (code === "swappable" ? 1 : 0);
  });
}

/** Models of format version 1 were called sound without labels, and have no accuracy. */
export function continuesSound(from: Model | undefined, { names }: ResolvedVocabulary): boolean {
  return from?.report.verdict === "sound" && from.report.accuracy !== undefined && from.names.length === names.length;
}

/** A model holds none of its training data, so it keeps only the classes that the new examples show again. */
export function withForgotten(
  from: Model | undefined,
  report: Report,
  vocabulary: ResolvedVocabulary,
  scored: readonly Scored[],
): Report {
  if (!from) return report;
  const unseen = new Set(from.names.map((name) => vocabulary.get(name).name));
  for (const { logits } of scored) {
    probabilitiesOf(vocabulary, logits).forEach((probability, i) => {
      if (probability > 0.5) unseen.delete(vocabulary.names[i % vocabulary.names.length]);
    });
  }
  if (unseen.size === 0) return report;
  const names = [...unseen];
  const message = `These examples never show ${showNames(names)}, so the continued model forgets what it knew of that.`;
  const { verdict: _, findings, ...rest } = report;
  const forgotten = finding("unconstrained", "fatal", message, "Add some of the earlier examples that do.", { names });
  return reportOf([forgotten, ...findings], rest);
}
