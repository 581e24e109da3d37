import { expect } from "chai";
import { func } from "../../../src/kernels/wasm/assembler.ts";
import { Heap, KernelModule } from "../../../src/kernels/wasm/heap.ts";
import { LANES } from "../../../src/kernels/wasm/instructions.ts";
import { exp, log } from "../../../src/kernels/wasm/math.ts";
import { Random } from "../../../src/random.ts";

for (const lanes of Object.values(LANES)) {
  describe(`${lanes.precision} vector functions`, () => {
    const single = lanes.precision === "f32";
    const [round, tolerance, least, most] = single ? [Math.fround, 3e-7, -87.3, 88.7] : [Number, 7e-16, -708.3, 709.7];
    const scalar = (emit) =>
      func(
        { x: lanes.precision },
        ({ x }, local) => lanes.extract(emit(lanes, local, lanes.splat(x)), 1),
        lanes.precision,
      );
    const kernels = new Heap().link(new KernelModule(() => ({ exp: scalar(exp), log: scalar(log) })));
    const worstError = (name, draw) => {
      const random = new Random(1);
      const inputs = Array.from({ length: 20000 }, () => round(draw(random.uniform())));
      return Math.max(...inputs.map((x) => Math.abs(kernels[name](x) / Math[name](x) - 1)));
    };

    it("gives exp over its whole range", () => {
      expect(worstError("exp", (u) => least + u * (most - least))).to.be.below(tolerance);
      const inputs = [0, least - 1, -1e30, -Infinity, most + 1, 1e30, Infinity, NaN];
      expect(inputs.map((x) => kernels.exp(x))).to.eql([1, 0, 0, 0, Infinity, Infinity, Infinity, NaN]);
    });

    it("gives log over its whole range, denormals included", () => {
      expect(worstError("log", (u) => Math.exp(least - 12 + u * (most - least + 12)))).to.be.below(tolerance);
      expect(worstError("log", (u) => 0.5 + u)).to.be.below(tolerance);
      const inputs = [1, 0, -1, Infinity, -Infinity, NaN];
      expect(inputs.map((x) => kernels.log(x))).to.eql([0, -Infinity, NaN, Infinity, NaN, NaN]);
    });
  });
}
