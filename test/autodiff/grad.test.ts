import { expect } from "chai";
import * as ad from "../../src/autodiff/index.ts";
import { expectClose } from "../kernels/suite.ts";
import { delayed } from "./backends.ts";

const plain = (tree) => JSON.parse(JSON.stringify(tree));
const squares = (x) => ad.sum(ad.square(x));

describe("grad and valueAndGrad", () => {
  it("give a gradient in the form of the parameters, with zeros for the unused", () => {
    const f = ({ w, rest: [b] }, x) => ad.add(ad.sum(ad.mul(w, x)), ad.square(b));
    const { value, gradient } = ad.valueAndGrad(f)({ w: [[1, 2]], rest: [ad.tensor(3), new Float64Array(2)] }, [5, 7]);
    expect(value).to.equal(28);
    expect(plain(gradient)).to.eql({ w: [[5, 7]], rest: [6, [0, 0]] });
  });

  it("compute in the parameters' precision, unless told", () => {
    expect(ad.grad(squares)([1]).precision).to.equal("f64");
    expect(ad.grad(squares)(Float32Array.of(1)).precision).to.equal("f32");
    expect(ad.grad(squares, { precision: "f64" })(Float32Array.of(1)).precision).to.equal("f64");
  });

  it("give a promise where reading does", async () => {
    const pending = ad.valueAndGrad(squares, { backend: delayed })([1, 2]);
    expect(pending).to.be.a("promise");
    expect(plain(await pending)).to.eql({ value: 5, gradient: [2, 4] });
    expect(() => ad.grad((x) => x.item(), { backend: delayed })(1)).to.throw("cannot be read at once");
  });

  it("refuse a tensor that has outlived its call", () => {
    const escaped = [];
    ad.grad((x) => escaped[escaped.push(ad.exp(x)) - 1])(1);
    for (const use of [(x) => x.data, (x) => ad.add(x, 1), (x) => ad.grad((y) => ad.add(x, y))(1)]) {
      expect(() => use(escaped[0])).to.throw(ad.TempogradError, "after the call that made it returned");
    }
  });

  it("run inside one another, but refuse a second derivative", () => {
    expect(
      ad
        .grad((x) => ad.mul(x, ad.grad(squares)(ad.stopGradient(x))))(3)
        .item(),
    ).to.equal(6);
    expect(() => ad.grad((x) => ad.grad(squares)(x))(3)).to.throw(ad.TempogradError, "gradients do not nest");
  });

  it("refuse what is not a loss or not parameters, and go on working", () => {
    const loop = {};
    loop.loop = loop;
    const cases = [
      [() => ad.grad((x) => x)([1, 2]), "one number, not [2]"],
      [() => ad.grad((x) => x.item())(1), "returned 1"],
      [() => ad.grad(async (x) => x)(1), "returned a promise"],
      [() => ad.grad(squares)({ name: "a" }), '"name" is "a"'],
      [() => ad.grad(squares)(new Map()), "plain objects"],
      [() => ad.grad(squares)(loop), "holds itself"],
      [() => ad.grad(squares, { backend: "gpu" })(1), "back end object"],
      [() => ad.grad(3), "takes a function"],
    ];
    for (const [action, message] of cases) expect(action).to.throw(ad.TempogradError, message);
    expect(ad.grad(squares)(3).item()).to.equal(6);
  });
});

describe("defineOp", () => {
  const sin = ad.defineOp({
    name: "sin",
    forward: ({ data, shape }) => ({ data: data.map(Math.sin), shape }),
    backward: (g, [{ data, shape }]) => [ad.mul(g, { data: data.map(Math.cos), shape })],
  });

  it("works eagerly and under grad", () => {
    expectClose(sin([1, 2]).data, [Math.sin(1), Math.sin(2)], 1e-15);
    expectClose(ad.grad((x) => squares(sin(x)))([1, 2]).data, [Math.sin(2), Math.sin(4)], 1e-15);
  });

  it("uses its own rule in place of its ops' rules", () => {
    const step = ad.defineOp({ name: "step", forward: ad.greater, backward: (g) => [g, undefined] });
    expect(plain(ad.grad(({ x, t }) => ad.sum(step(x, t)))({ x: [-1, 1], t: 0 }))).to.eql({ x: [1, 1], t: 0 });
  });

  it("refuses gradients that do not fit", () => {
    const run = (backward) => () => ad.grad(ad.defineOp({ name: "total", forward: ad.sum, backward }))([1, 2]);
    expect(run((g) => [g])).to.throw(ad.TempogradError, 'Gradient 1 of "total" is []');
    expect(run((g) => g)).to.throw(ad.TempogradError, "an array of 1");
  });
});

describe("trees", () => {
  it("flatten to names, and refuse misfits on the way back", () => {
    const like = { a: [{ b: [1, 2] }], c: 3 };
    const named = ad.flattenTree(like);
    expect(plain(named)).to.eql({ "a.0.b": [1, 2], c: 3 });
    expect(plain(ad.mapTree(ad.unflattenTree(like, named), ad.neg))).to.eql({ a: [{ b: [-1, -2] }], c: -3 });
    expect(() => ad.unflattenTree(like, { c: 3 })).to.throw('"a.0.b" is missing');
    expect(() => ad.unflattenTree(like, { ...named, c: [3] })).to.throw('"c" is [1], not []');
    expect(() => ad.unflattenTree(like, { ...named, d: 1 })).to.throw('"d" is not expected');
    expect(() => ad.flattenTree({ a: { b: 1 }, "a.b": 2 })).to.throw("Two tensors");
  });
});
