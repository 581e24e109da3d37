// gpu.browser.ts runs this in a process of its own. On a machine with a GPU, `npx mocha` runs it there.
import { GPU } from "gpu.js";
import { create, globals } from "webgpu";
import { createGpuBackend, type GpuBackend } from "../../src/gpu.ts";
import { describeConformance } from "../conformance/suite.ts";
import { lifeSuite } from "../kernels/gpu/life-suite.ts";
import { gpuSuite, LIMITS, largeProductTest } from "../kernels/gpu/suite.ts";

Object.assign(globalThis, globals);
Object.defineProperty(globalThis, "navigator", { value: { gpu: create([]) }, configurable: true });

describe("WebGPU in Node", () => {
  let gpu: GpuBackend;
  before(async () => {
    gpu = await createGpuBackend({ GPU, mode: "webgpu" });
  });
  after(() => gpu.dispose());
  describeConformance("WebGPU", (options) => gpu.score(options), ["f32"], 31);
  for (const [name, limits] of Object.entries(LIMITS)) describe(`with ${name}`, () => gpuSuite(GPU, "webgpu", limits));
  largeProductTest(GPU, "webgpu");
  lifeSuite(GPU, "webgpu", 20);
});
