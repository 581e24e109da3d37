import { expect } from "chai";
import { standardise } from "../../../src/kernels/wasm/standardise.ts";
import { Random } from "../../../src/random.ts";

describe("standardise", () => {
  const plain = (x) => Math.fround(Math.abs(x) > 6 ? Math.sign(x) * Math.min(6 + Math.log(Math.abs(x) - 5), 16) : x);

  for (const Type of [Float32Array, Float64Array, Uint8Array, Int16Array, Int32Array]) {
    it(`follows its formula on a ${Type.name}, at odd widths and across blocks`, () => {
      const random = new Random(1);
      for (const width of [1, 2, 3, 7, 784, 2051]) {
        // An offset that f32 could not hold beside the differences from it.
        const base = Type.BYTES_PER_ELEMENT < 4 || Type === Float32Array ? 100 : 1e9;
        const offset = new Float64Array(width).map(() => base + random.normal());
        const factor = new Float64Array(width).map(() => 10 ** random.between(-2, 4));
        const data = new Type(width * Math.ceil(5000 / width)).map(() => base + 9 * random.normal());
        const result = new Float32Array(data.length + 1).fill(-1);
        standardise(data, { offset, factor, knee: 6, largest: 16 }, result);
        const expected = Array.from(data, (x, i) => plain((x - offset[i % width]) * factor[i % width]));
        expect([...result]).to.eql([...expected, -1]);
      }
    });
  }

  it("cuts off what overflows, and keeps NaN", () => {
    const result = new Float32Array(3);
    const how = { offset: Float64Array.of(0), factor: Float64Array.of(1e300), knee: 6, largest: 16 };
    standardise(Float64Array.of(1e300, -1e300, NaN), how, result);
    expect([...result]).to.eql([16, -16, NaN]);
  });
});
