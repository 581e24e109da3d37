// Models of every kind, with arbitrary weights: quick to make, and never sure, so that their labels often change.
import { flattenTree, randomNormal } from "../../../src/autodiff/index.ts";
import { resolveVocabulary } from "../../../src/automata/vocabulary.ts";
import { combinations } from "../../../src/kernels/guards.ts";
import { contextWidth } from "../../../src/learn/features/context.ts";
import { embed, fitEmbedding } from "../../../src/learn/features/embedding.ts";
import { createFraming } from "../../../src/learn/features/framing.ts";
import { fitRanges } from "../../../src/learn/features/novelty.ts";
import { buildNetwork } from "../../../src/learn/model/architecture.ts";
import { forestOf } from "../../../src/learn/model/forest.ts";
import { classifierOf } from "../../../src/learn/model/hosts.ts";
import { Model } from "../../../src/learn/model.ts";
import { NETWORK_KINDS } from "../../../src/learn/train/networks.ts";
import { Random } from "../../../src/random.ts";

const letters = (count) => Array.from({ length: count }, (_, i) => `n${i}`);
const STATISTICS = { window: 20, stride: 7, statistics: true };
const MIXED = [{ exclusive: ["a", "b"] }, { independent: ["c"] }, { joint: ["d", "e"] }];

export const KINDS = {
  "single rows": { pool: 1 },
  "pooled rows with gaps": { pool: 3, framing: { missing: "interpolate", rate: 50 }, frameWeight: 0.5 },
  "a barometer's statistics": { pool: 1, framing: { ...STATISTICS, rate: 50 }, level: 101_325 },
  "short windows of many channels": {
    pool: 2,
    framing: { window: 4, stride: 5, statistics: true },
    length: 1500,
    rowShape: [14],
  },
  "windows of very wide rows": { framing: STATISTICS, rowShape: [130], network: "linear", length: 500 },
  sound: { pool: 2, framing: { window: 200, stride: 80, audio: true, rate: 8000 }, rowShape: [2], length: 9000 },
  "a convolution over windows": { pool: 1, framing: { window: 40, stride: 10 }, network: "conv1d", frameWeight: 0.5 },
  pictures: { pool: 1, rowShape: [24, 23, 2], network: "conv2d", frameWeight: 0.5, length: 60 },
  "runs without experts": { vocabulary: MIXED, runs: true, frameWeight: 0.7, framing: { stride: 2 }, rowShape: [] },
  "a fixed cost": { vocabulary: MIXED, framing: STATISTICS },
  "a large vocabulary": { vocabulary: [{ independent: letters(7) }, { exclusive: ["a", "b", "c"] }] },
};

/** Noisy waves whose level and pace change now and then. Some stretches are constant, as a sensor's at rest are. */
export function rowsFor({ rowShape = [3], length = 600, level = 0, framing = {} }, seed = 1) {
  const random = new Random(seed);
  const width = rowShape.reduce((a, b) => a * b, 1);
  const data = new Float32Array(length * width);
  for (let start = 0, end = 0; start < length; start = end) {
    end = Math.min(length, start + random.between(1, Math.ceil(length / 8)));
    const size = random.below(4) ? 1 : 0;
    for (let c = 0; c < width; c++) {
      const [mean, pace] = [2 * random.normal(), 2 * random.uniform()];
      for (let t = start; t < end; t++) {
        const isMissing = framing.missing && (t + 9 * c) % 23 < 5;
        data[t * width + c] = isMissing
          ? Number.NaN
          : level + mean + size * (Math.sin(pace * t) + 0.3 * random.normal());
      }
    }
  }
  return { data, shape: [length, ...rowShape] };
}

function forestFor({ data, shape: [count, width] }, symbols, random) {
  const forest = { roots: [], feature: [], threshold: [], right: [] };
  const grow = (depth) => {
    const feature = depth > 5 || random.below(5) === 0 ? -1 : random.below(width);
    const node = forest.feature.push(feature) - 1;
    forest.threshold.push(feature < 0 ? 0 : data[random.below(count) * width + feature] + 0.01);
    forest.right.push(random.below(symbols));
    if (feature < 0) return;
    grow(depth + 1);
    forest.right[node] = forest.feature.length;
    grow(depth + 1);
  };
  for (let tree = 0; tree < 6; tree++, grow(0)) forest.roots.push(forest.feature.length);
  return forestOf(forest);
}

/** With a `pool` it has experts, and with `own` a user's network. */
export function modelOf(kind) {
  const { network: name = "mlp", pool, frameWeight = 0, own } = kind;
  const random = new Random(5);
  const vocabulary = resolveVocabulary(kind.vocabulary ?? { exclusive: ["a", "b", "c"] });
  const framing = createFraming(kind.framing ?? {});
  const rows = rowsFor(kind, 0);
  const frames = framing.frames(rows, "rows");
  const [count, ...frameShape] = frames.shape;
  const size = frames.data.length / count;
  const sample = Array.from({ length: count }, (_, t) => frames.data.slice(t * size, (t + 1) * size));
  const ranges = fitRanges(sample, NETWORK_KINDS[name].scaledWidth(frameShape));
  const scaled = () => sample.map((frame) => Float32Array.from(frame));
  const { layers } = NETWORK_KINDS[name].hidden(frameShape, vocabulary.layout, scaled);
  const architecture = own ? undefined : [...layers, ["output", vocabulary.layout.width]];
  const network = own ?? buildNetwork(architecture);
  const draw = (shape) =>
    randomNormal(shape, random, 3 / Math.sqrt(shape.reduce((a, b) => a * b) / shape.at(-1)), "f32");
  const first = Object.entries(flattenTree(network.init(frameShape, random)));
  const weights = Object.fromEntries(
    first.map(([key, { shape }]) => [key, shape.length > 1 ? draw(shape) : randomNormal(shape, random, 0.1, "f32")]),
  );
  const preprocessor = { rowShape: rows.shape.slice(1), framing, frameShape, scaling: ranges.scaling };
  const classifier = classifierOf({ vocabulary, preprocessor, architecture, network }, weights);

  const symbols = combinations(vocabulary.layout.variables.map(({ size }) => size));
  const each = (value) => symbols.map((_, k) => value(k));
  let decoder = (pool || kind.runs) && {
    symbols,
    frameWeight,
    runs: {
      lengths: each((k) => 3 + 30 * (k % 2)),
      stages: each((k) => 4 - (k % 3)),
      initial: each(() => 1 / symbols.length),
      transitions: each((from) => each((to) => (from === to ? 0 : 0.1 + random.uniform()))),
    },
  };
  if (pool) {
    const embedding = fitEmbedding(framing, sample, pool);
    const steps = embed(embedding, framing, frames);
    const context = { scales: 3, features: Math.min(5, steps.shape[1]) };
    const affine = (inputs, units) => ({ weights: draw([inputs, units]), bias: draw([units]) });
    const experts = {
      embedding,
      context,
      network: { hidden: affine(contextWidth(steps.shape[1], context), 16), output: affine(16, symbols.length) },
      forest: forestFor(steps, symbols.length, random),
      linear: affine(steps.shape[1], symbols.length),
      blend: { network: 0.7, forest: 0.3, linear: 0.1, prior: 0.5 },
      prior: each((k) => (2 * k + 1) / symbols.length ** 2),
    };
    decoder = { ...decoder, experts };
  }
  const predictor = { classifier, decoder, ranges, calibration: { slope: 0.8, intercept: 0.1 } };
  return new Model(predictor, { history: [], report: { findings: [] } });
}
