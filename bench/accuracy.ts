/** What the option `products` costs in accuracy, on the tasks of the learning race. It takes no timings. */
import * as ad from "tempograd/autodiff";
import { table } from "./harness/tables.ts";
import { learningJob, ROWS } from "./suites/learning.ts";
import { network, trainer } from "./trainer.ts";

const PRODUCTS = ["exact", "int8", "sampled"] as const;
const SEEDS = [1, 2, 3, 4, 5];
const PASSES = 6;
const MEAN_PIXEL = 0.13;

const rows = ["mlp", "1,024 dense features"].map((name) => {
  const job = learningJob(...ROWS[name]);
  // Pixels are centred, since products of mostly zeros would stay exact.
  for (const { frames } of name === "mlp" ? [...job.batches, job.test] : [])
    frames.data = frames.data.map((x) => x - MEAN_PIXEL);
  const accuracyOf = (products: ad.Products, seed: number): number => {
    const random = new ad.Random(seed);
    const weights = job.weights.map(({ data, shape }) => ({ data: random.shuffle(data.slice()), shape }));
    const { optimiser, losses } = trainer({ ...job, weights }, { products });
    for (let pass = 0; pass < PASSES; pass++) {
      const learningRate = job.learningRate * (1 - pass / PASSES);
      for (const loss of random.shuffle(losses)) optimiser.step(loss, { learningRate });
    }
    const said = optimiser.run((parameters) => ad.argmax(network(parameters, ad.tensor(job.test.frames))));
    optimiser.dispose();
    return 100 * ad.mean(ad.equal(said, job.test.symbols)).item();
  };
  const cells = PRODUCTS.map((products) => {
    const all = SEEDS.map((seed) => accuracyOf(products, seed));
    const [mean, least, most] = [ad.mean, ad.min, ad.max].map((summary) => summary(all).item().toFixed(2));
    return `${mean} (${least} to ${most})`;
  });
  return [name, ...cells];
});
console.log(`Test accuracy in percent after ${PASSES} passes: the mean and the range of ${SEEDS.length} seeds.\n`);
console.log(table(["", ...PRODUCTS], rows));
