// A back end from its making to its end: training on it, leaks, a lost device and disposal. A page can run it too.
import { expect } from "chai";
import { exp, grad, resident, sum, zeros } from "../../../src/autodiff/index.ts";
import { createGpuBackend, type GpuBackend } from "../../../src/gpu.ts";
import { learn } from "../../../src/index.ts";
import { accuracy, blobs, expectRefusal, vocabulary } from "../../learn/blobs.ts";

const SMALL = { vocabulary, claims: { completes: "F a" }, gradient: true };
const logitsOf = (steps) => Array(steps).fill([0, 1, 2]);

/** Follows the buffers, textures and the like that a real device makes from now on, until they are deleted. */
function watchResources(context) {
  const live = new Map();
  const watch = (owner, name, after) => {
    const original = owner[name].bind(owner);
    owner[name] = (...values) => {
      const result = original(...values);
      after(result, ...values);
      return result;
    };
  };
  if (context?.device) {
    watch(context.device, "createBuffer", (buffer) => {
      live.set(buffer, buffer.size);
      watch(buffer, "destroy", () => live.delete(buffer));
    });
  } else if (context?.createTexture) {
    for (const kind of ["Texture", "Buffer", "Framebuffer", "Program"]) {
      watch(context, `create${kind}`, (made) => live.set(made, 0));
      watch(context, `delete${kind}`, (_, deleted) => live.delete(deleted));
    }
    for (const name of ["texImage2D", "texStorage2D"].filter((name) => name in context)) {
      watch(context, name, (_, _target, _level, _format, width, height) =>
        live.set(context.getParameter(context.TEXTURE_BINDING_2D), 4 * width * height),
      );
    }
  }
  return async () => {
    // Freeing may be queued behind the last read.
    await new Promise((resolve) => setTimeout(resolve));
    return { count: live.size, bytes: [...live.values()].reduce((a, b) => a + b, 0) };
  };
}

/** Gives the WebGPU device that `open` asks for, if it does. */
async function withDevice(open) {
  const prototype = globalThis.GPUAdapter?.prototype ?? {};
  const { requestDevice } = prototype;
  let device: GPUDevice | undefined;
  prototype.requestDevice = async function (...values) {
    device = await requestDevice.apply(this, values);
    return device;
  };
  await open().finally(() => {
    prototype.requestDevice = requestDevice;
  });
  return device;
}

/** A shader's device is really lost. On the CPU there is none, so the kernels fail instead. */
function lose(context, { kernels }) {
  if (context?.device) context.device.destroy();
  else if (context?.createTexture) context.getExtension("WEBGL_lose_context").loseContext();
  else for (const kernel of kernels) kernel.run = () => expect.fail("it was lost");
}

export function lifeSuite(GPU, mode, calls) {
  describe("a back end's life", () => {
    const { examples, test } = blobs({ count: 24 });
    const options = { vocabulary, network: "linear", epochs: 4, learningRate: 0.1 };
    let gpu: GpuBackend;
    let library: { kernels: { context: unknown }[] };
    class Watched extends GPU {
      constructor(settings) {
        super(settings);
        library = this;
      }
    }
    let context: { device?: GPUDevice };
    beforeEach(async () => {
      const device = await withDevice(async () => {
        gpu = await createGpuBackend({ GPU: Watched, mode });
      });
      context = device ? { device } : library.kernels[0].context;
    });
    afterEach(() => gpu.dispose());

    it("learns what the CPU learns, reading only losses until the end", async () => {
      const reads = [];
      const onProgress = ({ step }) => reads.push([step, gpu.usage().bytesRead]);
      const model = await learn(examples, { ...options, backend: gpu, onProgress });
      expect(accuracy(model, test)).to.be.above(0.9);
      const [[firstStep, firstBytes], [lastStep, lastBytes]] = [reads[0], reads.at(-1)];
      expect(lastStep).to.be.above(firstStep);
      // Two numbers a step: the loss with and without the penalty on the weights.
      expect(lastBytes - firstBytes).to.equal(8 * (lastStep - firstStep));
      expect(gpu.usage().bytesHeld).to.equal(0);
      const expected = (await learn(examples, options)).predict(test.frames).data;
      for (const [i, p] of model.predict(test.frames).data.entries()) expect(p).to.be.closeTo(expected[i], 0.01);
    });

    it("says when its device is lost, and training resumes from the last checkpoint", async () => {
      const whole = await learn(examples, { ...options, backend: gpu });
      let resume: Uint8Array;
      const onCheckpoint = (bytes) => {
        resume = bytes;
      };
      const onProgress = ({ epoch }) => epoch === 2 && lose(context, library);
      const interrupted = () =>
        learn(examples, { ...options, backend: gpu, checkpointSeconds: 0, onCheckpoint, onProgress });
      await expectRefusal(interrupted, "backend", /device failed: it was lost.*checkpoint/);
      await expectRefusal(() => gpu.score({ ...SMALL, logits: logitsOf(2) }), "backend", /it was lost/);
      await gpu.dispose();

      gpu = await createGpuBackend({ GPU, mode });
      const epochs = [];
      const resumed = await learn(examples, {
        ...options,
        backend: gpu,
        resume,
        onProgress: (p) => epochs.push(p.epoch),
      });
      expect(epochs).to.eql([2, 3, 4]);
      expect(resumed.save()).to.eql(whole.save());
    });

    it(`leaks nothing in ${calls} calls`, async () => {
      const resources = watchResources(context);
      const heldAfter = async (count) => {
        for (let call = 0; call < count; call++) await gpu.score({ ...SMALL, logits: logitsOf(1 + (call % 5)) });
        return { bytes: gpu.usage().bytesHeld, kernels: library.kernels.length, count: (await resources()).count };
      };
      const warm = await heldAfter(10);
      expect(await heldAfter(calls)).to.eql({ ...warm, bytes: 0 });
    });

    if (mode !== "cpu" && mode !== "webasm") {
      it("counts the memory that the device really holds, and frees it", async () => {
        const resources = watchResources(context);
        const held = resident(zeros([300_000]), { backend: gpu });
        await held.run(exp);
        const { bytes } = await resources();
        expect(bytes).to.be.above(1e6);
        expect(gpu.usage().bytesHeld).to.be.closeTo(bytes, 1e4);
        held.dispose();
        expect((await resources()).bytes).to.be.below(1e4);
        expect(gpu.usage().bytesHeld).to.equal(0);
      });

      it("gives no result after any error of the device", async () => {
        if (context.device) context.device.createBuffer({ size: 4, usage: 0 });
        else context.uniform1f(context.getUniformLocation(context.createProgram(), "absent"), 0);
        for (const _ of [1, 2]) {
          await expectRefusal(() => gpu.score({ ...SMALL, logits: logitsOf(2) }), "backend", /device failed/);
        }
      });
    }

    if (mode.startsWith("webgl")) {
      it("gives no result from a shader that does not link", async () => {
        context.attachShader = () => {};
        await expectRefusal(() => grad((x) => sum(exp(x)), { backend: gpu })([1]), "backend", /did not link/);
      });

      it("asks for the high-performance adapter", () => {
        expect(context.getContextAttributes().powerPreference).to.equal("high-performance");
      });
    }

    it("keeps overlapping calls apart, finishes them when disposed, and then refuses more", async () => {
      const logits = { data: new Float32Array(9), shape: [1, 3, 3] };
      const pending = [1, 2, 3].map((length) => gpu.score({ ...SMALL, logits, lengths: [length] }));
      logits.data.fill(Number.NaN);
      await gpu.dispose();
      for (const [t, { logP }] of (await Promise.all(pending)).entries()) {
        expect(logP[0]).to.be.closeTo(Math.log((2 / 3) ** t / 3), 1e-5);
      }
      await expectRefusal(() => gpu.score({ ...SMALL, logits: logitsOf(2) }), "backend", /disposed/);
    });
  });
}
