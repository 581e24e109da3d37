import { expect } from "chai";
import { GPU } from "gpu.js";
import { grad, sum } from "../src/autodiff/index.ts";
import { createGpuBackend, type GpuBackend } from "../src/gpu.ts";
import { score } from "../src/index.ts";
import { numbers } from "./kernels/gpu/chain-suite.ts";
import { expectRefusal } from "./learn/blobs.ts";

describe("createGpuBackend", () => {
  /** gpu.js as it is where there is no GPU, whatever this machine has. */
  class WithoutGpu extends GPU {
    constructor({ mode }) {
      if (mode !== "cpu" && mode !== "webasm") throw new Error("not supported");
      super({ mode });
    }
  }

  it("never settles for the CPU, and says how to use it", async () => {
    for (const mode of [undefined, "gpu", "async"]) {
      await expectRefusal(() => createGpuBackend({ GPU: WithoutGpu, mode }), "backend", /no GPU here.*on the CPU/);
    }
  });

  it("refuses a mode that is not there", () =>
    expectRefusal(() => createGpuBackend({ GPU, mode: "webgl2" }), "backend", /"webgl2" does not run here/));

  it("refuses bad options", async () => {
    await expectRefusal(() => createGpuBackend({ GPU, mode: "webgpi" }), "bad-option", /Did you mean "webgpu"/);
    await expectRefusal(() => createGpuBackend({ GPU, node: "cpu" }), "bad-option", /Did you mean "mode"/);
    await expectRefusal(() => createGpuBackend({ mode: "cpu" }), "bad-option", /GPU is undefined.*import \{ GPU \}/);
    await expectRefusal(() => createGpuBackend({ GPU: new GPU({ mode: "cpu" }) }), "bad-option", /pass its class/);
  });
});

describe("gpu.score", () => {
  const request = { vocabulary: { independent: ["a", "b"] }, claims: { satisfies: "G(a -> F b)" } };
  let gpu: GpuBackend;
  before(async () => {
    gpu = await createGpuBackend({ GPU, mode: "cpu" });
  });
  after(() => gpu.dispose());

  it("computes in f32, and refuses f64 by name", async () => {
    const result = await gpu.score({ ...request, logits: [[0, 0]] });
    expect(result).to.have.all.keys("logP");
    expect(result.logP).to.eql(Float32Array.of(Math.log(0.75)));
    await expectRefusal(() => gpu.score({ ...request, logits: [[0, 0]], precision: "f64" }), "backend", /no f64/);
    await expectRefusal(() => grad(sum, { backend: gpu, precision: "f64" })([1]), "backend", /no f64/);
  });

  it("names a number that is not finite", async () => {
    for (const bad of [Number.NaN, Infinity, 1e39]) {
      await expectRefusal(
        () =>
          gpu.score({
            ...request,
            logits: [
              [0, 0],
              [0, bad],
            ],
          }),
        "bad-value",
        /logits\[1, 1\]/,
      );
    }
  });

  it("takes few launches for a long trajectory, and moves little but the input and the results", async () => {
    const logits = numbers([4096, 2], (random) => random.normal());
    const before = gpu.usage();
    await gpu.score({ ...request, logits, gradient: true });
    const after = gpu.usage();
    expect(after.launches - before.launches).to.be.below(60);
    expect(after.bytesUploaded - before.bytesUploaded).to.be.within(
      logits.data.byteLength,
      logits.data.byteLength + 2000,
    );
    expect(after.bytesRead - before.bytesRead).to.equal(logits.data.byteLength + 4);
  });
});

describe("rounding on gpu.js", () => {
  it("does not add up over equal rows", async () => {
    const gpu = await createGpuBackend({ GPU, mode: "webasm" });
    const [batch, steps] = [40, 500];
    const { data: rows } = numbers([batch, 2], (random) => 2 * random.normal());
    const logits = numbers([batch, steps, 2], (_, i) => rows[2 * Math.floor(i / (2 * steps)) + (i % 2)]);
    const request = { vocabulary: { independent: ["a", "b"] }, claims: { satisfies: "G(a -> F b)" }, logits };
    const { logP } = await gpu.score(request);
    await gpu.dispose();
    for (const [b, exact] of score({ ...request, precision: "f64" }).logP.entries()) {
      expect(logP[b]).to.be.closeTo(exact, 5e-8 * steps);
    }
  });
});
