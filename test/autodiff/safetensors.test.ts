import { readFileSync } from "node:fs";
import { expect } from "chai";
import fc from "fast-check";
import { loadTensors, saveTensors, TempogradError, tensor, unflattenTree } from "../../src/autodiff/index.ts";

const TREE = { layers: [{ weights: tensor([[1.5, -0, NaN]], "f32") }], küche: tensor(Math.PI), none: tensor([]) };

function fileOf(header, bodyBytes) {
  const text = Buffer.from(JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(text.length));
  return Buffer.concat([length, text, Buffer.alloc(bodyBytes)]);
}

describe("safetensors", () => {
  it("restores a tree's bits, precisions and metadata, from any offset in a buffer", () => {
    const saved = saveTensors(TREE, { version: "1" });
    const file = Buffer.concat([Buffer.alloc(3), saved]).subarray(3);
    const { tensors, metadata } = loadTensors(file);
    file.fill(0);
    expect(unflattenTree(TREE, tensors)).to.eql(TREE);
    expect(metadata).to.eql({ version: "1" });
    expect(loadTensors(saved.buffer).tensors).to.have.keys("layers.0.weights", "küche", "none");
  });

  it("opens a file written by Python's safetensors", () => {
    const { tensors, metadata } = loadTensors(readFileSync(new URL("fixtures/python.safetensors", import.meta.url)));
    expect(JSON.parse(JSON.stringify(tensors))).to.eql({
      "0.weights": [
        [0, 0.5, 1],
        [1.5, 2, 2.5],
      ],
      steps: 7,
      empty: [],
    });
    expect(metadata).to.eql({ note: "küche" });
  });

  it("refuses a file cut at any length", () => {
    const saved = saveTensors(TREE);
    for (let length = 0; length < saved.length; length++) {
      expect(() => loadTensors(saved.subarray(0, length))).to.throw(TempogradError, "not a whole safetensors file");
    }
  });

  it("says what is wrong with a header", () => {
    const entry = (shape, begin, end, dtype = "F32") => ({ dtype, shape, data_offsets: [begin, end] });
    const cases = [
      [fileOf([], 0), "not an object"],
      [fileOf({ a: null }, 0), '"a" lacks'],
      [fileOf({ a: entry([-1], 0, 4) }, 4), '"a" lacks'],
      [fileOf({ a: entry([2 ** 40, 2 ** 40], 0, 4) }, 4), "does not fit its shape"],
      [fileOf({ a: entry([2], 0, 8), b: entry([1], 4, 8) }, 8), '"b" overlaps'],
      [fileOf({ a: entry([1], 4, 8) }, 8), "follows a gap"],
      [fileOf({ a: entry([1], 0, 4) }, 5), "need 4 bytes, and it has 5"],
      [fileOf({ a: entry([2], 0, 4, "BF16") }, 4), "Save it as F32 or F64"],
      [fileOf({ __metadata__: { version: 1 } }, 0), "not all text"],
      ["model.safetensors", "bytes"],
    ];
    for (const [file, message] of cases) expect(() => loadTensors(file)).to.throw(TempogradError, message);
    expect(() => saveTensors(TREE, { version: 1 })).to.throw(TempogradError, "strings");
  });

  it("opens or refuses a file with any byte changed, and never fails otherwise", () => {
    const saved = saveTensors(TREE, { a: "b" });
    const property = fc.property(fc.nat(saved.length - 1), fc.nat(255), (at, byte) => {
      try {
        loadTensors(saved.with(at, byte));
      } catch (error) {
        expect(error.code).to.equal("bad-file");
      }
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it("keeps a tensor named __proto__ as data", () => {
    const { tensors } = loadTensors(saveTensors(JSON.parse('{ "__proto__": [1] }')));
    expect(Object.keys(tensors)).to.eql(["__proto__"]);
  });
});
