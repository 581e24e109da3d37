/**
 * Runs trained layers straight on their kernels. All models share one machine, so a model holds no memory of its own,
 * and a program that only predicts bundles neither the autodiff nor its other kernels.
 */
import type { FloatArray } from "../../arrays.ts";
import type { Windows } from "../backend.ts";
import { convolve } from "./convolution.ts";
import { type Host, ONE_THREAD } from "./host.ts";
import { matmul } from "./matmul.ts";
import { pool } from "./pooling.ts";

/** `weights` are [...window, inputs, outputs]. They and the `bias` must never change, as a copy may be kept. */
interface Weighted {
  readonly weights: FloatArray;
  readonly bias?: FloatArray;
  readonly outputs: number;
  readonly relu: boolean;
}

export type TrainedLayer =
  | ({ readonly kind: "dense" } & Weighted)
  | ({ readonly kind: "convolution"; readonly windows: Omit<Windows, "batch"> } & Weighted)
  | { readonly kind: "maxPool"; readonly windows: Omit<Windows, "batch"> };

/** The layers' output for `x`, which is any number of whole inputs. With `once`, no copy of the weights is kept. */
export function forward(
  layers: readonly TrainedLayer[],
  x: Float32Array,
  { on = ONE_THREAD, once = false } = {},
): Float32Array {
  if (x.length === 0) return x;
  const host = on();
  const { machine } = host;
  if (!once && !layers.every((layer) => layer.kind === "maxPool" || host.holds(layer.weights)))
    host.keep(layers.flatMap((layer) => (layer.kind === "maxPool" ? [] : [layer.weights, layer.bias ?? []].flat())));
  machine.enter();
  try {
    let [a, length] = [machine.upload(x), x.length];
    for (const layer of layers) [a, length] = applyLayer(host, layer, a, length);
    return machine.read(a, length) as Float32Array;
  } finally {
    machine.leave();
  }
}

function applyLayer(host: Host, layer: TrainedLayer, a: number, length: number): [address: number, length: number] {
  const { machine } = host;
  const written = (size: number, write: (y: number) => void): [number, number] => {
    const y = machine.allocate(size);
    machine.withScratch(() => write(y));
    return [y, size];
  };
  const operands = ({ weights, bias, relu }: Weighted, y: number) => ({
    y,
    a,
    b: host.addressOf(weights),
    bias: host.addressOf(bias),
    relu,
  });
  if (layer.kind === "dense") {
    const [k, n] = [layer.weights.length / layer.outputs, layer.outputs];
    const product = { batch: 1, m: length / k, k, n, transposeA: false, transposeB: false };
    return written(product.m * n, (y) => matmul(machine, operands(layer, y), product));
  }
  const { rows, columns, channels } = layer.windows;
  const windows = { ...layer.windows, batch: length / (rows.input * columns.input * channels) };
  const positions = windows.batch * rows.output * columns.output;
  if (layer.kind === "maxPool") return written(positions * channels, (y) => pool(machine, "max", y, a, windows));
  const filters = layer.outputs;
  return written(positions * filters, (y) => convolve(machine, operands(layer, y), { ...windows, filters }));
}
