import { GPU } from "gpu.js";
import { gpuSuite, LIMITS } from "./suite.ts";

for (const mode of ["cpu", "webasm"]) describe(`gpu.js in ${mode} mode`, () => gpuSuite(GPU, mode));

for (const [name, limits] of Object.entries(LIMITS)) {
  describe(`gpu.js in cpu mode, with ${name}`, () => gpuSuite(GPU, "cpu", limits));
}
