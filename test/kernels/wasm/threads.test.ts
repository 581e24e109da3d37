import { execFileSync } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import { expect } from "chai";
import {
  adam,
  conv2d,
  layers,
  logSoftmax,
  maxPool,
  mean,
  Random,
  randomNormal,
  relu,
} from "../../../src/autodiff/index.ts";
import { func } from "../../../src/kernels/wasm/assembler.ts";
import { Governor } from "../../../src/kernels/wasm/governor.ts";
import { i32 } from "../../../src/kernels/wasm/instructions.ts";
import { kernelFamily } from "../../../src/kernels/wasm/machine.ts";
import { ThreadedMachine } from "../../../src/kernels/wasm/threaded-machine.ts";
import { score } from "../../../src/score.ts";

const PLENTY = 1e9;
const STORE = kernelFamily(() => func({ at: "i32", value: "i32" }, ({ at, value }) => i32.store(at, value)));
const INCREMENT = kernelFamily(() =>
  func({ at: "i32" }, ({ at }) => i32.store(at, i32.add(i32.load(at), i32.const(1)))),
);

describe("threads", () => {
  /** The caller's part waits for the other, which therefore only a worker can have run. */
  function onWorker(machine, part) {
    const flag = machine.allocate(1);
    machine.heap.ints(flag, 1).fill(0);
    machine.split(2, PLENTY, (from) => {
      if (from === 0) part(flag);
      else while (Atomics.load(machine.heap.ints(flag, 1), 0) === 0);
    });
  }

  it("run tasks on a worker, in memory that grew after it started", () => {
    const machine = new ThreadedMachine("f32", 2);
    for (const length of [1, 2 ** 24]) {
      const last = machine.at(machine.allocate(length), length - 1);
      onWorker(machine, (flag) => {
        machine.run(STORE, 0, [last, 7]);
        machine.run(STORE, 0, [flag, 1]);
      });
      expect(machine.heap.ints(last, 1)[0]).to.equal(7);
    }
    machine.dispose();
  });

  it("bring a worker's error to the caller, and go on working", () => {
    const machine = new ThreadedMachine("f32", 2);
    const fault = (flag) => {
      machine.run(STORE, 0, [flag, 1]);
      machine.run(STORE, 0, [2 ** 30, 1]);
    };
    expect(() => onWorker(machine, fault)).to.throw(/in a worker.*out of bounds/);
    onWorker(machine, (flag) => machine.run(STORE, 0, [flag, 1]));
    machine.dispose();
  });

  it("run each call once, however many a task holds", () => {
    const machine = new ThreadedMachine("f32", 3);
    const counters = machine.allocate(5);
    machine.split(5, PLENTY, (from, to) => {
      for (let i = 0; i < 60_000 * (to - from); i++)
        machine.run(INCREMENT, 0, [machine.at(counters, from + (i % (to - from)))]);
    });
    expect([...machine.heap.ints(counters, 5)]).to.eql(Array(5).fill(60_000));
    machine.dispose();
  });

  it("never change a training run's bits", () => {
    const network = layers.sequential(
      layers.conv2d(9, 3, { activation: "relu", padding: "same" }),
      layers.maxPool(2),
      layers.conv2d(16, 3, { activation: "relu" }),
      layers.flatten(),
      layers.dropout(0.2),
      layers.dense(130, { activation: "relu" }),
      layers.dense(7),
    );
    const train = (threads) => {
      const random = new Random(1);
      const optimiser = adam(network.init([15, 14, 2], random), { threads });
      const x = optimiser.hold(relu(randomNormal([301, 15, 14, 2], random)));
      for (let i = 0; i < 25; i++) optimiser.step((p) => mean(logSoftmax(network.apply(p, x, random))));
      const state = optimiser.state();
      optimiser.dispose();
      return state;
    };
    expect(train(2)).to.eql(train(1));
  });

  it("never change the bits of a wide convolution's gradient, which skips zeros in a product", () => {
    const random = new Random(1);
    const [x, weights] = [randomNormal([16, 8, 8, 64], random), randomNormal([3, 3, 64, 32], random, 0.05)];
    const [alone, shared] = [1, 2].map((threads) => {
      const optimiser = adam(weights, { threads });
      for (let step = 0; step < 80; step++) optimiser.step((w) => mean(maxPool(conv2d(x, w), 3)));
      const { data } = optimiser.parameters();
      optimiser.dispose();
      return data;
    });
    expect(shared.every((w, i) => w === alone[i])).to.equal(true);
  });

  it("share a batch in which each trajectory has its own formula, with the same bits", () => {
    const random = new Random(1);
    const names = [..."abcdef"];
    const claims = Array.from({ length: 70 }, (_, b) => ({
      satisfies: `phases(${Array.from({ length: 10 + (b % 66) }, () => random.pick(names))})`,
    }));
    const lengths = claims.map(() => random.between(100, 400));
    const options = { vocabulary: { exclusive: names }, claims, lengths, logits: randomNormal([70, 400, 6], random) };
    const alone = score({ ...options, gradient: true, threads: 1 });
    // The workers start only after enough work.
    for (let call = 0; call < 8; call++) {
      const { logP, gradient } = score({ ...options, gradient: true, threads: 3 });
      expect(logP).to.eql(alone.logP);
      expect(gradient.data.every((x, i) => x === alone.gradient.data[i])).to.equal(true);
    }
  });

  it("outlive only the newest few of the machines that nobody disposed", async () => {
    const workers = [];
    const note = (worker) => workers.push(worker);
    process.on("worker", note);
    const machines = Array.from({ length: 6 }, () => new ThreadedMachine("f32", 2));
    for (const machine of machines) onWorker(machine, (flag) => machine.run(STORE, 0, [flag, 1]));
    await new Promise(process.nextTick);
    process.off("worker", note);
    while (workers[0].threadId > 0 || workers[1].threadId > 0) await setTimeout(5);
    expect(workers.map(({ threadId }) => threadId > 0)).to.eql([false, false, true, true, true, true]);
    onWorker(machines[0], (flag) => machines[0].run(STORE, 0, [flag, 1]));
    for (const machine of machines) machine.dispose();
  });

  it("are used for most of the time while they are the faster way, and seldom while they are not", () => {
    const governor = new Governor();
    const shareOfCalls = (sharedMilliseconds) => {
      let shared = 0;
      for (let call = 0; call < 10_000; call++) {
        shared += +governor.shares;
        governor.note(governor.shares ? sharedMilliseconds : 2, 1e6);
      }
      return shared / 10_000;
    };
    expect(shareOfCalls(1.2)).to.be.above(0.95);
    expect(shareOfCalls(4)).to.be.below(0.05);
    expect(shareOfCalls(1.2)).to.be.above(0.85);

    shareOfCalls(4);
    let calls = 0;
    do governor.note(10, 1e7);
    while (++calls < 4 || !governor.shares);
    expect(calls, "a job of another size gets a trial at once").to.be.at.most(8);
  });

  it("let the process exit by itself", () => {
    const program = `
      import { ThreadedMachine } from ${JSON.stringify(new URL("../../../src/kernels/wasm/threaded-machine.ts", import.meta.url))};
      globalThis.kept = new ThreadedMachine("f32", 2);
      kept.split(2, ${PLENTY}, () => {});
      setTimeout(() => console.log("done"), 200);`;
    const output = execFileSync(process.execPath, ["--import=tsx", "--input-type=module", "-e", program], {
      timeout: 50_000,
    });
    expect(String(output)).to.equal("done\n");
  });
});
