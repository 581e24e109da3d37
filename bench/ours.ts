/** tempograd as a contestant, through its built package and public calls only. An argument sets `products`. */
import { learn, score } from "tempograd";
import * as ad from "tempograd/autodiff";
import type {
  ChainJob,
  CtcJob,
  GruJob,
  LearningJob,
  MatrixChainJob,
  RecordingsJob,
  TrainingJob,
} from "./harness/jobs.ts";
import { type Formulation, serve } from "./harness/protocol.ts";
import { trainer } from "./trainer.ts";

type Scoring = Formulation<ReturnType<typeof score>>;
const scored: Scoring["values"] = ({ logP, gradient }) => [logP, gradient.data];

function chain({ vocabulary, claims, logits, lengths }: ChainJob): Scoring {
  return { run: () => score({ vocabulary, claims, logits, lengths, gradient: true }), values: scored };
}

function ctc({ logits, transcripts }: CtcJob): Scoring {
  const [batch, length] = transcripts.shape;
  const names = Array.from({ length: logits.shape[2] }, (_, k) => (k ? `c${k}` : "blank"));
  const random = new ad.Random(1);
  const labels = transcripts.data.slice();
  const claimOf = (_: unknown, b: number): { satisfies: string } => {
    const own = [...labels.subarray(b * length, (b + 1) * length)];
    // A blank is optional, except between two equal labels.
    return { satisfies: `phases(${own.map((k, i) => `blank${k === own[i - 1] ? "" : "?"}, ${names[k]}`)}, blank?)` };
  };
  const run = (): ReturnType<typeof score> => {
    const claims = Array.from({ length: batch }, claimOf);
    random.shuffle(labels);
    return score({ vocabulary: { exclusive: names }, claims, logits, gradient: true });
  };
  return { run, values: scored };
}

/** An optimiser's step has threads, which `grad` has not. */
function gru({ x, weights }: GruJob): Formulation {
  const layer = ad.layers.gru(weights[2].shape[0]);
  const loss = ([a, b, c, d]: ad.Tensor[]): ad.Tensor =>
    ad.sum(layer.apply({ input: { weights: a, bias: b }, hidden: { weights: c, bias: d } }, x));
  const optimiser = ad.sgd(weights, { learningRate: 0 });
  return {
    run: () => optimiser.step(loss),
    values: () =>
      ad
        .grad(loss)(weights)
        .map(({ data }) => data),
  };
}

function matrixChain({ v, matrices, w, resident }: MatrixChainJob): Formulation {
  const gradientOf = ad.grad((m) => ad.sum(ad.logMatrixChain(v, m, w)));
  const values = (): ArrayLike<number>[] => [ad.logMatrixChain(v, matrices, w).data, gradientOf(matrices).data];
  if (!resident) return { run: () => gradientOf(matrices), values };
  // The matrices hang on one dummy parameter, so that their gradient is computed but neither applied nor copied out.
  const optimiser = ad.sgd(ad.zeros([]));
  const [start, held, end] = [v, matrices, w].map((x) => optimiser.hold(x));
  const attached = ad.defineOp({ name: "attached", forward: () => held, backward: () => [0] });
  return { run: () => optimiser.step((dummy) => ad.sum(ad.logMatrixChain(start, attached(dummy), end))), values };
}

function training(job: TrainingJob, products: ad.Products): Formulation<number[]> {
  const { optimiser, losses } = trainer(job, { products });
  return { run: () => losses.map((loss) => optimiser.step(loss)), values: (values) => [values] };
}

function learning({ batches, vocabulary, network, test, target, epochs }: LearningJob): Formulation<number> {
  const run = async (): Promise<number> => {
    const examples = batches.flatMap(({ frames, claims, lengths }) => {
      const size = frames.data.length / frames.shape[0];
      let end = 0;
      return claims.map((claim, b) => {
        end += lengths[b] * size;
        const data = frames.data.subarray(end - lengths[b] * size, end);
        return { frames: { data, shape: frames.shape.with(0, lengths[b]) }, ...claim };
      });
    });
    const model = await learn(examples, { vocabulary, network, epochs, seed: 1 });
    const said = model.classify(test.frames);
    return test.symbols.data.filter((digit, i) => said[i][0] === `${digit}`).length / said.length;
  };
  return { run, values: (accuracy) => [[Math.min(accuracy, target)]] };
}

function recordings({ names, train, test, options, target }: RecordingsJob): Formulation<number> {
  const run = async (): Promise<number> => {
    const examples = train.map(({ rows, symbols }) => ({
      frames: rows,
      labels: Array.from(symbols.data, (symbol) => names[symbol] ?? null),
    }));
    const model = await learn(examples, { vocabulary: { exclusive: names }, seed: 1, ...options });
    let [right, all] = [0, 0];
    for (const { rows, symbols } of test) {
      all += symbols.data.filter((symbol) => symbol >= 0).length;
      for (const { start, end, names: said } of model.segment(rows))
        right += symbols.data.subarray(start, end).filter((symbol) => names[symbol] === said[0]).length;
    }
    return right / all;
  };
  return { run, values: (accuracy) => [[Math.min(accuracy, target)]] };
}

const products = process.argv[2] as ad.Products | undefined;
const steps = { training: (job: TrainingJob) => ({ adam: () => training(job, products ?? "exact") }) };
await serve(
  products
    ? steps
    : {
        ...steps,
        chain: (job: ChainJob) => ({ score: () => chain(job) }),
        ctc: (job: CtcJob) => ({ score: () => ctc(job) }),
        gru: (job: GruJob) => ({ step: () => gru(job) }),
        "matrix-chain": (job: MatrixChainJob) => ({ grad: () => matrixChain(job) }),
        learning: (job: LearningJob) => ({ learn: () => learning(job) }),
        recordings: (job: RecordingsJob) => ({ learn: () => recordings(job) }),
      },
);
