/** Each kind of op, small and large: on resident tensors, with its gradient, and as a plain call with its copies. */
import * as ad from "tempograd/autodiff";
import { aligned } from "../experiments/table.ts";
import { secondsPerCall } from "./timing.ts";

const OPS: Record<string, (x: ad.Tensor) => ad.Tensor> = {
  add: (x) => ad.add(x, x),
  "add a row": (x) => ad.add(x, ad.slice(x, 0, 1)),
  exp: ad.exp,
  tanh: ad.tanh,
  "sum of rows": (x) => ad.sum(x, 1),
  "sum of columns": (x) => ad.sum(x, 0),
  logSoftmax: (x) => ad.logSoftmax(x),
  logsumexp: (x) => ad.logsumexp(x, 1),
  transpose: (x) => ad.transpose(x),
  concat: (x) => ad.concat([x, x], 1),
  "matmul, 4 × 4 batches": (x) => ad.matmul(ad.reshape(x, [-1, 4, 4]), ad.reshape(x, [-1, 4, 4])),
};

const show = (seconds: number): string => (1e6 * seconds).toFixed(seconds < 1e-4 ? 1 : 0);

for (const shape of [
  [4, 4],
  [1000, 1000],
  [250_000, 4],
]) {
  const x = ad.randomNormal(shape, new ad.Random(1));
  const held = ad.resident(x, { threads: 1 });
  // Small ops repeat within one run, so that its own cost is not counted.
  const repeats = x.size < 1000 ? 100 : 1;
  const rows = Object.entries(OPS).map(([name, op]) => {
    const gradient = ad.grad((x) => ad.sum(op(x)));
    const onDevice = (): unknown =>
      held.run((x) => {
        for (let i = 0; i < repeats; i++) op(x);
      });
    const times = [onDevice, () => op(x), () => gradient(x)].map((run) => secondsPerCall(run, 0.04));
    return [name, ...[times[0] / repeats, times[1], times[2]].map(show)];
  });
  console.log(`\n${aligned([[`µs on f32 [${shape.join(", ")}]`, "resident", "plain call", "grad"], ...rows])}`);
}
