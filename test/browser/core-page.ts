// Runs in a page or a worker, without gpu.js.
import { adam, linear, mean, Random, randomNormal, square } from "../../src/autodiff/index.ts";
import { check, explain, learn, loadModel, score, usePlainArrays } from "../../src/index.ts";
import { func } from "../../src/kernels/wasm/assembler.ts";
import { i32 } from "../../src/kernels/wasm/instructions.ts";
import { kernelFamily } from "../../src/kernels/wasm/machine.ts";
import { ThreadedMachine } from "../../src/kernels/wasm/threaded-machine.ts";
import * as runtime from "../../src/runtime.ts";
import { accuracy, blobs, vocabulary } from "../learn/blobs.ts";

export { score };

let workers = 0;
globalThis.Worker = class extends Worker {
  constructor(...values) {
    super(...values);
    workers++;
  }
};
export const workersStarted = () => workers;

const ROW = [[2, 2, 1, 0]];

export function holdMany(bytes) {
  const file = Uint8Array.from(bytes);
  const models = Array.from({ length: 10_000 }, () => loadModel(file));
  const labels = new Set(models.map((model) => `${model.segment(ROW)[0].names}`));
  const optimisers = Array.from({ length: 300 }, (_, i) => adam([i]));
  return { labels: [...labels], right: optimisers.filter((one, i) => one.parameters().item() === i).length };
}

/** Results or error codes, before and after asking for plain arrays. */
export async function underPolicy(bytes) {
  // Code that a debugger calls directly is exempt from the page's policy.
  await new Promise((resolve) => setTimeout(resolve));
  const file = Uint8Array.from(bytes);
  const calls = {
    check: () => check({ satisfies: "F a" }, [["a"]]) === 1,
    segment: () => loadModel(file).segment(ROW).length,
    runtime: () => runtime.loadModel(file).predict(ROW).shape,
    predict: () => loadModel(file).predict(ROW).shape,
    explain: () =>
      explain({ claim: { satisfies: "F a" }, vocabulary: { independent: ["a"] }, probs: [[0.5]] }).posteriors.shape,
    score: () =>
      score({ claims: { satisfies: "F a" }, vocabulary: { independent: ["a"] }, probs: [[0.5]], gradient: true })
        .gradient.shape,
  };
  const attempt = (call) => {
    try {
      return call();
    } catch (error) {
      return error.code ?? String(error);
    }
  };
  return [false, true].map((plain) => {
    usePlainArrays(plain);
    return Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, attempt(call)]));
  });
}

export async function train() {
  const { examples, test } = blobs();
  return accuracy(loadModel((await learn(examples, { vocabulary })).save()), test);
}

/** Steps that are large enough to be shared among threads, with pauses in which workers can start. */
export async function weightsAfterSteps(threads) {
  const random = new Random(1);
  const [x, weights] = [256, 128].map((rows) => randomNormal([256, rows], random, 1, "f32"));
  const optimiser = adam(weights, { threads });
  for (let step = 0; step < 10; step++) {
    optimiser.step((w) => mean(square(linear(x, w))));
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  const { data } = optimiser.parameters();
  optimiser.dispose();
  return [...data];
}

const STORE = kernelFamily(() => func({ at: "i32", value: "i32" }, ({ at, value }) => i32.store(at, value)));

/** A job gives the same bits if its workers never start. This one ends only when one has run a task while we wait. */
export async function awaitWorker() {
  const machine = new ThreadedMachine("f32", 2);
  const flag = machine.allocate(1);
  for (let seen = 0; !seen; await new Promise((resolve) => setTimeout(resolve, 10))) {
    machine.heap.ints(flag, 1).fill(0);
    const deadline = performance.now() + 50;
    machine.split(2, 1e9, (from) => {
      if (from === 0) machine.run(STORE, 0, [flag, 1]);
      else while (!seen && performance.now() < deadline) seen = Atomics.load(machine.heap.ints(flag, 1), 0);
    });
  }
  machine.dispose();
}

const WORKER = `onmessage = async ({ data: [url, name, values] }) => {
  try {
    postMessage({ result: await (await import(url))[name](...values) });
  } catch (error) {
    postMessage({ error: String(error) });
  }
};`;
let worker: Worker;

/** Calls another of these exports in a worker. */
export function inWorker(name, ...values) {
  worker ??= new Worker(URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" })), { type: "module" });
  worker.postMessage([import.meta.url, name, values]);
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data.error ? reject(new Error(data.error)) : resolve(data.result));
  });
}
