// Runs in the page, after mocha's own browser build.
import { GPU } from "gpu.js";
import { createGpuBackend } from "../../src/gpu.ts";
import { lifeSuite } from "../kernels/gpu/life-suite.ts";
import { gpuSuite, LIMITS } from "../kernels/gpu/suite.ts";

let gpu: Awaited<ReturnType<typeof createGpuBackend>>;

export async function open(mode) {
  gpu = await createGpuBackend({ GPU, mode });
  return { mode: gpu.mode, adapter: gpu.adapter, software: gpu.software };
}

export const score = (options) => gpu.score(options);

const SUITES = {
  // Short loops make its longest chain count as long.
  kernels: (mode) => gpuSuite(GPU, mode, { ...LIMITS["a card's plans"], loop: 32 }),
  life: (mode) => lifeSuite(GPU, mode, 20),
};

export function runSuite(name, mode) {
  mocha.setup({ ui: "bdd", timeout: 0, reporter: Mocha.reporters.Base });
  SUITES[name](mode);
  const failures = [];
  return new Promise((resolve) => {
    const runner = mocha.run(() => resolve({ passes: runner.stats.passes, failures }));
    runner.on("fail", (test, error) => failures.push(`${test.fullTitle()}: ${error.message}`));
  });
}
