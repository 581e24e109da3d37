// What every gpu.js mode must pass. It imports none of Node's modules, so a page can run it too.
import { expect } from "chai";
import {
  abs,
  add,
  logMatrixChain,
  matrixChain,
  randomUniform,
  sum,
  valueAndGrad,
} from "../../../src/autodiff/index.ts";
import { type GpuKernelBackend, openGpuBackend, openRunner } from "../../../src/kernels/gpu/backend.ts";
import { Storage } from "../../../src/kernels/gpu/storage.ts";
import { Random } from "../../../src/random.ts";
import { reference } from "../../../src/reference.ts";
import { expectClose, kernelSuite } from "../suite.ts";
import { chainSuite } from "./chain-suite.ts";

/** Small inputs take every path under these: a card's trees and shared sums, and the splitting of all large work. */
export const LIMITS = {
  "a card's plans": { launchCost: 2 ** 20, block: 4 },
  "tiny pages and loops": { page: 1500, loop: 7, launchCost: 0, work: 4000 },
};

/** Opens a back end for the enclosing `describe`, and checks at its end that nothing is left on the device. */
export function useBackend(GPU, mode, limits?) {
  let backend: GpuKernelBackend;
  before(async () => {
    backend = await openGpuBackend(GPU, { mode, limits });
    expect(backend.mode).to.equal(mode);
  });
  after(async () => {
    expect(backend.usage().bytesHeld, "bytes held").to.equal(0);
    await backend.dispose();
  });
  return () => backend;
}

export function gpuSuite(GPU, mode, limits?) {
  const backend = useBackend(GPU, mode, limits);
  kernelSuite("gpu.js", backend, ["f32"]);
  chainSuite(backend);

  it("divides the largest indices exactly", async () => {
    const runner = await openRunner(GPU, mode);
    const storage = new Storage(runner, runner.hardware.limits);
    const indices = Array.from({ length: 64 }, (_, i) => 2 ** 24 - 1 - i);
    for (const by of [1, 2, 3, 7, 41, 4093, 5592405]) {
      const values = { indices: storage.upload(indices), by };
      const quotients = await storage.read(storage.launch({ at: 64 }, values, "return quotient(indices[at], by);"));
      expect([...quotients]).to.eql(indices.map((index) => Math.floor(index / by)));
    }
    await runner.dispose();
  });

  it("differentiates the matrix chain through the autodiff", async () => {
    const random = new Random(2);
    const shapes = { v: [3, 4], matrices: [3, 50, 4, 4], w: [4] };
    const operands = Object.values(shapes).map((shape) => abs(randomUniform(shape, random, 0.5)));
    const loss = ([v, matrices, w]) => sum(add(logMatrixChain(v, matrices, w), matrixChain(v, matrices, w)));
    const actual = await valueAndGrad(loss, { backend: backend() })(operands);
    const expected = valueAndGrad(loss, { backend: reference, precision: "f64" })(operands);
    expectClose([actual.value], [expected.value], 1e-5);
    for (const [i, { data }] of expected.gradient.entries()) expectClose(actual.gradient[i].data, data, 1e-5);
  });
}
