/** Classifiers with threads, and with users' own networks. They share devices, so a model holds no memory of its own. */
import { mapTree, type Resident, resident, type Tensor, unflattenTree } from "../../autodiff/index.ts";
import { DEFAULT_THREADS } from "../../kernels/backend.ts";
import { type Hosting, hosting } from "../../kernels/wasm/host.ts";
import { ThreadedMachine } from "../../kernels/wasm/threaded-machine.ts";
import { availableThreads } from "../../kernels/wasm/threads.ts";
import { Random } from "../../random.ts";
import { Classifier, type NamedTensors } from "./classifier.ts";
import { type Design, logitsOf } from "./design.ts";

interface Host {
  readonly device: Resident<unknown>;
  /** The device's copy of each tree of weights. */
  readonly copies: WeakMap<object, unknown>;
  size: number;
}

/** Past this many weights (64 MiB), a device is replaced, and those still in use are copied in again. */
const MOST_KEPT = 2 ** 24;

/** By their number of threads. One that is running is taken out, since a network may call another model. */
const idle: (WeakRef<Host> | undefined)[] = [];

function runWith<T extends object>(weights: T, threads: number, run: (weights: T) => Tensor): Tensor {
  let host = idle[threads]?.deref();
  idle[threads] = undefined;
  if (!host || (host.size > MOST_KEPT && !host.copies.has(weights))) {
    host?.device.dispose();
    host = { device: resident({}, { precision: "f32", threads }), copies: new WeakMap(), size: 0 };
  }
  const taken = host;
  const hold = (leaf: Tensor): Tensor => {
    taken.size += leaf.size;
    return taken.device.hold(leaf);
  };
  try {
    if (!taken.copies.has(weights)) taken.copies.set(weights, mapTree(weights, hold));
    return taken.device.run(() => run(taken.copies.get(weights) as T));
  } finally {
    idle[threads] = new WeakRef(taken);
  }
}

/** Named weights as the tree that the design's network takes. */
export function parametersOf({ network, preprocessor }: Design, weights: NamedTensors): unknown {
  return unflattenTree(network.init(preprocessor.frameShape, new Random(0)), weights);
}

/** For built-in networks, by their number of threads. */
const threaded: (Hosting | undefined)[] = [];

/** A classifier for any network, built in or not. */
export function classifierOf(design: Design, weights: NamedTensors, threads = DEFAULT_THREADS): Classifier {
  if (design.architecture) {
    const count = availableThreads(threads);
    if (count > 1) threaded[count] ??= hosting(() => new ThreadedMachine("f32", count));
    return new Classifier(design, weights, threaded[count]);
  }
  const boxed = [parametersOf(design, weights)];
  return new Classifier(design, weights, undefined, {
    context: design.network.context,
    logits: (frames) =>
      runWith(boxed, threads, ([placed]) => logitsOf(design, placed, { frames, lengths: [frames.shape[0]] }))
        .data as Float32Array,
  });
}
