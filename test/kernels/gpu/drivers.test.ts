// Faults that drivers have, put into gpu.js's `cpu` mode by editing each kernel's source.
import { expect } from "chai";
import { GPU } from "gpu.js";
import { countingGpu, installGpu } from "../../../bench/gpu/counting-device.ts";
import * as ad from "../../../src/autodiff/index.ts";
import { createGpuBackend } from "../../../src/gpu.ts";
import { expectRefusal } from "../../learn/blobs.ts";
import { expectClose } from "../suite.ts";

const editing = (edit) =>
  class extends GPU {
    createKernel(source, settings) {
      return super.createKernel(edit(source), settings);
    }
  };

describe("the check of known answers", () => {
  const FAULTS = {
    "flushes what underflows": [(s) => s.replaceAll(/(\w+)Exponent -= 1;/g, "$1 = 0;"), /a matrix chain|log P/],
    "has a coarse exp": [(s) => s.replaceAll("= Math.exp(", "= 0.01 + Math.exp("), /log P/],
    "rounds products": [(s) => s.replaceAll("a0 * b0", "2 * Math.floor(a0 * b0 / 2)"), /a matrix product/],
    "has a finite log of 0": [(s) => s.replaceAll("return -infinity", "return -88"), /-88 for a matrix chain/],
  };
  for (const [fault, [edit, message]] of Object.entries(FAULTS)) {
    it(`refuses a device that ${fault}`, () =>
      expectRefusal(() => createGpuBackend({ GPU: editing(edit), mode: "cpu" }), "backend", message));
  }

  it("refuses a device that gives only zeros, also when no mode is asked for", async () => {
    const { gpu, counts } = countingGpu();
    const uninstall = installGpu(gpu);
    // A machine with the `gl` package would go on to use that.
    class OnlyWebGpu extends GPU {
      constructor(settings) {
        super({ mode: settings.mode === "webgpu" ? "webgpu" : "absent" });
      }
    }
    try {
      await expectRefusal(() => createGpuBackend({ GPU: OnlyWebGpu }), "backend", /counting device fails.*0 for log P/);
    } finally {
      uninstall();
    }
    expect(counts.bytesHeld).to.equal(0);
  });
});

describe("a compiler that assumes that nothing is infinite", () => {
  it("changes no finite result", async () => {
    const GPU = editing((source) => source.replace(/\{.*/s, (body) => body.replaceAll("infinity", "0.5")));
    const gpu = await createGpuBackend({ GPU, mode: "cpu", verify: false });
    const x = ad.randomUniform([1, 6, 40], new ad.Random(1), 3);
    const claim = {
      vocabulary: { exclusive: [...Array(40).keys()].map((k) => `p${k}`) },
      claims: { satisfies: "F p1" },
    };
    const loss = (x) => {
      const low = ad.sub(x, 5);
      const parts = [
        ad.max(low, 1),
        ad.maxPool(low, 2),
        ad.logSoftmax(low),
        ad.log(ad.exp(x)),
        ad.chain({ ...claim, logits: x }),
      ];
      return parts.map((part) => ad.mean(part)).reduce((a, b) => ad.add(a, b));
    };
    const [actual, expected] = [await ad.valueAndGrad(loss, { backend: gpu })(x), ad.valueAndGrad(loss)(x)];
    await gpu.dispose();
    expectClose([actual.value, ...actual.gradient.data], [expected.value, ...expected.gradient.data], 1e-5);
  });
});
