// What every gpu.js mode must pass. It imports none of Node's modules, so a page can run it too.
import { expect } from "chai";
import { type GpuKernelBackend, openGpuBackend, openRunner } from "../../../src/kernels/gpu/backend.ts";
import { Storage } from "../../../src/kernels/gpu/storage.ts";
import { checkKernels, kernelSuite } from "../suite.ts";
import { chainSuite } from "./chain-suite.ts";
import { matrixChainSuite } from "./matrix-chain-suite.ts";

/** Small inputs take every path under these: a card's trees and shared sums, and the splitting of all large work. */
export const LIMITS = {
  "a card's plans": { launchCost: 2 ** 20 },
  "tiny pages and loops": { page: 1500, loop: 7, launchCost: 0, work: 4000, block: 4 },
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
  matrixChainSuite(backend);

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
}

/** Only so large a product is computed in the largest blocks. */
export function largeProductTest(GPU, mode) {
  describe("a product of a million entries", () => {
    const backend = useBackend(GPU, mode);
    it("is the reference's", async () => {
      const shape = { batch: 1, m: 1030, k: 3, n: 1021, transposeA: true, transposeB: false };
      await checkKernels(backend().open({ precision: "f32" }), (kernels, draw) => [
        kernels.matmul(draw(1030 * 3), draw(3 * 1021), shape, { bias: draw(1021), relu: true }),
      ]);
    });
  });
}
