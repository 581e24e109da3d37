/** What worker threads give to a training step on MNIST, from a job too small to share up to a large batch. */
import { availableParallelism } from "node:os";
import * as ad from "tempograd/autodiff";
import { mnist } from "../experiments/images.ts";
import { aligned } from "../experiments/table.ts";
import { secondsPerCall } from "./timing.ts";

const { apply, conv2d, dense, flatten, maxPool, sequential } = ad.layers;
const relu = { activation: "relu" } as const;
const NETWORKS: [name: string, network: ad.Network, batches: number[]][] = [
  ["784-4", sequential(flatten(), dense(4)), [8]],
  ["784-128-16", sequential(flatten(), dense(128, relu), dense(16)), [25, 200, 1600]],
  // Shifted pixels leave no zeros to skip.
  [
    "dense inputs",
    sequential(
      apply((x) => ad.sub(x, 0.13)),
      flatten(),
      dense(128, relu),
      dense(16),
    ),
    [1600],
  ],
  [
    "conv",
    sequential(conv2d(8, 5, relu), maxPool(2), conv2d(16, 5, relu), maxPool(2), flatten(), dense(16)),
    [25, 200],
  ],
];
const ROUNDS = 3;
/** Seconds. Until the JavaScript compiler has finished, it takes the other core. */
const WARM_UP = 1.5;

const { train } = mnist();
const cores = availableParallelism();
const rows = NETWORKS.flatMap(([name, network, batches]) =>
  batches.map((count) => {
    const digits = Array.from({ length: count }, (_, i) => i % 10);
    const pixels = ad.reshape(ad.div(train.draw(digits, new ad.Random(1)), 255), [count, 28, 28, 1]);
    const runs = [1, cores].map((threads) => {
      const optimiser = ad.adam(network.init([28, 28, 1], new ad.Random(1)), { threads });
      const frames = optimiser.hold(pixels);
      const step = (): number => optimiser.step((p) => ad.neg(ad.mean(ad.logSoftmax(network.apply(p, frames)))));
      return { optimiser, step, times: [] as number[] };
    });
    for (const { step } of runs) secondsPerCall(step, WARM_UP / 2);
    // Taking turns spreads a noisy neighbour over both.
    for (let round = 0; round < ROUNDS; round++) for (const { step, times } of runs) times.push(secondsPerCall(step));
    for (const { optimiser } of runs) optimiser.dispose();
    const [one, all] = runs.map(({ times }) => 1e6 * times.sort((a, b) => a - b)[ROUNDS >> 1]);
    return [`${name}, ${count}`, one.toFixed(0), all.toFixed(0), `${(one / all).toFixed(2)}×`];
  }),
);
console.log(`Node ${process.version}; µs a step.`);
console.log(aligned([["network, frames", "1 thread", `${cores} threads`, "speed-up"], ...rows]));
