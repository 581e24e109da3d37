import { expect } from "chai";
import ndarray from "ndarray";
import { checkFinite, toDense } from "../src/arrays.ts";
import { TempogradError } from "../src/errors.ts";

describe("array inputs", () => {
  const grid = ndarray(Float32Array.of(1, 2, 3, 4, 5, 6), [2, 3]);
  const read = (input) => [...toDense(input, "x").data];

  it("follows any strides and offset", () => {
    expect(read(grid.transpose(1, 0))).to.eql([1, 4, 2, 5, 3, 6]);
    expect(read(grid.step(-1, 2))).to.eql([4, 6, 1, 3]);
    expect(read(grid.lo(1, 0))).to.eql([4, 5, 6]);
    expect(read(grid.pick(null, 1))).to.eql([2, 5]);
  });

  it("keeps f32, and copies nothing that is contiguous", () => {
    expect(toDense(grid, "x").data).to.equal(grid.data);
    expect(toDense([Float32Array.of(1), Float32Array.of(2)], "x").data).to.eql(Float32Array.of(1, 2));
  });

  it("gives the place of what it refuses", () => {
    expect(() => read([[1, 2], [3]])).to.throw(TempogradError, "x[1] has 1 entries");
    expect(() => read([[1, "2"]])).to.throw(TempogradError, 'x[0, 1] is "2"');
    expect(() => read({ data: [1, 2, 3], shape: [2, 2] })).to.throw(TempogradError, "does not fit its 3 numbers");
    expect(() => read(ndarray([1, 2, 3], [2, 2]))).to.throw(TempogradError, "does not fit");
    expect(() => read(null)).to.throw(TempogradError, "x is null");
    expect(() => checkFinite(toDense([[0, Number.NaN]], "x"), "x")).to.throw(TempogradError, "x[0, 1] is NaN");
  });
});
