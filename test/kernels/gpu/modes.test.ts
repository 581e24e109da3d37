import { GPU } from "gpu.js";
import { createGpuBackend, type GpuBackend } from "../../../src/gpu.ts";
import { describeConformance } from "../../conformance/suite.ts";
import { lifeSuite } from "./life-suite.ts";
import { gpuSuite, LIMITS } from "./suite.ts";

for (const [mode, calls] of Object.entries({ cpu: 1000, webasm: 50 })) {
  describe(`gpu.js in ${mode} mode`, () => {
    let gpu: GpuBackend;
    before(async () => {
      gpu = await createGpuBackend({ GPU, mode });
    });
    after(() => gpu.dispose());

    gpuSuite(GPU, mode);
    lifeSuite(GPU, mode, calls);
    // The mixed batches hold every case.
    describeConformance(`gpu.js in ${mode} mode`, (options) => gpu.score(options), ["f32"], 7);
  });
}

for (const [name, limits] of Object.entries(LIMITS)) {
  describe(`gpu.js in cpu mode, with ${name}`, () => gpuSuite(GPU, "cpu", limits));
}
