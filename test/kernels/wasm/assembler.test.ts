import { expect } from "chai";
import { TempogradError } from "../../../src/errors.ts";
import { call, func } from "../../../src/kernels/wasm/assembler.ts";
import { Heap, KernelModule } from "../../../src/kernels/wasm/heap.ts";
import { forRange, i32, LANES, v128 } from "../../../src/kernels/wasm/instructions.ts";

describe("the WebAssembly assembler", () => {
  it("encodes constants of every length and sign", () => {
    for (const value of [0, 63, 64, -64, -65, 8191, 8192, 2 ** 31 - 1, -(2 ** 31)]) {
      const module = new KernelModule(() => ({ f: func({}, () => i32.const(value), "i32") }));
      expect(new Heap().link(module).f()).to.equal(value);
    }
  });

  for (const lanes of Object.values(LANES)) {
    it(`runs loops and calls over ${lanes.precision} lanes, on plain and shared memory`, () => {
      const step = func({ x: "v128" }, ({ x }) => lanes.multiplyAdd(x, x, lanes.const(1)), "v128");
      const module = new KernelModule(() => ({
        map: func({ from: "i32", to: "i32" }, ({ from, to }, local) => {
          const at = local("i32");
          return forRange(at, from, to, i32.const(16), v128.store(at, call(step, v128.load(at))));
        }),
      }));
      for (const heap of [new Heap(), new Heap(true)]) {
        heap.allocate(1 << 20);
        const address = heap.allocate(4 * lanes.bytes);
        heap.floats(lanes.precision, address, 4).set([1, 2, 3, 4]);
        heap.link(module).map(address, address + 4 * lanes.bytes);
        expect([...heap.floats(lanes.precision, address, 4)]).to.eql([2, 5, 10, 17]);
      }
    });
  }

  it("refuses more memory than there is, and stays usable", () => {
    const heap = new Heap();
    expect(() => heap.allocate(2 ** 33)).to.throw(TempogradError, "smaller batches");
    expect(heap.allocate(8)).to.equal(heap.top - 64);
  });
});
